"""Finds people's boxes in an image, or in a part of it."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pose3d_ros.capture.image import Image
from pose3d_ros.runtime.engines import load_engine
from pose3d_ros.runtime.network import Network, fingerprint
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.weights import DETR

SIDE = 384
_THRESHOLD = 0.7
_MAX_STRETCH = 1.4
"""A wide image is squeezed this much before it is padded, which keeps people taller."""


def finder_network() -> Network:
    """DETR."""
    code = fingerprint(DETR.sha256, Path("vision/detr.py"))
    return Network(
        "detr", "pose3d_ros.vision.detr:build", (str(SIDE),), code, "frame", (0.006, 0.03)
    )


@dataclass(frozen=True)
class Search:
    """Where to look."""

    camera: int
    image: Image
    region: Array
    """Left, top, right and bottom, in pixels."""
    turn: int = 0
    """Quarter turns clockwise from the image's up to where heads are expected."""

    @property
    def inner_edges(self) -> Array:
        """(4,): which of the region's edges aren't the image's."""
        return np.abs(self.region - np.array([0, 0, *self.image.size])) > 1


class Finder:
    """Costs about twenty keypoint crops a call, so it is called seldom."""

    def __init__(self, backend: str) -> None:
        self.loaded = load_engine(finder_network(), backend)

    def __call__(self, search: Search) -> Array:
        """(N, 5): left, top, right, bottom and probability, the likeliest first."""
        corner, extent = search.region[:2], search.region[2:] - search.region[:2]
        extent = np.maximum(extent, extent.max() / _MAX_STRETCH)
        step = extent / (2 * SIDE)
        # Sampling at twice the size and halving averages out what a plain warp would alias.
        matrix = np.array([[step[0], 0, corner[0]], [0, step[1], corner[1]]])
        patch = search.image.warp(matrix, (2 * SIDE, 2 * SIDE))
        patch = np.rot90(cv2.resize(patch, (SIDE, SIDE), interpolation=cv2.INTER_AREA), search.turn)
        (scores,), (boxes,) = self.loaded.engine([patch])

        order = np.argsort(-scores)[: (scores > _THRESHOLD).sum()]
        centres = (boxes[order, 0] + 1j * boxes[order, 1] - (0.5 + 0.5j)) * 1j**search.turn + (
            0.5 + 0.5j
        )
        middle = corner + extent * np.stack([centres.real, centres.imag], -1)
        half = extent * boxes[order][:, [3, 2] if search.turn % 2 else [2, 3]] / 2
        low, high = np.maximum(middle - half, 0), np.minimum(middle + half, search.image.size)
        return np.column_stack([low, high, scores[order]])[(high - low).min(-1) > 2]
