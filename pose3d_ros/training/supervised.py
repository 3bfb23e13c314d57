"""The losses for views whose 3D pose is known."""

import torch
from torch import Tensor

from pose3d_ros.lifting import inputs
from pose3d_ros.lifting.networks import Lift
from pose3d_ros.skeleton import BODY, FACE, JOINTS
from pose3d_ros.training.views import Views


def joint_errors(shape: Tensor, truth: Tensor) -> Tensor:
    """(N, 17) metres, once the two bodies' centres coincide."""
    difference = shape - truth
    difference = difference - difference[:, BODY].mean(1, keepdim=True)
    return (difference.square().sum(-1) + 1e-6).sqrt()


def supervised_loss(coarse: Tensor, lift: Lift, views: Views) -> Tensor:
    """Pose, placement, gravity, and the network's estimate of its own error."""
    features, truth, size, up = map(
        torch.from_numpy, (views.features, views.shape, views.size, views.up)
    )
    weights = 0.5 + 0.5 * features[:, inputs.SEEN]
    weights[:, FACE] *= 0.3
    weights = weights / weights.sum()
    errors = joint_errors(lift.shape, truth)
    pose = (weights * (errors + 0.2 * joint_errors(coarse, truth))).sum()
    centre = (lift.shape - truth)[:, BODY].mean(1).abs().mean()
    distance = (lift.size / size).log().abs().mean()
    gravity = ((lift.up - up).square().sum(-1) + 1e-6).sqrt().mean()
    honesty = (errors.detach() / lift.error + lift.error.log()).mean()
    return pose + 0.2 * centre + 0.15 * distance + 0.06 * gravity + 0.01 * honesty


def imitation_loss(lift: Lift, model: Lift, weights: Tensor | None = None) -> Tensor:
    """(N,): how far poses, their distance and their up are from a teacher's or the rig's."""
    weights = torch.ones(JOINTS) if weights is None else weights + 1e-6
    pose = (joint_errors(lift.shape, model.shape) * weights).sum(-1) / weights.sum(-1)
    centre = (lift.shape - model.shape)[:, BODY].mean(1).abs().mean(-1)
    distance = (lift.size / model.size.clamp(min=1e-3)).log().abs()
    gravity = ((lift.up - model.up).square().sum(-1) + 1e-6).sqrt()
    return pose + 0.2 * centre + 0.15 * distance + 0.06 * gravity
