"""Poses for this instant alone, for cameras that aren't solved yet or that keep moving."""

import numpy as np

from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.placing import place

_MIN_SUPPORT = 0.15


def place_loose_cameras(rig: Rig, sightings: Sightings) -> Rig:
    """Lay the lifts of each camera that isn't fixed over those of the cameras that are."""
    waiting = sorted(set(sightings.camera[~rig.fixed[sightings.camera]].tolist()))
    placed = rig.fixed.copy()
    if waiting and not placed[sightings.camera].any():
        # Nobody is in a fixed camera's view, so a loose one's last pose has to hold the world.
        placed[max(waiting, key=lambda camera: rig.trusts[camera])] = (
            rig.trusts[waiting] == Trust.LOOSE
        ).any()
    for index in np.array(waiting, int)[~placed[waiting]].tolist():
        camera = rig.cameras[index]
        hint = camera.R_camera_world if camera.trust == Trust.LOOSE else None
        placement = place(sightings, rig, index, placed, hint)
        if placement and placement.support > _MIN_SUPPORT:
            rig = rig.with_camera(
                index,
                R_camera_world=placement.R_camera_world,
                position=placement.position,
                trust=Trust.LOOSE,
            )
            placed[index] = True
    return rig
