"""Boxes in an image: left, top, right and bottom, in pixels. All broadcast over leading axes."""

import numpy as np

from pose3d_ros.skeleton import Array


def keypoint_box(keypoints: Array, margin: float = 0.0) -> Array:
    """Around the seen joints (17, 3), grown by a share of the longer side."""
    points = keypoints[keypoints[:, 2] > 0, :2]
    return grown(np.concatenate([points.min(0), points.max(0)]), margin)


def grown(box: Array, margin: float) -> Array:
    """On every side, by a share of the longer side."""
    longer = (box[..., 2:] - box[..., :2]).max(-1, keepdims=True)
    return box + margin * longer * np.array([-1, -1, 1, 1])


def clipped(box: Array, size: tuple[int, int]) -> Array:
    """To an image of this width and height."""
    return np.clip(box, 0, (*size, *size))


def within(boxes: Array, size: tuple[int, int]) -> Array:
    """What an image holds of anyone's boxes (N, 4); empty and broken ones are left out."""
    boxes = clipped(boxes.astype(float), size)
    return boxes[area(boxes) > 0]


def area(box: Array) -> Array:
    """Zero for a box whose sides have crossed."""
    return np.maximum(box[..., 2] - box[..., 0], 0) * np.maximum(box[..., 3] - box[..., 1], 0)


def _shared_area(a: Array, b: Array) -> Array:
    low, high = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    return area(np.concatenate([low, high], -1))


def share_inside(inner: Array, outer: Array) -> Array:
    """How much of one box lies in another."""
    return _shared_area(inner, outer) / np.maximum(area(inner), 1e-9)


def overlap(a: Array, b: Array) -> Array:
    """Intersection over union."""
    shared = _shared_area(a, b)
    return shared / np.maximum(area(a) + area(b) - shared, 1e-9)
