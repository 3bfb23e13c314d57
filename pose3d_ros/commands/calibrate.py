"""`pose3d calibrate`."""

from argparse import ArgumentParser, Namespace

import numpy as np

from pose3d_ros.commands.options import add_input, check_outputs, open_recording, path
from pose3d_ros.errors import InputError
from pose3d_ros.results.drawing import draw_room, rig_outlines, room_viewpoint
from pose3d_ros.results.movie import check_picture_path, write_picture
from pose3d_ros.rig.report import camera_summary, rig_summary
from pose3d_ros.rig.rig_file import write_rig


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=path, help="RIG.toml")
    parser.add_argument(
        "--picture", type=path, metavar="FILE", help="draw the rig, as .png or .jpg"
    )
    add_input(parser)


def run(options: Namespace) -> None:
    check_outputs([options.output, options.picture], [*options.inputs, options.rig, options.lifter])
    if options.picture:
        check_picture_path(options.picture)
    recording = open_recording(options, options.inputs)
    result, rig = recording.lift(), recording.rig
    print(f"rig: {rig_summary(rig, bool(result.locked[-1]))}")
    for number, camera in enumerate(rig.cameras, 1):
        print(f"camera {number} ({camera.name}): {camera_summary(camera)}")
    if options.picture:
        last = result.frame == result.frame.max(initial=0)
        people = dict(zip(result.person[last].tolist(), result.joints[last], strict=True))
        picture = draw_room(room_viewpoint(rig, result.joints), people, rig_outlines(rig))
        write_picture(options.picture, picture)
    if options.output:
        if np.count_nonzero(rig.fixed) < min(2, len(rig.cameras)):
            raise InputError(f"no rig was found, so {options.output} wasn't written: {rig.advice}")
        write_rig(options.output, rig)
