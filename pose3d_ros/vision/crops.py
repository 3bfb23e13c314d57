"""The square patches that the keypoint network looks at."""

from dataclasses import dataclass

import cv2
import numpy as np

from pose3d_ros.capture.image import Image
from pose3d_ros.skeleton import FACE, JOINTS, Array, neck, pelvis

CROP_SIDE = 256
_MARGIN = 1.25


@dataclass(frozen=True)
class Crop:
    """A square in an image. Points are complex: x + iy, in pixels."""

    centre: complex
    up: complex
    """From the centre to the middle of the top edge."""
    keep: Array | None = None
    """A box (left, top, right, bottom) outside which all is blacked out, to hide neighbours."""

    @classmethod
    def around_box(cls, box: Array, turn: int = 0) -> "Crop":
        """For a person in `box`, whose head points `turn` quarter turns clockwise from up."""
        reach = _MARGIN * max(box[2] - box[0], box[3] - box[1]) / 2
        return cls(complex(box[0] + box[2], box[1] + box[3]) / 2, -1j * 1j**turn * reach)

    @classmethod
    def around_circle(cls, centre: complex, top: complex) -> "Crop":
        """As BlazePose frames people: the hips, and a point above on a circle around the body."""
        return cls(centre, _MARGIN * (top - centre))

    @classmethod
    def around_joints(cls, joints: Array) -> "Crop":
        """For a body whose joints (17, 2) are expected at these pixels."""
        centre = complex(*pelvis(joints))
        spine = complex(*neck(joints)) - centre + 1e-6
        reaches = np.abs(joints[:, 0] + 1j * joints[:, 1] - centre)
        radius = (reaches * np.where(np.arange(JOINTS) < FACE.stop, 1.25, 1.15)).max()
        return cls.around_circle(centre, centre + spine / abs(spine) * radius)

    @property
    def side(self) -> float:
        """Pixels of the image."""
        return 2 * abs(self.up)

    @property
    def turn(self) -> int:
        """The nearest number of quarter turns clockwise from the image's up to the crop's."""
        return round(np.angle(1j * self.up) / (np.pi / 2)) % 4

    def to_image(self, points: Array) -> Array:
        """Complex crop coordinates, 0 to 256 from edge to edge, to complex image coordinates."""
        return self.centre + (points * (2 / CROP_SIDE) - (1 + 1j)) * 1j * self.up

    def cut(self, image: Image) -> Array:
        """(256, 256, 3) RGB."""
        step = 2j * self.up / CROP_SIDE
        origin = self.centre + step * (1 + 1j) * (1 - CROP_SIDE) / 2
        matrix = np.array(
            [[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]]
        )
        patch = image.warp(matrix, (CROP_SIDE, CROP_SIDE))
        if self.keep is None:
            return patch
        corners = (self.keep[[0, 2, 2, 0]] + 1j * self.keep[[1, 1, 3, 3]] - origin) / step
        mask = np.zeros(patch.shape[:2], np.uint8)
        cv2.fillConvexPoly(mask, np.int32(np.stack([corners.real, corners.imag], -1)), 1)
        return patch * mask[..., None]
