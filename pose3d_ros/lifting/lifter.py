"""Lifts every person in every view of a frame set, in one call of the depth network."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pose3d_ros.geometry import rotate, transpose
from pose3d_ros.lens import Lens
from pose3d_ros.lifting.inputs import LifterInput, encode
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.lifting.tracklets import Linker
from pose3d_ros.lifting.weights import depth_weights, read_lifter
from pose3d_ros.runtime.engines import load_engine
from pose3d_ros.runtime.network import Network, fingerprint, flatten
from pose3d_ros.skeleton import BODY, MIN_JOINTS, Array
from pose3d_ros.views import ViewSet

_MIN_CONFIDENCE = 0.05
_MIN_EXTENT = 4.0
"""Pixels. Joints that all but coincide have no pose."""


def lifter_network() -> Network:
    """Network P, with its weights as an input."""
    code = fingerprint(Path("lifting/networks.py"), Path("lifting/inputs.py"))
    builder = "pose3d_ros.lifting.networks:build"
    return Network("lifter", builder, (), code, "rows", (0.003, 0.003, 0.003, 0.01), swappable=True)


def clean_keypoints(keypoints: Array) -> tuple[Array, Array]:
    """Zero the joints (N, 17, 3) that say nothing; also give which rows still show a person."""
    seen = (np.abs(keypoints) < 1e6).all(-1) & (keypoints[..., 2] >= _MIN_CONFIDENCE)
    keypoints = np.where(seen[..., None], keypoints, 0.0).astype(float)
    keypoints[..., 2] = np.minimum(keypoints[..., 2], 1)
    points, mask = keypoints[..., :2], seen[..., None]
    extent = points.max(1, where=mask, initial=-1e6) - points.min(1, where=mask, initial=1e6)
    enough = (seen.sum(-1) >= MIN_JOINTS) & (seen[:, BODY].sum(-1) >= 2)
    return keypoints, enough & (extent.max(-1) > _MIN_EXTENT)


class Lifted(NamedTuple):
    """One set's lifts, and what the network saw of the same rows, for the online learner."""

    sightings: Sightings
    inputs: LifterInput | None


class Lifter:
    """Keeps each person's recent 2D past. Make it and call it in one thread."""

    def __init__(self, path: Path | None = None, backend: str = "auto") -> None:
        weights = read_lifter(path)
        self.loaded = load_engine(lifter_network(), backend)
        self.set_weights(weights)
        self.linker = Linker()

    def set_weights(self, weights: dict[str, Array]) -> None:
        """Take up another lifter's weights, from any thread, between two frames."""
        self.loaded.engine.set_weights(flatten(depth_weights(weights)))

    def __call__(self, view_set: ViewSet, lenses: Sequence[Lens]) -> Lifted:
        """The rows come in the order of the cameras."""
        views = [(c, view) for c, view in enumerate(view_set.views) if view and len(view.keypoints)]
        if not views:
            return Lifted(Sightings.none(), None)
        keypoints, usable = clean_keypoints(np.concatenate([view.keypoints for _, view in views]))
        if not usable.any():
            return Lifted(Sightings.none(), None)
        labels = [(c, view.stamp, lenses[c].focal[0]) for c, view in views for _ in view.keypoints]
        cameras, stamps, focals = np.array(labels)[usable].T
        cameras = cameras.astype(int)
        fbi = np.concatenate([view.fbi_or_zeros() for _, view in views])[usable]

        tracklets, mended = self.linker.link(cameras, stamps, keypoints[usable])
        # A detector that mistook left for right has mistaken front for back too.
        fbi[mended] = 0
        past, ages = map(np.array, zip(*(tracklet.past() for tracklet in tracklets), strict=True))
        rays = np.concatenate([lenses[c].rays(past[cameras == c, ..., :2]) for c, _ in views])
        encoded = encode(rays, past[..., 2], ages, fbi)
        shape, size, error, up = self.loaded.engine(encoded.features)

        distance = size / encoded.spread
        shape[..., 2] += distance[:, None]
        for tracklet, scale in zip(tracklets, (focals / distance).tolist(), strict=True):
            tracklet.pixels_per_metre = scale
        sightings = Sightings(
            camera=cameras,
            tracklet=np.array([tracklet.number for tracklet in tracklets]),
            stamp=stamps,
            moment=np.full(len(cameras), view_set.stamp),
            keypoints=past[:, 0].copy(),
            velocity=np.array([tracklet.velocity for tracklet in tracklets]),
            fbi=fbi,
            pose=shape @ encoded.R_virtual_camera,
            error=error,
            up=rotate(transpose(encoded.R_virtual_camera), up),
            focal=focals,
        )
        return Lifted(sightings, encoded)
