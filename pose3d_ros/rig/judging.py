"""How far a solved camera can be trusted. A fine residual alone proves nothing."""

from dataclasses import replace

import numpy as np

from pose3d_ros.rig.bundle import LOG_FOCAL, ROTATION, Adjusted
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.samples import Samples, coverage
from pose3d_ros.skeleton import ANKLES, Array

_USABLE_MISS = 0.055
"""Metres at the person, as a median. Past this, merged lifts do better than the camera's rays."""
_LOCK_MISS = 0.04
_LOCK_ROTATION = np.radians(1.75)
_LOCK_FOCAL = 0.075
_LOCK_COVERAGE = {False: 0.45, True: 0.25}
"""Metres, by whether the lens is measured. Errors on someone who stays put never average out."""
_LOCK_SAMPLES = 7.0
_USABLE_AGREEMENT, _LOCK_AGREEMENT = 0.2, 0.6


def judge(adjusted: Adjusted, samples: Samples, agreement: Array) -> Rig:
    """The adjusted rig, with each camera's trust and with advice on what is missing.

    `agreement` (C,) is on moments that the cameras weren't fitted to.
    """
    rig, seen = adjusted.rig, samples.weights.max(-1) > 0
    solved = rig.fixed & seen.any(0)
    covered = coverage(samples, adjusted.joints)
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
        determined = (
            residual < _LOCK_MISS
            and agreement[index] > _LOCK_AGREEMENT
            and uncertainty < _LOCK_ROTATION
            and adjusted.covariance[index, LOG_FOCAL, index, LOG_FOCAL] < _LOCK_FOCAL**2
            and covered[index] > _LOCK_COVERAGE[rig.lenses[index].measured]
            and samples.novelty.max(1) @ seen[:, index] > _LOCK_SAMPLES
        )
        if trust != Trust.LOCKED:
            usable = residual < _USABLE_MISS and agreement[index] > _USABLE_AGREEMENT
            trust = Trust.LOCKED if determined else Trust.PROVISIONAL if usable else Trust.LOOSE
        uncertainty = np.inf if rig.cameras[index].is_loaded else uncertainty
        rig = rig.with_camera(index, trust=trust, uncertainty=uncertainty, residual=residual)
    if (rig.trusts == Trust.LOCKED).sum() == 1:
        rig = rig.with_camera(int(rig.trusts.argmax()), trust=Trust.PROVISIONAL)
    return replace(rig, advice=_advice(rig, samples))


def _rotation_spread(covariance: Array, camera: int, solved: Array) -> float:
    """Radians, against the mean of the other solved cameras."""
    contrast = -1.0 * solved / max(solved.sum() - 1, 1)
    contrast[camera] = 1
    variance = np.einsum("a,aibi,b->", contrast, covariance[:, ROTATION, :, ROTATION], contrast)
    return float(np.sqrt(max(variance, 0)))


def _advice(rig: Rig, samples: Samples) -> str:
    seen = samples.weights.max(-1) > 0
    waiting = np.flatnonzero(rig.trusts < Trust.LOCKED)
    if not len(waiting):
        return ""
    camera = max(waiting.tolist(), key=lambda c: (-rig.trusts[c], rig.cameras[c].uncertainty))
    shared = seen[seen[:, camera]].sum(0) + 0.5 * rig.fixed
    shared[camera] = -1
    first, second = sorted((camera + 1, int(shared.argmax()) + 1))
    if not samples.confidence[:, :, ANKLES].any((1, 2)).mean() > 0.5:
        return (
            f"sweep both hands slowly through all that cameras {first} and {second} both see, near "
            "and far; if there is room, step back and to each side. A CameraInfo helps most"
        )
    return f"walk around where cameras {first} and {second} both see you"
