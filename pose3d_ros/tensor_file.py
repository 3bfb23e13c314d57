"""Our safetensors files. Each says what it is and which version of that format it has."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pose3d_ros.errors import InputError
from pose3d_ros.files import atomic_path
from pose3d_ros.skeleton import Array


def write_tensors(path: Path, tensors: dict[str, Array], kind: str, version: int) -> None:
    """Write atomically."""
    contiguous = {name: np.ascontiguousarray(value) for name, value in tensors.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(save(contiguous, {"pose3d": kind, "version": str(version)}))


def read_tensors(path: Path, kind: str, version: int) -> dict[str, Array]:
    """All tensors as float32, if the file is whole, finite and of this kind and version."""
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if header.get("pose3d") != kind:
                raise InputError(f"{path} is not a pose3d {kind} file")
            if header.get("version") != str(version):
                raise InputError(
                    f"{path} has {kind} format {header.get('version')}, and this release reads "
                    f"format {version}: upgrade pose3d_ros"
                )
            names = file.keys()
            tensors = {name: file.get_tensor(name).astype(np.float32) for name in names}
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(f"can't read the {kind} file {path}: {error}") from error
    for name, value in tensors.items():
        if not np.isfinite(value).all():
            raise InputError(f"{path} is broken: {name} holds values that aren't finite")
    return tensors
