"""The lifter file: networks P and Q as safetensors, under the prefixes `P.` and `Q.`."""

from pathlib import Path

import numpy as np

from pose3d_ros.errors import InputError
from pose3d_ros.files import shipped_file, write_atomically
from pose3d_ros.skeleton import Array
from pose3d_ros.tensor_file import pack, read_bytes, unpack

SHIPPED_LIFTER = shipped_file("models/lifter.safetensors")
_KIND, _VERSION = "lifter", 1


def read_lifter(path: Path | None = None) -> dict[str, Array]:
    """A lifter file's weights; the shipped ones by default."""
    if path is None:
        return unpack(read_bytes(SHIPPED_LIFTER), _KIND, _VERSION, str(SHIPPED_LIFTER))
    return unpack_lifter(read_bytes(path), str(path))


def unpack_lifter(data: bytes, source: str) -> dict[str, Array]:
    """Weights, refused unless they fit the shipped networks."""
    weights = unpack(data, _KIND, _VERSION, source)
    check_architecture(weights, read_lifter(), source)
    return weights


def check_architecture(weights: dict[str, Array], expected: dict[str, Array], source: str) -> None:
    """Raise unless both have the same tensors, by name and shape."""
    for name in sorted(weights.keys() | expected.keys()):
        found, wanted = (each[name].shape if name in each else None for each in (weights, expected))
        if found != wanted:
            raise InputError(
                f"{source} is for another architecture: {name} has shape {found}, not {wanted}"
            )


def pack_lifter(weights: dict[str, Array]) -> bytes:
    """At half precision, which moves joints by well under a millimetre."""
    return pack({k: v.astype(np.float16) for k, v in weights.items()}, _KIND, _VERSION)


def write_lifter(path: Path, weights: dict[str, Array]) -> None:
    """`pack_lifter` into a file."""
    write_atomically(path, pack_lifter(weights))


def depth_weights(weights: dict[str, Array]) -> dict[str, Array]:
    """Network P's part of a lifter."""
    return {name[2:]: value for name, value in weights.items() if name.startswith("P.")}
