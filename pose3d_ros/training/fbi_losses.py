"""The losses of FBI-Pose (Shi, Han, Jiang, Zhou, Jia and Lu, 2018), one function to each."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from pose3d_ros.fbi import BACKWARD, FORWARD, UNCERTAIN_ANGLE
from pose3d_ros.skeleton import FBI_BONES, HIPS, SHOULDERS

UNLABELLED = -1
_CLASS_WEIGHTS = (1.0, 1.0, 0.05)
_GAMMA = 2


def _label_log_probability(logits: Tensor, labels: Tensor) -> Tensor:
    picked = logits.log_softmax(-1).gather(-1, labels.clamp(min=0)[..., None])[..., 0]
    return picked * (labels != UNLABELLED)


def fixed_weight_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross entropy over (..., 3) in which the common state, uncertain, hardly counts."""
    weights = logits.new_tensor(_CLASS_WEIGHTS)[labels]
    return -(weights * _label_log_probability(logits, labels)).mean()


def focal_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross entropy in which the bones that are already right hardly count."""
    log_probability = _label_log_probability(logits, labels)
    return -((1 - log_probability.exp()) ** _GAMMA * log_probability).mean()


def bone_sines(shape: Tensor) -> Tensor:
    """(N, 14): the sine of each bone's tilt toward a camera that looks along z."""
    midpoints = torch.stack([shape[:, HIPS].mean(1), shape[:, SHOULDERS].mean(1)], 1)
    points = torch.cat([shape, midpoints], 1)
    bones = points[:, FBI_BONES[:, 1]] - points[:, FBI_BONES[:, 0]]
    return -functional.normalize(bones, dim=-1, eps=1e-3)[..., 2]


def weak_fbi_loss(shape: Tensor, labels: Tensor, sharpness: float = 8.0) -> Tensor:
    """For poses (N, 17, 3) with no 3D truth: the FBI of the regressor's output against labels.

    The paper learns a layer from poses to FBI. Its definition is differentiable, so we use that.
    """
    sines = bone_sines(shape)
    logits = sines.new_zeros(*sines.shape, 3)
    logits[..., FORWARD] = sharpness * (sines - math.sin(UNCERTAIN_ANGLE))
    logits[..., BACKWARD] = sharpness * (-sines - math.sin(UNCERTAIN_ANGLE))
    return fixed_weight_loss(logits, labels)
