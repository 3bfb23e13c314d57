"""What the lifter takes in: a pose as seen by a virtual camera that looks straight at it.

Turning toward the person undoes the perspective of the image's edges. Rolling until the body
stands upright makes the result the same for a camera on its side.
"""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.geometry import dot, rotation_between, transpose, unit, weighted_mean
from pose3d_ros.skeleton import FBI_SHAPE, JOINTS, STANDING_HEIGHTS, Array

HISTORY_LAGS = np.array([0.07, 0.2, 0.45, 0.9])
"""Seconds back to the earlier poses. The true ages are inputs too, so any frame rate serves."""

# The layout of a feature vector.
POINTS = slice(0, 2 * JOINTS)
CONFIDENCE = slice(POINTS.stop, POINTS.stop + JOINTS)
SEEN = slice(CONFIDENCE.stop, CONFIDENCE.stop + JOINTS)
SPREAD = SEEN.stop
ROLL = slice(SPREAD + 1, SPREAD + 3)
HISTORY = slice(ROLL.stop, ROLL.stop + len(HISTORY_LAGS) * (2 * JOINTS + 1))
FBI = slice(HISTORY.stop, HISTORY.stop + int(np.prod(FBI_SHAPE)))
FEATURES = FBI.stop

SPREAD_GAIN = 5.0
"""Brings a body's angular size, in radians, near one."""

_OPTICAL_AXIS = np.array([0.0, 0.0, 1.0])
_FACE_DISCOUNT = np.where(np.arange(JOINTS) < 5, 0.2, 1.0)


@dataclass(frozen=True)
class LifterInput:
    """A batch of N poses, ready for the network."""

    features: Array
    """(N, FEATURES), float32."""
    R_virtual_camera: Array
    """(N, 3, 3): from the real camera's axes to the virtual one's."""
    spread: Array
    """(N,): the root mean square size of the pose on the virtual image plane, at depth 1."""


def encode(rays: Array, confidence: Array, ages: Array, fbi: Array) -> LifterInput:
    """Build the network's input.

    Args:
        rays: (N, 1 + lags, 17, 3) directions in the camera's frame; the present comes first.
        confidence: (N, 1 + lags, 17), 0 where a joint or a whole earlier pose wasn't seen.
        ages: (N, lags) seconds.
        fbi: (N, 2, 14, 3) probabilities, all 0 for a bone that has none.
    """
    count = len(rays)
    seen = confidence > 0
    weights = seen[:, 0] * _FACE_DISCOUNT
    look = rotation_between(unit(weighted_mean(unit(rays[:, 0]), weights)), _OPTICAL_AXIS)
    turned = (rays.reshape(count, -1, 3) @ transpose(look)).reshape(rays.shape)
    plane = (turned[..., 0] + 1j * turned[..., 1]) / np.maximum(turned[..., 2], 0.1)

    roll = _upright_roll(plane[:, 0], weights)
    squares = plane[:, 0].real ** 2 + plane[:, 0].imag ** 2
    spread = np.sqrt(np.maximum(dot(squares, weights) / np.maximum(weights.sum(-1), 1e-6), 1e-8))
    plane = plane * (roll / spread)[:, None, None]

    features = np.empty((count, FEATURES), np.float32)
    features[:, POINTS] = (plane[:, 0] * seen[:, 0]).view(float)
    features[:, CONFIDENCE] = confidence[:, 0]
    features[:, SEEN] = seen[:, 0]
    features[:, SPREAD] = spread * SPREAD_GAIN
    features[:, ROLL] = roll[:, None].view(float)
    features[:, HISTORY] = _history(plane, seen, ages).reshape(count, -1)
    features[:, FBI] = fbi.reshape(count, -1)

    rolled = (look[:, 0] + 1j * look[:, 1]) * roll[:, None]
    return LifterInput(features, np.stack([rolled.real, rolled.imag, look[:, 2]], 1), spread)


def _upright_roll(points: Array, weights: Array) -> Array:
    """The unit complex number that turns a pose's foot-to-head axis to the image's top."""
    mean_height = weights @ STANDING_HEIGHTS / np.maximum(weights.sum(-1), 1e-6)
    axis = (weights * (STANDING_HEIGHTS - mean_height[:, None]) * points).sum(-1) - 1e-9j
    return -1j * np.conj(axis) / np.abs(axis)


def _history(plane: Array, seen: Array, ages: Array) -> Array:
    """How each joint has moved. The common shift is dropped: it may be the camera's own."""
    shared = seen[:, 1:] & seen[:, :1]
    moved = (plane[:, 1:] - plane[:, :1]) * shared
    total = shared.sum(-1, keepdims=True)
    moved = (moved - moved.sum(-1, keepdims=True) / np.maximum(total, 1)) * shared
    relative_age = (ages / HISTORY_LAGS)[..., None] * (total > 0)
    return np.concatenate([np.clip(2 * moved.view(float), -4, 4), relative_age], -1)
