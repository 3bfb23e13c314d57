"""Where the cameras roughly are: several starts, each judged on moments that it wasn't fitted to.

The present rig is always a candidate, and another must be clearly better to replace it.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from pose3d_ros.lens import Lens
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig import bundle
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.evidence import Evidence, Support
from pose3d_ros.rig.matching import group
from pose3d_ros.rig.placing import Placement, placements
from pose3d_ros.rig.samples import MIN_SAMPLES, Samples, collect, match_sightings, spread_over
from pose3d_ros.skeleton import TYPICAL_HEIGHT, Array, stature

_MOMENTS, _ROWS = 60, 1500
_SAMPLES, _ITERATIONS = 40, 7
"""Of a trial: enough to tell a right start from a wrong one."""
_STARTS, _RIVALS = 3, 3
_AGREED = 0.8
"""A camera whose sightings are confirmed this often needs no other start."""
_VAGUE = np.radians(3)
"""A rig that is less sure than this may agree with all that is seen and yet be wrong."""
_CLEAR_GAIN = 0.05
_MIN_EXPLAINED = 0.1
"""The share of a camera's worth that a pose must explain to be tried."""


@dataclass(frozen=True)
class Candidate:
    """A rig, and how it does on the held-out moments."""

    rig: Rig
    support: Support

    def or_better(self, rival: "Candidate", camera: int | slice = slice(None)) -> "Candidate":
        """The rival only if it gains a clear share of what the cameras that it moves explain."""
        gain = rival.support.score.sum() - self.support.score.sum()
        return rival if gain > _CLEAR_GAIN * self.support.score[camera].sum() else self


def search(rig: Rig, evidence: Evidence) -> Candidate:
    """Locked cameras stay, and the others are placed among them."""
    fit, held = evidence.thinned(_MOMENTS, _ROWS).split()
    worth = np.bincount(fit.sightings.camera, fit.worth, len(rig.cameras))

    def tried(start: Rig, groups: list[list[int]] | None = None) -> Candidate:
        refined = _refined(start, fit.sightings, groups)
        return Candidate(refined, held.support(refined))

    def doubted(candidate: Candidate) -> list[int]:
        agreement = candidate.support.agreement
        open_ = (agreement < _AGREED) & (worth > 0) & (rig.trusts < Trust.LOCKED)
        return sorted(np.flatnonzero(open_).tolist(), key=lambda camera: agreement[camera])

    best = Candidate(rig, held.support(rig))
    if doubted(best):
        best = best.or_better(tried(rig))
    vague = max(camera.uncertainty for camera in rig.cameras) > _VAGUE
    if (doubted(best) or vague) and not (rig.trusts == Trust.LOCKED).any():
        for first in np.argsort(-worth, kind="stable")[
            : min(_STARTS, (worth > 0).sum() - 1)
        ].tolist():
            best = best.or_better(tried(*_place_all(fit, rig, first)))
            if len(doubted(best)) < max(1, (worth > 0).sum() / 2):
                break
    for camera in doubted(best):
        others = (
            _unfixed(best.rig, camera)
            if rig.fixed[camera]
            else best.rig.with_camera(
                camera, lens=rig.lenses[camera], trust=rig.cameras[camera].trust
            )
        )
        sightings = fit.sightings.refocused(others.focals)
        known = [
            pair
            for rows in match_sightings(sightings, others, 1.0)[0]
            for pair in itertools.pairwise(rows)
        ]
        for placement in _plausible(sightings, fit.worth, others, camera)[:_RIVALS]:
            if camera in doubted(best):
                pairs = [*known, *zip(placement.first, placement.second, strict=True)]
                best = best.or_better(
                    tried(_put(others, camera, placement), _grouped(sightings, pairs)), camera
                )
    return best


def _unfixed(rig: Rig, camera: int) -> Rig:
    """A wrong pose bends the lens to suit it, so that goes too."""
    lens, trust = rig.cameras[camera].lens, min(rig.cameras[camera].trust, Trust.LOOSE)
    return rig.with_camera(
        camera, lens=lens if lens.measured else Lens.guess(lens.size), trust=trust
    )


def _put(rig: Rig, camera: int, placement: Placement) -> Rig:
    return rig.with_camera(
        camera,
        R_camera_world=placement.R_camera_world,
        position=placement.position,
        trust=Trust.PROVISIONAL,
    )


def _plausible(sightings: Sightings, worth: Array, rig: Rig, camera: int) -> list[Placement]:
    together = np.isin(sightings.moment, sightings.moment[rig.fixed[sightings.camera]])
    least = _MIN_EXPLAINED * worth[together & (sightings.camera == camera)].sum()
    return [
        each
        for each in placements(sightings, rig, camera, rig.fixed, worth)
        if each.support > least
    ]


def _grouped(sightings: Sightings, pairs: list[tuple[int, int]]) -> list[list[int]]:
    """From pairs of rows, the surest first."""
    low, high = np.sort(np.array(pairs, int).reshape(-1, 2), axis=1).T
    groups = group(sightings.camera, low, high, np.linspace(0, 0.5, len(low)))
    return [rows for rows in groups if len(rows) > 1]


def _place_all(evidence: Evidence, rig: Rig, first: int) -> tuple[Rig, list[list[int]]]:
    """From nothing: add cameras to the `first`, the best supported first."""
    for camera in range(len(rig.cameras)):
        rig = _unfixed(rig, camera)
    rig, pairs = rig.with_camera(first, trust=Trust.PROVISIONAL), list[tuple[int, int]]()
    sightings = evidence.sightings.refocused(rig.focals)
    while options := [
        (each.support, camera, each)
        for camera in np.flatnonzero(~rig.fixed).tolist()
        for each in _plausible(sightings, evidence.worth, rig, camera)[:1]
    ]:
        _, camera, placement = max(options)
        rig = _put(rig, camera, placement)
        pairs += zip(placement.first, placement.second, strict=True)
    return rig, _grouped(sightings, pairs)


def _refined(rig: Rig, sightings: Sightings, groups: list[list[int]] | None) -> Rig:
    """Adjust on the rough matches, if given, and then on those that the cameras themselves give."""
    if groups and len(groups) >= MIN_SAMPLES:
        samples = collect(sightings.refocused(rig.focals), rig, spread_over(groups, _SAMPLES))
        rig = adjust_sized(rig, samples, _ITERATIONS, timing=False).rig
    sightings = sightings.refocused(rig.focals)
    groups, swapped = match_sightings(sightings, rig, 1.6)
    if len(groups) < MIN_SAMPLES:
        return rig
    samples = collect(sightings, rig, spread_over(groups, _SAMPLES), swapped)
    return adjust_sized(rig, samples, _ITERATIONS, timing=False).rig


def adjust_sized(rig: Rig, samples: Samples, iterations: int, timing: bool) -> bundle.Adjusted:
    """With people of typical height. Pixels don't hold the scale, and matching needs it right."""
    adjusted = bundle.adjust(rig, samples, int(np.argmax(rig.trusts)), iterations, timing=timing)
    if (rig.trusts == Trust.LOCKED).sum() > 1:
        return adjusted
    worth = np.bincount(samples.person, samples.worth)
    factor = TYPICAL_HEIGHT / np.exp(np.average(np.log(stature(adjusted.lengths)), weights=worth))
    rig = adjusted.rig.transformed(np.eye(3), np.zeros(3), float(factor))
    return replace(
        adjusted, rig=rig, joints=factor * adjusted.joints, lengths=factor * adjusted.lengths
    )
