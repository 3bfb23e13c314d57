"""The fastest GPU back end: the CUDA back end's program, compiled whole by Torch-TensorRT."""

from pathlib import Path
from typing import Any

import torch
import torch_tensorrt
from torch import Tensor, nn

from pose3d_ros.runtime import cuda_backend
from pose3d_ros.runtime.network import Engine, Network
from pose3d_ros.skeleton import Array

precisions = cuda_backend.precisions


def describe() -> str:
    """The GPU and the versions that an engine is tied to."""
    import tensorrt

    versions = f"Torch-TensorRT {torch_tensorrt.__version__}, TensorRT {tensorrt.__version__}"
    return f"{cuda_backend.describe()}, {versions}"


def compile_options(network: Network, inputs: list[Tensor]) -> dict[str, Any]:
    """One engine for the whole program, in the module's own precision, for every batch size."""
    item, largest = inputs[0].shape[1:], cuda_backend.BATCH_SIZES[network.workload][-1]
    ranged = torch_tensorrt.Input(
        min_shape=(1, *item),
        opt_shape=inputs[0].shape,
        max_shape=(largest, *item),
        dtype=inputs[0].dtype,
    )
    options = {
        "arg_inputs": [ranged if largest > 1 else inputs[0], *inputs[1:]],
        "min_block_size": 1,
        "require_full_compilation": True,
    }
    if torch.__version__ < "2.10":  # a TorchVersion, which compares by number
        options["use_explicit_typing"] = True
    return options


def build(
    network: Network, module: nn.Module, example: list[Array], precision: str, folder: Path
) -> None:
    """Compile and save the engine."""
    program, inputs = cuda_backend.export(network, module, example, precision)
    compiled = torch_tensorrt.dynamo.compile(program, **compile_options(network, inputs))
    torch_tensorrt.save(compiled, str(folder / "engine.ep"), arg_inputs=inputs, retrace=False)
    cuda_backend.save_layout(example, folder)


def load(network: Network, precision: str, folder: Path) -> Engine:
    """Record the saved engine's graphs."""
    module = torch_tensorrt.load(str(folder / "engine.ep")).module()
    return cuda_backend.GraphEngine(network, module, folder)
