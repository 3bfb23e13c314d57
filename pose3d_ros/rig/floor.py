"""Up and the floor: from how cameras are mounted, and how and where people stand."""

from dataclasses import dataclass, replace

import numpy as np

from pose3d_ros.geometry import cauchy_weight, dot, norm, unit, weighted_mean
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.rig.samples import Samples
from pose3d_ros.skeleton import ANKLE_HEIGHT, ANKLES, BODY, HIPS, KNEES, Array, neck, pelvis

# For each cue: how far one sample is off, and how far all are off together, in radians.
_LIFTER_NOISE, _LIFTER_BIAS = np.radians([7.0, 3.0])
_POSTURE_NOISE, _POSTURE_BIAS = np.radians([4.0, 2.0])
_ROLL_NOISE = np.radians(4.0)
_FOOT_NOISE = 0.04

# Costs, in nats, of the ways in which a direction for up may be unusual.
_QUARTER_TURNS = np.array([0.0, 2.5, 3.0, 2.5])
_ANY_ROLL, _ACCEPTED = 4.0, 0.5
_LYING, _MISREAD = 0.8, 3.0
"""For each independent sighting whose lift points across up, and whose lift points elsewhere."""
_DOUBTFUL_LIFTER = np.radians(12.0)
_RELIANCE = (0.5, 0.6, 0.73, 0.82, 0.9), (0.05, 0.25, 1.0, 1.4, 4.0)
"""Confidence, and what a lift counts for at it. Those who lie are seldom read with over 0.8."""
_SAME_PLACE, _SAME_UP = 0.25, np.radians(20)
_TRAVEL = (0.1, 0.25)
"""Metres that a lying body may seem to get about, and that only an upright one does."""
_LOOKING_UP = np.radians(15)
"""Cameras seldom look further up."""
_FOOT_CONFIDENCE = 0.4
_FEET_SHARE = 0.15
"""Of the evidence, in which both feet must be seen for the floor to be more than a guess."""
_STANDING = 1.05
"""Metres from the ankles up to the neck, over which a typical body stands."""


@dataclass(frozen=True)
class Gravity:
    """Known from elsewhere, such as TF."""

    camera: int
    up: Array
    """(3,) in that camera's frame."""


@dataclass(frozen=True)
class Floor:
    """The plane of points x with up · x = height."""

    up: Array
    height: float
    is_guess: bool
    """No feet were seen, so it lies where the lifter imagines them."""
    misfit: float
    """The robust sum of the feet's squared heights, in standard deviations."""
    feet: Array
    """(3,): the middle of where people have stood."""

    def under(self, rig: Rig) -> Rig:
        """The rig in the frame that stands on this floor."""
        levelled = rig.levelled(self.up, self.height, int(np.argmax(rig.fixed)))
        return replace(levelled, floor_is_guess=self.is_guess, floor_is_given=False, body_size=None)


def find_floor(
    rig: Rig, samples: Samples, joints: Array, triangulated: bool, gravity: Gravity | None
) -> Floor:
    """From S bodies (S, 17, 3) in the rig's frame.

    A single camera's lifts know their depth too poorly for the feet to tilt the floor.
    """
    worth, given = samples.worth, gravity if gravity and rig.fixed[gravity.camera] else None
    # Those who lie or crouch, and doubtful readings, are lifted far less well.
    clarity = samples.confidence[..., BODY].sum((1, 2)) / np.maximum(
        (samples.confidence[..., BODY] > 0).sum((1, 2)), 1
    )
    upright = np.where(stands(joints, samples.up), 1, 0.1)
    reliance = np.interp(clarity, *_RELIANCE)
    votes = _votes(joints, samples.up, worth) * reliance
    if given:
        pull = given.up @ rig.rotations[given.camera]
    else:
        lying = np.interp(_travel(rig, joints, samples.up, worth), _TRAVEL, (_LYING, _MISREAD))
        pull = _likeliest_up(rig, samples.up, votes, upright / upright.max(), lying)
    reliance = np.minimum(reliance * upright / np.percentile(reliance * upright, 75), 1)
    up = unit(pull)
    views = (samples.confidence[:, :, ANKLES] > _FOOT_CONFIDENCE).sum(1).min(-1)
    is_guess = bool(worth @ (views > triangulated) < _FEET_SHARE * worth.sum())
    feet = joints[np.arange(len(joints)), np.array(ANKLES)[(joints[:, ANKLES] @ up).argmin(1)]]
    support = worth * reliance * (is_guess | (views > triangulated))

    tilts = triangulated and not is_guess and not given
    if tilts:
        pull = pull + _posture_pull(joints, up, support)
    prior, stiffness = unit(pull), norm(pull)
    order = np.argsort(feet @ up)
    height = float(feet[order[np.searchsorted(np.cumsum(support[order]), support.sum() / 2)]] @ up)
    noise = _FOOT_NOISE if triangulated else 2 * _FOOT_NOISE
    for _ in range(6):
        above = (feet @ up - height) / noise
        # Feet leave the floor, but never sink into it.
        weights = support * cauchy_weight(above**2, 1.5) * np.where(above > 0, 0.7, 1.0) / noise**2
        middle = weighted_mean(feet, weights)
        if tilts:
            across = np.linalg.svd(prior[None])[2][1:]
            run, rise = (feet - middle) @ across.T, (feet - middle) @ prior
            tilt = np.linalg.solve(
                (run.T * weights) @ run + stiffness * np.eye(2), -(run.T * weights) @ rise
            )
            up = unit(prior + tilt @ across)
        height = float(middle @ up)
    misfit = float(support @ np.log1p(((feet @ up - height) / noise) ** 2 / 4) * 4)
    is_guess |= bool((rig.positions[rig.fixed] @ up < height - ANKLE_HEIGHT).all())
    return Floor(up, height - ANKLE_HEIGHT, is_guess, misfit, middle)


