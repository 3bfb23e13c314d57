"""Long motions that stay in a room, stitched from short clips."""

from collections.abc import Sequence

import numpy as np

from pose3d_ros.geometry import norm, rotation_about
from pose3d_ros.skeleton import BODY, HIPS, SHOULDERS, Array, pelvis
from pose3d_ros.training.motion import RATE

_FADE = 8
_LONGEST_TAKE = 6 * int(RATE)
_TURN_RATE = 2.2 / RATE


def facing(joints: Array) -> Array:
    """Radians from the x axis to where bodies (..., 17, 3) face."""
    left = (joints[..., [HIPS[0], SHOULDERS[0]], :] - joints[..., [HIPS[1], SHOULDERS[1]], :]).sum(
        -2
    )
    return np.arctan2(-left[..., 0], left[..., 1])


def to_steps(joints: Array) -> tuple[Array, Array]:
    """As poses (T, 17, 3) that face x over the origin, and moves (T, 3): forward, left, turn."""
    angle, root = np.unwrap(facing(joints)), pelvis(joints) * [1, 1, 0]
    turn = rotation_about(2, angle)
    moves = (np.gradient(root, axis=0)[:, None] @ turn)[:, 0]
    moves[:, 2] = np.gradient(angle)
    return (joints - root[:, None]) @ turn, moves


def from_steps(
    poses: Array, moves: Array, start: Array, angle: float, radius: float = np.inf
) -> Array:
    """The inverse of `to_steps`, from a place (2,) and a direction, steering back past `radius`."""
    place, places, angles = complex(*start), [], []
    for forward, left, turn in moves.tolist():
        places.append([place.real, place.imag, 0])
        angles.append(angle)
        step = complex(forward, left) * np.exp(1j * angle)
        if abs(place) > 0.6 * radius and (outward := step / place).real > -0.5 * abs(outward):
            turn += np.copysign(_TURN_RATE, outward.imag) * min(abs(step) * RATE, 1.5)
        place, angle = place + step, angle + turn
    return poses @ rotation_about(2, -np.array(angles)) + np.array(places)[:, None]


def stitch(rng: np.random.Generator, clips: Sequence[Array], frames: int, radius: float) -> Array:
    """(frames, 17, 3): takes from random clips, each entered where it is most like the last."""
    poses, moves = np.zeros((0, 17, 3)), np.zeros((0, 3))
    while len(poses) < frames:
        new_poses, new_moves = to_steps(clips[int(rng.integers(len(clips)))])
        entries = rng.integers(0, max(len(new_poses) - 3 * _FADE, 1), 20 if len(poses) else 1)
        start = (
            entries[norm(new_poses[entries][:, BODY] - poses[-_FADE, BODY]).sum(1).argmin()]
            if len(poses)
            else entries[0]
        )
        poses, moves = (
            _faded(old, new[start : start + _LONGEST_TAKE])
            for old, new in ((poses, new_poses), (moves, new_moves))
        )
    start = rng.uniform(-0.5, 0.5, 2) * radius
    return from_steps(poses[:frames], moves[:frames], start, rng.uniform(0, 2 * np.pi), radius)


def _faded(old: Array, new: Array) -> Array:
    if not len(old):
        return new
    share = np.linspace(0, 1, _FADE + 2)[1:-1].reshape(-1, *[1] * (old.ndim - 1))
    return np.concatenate(
        [old[:-_FADE], old[-_FADE:] * (1 - share) + new[:_FADE] * share, new[_FADE:]]
    )


def walking(clips: Sequence[Array]) -> list[Array]:
    """The clips in which someone walks upright."""
    speeds = [np.median(norm(np.diff(pelvis(clip)[:, :2], axis=0))) * RATE for clip in clips]
    return [
        clip
        for clip, speed in zip(clips, speeds, strict=True)
        if 0.5 < speed < 1.8 and pelvis(clip)[:, 2].min() > 0.7
    ]
