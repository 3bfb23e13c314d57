"""View pairs: all that the learner ever gets. No image, and no pixel position."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pose3d_ros import skeleton
from pose3d_ros.errors import InputError
from pose3d_ros.geometry import rotate, transpose
from pose3d_ros.lifting.inputs import FEATURES
from pose3d_ros.pipeline import Result
from pose3d_ros.rig.cameras import Trust
from pose3d_ros.skeleton import BODY, JOINTS, TORSO, Array
from pose3d_ros.tensor_file import pack, unpack

PERIOD = 0.1
"""Seconds between the sets that pairs are taken from."""

_SHAPES = {
    "features": (FEATURES,),
    "shape": (JOINTS, 3),
    "size": (),
    "up": (3,),
    "weights": (JOINTS,),
}
_MAX_LAG = 0.025
_MAX_PAIRS = 256


@dataclass(frozen=True)
class Pairs:
    """K pairs of views of one person at one moment; every array starts with (K, 2)."""

    features: Array
    """The lifter's input."""
    shape: Array
    """The triangulated pose, as the lifter should give it; so too `size` and `up`."""
    size: Array
    up: Array
    weights: Array
    """For each joint, how far `shape` can be trusted: all zero without a good rig."""

    @classmethod
    def zeros(cls, count: int) -> "Pairs":
        """Room for so many."""
        return cls(*(np.zeros((count, 2, *shape), np.float32) for shape in _SHAPES.values()))

    @classmethod
    def join(cls, parts: Sequence["Pairs"]) -> "Pairs":
        """All the parts' rows."""
        return cls(
            *(np.concatenate([vars(p)[name] for p in (cls.zeros(0), *parts)]) for name in _SHAPES)
        )

    @classmethod
    def unpack(cls, data: bytes) -> "Pairs":
        """From a message, which is trusted in nothing."""
        tensors = unpack(data, "view pairs", 1, "a message")
        count = len(np.atleast_1d(tensors.get("size", ())))
        expected = {name: (count, 2, *shape) for name, shape in _SHAPES.items()}
        if {name: value.shape for name, value in tensors.items()} != expected or count > _MAX_PAIRS:
            raise InputError("a message's view pairs have other shapes than this release's")
        return cls(**tensors)

    def pack(self) -> bytes:
        """For a message."""
        return pack(vars(self), "view pairs", 1)

    @property
    def has_target(self) -> Array:
        """(K,)."""
        return self.weights[..., BODY].max((1, 2)) > 0

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: Any) -> "Pairs":
        return Pairs(*(column[rows] for column in vars(self).values()))

    def __setitem__(self, rows: Any, pairs: "Pairs") -> None:
        for name, column in vars(self).items():
            column[rows] = vars(pairs)[name]


def pairs_of(result: Result, rng: np.random.Generator) -> Pairs:
    """For each person, their views of this very moment, paired off at random."""
    sightings, inputs = result.lifted
    if inputs is None:
        return Pairs.zeros(0)
    prompt = np.abs(sightings.lag(result.rig.delays)) < _MAX_LAG
    parts = []
    for person, tracklets in zip(result.people, result.matches, strict=False):
        rows = rng.permutation(np.flatnonzero(np.isin(sightings.tracklet, tracklets) & prompt))
        if len(rows) < 2:
            continue
        rows = np.resize(rows, len(rows) + len(rows) % 2).reshape(-1, 2)
        cameras, rig = sightings.camera[rows], result.rig
        turn = inputs.R_virtual_camera[rows] @ rig.rotations[cameras]
        shape = (person.joints - rig.positions[cameras][..., None, :]) @ transpose(turn)
        shape *= skeleton.TYPICAL_HEIGHT / skeleton.stature(
            skeleton.segment_lengths(person.joints[None])
        )
        depth = shape[..., TORSO, 2].mean(-1)
        shape[..., 2] -= depth[..., None]
        # Three provisional cameras check each other well enough; two don't.
        enough = Trust.PROVISIONAL if rig.fixed[list(person.keypoints)].sum() > 2 else Trust.LOCKED
        known = (rig.trusts[cameras] >= enough).all(-1) & (person.source == "triangulated")
        weights = (
            known[:, None, None] * np.ones((2, 1)) * person.confidence * (person.confidence > 0.7)
        )
        columns = (
            inputs.features[rows],
            shape,
            depth * inputs.spread[rows],
            rotate(turn, np.eye(3)[2]),
            weights,
        )
        parts.append(Pairs(*(column.astype(np.float32) for column in columns)))
    return Pairs.join(parts)


def pairs_over_time(results: Iterable[Result]) -> Iterator[tuple[float, Pairs]]:
    """A recording's pairs, each with the seconds since the last."""
    rng, last = np.random.default_rng(0), -np.inf
    for result in results:
        if (elapsed := abs(result.stamp - last)) > 0.9 * PERIOD:
            last = result.stamp
            yield min(elapsed, 1.0), pairs_of(result, rng)
