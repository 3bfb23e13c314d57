"""One body from all its views: rays where they cross, lifts where they don't, bones throughout.

P people are solved together, in a fixed number of steps.
"""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.geometry import cauchy_weight, dot, norm, transpose, unit, weighted_mean
from pose3d_ros.rig.witnesses import Witnesses
from pose3d_ros.skeleton import BONE_SLACK, BONES, JOINTS, Array

_KNEES = (5.0, 3.0, 2.2)
"""The robust loss narrows as the estimate closes in."""
_ACROSS, _ALONG = 0.05, 0.09
"""How well a lift places a body: metres across the line of sight, and a share along it."""
_LOOSE_RAY, _LONE_RAY = 0.25, 0.3
"""The weight left to a loose camera's rays, and to the only view's: the lift has used them."""
_INCIDENCE = np.eye(JOINTS)[BONES[:, 1]] - np.eye(JOINTS)[BONES[:, 0]]
_EACH, _EYE = np.arange(JOINTS), np.eye(3)


@dataclass(frozen=True)
class Bodies:
    """P fused bodies."""

    joints: Array
    """(P, 17, 3)."""
    spread: Array
    """(P, 17) metres: each joint's root mean square error, as the solver sees it."""
    crossed: Array
    """(P, 17): whether two fixed cameras' rays agree on the joint."""
    offsets: Array
    """(N,): metres by which each view's rays, taken together, miss its body."""


def centre_information(witnesses: Witnesses, members: Array, sizes: Array) -> tuple[Array, Array]:
    """Precision matrices (P, 3, 3) of the bodies' centres, and their products with the centres.

    `members` (P, N) says which rows are whose; `sizes` (P,) are heights over the typical.
    """
    sight = unit(witnesses.reach)
    along = sight[:, :, None] * sight[:, None]
    precision = (_EYE - along) / _ACROSS**2 + along / (
        _ALONG**2 * dot(witnesses.reach, witnesses.reach)
    )[:, None, None]
    precision *= np.where(witnesses.fixed, 1.0, 1e-3)[:, None, None]
    centres = witnesses.origin + witnesses.reach * (sizes @ members)[:, None]
    return (members @ precision.reshape(-1, 9)).reshape(-1, 3, 3), members @ (
        precision @ centres[..., None]
    )[..., 0]


def fuse(
    witnesses: Witnesses,
    members: Array,
    centres: Array,
    sizes: Array,
    lengths: Array,
    firmness: Array,
) -> Bodies:
    """Solve for the joints.

    Args:
        members: (P, N) of 0 and 1.
        centres: (P, 3) where the bodies roughly are.
        sizes: (P,) heights over the typical.
        lengths: (P, 12) metres for each bone.
        firmness: (P, 12) from 0 to 1: how well those lengths are known.
    """
    count, owner = len(members), members.argmax(0)
    trust = witnesses.error**-2.0
    total = members @ trust
    shapes = (members @ (witnesses.shape * trust[..., None]).reshape(len(trust), -1)).reshape(
        count, JOINTS, 3
    )
    shapes *= (sizes[:, None] / total)[..., None]
    # The views' lifts err alike, so several are worth little more than one.
    shape_weight = 2.0 * total / members.sum(1, keepdims=True) ** 0.7

    fixed_views = members @ witnesses.fixed
    # Rays that can't be triangulated still give the pose: slide them onto the body.
    slid = (~witnesses.fixed | (fixed_views[owner] < 2))[:, None]
    origin = np.where(
        slid, centres[owner] - witnesses.reach * sizes[owner, None], witnesses.origin
    )[:, None]
    share = np.where(
        members.sum(1)[owner] == 1, _LONE_RAY, np.where(witnesses.fixed, 1.0, _LOOSE_RAY)
    )
    ray_weight, rays = witnesses.weights * share[:, None], witnesses.rays
    across = _EYE - rays[..., :, None] * rays[..., None, :]
    bone_weight = firmness / BONE_SLACK**2

    joints = expected = shapes + centres[:, None]
    for knee in _KNEES:
        miss = _miss(joints[owner] - origin, rays)
        agreement = cauchy_weight(ray_weight * dot(miss, miss), knee)
        weight = ray_weight * agreement
        away = joints - expected
        prior = shape_weight * cauchy_weight(shape_weight * dot(away, away), 1.5 * knee)
        blocks = (members @ (across * weight[..., None, None]).reshape(len(rays), -1)).reshape(
            count, JOINTS, 3, 3
        )
        blocks += prior[..., None, None] * _EYE
        gradient = members @ (miss * weight[..., None]).reshape(len(rays), -1) + (
            away * prior[..., None]
        ).reshape(count, -1)

        bones = _INCIDENCE @ joints
        length = norm(bones) + 1e-9
        stretch = length - lengths
        root = np.sqrt(bone_weight * cauchy_weight(bone_weight * stretch**2, knee))
        jacobian = (
            _INCIDENCE[..., None] * (bones * (root / length)[..., None])[:, :, None]
        ).reshape(count, len(BONES), -1)
        matrix = transpose(jacobian) @ jacobian
        matrix.reshape(count, JOINTS, 3, JOINTS, 3)[:, _EACH, :, _EACH] += blocks.swapaxes(0, 1)
        gradient = gradient[..., None] + transpose(jacobian) @ (root * stretch)[..., None]
        joints = joints - np.linalg.solve(matrix, gradient).reshape(count, JOINTS, 3)
        # The lifts say what shape a body has; only the rays say where it is.
        shift = weighted_mean(joints - expected, members @ weight) * (fixed_views > 1)[:, None]
        expected = expected + shift[:, None]

    miss = _miss(joints[owner] - origin, rays)
    return Bodies(
        joints=joints,
        spread=np.sqrt(np.trace(np.linalg.inv(blocks), axis1=-2, axis2=-1)),
        crossed=members @ ((agreement > 0.4) & (ray_weight > 0) & witnesses.fixed[:, None]) > 1,
        offsets=norm(weighted_mean(miss, np.sqrt(ray_weight * weight))),
    )


def _miss(offsets: Array, rays: Array) -> Array:
    """From each ray to its joint, at right angles."""
    return offsets - rays * dot(offsets, rays)[..., None]
