"""From a person's box to a crop that the keypoint network can follow."""

from dataclasses import replace

import numpy as np

from pose3d_ros.capture.image import Image
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.crops import Crop
from pose3d_ros.vision.keypoints import KeypointReader, Reading

SURE = 0.6
"""A sharpness that wrong locks hardly ever reach."""
PLAUSIBLE = 0.42


def keypoint_box(keypoints: Array, margin: float = 0.0) -> Array:
    """Left, top, right and bottom of the seen joints, grown by a share of the longer side."""
    points = keypoints[keypoints[:, 2] > 0, :2]
    low, high = points.min(0), points.max(0)
    grown = margin * (high - low).max()
    return np.concatenate([low - grown, high + grown])


def _shared_area(a: Array, b: Array) -> float:
    return float(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod())


def share_inside(inner: Array, outer: Array) -> float:
    """How much of one box lies in another."""
    return _shared_area(inner, outer) / max(_shared_area(inner, inner), 1e-9)


def overlap(a: Array, b: Array) -> float:
    """Two boxes' intersection over their union."""
    shared = _shared_area(a, b)
    return float(shared / max((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared, 1e-9))


def lock_on(read: KeypointReader, image: Image, box: Array, turn: int) -> Reading | None:
    """The best reading of the person in `box`, with the neighbours blacked out; None if poor."""

    def score(reading: Reading) -> float:
        if not reading.holds_person:
            return 0.0
        return reading.sharpness * min(
            1.0, overlap(keypoint_box(reading.keypoints, 0.1), box) / 0.45
        )

    def settle(crops: list[Crop]) -> Reading:
        first = read([(image, crop) for crop in crops])
        best = sorted(first, key=lambda reading: -reading.sharpness)[:2]
        return max(read([(image, replace(each.next_crop, keep=box)) for each in best]), key=score)

    whole = Crop.around_box(box, turn)
    reading = settle([whole])
    if score(reading) < SURE:
        # The box may hold only an upper body, whose hips are at or past its lower edge.
        height = box[2 + (turn + 1) % 2] - box[(turn + 1) % 2]
        up = whole.up / abs(whole.up) * height
        partial = [
            Crop(whole.centre - up * shift, up * reach, box)
            for shift, reach in ((0.45, 1.25), (0.9, 1.8))
        ]
        reading = max(reading, settle(partial), key=score)
    if score(reading) < SURE:
        # Or they lie down, or the camera does.
        turned = settle([Crop.around_box(box, turn + quarter) for quarter in (1, 2, 3)])
        reading = turned if score(turned) > max(score(reading) + 0.1, 0.55) else reading
    return reading if score(reading) >= PLAUSIBLE else None
