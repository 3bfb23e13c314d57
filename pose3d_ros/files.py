"""Where our files live, and how they are written."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pose3d_ros.errors import InputError


def cache_folder() -> Path:
    """Downloads and compiled engines."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pose3d_ros"


def shipped_file(name: str) -> Path:
    """One of our `models/` or `config/`: beside the package in a checkout, else in `share/`."""
    above = Path(__file__).resolve().parents[1:]
    places = (above[0] / name, *(prefix / "share/pose3d_ros" / name for prefix in above))
    return next((path for path in places if path.exists()), places[0])


def check_writable(path: Path) -> None:
    """Refuse an output path now, before the work that would be lost."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"can't write {path}: {folder} is not a writable folder")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a path to write; it replaces `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the new one, whole, even after a crash."""
    with atomic_path(path) as partial:
        partial.write_bytes(data)
