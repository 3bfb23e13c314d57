"""Taking up a better rig without moving the world or making skeletons jump."""

from dataclasses import replace

import numpy as np

from pose3d_ros.geometry import nearest_rotation, rotation_about
from pose3d_ros.lens import Lens
from pose3d_ros.rig.cameras import FOREIGN, Rig, Trust


def hold_frame(solved: Rig, before: Rig) -> Rig:
    """`solved`, turned and slid along the floor until the first locked camera is where it was.

    A floor that was measured isn't given up for one that is a guess.
    """
    holder = int(np.argmax(before.trusts == Trust.LOCKED))
    old, new = before.cameras[holder], solved.cameras[holder]
    turn = old.R_camera_world.T @ new.R_camera_world
    if before.scale_source == FOREIGN or (solved.floor_is_guess and not before.floor_is_guess):
        held = solved.transformed(turn, old.position - turn @ new.position)
        return replace(held, floor_is_guess=before.floor_is_guess, floor_height=before.floor_height)
    turn = rotation_about(2, float(np.arctan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])))
    return solved.transformed(turn, (old.position - turn @ new.position) * [1, 1, 0])


def blend(start: Rig, end: Rig, share: float) -> Rig:
    """Cameras fixed in both rigs move part of the way; newly fixed ones arrive at once."""
    cameras = []
    for a, b in zip(start.cameras, end.cameras, strict=True):
        if b.trust < Trust.PROVISIONAL:
            cameras.append(replace(a, trust=min(a.trust, Trust.LOOSE)))
        elif a.trust < Trust.PROVISIONAL or share >= 1:
            cameras.append(b)
        else:
            rotation = nearest_rotation(
                a.R_camera_world + share * (b.R_camera_world - a.R_camera_world)
            )
            position = a.position + share * (b.position - a.position)
            cameras.append(
                replace(
                    b,
                    R_camera_world=rotation,
                    position=position,
                    lens=_blend_lens(a.lens, b.lens, share),
                )
            )
    return replace(end, cameras=tuple(cameras))


def _blend_lens(a: Lens, b: Lens, share: float) -> Lens:
    if b.measured:
        return b
    start, end = (
        np.array([lens.focal[0], *lens.centre, *(lens.distortion[:1] or [0])]) for lens in (a, b)
    )
    focal, x, y, k1 = (start + share * (end - start)).tolist()
    return Lens.estimated(b.size, focal, (x, y), k1)
