"""DWSL as its paper has it: a lifter from 2D view pairs, with no 3D and no camera parameters."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pose3d_ros.lifting import inputs
from pose3d_ros.lifting.networks import Lift
from pose3d_ros.skeleton import (
    BONE_SEGMENT,
    HIPS,
    JOINTS,
    SHOULDERS,
    STATURE_SEGMENTS,
    TYPICAL_LENGTHS,
    Array,
)
from pose3d_ros.training import dwsl
from pose3d_ros.training.recipes import Loss, Networks
from pose3d_ros.training.views import Conditions, PoseSampler, detected_joints, view_poses

PairSource = Callable[[np.random.Generator, int], Array]
"""Draws so many pairs of feature vectors: (N, 2, FEATURES)."""

_STATURE_BONES = np.flatnonzero(np.isin(BONE_SEGMENT, STATURE_SEGMENTS))
_MAX_TURN, _MAX_ZOOM, _FLIPS = 0.15, 1.2, 0.5


def simulated_pairs(poses: PoseSampler, conditions: Conditions) -> PairSource:
    """Each pose through two random cameras."""

    def draw(rng: np.random.Generator, count: int) -> Array:
        joints, ages = poses.draw(rng, count)
        rows, detected = np.arange(count).repeat(2), detected_joints(rng, joints)
        views = view_poses(rng, joints[rows], detected[rows], ages[rows], conditions)
        return views.features.reshape(count, 2, -1)

    return draw


def recorded_pairs(features: Array) -> PairSource:
    """From a fixed set (K, 2, FEATURES), in either order."""

    def draw(rng: np.random.Generator, count: int) -> Array:
        first = rng.integers(2, size=(count, 1))
        return features[rng.integers(len(features), size=(count, 1)), np.hstack([first, 1 - first])]

    return draw


def _map_plane(features: Array, matrices: Array) -> Array:
    """Apply (N, 2, 2) to each view's joints and to their past movement."""
    result, count = features.copy(), len(features)
    result[:, inputs.POINTS] = (
        features[:, inputs.POINTS].reshape(count, JOINTS, 2) @ matrices
    ).reshape(count, -1)
    history = result[:, inputs.HISTORY].reshape(count, len(inputs.HISTORY_LAGS), -1)
    history[..., :-1] = (history[..., :-1].reshape(count, -1, 2) @ matrices).reshape(
        history[..., :-1].shape
    )
    result[:, inputs.HISTORY] = history.reshape(count, -1)
    return result


def rotate_views(features: Array, angles: Array) -> Array:
    """The rotation augmentation: the camera rolls."""
    cos, sin = np.cos(angles), np.sin(angles)
    return _map_plane(features, np.stack([cos, sin, -sin, cos], -1).reshape(-1, 2, 2))


def scale_views(features: Array, factors: Array) -> Array:
    """The scale augmentation: the camera comes closer."""
    result = features.copy()
    result[:, inputs.SPREAD] *= factors
    return result


def flip_views(features: Array, flipped: Array) -> Array:
    """The flip augmentation, for targets alone. No label is swapped: the camera is opposite."""
    return _map_plane(features, np.where(flipped[:, None, None], np.diag([-1.0, 1.0]), np.eye(2)))


def gauge_loss(lift: Lift, source: Tensor, misses: Tensor) -> Tensor:
    """What pairs leave open: the pose stays on its own rays, of typical height, and upright."""
    on_rays = dwsl.own_view_error(lift, source)
    height = dwsl.bone_lengths(lift.shape)[:, _STATURE_BONES].sum(-1) / (
        2 * TYPICAL_LENGTHS[STATURE_SEGMENTS].sum()
    )
    spine = functional.normalize(
        (lift.shape[:, SHOULDERS] - lift.shape[:, HIPS]).sum(1).detach(), dim=-1
    )
    honesty = (misses.detach()[:, None] / lift.error + lift.error.log()).mean()
    return (
        1.5 * on_rays.mean()
        + 0.5 * height.log().square().mean()
        + 0.01 * ((lift.up - spine).abs().mean() + honesty)
    )


def pair_recipe(
    networks: Networks,
    pairs: PairSource,
    rules: dwsl.RuleWeights,
    augment: bool = True,
    batch: int = 256,
) -> Loss:
    """Equation 10."""

    def loss(rng: np.random.Generator) -> Tensor:
        views = pairs(rng, batch).reshape(2 * batch, -1)
        if augment:
            views = rotate_views(views, rng.uniform(-_MAX_TURN, _MAX_TURN, len(views)))
            views = scale_views(views, _MAX_ZOOM ** rng.uniform(-1, 1, len(views)))
            views[1::2] = flip_views(views[1::2], rng.random(batch) < _FLIPS)
        source, target = torch.from_numpy(views[::2]), torch.from_numpy(views[1::2])
        lift = networks.P.stages(source)[1]
        misses = dwsl.deduction_error(networks.Q, lift.shape, source, target)
        return (
            misses.mean()
            + dwsl.structure_loss(lift, source, rules)
            + gauge_loss(lift, source, 0.7 * misses)
        )

    return loss
