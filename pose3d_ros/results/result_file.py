"""The result file: one row for each person in each frame set."""

import csv
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from pose3d_ros.files import atomic_path
from pose3d_ros.pipeline import Result
from pose3d_ros.results.archive import read_archive, write_archive
from pose3d_ros.results.smoothing import smooth_track
from pose3d_ros.rig.cameras import Camera, Rig, Trust
from pose3d_ros.skeleton import JOINT_NAMES, JOINTS, Array

_VERSION = 1


@dataclass(frozen=True)
class Skeletons:
    """A recording's result. The fields are the file's keys."""

    frame: Array
    person: Array
    joints: Array
    confidence: Array
    source: Array
    joint_names: Array
    stamps: Array
    locked: Array
    K: Array
    R: Array
    t: Array
    blind: Array

    @classmethod
    def load(cls, path: Path) -> "Skeletons":
        """Read a result file."""
        required = tuple(each.name for each in fields(cls) if each.name != "blind")
        arrays = read_archive(path, "result", required, ("blind",), _VERSION)
        return cls(**{"blind": np.zeros(len(arrays["stamps"]), bool), **arrays})

    def save(self, path: Path) -> None:
        """As a table if the name ends in `.csv`, else as the result file."""
        if path.suffix.lower() == ".csv":
            self.save_csv(path)
        else:
            write_archive(path, vars(self), _VERSION)

    def save_csv(self, path: Path) -> None:
        """One line for each row."""
        columns = [
            f"{name}_{part}" for name in self.joint_names for part in ("x", "y", "z", "confidence")
        ]
        values = np.concatenate([self.joints, self.confidence[..., None]], -1)
        with atomic_path(path) as partial, partial.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["frame", "stamp", "person", "source", "locked", *columns, "version"])
            for frame, person, source, row in zip(
                self.frame, self.person, self.source, values, strict=True
            ):
                numbers = [f"{value:.4f}" for value in row.ravel().tolist()]
                writer.writerow(
                    [
                        frame,
                        f"{self.stamps[frame]:.6f}",
                        person,
                        source,
                        int(self.locked[frame]),
                        *numbers,
                        _VERSION,
                    ]
                )

    def smoothed(self, floor: float = -np.inf) -> "Skeletons":
        """With each track smoothed over its past and its future, and kept over the `floor`."""
        joints = self.joints.copy()
        order = np.argsort(self.person, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(self.person[order])) + 1):
            joints[rows] = smooth_track(self.stamps[self.frame[rows]], self.joints[rows])
        joints[..., 2] = np.maximum(joints[..., 2], floor)
        return replace(self, joints=joints)


class Recorder:
    """Collects results, and carries them all into the last one's world frame."""

    def __init__(self) -> None:
        self._stamps: list[float] = []
        self._locked: list[bool] = []
        self._blind: list[bool] = []
        self._tilts = self._settled = 0
        self._rows: list[tuple[int, int, str]] = []
        self._values: list[Array] = []
        self._carriers: list[tuple[int, Camera]] = []
        self.rig: Rig | None = None

    def add(self, result: Result) -> None:
        """Keep a result's people, as the first camera that holds the world sees them."""
        index = int(np.argmax(result.rig.fixed))
        self._follow_bump(result.rig)
        if result.tilts != self._tilts and self.rig:
            self._settle()
        self._tilts = result.tilts
        for person in result.people:
            self._rows.append((len(self._stamps), person.id, person.source))
            self._values.append(
                np.column_stack([person.joints, person.confidence]).astype(np.float32)
            )
            self._carriers.append((index, result.rig.cameras[index]))
        self._stamps.append(result.stamp)
        self._locked.append(result.locked)
        self._blind.append(result.blind)
        self.rig = result.rig

    def _follow_bump(self, rig: Rig) -> None:
        """A camera that has been moved can't carry the rows from before; another one takes them."""
        before = self.rig
        if before is None or not rig.fixed.any():
            return
        old, new = int(np.argmax(before.fixed)), int(np.argmax(rig.fixed))
        if before.trusts[old] != Trust.LOCKED or rig.fixed[old]:
            return
        for row, (index, camera) in enumerate(self._carriers):
            if index == old and row >= self._settled:
                self._values[row][:, :3] = before.cameras[old].carry(
                    self._values[row][:, :3], camera
                )
                self._carriers[row] = new, before.cameras[new]

    def _settle(self) -> None:
        """Carry the rows so far into the present world, for good."""
        assert self.rig is not None
        for row in range(self._settled, len(self._rows)):
            joints, (index, camera) = self._values[row][:, :3], self._carriers[row]
            if camera is not (final := self.rig.cameras[index]) and final.trust > Trust.UNPLACED:
                joints[:] = final.carry(joints, camera)
                # A lone view's place is less sure than its pose.
                sunk = self.rig.floor - joints[:, 2].min()
                joints[:, 2] += sunk if sunk > 0 and self._rows[row][2] != "triangulated" else 0
                joints[:, 2] = np.maximum(joints[:, 2], self.rig.floor)
        self._settled = len(self._rows)

    def finish(self) -> Skeletons:
        """Needs at least one result."""
        assert self.rig is not None
        self._settle()
        values = np.array(self._values, np.float32).reshape(-1, JOINTS, 4)
        frame, person, source = zip(*self._rows, strict=True) if self._rows else ((), (), ())
        return Skeletons(
            frame=np.array(frame, np.int64),
            person=np.array(person, np.int64),
            joints=values[..., :3],
            confidence=values[..., 3],
            source=np.array(source, str),
            joint_names=np.array(JOINT_NAMES),
            stamps=np.array(self._stamps),
            locked=np.array(self._locked),
            K=np.array([lens.matrix for lens in self.rig.lenses]),
            R=self.rig.rotations,
            t=np.array([camera.translation for camera in self.rig.cameras]),
            blind=np.array(self._blind),
        )
