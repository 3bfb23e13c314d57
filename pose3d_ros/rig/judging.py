"""How far a solved camera can be trusted. A fine residual alone proves nothing."""

from dataclasses import replace

import numpy as np

from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.bundle import LOG_FOCAL, ROTATION, Adjusted
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.samples import Samples, floor_coverage
from pose3d_ros.skeleton import Array

_USABLE_MISS = 0.055
"""Metres at the person, as a median. Past this, merged lifts do better than the camera's rays."""
_LOCK_MISS = 0.04
_LOCK_ROTATION = np.radians(1.9)
_LOCK_FOCAL = 0.06
_LOCK_COVERAGE = 0.45
"""Metres. A detector's errors on someone who stays put never average out."""
_LOCK_SAMPLES = 7.0


def judge(
    adjusted: Adjusted, samples: Samples, keyframes: Sightings, groups: list[list[int]]
) -> Rig:
    """The adjusted rig, with each camera's trust and with advice on what is missing."""
    rig, seen = adjusted.rig, samples.weights.max(-1) > 0
    solved = rig.fixed & seen.any(0)
    coverage = floor_coverage(samples, adjusted.joints)
    matched = keyframes[np.concatenate(groups)]
    for index in np.flatnonzero(rig.fixed).tolist():
        trust = rig.cameras[index].trust
        if not solved[index]:
            rig = rig.with_camera(index, trust=trust if trust == Trust.LOCKED else Trust.LOOSE)
            continue
        # Two views share their disagreement between them and the point; allow for that.
        views = seen[seen[:, index]].sum(1)
        misses = adjusted.misses[seen[:, index], index] * np.sqrt(0.62 / (1 - 1.5 / views)) ** 0.7
        residual = float(np.nanmedian(misses))
        uncertainty = _rotation_spread(adjusted.covariance, index, solved)
        own = keyframes.camera == index
        chances = len(
            np.intersect1d(keyframes.moment[own], keyframes.moment[~own & solved[keyframes.camera]])
        )
        agreement = len(np.unique(matched.moment[matched.camera == index])) / chances
        determined = (
            residual < _LOCK_MISS
            and agreement > 0.5
            and uncertainty < _LOCK_ROTATION
            and adjusted.covariance[index, LOG_FOCAL, index, LOG_FOCAL] < _LOCK_FOCAL**2
            and coverage[index] > _LOCK_COVERAGE
            and samples.novelty @ seen[:, index] > _LOCK_SAMPLES
        )
        if trust != Trust.LOCKED:
            usable = residual < _USABLE_MISS and agreement > 0.2
            trust = Trust.LOCKED if determined else Trust.PROVISIONAL if usable else Trust.LOOSE
        rig = rig.with_camera(index, trust=trust, uncertainty=uncertainty, residual=residual)
    if (rig.trusts == Trust.LOCKED).sum() == 1:
        rig = rig.with_camera(int(rig.trusts.argmax()), trust=Trust.PROVISIONAL)
    return replace(rig, advice=_advice(rig, seen))


def _rotation_spread(covariance: Array, camera: int, solved: Array) -> float:
    """Radians, against the mean of the other solved cameras."""
    contrast = -1.0 * solved / max(solved.sum() - 1, 1)
    contrast[camera] = 1
    variance = np.einsum("a,aibi,b->", contrast, covariance[:, ROTATION, :, ROTATION], contrast)
    return float(np.sqrt(max(variance, 0)))


def _advice(rig: Rig, seen: Array) -> str:
    waiting = np.flatnonzero(rig.trusts < Trust.LOCKED)
    if not len(waiting):
        return ""
    camera = max(waiting.tolist(), key=lambda c: (-rig.trusts[c], rig.cameras[c].uncertainty))
    shared = seen[seen[:, camera]].sum(0) + 0.5 * rig.fixed
    shared[camera] = -1
    first, second = sorted((camera + 1, int(shared.argmax()) + 1))
    return f"walk around where cameras {first} and {second} both see you"
