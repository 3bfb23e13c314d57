"""Lets cameras take turns: with three or more on the same people, half can sit out a set."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pose3d_ros.assignment import cheapest_pairs
from pose3d_ros.capture.frames import FrameSet
from pose3d_ros.geometry import norm
from pose3d_ros.skeleton import MIRROR, Array
from pose3d_ros.views import View, ViewSet

_LONGEST_STEP = 1 / 23
"""Seconds between frames. A slower camera needs every one."""
_FAST = 0.06
"""Of a body's size in the image: a joint that moves this far in a frame is watched in every one."""


def _distances(before: Array, after: Array) -> Array:
    """(P, Q, 17) between two views' people, in shares of their size; 0 where either is unsure."""
    size = np.maximum(np.ptp(before[..., :2], axis=1).max(-1), 1)
    sure = (before[:, None, :, 2] > 0.4) & (after[..., 2] > 0.4)
    return norm(before[:, None, :, :2] - after[..., :2]) * sure / size[:, None, None]


class Rota:
    """Call `thin` before the detector, and `note` after it."""

    def __init__(self) -> None:
        self._last: dict[int, View] = {}
        self._speed: dict[int, float] = {}
        self._seen: set[int] = set()

    def thin(self, frame_set: FrameSet) -> FrameSet:
        """Without the frames of those that rest. No camera rests twice running."""
        frames = list(frame_set.frames)
        busy = [c for c, view in self._last.items() if frames[c] and len(view.keypoints)]
        steps = {c: frame.stamp - self._last[c].stamp for c in busy if (frame := frames[c])}
        calm = [
            c
            for c in busy
            if c in self._seen
            and 0 < steps[c] < _LONGEST_STEP
            and steps[c] * self._speed[c] < _FAST
        ]
        for camera in calm[: min(len(busy) // 2, max(len(busy) - 2, 0))]:
            frames[camera] = None
        return FrameSet(frame_set.stamp, tuple(frames))

    def note(self, view_set: ViewSet) -> None:
        """Learn how fast the people in each camera move."""
        self._seen = {c for c, view in enumerate(view_set.views) if view}
        for camera in self._seen:
            before, view = self._last.get(camera), view_set.views[camera]
            assert view
            self._last[camera], self._speed[camera] = view, np.inf
            if (
                before
                and len(view.keypoints) == len(before.keypoints) > 0
                and view.stamp > before.stamp
            ):
                moved = _distances(before.keypoints, view.keypoints).max(-1).min(-1).max()
                self._speed[camera] = moved / (view.stamp - before.stamp)


def between(before: View, after: View, stamp: float) -> View | None:
    """The view of a camera that rested; None unless both sides clearly show the same people."""
    if (
        before.size != after.size
        or len(before.keypoints) != len(after.keypoints)
        or not before.stamp < stamp < after.stamp
    ):
        return None
    straight, swapped = (
        _distances(before.keypoints, each).mean(-1)
        for each in (after.keypoints, after.keypoints[:, MIRROR])
    )
    pairs = cheapest_pairs(np.where(straight <= swapped, straight, np.inf), _FAST)
    if len(pairs) < len(before.keypoints):
        return None
    order, share = (
        [pairs[row] for row in range(len(pairs))],
        (stamp - before.stamp) / (after.stamp - before.stamp),
    )
    keypoints = before.keypoints + share * (after.keypoints[order] - before.keypoints)
    keypoints[..., 2] = np.minimum(before.keypoints[..., 2], after.keypoints[order, :, 2])
    fbi = (before.fbi_or_zeros() + after.fbi_or_zeros()[order]) / 2
    return View(stamp, before.size, keypoints, fbi, after.held)


def fill_rests(sets: Iterable[tuple[ViewSet, dict[int, float]]]) -> Iterator[ViewSet]:
    """For a recording: each set comes with the stamps of the frames that weren't looked at."""
    before = waiting = None
    for item in sets:
        if waiting:
            (view_set, rested), views = waiting, list(waiting[0].views)
            for camera, stamp in rested.items():
                if before and (start := before.views[camera]) and (end := item[0].views[camera]):
                    views[camera] = between(start, end, stamp)
            yield replace(view_set, views=tuple(views))
            before = view_set
        waiting = item
    if waiting:
        yield waiting[0]
