"""DWSL's networks P and Q. P has the two cascaded blocks of FBI-Pose's regressor."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pose3d_ros.geometry import rotation_about
from pose3d_ros.lifting.inputs import (
    FEATURES,
    HISTORY_LAGS,
    POINTS,
    SEEN,
    SPREAD,
    SPREAD_GAIN,
    encode,
)
from pose3d_ros.lifting.weights import depth_weights, read_lifter
from pose3d_ros.skeleton import FBI_SHAPE, JOINTS, STANDING_HEIGHTS, Array

TYPICAL_SIZE = 0.45
"""Metres: the root mean square size of a standing body in the image plane."""


class Lift(NamedTuple):
    """Poses in the virtual camera's axes."""

    shape: Tensor
    """(N, 17, 3) metres, from the point of the optical axis at the body's distance."""
    size: Tensor
    """(N,) metres; the body's distance is this over the input's spread."""
    error: Tensor
    """(N, 17) metres: how far off each joint is expected to be, within the pose."""
    up: Tensor
    """(N, 3) unit vectors against gravity."""


def back_project(points: Tensor, depth: Tensor) -> Tensor:
    """DWSL equation 3, the re-projection: (u, v) and z to (uz, vz, z)."""
    return torch.cat([points * depth[..., None], depth[..., None]], -1)


def plane_points(features: Tensor) -> Tensor:
    """The pose in a feature vector, of unit spread: (N, 17, 2)."""
    return features[:, POINTS].reshape(-1, JOINTS, 2)


def plane_spread(features: Tensor) -> Tensor:
    """What `plane_points` was divided by: (N, 1)."""
    return features[:, SPREAD : SPREAD + 1] / SPREAD_GAIN


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
        )

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.layers(hidden)


def _quiet_head(width: int, outputs: int) -> nn.Module:
    """Starts near zero, so that training begins from a flat pose at the usual distance."""
    linear = nn.Linear(width, outputs)
    nn.init.normal_(linear.weight, std=0.002)
    nn.init.zeros_(linear.bias)
    return nn.Sequential(nn.LayerNorm(width), linear)


class DepthNetwork(nn.Module):
    """Network P, DWSL equation 1. It also corrects the 2D joints and fills in missing ones."""

    _POSE = 3 * JOINTS + 1

    def __init__(self, width: int = 384) -> None:
        super().__init__()
        self.embed = nn.Linear(FEATURES, width)
        self.first = nn.Sequential(_Residual(width), _Residual(width))
        self.coarse = _quiet_head(width, self._POSE)
        self.feed_back = nn.Linear(self._POSE, width)
        self.second = nn.Sequential(_Residual(width), _Residual(width))
        self.fine = _quiet_head(width, self._POSE + JOINTS + 3)

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        """The fields of a `Lift`, as a plain tuple that every back end can export."""
        return tuple(self.stages(features)[1])

    def stages(self, features: Tensor) -> tuple[Tensor, Lift]:
        """The first block's coarse shape, and the second block's result."""
        hidden = self.first(self.embed(features))
        coarse = self.coarse(hidden)
        fine = self.fine(self.second(hidden + self.feed_back(coarse)))
        shape, size = self._decode(features, coarse + fine[:, : self._POSE])
        error = 0.08 * fine[:, self._POSE : -3].exp()
        up = fine[:, -3:] / (fine[:, -3:].square().sum(-1, keepdim=True) + 1e-8).sqrt()
        return self._decode(features, coarse)[0], Lift(shape, size, error, up)

    @staticmethod
    def _decode(features: Tensor, pose: Tensor) -> tuple[Tensor, Tensor]:
        spread = plane_spread(features)
        size = TYPICAL_SIZE * pose[:, -1:].exp()
        # A seen joint needs a nudge; a missing one needs its whole position.
        reach = 2 - 1.7 * features[:, SEEN, None]
        points = plane_points(features) + reach * pose[:, POINTS].reshape(-1, JOINTS, 2)
        offset = 0.5 * pose[:, POINTS.stop : -1]
        joints = back_project(points * spread[..., None], size / spread + offset)
        return torch.cat([joints[..., :2], offset[..., None]], -1), size[:, 0]


class CameraNetwork(nn.Module):
    """Network Q, DWSL equation 2: the second view's camera, relative to the first body."""

    def __init__(self, width: int = 256) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2 * FEATURES, width),
            _Residual(width),
            _Residual(width),
            _quiet_head(width, 9),
        )

    def forward(self, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Rotations (N, 3, 3) and translations (N, 3) that carry a `Lift.shape` to `target`."""
        output = self.layers(torch.cat([source, target], -1))
        # Both bodies stand upright in their views, so y mostly stays y.
        y = functional.normalize(output[:, :3] + output.new_tensor([0, 1, 0]), dim=-1)
        z = functional.normalize(torch.linalg.cross(output[:, 3:6], y), dim=-1)
        rotation = torch.stack([torch.linalg.cross(y, z), y, z], 1)
        distance = TYPICAL_SIZE * output[:, 8:].exp() / plane_spread(target)
        return rotation, torch.cat([0.3 * output[:, 6:8], distance], -1)


def build() -> tuple[nn.Module, Array]:
    """The shipped network P, and a person seen from four sides to check its engines on."""
    network = DepthNetwork()
    network.load_state_dict(
        {k: torch.from_numpy(v) for k, v in depth_weights(read_lifter()).items()}
    )
    lags = len(HISTORY_LAGS)
    width = np.where(np.arange(JOINTS) % 2, 1, -1) * np.where(np.arange(JOINTS) < 5, 0.04, 0.16)
    body = np.stack([width, 1 - STANDING_HEIGHTS, 0.1 * np.cos(np.arange(JOINTS))], -1)
    rays = (body @ rotation_about(1, np.arange(4.0)) + [0, 0, 4])[:, None].repeat(1 + lags, 1)
    ages = np.tile(HISTORY_LAGS, (4, 1))
    return network, encode(rays, np.ones(rays.shape[:-1]), ages, np.zeros((4, *FBI_SHAPE))).features
