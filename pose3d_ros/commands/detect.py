"""`pose3d detect`."""

from argparse import ArgumentParser, Namespace

import numpy as np

from pose3d_ros.commands.options import add_input, check_outputs, open_recording, path
from pose3d_ros.results.keypoints_file import write_keypoints
from pose3d_ros.results.movie import check_movie_path, view_pictures, write_movie


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=path, required=True, help="KEYPOINTS.npz")
    parser.add_argument(
        "--video", type=path, metavar="FILE", help="draw the keypoints on the views"
    )
    add_input(parser)


def run(options: Namespace) -> None:
    check_outputs([options.output, options.video], [*options.inputs, options.rig, options.lifter])
    if options.video:
        check_movie_path(options.video)
    recording = open_recording(options, options.inputs)
    views = list(recording.views())
    write_keypoints(options.output, views, recording.names)
    if options.video:
        stamps = np.array([each.stamp for each in views])
        write_movie(options.video, view_pictures(views, recording.frames), stamps)
    found = sum(len(view.keypoints) for each in views for view in each.views if view)
    print(f"{options.output}: {found} detections in {len(views)} frame sets")
