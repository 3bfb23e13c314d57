"""Training samples for the lifter: random bodies in known poses, seen by random cameras."""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.geometry import rotate, rotation_about, rotation_from_vector, transpose
from pose3d_ros.lifting import inputs
from pose3d_ros.lifting.inputs import HISTORY_LAGS
from pose3d_ros.rig.cameras import LEVEL_CAMERA
from pose3d_ros.skeleton import (
    ANKLES,
    BODY,
    ELBOWS,
    FACE,
    FBI_SHAPE,
    HIPS,
    JOINTS,
    KNEES,
    MIRROR,
    SHOULDERS,
    TORSO,
    WRISTS,
    Array,
    pelvis,
    swap_sides,
)
from pose3d_ros.training import bodies, noise
from pose3d_ros.training.motion import RATE, Clip, resample


@dataclass(frozen=True)
class Views:
    """N samples, in their virtual cameras' axes."""

    features: Array
    """(N, FEATURES), with no FBI until `add_fbi` simulates it."""
    shape: Array
    """(N, 17, 3): the true `Lift.shape`."""
    size: Array
    up: Array


@dataclass(frozen=True)
class Conditions:
    """What the simulated detectors give, as shares of the samples."""

    face: float = 0.65
    history: float = 0.88
    cut_off: float = 0.2
    confidence: float = 0.7
    noise: tuple[float, float] = (0.25, 1.25)
    """The range of noise levels; 1 is that of a detector that was never tuned to the scene."""


class PoseSampler:
    """Draws poses with their recent past from clips, and varies them beyond what was recorded."""

    def __init__(self, clips: list[Clip], vary: bool = True) -> None:
        self._vary = vary
        self._joints = np.concatenate([clip.joints for clip in clips])
        lengths = [len(clip.joints) for clip in clips]
        self._clip_start = np.repeat(np.cumsum([0, *lengths[:-1]]), lengths)
        # Sitting, crouching and lying are rare in the data and common at work.
        low = pelvis(self._joints)[:, 2] < 0.68
        self._cumulative = np.cumsum(1.0 + 1.5 * low * vary)

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Joints (count, 1 + lags, 17, 3), the present first, and their ages in seconds."""
        ages = np.zeros((count, 1 + len(HISTORY_LAGS)))
        ages[:, 1:] = HISTORY_LAGS * rng.uniform(0.7, 1.35, (count, len(HISTORY_LAGS)))
        joints = self._recorded(rng, ages)
        if self._vary:
            self._borrow_arms(rng, joints, ages)
            _bend_limbs(rng, joints)
            mirrored = rng.random(count) < 0.5
            joints[mirrored] = joints[mirrored][:, :, MIRROR] * [1, -1, 1]
        return bodies.reshape_body(joints, bodies.random_proportions(rng, count)[:, None]), ages

    def _recorded(self, rng: np.random.Generator, ages: Array) -> Array:
        now = np.searchsorted(self._cumulative, rng.uniform(0, self._cumulative[-1], len(ages)))
        pace = rng.uniform(0.45, 1.2, (len(ages), 1)) if self._vary else 1.0
        frames = np.maximum(now[:, None] - ages * pace * RATE, self._clip_start[now, None])
        return resample(self._joints, frames)

    def _borrow_arms(self, rng: np.random.Generator, joints: Array, ages: Array) -> None:
        """Give a third of the bodies another clip's arms: people carry things while they walk."""
        count = len(joints) // 3
        own, other = joints[:count], self._recorded(rng, ages[:count])
        turn = transpose(bodies.body_axes(other)) @ bodies.body_axes(own)
        arms = (other[:, :, ELBOWS + WRISTS] - other[:, :, SHOULDERS * 2]) @ turn
        own[:, :, ELBOWS + WRISTS] = own[:, :, SHOULDERS * 2] + arms


def _bend_limbs(rng: np.random.Generator, joints: Array) -> None:
    """Turn each limb, and the head, a little about its root."""
    for root, rest, spread in (
        (SHOULDERS, [ELBOWS, WRISTS], 0.13),
        (ELBOWS, [WRISTS], 0.13),
        (HIPS, [KNEES, ANKLES], 0.05),
        (KNEES, [ANKLES], 0.04),
    ):
        turn = transpose(rotation_from_vector(rng.normal(0, spread, (len(joints), 2, 3))))
        for side in range(2):
            origin = joints[:, :, root[side]].copy()
            for pair in rest:
                joints[:, :, pair[side]] = (
                    origin + (joints[:, :, pair[side]] - origin) @ turn[:, side]
                )
    centre = joints[:, :, 3:5].mean(2, keepdims=True)
    nod = rotation_from_vector(rng.normal(0, 0.15, (len(joints), 1, 3)))
    joints[:, :, FACE] = centre + (joints[:, :, FACE] - centre) @ nod


