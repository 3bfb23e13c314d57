"""What the nodes keep about one place: its rig, and the lifter that was learned there."""

import itertools
import logging
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pose3d_ros.errors import InputError
from pose3d_ros.files import write_atomically
from pose3d_ros.lifting.weights import read_lifter
from pose3d_ros.rig.cameras import Camera, Rig, Trust
from pose3d_ros.rig.rig_file import read_rig, write_rig
from pose3d_ros.skeleton import Array

_log = logging.getLogger(__name__)


def check_site_name(name: str) -> None:
    """It becomes a folder's name."""
    if not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise InputError(
            f"site {name!r} must be up to 100 letters, digits, spaces, '_', '-' and '.'"
        )


class Site:
    """The folder `$ROS_HOME/pose3d/<name>`. A file that can't be used is never overwritten."""

    def __init__(self, name: str) -> None:
        check_site_name(name)
        self.name = name
        self.folder = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser() / "pose3d" / name
        self.rig_path, self.lifter_path = (
            self.folder / "rig.toml",
            self.folder / "lifter.safetensors",
        )
        self.previous_path = self.folder / "lifter.previous.safetensors"
        self._foreign: set[Path] = set()

    def load_rig(self, names: Sequence[str]) -> Rig:
        """The saved poses of those of these cameras that were locked; else an unknown rig."""
        self._foreign.discard(self.rig_path)
        if not self.rig_path.exists():
            return Rig.unknown(names)
        try:
            saved = read_rig(self.rig_path)
            if rig := carried_over(saved, names):
                if not {camera.name for camera in saved.cameras} <= set(names):
                    self._foreign.add(self.rig_path)
                _log.info("loaded %s; checking it against what is seen", self.rig_path)
                return rig
            problem = (
                f"{self.rig_path} is for other cameras ({', '.join(c.name for c in saved.cameras)})"
            )
        except InputError as error:
            problem = str(error)
        _log.warning("%s. Keeping the file, and calibrating afresh", problem)
        self._foreign.add(self.rig_path)
        return Rig.unknown(names)

    def save_rig(self, rig: Rig) -> None:
        """For the next start."""
        self._set_aside(self.rig_path)
        write_rig(self.rig_path, rig)

    def load_lifter(self) -> dict[str, Array] | None:
        """What was learned here, if anything."""
        try:
            return read_lifter(self.lifter_path) if self.lifter_path.exists() else None
        except InputError as error:
            _log.warning("%s. Keeping the file, and using the shipped lifter", error)
            self._foreign.add(self.lifter_path)
            return None

    def save_lifter(self, data: bytes) -> None:
        """Empty data stands for the shipped lifter."""
        self._set_aside(self.lifter_path)
        if data:
            write_atomically(self.lifter_path, data)
        else:
            self.lifter_path.unlink(missing_ok=True)

    def _set_aside(self, path: Path) -> None:
        if path in self._foreign and path.exists():
            names = (path.with_suffix(f".kept-{n}{path.suffix}") for n in itertools.count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
            _log.info("the earlier %s is now %s", path.name, kept)
        self._foreign.discard(path)


def carried_over(rig: Rig, names: Sequence[str]) -> Rig | None:
    """A rig for these cameras that keeps the locked ones of `rig`; None with fewer than two."""
    kept = {c.name: c for c in rig.cameras if c.trust == Trust.LOCKED and c.name in names}
    if len(kept) < 2:
        return None
    return replace(rig, cameras=tuple(kept.get(name, Camera(name)) for name in names))
