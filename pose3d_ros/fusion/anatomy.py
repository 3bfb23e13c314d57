"""What a skeleton means: the frames of REP-155's body parts, and a posture."""

import enum

import numpy as np

from pose3d_ros.geometry import norm, unit
from pose3d_ros.skeleton import (
    ANKLES,
    EARS,
    ELBOWS,
    EYES,
    HIPS,
    KNEES,
    SHOULDERS,
    WRISTS,
    Array,
    neck,
    pelvis,
)

_LIMB_JOINTS = SHOULDERS + ELBOWS + WRISTS + HIPS + KNEES + ANKLES
PARTS = (
    "body",
    "waist",
    "torso",
    "head",
    *(
        f"{side}_{name}"
        for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in "lr"
    ),
)


class Posture(enum.IntEnum):
    """With the values of `hri_msgs/BodyPosture`."""

    OTHER = 0
    STANDING = 1
    SITTING = 2
    CROUCHING = 3
    LAYING = 4


def part_frames(joints: Array) -> tuple[Array, Array]:
    """Origins (16, 3) and axes as columns (16, 3, 3) of `PARTS`: x forward, z up along the part."""
    hips, shoulders, ears = pelvis(joints), neck(joints), joints[EARS].mean(0)
    lefts = joints[[HIPS[0], SHOULDERS[0], EARS[0]]] - joints[[HIPS[1], SHOULDERS[1], EARS[1]]]
    crown = np.cross(joints[EYES].mean(0) - ears, lefts[2])
    arms, legs = (
        joints[SHOULDERS + ELBOWS] - joints[ELBOWS + WRISTS],
        joints[HIPS + KNEES] - joints[KNEES + ANKLES],
    )
    z = unit(np.vstack([*[shoulders - hips] * 3, crown, arms, arms[2:], legs, legs[2:]]) + 1e-9)
    x = unit(np.cross(lefts[[0, 0, 1, 2, *[1] * 6, *[0] * 6]] + [1e-9, 2e-9, 0], z))
    return np.vstack([hips, hips, shoulders, ears, joints[_LIMB_JOINTS]]), np.stack(
        [x, np.cross(z, x), z], -1
    )


def posture(joints: Array) -> Posture:
    """For joints (17, 3) in a frame with z up."""
    trunk, reach = unit(neck(joints) - pelvis(joints))[2], joints[HIPS] - joints[ANKLES]
    thighs, shins = joints[HIPS] - joints[KNEES], joints[KNEES] - joints[ANKLES]
    # The hips' height over the feet, as a share of the leg.
    height = float((reach[:, 2] / (norm(thighs) + norm(shins) + 1e-9)).max())
    # Someone who bends over, on their feet or on a chair, is folded at the hips.
    stretched = unit(neck(joints) - pelvis(joints)) @ unit(reach.mean(0)) > 0.7
    if abs(trunk) < 0.45 and height < (0.65 if stretched else 0.35):
        return Posture.LAYING
    if height > 0.8:
        return Posture.STANDING if trunk > 0.3 else Posture.OTHER
    # A sitter's hips rest on something behind the feet; a croucher balances over them.
    behind = float(norm(reach.mean(0)[:2]))
    if trunk > 0.5 and behind > 0.27 and unit(thighs)[:, 2].mean() < 0.65:
        return Posture.SITTING
    return Posture.CROUCHING if trunk > 0 else Posture.OTHER
