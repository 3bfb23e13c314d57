"""FBI-Pose's weak supervision: fine-tuning a lifter on labelled images that have no 3D."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pose3d_ros.lens import Lens
from pose3d_ros.lifting.inputs import HISTORY_LAGS, encode
from pose3d_ros.lifting.lifter import clean_keypoints
from pose3d_ros.skeleton import FBI_SHAPE, JOINTS, Array
from pose3d_ros.training.fbi_losses import weak_fbi_loss
from pose3d_ros.training.labels import Label
from pose3d_ros.training.recipes import Loss, Networks, add_fbi
from pose3d_ros.training.supervised import imitation_loss
from pose3d_ros.training.views import Conditions, PoseSampler, random_views

_LABELLED, _REHEARSED = 32, 128
_WEIGHT = 0.05


def label_features(labels: Sequence[Label]) -> Array:
    """The lifter's input for single images."""
    count, lags = len(labels), len(HISTORY_LAGS)
    keypoints = clean_keypoints(np.array([label.keypoints for label in labels]))[0]
    rays, confidence = np.ones((count, 1 + lags, JOINTS, 3)), np.zeros((count, 1 + lags, JOINTS))
    for row, label in enumerate(labels):
        rays[row, 0] = Lens.guess((label.size[0], label.size[1])).rays(keypoints[row, :, :2])
    confidence[:, 0] = keypoints[..., 2]
    return encode(rays, confidence, np.zeros((count, lags)), np.zeros((count, *FBI_SHAPE))).features


def weak_recipe(networks: Networks, features: Array, classes: Array, poses: PoseSampler) -> Loss:
    """The weak loss on labelled views. All else is held to what the lifter said at the start."""
    teacher = copy.deepcopy(networks.P).requires_grad_(False)

    def loss(rng: np.random.Generator) -> Tensor:
        rows = rng.integers(len(features), size=_LABELLED)
        general = add_fbi(rng, random_views(rng, poses, _REHEARSED, Conditions()), teacher).features
        batch = torch.from_numpy(np.concatenate([features[rows], general]))
        lift = networks.P.stages(batch)[1]
        weak = weak_fbi_loss(lift.shape[:_LABELLED], torch.from_numpy(classes[rows]))
        return _WEIGHT * weak + imitation_loss(lift, teacher.stages(batch)[1]).mean()

    return loss
