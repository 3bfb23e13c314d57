"""Watches whether each fixed camera still agrees with the others."""

import numpy as np

from pose3d_ros.skeleton import Array

UNMATCHED = 0.25
"""Metres: what a view counts as when it should have matched another camera's and didn't."""

_LIMITS, _TIMES_USUAL, _HABIT = (0.035, 0.075), 3.3, 10.0
"""A camera is suspect at several times its usual offset, within these metres."""
_SMOOTHING = 0.7
_MIN_EVIDENCE = 0.3
_PROOF = 0.6


class Health:
    """A running mean of each camera's offset from the fused bodies, in metres at the person."""

    def __init__(self, cameras: int) -> None:
        self._offset = np.zeros(cameras)
        self._evidence = np.zeros(cameras)
        self._usual = np.full(cameras, _LIMITS[1] / _TIMES_USUAL)

    def reset(self, cameras: Array | int) -> None:
        """Start afresh, for cameras whose pose is new."""
        self._offset[cameras] = self._evidence[cameras] = 0

    def update(self, offsets: Array, elapsed: float) -> None:
        """Take one set's offsets (C,); NaN where a camera couldn't be compared."""
        known, elapsed = ~np.isnan(offsets), min(elapsed, 0.2)
        self._evidence[known] += elapsed
        gain = elapsed / np.clip(self._evidence[known], 1e-9, _SMOOTHING)
        self._offset[known] += gain * (np.minimum(offsets[known], UNMATCHED) - self._offset[known])
        self._usual[known] += (self._offset - self._usual)[known] * (elapsed / _HABIT)

    def suspect(self) -> int | None:
        """The camera that disagrees most, if any does. Of two equals, the later one."""
        offsets = self._offset * (self._evidence > _MIN_EVIDENCE)
        if not (offsets > (_TIMES_USUAL * self._usual).clip(*_LIMITS)).any():
            return None
        return int(np.flatnonzero(offsets >= 0.97 * offsets.max())[-1])

    def proven(self) -> Array:
        """(C,): which cameras have agreed for long enough."""
        return (self._evidence > _PROOF) & (self._offset < 0.7 * _LIMITS[1])
