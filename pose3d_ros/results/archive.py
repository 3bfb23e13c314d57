"""The container of our `.npz` files: versioned, free of pickles, and written atomically."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pose3d_ros.errors import InputError
from pose3d_ros.files import atomic_path
from pose3d_ros.skeleton import Array

_MAX_BYTES = 8 << 30


def write_archive(path: Path, arrays: Mapping[str, Array], version: int) -> None:
    """Save under exactly this name."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, version=version, **arrays)  # type: ignore[arg-type]


def read_archive(
    path: Path, kind: str, required: tuple[str, ...], optional: tuple[str, ...], version: int
) -> dict[str, Array]:
    """The named arrays. A file with no `version`, as from other tools, counts as version 1."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > _MAX_BYTES:
            raise ValueError(
                f"it unpacks to {unpacked >> 30} GiB, and the limit is {_MAX_BYTES >> 30}; split it"
            )
        with np.load(path, allow_pickle=False) as file:
            found = list(file.files)
            arrays = {key: file[key] for key in ("version", *required, *optional) if key in found}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"can't read {path} as a {kind} file (.npz): {error}") from error
    stored = arrays.pop("version", np.array(1))
    if stored.dtype.kind in "iu" and stored.max() > version:
        raise InputError(
            f"{path} has {kind} format {stored}, and this release reads up to "
            f"{version}: upgrade pose3d_ros"
        )
    if missing := [key for key in required if key not in arrays]:
        raise InputError(
            f"{path} is not a {kind} file: it lacks {', '.join(missing)} (it has "
            f"{', '.join(found)})"
        )
    return arrays
