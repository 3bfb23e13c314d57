"""Cameras that deliver frames and yet see nothing: frozen, covered, black or white."""

import cv2
import numpy as np

from pose3d_ros.capture.frames import FrameSet
from pose3d_ros.capture.image import Image
from pose3d_ros.skeleton import Array

FROZEN = "is frozen: it repeats one frame"
BLANK = "shows no picture: it is covered, black or white"

_RECENT = 0.5
"""Seconds for which one camera's change shows that the others should change too."""
_LONGEST_STILL = 1.5
"""Seconds. A sensor's noise never repeats, but a codec may drop it for this long."""
_FAINTEST_EDGE = 2.5
"""Grey levels by which a patch must stand out from its neighbours, over the noise."""
_FEWEST_EDGES = 4
_PATCH = 4
"""Pixels of a thumbnail, each way, that are averaged to get the noise down."""


class RepeatFilter:
    """Drops a camera's repeats of one picture: at once while others change, else after a while."""

    def __init__(self) -> None:
        self._pictures: dict[int, tuple[Image, float]] = {}
        self._changed_at: dict[int, float] = {}
        self.frozen: set[int] = set()
        """The cameras that have done so for a while."""

    def __call__(self, frame_set: FrameSet) -> FrameSet:
        repeats, now = [], frame_set.stamp
        for camera, frame in enumerate(frame_set.frames):
            if frame is None:
                continue
            known = self._pictures.get(camera)
            if known and _identical(known[0], frame.image):
                repeats.append(camera)
                continue
            self._pictures[camera] = frame.image, now
            self.frozen.discard(camera)
            if known:
                self._changed_at[camera] = now
        frames = list(frame_set.frames)
        for camera in repeats:
            age = abs(now - self._pictures[camera][1])
            others = (abs(now - when) for c, when in self._changed_at.items() if c != camera)
            if age > _LONGEST_STILL or min(others, default=np.inf) < min(age, _RECENT):
                frames[camera] = None
                if age > _RECENT:
                    self.frozen.add(camera)
            else:
                self.frozen.discard(camera)
        return FrameSet(now, tuple(frames))


def _identical(a: Image, b: Image) -> bool:
    # One row settles it for nearly every frame.
    row = min(len(a.pixels), len(b.pixels)) // 2
    return a.pixels[row].tobytes() == b.pixels[row].tobytes() and np.array_equal(a.pixels, b.pixels)


def is_blank(thumbnail: Array) -> bool:
    """Whether an RGB picture holds only noise and smooth shading, as behind a cap or a hand."""
    grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY).astype(np.float32)
    noise = cv2.mean(cv2.absdiff(grey[:, 1:], grey[:, :-1]))[0] / _PATCH
    patches = cv2.blur(grey, (_PATCH, _PATCH))[_PATCH // 2 :: _PATCH, _PATCH // 2 :: _PATCH]
    edges = np.abs(patches - cv2.blur(patches, (3, 3)))[1:-1, 1:-1]
    return bool((edges > _FAINTEST_EDGE + 3 * noise).sum() < min(_FEWEST_EDGES, edges.size))
