"""Prints the speed table for this machine, with MediaPipe Pose measured beside us."""

import argparse
import os
import subprocess
import sys
from itertools import chain
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import speed_files
import speed_stages

from pose3d_ros.files import cache_folder
from pose3d_ros.runtime.engines import open_backend
from pose3d_ros.vision.keypoints import KeypointReader

HERE = Path(__file__).resolve().parent


def peer_python():
    """MediaPipe wants NumPy 1 and its own OpenCV, so it gets an environment of its own."""
    folder = HERE.parent / ".peer"
    if not (folder / "COLCON_IGNORE").exists():
        sourced = "ROS_DISTRO" in os.environ
        subprocess.run(
            [sys.executable, "-m", "venv", folder, *["--system-site-packages"] * sourced],
            check=True,
        )
        wheels = [] if sourced else ["ros-rclpy[fastrtps]==9.1.2", "ros-sensor-msgs"]
        # The wheel for Arm ends at 0.10.18, with the same network.
        subprocess.run(
            [folder / "bin/pip", "install", "-q", "mediapipe>=0.10.18,<=0.10.21", *wheels],
            check=True,
        )
        (folder / "COLCON_IGNORE").touch()
    return folder / "bin/python"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=["files", "node", "stages"],
        default=["files", "node", "stages"],
    )
    parser.add_argument("--calibration", type=Path, help="Pose2Sim's, to compare the joints too")
    options = parser.parse_args()
    peer, folder = [peer_python(), HERE / "peer.py"], cache_folder() / "benchmark"
    loaded = KeypointReader(speed_stages.MODEL, "auto").loaded
    print(
        f"{open_backend(loaded.backend)[1]}; {len(os.sched_getaffinity(0))} cores; "
        f"{speed_stages.MODEL} in {loaded.precision}"
    )
    print("\n| Measure | Result |\n| --- | --- |")
    parts = []
    if "files" in options.parts:
        parts.append(speed_files.rows(folder, peer))
        parts += [speed_files.agreement(folder, options.calibration)] * bool(options.calibration)
    if "node" in options.parts:
        import speed_node

        parts.append(speed_node.rows(peer))
    if "stages" in options.parts:
        parts.append(speed_stages.rows())
    for measure, result in chain(*parts):
        print(f"| {measure} | {result} |", flush=True)


if __name__ == "__main__":
    main()
