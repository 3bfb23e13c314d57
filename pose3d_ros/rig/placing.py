"""A first, rough pose for a camera: lay its lifts over those of the cameras already placed."""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.geometry import dot, nearest_rotation, norm, rotate, transpose
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.rig.matching import candidate_pairs
from pose3d_ros.skeleton import Array

_HYPOTHESES = 24
_UP_LEVER = 0.3
"""Metres: the two lifts' up vectors count like one joint this far out, of average weight."""
_POSITION_SLACK = 0.45
_RIVAL, _DISTINCT = 0.4, 0.6
"""Another pose is worth a try with this share of the best one's support, this many metres away."""


@dataclass(frozen=True)
class Placement:
    """A camera's pose, and the pairs of rows that speak for it."""

    R_camera_world: Array
    position: Array
    support: float
    """The worth of the camera's sightings that are explained, each counted by its fit."""
    first: Array
    second: Array


def placements(
    sightings: Sightings,
    rig: Rig,
    camera: int,
    placed: Array,
    worth: Array,
    hint: Array | None = None,
) -> list[Placement]:
    """Try each pair of tracklets as one person: the distinct poses, those that explain most first.

    Args:
        sightings: sorted by moment.
        placed: (C,) which cameras of `rig` to compare with.
        worth: (N,) what each row counts for.
        hint: the camera's rotation a moment ago; of equally good poses, the nearest wins.
    """
    low, high = candidate_pairs(
        sightings.camera, sightings.moment, placed | (np.arange(len(placed)) == camera)
    )
    own, other = np.concatenate([low, high]), np.concatenate([high, low])
    keep = (sightings.camera[own] == camera) & placed[sightings.camera[other]]
    own, other = own[keep], other[keep]
    if not len(own):
        return []
    pairs = _Pairs(sightings, rig, own, other)

    _, hypothesis = np.unique(
        sightings.tracklet[own] * 2**31 + sightings.tracklet[other], return_inverse=True
    )
    likeliest = np.argsort(
        -np.bincount(hypothesis, worth[own] * pairs.agreement(nearest_rotation(pairs.moments)))
    )
    members = (hypothesis == likeliest[:_HYPOTHESES, None]) * worth[own]
    for _ in range(3):
        rotations, positions, fits = pairs.fit(members)
        members = fits * worth[own] + 1e-6 * members
    explained = np.zeros((len(sightings), len(fits)))
    np.maximum.at(explained, own, fits.T)
    support = worth @ explained
    favour = 1.0 if hint is None else 2 + (transpose(rotations) * hint).sum((1, 2)) / 3
    found: list[Placement] = []
    for index in np.argsort(-support * favour, kind="stable").tolist():
        rotation, position = rotations[index].T, positions[index]
        if support[index] < _RIVAL * support.max() and found:
            continue
        if all(norm(position - each.position) > _DISTINCT for each in found):
            good = np.flatnonzero(fits[index] > 0.2)
            good = good[np.argsort(-fits[index, good])]
            found.append(
                Placement(rotation, position, float(support[index]), own[good], other[good])
            )
    return found


class _Pairs:
    """K pairs of lifts: one in the camera's own frame, one in the world's."""

    def __init__(self, sightings: Sightings, rig: Rig, own: Array, other: Array) -> None:
        to_world = rig.rotations[sightings.camera[other]]
        centres = sightings.centre
        shapes = np.concatenate(
            [sightings.pose - centres[:, None], _UP_LEVER * sightings.up[:, None]], 1
        )
        variance = sightings.error[own] ** 2 + sightings.error[other] ** 2 + 0.05**2
        variance[:, :5] *= 5  # five face points say no more than one
        weights = 1 / np.concatenate([variance, variance[:, 5:].mean(1, keepdims=True) / 3], 1)
        weights /= 16
        source, target = shapes[own], shapes[other] @ to_world
        self.moments = transpose(target * weights[..., None]) @ source
        self._energy = (weights * (dot(source, source) + dot(target, target))).sum(1)
        self._source = centres[own]
        self._target = (
            rotate(transpose(to_world), centres[other]) + rig.positions[sightings.camera[other]]
        )

    def agreement(self, rotations: Array) -> Array:
        """From 1 down to 0: how alike each pair's shapes are under these rotations."""
        return np.exp(
            -0.5 * (self._energy - 2 * np.einsum("...ij,...ij->...", rotations, self.moments)) / 1.5
        )

    def fit(self, members: Array) -> tuple[Array, Array, Array]:
        """For H weightings (H, K) of the pairs: rotations, positions, and every pair's fit."""
        shares = members / members.sum(1, keepdims=True)
        source_mean, target_mean = shares @ self._source, shares @ self._target
        source, target = self._source - source_mean[:, None], self._target - target_mean[:, None]
        # The path that people take counts little: its depth hangs on a guessed focal length.
        moment = (shares @ self.moments.reshape(-1, 9)).reshape(-1, 3, 3)
        rotations = nearest_rotation(moment + 1.5 * transpose(target * shares[..., None]) @ source)
        slack = _POSITION_SLACK + 0.2 * norm(source)
        apart = norm(source @ transpose(rotations) - target) / slack
        fits = self.agreement(rotations[:, None]) * np.exp(-0.5 * apart**2)
        return rotations, target_mean - rotate(rotations, source_mean), fits
