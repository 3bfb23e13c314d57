"""`pose3d train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
import torch

from pose3d_ros.commands.options import add_pipeline, check_outputs, count, open_recording, path
from pose3d_ros.errors import InputError
from pose3d_ros.files import cache_folder
from pose3d_ros.learning.pairs import Pairs, pairs_over_time
from pose3d_ros.lifting.weights import read_lifter, write_lifter
from pose3d_ros.runtime.network import fingerprint
from pose3d_ros.training import fbi_examples
from pose3d_ros.training.dwsl import RuleWeights
from pose3d_ros.training.fbi_trainer import train_heads
from pose3d_ros.training.labels import Labels
from pose3d_ros.training.motion import load_clips
from pose3d_ros.training.pair_recipe import pair_recipe, recorded_pairs, simulated_pairs
from pose3d_ros.training.prior import sample_clips, train_prior
from pose3d_ros.training.recipes import Loss, Networks, full_recipe
from pose3d_ros.training.trainer import load_weights, speed_up, train, weights_of
from pose3d_ros.training.views import Conditions, PoseSampler
from pose3d_ros.training.weak_recipe import label_features, weak_recipe
from pose3d_ros.vision.weights import chosen_model, write_heads

_MOTION = "a folder of AMC or BVH motion capture"


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(required=True, metavar="WHAT")

    def kind(name: str, about: str, data: str, steps: int | None) -> ArgumentParser:
        each = kinds.add_parser(name, help=about, description=about)
        each.add_argument("data", nargs="+", type=path, metavar="DATA", help=data)
        each.add_argument("-o", "--output", type=path, required=True, help="FILE.safetensors")
        if steps:
            each.add_argument("--steps", type=count, default=steps, help=f"default {steps}")
        each.set_defaults(train=_TRAINERS[name])
        return each

    kind("lifter", "the shipped lifter: 3D supervision with DWSL's losses", _MOTION, 60000)
    add_pipeline(
        kind(
            "pairs",
            "a lifter by DWSL alone, from 2D view pairs",
            f"keypoints files or bags, or {_MOTION}",
            10000,
        )
    )
    weak = kind("weak", "fine-tune a lifter on FBI labels", "files from `pose3d label`", 500)
    weak.add_argument("--lifter", type=path, metavar="FILE", help="to start from")
    fbi = kind(
        "fbi",
        "the FBI heads",
        f"{_MOTION} to render; and, if you like, labels files and multi-camera bags",
        12000,
    )
    fbi.add_argument(
        "--videos",
        nargs="+",
        action="append",
        default=[],
        type=path,
        metavar="VIDEO",
        help="a multi-camera recording; may be repeated",
    )
    fbi.add_argument("--pictures", type=count, default=120000, help="to render")
    add_pipeline(fbi)
    kind("prior", "the motion prior", _MOTION, None)


def run(options: Namespace) -> None:
    check_outputs([options.output], options.data)
    speed_up()
    torch.manual_seed(0)
    options.train(options)
    print(options.output)


def _is_motion(folder: Path) -> bool:
    return any(each.suffix.lower() in (".amc", ".bvh") for each in folder.rglob("*"))


def _poses(folders: list[Path]) -> PoseSampler:
    return PoseSampler([clip for folder in folders for clip in load_clips(folder)])


def _fit(options: Namespace, networks: Networks, loss: Loss, rate: float = 1.5e-3) -> None:
    checkpoint = options.output.with_name(
        f"{options.output.name}.{options.train.__name__[1:]}-{options.steps}.checkpoint"
    )
    train(networks, loss, options.steps, rate, checkpoint)
    write_lifter(options.output, weights_of(networks))
    checkpoint.unlink(missing_ok=True)


def _lifter(options: Namespace) -> None:
    _fit(options, networks := Networks(), full_recipe(networks, _poses(options.data)))


def _pairs(options: Namespace) -> None:
    if all(map(_is_motion, options.data)):
        source = simulated_pairs(_poses(options.data), Conditions())
    else:
        timed = (
            pairs_over_time(open_recording(options, [each]).results()) for each in options.data
        )
        features = Pairs.join([pairs for each in timed for _, pairs in each]).features
        if not len(features):
            raise InputError(
                "no person was seen by two cameras at once, so there are no view pairs"
            )
        source = recorded_pairs(features)
    _fit(options, networks := Networks(), pair_recipe(networks, source, RuleWeights()))


def _weak(options: Namespace) -> None:
    items = [item for each in options.data for item in Labels.load(each).items]
    if not items:
        raise InputError("the labels files hold no labels")
    load_weights(networks := Networks(), read_lifter(options.lifter))
    poses, classes = (
        PoseSampler(sample_clips(np.random.default_rng(0), 1500)),
        np.array([item.classes for item in items]),
    )
    _fit(options, networks, weak_recipe(networks, label_features(items), classes, poses), 1e-4)


def _fbi(options: Namespace) -> None:
    model = chosen_model(options.model, options.backend)
    motion = [each for each in options.data if _is_motion(each)]
    labels = [each for each in options.data if each.suffix.lower() == ".json"]
    recordings = [[each] for each in options.data if each not in motion + labels] + options.videos
    sources = [fbi_examples.labelled_examples(Labels.load(each), model) for each in labels]
    sources += [
        fbi_examples.recorded_examples(open_recording(options, each), model) for each in recordings
    ]
    if motion:
        folder = (
            cache_folder() / "rendered" / fingerprint(*(str(each.resolve()) for each in motion))
        )
        sources.append(
            fbi_examples.rendered_examples(_poses(motion), model, options.pictures, folder)
        )
    write_heads(options.output, train_heads(sources, options.steps), model)


def _prior(options: Namespace) -> None:
    train_prior([clip for folder in options.data for clip in load_clips(folder)], options.output)


_TRAINERS = {"lifter": _lifter, "pairs": _pairs, "weak": _weak, "fbi": _fbi, "prior": _prior}
