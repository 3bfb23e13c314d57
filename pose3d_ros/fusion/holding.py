"""The likeliest place and posture of someone who is there, and whose pose can't be read.

All that is seen of them is a box. Of their last pose and a few plain ones, each tried at several
distances, the one whose outline fits the box best is taken.
"""

import numpy as np

from pose3d_ros.assignment import cheapest_pairs
from pose3d_ros.boxes import clipped, grown, overlap, share_inside
from pose3d_ros.geometry import norm, rotation_about, unit
from pose3d_ros.rig.cameras import Camera
from pose3d_ros.skeleton import BODY, JOINTS, STANDING_HEIGHTS, Array

_HALF_WIDTHS = np.array(
    [0.0, *np.outer([0.03, 0.07, 0.17, 0.22, 0.23, 0.105, 0.11, 0.11], [1, -1]).ravel()]
)
_FORWARD = np.array([0.1, *np.repeat([0.08, 0.0, 0.0, 0.0, 0.05, 0.0, 0.02, 0.0], 2)])
_STANDING = np.column_stack([_FORWARD, _HALF_WIDTHS, STANDING_HEIGHTS])
_FLESH = 0.1
"""Metres from a joint to the outline."""
_LYING = (_STANDING - [0, 0, 0.9]) @ rotation_about(1, np.pi / 2) + [0, 0, _FLESH]
_SEAT = 0.45
"""Metres: the height of a chair or a bed."""
SITTING = _STANDING + np.array([*[[0, 0, -0.4]] * 13, *[[0.4, 0, 0]] * 4])
_HEADINGS = rotation_about(2, np.arange(12) * np.pi / 6)
_POSTURES = np.concatenate(
    [_STANDING @ _HEADINGS[::3], SITTING @ _HEADINGS[::3], _LYING @ _HEADINGS, _LYING @ _HEADINGS]
)
_RAISED = np.repeat([0.0, _SEAT], [20, 12])
_RARITY = np.repeat([0.0, 1.0, 2.0, 4.0], [4, 4, 12, 12])
"""Each posture's cost for a stranger, in squared standard deviations like all costs here."""
_CHANGE, _ON_A_BED, _DROP = 0.5, 1.5, 0.7
"""For someone known: any new posture; a raised one; and metres by which their head may drop."""

# Metres by which a body's outline may pass the box's edge, and by which it may fall short of it.
# Furniture hides legs and sides, and shadows widen a box; but nothing hides only a head.
_PAST = {"top": 0.12, "side": 0.35, "bottom": 0.6}
_SHORT = {"top": 0.2, "side": 0.25, "bottom": 0.2}
_WANDER = 0.45
"""Metres that someone may have moved since they were last read."""
_STEPS = np.linspace(-3, 3, 11) * _WANDER
_ANY_DISTANCE = np.geomspace(0.7, 15, 24)
_IN_VIEW = 0.7
"""The share of its joints that must be in the image for a box to show a new posture."""
_FITS = 0.15
_NORMALS = np.array([[-1.0, 0], [0, -1], [1, 0], [0, 1]])


def outlines(camera: Camera, joints: Array) -> Array:
    """The boxes (..., 4) in which bodies (..., 17, 3) appear, not clipped to the image."""
    local = camera.from_world(joints)
    pixels, depth = camera.lens.project(local), np.maximum(local[..., 2:], 0.2)
    flesh = _FLESH * camera.lens.focal[0] / depth
    return np.concatenate([(pixels - flesh).min(-2), (pixels + flesh).max(-2)], -1)


def bottom_edge(camera: Camera) -> int:
    """Which of a box's four edges faces the floor."""
    return int(np.argmin(_NORMALS @ camera.R_camera_world[:2, 2]))


def owners(camera: Camera, boxes: Array, bodies: Array) -> dict[int, int]:
    """Box to body, for boxes (H, 4) and bodies (P, 17, 3) that this camera may be showing."""
    known = clipped(outlines(camera, bodies), camera.lens.size)
    fits = overlap(boxes[:, None], known) + share_inside(boxes[:, None], grown(known, 0.25)) / 2
    return cheapest_pairs(-fits, -_FITS)


def place_in_box(
    camera: Camera,
    box: Array,
    floor: float,
    size: float,
    last: Array | None,
    may_change: bool = True,
) -> Array:
    """Joints (17, 3) for whoever is in `box`, whose `last` read pose may be known."""
    poses = size * _POSTURES + np.outer(floor + _RAISED, [0, 0, 1])[:, None]
    costs = _RARITY
    sight = unit(camera.lens.rays((box[:2] + box[2:]) / 2)) @ camera.R_camera_world
    bearing, origin = unit(sight * [1, 1, 0]), camera.position * [1, 1, 0]
    if last is None:
        places, moves = origin + _ANY_DISTANCE[:, None] * bearing, np.zeros(len(_ANY_DISTANCE))
    else:
        was = last[BODY].mean(0) * [1, 1, 0]
        drops = (last[:, 2].max() - poses[..., 2].max(-1)) / _DROP
        poses = np.concatenate([[last - was], poses[: len(poses) * may_change]])
        costs = np.append(0, _CHANGE + _ON_A_BED * (_RAISED > 0) + drops**2)[: len(poses)]
        places = origin + np.maximum(norm(was - origin) + _STEPS, 0)[:, None] * bearing
        places = np.vstack([was, places])
        moves = (norm(places - was) / _WANDER) ** 2
    bodies = poses[:, None] + places[:, None]

    metres = norm(bodies[..., BODY, :].mean(-2) - camera.position) / camera.lens.focal[0]
    past = (
        (clipped(outlines(camera, bodies), camera.lens.size) - box)
        * [-1, -1, 1, 1]
        * metres[..., None]
    )
    edges = np.roll(["bottom", "side", "top", "side"], bottom_edge(camera)).tolist()
    spread = np.where(past > 0, [_PAST[edge] for edge in edges], [_SHORT[edge] for edge in edges])
    total = ((past / spread) ** 2).sum(-1) + costs[:, None] + moves
    unseen = camera.project(bodies[1:])[1].sum(-1) < _IN_VIEW * JOINTS
    total[1:][unseen & (last is not None or (_RARITY[1:, None] > 1))] = np.inf
    return bodies[np.unravel_index(total.argmin(), total.shape)]
