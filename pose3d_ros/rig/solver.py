"""One solve of the rig from keyframes. A pure function, so that it can run in another process."""

from dataclasses import dataclass, replace

import numpy as np

from pose3d_ros.errors import InputError
from pose3d_ros.geometry import norm
from pose3d_ros.lens import Lens
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig import bundle
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.floor import Floor, find_floor
from pose3d_ros.rig.judging import judge
from pose3d_ros.rig.matching import group
from pose3d_ros.rig.placing import place
from pose3d_ros.rig.samples import Samples, collect, match_sightings
from pose3d_ros.skeleton import ANKLES, TYPICAL_HEIGHT, Array, stature

_PLACING_MOMENTS = 60
_MAX_SAMPLES = 400
_MIN_SAMPLES = 3
_MIN_EXPLAINED = 0.12
"""The share of moments in which a new camera must agree with the others on someone."""


@dataclass(frozen=True)
class Scale:
    """What is known of true sizes, in metres."""

    height: float | None = None
    """Of the person who is seen most."""
    camera_distance: float | None = None
    """Between the first two cameras."""

    def __post_init__(self) -> None:
        for name, value, low, high in (
            ("height", self.height, 0.5, 2.6),
            ("camera distance", self.camera_distance, 0.05, 100),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(f"the {name} must be {low} to {high} metres, not {value:g}")


def solve(rig: Rig, keyframes: Sightings, scale: Scale) -> Rig:
    """The best rig for these keyframes, upright and in metres. Locked cameras move but little."""
    keyframes = keyframes[np.argsort(keyframes.moment, kind="stable")].refocused(rig.focals)
    counts = np.bincount(keyframes.camera, minlength=len(rig.cameras))
    locked = rig.trusts == Trust.LOCKED
    placed, groups = rig, list[list[int]]()
    # The first camera may see only a bystander, so each gets its turn as the start.
    for start in [locked] if locked.any() else np.eye(len(counts), dtype=bool)[counts > 0]:
        candidate, matches = _place_all(_thinned(keyframes, _PLACING_MOMENTS), rig, start)
        if not groups or candidate.fixed.sum() > placed.fixed.sum():
            placed, groups = candidate, matches
        if 2 * placed.fixed.sum() > (counts > 0).sum():
            break
    if placed.fixed.sum() > 1 and (solved := _adjust(placed, keyframes, groups, scale)):
        return solved
    return rig if locked.any() else solve_alone(rig, keyframes, scale)


def _thinned(keyframes: Sightings, limit: int) -> Sightings:
    moments = np.unique(keyframes.moment)
    return keyframes[np.isin(keyframes.moment, moments[:: -(-len(moments) // limit)])]


def _limited(groups: list[list[int]], limit: int) -> list[list[int]]:
    return [groups[i] for i in np.unique(np.linspace(0, len(groups) - 1, limit).astype(int))]


def _place_all(sightings: Sightings, rig: Rig, start: Array) -> tuple[Rig, list[list[int]]]:
    """Add cameras to those in `start`, the best supported first."""
    placed, first, second = start.copy(), [], []
    while True:
        options = []
        for camera in np.flatnonzero(~placed).tolist():
            placement = place(sightings, rig, camera, placed)
            together = np.intersect1d(
                sightings.moment[sightings.camera == camera],
                sightings.moment[placed[sightings.camera]],
            )
            if placement and placement.support > max(_MIN_EXPLAINED * len(together), 1.0):
                options.append((placement.support, camera, placement))
        if not options:
            break
        _, camera, placement = max(options)
        rig = rig.with_camera(
            camera, R_camera_world=placement.R_camera_world, position=placement.position
        )
        placed[camera] = True
        first += placement.first.tolist()
        second += placement.second.tolist()
    for index, each in enumerate(rig.cameras):
        trust = (
            max(each.trust, Trust.PROVISIONAL) if placed[index] else min(each.trust, Trust.LOOSE)
        )
        rig = rig.with_camera(index, trust=trust)
    low, high = np.sort(np.array([first, second], int), axis=0)
    groups = group(sightings.camera, low, high, np.linspace(0, 0.5, len(low)))
    return rig, [rows for rows in groups if len(rows) > 1]


def _adjust(rig: Rig, keyframes: Sightings, groups: list[list[int]], scale: Scale) -> Rig | None:
    """Adjust on the rough matches, then twice more on those that the better cameras allow."""
    start, anchor = rig, int(np.argmax(rig.trusts))
    if len(groups) >= _MIN_SAMPLES:
        samples = collect(
            _thinned(keyframes, _PLACING_MOMENTS), rig, _limited(groups, _MAX_SAMPLES // 4)
        )
        rig = _sized(bundle.adjust(rig, samples, anchor, 12), samples).rig
    for slack, limit in ((1.6, _MAX_SAMPLES // 4), (1.0, _MAX_SAMPLES)):
        keyframes = keyframes.refocused(rig.focals)
        groups, swapped = match_sightings(keyframes, rig, slack)
        if len(groups) < _MIN_SAMPLES:
            return None
        samples = collect(keyframes, rig, _limited(groups, limit), swapped)
        adjusted = _sized(bundle.adjust(rig, samples, anchor, 12), samples)
        rig = adjusted.rig
    rig = judge(adjusted, samples, keyframes, groups)
    if rig.fixed.sum() < 2:
        return None

    factor, source = _scaling(start, rig, adjusted.lengths, scale)
    rig = replace(rig.transformed(np.eye(3), np.zeros(3), factor), scale_source=source)
    return _on_floor(rig, _floor_of(samples, adjusted.joints * factor, triangulated=True))


def _scaling(start: Rig, solved: Rig, lengths: Array, scale: Scale) -> tuple[float, str]:
    """The factor that brings a solved rig to metres, and where it comes from."""
    if scale.camera_distance and solved.fixed[:2].all():
        found = float(norm(solved.positions[1] - solved.positions[0]))
        return scale.camera_distance / found, "camera distance"
    locked = start.trusts == Trust.LOCKED
    if scale.height and not (locked.sum() > 1 and start.scale_source != Rig.scale_source):
        return scale.height / float(stature(lengths[0])), "given height"
    if locked.sum() > 1:
        # Else the room would grow around every child who plays in it.
        old, new = (norm(each.positions[locked].std(0)) for each in (start, solved))
        return float(old / new), start.scale_source
    return 1.0, Rig.scale_source


def _sized(adjusted: bundle.Adjusted, samples: Samples) -> bundle.Adjusted:
    """With people of typical height. Pixels don't hold the scale, and matching needs it right."""
    if (adjusted.rig.trusts == Trust.LOCKED).sum() > 1:
        return adjusted
    worth = np.bincount(samples.person, samples.novelty)
    factor = TYPICAL_HEIGHT / np.exp(np.average(np.log(stature(adjusted.lengths)), weights=worth))
    rig = adjusted.rig.transformed(np.eye(3), np.zeros(3), float(factor))
    return replace(
        adjusted, rig=rig, joints=factor * adjusted.joints, lengths=factor * adjusted.lengths
    )


def _floor_of(samples: Samples, joints: Array, triangulated: bool) -> Floor:
    views = (samples.weights[:, :, ANKLES] > 0.15 * samples.weights.max()).sum(1).min(-1)
    return find_floor(joints, samples.up, views > triangulated, samples.novelty, triangulated)


def _on_floor(rig: Rig, floor: Floor) -> Rig:
    return replace(
        rig.levelled(floor.up, floor.height, int(np.argmax(rig.fixed))),
        floor_is_guess=floor.is_guess,
    )


def solve_alone(rig: Rig, sightings: Sightings, scale: Scale) -> Rig:
    """One camera holds the world: find its tilt, its height and, from a level floor, its lens."""
    seeing = np.bincount(sightings.camera, minlength=len(rig.cameras)) > 0
    anchor = int(np.argmax(seeing * (1 + rig.fixed)))
    for index, camera in enumerate(rig.cameras):
        rig = rig.with_camera(
            index, trust=Trust.PROVISIONAL if index == anchor else min(camera.trust, Trust.LOOSE)
        )
    own, lens = sightings[sightings.camera == anchor], rig.cameras[anchor].lens
    groups = _limited([[row] for row in range(len(own))], _MAX_SAMPLES)
    guess, size = Lens.guess(lens.size), (scale.height or TYPICAL_HEIGHT) / TYPICAL_HEIGHT

    def attempt(candidate: Lens) -> tuple[float, Rig, Floor]:
        trial = rig.with_camera(anchor, lens=candidate)
        refocused = own.refocused(trial.focals)
        samples = collect(replace(refocused, pose=refocused.pose * size), trial, groups)
        floor = _floor_of(samples, samples.joints, triangulated=False)
        # Errors in up and in the lifts' depths are shared by all samples; more don't help.
        evidence = 0.0 if floor.is_guess else min(1.0, 8 / samples.novelty.sum())
        return (
            evidence * floor.misfit + (np.log(candidate.focal[0] / guess.focal[0]) / 0.35) ** 2,
            trial,
            floor,
        )

    settled = lens.measured or len(own) < 20 or seeing.sum() > 1
    focals = guess.focal[0] * np.exp(np.linspace(-0.7, 0.7, 15))
    lenses = (
        [lens]
        if settled
        else [Lens.estimated(lens.size, float(f), guess.centre, 0.0) for f in focals]
    )
    _, rig, floor = min(map(attempt, lenses), key=lambda tried: tried[0])
    advice = "walk around where two cameras see you at once" if len(rig.cameras) > 1 else ""
    source = "given height" if scale.height else Rig.scale_source
    return replace(_on_floor(rig, floor), scale_source=source, advice=advice)


def level_known_rig(rig: Rig, keyframes: Sightings) -> Rig:
    """Stand a calibration from elsewhere on the floor, unless its own frame already does."""
    keyframes = keyframes[np.argsort(keyframes.moment, kind="stable")].refocused(rig.focals)
    groups, swapped = match_sightings(keyframes, rig, 1.5)
    if len(groups) < _MIN_SAMPLES:
        return rig
    samples = collect(keyframes, rig, _limited(groups, _MAX_SAMPLES // 2), swapped)
    adjusted = bundle.adjust(rig, samples, 0, 6, fixed_poses=True)
    rig, floor = adjusted.rig, _floor_of(samples, adjusted.joints, triangulated=True)
    feet = adjusted.joints[:, ANKLES, 2].min(1)
    if floor.up[2] > np.cos(np.radians(10)) and abs(np.median(feet)) < 0.3:
        return replace(rig, floor_is_guess=False)
    return _on_floor(rig, floor)
