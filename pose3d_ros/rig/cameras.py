"""Where the cameras are, and how far each can be trusted."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pose3d_ros.geometry import rotation_about, rotation_between, unit
from pose3d_ros.lens import Lens
from pose3d_ros.skeleton import Array

LEVEL_CAMERA = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])
"""The rotation of an upright camera that looks along the world's x axis."""

FOREIGN = "calibration file"
"""The scale source of a rig that was measured by other means."""


class Trust(enum.IntEnum):
    """What a camera's pose is good for."""

    UNPLACED = 0
    """Nothing ties it to the others."""
    LOOSE = 1
    """Placed anew at each instant by the lifts: its poses are merged, its rays not triangulated."""
    PROVISIONAL = 2
    """Good enough to triangulate with."""
    LOCKED = 3
    """Well determined, and may be saved."""


@dataclass(frozen=True)
class Camera:
    """One camera in the world frame."""

    name: str
    lens: Lens = field(default_factory=lambda: Lens.guess((640, 480)))
    R_camera_world: Array = field(default_factory=LEVEL_CAMERA.copy)
    position: Array = field(default_factory=lambda: np.array([0.0, 0.0, 1.5]))
    trust: Trust = Trust.UNPLACED
    delay: float = 0.0
    """Seconds to add to its stamps to get the other cameras' time."""
    uncertainty: float = np.inf
    """Radians: the standard deviation of its rotation against the others'."""
    residual: float = np.nan
    """Metres at the person: the median miss of its rays in the last solve."""

    @property
    def is_loaded(self) -> bool:
        """Whether it was locked on evidence that is gone, so that little of the new may move it."""
        return self.trust == Trust.LOCKED and self.uncertainty == np.inf

    @property
    def translation(self) -> Array:
        """t in x_camera = R x_world + t."""
        return -self.R_camera_world @ self.position

    def from_world(self, points: Array) -> Array:
        """(..., 3) to the camera's optical frame."""
        return (points - self.position) @ self.R_camera_world.T

    def to_world(self, points: Array) -> Array:
        """The inverse of `from_world`."""
        return points @ self.R_camera_world + self.position

    def carry(self, points: Array, before: "Camera") -> Array:
        """A body's points (N, 3) as this camera places them, if its earlier self did so `before`.

        They keep their shape and their pixels: a longer lens puts them further away.
        """
        local = before.from_world(points)
        local[:, 2] += local[:, 2].mean() * (self.lens.focal[0] / before.lens.focal[0] - 1)
        return self.to_world(local)

    def project(self, points: Array) -> tuple[Array, Array]:
        """World points (..., 3) to pixels, and whether each is in the image."""
        local = self.from_world(points)
        pixels = self.lens.project(local)
        return pixels, (local[..., 2] > 0.1) & ((pixels >= 0) & (pixels < self.lens.size)).all(-1)


@dataclass(frozen=True)
class Rig:
    """All the cameras, in input order."""

    cameras: tuple[Camera, ...]
    scale_source: str = "typical body size"
    floor_is_guess: bool = True
    advice: str = ""
    """What people could do for the rig to lock."""
    floor_height: float = 0.0
    """The floor's z. It is zero but in a calibration file's own frame."""
    floor_is_given: bool = False
    body_size: float | None = None
    """People's height over the typical, where a lone camera's floor implies one."""

    @classmethod
    def unknown(cls, names: Sequence[str]) -> "Rig":
        """Cameras of which nothing is known yet."""
        return cls(tuple(Camera(name) for name in names))

    @cached_property
    def rotations(self) -> Array:
        """(C, 3, 3), world to camera."""
        return np.array([camera.R_camera_world for camera in self.cameras])

    @cached_property
    def positions(self) -> Array:
        """(C, 3)."""
        return np.array([camera.position for camera in self.cameras])

    @cached_property
    def trusts(self) -> Array:
        """(C,)."""
        return np.array([camera.trust for camera in self.cameras])

    @cached_property
    def delays(self) -> Array:
        """(C,)."""
        return np.array([camera.delay for camera in self.cameras])

    @cached_property
    def focals(self) -> Array:
        """(C,) pixels."""
        return np.array([camera.lens.focal[0] for camera in self.cameras])

    @property
    def lenses(self) -> list[Lens]:
        """One for each camera."""
        return [camera.lens for camera in self.cameras]

    @cached_property
    def fixed(self) -> Array:
        """(C,): which cameras' rays can be triangulated."""
        return self.trusts >= Trust.PROVISIONAL

    @property
    def floor(self) -> float:
        """The z under which no joint can be; minus infinity while the floor is a guess."""
        return -np.inf if self.floor_is_guess else self.floor_height

    @cached_property
    def locked(self) -> bool:
        """Whether every camera that takes part is well determined."""
        placed = self.trusts[self.trusts > Trust.UNPLACED]
        return len(placed) > 1 and bool((placed == Trust.LOCKED).all())

    def with_camera(self, index: int, **changes: Any) -> "Rig":
        """A copy in which one camera's fields differ."""
        cameras = list(self.cameras)
        cameras[index] = replace(cameras[index], **changes)
        return replace(self, cameras=tuple(cameras))

    def with_delays(self, delays: Array) -> "Rig":
        """A copy with these (C,)."""
        cameras = zip(self.cameras, delays.tolist(), strict=True)
        return replace(self, cameras=tuple(replace(c, delay=delay) for c, delay in cameras))

    def transformed(self, rotation: Array, shift: Array, scale: float = 1.0) -> "Rig":
        """The same cameras in the frame x' = scale R x + shift."""
        cameras = (
            replace(
                c,
                R_camera_world=c.R_camera_world @ rotation.T,
                position=scale * rotation @ c.position + shift,
            )
            for c in self.cameras
        )
        return replace(self, cameras=tuple(cameras))

    def levelled(self, up: Array, floor: float, anchor: int) -> "Rig":
        """With z along `up`, the origin on the floor under camera `anchor`, and x where it looks.

        `floor` is the floor's present coordinate along `up`.
        """
        camera = self.cameras[anchor]
        # Go through a level camera's frame: from there, up is never the exact opposite of z.
        local_up = camera.R_camera_world @ up
        base = LEVEL_CAMERA.T if local_up[1] < 0.9 else LEVEL_CAMERA.T @ rotation_about(2, np.pi)
        rotation = (
            rotation_between(unit(base @ local_up), np.array([0, 0, 1.0]))
            @ base
            @ camera.R_camera_world
        )
        rotation = rotation_about(2, -heading(camera.R_camera_world @ rotation.T)) @ rotation
        shift = -np.append((rotation @ camera.position)[:2], floor)
        return replace(self.transformed(rotation, shift), floor_height=0.0)


def heading(R_camera_world: Array) -> float:
    """Radians from the world's x axis to where a camera looks or, straight down, to its top."""
    _, down, forward = R_camera_world
    direction = forward + down * forward[2] * (abs(forward[2]) > 0.95)
    return float(np.arctan2(direction[1], direction[0]))
