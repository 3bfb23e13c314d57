"""One solve of the rig from keyframes. A pure function, so that it can run in another process."""

from dataclasses import replace

import numpy as np

from pose3d_ros.geometry import norm
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig import bundle
from pose3d_ros.rig.alone import solve_alone
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.evidence import Evidence
from pose3d_ros.rig.floor import Gravity, find_floor
from pose3d_ros.rig.judging import judge
from pose3d_ros.rig.samples import MIN_SAMPLES, Samples, collect, match_sightings, spread_over
from pose3d_ros.rig.scale import Scale
from pose3d_ros.rig.search import adjust_sized, search
from pose3d_ros.rig.triangulating import triangulate
from pose3d_ros.skeleton import ANKLE_HEIGHT, ANKLES, Array, bone_lengths, stature

_MOMENTS, _ROWS = 300, 3000
_SAMPLES = (60, 400)
_SAMPLES_PER_WORTH = 4
"""More samples than this for each independent sighting only repeat each other."""
_ITERATIONS = 12
_OWN_FLOOR = (np.radians(10), 0.3)
"""A given frame stands on the floor if it is within this angle and these metres of it."""


def solve(rig: Rig, keyframes: Sightings, scale: Scale, gravity: Gravity | None = None) -> Rig:
    """The best rig for these keyframes, upright and in metres. Locked cameras move but little."""
    evidence = Evidence.of(keyframes).shared()
    if len(evidence):
        found = search(rig, evidence)
        if samples := _matched(found.rig, evidence, 1.0):
            adjusted = adjust_sized(found.rig, samples, _ITERATIONS, timing=True)
            solved = judge(adjusted, samples, found.support.agreement)
            if solved.fixed.sum() > 1:
                floor = find_floor(solved, samples, adjusted.joints, True, gravity)
                held = _held_scale(rig, solved, samples)
                solved = floor.under(solved)
                factor, source = _scaling(rig, solved, adjusted.lengths, scale, held)
                solved = replace(
                    solved.transformed(np.eye(3), np.zeros(3), factor), scale_source=source
                )
                return _on_given_floor(solved, scale.camera_height)
    return (
        rig if (rig.trusts == Trust.LOCKED).any() else solve_alone(rig, keyframes, scale, gravity)
    )


def _matched(rig: Rig, evidence: Evidence, slack: float) -> Samples | None:
    evidence = evidence.thinned(_MOMENTS, _ROWS)
    sightings = evidence.sightings.refocused(rig.focals)
    groups, swapped = match_sightings(sightings, rig, slack)
    if len(groups) < MIN_SAMPLES:
        return None
    worth = np.array([evidence.worth[rows].max() for rows in groups])
    limit = int(np.clip(_SAMPLES_PER_WORTH * worth.sum(), *_SAMPLES))
    return collect(sightings, rig, spread_over(groups, limit, worth), swapped)


def _scaling(
    start: Rig, solved: Rig, lengths: Array, scale: Scale, held: float | None
) -> tuple[float, str]:
    """The factor that brings a levelled rig to metres, and where it comes from."""
    if scale.camera_distance and solved.fixed[:2].all():
        found = float(norm(solved.positions[1] - solved.positions[0]))
        return scale.camera_distance / found, "camera distance"
    if (
        scale.camera_height
        and solved.fixed[0]
        and not solved.floor_is_guess
        and solved.positions[0, 2] > 0
    ):
        return scale.camera_height / float(solved.positions[0, 2]), "camera height"
    if scale.height and not (held and start.scale_source != Rig.scale_source):
        return scale.height / float(stature(lengths[0])), "given height"
    if held:
        return held, start.scale_source
    return 1.0, Rig.scale_source


def _on_given_floor(rig: Rig, camera_height: float | None) -> Rig:
    """At a desk no feet show the floor, but the first camera's height does."""
    if not (camera_height and rig.floor_is_guess and rig.fixed[0]):
        return rig
    raised = rig.transformed(np.eye(3), np.array([0, 0, camera_height - rig.positions[0, 2]]))
    return replace(raised, floor_is_guess=False, floor_is_given=True)


def _held_scale(start: Rig, solved: Rig, samples: Samples) -> float | None:
    """The factor that keeps a locked room's size, which else would grow around every child.

    A longer lens stands further back, so what is kept is the size that the same pixels give.
    """
    locked = np.flatnonzero(start.trusts == Trust.LOCKED).tolist()
    if len(locked) < 2:
        return None
    if all(start.cameras[c].is_loaded for c in locked):
        return float(norm(start.positions[locked].std(0)) / norm(solved.positions[locked].std(0)))
    confidence = samples.confidence * (start.trusts == Trust.LOCKED)[:, None]
    keypoints = np.concatenate([samples.pixels, confidence[..., None]], -1)
    old, new = (bone_lengths(triangulate(each, keypoints)) for each in (start, solved))
    ratios = (old / new)[np.isfinite(old)]
    return float(np.median(ratios)) if len(ratios) else 1.0


def level_known_rig(rig: Rig, keyframes: Sightings, gravity: Gravity | None = None) -> Rig:
    """Stand a calibration from elsewhere on the floor, unless its own frame already does."""
    if not (samples := _matched(rig, Evidence.of(keyframes), 1.5)):
        return rig
    adjusted = bundle.adjust(rig, samples, 0, 6, fixed_poses=True)
    rig, floor = adjusted.rig, find_floor(rig, samples, adjusted.joints, True, gravity)
    feet = float(np.median(adjusted.joints[:, ANKLES, 2].min(1)))
    if floor.up[2] > np.cos(_OWN_FLOOR[0]) and abs(feet) < _OWN_FLOOR[1]:
        return replace(
            rig, floor_is_guess=floor.is_guess, floor_height=min(feet - ANKLE_HEIGHT, 0.0)
        )
    return floor.under(rig)
