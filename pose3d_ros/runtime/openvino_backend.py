"""The CPU back end. Running a cached engine needs no torch."""

import functools
import os
import sys
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pose3d_ros.runtime.network import Engine, Network
from pose3d_ros.skeleton import Array

if TYPE_CHECKING:
    from torch import nn

# Importing OpenVINO reports home unless this package fails to import.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov  # noqa: E402

_MAX_STREAMS = 4


@functools.cache
def _core() -> Any:
    return ov.Core()


def _cores() -> int:
    return len(os.sched_getaffinity(0))


def describe() -> str:
    """The processor and OpenVINO's version."""
    return f"{_core().get_property('CPU', 'FULL_DEVICE_NAME').strip()}, OpenVINO {ov.__version__}"


def precisions(network: Network) -> tuple[str, ...]:
    """bf16 where the processor has it."""
    has_bf16 = "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return ("bf16", "f32") if has_bf16 and network.workload != "rows" else ("f32",)


def build(
    network: Network, module: "nn.Module", example: list[Array], precision: str, folder: Path
) -> None:
    """Save the module as OpenVINO's IR. Images go one to a request; rows keep an open batch."""
    import torch

    batch = -1 if network.workload == "rows" else 1
    shapes = [[batch, *example[0].shape[1:]], *(list(extra.shape) for extra in example[1:])]
    inputs = [
        torch.from_numpy(example[0][: 2 if batch < 0 else 1]),
        *map(torch.from_numpy, example[1:]),
    ]
    model = ov.convert_model(module, example_input=tuple(inputs), input=shapes)
    ov.save_model(model, folder / "model.xml", compress_to_fp16=False)


def load(network: Network, precision: str, folder: Path) -> Engine:
    """Compile the saved IR for this processor."""
    kind = _RowEngine if network.workload == "rows" else _ImageEngine
    return kind(_core().read_model(folder / "model.xml"), precision)


def _compile(model: Any, precision: str, threads: int, streams: int = 1) -> Any:
    settings = {
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": str(streams),
        # Pinned threads would fight the robot's other work for their cores.
        "ENABLE_CPU_PINNING": False,
    }
    return _core().compile_model(model, "CPU", settings)


class _Request:
    """One inference's buffers, as NumPy views."""

    def __init__(self, compiled: Any) -> None:
        self.handle = compiled.create_infer_request()
        self.input = self.handle.get_input_tensor(0).data
        self.outputs = [tensor.data for tensor in self.handle.output_tensors]


class _ImageEngine:
    """Spreads a batch over the cores, an image to each, which beats splitting every layer."""

    def __init__(self, model: Any, precision: str) -> None:
        self._model, self._precision = model, precision
        self._alone = _Request(_compile(model, precision, min(_cores(), 8)))
        self._requests: list[_Request] = []

    @functools.cached_property
    def _streams(self) -> Any:
        return _compile(self._model, self._precision, min(_cores(), 8), min(_cores(), _MAX_STREAMS))

    def __call__(self, batch: Iterable[Array]) -> list[Array]:
        items = iter(batch)
        first = list(islice(items, 2))
        if len(first) == 1:
            self._alone.input[0] = first[0]
            self._alone.handle.infer(share_outputs=True)
            return [output.copy() for output in self._alone.outputs]
        used = []
        try:
            for index, item in enumerate(chain(first, items)):
                if index == len(self._requests):
                    self._requests.append(_Request(self._streams))
                used.append(self._requests[index])
                used[-1].input[0] = item
                used[-1].handle.start_async()
        finally:
            for request in reversed(used):
                request.handle.wait()
        return [np.concatenate(parts) for parts in zip(*(r.outputs for r in used), strict=True)]

    def set_weights(self, weights: Array) -> None:
        raise TypeError("an image network's weights are built in")


class _RowEngine:
    """A small network on one thread. Its weights are compiled in, which lets them be packed."""

    def __init__(self, model: Any, precision: str) -> None:
        self._model, self._precision = model, precision
        self._request: Any = None

    def __call__(self, batch: Iterable[Array]) -> list[Array]:
        return list(self._request.infer([np.asarray(batch)], share_inputs=True).to_tuple())

    def set_weights(self, weights: Array) -> None:
        model = self._model.clone()
        placeholder = model.get_parameters()[1]
        placeholder.output(0).replace(ov.op.Constant(weights).output(0))
        model.remove_parameter(placeholder)
        self._request = _compile(model, self._precision, 1).create_infer_request()
