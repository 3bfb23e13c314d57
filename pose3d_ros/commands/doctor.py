"""`pose3d doctor`."""

import importlib.util
import os
import sys
import time
from argparse import ArgumentParser, Namespace

import numpy as np

from pose3d_ros import __version__
from pose3d_ros.commands.options import add_networks
from pose3d_ros.errors import Pose3dError
from pose3d_ros.files import cache_folder
from pose3d_ros.lifting.lifter import Lifter
from pose3d_ros.runtime.downloads import is_present, weights_folder
from pose3d_ros.runtime.engines import BACKENDS, Loaded, load_engine, open_backend
from pose3d_ros.vision.crops import CROP_SIDE
from pose3d_ros.vision.finder import CAREFUL, QUICK
from pose3d_ros.vision.keypoints import KeypointReader
from pose3d_ros.vision.probe import probe_images
from pose3d_ros.vision.weights import DETR, KEYPOINT_MODELS, YOLOX, chosen_model

_ROS_PACKAGES = {
    "rclpy": "the nodes need it: source your ROS 2, or run `make setup` in a checkout",
    "launch_ros": "`ros2 launch` needs it; without, run `python -m pose3d_ros.nodes.lift`",
    "tf2_ros": "TF and fixed_frame need it: apt install ros-$ROS_DISTRO-tf2-ros-py",
    "hri_msgs": "ROS4HRI output needs it: apt install ros-$ROS_DISTRO-hri-msgs",
}


def add_arguments(parser: ArgumentParser) -> None:
    add_networks(parser)


def run(options: Namespace) -> int:
    print(f"pose3d_ros {__version__}, Python {sys.version.split()[0]}, NumPy {np.__version__}")
    print(f"cache: {cache_folder()}\nROS 2: {os.environ.get('ROS_DISTRO', 'none is sourced')}")
    for package, remedy in _ROS_PACKAGES.items():
        print(
            f"  {package}: {'found' if importlib.util.find_spec(package) else 'missing; ' + remedy}"
        )
    print("back ends:")
    for name in BACKENDS:
        try:
            print(f"  {name}: {open_backend(name)[1]}")
        except Pose3dError as error:
            print(f"  {name}: unavailable; {error}")
    model = chosen_model(options.model, options.backend)
    print(f"weights in {weights_folder()}:")
    present = {d.name: is_present(d, weights_folder()) for d in (DETR, KEYPOINT_MODELS[model])}
    for name, found in present.items():
        print(f"  {name}: {'found' if found else 'missing or damaged; run `pose3d fetch`'}")
    has_quick = is_present(YOLOX, weights_folder())
    print(f"  {YOLOX.name}: {'found' if has_quick else 'missing; run `pose3d fetch --retry`'}")
    if not all(present.values()):
        return 1
    print("chosen:")
    roles = {QUICK: "person finder (YOLOX-Nano)", CAREFUL: "second opinion (DETR)"}
    for finder, role in (roles if has_quick else {CAREFUL: "person finder (DETR alone)"}).items():
        _report(role, load_engine(finder.network, options.backend))
    _report("lifter", Lifter(backend=options.backend).loaded)
    keypoints = KeypointReader(model, options.backend).loaded
    _report(
        f"keypoints ({model})", keypoints, f", {_milliseconds(keypoints):.1f} ms for four crops"
    )
    return 0


def _report(name: str, loaded: Loaded, more: str = "") -> None:
    print(f"  {name}: {loaded.backend} {loaded.precision}{more}")


def _milliseconds(loaded: Loaded) -> float:
    crops, times = np.tile(probe_images(CROP_SIDE), (2, 1, 1, 1)), []
    for _ in range(15):
        start = time.perf_counter()
        loaded.engine(crops)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))