def random_camera_rotations(rng: np.random.Generator, count: int) -> Array:
    """World-to-camera rotations: mostly on tripods and walls, some on ceilings or on their side."""
    steep = rng.random(count) < 0.2
    pitch = np.where(steep, rng.uniform(0.4, 1.4, count), rng.normal(0.17, 0.2, count))
    roll = rng.normal(size=count) * rng.choice([0.06, 0.3, 3.0], count, p=[0.7, 0.2, 0.1])
    heading = rotation_about(2, rng.uniform(0, 2 * np.pi, count))
    return rotation_about(2, roll) @ rotation_about(0, pitch) @ LEVEL_CAMERA @ heading


def detected_joints(rng: np.random.Generator, joints: Array) -> Array:
    """Joints (N, T, 17, 3) where N random detectors believe them to be."""
    offsets = bodies.random_definitions(rng, len(joints)) * rng.uniform(
        0.3, 1.1, (len(joints), 1, 1)
    )
    return joints + offsets[:, None] @ bodies.body_axes(joints)


def view_poses(
    rng: np.random.Generator, joints: Array, detected: Array, ages: Array, conditions: Conditions
) -> Views:
    """See each of `PoseSampler.draw`'s poses through a camera and a detector of its own."""
    count = len(joints)

    def some(share: float) -> Array:
        return rng.random(count) < share

    rotation = random_camera_rotations(rng, count)
    cut_off = some(conditions.cut_off)
    distance = np.exp(rng.uniform(np.log(np.where(cut_off, 1.2, 2.0)), np.log(9.0)))
    shift = -rotate(rotation, joints[:, 0, TORSO].mean(1)) + distance[:, None] * [0, 0, 1]
    truth = joints[:, 0] @ transpose(rotation) + shift[:, None]
    points = (detected.reshape(count, -1, 3) @ transpose(rotation) + shift[:, None]).reshape(
        joints.shape
    )

    error, confidence = noise.detection_errors(rng, ages)
    confidence[~some(conditions.confidence)] = 1
    visible = _visible(rng, points[:, 0], cut_off, some(conditions.face))
    points[..., :2] += error * rng.uniform(*conditions.noise, (count, 1, 1, 1))
    points = swap_sides(points, noise.side_swaps(rng, ages))
    # A young track, or a slow camera, lacks some of the earlier poses.
    oldest = np.where(some(0.15), rng.uniform(0, 1, count), 9) * some(conditions.history)
    known = (ages <= oldest[:, None]) & ((ages == 0) | (ages > 0.12 * some(0.15)[:, None]))
    confidence *= visible[:, None] * known[..., None]

    encoded = inputs.encode(points, confidence, ages[:, 1:], np.zeros((count, *FBI_SHAPE)))
    # The focal length is often a guess, and the apparent size with it.
    encoded.features[:, inputs.SPREAD] *= np.exp(rng.normal(0, 0.2, count))
    shape = truth @ transpose(encoded.R_virtual_camera)
    depth = shape[:, TORSO, 2].mean(1)
    shape[..., 2] -= depth[:, None]
    up = rotate(encoded.R_virtual_camera, rotation[:, :, 2])
    return Views(
        encoded.features, *(x.astype(np.float32) for x in (shape, depth * encoded.spread, up))
    )


def random_views(
    rng: np.random.Generator, poses: PoseSampler, count: int, conditions: Conditions
) -> Views:
    """Each of another pose."""
    joints, ages = poses.draw(rng, count)
    return view_poses(rng, joints, detected_joints(rng, joints), ages, conditions)


def _visible(rng: np.random.Generator, points: Array, cut_off: Array, has_face: Array) -> Array:
    """(N, 17): what is left after the image's edge or a desk, and after single dropouts."""
    count = len(points)
    angle = np.where(
        rng.random(count) < 0.75, rng.normal(0, 0.2, count), rng.uniform(0, 6.28, count)
    )
    along = points[..., 0] * np.sin(angle)[:, None] + points[..., 1] * np.cos(angle)[:, None]
    edge = np.sort(along[:, BODY])[np.arange(count), rng.integers(2, 11, count)]
    visible = (along <= edge[:, None]) | ~cut_off[:, None]
    visible &= rng.random((count, JOINTS)) > rng.choice(
        [0, 0.04, 0.15], (count, 1), p=[0.6, 0.3, 0.1]
    )
    visible[~has_face, FACE] = False
    visible[~has_face, 0] = rng.random((~has_face).sum()) < 0.25
    too_few = visible.sum(-1) < 4
    visible[too_few, BODY] = True
    return visible
