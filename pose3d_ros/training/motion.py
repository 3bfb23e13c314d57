"""The motion library: clean clips at one rate and one body size, split by subject."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pose3d_ros.errors import InputError
from pose3d_ros.geometry import norm
from pose3d_ros.skeleton import ANKLE_HEIGHT, ANKLES, BODY, Array
from pose3d_ros.training.bodies import typical_body
from pose3d_ros.training.mocap import read_motion

RATE = 30.0
HELD_OUT_SUBJECTS = frozenset({"02", "13", "38", "39", "49", "86", "91"})
"""CMU subjects that nothing shipped is trained on."""

_MAX_JUMP = 0.25
"""Metres per frame. More is a capture glitch, and the clip is cut there."""


@dataclass(frozen=True)
class Clip:
    """An unbroken stretch of one subject's motion."""

    subject: str
    joints: Array
    """(T, 17, 3) metres at `RATE`, z up, on a body of typical proportions."""


def load_clips(folder: Path, held_out: bool = False) -> list[Clip]:
    """The training clips under a folder of AMC and BVH files, or the held-out ones."""
    clips = []
    for path in sorted(folder.rglob("*")):
        subject = path.stem.split("_")[0]
        if path.suffix.lower() in (".amc", ".bvh") and (subject in HELD_OUT_SUBJECTS) == held_out:
            clips += [Clip(subject, part) for part in _clean_parts(*read_motion(path))]
    if not clips:
        which = f"of CMU subjects {', '.join(sorted(HELD_OUT_SUBJECTS))} " if held_out else ""
        raise InputError(f"found no .amc or .bvh motion {which}under {folder}")
    return clips


def resample(values: Array, positions: Array) -> Array:
    """Linear interpolation along the first axis, at fractional indices of any shape."""
    positions = np.clip(positions, 0, len(values) - 1)
    before = positions.astype(int)
    share = (positions - before).astype(values.dtype)
    share = share.reshape(share.shape + (1,) * (values.ndim - 1))
    return values[before] * (1 - share) + values[np.minimum(before + 1, len(values) - 1)] * share


def _clean_parts(times: Array, joints: Array) -> list[Array]:
    wanted = np.arange(times[0], times[-1], 1 / RATE)
    joints = resample(joints, np.interp(wanted, times, np.arange(len(times))))
    cuts = np.flatnonzero(norm(np.diff(joints[:, BODY], axis=0)).max(-1) > _MAX_JUMP) + 1
    parts = [typical_body(part) for part in np.split(joints, cuts) if len(part) >= RATE]
    for part in parts:
        part[..., 2] += ANKLE_HEIGHT - np.percentile(part[:, ANKLES, 2].min(-1), 20)
    return [part.astype(np.float32) for part in parts]
