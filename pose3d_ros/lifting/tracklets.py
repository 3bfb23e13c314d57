"""Links each camera's detections from frame to frame, which gives the lifter a recent past."""

import bisect
import itertools
from dataclasses import dataclass, field

import numpy as np

from pose3d_ros.assignment import cheapest_pairs
from pose3d_ros.geometry import norm
from pose3d_ros.lifting.inputs import HISTORY_LAGS
from pose3d_ros.skeleton import BODY, IS_LEG, JOINTS, MIRROR, Array, swap_sides

_MEMORY = 0.6
"""Seconds for which an unseen tracklet waits for its person."""
_REACH, _SPEED = 0.3, 1.2
"""A detection continues a tracklet within this many metres, plus this many per second unseen."""
_LONGEST_SWAP = 0.35
"""Seconds for which a detector's change of sides is taken for a slip, not a correction."""
_VELOCITY_SMOOTHING = 0.04
_PARTS = (
    np.stack([~IS_LEG, IS_LEG], -1) * np.where(np.arange(JOINTS) < BODY.start, 0.2, 1.0)[:, None]
)
_LAGS = HISTORY_LAGS.tolist()
_UNSEEN = np.zeros((JOINTS, 3))


@dataclass
class Tracklet:
    """One person in one camera."""

    number: int
    camera: int
    stamps: list[float] = field(default_factory=list)
    keypoints: list[Array] = field(default_factory=list)
    velocity: Array = field(default_factory=lambda: np.zeros((JOINTS, 2)))
    pixels_per_metre: float = 100.0
    agreed: float = 0.0
    """Seconds for which the detector's sides have agreed with ours, less those it hasn't."""

    def past(self) -> tuple[list[Array], list[float]]:
        """The present keypoints and those nearest each of the lifter's lags, with their ages."""
        poses, ages, now = [self.keypoints[-1]], [], self.stamps[-1]
        for lag in _LAGS:
            index = bisect.bisect(self.stamps, now - lag)
            if index and now - lag - self.stamps[index - 1] < self.stamps[index] - now + lag:
                index -= 1
            ages.append(now - self.stamps[index])
            poses.append(self.keypoints[index] if 0.65 * lag < ages[-1] < 1.5 * lag else _UNSEEN)
        return poses, ages

    def extend(self, stamp: float, keypoints: Array) -> None:
        """Add the newest detection and forget what the lifter no longer needs."""
        if self.stamps:
            elapsed, last = max(stamp - self.stamps[-1], 1e-3), self.keypoints[-1]
            step = (keypoints[:, :2] - last[:, :2]) * (keypoints[:, 2:] * last[:, 2:] > 0)
            gain = elapsed / (elapsed + _VELOCITY_SMOOTHING)
            self.velocity = self.velocity * (1 - gain) + step * (gain / elapsed)
        self.stamps.append(stamp)
        self.keypoints.append(keypoints)
        stale = bisect.bisect(self.stamps, stamp - 1.5 * _LAGS[-1])
        del self.stamps[:stale], self.keypoints[:stale]


class Linker:
    """The tracklets of all cameras."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._tracklets: list[Tracklet] = []

    def forget(self, camera: int | None = None) -> None:
        """End one camera's tracklets, or all."""
        self._tracklets = [t for t in self._tracklets if camera not in (None, t.camera)]

    def link(self, cameras: Array, stamps: Array, keypoints: Array) -> tuple[list[Tracklet], Array]:
        """Each of N detections' tracklet, and (N,) whether its sides were mended."""
        now = dict(zip(cameras.tolist(), stamps.tolist(), strict=True))
        self._tracklets = [
            t
            for t in self._tracklets
            if 0 <= now.get(t.camera, t.stamps[-1]) - t.stamps[-1] < _MEMORY
        ]
        pairs: dict[int, int] = {}
        if self._tracklets:
            costs, slipped = self._compare(cameras, stamps, keypoints)
            pairs = cheapest_pairs(costs, 1.0)
        linked, mended = [], np.zeros(len(cameras), bool)
        for row, (camera, stamp, detection) in enumerate(
            zip(cameras.tolist(), stamps.tolist(), keypoints, strict=True)
        ):
            if row in pairs:
                tracklet = self._tracklets[pairs[row]]
                mended[row] = _overrule(tracklet, stamp, slipped[row, pairs[row]])
            else:
                self._tracklets.append(tracklet := Tracklet(next(self._numbers), camera))
            tracklet.extend(
                stamp, swap_sides(detection, slipped[row, pairs[row]]) if mended[row] else detection
            )
            linked.append(tracklet)
        return linked, mended

    def _compare(self, cameras: Array, stamps: Array, keypoints: Array) -> tuple[Array, Array]:
        """Costs (N, M), and (N, M, 2) whether the upper body or the legs have changed sides."""
        owners, seen_at, scales = np.array(
            [(t.camera, t.stamps[-1], t.pixels_per_metre) for t in self._tracklets]
        ).T
        rows, columns = np.nonzero(cameras[:, None] == owners)
        elapsed = stamps[rows] - seen_at[columns]
        expected = np.array([t.keypoints[-1] for t in self._tracklets])[columns]
        velocity = np.array([t.velocity for t in self._tracklets])[columns]
        expected[..., :2] += velocity * np.minimum(elapsed, 0.08)[:, None, None]
        found = keypoints[rows]
        found = np.stack([found, found[:, MIRROR]])
        weights = np.sqrt(found[..., 2] * expected[..., 2])
        distance = np.minimum(norm(found[..., :2] - expected[..., :2]) / scales[columns, None], 1.0)
        totals = weights @ _PARTS + 1e-6
        straight, swapped = (weights * distance) @ _PARTS / totals
        slip = (
            (swapped < 0.5 * straight - 0.025)
            & (totals[1] > 0.7 * totals[0])
            & (elapsed < 0.12)[:, None]
        )
        shared = totals[0].sum(-1)
        mean = (np.where(slip, swapped, straight) * totals[0]).sum(-1) / shared

        costs = np.full((len(cameras), len(owners)), np.inf)
        costs[rows, columns] = np.where(shared > 0.3, mean / _REACH + 0.3 * elapsed, np.inf)
        costs[rows, columns] /= 1 + np.minimum(elapsed, 0.2) * _SPEED / _REACH
        slipped = np.zeros((*costs.shape, 2), bool)
        slipped[rows, columns] = slip
        return costs, slipped


def _overrule(tracklet: Tracklet, stamp: float, slipped: Array) -> bool:
    """Whether to keep our sides. A detector that insists is believed, and the past rewritten."""
    elapsed = stamp - tracklet.stamps[-1]
    if not slipped.any():
        tracklet.agreed = min(tracklet.agreed + elapsed, _LONGEST_SWAP)
        return False
    tracklet.agreed -= elapsed
    if tracklet.agreed > 0:
        return True
    tracklet.keypoints = list(swap_sides(np.array(tracklet.keypoints), slipped))
    tracklet.velocity, tracklet.agreed = swap_sides(tracklet.velocity, slipped), _LONGEST_SWAP / 2
    return False
