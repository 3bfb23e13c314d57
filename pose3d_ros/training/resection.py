"""The camera that best explains a view of a known pose: what network Q estimates, solved for."""

import torch
from torch import Tensor

from pose3d_ros.lifting import inputs
from pose3d_ros.lifting.networks import TYPICAL_SIZE, plane_points, plane_spread
from pose3d_ros.training.dwsl import reconstruction_loss


def resection_error(shape: Tensor, target: Tensor) -> Tensor:
    """(N,) metres at the person by which poses (N, 17, 3) miss their `target` features' joints.

    Scaled orthographic fits, each on joints corrected for the last one's perspective.
    """
    confidence = target[:, inputs.CONFIDENCE]
    weights = (confidence / confidence.sum(-1, keepdim=True).clamp(min=1e-6))[..., None]
    points, spread = plane_points(target), plane_spread(target)[..., None]
    shape = shape - (weights * shape).sum(1, keepdim=True)
    with torch.no_grad():
        inverse = torch.linalg.inv(shape.mT @ (weights * shape) + 1e-3 * torch.eye(3))
        u, _, vt = torch.linalg.svd((weights * points).mT @ shape @ inverse, full_matrices=False)
        rotation, flat = (
            torch.cat([rows := u @ vt, torch.linalg.cross(rows[:, :1], rows[:, 1:])], 1),
            points,
        )
        for _ in range(6):
            turned = shape @ rotation.mT
            flat = flat - (weights * flat).sum(1, keepdim=True)
            scale = (weights * flat.square()).sum((1, 2), keepdim=True) / (
                weights * flat * turned[..., :2]
            ).sum((1, 2), keepdim=True).clamp(min=1e-3)
            # With the depths that the pose has now, the fit is a Procrustes problem.
            u, _, vt = torch.linalg.svd(
                (weights * torch.cat([flat / scale, turned[..., 2:]], -1)).mT @ shape
            )
            u[..., 2] *= torch.linalg.det(u @ vt)[:, None]
            rotation = u @ vt
            flat = points * (1 + (shape @ rotation.mT)[..., 2:] * scale * spread).clamp(0.3, 3)
        flat = flat - (weights * flat).sum(1, keepdim=True)
    seen = (shape @ rotation.mT)[..., :2]
    # The error is taken at the size that the view has, so that shrinking the pose gains nothing.
    fitted = (weights * flat * seen).sum((1, 2), keepdim=True) / (weights * seen.square()).sum(
        (1, 2), keepdim=True
    ).clamp(min=1e-6)
    return reconstruction_loss(seen * fitted, flat, confidence) * TYPICAL_SIZE
