"""A bounded, varied store of moments to solve the rig from."""

from collections import deque
from dataclasses import replace

import numpy as np

from pose3d_ros.geometry import norm
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.lifting.timeline import Timeline
from pose3d_ros.skeleton import ANKLES, WRISTS, Array

SETTLING = 0.08
"""Seconds on each side of a keyframe from which its velocities come."""

RECENT = 1.5

_CAPACITY, _MOST_ROWS = 300, 8000
_LANDMARKS = WRISTS + ANKLES
_AGE_PENALTY = 1 / 600
"""Per second: of two alike keyframes the older goes, so that the store slowly renews itself."""


def cut_keyframe(timeline: Timeline, moment: float, delays: Array) -> Sightings:
    """The sightings at a past moment, with velocities centred on it.

    A backward difference shares the noise of its end point, which would pass for a delay.
    """
    before, now, after = (timeline.at(moment + k * SETTLING, delays, 0.1) for k in (-1, 0, 1))
    velocity = np.zeros_like(now.velocity)
    earlier, later = (
        {number: row for row, number in enumerate(s.tracklet.tolist())} for s in (before, after)
    )
    for row, number in enumerate(now.tracklet.tolist()):
        if number in earlier and number in later:
            start, end = before.keypoints[earlier[number]], after.keypoints[later[number]]
            elapsed = after.stamp[later[number]] - before.stamp[earlier[number]]
            velocity[row] = (
                (end - start)[:, :2] * (start[:, 2:] * end[:, 2:] > 0) / max(elapsed, SETTLING)
            )
    return replace(now, velocity=velocity, fbi=now.fbi[:, :0])


class Keyframes:
    """When full, it drops the moment that is most like another."""

    def __init__(self, cameras: int) -> None:
        self._cameras = cameras
        self._frames: list[Sightings] = []
        self._marks = np.zeros((_CAPACITY + 1, cameras * (3 * len(_LANDMARKS) + 1)), np.float32)
        self._apart = np.full((_CAPACITY + 1,) * 2, np.inf, np.float32)
        self._born = np.zeros(_CAPACITY + 1)
        self._recent: deque[Sightings] = deque()
        self._clock = 0.0

    def __len__(self) -> int:
        return len(self._frames)

    def add(self, frame: Sightings, elapsed: float) -> None:
        """Store a keyframe, `elapsed` seconds after the last. Its own clock may jump or repeat."""
        self._clock += elapsed
        while self._recent and self._recent[0].moment[0] < self._clock - RECENT:
            self._recent.popleft()
        if not len(frame):
            return
        shift = self._clock - frame.moment
        slot = len(self._frames)
        self._frames.append(
            replace(frame, moment=np.full(len(frame), self._clock), stamp=frame.stamp + shift)
        )
        self._recent.append(self._frames[-1])
        mark = np.zeros((self._cameras, 3 * len(_LANDMARKS) + 1))
        features = np.column_stack(
            [(frame.pose[:, _LANDMARKS] * [1, 1, 0.4]).reshape(len(frame), -1), np.ones(len(frame))]
        )
        # Poorly read poses jump about, which mustn't pass for variety.
        np.add.at(mark, frame.camera, features * frame.clarity[:, None])
        self._marks[slot], self._born[slot] = mark.ravel(), self._clock
        self._apart[slot, :slot] = self._apart[:slot, slot] = norm(
            self._marks[:slot] - self._marks[slot]
        )
        while (count := len(self)) > _CAPACITY or sum(map(len, self._frames)) > _MOST_ROWS:
            seeing = (self._marks[:count].reshape(count, self._cameras, -1)[..., -1] > 0).sum(1)
            # A moment that one camera sees alone says nothing of the others.
            worth = np.where(seeing > 1, 1.0, 0.05) / (
                1 + (self._clock - self._born[:count]) * _AGE_PENALTY
            )
            self._drop(int(np.argmin(worth * self._apart[:count, :count].min(1))))

    def _drop(self, slot: int) -> None:
        """Move the last keyframe into `slot`."""
        last = len(self._frames) - 1
        self._frames[slot] = self._frames[last]
        self._frames.pop()
        self._marks[slot], self._born[slot] = self._marks[last], self._born[last]
        self._apart[slot], self._apart[:, slot] = self._apart[last], self._apart[:, last]
        self._apart[slot, slot] = self._apart[last] = self._apart[:, last] = np.inf

    def forget(self, camera: int) -> None:
        """Drop what a camera saw before it moved or changed."""
        self._frames = [frame[frame.camera != camera] for frame in self._frames]
        self._recent.clear()
        self._marks.reshape(len(self._marks), self._cameras, -1)[:, camera] = 0
        # New moments that include the camera are now worth more than any of these.
        self._apart *= 0.5
        for slot in reversed([slot for slot, frame in enumerate(self._frames) if not len(frame)]):
            self._drop(slot)

    def sightings(self) -> Sightings:
        """All the rows."""
        return Sightings.join(self._frames)

    def recent(self) -> Sightings:
        """The rows of the last `RECENT` seconds, also those that were too alike to be stored."""
        return Sightings.join(list(self._recent))
