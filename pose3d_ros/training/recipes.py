"""The ways to train a lifter, each as a loss over random batches."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from pose3d_ros.fbi import bone_tilts
from pose3d_ros.lifting import inputs
from pose3d_ros.lifting.networks import CameraNetwork, DepthNetwork
from pose3d_ros.training import dwsl
from pose3d_ros.training.noise import simulated_fbi
from pose3d_ros.training.supervised import supervised_loss
from pose3d_ros.training.views import Conditions, PoseSampler, Views, detected_joints, view_poses

Loss = Callable[[np.random.Generator], Tensor]


class Networks(nn.Module):
    """All that a lifter file holds."""

    def __init__(self) -> None:
        super().__init__()
        self.P = DepthNetwork()
        self.Q = CameraNetwork()


@torch.no_grad()
def add_fbi(
    rng: np.random.Generator, views: Views, lifter: DepthNetwork, share: float = 0.4
) -> Views:
    """Give a share of the views simulated FBI, in place. `lifter` lends the heads its errors."""
    rows = np.flatnonzero(rng.random(len(views.features)) < share)
    one_frame = views.features[rows]
    one_frame[:, inputs.HISTORY] = 0
    hunches = lifter(torch.from_numpy(one_frame))[0].numpy()
    far = np.array([0, 0, 100.0])
    fbi = simulated_fbi(rng, bone_tilts(views.shape[rows] + far), bone_tilts(hunches + far))
    views.features[rows, inputs.FBI] = fbi.reshape(len(rows), inputs.FBI.stop - inputs.FBI.start)
    return views


def full_recipe(networks: Networks, poses: PoseSampler, batch: int = 384) -> Loss:
    """3D supervision, with DWSL's losses on the quarter of each batch that has a second view."""
    conditions, paired = Conditions(), batch // 4

    def loss(rng: np.random.Generator) -> Tensor:
        joints, ages = poses.draw(rng, batch - paired)
        rows = np.concatenate([np.arange(len(joints)), rng.permutation(len(joints))[:paired]])
        detected = detected_joints(rng, joints)
        views = view_poses(rng, joints[rows], detected[rows], ages[rows], conditions)
        features = torch.from_numpy(add_fbi(rng, views, networks.P).features)
        coarse, lift = networks.P.stages(features)
        second = slice(len(joints), None)
        deduction = dwsl.deduction_error(
            networks.Q, lift.shape[second], features[second], features[rows[second]]
        )
        rules = dwsl.structure_loss(lift, features, dwsl.RuleWeights())
        return supervised_loss(coarse, lift, views) + 0.03 * (deduction.mean() + rules)

    return loss
