"""People as single cameras see them, each with a 3D pose of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pose3d_ros.geometry import rotate, rotation_between, transpose, unit
from pose3d_ros.skeleton import BODY, FBI_SHAPE, JOINTS, Array


@dataclass(frozen=True)
class Sightings:
    """N rows, each one person in one camera at one time."""

    camera: Array
    tracklet: Array
    """The same number while one camera keeps seeing one person."""
    stamp: Array
    """The image's, by its own camera's clock."""
    moment: Array
    """The time of the frame set that the row stands in."""
    keypoints: Array
    """(N, 17, 3): pixels and confidence."""
    velocity: Array
    """(N, 17, 2) pixels per second."""
    fbi: Array
    pose: Array
    """(N, 17, 3) metres in the camera's frame, were the person of typical height."""
    error: Array
    """(N, 17) metres: the lifter's estimate of its own error within the pose."""
    up: Array
    """(N, 3): against gravity, in the camera's frame."""
    focal: Array
    """The focal length in pixels that the pose assumes."""

    @classmethod
    def none(cls) -> "Sightings":
        """No rows."""
        shapes = ((), (), (JOINTS, 3), (JOINTS, 2), FBI_SHAPE, (JOINTS, 3), (JOINTS,), (3,), ())
        return cls(np.zeros(0, int), np.zeros(0, int), *(np.zeros((0, *shape)) for shape in shapes))

    @classmethod
    def join(cls, parts: Sequence["Sightings"]) -> "Sightings":
        """All the parts' rows."""
        if len(parts) <= 1:
            return parts[0] if parts else cls.none()
        return cls(
            *(
                np.concatenate(column)
                for column in zip(*(vars(p).values() for p in parts), strict=True)
            )
        )

    def __len__(self) -> int:
        return len(self.camera)

    def __getitem__(self, rows: Any) -> "Sightings":
        return Sightings(*(column[rows] for column in vars(self).values()))

    @property
    def centre(self) -> Array:
        """(N, 3): the middle of each body, in its camera's frame."""
        return self.pose[:, BODY].sum(1) / (BODY.stop - BODY.start)

    @property
    def clarity(self) -> Array:
        """(N,): the mean confidence of the body joints that are seen."""
        confidence = self.keypoints[:, BODY, 2]
        return confidence.sum(1) / np.maximum((confidence > 0).sum(1), 1)

    def pixels_at_moment(self, delays: Array) -> Array:
        """(N, 17, 2): the keypoints carried on to their set's time, given each camera's delay."""
        return self.keypoints[..., :2] + self.velocity * self.lag(delays)[:, None, None]

    def lag(self, delays: Array) -> Array:
        """Seconds from each image to its set's time."""
        return self.moment - self.stamp - delays[self.camera]

    def refocused(self, focals: Array) -> "Sightings":
        """The lifts under other focal lengths (C,): the longer the lens, the farther the person."""
        old = self.centre
        new = old.copy()
        new[:, 2] *= focals[self.camera] / self.focal
        turn = rotation_between(unit(old), unit(new))
        pose = (self.pose - old[:, None]) @ transpose(turn) + new[:, None]
        return replace(self, pose=pose, up=rotate(turn, self.up), focal=focals[self.camera])
