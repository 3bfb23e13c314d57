"""Plain triangulation, with no help from lifts or bones."""

import numpy as np

from pose3d_ros.geometry import cauchy_weight, dot, unit
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.skeleton import Array


def triangulate(rig: Rig, keypoints: Array) -> Array:
    """Each joint of (..., C, 17, 3) on its own, robustly. NaN without two views."""
    rays = np.stack(
        [
            unit(c.lens.rays(keypoints[..., i, :, :2])) @ c.R_camera_world
            for i, c in enumerate(rig.cameras)
        ],
        -2,
    )
    confidence = keypoints[..., 2].swapaxes(-1, -2)
    across = np.eye(3) - rays[..., :, None] * rays[..., None, :]
    weights = confidence
    for knee in (0.15, 0.1, 0.07, 0.06, 0.06, 0.06):
        weighted = across * weights[..., None, None]
        points = np.linalg.solve(
            weighted.sum(-3) + 1e-9 * np.eye(3), (weighted @ rig.positions[..., None]).sum(-3)
        )[..., 0]
        miss = (across @ (points[..., None, :] - rig.positions)[..., None])[..., 0]
        weights = confidence * cauchy_weight(dot(miss, miss), knee)
    return np.where(((confidence > 0).sum(-1) > 1)[..., None], points, np.nan)
