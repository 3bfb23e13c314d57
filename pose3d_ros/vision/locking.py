"""From a person's box to a crop that the keypoint network can follow."""

from dataclasses import replace

from pose3d_ros.boxes import clipped, grown, keypoint_box, overlap
from pose3d_ros.capture.image import Image
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.crops import Crop
from pose3d_ros.vision.keypoints import KeypointReader, Reading

PLAUSIBLE = 0.4
"""The least quality of a lock that is worth following."""

_HOPELESS, _GOOD_ENOUGH, _EXCELLENT = 0.2, 0.58, 0.68
"""Too faint to follow up; sharp enough to try no other crop; and to frame this one no better."""
_PASSES, _CHANCE = 3, 0.03
_FLESH = 0.07
"""A body reaches this share of its size past its joints."""
_GOOD_FIT = 0.55
"""The overlap of a right pose with the finder's box is seldom less."""
_TURN_PENALTY = 0.05
"""Of many turns, one fits by chance, so it must be this much sharper than the expected one."""
_UPPER_BODIES = ((0.45, 1.25), (0.9, 1.8))
"""Where the hips may lie below a box's centre, and the crop's reach, in heights of the box."""


def body_box(reading: Reading, size: tuple[int, int]) -> Array:
    """The box that a finder would draw around this pose."""
    return clipped(keypoint_box(reading.keypoints, _FLESH), size)


def quality(reading: Reading, box: Array, size: tuple[int, int]) -> float:
    """A reading's sharpness, less if it doesn't fill the box that it should explain."""
    if not reading.holds_person:
        return 0.0
    return reading.sharpness * min(1.0, float(overlap(body_box(reading, size), box)) / _GOOD_FIT)


def lock_on(read: KeypointReader, image: Image, box: Array, turn: int) -> Reading | None:
    """The best reading of the person in `box`; None if poor. Easy people cost two crops."""
    whole, feet = Crop.around_box(box, turn), (turn + 3) % 4
    up = whole.up / abs(whole.up) * (box[2 + feet % 2] - box[feet % 2])
    upper = [Crop(whole.centre - up * shift, up * reach) for shift, reach in _UPPER_BODIES]
    is_cut = abs(box[feet] - (0, 0, *image.size)[feet]) < _FLESH / 2 * abs(up)
    attempts = (
        [whole, *upper] if is_cut else [whole],
        # Neighbours may mislead, or furniture may hide the legs.
        [replace(crop, keep=grown(box, _FLESH / 2)) for crop in (whole, *upper)],
        # Or they lie down, or the camera does.
        [Crop.around_box(box, turn + quarter) for quarter in (1, 2, 3)],
    )

    def score(reading: Reading) -> float:
        return quality(reading, box, image.size) - _TURN_PENALTY * (reading.crop.turn != turn % 4)

    settled: list[Reading] = []
    for crops in attempts:
        last = max(read([(image, crop) for crop in crops]), key=lambda r: r.sharpness + score(r))
        # Each reading frames the next one better, for as long as they get sharper.
        for _ in range(_PASSES if last.sharpness > _HOPELESS else 0):
            settled += read([(image, replace(last.next_crop, keep=last.crop.keep))])
            if score(settled[-1]) > _EXCELLENT or settled[-1].sharpness < last.sharpness - _CHANCE:
                break
            last = settled[-1]
        if max(map(score, settled), default=0) > _GOOD_ENOUGH:
            break
    return max((each for each in settled if score(each) >= PLAUSIBLE), key=score, default=None)
