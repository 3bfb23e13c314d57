"""Runs the keypoint network on crops and reads its outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pose3d_ros.capture.image import Image
from pose3d_ros.runtime.engines import load_engine
from pose3d_ros.runtime.network import Network, fingerprint
from pose3d_ros.skeleton import BODY, JOINTS, MIN_JOINTS, Array
from pose3d_ros.vision.crops import CROP_SIDE, Crop
from pose3d_ros.vision.weights import KEYPOINT_MODELS, read_heads, shipped_heads

_WINDOW = np.arange(-3, 4)
_SHARPNESS_WEIGHTS = np.where(np.arange(JOINTS) < BODY.start, 0.4, 1.0)
_MIN_CROP = 24
SURE = 0.6
"""A sharpness that wrong locks hardly ever reach."""


def keypoint_network(model: str, heads: Path | None) -> Network:
    """BlazePose `full` or `heavy`, with these FBI heads; with none, it gives their features."""
    code = [Path(f"vision/{name}.py") for name in ("blazepose", "tflite_module", "fbi_heads")]
    if heads:
        read_heads(heads := heads.absolute(), model)
    return Network(
        f"blazepose_{model}",
        "pose3d_ros.vision.blazepose:build",
        (model, str(heads or "")),
        fingerprint(KEYPOINT_MODELS[model].sha256, heads or "", *code),
        "crops",
        tolerances=(2.5, 2.0, 1.5, 0.05 if heads else 1.0),
    )


@dataclass(frozen=True)
class Reading:
    """What the network made of one crop."""

    keypoints: Array
    """(17, 3): x and y in the image's pixels, and confidence."""
    fbi: Array
    holds_person: bool
    sharpness: float
    """The mean heatmap peak of the joints in the image: low on a wrong or empty lock."""
    crop: Crop
    next_crop: Crop


def sigmoid(logits: Array) -> Array:
    """The logistic function, without overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def refine(points: Array, heatmaps: Array) -> tuple[Array, Array]:
    """Move regressed points (N, J, 2) to the centre of the heat around them; also give its peak.

    The regression lands near the joint; the heatmaps (N, J, S, S) know the last few pixels.
    """
    count, joints, side, _ = heatmaps.shape
    cells = np.floor(points * (side / CROP_SIDE)).astype(int)[..., None] + _WINDOW
    inside = (cells >= 0) & (cells < side)
    safe = cells * inside
    flat = np.arange(count * joints).reshape(count, joints, 1, 1) * side * side
    heat = sigmoid(heatmaps.ravel()[flat + safe[:, :, 1, :, None] * side + safe[:, :, 0, None, :]])
    heat *= inside[:, :, 1, :, None] & inside[:, :, 0, None, :]
    peak = heat.max((-1, -2))
    marginals = np.stack([heat.sum(-2), heat.sum(-1)], -2)
    centre = (marginals * cells).sum(-1) / np.maximum(marginals.sum(-1), 1e-9) * (CROP_SIDE / side)
    # A blend, since switching at a threshold would make the joint jump.
    trust = np.clip((peak - 0.1) / 0.3, 0, 1)[..., None]
    return points + trust * (centre - points), peak


class KeypointReader:
    """All the crops of a frame set go through in one call."""

    def __init__(self, model: str, backend: str, heads: Path | None = None) -> None:
        self.loaded = load_engine(keypoint_network(model, heads or shipped_heads(model)), backend)
        self.count = 0
        """Crops read so far."""

    def __call__(self, crops: Sequence[tuple[Image, Crop]]) -> list[Reading]:
        if not crops:
            return []
        self.count += len(crops)
        landmarks, presence, heatmaps, fbi = self.loaded.engine(
            crop.cut(image) for image, crop in crops
        )
        points = landmarks[..., :2].astype(float)
        points[:, :JOINTS], peak = refine(points[:, :JOINTS], heatmaps)
        in_crop = points[..., 0] + 1j * points[..., 1]
        pixels = np.array(
            [crop.to_image(each) for (_, crop), each in zip(crops, in_crop, strict=True)]
        )

        keypoints = np.empty((len(crops), JOINTS, 3))
        keypoints[..., 0], keypoints[..., 1] = pixels[:, :JOINTS].real, pixels[:, :JOINTS].imag
        sizes = np.array([image.size for image, _ in crops])[:, None]
        inside = ((keypoints[..., :2] >= 0) & (keypoints[..., :2] < sizes)).all(-1)
        visible = sigmoid(landmarks[:, :JOINTS, 3])
        # A hidden joint is still a fair guess; one beyond the image's edge is not.
        keypoints[..., 2] = inside * (0.15 + 0.85 * np.sqrt(visible * peak))
        sharpness = (
            (peak * inside) @ _SHARPNESS_WEIGHTS / np.maximum(inside @ _SHARPNESS_WEIGHTS, 1)
        )
        crop_sides = 2.5 * np.abs(pixels[:, JOINTS] - pixels[:, JOINTS + 1])
        # The presence score doubts people who are half out of the image; sharp joints don't.
        present = (presence > 0) | (sharpness > SURE)
        holds_person = present & (inside.sum(-1) >= MIN_JOINTS) & (crop_sides > _MIN_CROP)
        return [
            Reading(
                keypoints[i],
                fbi[i],
                bool(holds_person[i]),
                float(sharpness[i]),
                crops[i][1],
                Crop.around_circle(*pixels[i, JOINTS:]),
            )
            for i in range(len(crops))
        ]
