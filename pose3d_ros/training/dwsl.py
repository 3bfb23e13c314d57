"""DWSL's deduction and structural rules (Chen, Wei and Lin, 2021), one function to an equation.

Poses are (N, 17, 3) in metres. Equations 1 to 3 are in `lifting/networks.py`.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pose3d_ros.lifting import inputs
from pose3d_ros.lifting.networks import CameraNetwork, Lift, plane_points, plane_spread
from pose3d_ros.skeleton import ANKLES, BONES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS

# The sign that real bodies give to the angle rule: left and right arm, left and right leg.
_VALID_SIGN = (-1.0, 1.0, 1.0, -1.0)
# Real arms break the rule a few percent of the time; legs hardly ever do.
_ANGLE_MARGIN = (0.15, 0.15, 0.02, 0.02)


@dataclass(frozen=True)
class RuleWeights:
    """The weights of equation 10, for poses in metres. The paper's own assume other units."""

    positive_depth: float = 1.0
    symmetry: float = 2.0
    angle: float = 0.2


def view_transform(joints: Tensor, rotation: Tensor, translation: Tensor) -> Tensor:
    """Equation 4."""
    return joints @ rotation.transpose(1, 2) + translation[:, None]


def project(joints: Tensor) -> Tensor:
    """Equation 5, kept finite for joints behind the camera."""
    return joints[..., :2] / joints[..., 2:].clamp(min=0.1)


def reconstruction_loss(projected: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """Equation 6 for each sample, but unsquared: a detector's outliers would rule the square."""
    distance = ((projected - target).square().sum(-1) + 1e-6).sqrt()
    return (distance * weights).sum(-1) / weights.sum(-1).clamp(min=1e-6)


def positive_depth_loss(depth: Tensor) -> Tensor:
    """Equation 7."""
    return (depth.abs() - depth).mean()


def bone_lengths(joints: Tensor) -> Tensor:
    """(N, 12), in the order of `BONES`."""
    return ((joints[:, BONES[:, 1]] - joints[:, BONES[:, 0]]).square().sum(-1) + 1e-8).sqrt()


def symmetry_loss(joints: Tensor) -> Tensor:
    """Equation 8, over the arms and legs."""
    lengths = bone_lengths(joints)
    return (lengths[:, 0:8:2] - lengths[:, 1:8:2]).square().mean()


def bend_signs(joints: Tensor) -> Tensor:
    """(N, 4) in [-1, 1], positive where an elbow or a knee bends the way that real ones do."""
    root, middle, end = (joints[:, j] for j in (SHOULDERS + HIPS, ELBOWS + KNEES, WRISTS + ANKLES))
    outward = root - root[:, [1, 0, 3, 2]]
    normal = functional.normalize(torch.linalg.cross(outward, middle - root), dim=-1, eps=1e-3)
    lower = functional.normalize(end - middle, dim=-1, eps=1e-3)
    return (normal * lower).sum(-1) * joints.new_tensor(_VALID_SIGN)


def valid_angle_loss(joints: Tensor) -> Tensor:
    """Equation 9: the one rule that tells a body from its reversal in depth."""
    return functional.relu(-bend_signs(joints) - joints.new_tensor(_ANGLE_MARGIN)).sum(-1).mean()


def deduction_error(camera: CameraNetwork, shape: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """(N,): how far a source view's lift lands from the target view's joints, in body spreads."""
    seen_there = project(view_transform(shape, *camera(source, target)))
    seen_there = seen_there / plane_spread(target)[..., None]
    return reconstruction_loss(seen_there, plane_points(target), target[:, inputs.CONFIDENCE])


def own_view_error(lift: Lift, source: Tensor) -> Tensor:
    """(N,) in body spreads. Zero in the paper, whose network can't move a joint off its ray."""
    depth = functional.pad(lift.size[:, None] / plane_spread(source), (2, 0))
    seen = project(lift.shape + depth[:, None]) / plane_spread(source)[..., None]
    return reconstruction_loss(seen, plane_points(source), source[:, inputs.CONFIDENCE])


def structure_loss(lift: Lift, source: Tensor, weights: RuleWeights) -> Tensor:
    """The three rules of equation 10."""
    depth = lift.size[:, None] / plane_spread(source) + lift.shape[..., 2]
    return (
        weights.positive_depth * positive_depth_loss(depth)
        + weights.symmetry * symmetry_loss(lift.shape)
        + weights.angle * valid_angle_loss(lift.shape)
    )