def _votes(joints: Array, ups: Array, worth: Array) -> Array:
    """Whoever stays in one place and posture has one vote in all, however their lifts jitter."""
    marks = np.hstack([pelvis(joints) / _SAME_PLACE, ups / _SAME_UP])
    halves = dot(marks, marks) / 2
    return worth / np.maximum(np.exp(marks @ marks.T - halves - halves[:, None]) @ worth, 1)


def _travel(rig: Rig, joints: Array, ups: Array, worth: Array) -> Array:
    """(S,) metres, as a standard deviation: how far across the view each posture has got."""
    offsets = pelvis(joints) - rig.positions[np.argmax(rig.fixed)]
    places, alike = unit(offsets), (ups @ ups.T > np.cos(_SAME_UP)) * worth
    middles = weighted_mean(places, alike)
    return np.sqrt(np.maximum(1 - dot(middles, middles), 0)) * norm(offsets)


def stands(joints: Array, ups: Array) -> Array:
    """(S,): whether each lift (S, 17, 3) is stretched out along its own up."""
    return dot(neck(joints) - joints[:, ANKLES].mean(1), ups) > _STANDING


def _likeliest_up(rig: Rig, ups: Array, worth: Array, upright: Array, lying: Array) -> Array:
    """Up, times its precision. A lift of someone who lies may well take them for upright."""
    rotations = rig.rotations[rig.fixed]
    lifts = ups[:: len(ups) // 24 + 1]
    # Each lift's up; the same with each camera's roll taken out; and each camera's own.
    pitches = np.clip(lifts @ rotations[:, 2].T, -1, 1)[..., None]
    levelled = pitches * rotations[:, 2] - np.sqrt(1 - pitches**2) * rotations[:, 1]
    candidates = np.concatenate([lifts, levelled.reshape(-1, 3), -rotations[:, 1]])
    cosines = candidates @ ups.T
    odd = np.minimum(lying + (cosines / _DOUBTFUL_LIFTER) ** 2 / 2, _MISREAD)
    costs = np.minimum((1 - cosines) / _DOUBTFUL_LIFTER**2, odd) @ worth
    up = candidates[np.argmin(costs + _mounting_costs(rotations, candidates).sum(-1))]
    for _ in range(3):
        weights = (
            worth
            * upright
            * cauchy_weight((norm(ups - up) / _LIFTER_NOISE) ** 2)
            * (ups @ up > 0.7)
            + 1e-9
        )
        inliers = min(float(weights.sum()), 1e3)
        pull = (
            (weights @ ups + 1e-3 * up)
            / (inliers + 1e-3)
            / (_LIFTER_BIAS**2 + _LIFTER_NOISE**2 / inliers)
        )
        # The image axis that is nearly level is likely to be truly so.
        axes = rotations[np.arange(len(rotations)), np.abs(rotations[:, :2] @ up).argmin(1)]
        firmness = cauchy_weight((axes @ up / _ROLL_NOISE) ** 2, 1.5) ** 2 / _ROLL_NOISE**2
        up = unit(np.linalg.solve(norm(pull) * np.eye(3) + (axes.T * firmness) @ axes, pull))
    return up * norm(pull)


def _mounting_costs(rotations: Array, ups: Array) -> Array:
    """(K, C): how unusual each camera's mounting would be. Straight down, roll is free."""
    right, down = (ups @ rotations[:, axis].T for axis in range(2))
    turns = np.arctan2(right, -down) / (np.pi / 2)
    off = (turns - turns.round()) * np.pi / 2
    costs = _QUARTER_TURNS[turns.round().astype(int) % 4] + (off / _DOUBTFUL_LIFTER) ** 2 / 2
    # A roll that has been accepted is unusual no more.
    costs = np.where(ups[:, 2:] > np.cos(2 * _DOUBTFUL_LIFTER), np.minimum(costs, _ACCEPTED), costs)
    raised = np.maximum(ups @ rotations[:, 2].T / _LOOKING_UP - 1, 0)
    return np.minimum(costs, _ANY_ROLL) * np.hypot(right, down) ** 2 + np.minimum(
        raised**2, _ANY_ROLL
    )


def _posture_pull(joints: Array, up: Array, support: Array) -> Array:
    """The mean axis of those who stand straight, times its precision."""
    ankles = joints[:, ANKLES].mean(1)
    axis = (neck(joints) + pelvis(joints)) / 2 - ankles
    legs = norm(joints[:, HIPS] - joints[:, KNEES]) + norm(joints[:, KNEES] - joints[:, ANKLES])
    straight = (
        norm(neck(joints) - ankles) / (legs.mean(1) + norm(neck(joints) - pelvis(joints))) > 0.93
    )
    weights = support * straight * (dot(unit(axis), up) > 0.93)
    if not weights.any():
        return np.zeros(3)
    return unit(weighted_mean(unit(axis), weights)) / (
        _POSTURE_BIAS**2 + _POSTURE_NOISE**2 / weights.sum()
    )
