"""Which views are one person, and which known person that is."""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.assignment import cheapest_pairs
from pose3d_ros.fusion.tracks import Track
from pose3d_ros.geometry import dot, norm, unit
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.matching import group, pair_costs, side_swaps
from pose3d_ros.rig.witnesses import Witnesses
from pose3d_ros.skeleton import IS_LEG, MIRROR, Array

_LOYALTY = 0.55
"""Views that were one person a moment ago cost this share, so one bad frame doesn't part them."""
_PARTS = np.stack([~IS_LEG, IS_LEG], -1)
_GATE = 3.5
_LONE_VIEW = 1.5
"""An id goes with the views that agree on it, not with one that has strayed from them."""
_LONGEST_WANDER = 2.0
"""Seconds. Someone who is held for longer is no further from where they seem to be."""
_PERSONAL_SPACE = 0.16


@dataclass(frozen=True)
class Groups:
    """The rows of each of P people."""

    rows: list[list[int]]
    swapped: Array
    """(N, 2): whose upper body and legs are the wrong way round."""


def group_views(sightings: Sightings, witnesses: Witnesses, tracks: list[Track]) -> Groups:
    """Groups are formed afresh in every set, so that a wrong match never lasts."""
    cameras = sightings.camera
    first, second = np.nonzero(np.triu(cameras[:, None] != cameras))
    doubt = np.zeros((len(cameras), 2))
    if not len(first):
        return Groups([[row] for row in range(len(cameras))], doubt > 0)
    owners = {
        number: index for index, track in enumerate(tracks) for number in track.tracklets.values()
    }
    owner = np.array(
        [owners.get(number, -1 - row) for row, number in enumerate(sightings.tracklet.tolist())]
    )
    costs = pair_costs(witnesses, first, second)
    rows = group(
        cameras, first, second, costs.total * np.where(owner[first] == owner[second], _LOYALTY, 1.0)
    )
    if costs.swap_gain.max() > 0 and (known := owner >= 0).any():
        doubt[known] = _doubt(
            witnesses[known], np.array([tracks[index].joints for index in owner[known]])
        )
    return Groups(rows, side_swaps(rows, first, second, costs.swap_gain, doubt))


def _doubt(witnesses: Witnesses, joints: Array) -> Array:
    """(N, 2) from -0.4 to 0.4: how much better each view fits its track with its sides swapped."""
    sight = unit(joints - witnesses.origin[:, None])
    straight, swapped = (
        (norm(witnesses.rays - each) * (witnesses.weights > 0)) @ _PARTS
        for each in (sight, sight[:, MIRROR])
    )
    return 0.4 * (straight - swapped) / (straight + swapped + 1e-9)


def separation(a: Array, a_covariance: Array, b: Array, b_covariance: Array) -> Array:
    """(A, B): standard deviations between two sets of centres."""
    gap = a[:, None] - b
    return np.sqrt(
        dot(gap, np.linalg.solve(a_covariance[:, None] + b_covariance, gap[..., None])[..., 0])
    )


def echoes(rows: list[list[int]], cameras: Array, centres: Array, covariances: Array) -> set[int]:
    """Groups that stand where a better-seen one does: a poor view of that person, or a double."""
    if len(rows) < 2:
        return set()
    room = covariances + _PERSONAL_SPACE**2 / 2 * np.eye(3)
    apart = separation(centres, room, centres, room)
    found: set[int] = set()
    order = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
    for rank, index in enumerate(order):
        for other in order[:rank]:
            if apart[index, other] < 2 and other not in found:
                disjoint = set(cameras[rows[index]].tolist()).isdisjoint(
                    cameras[rows[other]].tolist()
                )
                if disjoint or apart[index, other] < 0.45:
                    found.add(index)
    return found


def adrift(rows: list[list[int]], witnesses: Witnesses) -> set[int]:
    """Groups of loose cameras that share nobody with the fixed ones, so could be anywhere."""
    if witnesses.fixed.all() or not witnesses.fixed.any():
        return set()
    cameras = [set(witnesses.camera[each].tolist()) for each in rows]
    tied = set().union(
        *(c for c, each in zip(cameras, rows, strict=True) if witnesses.fixed[each].any())
    )
    return {index for index, own in enumerate(cameras) if own.isdisjoint(tied)}


def assign_tracks(
    tracklets: list[set[int]], centres: Array, covariances: Array, tracks: list[Track], stamp: float
) -> dict[int, int]:
    """Group to track: by where each was heading, and by the tracklets that they share."""
    if not tracks:
        return {}
    unseen = np.minimum([stamp - track.seen_at for track in tracks], _LONGEST_WANDER)
    wander = (0.15 + 0.45 * unseen)[:, None, None] ** 2 * np.eye(3)
    expected = np.array([track.expected_centre(stamp) for track in tracks])
    apart = separation(
        centres, covariances, expected, np.array([track.covariance for track in tracks]) + wander
    )
    shared = np.array(
        [
            [len(own.intersection(track.tracklets.values())) / len(own) for track in tracks]
            for own in tracklets
        ]
    )
    unnamed = np.array([track.id is None for track in tracks])
    costs = apart / (1 + 3 * shared) - shared + np.minimum(unseen, 0.8) + 0.7 * unnamed
    lone = np.array([len(own) == 1 for own in tracklets])[:, None]
    return cheapest_pairs(np.where(costs < _GATE, costs + _LONE_VIEW * lone, np.inf), np.inf)
