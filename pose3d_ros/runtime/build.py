"""Builds one engine and compares it with the fp32 module. Runs as a process of its own."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pose3d_ros.files import atomic_path
from pose3d_ros.runtime.engines import file_stamp, open_backend
from pose3d_ros.runtime.network import Network, flatten
from pose3d_ros.skeleton import Array


class WeightsAsInput(nn.Module):
    """A module that takes its weights, as `flatten` lays them out, with every call."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self._slots = []
        for name, value in sorted(module.state_dict().items()):
            path, _, attribute = name.rpartition(".")
            self._slots.append((owner := module.get_submodule(path), attribute, value.shape))
            # A parameter can be replaced only by another; a plain attribute by any tensor.
            delattr(owner, attribute)
        self._run = module.forward

    def forward(self, batch: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
        parts = weights.split([shape.numel() for *_, shape in self._slots])
        for (owner, attribute, shape), part in zip(self._slots, parts, strict=True):
            setattr(owner, attribute, part.view(shape))
        return self._run(batch)


def instantiate(network: Network) -> tuple[nn.Module, list[Array]]:
    """The fp32 module as engines see it, and realistic inputs for it."""
    module_name, function = network.builder.split(":")
    module, batch = getattr(importlib.import_module(module_name), function)(*network.arguments)
    module.eval().requires_grad_(False)
    if not network.swappable:
        return module, [batch]
    weights = flatten({name: value.numpy() for name, value in module.state_dict().items()})
    return WeightsAsInput(module), [batch, weights]


def disagreement(network: Network, found: list[Array], expected: list[Array]) -> str:
    """How an engine's outputs differ from the module's; empty if they are within tolerance."""
    for index, (a, b, tolerance) in enumerate(
        zip(found, expected, network.tolerances, strict=True)
    ):
        difference = float(np.abs(a - b).mean()) if a.shape == b.shape else np.inf
        if not difference <= tolerance:
            return (
                f"output {index} is off the fp32 module's by {difference:.3g}, over {tolerance:g}"
            )
    return ""


def build(network: Network, backend_name: str, precision: str, folder: Path) -> None:
    """Fill `folder` with an engine and the verdict on it."""
    shutil.rmtree(folder)
    folder.mkdir()
    backend, _ = open_backend(backend_name)
    module, example = instantiate(network)
    expected = [output.numpy() for output in module(*map(torch.from_numpy, example))]
    backend.build(network, module, example, precision, folder)
    del module

    engine = backend.load(network, precision, folder)
    if network.swappable:
        engine.set_weights(example[1])
    # A batch of one takes another path through every back end.
    problem = disagreement(network, engine(example[0]), expected) or disagreement(
        network, engine(example[0][:1]), [output[:1] for output in expected]
    )
    files = {path.name: file_stamp(path) for path in folder.iterdir()}
    with atomic_path(folder / "verdict.json") as partial:
        partial.write_text(json.dumps({"disagreement": problem, "files": files}))


if __name__ == "__main__":
    build(Network(**json.loads(sys.argv[1])), sys.argv[2], sys.argv[3], Path(sys.argv[4]))
