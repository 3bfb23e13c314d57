"""Crops of rendered people, framed as the keypoint network's tracker frames real ones."""

from collections.abc import Iterator

import cv2
import numpy as np

from pose3d_ros.geometry import rotate, rotation_about, unit
from pose3d_ros.skeleton import Array, neck, pelvis
from pose3d_ros.training.rendering import paint
from pose3d_ros.training.rendering.mesh import Body, pose_body, random_bodies
from pose3d_ros.training.rendering.raster import rasterise
from pose3d_ros.training.views import PoseSampler, random_camera_rotations
from pose3d_ros.vision.crops import CROP_SIDE, Crop

_POSES_PER_OUTFIT = 4


def pictures(rng: np.random.Generator, poses: PoseSampler) -> Iterator[tuple[Array, Array]]:
    """Without end: an RGB crop, and the joints (17, 3) that it shows in the camera's frame."""
    bodies = random_bodies(rng, 100)
    while True:
        body = bodies[rng.integers(len(bodies))]
        outfit = paint.dress(rng, body)
        drawn = poses.draw(rng, 30)[0][rng.permutation(30)[:_POSES_PER_OUTFIT], 0]
        for pose in drawn:
            yield render(rng, body, outfit, pose)


def render(
    rng: np.random.Generator, body: Body, outfit: paint.Outfit, pose: Array, side: int = CROP_SIDE
) -> tuple[Array, Array]:
    """One picture from a random camera."""
    transforms, joints = pose_body(rng, body, pose)
    rotation = random_camera_rotations(rng, 1)[0]
    spine = rotation @ (neck(joints) - pelvis(joints))
    rotation = rotation_about(2, rng.normal(0, 0.08) - np.arctan2(spine[0], -spine[1])) @ rotation
    shift = np.array([0, 0, rng.uniform(2, 7)]) - rotation @ pelvis(joints)
    joints = joints @ rotation.T + shift
    world = rotate(transforms[..., :3], outfit.vertices) + transforms[..., 3]
    vertices = world @ np.float32(rotation.T) + np.float32(shift)

    zoom = side / Crop.around_joints(joints[:, :2] / joints[:, 2:]).side * rng.uniform(0.88, 1.1)
    points = vertices[:, :2] / vertices[:, 2:] * zoom + side * rng.normal(0.5, 0.012, 2)
    pixel, corners, shares = rasterise(points.astype(np.float32), vertices[:, 2], body.faces, side)
    surface = np.column_stack(
        [outfit.vertices, rotate(transforms[..., :3], outfit.normals), outfit.colours, outfit.cloth]
    )
    surface = (shares[:, None] @ surface[corners])[:, 0]
    colours = paint.shade(
        rng, surface[:, :3], unit(surface[:, 3:6]), surface[:, 6:9], surface[:, 9]
    )

    image = paint.background(rng, side)
    image.reshape(-1, 3)[pixel] = 255 * colours.clip(0, 1)
    return _photograph(rng, image), joints


def _photograph(rng: np.random.Generator, image: Array) -> Array:
    """Things in the way, the image's edge, blur and compression."""
    side = len(image)
    if rng.random() < 0.15:
        paint.add_clutter(
            rng, image, side * rng.uniform([0.3, 0.4], [0.7, 0.9]), side * rng.uniform(0.1, 0.4)
        )
    if rng.random() < 0.2:
        image[int(side * rng.uniform(0.45, 0.95)) :] = 0
    image = cv2.GaussianBlur(image, (0, 0), 0.45 + rng.exponential(0.3))
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
