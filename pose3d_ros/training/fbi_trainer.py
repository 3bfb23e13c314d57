"""Trains the FBI heads on the keypoint network's features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from pose3d_ros.fbi import fbi_labels
from pose3d_ros.skeleton import FBI_BONES, Array
from pose3d_ros.training.fbi_losses import UNLABELLED, fixed_weight_loss, focal_loss
from pose3d_ros.training.trainer import train, weights_of
from pose3d_ros.vision.fbi_heads import WIDTH, FbiHeads

_BATCH = 256
_FEATURE_NOISE = 0.2
"""In standard deviations. Real features differ from rendered ones, so none may count too much."""
_TEMPERATURE = 2.0
"""The heads are surer on real images than they should be."""


@dataclass(frozen=True)
class Examples:
    """Crops, as the keypoint network's features."""

    features: Array
    tilts: Array
    """(N, 14) radians; NaN for a bone that has no label."""


def train_heads(sources: Sequence[Examples], steps: int) -> dict[str, Array]:
    """Every source fills an equal share of each batch, however few examples it has."""
    sample = np.concatenate([source.features[:20000] for source in sources])
    mean, spread = sample.mean(0), sample.std(0) + 0.1 * sample.std()
    heads, tilt = FbiHeads(), nn.Linear(2 * WIDTH, len(FBI_BONES))

    def loss(rng: np.random.Generator) -> Tensor:
        drawn = [(s, rng.integers(len(s.tilts), size=_BATCH // len(sources))) for s in sources]
        features = (np.concatenate([s.features[rows] for s, rows in drawn]) - mean) / spread
        features += _FEATURE_NOISE * rng.standard_normal(features.shape, np.float32)
        tilts = np.concatenate([s.tilts[rows] for s, rows in drawn])
        labels = torch.from_numpy(np.where(np.isnan(tilts), UNLABELLED, fbi_labels(tilts)))
        hidden = heads.hidden(torch.from_numpy(features))
        logits = heads.classify(hidden)
        # The angle itself teaches the shared layer more than its three classes do.
        miss = (tilt(hidden) - torch.from_numpy(np.nan_to_num(tilts))).abs() * (labels >= 0)
        return (
            fixed_weight_loss(logits[:, 0], labels) + focal_loss(logits[:, 1], labels) + miss.mean()
        )

    train(nn.ModuleList([heads, tilt]), loss, steps)
    weights = weights_of(heads)
    weights["hidden.0.weight"] /= spread
    weights["hidden.0.bias"] -= weights["hidden.0.weight"] @ mean
    for name in weights:
        if re.fullmatch(r"heads\.\d\.2\.\w+", name):
            weights[name] /= _TEMPERATURE
    return weights
