"""`pose3d evaluate`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from pose3d_ros.commands.options import check_outputs, count, path
from pose3d_ros.lifting.lifter import Lifter
from pose3d_ros.results.movie import check_picture_path
from pose3d_ros.training.evaluation import (
    Case,
    file_case,
    one_view_errors,
    plot_errors,
    simulated_cases,
)
from pose3d_ros.training.motion import load_clips


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="+",
        type=path,
        metavar="DATA",
        help="keypoints files with `joints3d`, or a folder of motion capture to simulate "
        "its held-out subjects from",
    )
    parser.add_argument("--lifter", type=path, metavar="FILE", help="other lifter weights")
    parser.add_argument(
        "--plot", type=path, metavar="FILE", help="the PCK curve and each joint's error"
    )
    parser.add_argument("--rooms", type=count, default=20, help="to simulate for each folder")


def run(options: Namespace) -> None:
    def cases() -> Iterator[Case]:
        for each in options.data:
            if each.is_dir():
                yield from simulated_cases(
                    [clip.joints for clip in load_clips(each, held_out=True)], options.rooms
                )
            else:
                yield file_case(each)

    check_outputs([options.plot], [*options.data, options.lifter])
    if options.plot:
        check_picture_path(options.plot)
    errors = one_view_errors(Lifter(options.lifter), cases())
    simulated = "simulated " * any(each.is_dir() for each in options.data)
    print(f"{len(errors.plain)} {simulated}views: {errors}")
    if options.plot:
        plot_errors(options.plot, errors)
