"""Sightings carried into the world frame by a rig."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pose3d_ros.geometry import norm, unit
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.skeleton import Array

RAY_NOISE = 0.022
"""Metres at the person, per axis, by which a confident joint's ray typically misses."""
_FINEST_PIXELS = 1.2
_UNFORESEEN_MOTION = 0.5
"""The share of an extrapolated step that is expected to be wrong."""


@dataclass(frozen=True)
class Witnesses:
    """N rows, as in the `Sightings` that they come from."""

    camera: Array
    fixed: Array
    """Whether the camera's rays can be triangulated."""
    origin: Array
    """(N, 3): the camera's position."""
    rays: Array
    """(N, 17, 3) unit directions."""
    weights: Array
    """(N, 17): one over the variance of each ray's miss; 0 where the joint isn't seen."""
    reach: Array
    """(N, 3): from the camera to the body's centre, were the person of typical height."""
    shape: Array
    """(N, 17, 3): the lift, from the body's centre."""
    error: Array
    clarity: Array
    lag: Array
    """Seconds for which each view was carried on."""

    def __len__(self) -> int:
        return len(self.camera)

    def __getitem__(self, rows: Any) -> "Witnesses":
        return Witnesses(*(column[rows] for column in vars(self).values()))


def joint_weights(sightings: Sightings, delays: Array) -> Array:
    """(N, 17), in 1/m²: less for doubtful, distant and extrapolated joints."""
    metres_per_pixel = (sightings.pose[:, 0, 2] / sightings.focal)[:, None]
    lag = np.abs(sightings.lag(delays))[:, None]
    drift = lag * (_UNFORESEEN_MOTION * norm(sightings.velocity) * metres_per_pixel + 0.1)
    variance = RAY_NOISE**2 + (_FINEST_PIXELS * metres_per_pixel) ** 2 + drift**2
    return sightings.keypoints[..., 2] ** 1.5 / variance


def witnesses_of(sightings: Sightings, rig: Rig) -> Witnesses:
    """Every row's rays and lift in the world frame, at its set's time."""
    pixels = sightings.pixels_at_moment(rig.delays)
    rays = np.empty_like(sightings.pose)
    for camera in set(sightings.camera.tolist()):
        rows = sightings.camera == camera
        rays[rows] = rig.cameras[camera].lens.rays(pixels[rows])
    rotations, centre = rig.rotations[sightings.camera], sightings.centre[:, None]
    return Witnesses(
        camera=sightings.camera,
        fixed=rig.fixed[sightings.camera],
        origin=rig.positions[sightings.camera],
        rays=unit(rays) @ rotations,
        weights=joint_weights(sightings, rig.delays),
        reach=(centre @ rotations)[:, 0],
        shape=(sightings.pose - centre) @ rotations,
        error=sightings.error,
        clarity=sightings.clarity,
        lag=sightings.lag(rig.delays),
    )
