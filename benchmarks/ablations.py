"""Both papers' ablations, and a plain MLP, on simulated views of held-out subjects."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from pose3d_ros.lifting import inputs
from pose3d_ros.lifting.weights import read_lifter
from pose3d_ros.skeleton import BODY, FBI_SHAPE
from pose3d_ros.training.dwsl import RuleWeights
from pose3d_ros.training.metrics import Errors
from pose3d_ros.training.motion import load_clips
from pose3d_ros.training.pair_recipe import pair_recipe, recorded_pairs, simulated_pairs
from pose3d_ros.training.recipes import Networks, add_fbi
from pose3d_ros.training.supervised import joint_errors, supervised_loss
from pose3d_ros.training.trainer import load_weights, speed_up, train
from pose3d_ros.training.views import Conditions, PoseSampler, random_views

# Whole bodies from a detector with no face points and no confidences, at the real noise level.
TEST = Conditions(face=0, confidence=0, cut_off=0, history=1, noise=(1, 1))
RULES = {
    "DWSL": {},
    "without the positive-depth rule": {"positive_depth": 0},
    "without the symmetry rule": {"symmetry": 0},
    "without the angle rule": {"angle": 0},
    "without augmentation": {},
}
HEADS = {
    "no FBI": (0, 0),
    "the fixed-weight head": (1, 0),
    "the focal head": (0, 1),
    "both heads": (1, 1),
}


def report(name, shape, views):
    errors = Errors.between(shape.detach().numpy(), views.shape)
    print(
        f"| {name} | {1000 * errors.scaled.mean():.1f} | {1000 * errors.procrustes.mean():.1f} |",
        flush=True,
    )


def one_frame(views, heads=(0, 0)):
    """As the papers have it: no history."""
    features = views.features.copy()
    features[:, inputs.HISTORY] = 0
    features[:, inputs.FBI] *= np.repeat(heads, np.prod(FBI_SHAPE[1:]))
    return torch.from_numpy(features)


def fresh():
    torch.manual_seed(0)
    return Networks()


def plain_mlp(pool, steps):
    """A residual MLP from one frame's twelve joints to 3D. It gets our views' upright framing."""
    blocks = nn.ModuleList(
        nn.Sequential(nn.Linear(384, 384), nn.ReLU(), nn.Linear(384, 384), nn.ReLU())
        for _ in range(2)
    )
    first, last = nn.Linear(24, 384), nn.Linear(384, 51)

    def lift(features):
        hidden = first(features[:, 2 * BODY.start : 2 * BODY.stop])
        for block in blocks:
            hidden = hidden + block(hidden)
        return last(hidden).reshape(-1, 17, 3)

    def loss(rng):
        rows = rng.integers(len(pool.shape), size=256)
        return joint_errors(
            lift(torch.from_numpy(pool.features[rows])), torch.from_numpy(pool.shape[rows])
        )[:, BODY].mean()

    train(nn.ModuleList([first, blocks, last]), loss, steps)
    return lift


def regressor(pool, heads, steps):
    network, features = fresh().P, one_frame(pool, heads).numpy()

    def loss(rng):
        rows = rng.integers(len(features), size=256)
        views = replace(
            pool,
            features=features[rows],
            shape=pool.shape[rows],
            size=pool.size[rows],
            up=pool.up[rows],
        )
        return supervised_loss(*network.stages(torch.from_numpy(views.features)), views)

    train(network, loss, steps)
    return network


def openpose_views(calibration, folder):
    """The demo's OpenPose detections, as single frames with no face, and their triangulation."""
    from footage import SIZE, read_openpose, reference

    from pose3d_ros.lens import Lens
    from pose3d_ros.rig.rig_file import read_rig
    from pose3d_ros.training.views import Views

    rig, keypoints = read_rig(calibration), read_openpose(folder)
    truth = np.stack([camera.from_world(reference(rig, keypoints)) for camera in rig.cameras], 1)
    earlier = np.arange(len(keypoints))[:, None] - np.round(
        60 * np.append(0, inputs.HISTORY_LAGS)
    ).astype(int)
    past = keypoints[earlier.clip(0)].swapaxes(1, 2).reshape(-1, earlier.shape[1], 17, 3)
    confidence = (
        past[..., 2] * (earlier >= 0).repeat(4, 0)[..., None] * (np.arange(17) >= BODY.start)
    )
    ages = np.tile(inputs.HISTORY_LAGS, (len(past), 1))
    encoded = inputs.encode(
        Lens.guess(SIZE).rays(past[..., :2]), confidence, ages, np.zeros((len(past), *FBI_SHAPE))
    )
    shape = truth.reshape(-1, 17, 3) @ encoded.R_virtual_camera.swapaxes(1, 2)
    whole = np.isfinite(shape[:, BODY]).all((1, 2))
    return Views(encoded.features[whole], np.nan_to_num(shape[whole]), None, None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motion", type=Path, help="a folder of motion capture")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument(
        "--openpose",
        nargs=2,
        type=Path,
        metavar=("CALIBRATION", "FOLDER"),
        help="as for footage.py",
    )
    options = parser.parse_args()
    speed_up()
    rng, poses = np.random.default_rng(0), PoseSampler(load_clips(options.motion), vary=False)
    load_weights(shipped := Networks(), read_lifter())
    test = random_views(
        rng, PoseSampler(load_clips(options.motion, held_out=True), vary=False), 8000, TEST
    )
    pool = add_fbi(rng, random_views(rng, poses, 150000, TEST), shipped.P, 1)
    print("| Model | Scale-fitted, mm | Procrustes, mm |\n| --- | --- | --- |")
    mlp = plain_mlp(pool, options.steps)
    for where, views in {
        "": test,
        **({", OpenPose": openpose_views(*options.openpose)} if options.openpose else {}),
    }.items():
        report(f"Plain MLP{where}", mlp(torch.from_numpy(views.features)), views)
        report(
            f"Shipped lifter, no FBI{where}", shipped.P(torch.from_numpy(views.features))[0], views
        )
    test = add_fbi(rng, test, shipped.P, 1)
    for name, heads in HEADS.items():
        report(
            f"Regressor, {name}",
            regressor(pool, heads, options.steps)(one_frame(test, heads))[0],
            test,
        )
    pairs = simulated_pairs(poses, TEST)(rng, 20000)
    pairs[..., inputs.HISTORY] = 0
    for name, changes in RULES.items():
        networks = fresh()
        train(
            networks,
            pair_recipe(
                networks, recorded_pairs(pairs), RuleWeights(**changes), "augmentation" not in name
            ),
            options.steps,
        )
        report(name, networks.P(one_frame(test))[0], test)


if __name__ == "__main__":
    main()
