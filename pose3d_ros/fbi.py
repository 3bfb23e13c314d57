"""Forward-or-backward information: which way each bone points along the line of sight."""

import numpy as np

from pose3d_ros.geometry import dot, unit
from pose3d_ros.skeleton import FBI_BONES, Array, with_midpoints

FORWARD, BACKWARD, UNCERTAIN = range(3)
UNCERTAIN_ANGLE = float(np.radians(35))


def bone_tilts(joints: Array) -> Array:
    """Radians (..., 14) by which bones point at the camera, for joints in the camera's frame."""
    points = with_midpoints(joints)
    bones = points[..., FBI_BONES[:, 1], :] - points[..., FBI_BONES[:, 0], :]
    sight = unit(joints.mean(-2, keepdims=True))
    return np.arcsin(np.clip(-dot(unit(bones), sight), -1, 1))


def fbi_labels(tilts: Array) -> Array:
    """FBI-Pose section 3.3: threshold the out-of-plane angle."""
    return np.where(
        np.abs(tilts) <= UNCERTAIN_ANGLE, UNCERTAIN, np.where(tilts > 0, FORWARD, BACKWARD)
    )
