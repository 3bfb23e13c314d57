"""Frames, and sets of them from about the same moment."""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.capture.image import Image


@dataclass(frozen=True)
class Frame:
    """One camera's picture."""

    stamp: float
    """Seconds."""
    image: Image


@dataclass(frozen=True)
class FrameSet:
    """What the cameras saw at one moment."""

    stamp: float
    frames: tuple[Frame | None, ...]
    """One for each camera; None where it has nothing new."""


class RepeatFilter:
    """Drops a camera's repeats of one picture while the other cameras show change."""

    _RECENT = 0.5

    def __init__(self) -> None:
        self._previous: dict[int, Image] = {}
        self._changed_at: dict[int, float] = {}
        self.frozen: set[int] = set()
        """The cameras that have done so for a while."""

    def __call__(self, frame_set: FrameSet) -> FrameSet:
        repeats, now = [], frame_set.stamp
        for camera, frame in enumerate(frame_set.frames):
            if frame is None:
                continue
            previous, self._previous[camera] = self._previous.get(camera), frame.image
            if previous is not None and _identical(previous, frame.image):
                repeats.append(camera)
            elif previous is not None:
                self._changed_at[camera] = now
                self.frozen.discard(camera)
        frames = list(frame_set.frames)
        for camera in repeats:
            ages = {other: abs(now - when) for other, when in self._changed_at.items()}
            own_age = ages.pop(camera, np.inf)
            if min(ages.values(), default=np.inf) < min(own_age, self._RECENT):
                frames[camera] = None
                if own_age > self._RECENT:
                    self.frozen.add(camera)
            else:
                self.frozen.discard(camera)
        return FrameSet(now, tuple(frames))


def _identical(a: Image, b: Image) -> bool:
    # A few rows settle it for nearly every frame.
    return np.array_equal(a.pixels[::61], b.pixels[::61]) and np.array_equal(a.pixels, b.pixels)
