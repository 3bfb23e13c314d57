"""Watches whether each fixed camera still agrees with the others.

A bump shifts all that a camera sees, and for good. Bad detections come and go.
"""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.skeleton import Array

_LIMITS, _TIMES_USUAL, _HABIT = (0.035, 0.12), 4.0, 5.0
"""An offset counts against a camera from several times its usual one, within these metres."""
_PLAIN = 0.12
"""Metres more, from which it counts in full. Two people read as one are seldom so far off."""
_FIRST_USUAL = 0.02
_LONGEST_STEP = 1 / 25
"""Seconds. A slow camera's frame says no more than a fast one's."""
_BUMPED = 0.195
"""Seconds of plain disagreement, less those of agreement since, that end a camera's trust."""
_PROOF = 0.5
"""Seconds of agreement that confirm a loaded camera."""
_UNPROVEN = 5.0
"""Until then, disagreement counts this many times as much."""


@dataclass(frozen=True)
class Agreement:
    """One frame set's; each is (C,)."""

    offsets: Array
    """Metres at the person; NaN where a camera couldn't be compared."""
    weights: Array
    """From 0 to 1: how much each offset says of its camera."""

    @classmethod
    def none(cls, cameras: int) -> "Agreement":
        """No camera could be compared."""
        return cls(np.full(cameras, np.nan), np.zeros(cameras))


class Health:
    """A cumulative sum test for each camera."""

    def __init__(self, loaded: Array) -> None:
        """`loaded` (C,) says which cameras have yet to be confirmed."""
        self._strain, self._agreed = np.zeros(len(loaded)), np.where(loaded, 0, np.inf)
        self._usual = np.full(len(loaded), _FIRST_USUAL)

    def reset(self, cameras: Array | int) -> None:
        """Start afresh, for cameras whose pose is new."""
        self._strain[cameras] = 0

    def update(self, agreement: Agreement, elapsed: float) -> None:
        """Take in one set."""
        known = ~np.isnan(agreement.offsets)
        offsets, weights = np.nan_to_num(agreement.offsets), agreement.weights * known
        limits = (_TIMES_USUAL * self._usual).clip(*_LIMITS)
        excess = np.minimum((offsets - limits) / np.where(offsets > limits, _PLAIN, limits), 1)
        against = np.where(self.proven(), weights, np.minimum(_UNPROVEN * weights, 1))
        step = min(elapsed, _LONGEST_STEP) * excess * np.where(excess > 0, against, known)
        self._strain = np.maximum(self._strain + step, 0)
        self._agreed += min(elapsed, 4 * _LONGEST_STEP) * (
            known & (excess < 0) & (self._strain == 0)
        )
        self._usual += (
            (offsets - self._usual) * weights * (offsets < 2 * limits) * min(elapsed / _HABIT, 1)
        )

    def suspect(self) -> int | None:
        """The camera that has moved, if any has. Of two equals, the later one."""
        if self._strain.max() < _BUMPED:
            return None
        return int(np.flatnonzero(self._strain >= 0.8 * self._strain.max())[-1])

    def proven(self) -> Array:
        """(C,): which cameras have agreed for long enough."""
        return self._agreed > _PROOF
