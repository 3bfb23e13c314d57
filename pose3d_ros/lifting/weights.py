"""The lifter file: networks P and Q as safetensors, under the prefixes `P.` and `Q.`."""

from pathlib import Path

import numpy as np

from pose3d_ros.errors import InputError
from pose3d_ros.files import shipped_model
from pose3d_ros.skeleton import Array
from pose3d_ros.tensor_file import read_tensors, write_tensors

SHIPPED_LIFTER = shipped_model("lifter.safetensors")
_KIND, _VERSION = "lifter", 1


def read_lifter(path: Path = SHIPPED_LIFTER) -> dict[str, Array]:
    """A lifter's weights, refused unless they fit the shipped networks."""
    weights = read_tensors(path, _KIND, _VERSION)
    if path != SHIPPED_LIFTER:
        check_architecture(weights, read_lifter(), str(path))
    return weights


def check_architecture(weights: dict[str, Array], expected: dict[str, Array], source: str) -> None:
    """Raise unless both have the same tensors, by name and shape."""
    for name in sorted(weights.keys() | expected.keys()):
        found, wanted = (each[name].shape if name in each else None for each in (weights, expected))
        if found != wanted:
            raise InputError(
                f"{source} is for another architecture: {name} has shape {found}, not {wanted}"
            )


def write_lifter(path: Path, weights: dict[str, Array]) -> None:
    """Save at half precision, which moves joints by well under a millimetre."""
    write_tensors(path, {k: v.astype(np.float16) for k, v in weights.items()}, _KIND, _VERSION)


def depth_weights(weights: dict[str, Array]) -> dict[str, Array]:
    """Network P's part of a lifter."""
    return {name[2:]: value for name, value in weights.items() if name.startswith("P.")}
