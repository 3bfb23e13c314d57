"""Our safetensors, in files and messages. Each names its kind and its format's version."""

import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from pose3d_ros.errors import InputError
from pose3d_ros.files import write_atomically
from pose3d_ros.skeleton import Array

_MAX_BYTES = 256 << 20


def pack(tensors: dict[str, Array], kind: str, version: int) -> bytes:
    """As the bytes of a safetensors file."""
    contiguous = {name: np.ascontiguousarray(value) for name, value in tensors.items()}
    return save(contiguous, {"pose3d": kind, "version": str(version)})


def unpack(data: bytes, kind: str, version: int, source: str) -> dict[str, Array]:
    """All tensors as float32, if the data is whole, finite and of this kind and version."""
    try:
        tensors = {name: value.astype(np.float32) for name, value in load(data).items()}
    except (SafetensorError, KeyError, TypeError) as error:
        raise InputError(f"{source} is cut off, or is not safetensors: {error}") from error
    about = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__") or {}
    if about.get("pose3d") != kind:
        raise InputError(
            f"{source} holds {about.get('pose3d', 'something else')}, not pose3d's {kind}"
        )
    if about.get("version") != str(version):
        raise InputError(
            f"{source} has {kind} format {about.get('version')}, and this release reads "
            f"format {version}: upgrade pose3d_ros"
        )
    for name, value in tensors.items():
        if not np.isfinite(value).all():
            raise InputError(f"{source} is broken: {name} holds values that aren't finite")
    return tensors


def write_tensors(path: Path, tensors: dict[str, Array], kind: str, version: int) -> None:
    """`pack` into a file."""
    write_atomically(path, pack(tensors, kind, version))


def read_bytes(path: Path) -> bytes:
    """A file that is small enough to be one of ours."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(
                f"{path} is over {_MAX_BYTES >> 20} MiB, so it isn't one of pose3d's files"
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from error


def read_tensors(path: Path, kind: str, version: int) -> dict[str, Array]:
    """`unpack` a file."""
    return unpack(read_bytes(path), kind, version, str(path))
