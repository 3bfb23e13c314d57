"""What keeps bad pairs out, and a worse lifter from being taken."""

import numpy as np
import torch
from torch import Tensor

from pose3d_ros.geometry import fit_similarity, norm, transpose
from pose3d_ros.learning.pairs import Pairs
from pose3d_ros.lifting import inputs
from pose3d_ros.lifting.networks import TYPICAL_SIZE, DepthNetwork, Lift
from pose3d_ros.skeleton import BODY, JOINTS, Array
from pose3d_ros.training.dwsl import own_view_error
from pose3d_ros.training.resection import resection_error
from pose3d_ros.training.supervised import joint_errors
from pose3d_ros.training.views import Views

_MIN_JOINTS = 7
_MIN_ANGLE = np.radians(20)
_MAX_DISAGREEMENT = 0.13
"""Metres between the two lifts, after the best fit."""
_MAX_MISS = 0.085
"""Metres by which either lift misses the other view's joints."""
_MAX_TARGET_ERROR = 0.3


@torch.no_grad()
def lift_all(network: DepthNetwork, features: Array) -> Lift:
    """For any number of views (..., FEATURES), flattened."""
    rows = torch.from_numpy(features).flatten(0, -2)
    return Lift(*map(torch.cat, zip(*(network(chunk) for chunk in rows.split(1024)), strict=True)))


def cross_view_error(lift: Lift, pairs: Pairs) -> Tensor:
    """(K, 2) metres: how far each view's lift is from fitting the other view."""
    other = torch.from_numpy(pairs.features).flip(1).flatten(0, 1)
    return resection_error(lift.shape, other).reshape(-1, 2)


def target_error(lift: Lift, pairs: Pairs) -> Tensor:
    """(K, 2) metres from the triangulated pose; zero where there is none."""
    truth, weights = (torch.from_numpy(each).flatten(0, 1) for each in (pairs.shape, pairs.weights))
    errors = joint_errors(lift.shape, truth) * weights
    return (errors[:, BODY].sum(-1) / weights[:, BODY].sum(-1).clamp(min=1.0)).reshape(-1, 2)


def site_error(network: DepthNetwork, pairs: Pairs) -> Array:
    """(K,) metres. It doesn't use network Q, which could learn to cover for a poor lifter."""
    lift = lift_all(network, pairs.features)
    own = own_view_error(lift, torch.from_numpy(pairs.features).flatten(0, 1)).reshape(-1, 2)
    # Any turn of a pose fits the other view as well as before; its own view rules that out.
    weak = cross_view_error(lift, pairs) + TYPICAL_SIZE * own
    return np.where(pairs.has_target, target_error(lift, pairs).mean(1), weak.mean(1))


def general_error(network: DepthNetwork, views: Views) -> float:
    """Metres, with no fit of scale or rotation: a flattened or depth-reversed body scores badly."""
    shape = lift_all(network, views.features).shape
    return float(joint_errors(shape, torch.from_numpy(views.shape))[:, BODY].mean())


def well_formed(pairs: Pairs) -> Array:
    """(K,): whether the numbers are such as the lifter gives, with enough confident joints."""
    sane = np.ones(len(pairs), bool)
    for column in vars(pairs).values():
        sane &= (np.abs(column) < 50).all(tuple(range(1, column.ndim)))
    confident = pairs.features[..., inputs.CONFIDENCE][..., BODY] > 0.3
    sane &= (pairs.features[..., inputs.SPREAD] > 0).all(1) & (pairs.weights >= 0).all((1, 2))
    return (
        sane
        & (confident.all(1).sum(-1) >= _MIN_JOINTS)
        & ((pairs.size > 0) | ~pairs.weights.any(-1)).all(1)
    )


def plausible(network: DepthNetwork, pairs: Pairs) -> Array:
    """(K,): whether the views show one living body from directions that differ."""
    lift = lift_all(network, pairs.features)
    first, second = lift.shape.numpy().reshape(-1, 2, JOINTS, 3)[:, :, BODY].swapaxes(0, 1)
    scale, turn, shift = fit_similarity(first, second)
    apart = norm(scale[:, None, None] * first @ transpose(turn) + shift[:, None] - second).mean(-1)
    # A live detector always jitters, so a view with a past and no movement is a frozen camera.
    history = pairs.features[..., inputs.HISTORY].reshape(
        len(pairs), 2, len(inputs.HISTORY_LAGS), -1
    )
    frozen = history[..., -1].any(-1) & (np.abs(history[..., :-1]).max((-1, -2)) < 1e-4)
    # A rig has checked its pairs already, and the ones that the lifter gets wrong teach the most.
    slack = 1 + pairs.has_target
    return (
        (np.where(pairs.has_target, turn[:, 2, 2], np.abs(turn[:, 2, 2])) < np.cos(_MIN_ANGLE))
        & (apart < _MAX_DISAGREEMENT * slack)
        & (cross_view_error(lift, pairs).mean(1).numpy() < _MAX_MISS * slack)
        & (target_error(lift, pairs).mean(1).numpy() < _MAX_TARGET_ERROR)
        & ~frozen.any(1)
    )
