"""The labels file: for people in a recording's frames, which way each of 14 bones points."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from pose3d_ros.errors import InputError
from pose3d_ros.files import write_atomically
from pose3d_ros.skeleton import FBI_BONES, JOINTS

STATES = ("forward", "backward", "uncertain")
_VERSION = 1


@dataclass(frozen=True)
class Label:
    """One person in one image."""

    frame: int
    """The index of the frame set."""
    camera: int
    size: list[int]
    keypoints: list[list[float]]
    bones: list[str]
    """One of `STATES` for each of `FBI_BONES`; empty text where it was skipped."""

    @property
    def classes(self) -> list[int]:
        """Indices into `STATES`; -1 where skipped."""
        return [STATES.index(state) if state else -1 for state in self.bones]


@dataclass(frozen=True)
class Labels:
    """It names its recording, and holds no image."""

    inputs: list[str]
    topics: list[str]
    items: list[Label] = field(default_factory=list)

    def save(self, path: Path) -> None:
        """As JSON."""
        write_atomically(path, json.dumps({"version": _VERSION, **asdict(self)}).encode())

    @classmethod
    def load(cls, path: Path) -> "Labels":
        """The inverse of `save`."""
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] != _VERSION:
                raise ValueError(
                    f"it has format {stored['version']}, and this release reads {_VERSION}"
                )
            items = [Label(**item) for item in stored["items"]]
            for index, item in enumerate(items):
                whole = np.shape(item.keypoints) == (JOINTS, 3) and len(item.bones) == len(
                    FBI_BONES
                )
                if not whole or not set(item.bones) <= {*STATES, ""}:
                    raise ValueError(
                        f"item {index} needs 17 keypoints, and for 14 bones one of "
                        f"{', '.join(STATES)}"
                    )
            return cls(stored["inputs"], stored["topics"], items)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"can't read {path} as a labels file: {error}") from error
