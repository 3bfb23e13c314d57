"""What real rooms do to a simulated one: chairs, sitters, slow cameras, dropouts and falls."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pose3d_ros.boxes import within
from pose3d_ros.fusion.holding import SITTING, outlines
from pose3d_ros.geometry import rotation_about
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.skeleton import ANKLES, KNEES, Array, pelvis
from pose3d_ros.training.motion import RATE
from pose3d_ros.training.rooms import Room, observe, random_people, random_rig
from pose3d_ros.training.walks import facing, to_steps
from pose3d_ros.views import View, ViewSet

_DOUBTFUL = 0.6
"""The share of the usual confidence that is left to a chair or a half-hidden sitter."""
_FALL_SECONDS = 0.7
_UNREADABLE_TILT = np.radians(50)


def side_by_side(joints: Array, gap: float = 0.65) -> Array:
    """A walker (T, 1, 17, 3), and a companion of the same gait who keeps beside them."""
    own = joints[:, 0]
    poses = np.roll(to_steps(own)[0], len(own) // 3, 0) @ rotation_about(2, -facing(own))
    return np.stack([own, poses + pelvis(own)[:, None] * [1, 1, 0] + [0, gap, 0]], 1)


def with_sitter(rng: np.random.Generator, room: Room, cameras: int, flicker: float = 0.0) -> Room:
    """One more body, still and poorly read, that so many cameras see. A chair's pose flickers."""
    place = np.append(rng.uniform(-1.8, 1.8, 2), 0)
    body = SITTING @ rotation_about(2, rng.uniform(0, 2 * np.pi)) + place
    joints = np.tile(body, (len(room.joints), 1, 1, 1))
    keypoints = observe(rng, room.rig, joints, level=1.5).keypoints
    keypoints[..., 2] *= _DOUBTFUL
    keypoints[..., KNEES + ANKLES, :] *= flicker > 0
    keypoints[:, rng.permutation(len(room.rig.cameras))[cameras:]] = 0
    seconds = (room.stamps + rng.random()).astype(int)
    keypoints[(rng.random(seconds.max() + 1) < flicker)[seconds]] = 0
    return Room(
        room.rig,
        np.concatenate([room.joints, joints], 1),
        np.concatenate([room.keypoints, keypoints], 2),
    )


def fall(rng: np.random.Generator, rig: Rig, joints: Array, start: float) -> list[ViewSet]:
    """The one person in `joints` topples backward. Halfway down, only their box is seen."""
    frame = round(start * RATE)
    tilts = np.clip((np.arange(len(joints)) - frame) / RATE / _FALL_SECONDS, 0, 1) ** 2 * np.pi / 2
    turn, feet = rotation_about(2, facing(joints[frame, 0])), pelvis(joints[frame, 0]) * [1, 1, 0]
    fallen = (joints[frame] - feet) @ turn @ rotation_about(1, tilts[frame:, None]) @ turn.T + feet
    fallen[..., 2] = np.maximum(fallen[..., 2] + 0.1 * np.sin(tilts[frame:, None, None]), 0.05)
    room = observe(rng, rig, np.concatenate([joints[:frame], fallen]))
    room.keypoints[unreadable := tilts > _UNREADABLE_TILT] = 0
    sets = list(room.view_sets())
    for t in np.flatnonzero(unreadable).tolist():
        boxes = (within(outlines(c, room.joints[t]), c.lens.size) for c in rig.cameras)
        views = (
            view and replace(view, held=b) for view, b in zip(sets[t].views, boxes, strict=True)
        )
        sets[t] = ViewSet(sets[t].stamp, tuple(views))
    return sets


def slowed(rng: np.random.Generator, sets: Sequence[ViewSet], every: int = 3) -> list[ViewSet]:
    """At a lower rate, with each picture taken up to a frame before or after its stamp."""

    def view(t: int, camera: int) -> View | None:
        taken = sets[t + int(rng.integers(-1, 2))].views[camera]
        return taken and replace(taken, stamp=sets[t].stamp)

    cameras = range(len(sets[0].views))
    return [
        ViewSet(sets[t].stamp, tuple(view(t, c) for c in cameras))
        for t in range(1, len(sets) - 1, every)
    ]


def with_dropout(
    sets: Sequence[ViewSet], camera: int, start: float, seconds: float, dead: bool
) -> list[ViewSet]:
    """For a while a camera gives no frames, if `dead`, or else sees nobody."""

    def view(index: int, own: View | None, stamp: float) -> View | None:
        if own is None or index != camera or not 0 <= stamp - start < seconds:
            return own
        return None if dead else View(own.stamp, own.size, own.keypoints[:0])

    return [
        ViewSet(s.stamp, tuple(view(c, v, s.stamp) for c, v in enumerate(s.views))) for s in sets
    ]


def faulty_room(
    rng: np.random.Generator, walks: Sequence[Array], seconds: float
) -> tuple[Rig, list[ViewSet]]:
    """Two to four cameras in step, each fault by chance, and up to three dropouts."""
    rig = random_rig(
        rng, [0.0, rng.uniform(0.8, 2.3)] if rng.random() < 0.2 else int(rng.integers(3, 5))
    )
    kind = rng.choice(["walker", "pair", "fall"], p=[0.45, 0.4, 0.15])
    joints = random_people(rng, walks, 1, seconds, 1.2 if kind == "pair" else 1.8)
    if kind == "fall":
        sets = fall(rng, rig, joints, rng.uniform(0.2, 0.8) * seconds)
    else:
        room = observe(rng, rig, side_by_side(joints) if kind == "pair" else joints)
        for _ in range(rng.integers(3)):
            room = with_sitter(rng, room, 1, flicker=0.4)
        sets = list((with_sitter(rng, room, 2) if rng.random() < 0.4 else room).view_sets())
    sets = slowed(rng, sets) if rng.random() < 0.6 else sets
    for _ in range(rng.integers(4)):
        camera, start = int(rng.integers(len(rig.cameras))), rng.uniform(-1, seconds - 1)
        sets = with_dropout(sets, camera, start, rng.uniform(0.5, 6), rng.random() < 0.4)
    return rig, sets
