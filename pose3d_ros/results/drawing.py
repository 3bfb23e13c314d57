"""Pictures of a result: each view with its keypoints, beside the room. Colours are RGB."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pose3d_ros.capture.image import Image, resized
from pose3d_ros.geometry import norm, rotation_about
from pose3d_ros.lens import Lens
from pose3d_ros.rig.cameras import LEVEL_CAMERA, Camera, Rig, Trust, heading
from pose3d_ros.skeleton import BONE_SIDES, DRAWN_BONES, Array
from pose3d_ros.views import View

SIDE_COLOURS = {"left": (255, 150, 40), "right": (60, 180, 255), "middle": (235, 235, 235)}
TRUST_COLOURS = {
    Trust.LOOSE: (230, 80, 80),
    Trust.PROVISIONAL: (240, 210, 70),
    Trust.LOCKED: (90, 220, 120),
}
_BACKGROUND, _GRID = (24, 26, 30), (62, 66, 74)
_SUBPIXEL = 4


def frustum(camera: Camera, depth: float = 0.3) -> Array:
    """(8, 2, 3): the edges of a camera's pyramid, in the world frame."""
    half = np.array(camera.lens.size) / 2 / camera.lens.focal
    corners = camera.to_world(
        depth * np.column_stack([half * [[-1, -1], [1, -1], [1, 1], [-1, 1]], np.ones(4)])
    )
    starts = np.concatenate([np.tile(camera.position, (4, 1)), np.roll(corners, 1, 0)])
    return np.stack([starts, np.tile(corners, (2, 1))], 1)


def _lines(canvas: Array, ends: Array, colour: Sequence[int], width: int) -> None:
    points = (np.clip(ends, -1e4, 1e4) * 2**_SUBPIXEL).astype(np.int32)
    cv2.polylines(canvas, list(points), False, colour, width, cv2.LINE_AA, _SUBPIXEL)


def _text(canvas: Array, text: str, at: Array | Sequence[float], colour: Sequence[int]) -> None:
    x, y = np.clip(at, -1e4, 1e4).astype(int).tolist()
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)


def draw_skeleton(canvas: Array, pixels: Array, seen: Array, width: int = 2) -> None:
    """Joints (17, 2), with a bone wherever both ends are `seen`."""
    for side, colour in SIDE_COLOURS.items():
        bones = DRAWN_BONES[(side == BONE_SIDES) & seen[DRAWN_BONES].all(-1)]
        _lines(canvas, pixels[bones], colour, width)


def draw_views(
    images: Sequence[Image | None], views: Sequence[View | None], height: int = 720
) -> Array:
    """A mosaic of the cameras' images, each with its keypoints and its held people's boxes."""
    aspect = next((image.size[0] / image.size[1] for image in images if image), 4 / 3)
    rows = 1 if len(images) == 1 or (len(images) == 2 and aspect < 1) else 2
    tile = np.array([2 * round(height / rows * min(aspect, 2) / 2), height // rows])
    canvas = np.full((height, tile[0] * math.ceil(len(images) / rows), 3), _BACKGROUND, np.uint8)
    for index, (image, seen) in enumerate(zip(images, views, strict=True)):
        if image:
            scale = (tile / image.size).min()
            width, tall = np.maximum(np.array(image.size) * scale, 2).astype(int).tolist()
            view = resized(image, (2 * width, 2 * tall))
            view = cv2.resize(view, (width, tall), interpolation=cv2.INTER_AREA)
            for person in np.nan_to_num(seen.keypoints) if seen else ():
                draw_skeleton(view, person[:, :2] * scale, person[:, 2] > 0)
            for box in (seen.held * scale).astype(int).tolist() if seen else ():
                cv2.rectangle(view, box[:2], box[2:], SIDE_COLOURS["middle"])
            _text(view, str(index + 1), (8, 22), SIDE_COLOURS["middle"])
            top, left = np.multiply(divmod(index, canvas.shape[1] // tile[0]), tile[::-1])
            canvas[top : top + tall, left : left + width] = view
    return canvas


def viewpoint(points: Array, bearing: float, closeness: float = 1.0, side: int = 720) -> Camera:
    """A camera that looks down on all of `points` (N, 3), along this bearing in radians."""
    centre = (points.min(0) + points.max(0)) / 2
    rotation = rotation_about(0, 0.4) @ LEVEL_CAMERA @ rotation_about(2, -bearing)
    distance = 3.3 / closeness * max(float(norm(points - centre).max()), 1.2)
    lens = Lens.estimated((side, side), 1.6 * side, (side / 2, side / 2), 0.0)
    return Camera("viewer", lens, rotation, centre - distance * rotation[2])


def room_viewpoint(rig: Rig, joints: Array) -> Camera:
    """Takes in the placed cameras and all these joints (..., 3), bar strays."""
    points = [rig.positions[rig.trusts > Trust.UNPLACED], np.zeros((1, 3))]
    if joints.size:
        points.append(np.percentile(joints.reshape(-1, 3), [1, 99], axis=0))
    return viewpoint(np.concatenate(points), heading(rig.rotations[0]) + 0.6)


def draw_room(
    viewer: Camera,
    people: dict[int, Array],
    cameras: Sequence[tuple[Array, Sequence[int]]],
    caption: str = "",
) -> Array:
    """The floor in metres, people's joints (17, 3) by id, and cameras as edges and a colour."""
    canvas = np.full((*viewer.lens.size[::-1], 3), _BACKGROUND, np.uint8)
    forward = viewer.R_camera_world[2]
    middle = np.round(viewer.position - forward * (viewer.position[2] - 1) / forward[2]) * [1, 1, 0]
    steps = np.arange(-4.0, 5)
    lines = np.stack([np.column_stack([steps, np.full(9, end), 0 * steps]) for end in (-4, 4)], 1)
    lines = np.concatenate([lines, lines[..., [1, 0, 2]]]) + middle
    lines = lines[:, :1] + np.linspace(0, 1, 17)[:, None] * (lines[:, 1:] - lines[:, :1])
    pieces = np.stack([lines[:, :-1], lines[:, 1:]], 2).reshape(-1, 2, 3)
    _lines(
        canvas,
        viewer.project(pieces[(viewer.from_world(pieces)[..., 2] > 0.5).all(-1)])[0],
        _GRID,
        1,
    )
    for edges, colour in cameras:
        _lines(canvas, viewer.project(edges)[0], colour, 1)
    for number, joints in people.items():
        _lines(canvas, viewer.project(joints[DRAWN_BONES] * [1, 1, 0])[0], (8, 9, 11), 4)
        pixels = viewer.project(joints)[0]
        draw_skeleton(canvas, pixels, np.ones(len(joints), bool), 3)
        _text(canvas, str(number), pixels[0] - [6, 22], SIDE_COLOURS["middle"])
    _text(canvas, caption, (12, canvas.shape[0] - 14), (170, 175, 185))
    return canvas


def rig_outlines(rig: Rig) -> list[tuple[Array, Sequence[int]]]:
    """The placed cameras, as `draw_room` takes them."""
    return [(frustum(c), TRUST_COLOURS[c.trust]) for c in rig.cameras if c.trust > Trust.UNPLACED]
