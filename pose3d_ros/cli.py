"""The `pose3d` command. Each subcommand is a module in `commands`, imported only when it runs."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence

from pose3d_ros import __version__
from pose3d_ros.errors import Pose3dError

COMMANDS = {
    "lift": "3D skeletons from videos, a rosbag2 or a keypoints file",
    "detect": "2D keypoints from videos or a rosbag2",
    "calibrate": "solve, report and draw the cameras of a recording",
    "adapt": "fine-tune the lifter on a site's recordings",
    "train": "train the lifter, the FBI heads or the motion prior",
    "label": "say by key which way bones point, for training",
    "evaluate": "measure a lifter against known 3D poses",
    "fetch": "download the weights and build the engines",
    "doctor": "check the installation",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status: 1 for an error that the user can mend, 2 for wrong usage."""
    words = sys.argv[1:] if arguments is None else list(arguments)
    # Our matrices are small: more BLAS threads would only fight the networks for the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    parser = argparse.ArgumentParser(
        prog="pose3d", description="Tracked 3D skeletons from uncalibrated cameras."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = importlib.import_module(f"pose3d_ros.commands.{name}")
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    options = parser.parse_args(words)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pose3d_ros").setLevel(logging.INFO)
    try:
        return options.run(options) or 0
    except (Pose3dError, OSError) as error:
        print(f"pose3d: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
