"""Up and the floor, from how people stand and where they put their feet."""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.geometry import cauchy_weight, norm, unit, weighted_mean
from pose3d_ros.skeleton import ANKLE_HEIGHT, ANKLES, HIPS, KNEES, Array, neck, pelvis

# For each cue: how far one sample is off, and how far all are off together, in radians.
_LIFTER_NOISE, _LIFTER_BIAS = np.radians([7.0, 3.0])
_POSTURE_NOISE, _POSTURE_BIAS = np.radians([4.0, 2.0])
_FOOT_NOISE = 0.04


@dataclass(frozen=True)
class Floor:
    """The plane of points x with up · x = height."""

    up: Array
    height: float
    is_guess: bool
    """No feet were seen, so it lies where the lifter imagines them."""
    misfit: float
    """The robust sum of the feet's squared heights, in standard deviations."""


def find_floor(
    joints: Array, ups: Array, feet_seen: Array, novelty: Array, triangulated: bool
) -> Floor:
    """From S bodies (S, 17, 3), their lifts' up vectors, and (S,) whether both feet were seen.

    A single camera's lifts know their depth too poorly for the feet to tilt the floor.
    """
    up = unit(weighted_mean(ups, novelty))
    for _ in range(3):
        up = unit(
            weighted_mean(ups, novelty * cauchy_weight((norm(ups - up) / _LIFTER_NOISE) ** 2))
        )
    is_guess = novelty @ feet_seen < 0.15 * novelty.sum()
    feet = joints[np.arange(len(joints)), np.array(ANKLES)[(joints[:, ANKLES] @ up).argmin(1)]]
    support = novelty if is_guess else novelty * feet_seen

    pull = up / (_LIFTER_BIAS**2 + _LIFTER_NOISE**2 / novelty.sum())
    if triangulated and not is_guess:
        pull = pull + _posture_pull(joints, up, support)
    prior, stiffness = unit(pull), norm(pull)
    height = float(np.median((feet @ up)[support > 0]))
    noise = _FOOT_NOISE if triangulated else 2 * _FOOT_NOISE
    for _ in range(6):
        above = (feet @ up - height) / noise
        # Feet leave the floor, but never sink into it.
        weights = support * cauchy_weight(above**2, 1.5) * np.where(above > 0, 0.7, 1.0) / noise**2
        middle = weighted_mean(feet, weights)
        if triangulated and not is_guess:
            across = np.linalg.svd(prior[None])[2][1:]
            run, rise = (feet - middle) @ across.T, (feet - middle) @ prior
            tilt = np.linalg.solve(
                (run.T * weights) @ run + stiffness * np.eye(2), -(run.T * weights) @ rise
            )
            up = unit(prior + tilt @ across)
        height = float(middle @ up)
    misfit = float(support @ np.log1p(((feet @ up - height) / noise) ** 2 / 4) * 4)
    return Floor(up, height - ANKLE_HEIGHT, bool(is_guess), misfit)


def _posture_pull(joints: Array, up: Array, support: Array) -> Array:
    """The mean axis of those who stand straight, times its precision."""
    ankles = joints[:, ANKLES].mean(1)
    axis = (neck(joints) + pelvis(joints)) / 2 - ankles
    legs = norm(joints[:, HIPS] - joints[:, KNEES]) + norm(joints[:, KNEES] - joints[:, ANKLES])
    straight = (
        norm(neck(joints) - ankles) / (legs.mean(1) + norm(neck(joints) - pelvis(joints))) > 0.93
    )
    weights = support * straight * (unit(axis) @ up > 0.93)
    if not weights.any():
        return np.zeros(3)
    return unit(weighted_mean(unit(axis), weights)) / (
        _POSTURE_BIAS**2 + _POSTURE_NOISE**2 / weights.sum()
    )
