"""Matched sightings, laid out by sample and camera for the solver."""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.geometry import dot, transpose, weighted_mean
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.rig.matching import candidate_pairs, group, pair_costs, side_swaps
from pose3d_ros.rig.witnesses import joint_weights, witnesses_of
from pose3d_ros.skeleton import TORSO, Array, swap_sides

MIN_SAMPLES = 3

_ALIKE_SECONDS, _ALIKE_METRES = 0.25, 0.05
"""A detector errs alike on a joint this close in time or space, so such views count as one."""


@dataclass(frozen=True)
class Samples:
    """S bodies, each at one moment, in C cameras."""

    pixels: Array
    """(S, C, 17, 2)."""
    velocity: Array
    """(S, C, 17, 2) pixels per second."""
    age: Array
    """(S, C): seconds from each image's own stamp to the sample's moment."""
    weights: Array
    """(S, C, 17) in 1/m²; 0 where unseen."""
    confidence: Array
    """(S, C, 17)."""
    metres_per_pixel: Array
    """(S, C)."""
    person: Array
    """(S,): from 0, the most seen first."""
    novelty: Array
    """(S, 17): each joint's worth in independent observations. At a desk, wrists have the most."""
    joints: Array
    """(S, 17, 3): the mean of the lifts, in the world frame."""
    up: Array
    """(S, 3): the same for their up vectors."""

    @property
    def worth(self) -> Array:
        """(S,): the novelty of the trunk, which says where the person is."""
        return self.novelty[:, TORSO].mean(1)


def match_sightings(sightings: Sightings, rig: Rig, slack: float) -> tuple[list[list[int]], Array]:
    """The groups of rows that two or more fixed cameras see as one person, and all rows' swaps."""
    first, second = candidate_pairs(sightings.camera, sightings.moment, rig.fixed)
    costs = pair_costs(witnesses_of(sightings, rig), first, second, slack)
    groups = [rows for rows in group(sightings.camera, first, second, costs.total) if len(rows) > 1]
    return groups, side_swaps(groups, first, second, costs.swap_gain, np.zeros((len(sightings), 2)))


def spread_over(groups: list[list[int]], limit: int, worth: Array | None = None) -> list[list[int]]:
    """At most `limit` of the groups, evenly over their order or over their worth."""
    if len(groups) <= limit:
        return groups
    total = np.cumsum(np.ones(len(groups)) if worth is None else worth)
    # Golden steps, since even ones could fall on the same person of each moment.
    picks = np.searchsorted(total, np.arange(limit) * 0.618034 % 1 * total[-1])
    return [groups[index] for index in np.unique(picks)]


def collect(
    sightings: Sightings,
    rig: Rig,
    groups: list[list[int]],
    swapped: Array | None = None,
    novelty: Array | None = None,
) -> Samples:
    """One sample for each group of rows. Their `novelty` is worked out unless it is given."""
    rows = np.concatenate(groups)
    sample = np.repeat(np.arange(len(groups)), [len(each) for each in groups])
    chosen = sightings[rows]
    sides = np.zeros((len(rows), 2), bool) if swapped is None else swapped[rows]

    def spread(values: Array) -> Array:
        table = np.zeros((len(groups), len(rig.cameras), *values.shape[1:]))
        table[sample, chosen.camera] = values
        return table

    def mean(values: Array) -> Array:
        shares = spread(np.where(sides.any(-1), 0.02, 1) / chosen.error.mean(-1) ** 2)
        return np.einsum("sc,sc...->s...", shares / shares.sum(1, keepdims=True), spread(values))

    rotations = rig.rotations[chosen.camera]
    joints = mean(chosen.pose @ rotations + rig.positions[chosen.camera, None])
    person = _people(sample, chosen.tracklet)
    moments = sightings.moment[[each[0] for each in groups]]
    return Samples(
        pixels=spread(swap_sides(chosen.keypoints[..., :2], sides)),
        velocity=spread(swap_sides(chosen.velocity, sides)),
        age=spread(chosen.moment - chosen.stamp),
        weights=spread(swap_sides(joint_weights(chosen, rig.delays)[..., None], sides)[..., 0]),
        confidence=spread(swap_sides(chosen.keypoints, sides)[..., 2]),
        metres_per_pixel=spread(chosen.centre[:, 2] / chosen.focal),
        person=person,
        novelty=_novelty(joints, moments, person) if novelty is None else novelty,
        joints=joints,
        up=mean((chosen.up[:, None] @ rotations)[:, 0]),
    )


def _people(sample: Array, tracklet: Array) -> Array:
    """Name each sample after its longest tracklet: a break costs less than mixing two bodies."""
    _, tracklet, lengths = np.unique(tracklet, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-lengths, kind="stable"))
    best = np.full(sample[-1] + 1, len(rank))
    np.minimum.at(best, sample, rank[tracklet])
    return np.unique(best, return_inverse=True)[1]


def _novelty(joints: Array, moments: Array, person: Array) -> Array:
    points = (joints - joints.mean((0, 1))).swapaxes(0, 1).astype(np.float32) / _ALIKE_METRES
    halves = dot(points, points) / 2
    near = np.exp(points @ transpose(points) - halves[:, None] - halves[..., None])
    together = np.exp(-np.abs(moments[:, None] - moments) / _ALIKE_SECONDS) * (
        person[:, None] == person
    )
    return 1 / np.maximum(near, together.astype(np.float32)).sum(1, dtype=float).T


def coverage(samples: Samples, joints: Array) -> Array:
    """(C,): metres, as a standard deviation, over which each camera saw the joints move."""
    weights = (samples.novelty[:, None] * (samples.weights > 0)).transpose(1, 2, 0)
    points = joints.swapaxes(0, 1)
    apart = points - weighted_mean(points, weights)[:, :, None]
    return np.sqrt(
        (weights * dot(apart, apart)).sum((1, 2)) / np.maximum(weights.sum((1, 2)), 1e-9)
    )
