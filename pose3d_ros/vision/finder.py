"""Finds people's boxes in an image, or in a part of it."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pose3d_ros.boxes import clipped
from pose3d_ros.capture.image import Image
from pose3d_ros.runtime.downloads import Download, fetch_if_reachable
from pose3d_ros.runtime.engines import load_engine
from pose3d_ros.runtime.network import Network, fingerprint
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.weights import DETR, YOLOX

_MAX_STRETCH = 1.4
"""A wide image is squeezed this much before it is padded, which keeps people taller."""
_SAME_BOX = 0.5
"""Of two boxes that overlap by more, the less likely goes."""


@dataclass(frozen=True)
class FinderModel:
    """One of the networks that find people."""

    name: str
    weights: Download
    side: int
    cost: float
    """In crops of the keypoint network."""
    sweep_period: float
    """Seconds that a camera waits before a search with it that nothing has called for."""
    scores: tuple[float, float]
    """Under the first, boxes are noise. At the second, one is as likely a chair as a person."""

    @property
    def network(self) -> Network:
        """For the runtime."""
        code = fingerprint(self.weights.sha256, Path(f"vision/{self.name}.py"))
        builder = f"pose3d_ros.vision.{self.name}:build"
        return Network(self.name, builder, (str(self.side),), code, "frame", (0.006, 0.03))


QUICK = FinderModel("yolox", YOLOX, 416, 2.0, 1.5, (0.2, 0.5))
CAREFUL = FinderModel("detr", DETR, 384, 24.0, 25.0, (0.5, 0.9))


def finder_models() -> tuple[FinderModel, ...]:
    """The everyday finder, then the second opinion. DETR is both where YOLOX can't be had."""
    return (QUICK, CAREFUL) if fetch_if_reachable(YOLOX) else (CAREFUL,)


@dataclass(frozen=True)
class Search:
    """Where to look, and with what."""

    camera: int
    image: Image
    region: Array
    """Left, top, right and bottom, in pixels."""
    model: FinderModel
    turn: int = 0
    """Quarter turns clockwise from the image's up to where heads are expected."""

    def cuts(self, box: Array) -> bool:
        """Whether a box ends at an edge of the region that isn't the image's."""
        inner = np.abs(self.region - np.array([0, 0, *self.image.size])) > 1
        near = np.abs(box - self.region) < 0.02 * (self.region[2] - self.region[0])
        return bool((inner & near).any())


class Finder:
    """Make it and call it in one thread."""

    def __init__(self, model: FinderModel, backend: str) -> None:
        self.model, self.loaded = model, load_engine(model.network, backend)

    def __call__(self, search: Search) -> Array:
        """(N, 5): boxes and the log odds that each is a person, the likeliest first."""
        side, (floor, even) = self.model.side, self.model.scores
        corner, extent = search.region[:2], search.region[2:] - search.region[:2]
        extent = np.maximum(extent, extent.max() / _MAX_STRETCH)
        # Sampling at twice the size and halving averages out what a plain warp would alias.
        fine = side * (2 if extent.max() > 2 * side else 1)
        matrix = np.column_stack([np.diag(extent / fine), corner])
        patch = search.image.warp(matrix, (fine, fine))
        patch = np.rot90(cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA), search.turn)
        (scores,), (boxes,) = self.loaded.engine([patch])

        boxes, scores = boxes[scores > floor].astype(float), scores[scores > floor].clip(max=0.999)
        centres = (boxes[:, 0] - 0.5 + 1j * (boxes[:, 1] - 0.5)) * 1j**search.turn
        middle = corner + extent * (0.5 + np.stack([centres.real, centres.imag], -1))
        half = extent * boxes[:, [3, 2] if search.turn % 2 else [2, 3]] / 2
        boxes = clipped(np.column_stack([middle - half, middle + half]), search.image.size)
        sizes = boxes[:, 2:] - boxes[:, :2]
        kept = cv2.dnn.NMSBoxes(
            np.column_stack([boxes[:, :2], sizes]).tolist(), scores.tolist(), 0, _SAME_BOX
        )
        odds = np.log(scores / (1 - scores) * (1 - even) / even)
        return np.column_stack([boxes, odds])[[row for row in kept if sizes[row].min() > 2]]
