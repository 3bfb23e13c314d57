"""Joints, bones and mirror pairs: the one table."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

JOINT_NAMES = (
    "nose",
    *(
        f"{side}_{name}"
        for name in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
)
"""COCO's 17, in COCO's order."""

JOINTS = len(JOINT_NAMES)
NOSE = 0
EYES, EARS, SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES = ([j, j + 1] for j in range(1, 17, 2))
TORSO = SHOULDERS + HIPS
FACE, LEGS, BODY = slice(0, 5), slice(11, 17), slice(5, 17)

MIRROR = np.array([0, *(j + 1 if j % 2 else j - 1 for j in range(1, JOINTS))])
"""For each joint, its counterpart on the other side."""

IS_LEG = np.arange(JOINTS) >= LEGS.start
"""Detectors swap the sides of the legs and of the upper body independently."""

MIN_JOINTS = 4
"""Fewer seen joints than this don't make a person."""

TYPICAL_HEIGHT = 1.72
"""Metres. The lifter's poses are of a person this tall."""

ANKLE_HEIGHT = 0.08
"""Metres from the floor to the ankle of a planted foot."""

STANDING_HEIGHTS = np.array([1.58, *np.repeat([1.62, 1.6, 1.4, 1.12, 0.88, 0.9, 0.49, 0.08], 2)])
"""Metres from the floor to each joint of a typical person who stands."""

TYPICAL_LENGTHS = np.array([0.28, 0.245, 0.415, 0.41, 0.51, 0.34, 0.21])
"""Metres for each segment: upper arm, forearm, thigh, shin, flank, shoulders and hips."""

BONES = np.array(
    [
        *zip(SHOULDERS, ELBOWS, strict=True),
        *zip(ELBOWS, WRISTS, strict=True),
        *zip(HIPS, KNEES, strict=True),
        *zip(KNEES, ANKLES, strict=True),
        *zip(HIPS, SHOULDERS, strict=True),
        SHOULDERS,
        HIPS,
    ]
)
"""Joint pairs that keep their distance: five left-right pairs, then the two widths."""

BONE_SEGMENT = np.array([0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6])
BONE_SLACK = np.array([0.02, 0.02, 0.02, 0.02, 0.03, 0.025, 0.02])[BONE_SEGMENT]
"""Metres by which each bone's length varies, as detectors define its ends."""

STATURE_SEGMENTS = [2, 3, 4]
"""Their sum hardly depends on where a detector puts the hips and knees."""

DRAWN_BONES = np.array([*BONES, (0, 1), (0, 2), (1, 3), (2, 4), (3, 5), (4, 6)])
BONE_SIDES = np.array([*["left", "right"] * 5, "middle", "middle", *["left", "right"] * 3])

FBI_JOINT_NAMES = (*JOINT_NAMES, "pelvis", "neck")
_PELVIS, _NECK = JOINTS, JOINTS + 1
FBI_BONES = np.array(
    [
        *BONES[:8],
        *((_PELVIS, hip) for hip in HIPS),
        *((_NECK, shoulder) for shoulder in SHOULDERS),
        (_PELVIS, _NECK),
        (_NECK, NOSE),
    ]
)
"""FBI-Pose's 14 bones, the joint nearer the pelvis first."""

FBI_SHAPE = (2, len(FBI_BONES), 3)
"""Head (fixed weights, focal loss), bone, state (forward, backward, uncertain)."""

FBI_MIRROR = np.array([*(np.arange(12) ^ 1), 12, 13])


def pelvis(joints: Array) -> Array:
    """The midpoint of the hips: (..., 17, D) to (..., D)."""
    return (joints[..., HIPS[0], :] + joints[..., HIPS[1], :]) / 2


def neck(joints: Array) -> Array:
    """The midpoint of the shoulders: (..., 17, D) to (..., D)."""
    return (joints[..., SHOULDERS[0], :] + joints[..., SHOULDERS[1], :]) / 2


def with_midpoints(joints: Array) -> Array:
    """Append the pelvis and the neck, so that `FBI_BONES` indexes the result."""
    return np.concatenate([joints, np.stack([pelvis(joints), neck(joints)], -2)], -2)


def bone_lengths(joints: Array) -> Array:
    """The length of each of `BONES`: (..., 17, 3) to (..., 12)."""
    return np.linalg.norm(joints[..., BONES[:, 1], :] - joints[..., BONES[:, 0], :], axis=-1)


def segment_lengths(joints: Array) -> Array:
    """The median length of each segment over a motion (T, 17, 3)."""
    lengths = np.median(bone_lengths(joints), axis=0)
    return np.bincount(BONE_SEGMENT, lengths) / np.bincount(BONE_SEGMENT)


def stature(lengths: Array) -> Array:
    """A person's height in metres, from segment lengths (..., 7)."""
    typical = TYPICAL_LENGTHS[STATURE_SEGMENTS].sum()
    return TYPICAL_HEIGHT * lengths[..., STATURE_SEGMENTS].sum(-1) / typical


def swap_sides(joints: Array, swapped: Array) -> Array:
    """Exchange left and right in (..., 17, D), where `swapped` (..., 2: upper, legs) says so."""
    return np.where(swapped[..., IS_LEG.astype(int), None], joints[..., MIRROR, :], joints)
