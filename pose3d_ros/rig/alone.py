"""One camera holds the world: its tilt, its height and, from a level floor, its lens."""

from dataclasses import replace

import numpy as np

from pose3d_ros.geometry import norm, rotation_from_vector, unit
from pose3d_ros.lens import Lens
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.floor import Floor, Gravity, find_floor, stands
from pose3d_ros.rig.samples import collect, spread_over
from pose3d_ros.rig.scale import Scale
from pose3d_ros.skeleton import ANKLE_HEIGHT, ANKLES, TYPICAL_HEIGHT, Array

_SAMPLES = 200
_FOCAL_SPREAD = 0.35
"""Of the logarithm, around a typical lens."""
_FOCALS = np.exp(np.linspace(-2, 2, 15) * _FOCAL_SPREAD)
_MOST_WORTH = 8
"""Errors in up and in the lifts' depths are shared by all samples, so more don't help."""
_MIN_ROWS = 20
_SIZE_SPREAD, _PITCH_SPREAD = {False: 0.1, True: 0.03}, np.radians(3)
"""How well size is known, by whether a height is given; and pitch, from the lifts."""
_SIZES = (0.55, 1.3)
"""Of people, over the typical, that a given camera height can be taken to mean."""
_TILT = np.radians(5.0)
"""Lifts that lean this far show a tilt, if the feet have left the floor to match."""
_PLAIN_ROLL, _PLAIN_PITCH = np.radians([7.0, 12.0])
"""Those of someone who walks show one regardless."""
_WALK = 0.5
_OFF_THE_FLOOR = 0.2
_MIN_WITNESSES = 8
_CLEAR = 0.6


def has_tilted(rig: Rig, recent: Sightings) -> bool:
    """Whether those who have just stood clearly in a lone camera's view all lean the same way."""
    index = int(np.argmax(rig.fixed))
    own = recent[
        (recent.camera == index)
        & (recent.clarity > _CLEAR)
        & (recent.keypoints[:, ANKLES, 2] > 0).all(-1)
    ]
    own = own[stands(own.pose, own.up)].refocused(rig.focals)
    if len(own) < _MIN_WITNESSES:
        return False
    old, new = rig.rotations[index][:, 2], unit(np.median(own.up, 0))
    # Someone who has lain down is still taken for upright at times.
    if not _TILT < (lean := np.percentile((own.up - old) @ unit(new - old), 20)) < np.pi / 4:
        return False
    feet = own.pose[:, ANKLES] * (rig.body_size or 1.0)
    before, after = (
        abs(np.median((feet @ up).min(1)) + rig.positions[index, 2] - ANKLE_HEIGHT)
        for up in (old, new)
    )
    plain = np.interp(abs(unit(new - old)[2]), [0, 1], [_PLAIN_ROLL, _PLAIN_PITCH])
    walks = norm(np.ptp(own.centre, axis=0)) > _WALK
    return bool((walks and lean > plain) or before > max(_OFF_THE_FLOOR, 1.5 * after))


def solve_alone(
    rig: Rig, sightings: Sightings, scale: Scale, gravity: Gravity | None = None
) -> Rig:
    """The first camera that sees someone, or the one that holds the world already."""
    seeing = np.bincount(sightings.camera, minlength=len(rig.cameras)) > 0
    anchor = int(np.argmax(seeing * (1 + rig.fixed)))
    for index, camera in enumerate(rig.cameras):
        rig = rig.with_camera(
            index, trust=Trust.PROVISIONAL if index == anchor else min(camera.trust, Trust.LOOSE)
        )
    own, lens = sightings[sightings.camera == anchor], rig.cameras[anchor].lens
    groups = spread_over([[row] for row in range(len(own))], _SAMPLES)
    guess, size = Lens.guess(lens.size), (scale.height or TYPICAL_HEIGHT) / TYPICAL_HEIGHT
    novelty = collect(own, rig, groups).novelty

    def attempt(candidate: Lens) -> tuple[float, Rig, Floor]:
        trial = rig.with_camera(anchor, lens=candidate)
        refocused = own.refocused(trial.focals)
        samples = collect(
            replace(refocused, pose=refocused.pose * size), trial, groups, novelty=novelty
        )
        floor = find_floor(trial, samples, samples.joints, False, gravity)
        evidence = 0.0 if floor.is_guess else min(1.0, _MOST_WORTH / samples.worth.sum())
        prior = (np.log(candidate.focal[0] / guess.focal[0]) / _FOCAL_SPREAD) ** 2
        return evidence * floor.misfit + prior, trial, floor

    settled = lens.measured or len(own) < _MIN_ROWS or seeing.sum() > 1
    lenses = [
        Lens.estimated(lens.size, float(f), guess.centre, 0.0) for f in guess.focal[0] * _FOCALS
    ]
    _, rig, floor = min(map(attempt, [lens] if settled else lenses), key=lambda tried: tried[0])
    feet = rig.cameras[anchor].from_world(floor.feet)
    rig = replace(
        floor.under(rig),
        scale_source="given height" if scale.height else Rig.scale_source,
        advice="let two cameras see you at once" if len(rig.cameras) > 1 else "",
        body_size=size,
    )
    if not scale.camera_height or anchor:
        return rig
    return _at_height(
        rig, scale.camera_height, rig.cameras[0].to_world(feet), gravity is None, scale
    )


def _at_height(rig: Rig, height: float, feet: Array, may_tilt: bool, scale: Scale) -> Rig:
    """Raise the first camera, with these feet kept on the floor.

    Either the people are of another size or the camera has another pitch: each gives way as far as
    it is uncertain. With no feet seen, the height only says where the floor is.
    """
    camera, size = rig.cameras[0], rig.body_size or 1.0
    if not rig.floor_is_guess and (found := camera.position[2]) > 0:
        reach = max(float(norm(feet[:2])), 1e-3)
        by_size, by_pitch = (
            _SIZE_SPREAD[bool(scale.height)] ** 2,
            may_tilt * (_PITCH_SPREAD * reach / found) ** 2,
        )
        factor = (
            np.clip(size * (height / found) ** (by_size / (by_size + by_pitch)), *_SIZES) / size
        )
        angle = np.arcsin(min(height / (factor * np.hypot(reach, found)), 1)) - np.arctan2(
            found, reach
        )
        turn = rotation_from_vector(may_tilt * angle * np.array([-feet[1], feet[0], 0]) / reach)
        rig = replace(
            rig.with_camera(0, R_camera_world=camera.R_camera_world @ turn.T),
            body_size=float(size * factor),
            scale_source="camera height",
        )
    return replace(
        rig.with_camera(0, position=np.array([0.0, 0.0, height])),
        floor_is_guess=False,
        floor_is_given=True,
    )
