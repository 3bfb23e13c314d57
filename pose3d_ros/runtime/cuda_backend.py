"""The GPU back end that needs only torch: an exported program, replayed from CUDA graphs."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pose3d_ros.errors import SetupError
from pose3d_ros.runtime.network import Engine, Network
from pose3d_ros.skeleton import Array

BATCH_SIZES = {"crops": (1, 2, 4, 8, 16), "frame": (1,), "rows": (8, 64)}
"""A graph is recorded for each, and batches are padded up to the next."""


def describe() -> str:
    """The GPU and the versions that an engine is tied to."""
    if not torch.cuda.is_available():
        raise SetupError(f"torch {torch.__version__} can't use the GPU; install a CUDA build of it")
    return f"{torch.cuda.get_device_name()}, torch {torch.__version__}, CUDA {torch.version.cuda}"


def precisions(network: Network) -> tuple[str, ...]:
    """fp16 for images, with fp32 to fall back on."""
    return ("f32",) if network.workload == "rows" else ("f16", "f32")


def export(
    network: Network, module: nn.Module, example: list[Array], precision: str, device: str = "cuda"
) -> tuple[torch.export.ExportedProgram, list[Tensor]]:
    """The module as a program with an open batch, and the inputs that it was traced with."""
    sizes = BATCH_SIZES[network.workload]
    module = module.to(device, torch.float16 if precision == "f16" else torch.float32)
    batch = np.resize(example[0], (min(sizes[-1], 4), *example[0].shape[1:]))
    inputs = [torch.from_numpy(array).to(device) for array in (batch, *example[1:])]
    open_batch = {0: torch.export.Dim("batch", min=1, max=sizes[-1])} if len(sizes) > 1 else None
    shapes = (open_batch, *[None] * (len(inputs) - 1))
    return torch.export.export(module, tuple(inputs), dynamic_shapes=shapes), inputs


def save_layout(example: list[Array], folder: Path) -> None:
    """Record the inputs' shapes and types, for `GraphEngine`'s buffers."""
    np.savez(folder / "inputs.npz", example[0][0], *example[1:])


def build(
    network: Network, module: nn.Module, example: list[Array], precision: str, folder: Path
) -> None:
    """Save the exported program."""
    torch.export.save(export(network, module, example, precision)[0], folder / "program.pt2")
    save_layout(example, folder)


def load(network: Network, precision: str, folder: Path) -> Engine:
    """Record the saved program's graphs."""
    return GraphEngine(network, torch.export.load(folder / "program.pt2").module(), folder)


def run_padded(
    run: Callable[[int], Sequence[Array]],
    staging: Array,
    sizes: Sequence[int],
    batch: Iterable[Array],
) -> list[Array]:
    """Feed any number of items through `run`, which takes the first rows of `staging`."""
    chunks, filled = [], 0

    def flush() -> None:
        size = next(size for size in sizes if size >= filled)
        chunks.append([output[:filled].astype(np.float32) for output in run(size)])

    for item in batch:
        if filled == sizes[-1]:
            flush()
            filled = 0
        staging[filled] = item
        filled += 1
    flush()
    return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]


class GraphEngine:
    """One upload, one graph launch and one wait for each batch, on a stream of its own."""

    def __init__(
        self, network: Network, module: Callable[..., Sequence[Tensor]], folder: Path
    ) -> None:
        self._module = module  # the graphs point into its memory
        self._sizes = BATCH_SIZES[network.workload]
        self._stream = torch.cuda.Stream()
        with np.load(folder / "inputs.npz") as layout:
            item, *extras = (torch.from_numpy(layout[name]) for name in layout.files)
        self._staging = torch.stack([item] * self._sizes[-1]).pin_memory()
        self._graphs = {}
        self._new_weights: list[Array] = []
        with torch.cuda.stream(self._stream), torch.no_grad():
            self._batch = self._staging.cuda()
            self._extras = [extra.cuda() for extra in extras]
            for size in self._sizes:
                for _ in range(3):
                    module(self._batch[:size], *self._extras)
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(
                    graph, stream=self._stream, capture_error_mode="thread_local"
                ):
                    outputs = module(self._batch[:size], *self._extras)
                hosts = [torch.empty_like(output, device="cpu").pin_memory() for output in outputs]
                self._graphs[size] = graph, outputs, hosts

    def __call__(self, batch: Iterable[Array]) -> list[Array]:
        return run_padded(self._replay, self._staging.numpy(), self._sizes, batch)

    def set_weights(self, weights: Array) -> None:
        """The next call copies them into the buffer that the graphs read."""
        self._new_weights.append(weights)

    def _replay(self, size: int) -> list[Array]:
        graph, outputs, hosts = self._graphs[size]
        with torch.cuda.stream(self._stream):
            while self._new_weights:
                self._extras[0].copy_(torch.from_numpy(self._new_weights.pop(0)))
            self._batch[:size].copy_(self._staging[:size], non_blocking=True)
            graph.replay()
            for host, output in zip(hosts, outputs, strict=True):
                host.copy_(output, non_blocking=True)
        self._stream.synchronize()
        return [host.numpy() for host in hosts]
