"""From a person's box to a crop that the keypoint network can follow."""

from dataclasses import replace

from pose3d_ros.boxes import clipped, grown, keypoint_box, overlap
from pose3d_ros.capture.image import Image
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.crops import Crop
from pose3d_ros.vision.keypoints import KeypointReader, Reading

PLAUSIBLE = 0.4
"""The least quality of a lock that is worth following."""

_HOPELESS, _GOOD_ENOUGH = 0.2, 0.55
"""A first try that is fainter isn't followed up; a lock that is better ends the tries."""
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
    keep = grown(box, _FLESH / 2)
    whole = Crop.around_box(box, turn)
    up = whole.up / abs(whole.up) * (box[2 + (turn + 1) % 2] - box[(turn + 1) % 2])
    attempts = (
        [whole],
        # Neighbours may mislead, or the box may hold only an upper body.
        [
            replace(whole, keep=keep),
            *(Crop(whole.centre - up * a, up * b, keep) for a, b in _UPPER_BODIES),
        ],
        # Or they lie down, or the camera does.
        [Crop.around_box(box, turn + quarter) for quarter in (1, 2, 3)],
    )

    def score(reading: Reading) -> float:
        return quality(reading, box, image.size) - _TURN_PENALTY * (reading.crop.turn != turn % 4)

    settled: list[Reading] = []
    for crops in attempts:
        first = read([(image, crop) for crop in crops])
        likeliest = max(first, key=lambda reading: reading.sharpness + score(reading))
        if likeliest.sharpness > _HOPELESS:
            settled += read([(image, replace(likeliest.next_crop, keep=likeliest.crop.keep))])
        if max(map(score, settled), default=0) > _GOOD_ENOUGH:
            break
    return max((each for each in settled if score(each) >= PLAUSIBLE), key=score, default=None)
