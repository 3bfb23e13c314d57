"""Putting a motion on another body: other proportions, and another detector's joints."""

import numpy as np

from pose3d_ros import skeleton
from pose3d_ros.geometry import norm, unit
from pose3d_ros.skeleton import (
    ANKLES,
    ELBOWS,
    FACE,
    HIPS,
    JOINTS,
    KNEES,
    SHOULDERS,
    TYPICAL_HEIGHT,
    TYPICAL_LENGTHS,
    WRISTS,
    Array,
    neck,
    pelvis,
)

_LIMBS = ((SHOULDERS, ELBOWS), (ELBOWS, WRISTS), (HIPS, KNEES), (KNEES, ANKLES))
_SIDES = np.array([[0.5], [-0.5]], np.float32)
_NECK_TO_EARS = 0.19
_PROPORTION_SPREAD = np.array([0.05, 0.05, 0.05, 0.04, 0.06, 0.09, 0.17])
# Metres per axis by which detectors disagree with motion capture on where each joint is.
_DEFINITION_SPREAD = np.array(
    [0.008, *np.repeat([0.008, 0.01, 0.016, 0.012, 0.012, 0.024, 0.016, 0.028], 2)]
)


def reshape_body(joints: Array, factors: Array) -> Array:
    """Stretch each segment of (..., 17, 3) by its factor (..., 7) about the pelvis."""
    factor = np.moveaxis(factors, -1, 0)[..., None, None].astype(joints.dtype)
    root, top = pelvis(joints)[..., None, :], neck(joints)[..., None, :]
    new_top = root + (top - root) * factor[4]
    result = joints.copy()
    result[..., FACE, :] += new_top - top
    result[..., SHOULDERS, :] = new_top + (joints[..., SHOULDERS, :] - top) * factor[5]
    result[..., HIPS, :] = root + (joints[..., HIPS, :] - root) * factor[6]
    for segment, (start, end) in enumerate(_LIMBS):
        bone = joints[..., end, :] - joints[..., start, :]
        result[..., end, :] = result[..., start, :] + bone * factor[segment]
    return result


def with_lengths(joints: Array, lengths: Array) -> Array:
    """A motion (T, 17, 3) whose limbs and widths have exactly these segment lengths."""
    measured = skeleton.bone_lengths(joints)
    factors = np.ones((len(joints), len(lengths)))
    factors[:, 4] = lengths[4] / np.median(measured[:, 8:10])
    factors[:, 5:] = lengths[5:] / measured[:, 10:]
    result = reshape_body(joints, factors)
    for segment, (start, end) in enumerate(_LIMBS):
        direction = unit(joints[:, end] - joints[:, start])
        result[:, end] = result[:, start] + direction * lengths[segment]
    return result


def typical_body(joints: Array) -> Array:
    """A motion (T, 17, 3) on the typical body, with its stride scaled to the new legs."""
    lengths = skeleton.segment_lengths(joints)
    result = reshape_body(joints, TYPICAL_LENGTHS / lengths)
    result += pelvis(joints)[:, None] * (TYPICAL_LENGTHS[2:4].sum() / lengths[2:4].sum() - 1)
    to_head = result[:, skeleton.EARS].mean(1) - neck(result)
    result[:, FACE] += (to_head * (_NECK_TO_EARS / np.median(norm(to_head)) - 1))[:, None]
    return result


def random_proportions(rng: np.random.Generator, count: int) -> Array:
    """Factors (count, 7) for `reshape_body` that leave the height as it is."""
    factors = np.exp(rng.normal(size=(count, 7)) * _PROPORTION_SPREAD)
    return factors * (TYPICAL_HEIGHT / skeleton.stature(factors * TYPICAL_LENGTHS))[:, None]


def body_axes(joints: Array) -> Array:
    """Rows forward, left and up of the trunk: (..., 17, 3) to (..., 3, 3)."""
    up = unit(neck(joints) - pelvis(joints))
    left = ((joints[..., SHOULDERS, :] + joints[..., HIPS, :]) * _SIDES).sum(-2)
    forward = unit(np.cross(left, up))
    return np.stack([forward, np.cross(up, forward), up], -2)


def random_definitions(rng: np.random.Generator, count: int) -> Array:
    """Where detectors put each joint: symmetric offsets (count, 17, 3) in `body_axes`."""
    offsets = rng.normal(size=(count, JOINTS, 3)) * _DEFINITION_SPREAD[:, None]
    offsets[:, 2::2] = offsets[:, 1::2] * [1, -1, 1]
    offsets[:, skeleton.NOSE, 1] = 0
    return offsets
