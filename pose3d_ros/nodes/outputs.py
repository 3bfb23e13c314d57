"""The plain outputs, and the choice among all of them."""

import importlib.util
import logging
from typing import Any

from sensor_msgs.msg import Image, PointCloud2

from pose3d_ros.capture import image
from pose3d_ros.errors import SetupError
from pose3d_ros.nodes.markers import Markers
from pose3d_ros.nodes.messages import joints_cloud, rgb_image
from pose3d_ros.nodes.parameters import LiftParameters
from pose3d_ros.nodes.scene import Output, Scene, TopicOutput
from pose3d_ros.results.drawing import draw_views
from pose3d_ros.views import View

_log = logging.getLogger(__name__)


class Joints(TopicOutput):
    """`~/joints`."""

    def __init__(self, node: Any) -> None:
        super().__init__(node, PointCloud2, "~/joints", 30)

    def message(self, scene: Scene) -> Any:
        return joints_cloud(scene.header, scene.people)


class Overlay(TopicOutput):
    """`~/overlay`: every camera's image with its keypoints."""

    _HOLD = 0.5

    def __init__(self, node: Any) -> None:
        super().__init__(node, Image, "~/overlay", 2)
        self._shown: dict[int, tuple[float, image.Image, View]] = {}

    def message(self, scene: Scene) -> Any:
        if scene.frames is None:
            return None
        now = scene.frames.stamp
        self._shown = {
            c: each for c, each in self._shown.items() if abs(now - each[0]) < self._HOLD
        }
        for camera, (frame, view) in enumerate(
            zip(scene.frames.frames, scene.result.views.views, strict=True)
        ):
            if frame and view:
                self._shown[camera] = now, frame.image, view
        _, images, views = zip(
            *(self._shown.get(c, (now, None, None)) for c in range(len(scene.frame_ids))),
            strict=True,
        )
        return rgb_image(scene.header, draw_views(images, views))


def check_packages(chosen: LiftParameters) -> None:
    """Refuse, before any work, what was asked for and can't be done."""
    for name, package, apt in (
        ("hri", "hri_msgs", "hri-msgs"),
        ("fixed_frame", "tf2_ros", "tf2-ros-py"),
    ):
        if getattr(chosen, name) and not importlib.util.find_spec(package):
            raise SetupError(f"parameter {name} needs {package}: apt install ros-$ROS_DISTRO-{apt}")


def make_outputs(node: Any, chosen: LiftParameters) -> list[Output]:
    """The joints go first, as they are what robots wait for."""
    kinds = {Joints: chosen.joints, Markers: chosen.markers}
    outputs: list[Output] = [kind(node) for kind, wanted in kinds.items() if wanted]
    if chosen.tf and not importlib.util.find_spec("tf2_msgs"):
        _log.info("TF is off: this ROS 2 has no tf2_msgs")
    elif chosen.tf:
        from pose3d_ros.nodes.transforms import Transforms

        outputs.append(Transforms(node, chosen.world_frame))
    if chosen.hri:
        from pose3d_ros.nodes.hri import Hri

        outputs.append(Hri(node))
    if chosen.overlay and chosen.stage == "all":
        outputs.append(Overlay(node))
    return outputs
