"""Simulated rooms: people in known motion, random rigs and lenses, and a realistic detector."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pose3d_ros.geometry import norm, rotation_about
from pose3d_ros.lens import Lens
from pose3d_ros.rig.cameras import FOREIGN, LEVEL_CAMERA, Camera, Rig, Trust
from pose3d_ros.skeleton import FACE, TYPICAL_HEIGHT, TYPICAL_LENGTHS, Array, pelvis, swap_sides
from pose3d_ros.training import bodies, noise
from pose3d_ros.training.motion import RATE
from pose3d_ros.training.walks import stitch
from pose3d_ros.views import View, ViewSet

_SIZES = ((640, 480), (1280, 720), (1000, 1000), (1920, 1080))


@dataclass(frozen=True)
class Room:
    """T frames of P people in C cameras."""

    rig: Rig
    joints: Array
    """(T, P, 17, 3); NaN while a person is away."""
    keypoints: Array
    """(T, C, P, 17, 3), with the people in the order of `joints`."""

    @property
    def stamps(self) -> Array:
        """Seconds."""
        return np.arange(len(self.joints)) / RATE

    def view_sets(self) -> Iterator[ViewSet]:
        """As a detector gives them: in no order, and without those whom it doesn't see."""
        rng = np.random.default_rng(0)
        for stamp, frame in zip(self.stamps.tolist(), self.keypoints, strict=True):
            seen = (rng.permutation(people[people[..., 2].any(-1)]) for people in frame)
            yield ViewSet(
                stamp,
                tuple(
                    View(stamp, lens.size, k) for lens, k in zip(self.rig.lenses, seen, strict=True)
                ),
            )


def random_rig(
    rng: np.random.Generator,
    bearings: Sequence[float] | int,
    heights: tuple[float, float] = (1.0, 2.8),
) -> Rig:
    """Cameras that look at the room's middle from these bearings in radians, or from all around."""
    if isinstance(bearings, int):
        bearings = (
            (np.arange(bearings) + rng.uniform(-0.3, 0.3, bearings)) * 2 * np.pi / bearings
        ).tolist()
    cameras = []
    for index, bearing in enumerate(bearings):
        size = _SIZES[rng.integers(len(_SIZES))]
        field = np.radians(rng.uniform(35, 100))
        focal = size[0] / 2 / np.tan(field / 2)
        # A narrow lens stands further back.
        distance = np.clip(2.4 * focal / size[1], 3.2, 9) * rng.uniform(1.0, 1.25)
        position = np.array(
            [-distance * np.cos(bearing), -distance * np.sin(bearing), rng.uniform(*heights)]
        )
        pitch = np.arctan2(position[2] - 0.9, distance) + rng.normal(0, 0.03)
        rotation = rotation_about(2, rng.normal(0, 0.05)) @ rotation_about(0, pitch) @ LEVEL_CAMERA
        rotation = rotation @ rotation_about(2, rng.normal(0, 0.06) - bearing)
        x, y = (np.array(size) / 2 + rng.uniform(-0.015, 0.015, 2) * size[0]).tolist()
        k1 = rng.uniform(-0.22, 0.03)
        lens = Lens(size, (focal, focal), (x, y), (k1, rng.uniform(0.5, 2) * k1**2), measured=True)
        cameras.append(Camera(f"camera_{index + 1}", lens, rotation, position, Trust.LOCKED))
    return Rig(tuple(cameras), FOREIGN, floor_is_guess=False)


def random_people(
    rng: np.random.Generator,
    clips: Sequence[Array],
    count: int,
    seconds: float,
    radius: float = 1.8,
) -> Array:
    """(T, count, 17, 3): people of random build, each on a path of their own."""
    people: list[Array] = []
    for _ in range(count):
        size = rng.normal(TYPICAL_HEIGHT, 0.06) / TYPICAL_HEIGHT
        lengths = TYPICAL_LENGTHS * bodies.random_proportions(rng, 1)[0]
        tries = [
            stitch(rng, clips, round(seconds * RATE), radius) for _ in range(12 if people else 1)
        ]
        # Nobody steers around the others, so take the path that bumps into them least.
        path = min(
            tries,
            key=lambda t: sum((norm(pelvis(t) - pelvis(other)) < 0.5).sum() for other in people),
        )
        body = bodies.with_lengths(path, lengths)
        body[..., 2] += np.percentile(path[:, -2:, 2], 10) - np.percentile(body[:, -2:, 2], 10)
        people.append(body * size)
    return np.stack(people, 1)


def observe(
    rng: np.random.Generator,
    rig: Rig,
    joints: Array,
    level: float = 1.0,
    rich: bool = True,
    definitions: Array | None = None,
) -> Room:
    """Detect people (T, P, 17, 3) in every camera.

    Args:
        level: scales the noise; at 1 the median error is about 38 mm at the person.
        rich: whether the detector gives face points and confidences.
        definitions: (17, 3) the detector's own idea of each joint; random by default.
    """
    frames, people = joints.shape[:2]
    if definitions is None:
        definitions = bodies.random_definitions(rng, 1)[0] * level
    present = ~np.isnan(joints[..., 0, 0])
    believed = np.nan_to_num(joints + definitions @ bodies.body_axes(joints))
    times = np.tile(np.arange(frames) / RATE, (people, 1))
    keypoints = np.zeros((frames, len(rig.cameras), *joints.shape[1:]))
    for index, camera in enumerate(rig.cameras):
        error, confidence = (each.swapaxes(0, 1) for each in noise.detection_errors(rng, times))
        local = camera.from_world(believed)
        local[..., :2] += level * error
        pixels, inside = camera.project(camera.to_world(local))
        confidence = (
            (confidence if rich else 1.0) * inside * (present & ~_hidden(local, present))[..., None]
        )
        confidence[..., FACE] *= rich
        confidence *= (confidence > 0).sum(-1, keepdims=True) >= 6
        detected = np.concatenate([pixels, confidence[..., None]], -1) * (confidence[..., None] > 0)
        keypoints[:, index] = swap_sides(detected, noise.side_swaps(rng, times).swapaxes(0, 1))
    return Room(rig, joints, keypoints)


def _hidden(local: Array, present: Array) -> Array:
    """(T, P): who stands right behind someone else."""
    centre = pelvis(local)
    bearing, depth = centre[..., 0] / np.maximum(centre[..., 2], 0.1), centre[..., 2]
    in_line = np.abs(bearing[:, :, None] - bearing[:, None]) * depth[:, None] < 0.18
    return (in_line & (depth[:, :, None] > depth[:, None] + 0.2) & present[:, None]).sum(-1) > 0
