"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path

from pose3d_ros.errors import InputError
from pose3d_ros.files import check_writable
from pose3d_ros.pipeline import Settings
from pose3d_ros.recordings import Recording
from pose3d_ros.rig.rig_file import read_rig
from pose3d_ros.rig.scale import Scale
from pose3d_ros.runtime.engines import BACKENDS
from pose3d_ros.vision.weights import KEYPOINT_MODELS


def path(text: str) -> Path:
    """With `~` expanded, which a shell leaves alone after `=`."""
    return Path(text).expanduser()


def count(text: str) -> int:
    """A whole number above zero."""
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def add_networks(parser: ArgumentParser) -> None:
    """Which networks run, and where."""
    parser.add_argument("--backend", choices=["auto", *BACKENDS], default="auto")
    parser.add_argument(
        "--model",
        choices=["auto", *KEYPOINT_MODELS],
        default="auto",
        help="the keypoint network; auto takes heavy on a GPU and full on a CPU",
    )


def add_pipeline(parser: ArgumentParser) -> None:
    """All that `open_recording` reads."""
    add_networks(parser)
    parser.add_argument("--cameras", default="", metavar="TOPIC,...", help="a bag's image topics")
    parser.add_argument("--lifter", type=path, metavar="FILE", help="other lifter weights")
    parser.add_argument("--fbi-heads", type=path, metavar="FILE", help="other FBI heads")
    parser.add_argument(
        "--rig", type=path, metavar="FILE", help="a known rig: ours, Pose2Sim's or Anipose's"
    )
    parser.add_argument(
        "--height", type=float, metavar="METRES", help="of the person who is seen most"
    )
    parser.add_argument(
        "--camera-distance", type=float, metavar="METRES", help="between the first two cameras"
    )
    parser.add_argument(
        "--camera-height", type=float, metavar="METRES", help="of the first camera, over the floor"
    )


def add_input(parser: ArgumentParser) -> None:
    """One recording."""
    parser.add_argument(
        "inputs",
        nargs="+",
        type=path,
        metavar="INPUT",
        help="one video for each camera, one rosbag2, or one keypoints file",
    )
    add_pipeline(parser)


def open_recording(options: Namespace, paths: list[Path], every_view: bool = True) -> Recording:
    """With the options of `add_pipeline`."""
    scale = Scale(options.height, options.camera_distance, options.camera_height)
    settings = Settings(options.backend, options.model, options.lifter, options.fbi_heads, scale)
    topics = options.cameras.replace(",", " ").split()
    return Recording(
        paths, settings, read_rig(options.rig) if options.rig else None, topics, every_view
    )


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that can't be written or that would replace an input."""
    taken = {each.resolve() for each in inputs if each}
    for output in filter(None, outputs):
        check_writable(output)
        if output.resolve() in taken:
            raise InputError(f"{output} is also an input or another output; name another file")
        taken.add(output.resolve())
