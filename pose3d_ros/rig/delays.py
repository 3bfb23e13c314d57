"""Large steady offsets between cameras' clocks: the motion proposes, and the geometry decides.

Bundle adjustment finds the last few hundredths of a second.
"""

import numpy as np

from pose3d_ros.geometry import norm
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.lifting.timeline import Timeline
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.rig.evidence import Evidence
from pose3d_ros.rig.keyframes import cut_keyframe
from pose3d_ros.rig.search import search
from pose3d_ros.skeleton import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS, Array

LONGEST_DELAY = 1.2
_STEP = 1 / 30
_MIN_SECONDS = 3.0
_MIN_CHANGE = 0.07
_WORTH_A_TRY = 0.93
"""Another delay is tried if the motions differ by less than this share of the present one's."""
_KEYFRAMES = 50
_CLEARLY_BETTER, _LEAST_AGREEMENT, _LEAST_GAIN = 1.25, 0.7, 1.5
"""A walk repeats itself, so support must rise by this factor, this far, and this much."""

# Distances that are the same from every side, and that change as people move.
_FROM = [*WRISTS, *WRISTS, *WRISTS, *ANKLES, *ELBOWS, *KNEES, WRISTS[0], ANKLES[0], KNEES[0]]
_TO = [*SHOULDERS, *KNEES, *KNEES[::-1], *HIPS, *HIPS, *SHOULDERS, WRISTS[1], ANKLES[1], KNEES[1]]


def find_delays(rig: Rig, timeline: Timeline) -> Array:
    """Each camera's delay: the present one, unless its rays meet the others' clearly better."""
    motion = timeline.everything()
    proposed = _by_motion(motion, rig.delays)
    if not (changed := proposed != rig.delays).any():
        return rig.delays
    # Only moments that all the cameras have shown, under both sets of delays.
    both = np.concatenate([proposed, rig.delays])
    moments = np.linspace(
        motion.stamp.min() + both.max(), motion.stamp.max() + both.min(), _KEYFRAMES
    )

    def evidence(delays: Array) -> Evidence:
        frames = [cut_keyframe(timeline, moment, delays) for moment in moments.tolist()]
        return Evidence.of(Sightings.join(frames)).shared()

    trials = [(rig.with_delays(delays), evidence(delays)) for delays in (rig.delays, proposed)]
    old, new = (seen.support(trial) for trial, seen in trials)
    if (old.agreement[changed] < _LEAST_AGREEMENT).any():
        # A camera's pose is as wrong as the clock that it was found under.
        new = search(*trials[1]).support
        if (new.agreement[changed] > _LEAST_AGREEMENT).any():
            old = search(*trials[0]).support
    changed &= new.agreement > _LEAST_AGREEMENT
    better = new.score > np.maximum(_CLEARLY_BETTER * old.score, old.score + _LEAST_GAIN)
    return np.where(changed & better, proposed, rig.delays)


def _by_motion(sightings: Sightings, delays: Array) -> Array:
    """By sliding each camera's motions along another's. Most cameras keep the delay they have."""
    if len(delays) < 2 or not len(sightings) or np.ptp(sightings.stamp) < _MIN_SECONDS:
        return delays
    tables = {
        camera: _motion_table(sightings, camera) for camera in np.unique(sightings.camera).tolist()
    }
    reference = min(tables, key=lambda c: -np.isfinite(tables[c][:, 0, 0]).mean().round(1))
    reach = round(LONGEST_DELAY / _STEP) + 1
    shifts = np.arange(-reach, reach + 1)
    found = delays.copy()
    for camera, table in tables.items():
        if camera == reference:
            continue
        costs = np.array([_mismatch(tables[reference], table, shift) for shift in shifts.tolist()])
        candidates = delays[reference] + shifts * _STEP
        best = costs.argmin()
        present = costs[np.abs(candidates - delays[camera]) < _MIN_CHANGE].min(initial=np.inf)
        # The least cost at the end of the range is no minimum.
        if costs[best] < _WORTH_A_TRY * present < np.inf and abs(shifts[best]) < reach:
            found[camera] = candidates[best]
    changes = (found - delays)[list(tables)]
    common = min(
        changes, key=lambda change: ((np.abs(changes - change) > _MIN_CHANGE).sum(), abs(change))
    )
    found[list(tables)] -= common
    return np.where(np.abs(found - delays) > _MIN_CHANGE, found, delays)


def _motion_table(sightings: Sightings, camera: int) -> Array:
    """(steps, people, distances) on a regular clock; NaN where nobody is seen."""
    times = np.arange(sightings.stamp.min(), sightings.stamp.max(), _STEP)
    own = sightings[sightings.camera == camera]
    distances = norm(own.pose[:, _FROM] - own.pose[:, _TO])
    table = np.full((len(times), 4, len(_FROM)), np.nan, np.float32)
    used = np.zeros(len(times), int)
    numbers, counts = np.unique(own.tracklet, return_counts=True)
    for number in numbers[np.argsort(-counts)]:
        rows = np.flatnonzero(own.tracklet == number)
        rows = rows[np.argsort(own.stamp[rows])]
        steps = np.flatnonzero(
            (times >= own.stamp[rows[0]]) & (times <= own.stamp[rows[-1]]) & (used < 4)
        )
        values = np.stack(
            [np.interp(times[steps], own.stamp[rows], column) for column in distances[rows].T], -1
        )
        table[steps, used[steps]] = values
        used[steps] += 1
    return table[:, : max(used.max(), 1)]


def _mismatch(reference: Array, table: Array, shift: int) -> float:
    """The mean distance between the two most alike people, with `table` `shift` steps late."""
    a = reference[max(shift, 0) : len(reference) + min(shift, 0) : 2]
    b = table[max(-shift, 0) : len(table) - max(shift, 0) : 2]
    closest = np.fmin.reduce(norm(a[:, :, None] - b[:, None]).reshape(len(a), -1), axis=1)
    closest = closest[np.isfinite(closest)]
    return float(closest.mean()) + 0.02 if len(closest) * 2 * _STEP > _MIN_SECONDS / 2 else np.inf
