"""`pose3d lift`."""

from argparse import ArgumentParser, Namespace

import numpy as np

from pose3d_ros.commands.options import add_input, check_outputs, open_recording, path
from pose3d_ros.results.movie import check_movie_path, result_pictures, view_pictures, write_movie
from pose3d_ros.rig.report import rig_summary


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=path, required=True, help="RESULT.npz, or RESULT.csv"
    )
    parser.add_argument("--csv", type=path, metavar="FILE", help="also write the result as a table")
    parser.add_argument("--video", type=path, metavar="FILE", help="draw the views beside the room")
    parser.add_argument("--live", action="store_true", help="use only the past, as the node does")
    parser.add_argument(
        "--every-view",
        action="store_true",
        help="never let cameras take turns while people move slowly",
    )
    add_input(parser)


def run(options: Namespace) -> None:
    check_outputs(
        [options.output, options.csv, options.video], [*options.inputs, options.rig, options.lifter]
    )
    if options.video:
        check_movie_path(options.video)
    recording = open_recording(options, options.inputs, options.every_view)
    result = recording.lift(options.live)
    result.save(options.output)
    if options.csv:
        result.save_csv(options.csv)
    if options.video:
        views = view_pictures(recording.views(), recording.frames)
        write_movie(options.video, result_pictures(views, result, recording.rig), result.stamps)
    people = len(np.unique(result.person))
    print(f"{options.output}: {people} tracked in {len(result.stamps)} frame sets")
    if result.blind.any():
        print(f"no camera had a usable picture in {result.blind.sum()} of them")
    print(f"rig: {rig_summary(recording.rig, bool(result.locked[-1]))}")
