"""Large steady offsets between cameras' clocks, found by sliding their motions against each other.

Bundle adjustment finds the last few hundredths of a second.
"""

import numpy as np

from pose3d_ros.geometry import norm
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.skeleton import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS, Array

LONGEST_DELAY = 1.2
_STEP = 1 / 30
_MIN_SECONDS = 3.0
_MIN_CHANGE = 0.09
_REQUIRED_GAIN = 0.8
"""A walk repeats itself, so another delay must fit clearly better than the present one."""

# Distances that are the same from every side, and that change as people move.
_FROM = [*WRISTS, *WRISTS, *WRISTS, *ANKLES, *ELBOWS, *KNEES, WRISTS[0], ANKLES[0], KNEES[0]]
_TO = [*SHOULDERS, *KNEES, *KNEES[::-1], *HIPS, *HIPS, *SHOULDERS, WRISTS[1], ANKLES[1], KNEES[1]]


def find_delays(sightings: Sightings, delays: Array) -> Array:
    """Each camera's delay: the present one unless the motion clearly says otherwise."""
    if not len(sightings) or np.ptp(sightings.stamp) < _MIN_SECONDS:
        return delays
    tables = {
        camera: _motion_table(sightings, camera) for camera in np.unique(sightings.camera).tolist()
    }
    reference = min(tables, key=lambda c: (np.isfinite(tables[c][:, 0, 0]).mean() < 0.5, c))
    reach = round(LONGEST_DELAY / _STEP)
    shifts = np.arange(-reach, reach + 1)
    found = delays.copy()
    for camera, table in tables.items():
        if camera == reference:
            continue
        costs = np.array([_mismatch(tables[reference], table, shift) for shift in shifts.tolist()])
        candidates = delays[reference] + shifts * _STEP
        best = costs.argmin()
        present = costs[np.abs(candidates - delays[camera]) < _MIN_CHANGE].min(initial=np.inf)
        if costs[best] < _REQUIRED_GAIN * present < np.inf:
            found[camera] = candidates[best]
    return found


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
