"""Smoothing that looks both ways in time, for whole recordings."""

import numpy as np

from pose3d_ros.geometry import cauchy_weight, dot
from pose3d_ros.skeleton import Array

_WIDTH = 0.06
"""Seconds: the Gaussian window of a local parabola, which keeps the peaks of fast limbs."""
_CHUNK = 2000


def smooth_track(stamps: Array, joints: Array) -> Array:
    """One person's joints (M, 17, 3) at rising stamps, with jitter and lone outliers taken out."""
    if len(stamps) < 5:
        return joints
    reach = int(np.clip(2.5 * _WIDTH / max(np.median(np.diff(stamps)), 1e-3), 1, 20))
    result, trust = joints, np.ones(joints.shape[:2])
    for _ in range(2):
        chunks = np.array_split(np.arange(len(stamps)), len(stamps) // _CHUNK + 1)
        result = np.concatenate([_fit(stamps, joints, trust, rows, reach) for rows in chunks])
        trust = cauchy_weight(dot(joints - result, joints - result) / 0.03**2)
    return result


def _fit(stamps: Array, joints: Array, trust: Array, rows: Array, reach: int) -> Array:
    around = rows[:, None] + np.arange(-reach, reach + 1)
    inside = (around >= 0) & (around < len(stamps))
    around = around.clip(0, len(stamps) - 1)
    times = (stamps[around] - stamps[rows, None]) / _WIDTH
    weights = (inside * np.exp(-(times**2) / 2))[:, None] * trust[around].swapaxes(1, 2)
    powers = times[..., None] ** np.arange(3)
    weighted = (weights[..., None] * powers[:, None]).swapaxes(-1, -2)
    normal = weighted @ powers[:, None] + np.diag([0, 1e-4, 1e-4])
    return (np.linalg.inv(normal)[..., :1, :] @ weighted @ joints[around].swapaxes(1, 2))[..., 0, :]
