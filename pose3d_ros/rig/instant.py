"""Poses for this instant alone, for cameras that aren't solved yet or that keep moving."""

import numpy as np

from pose3d_ros.geometry import unit
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.cameras import Camera, Rig, Trust
from pose3d_ros.rig.placing import placements
from pose3d_ros.skeleton import ANKLE_HEIGHT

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
        options = placements(sightings, rig, index, placed, np.ones(len(sightings)), hint)
        if options and (placement := options[0]).support > _MIN_SUPPORT:
            rig = rig.with_camera(
                index,
                R_camera_world=placement.R_camera_world,
                position=placement.position,
                trust=Trust.LOOSE,
            )
            placed[index] = True
    for index in waiting:
        if rig.trusts[index] == Trust.UNPLACED:
            rig = _stood_up(rig, index, sightings[sightings.camera == index])
    return rig


def _stood_up(rig: Rig, index: int, own: Sightings) -> Rig:
    """With nothing to say where a camera is, its people at least stand upright on the floor."""
    up = unit(own.up.sum(0))
    bare = Rig((Camera("", R_camera_world=np.eye(3), position=np.zeros(3)),))
    floor = float((own.pose @ up).min()) - ANKLE_HEIGHT - rig.floor_height
    (camera,) = bare.levelled(up, floor, 0).cameras
    return rig.with_camera(index, R_camera_world=camera.R_camera_world, position=camera.position)
