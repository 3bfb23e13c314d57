"""`pose3d fetch`."""

from argparse import ArgumentParser, Namespace

from pose3d_ros.commands.options import add_networks, path
from pose3d_ros.pipeline import Pipeline, Settings
from pose3d_ros.runtime.downloads import fetch, fetch_if_reachable
from pose3d_ros.vision.weights import DETR, KEYPOINT_MODELS, YOLOX, chosen_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--to",
        type=path,
        metavar="FOLDER",
        help="only download, all models, for a robot with no network",
    )
    parser.add_argument(
        "--retry", action="store_true", help="try again for YOLOX, if its download has failed"
    )
    add_networks(parser)


def run(options: Namespace) -> None:
    model = chosen_model(options.model, options.backend)
    everything = options.to and options.model == "auto"
    models = KEYPOINT_MODELS.values() if everything else [KEYPOINT_MODELS[model]]
    for file in fetch([DETR, *models], options.to):
        print(file)
    fetch_if_reachable(YOLOX, options.to, retry=bool(options.retry or options.to))
    if not options.to:
        pipeline = Pipeline(["camera"], Settings(options.backend, model))
        loaded = pipeline.detector.reader.loaded
        pipeline.close()
        print(f"the engines are ready: {model} on {loaded.backend} {loaded.precision}")
