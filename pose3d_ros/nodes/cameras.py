"""Finds the cameras on the graph, and subscribes in the way that each publisher offers."""

import difflib
import logging
from collections.abc import Sequence
from typing import Any

from rclpy.expand_topic_name import expand_topic_name
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from pose3d_ros.capture import discovery
from pose3d_ros.capture.intake import lens_of
from pose3d_ros.limits import MAX_CAMERAS
from pose3d_ros.nodes.inbox import Inbox

_CLASSES = {
    discovery.IMAGE: Image,
    discovery.COMPRESSED: CompressedImage,
    discovery.KEYPOINTS: PointCloud2,
}
_log = logging.getLogger(__name__)


class CameraTopics:
    """Call `poll` a few times a second."""

    def __init__(self, node: Any, inbox: Inbox, given: Sequence[str], keypoints: bool) -> None:
        """With `keypoints`, each camera's keypoints topic is read in place of its images."""
        self._node, self._inbox, self._given, self._keypoints = node, inbox, bool(given), keypoints
        self._kinds = (
            (discovery.KEYPOINTS,) if keypoints else (discovery.IMAGE, discovery.COMPRESSED)
        )
        self._subscriptions: dict[str, tuple[Any, tuple[str, Any]]] = {}
        self._infos: dict[str, Any] = {}
        self._types: dict[str, str] = {}
        self._surplus: list[str] = []
        self.names: list[str] = []
        expanded = (expand_topic_name(t, node.get_name(), node.get_namespace()) for t in given)
        self._take([topic.removesuffix("/keypoints") for topic in expanded])

    def poll(self) -> None:
        """Follow drivers that start late, restart or change their QoS."""
        self._types = {name: kinds[0] for name, kinds in self._node.get_topic_names_and_types()}
        if not self._given:
            self._discover()
        for name in self.names:
            self._subscribe(name)

    def close(self) -> None:
        """Unsubscribe."""
        for subscription in (
            *(each for each, _ in self._subscriptions.values()),
            *self._infos.values(),
        ):
            self._node.destroy_subscription(subscription)
        self._inbox.set_cameras([])

    def why_silent(self, name: str) -> str:
        """What the graph says about a camera that delivers nothing."""
        topic = self._topic(name)
        if not self._node.count_publishers(topic):
            offered = [
                t
                for t, kind in self._types.items()
                if kind in self._kinds and self._node.count_publishers(t)
            ]
            near = difflib.get_close_matches(topic, offered, 3, 0.4)
            return f"nothing publishes {topic}" + (
                f"; did you mean {' or '.join(near)}?" if near else ""
            )
        if name not in self._subscriptions:
            return f"{topic} is a {self._types.get(topic)}, not a {' or '.join(self._kinds)}"
        if self._subscriptions[name][1][1] == ReliabilityPolicy.BEST_EFFORT:
            return (
                f"{topic} has best-effort QoS and no frame arrives; large frames need "
                "reliable QoS or config/fastdds.xml"
            )
        return f"{topic} has a publisher with matching QoS, but it sends nothing"

    def _topic(self, name: str) -> str:
        return name + "/keypoints" * self._keypoints

    def _discover(self) -> None:
        taken = {discovery.physical_camera(name) for name in self.names}
        fresh = {
            topic: kind
            for topic, kind in self._types.items()
            if kind in self._kinds
            and discovery.physical_camera(topic) not in taken
            and self._node.count_publishers(topic)
        }
        found = [
            t.removesuffix("/keypoints") for t in discovery.choose_cameras(fresh, self._keypoints)
        ]
        room = MAX_CAMERAS - len(self.names)
        if found[:room]:
            self._take(sorted(self.names + found[:room], key=discovery.natural_order))
        if found[room:] and found[room:] != self._surplus:
            _log.error(
                "leaving out %s: the limit is %d cameras", ", ".join(found[room:]), MAX_CAMERAS
            )
        self._surplus = found[room:]

    def _take(self, names: list[str]) -> None:
        self.names = names
        self._inbox.set_cameras(names)
        if names:
            _log.info("cameras: %s", ", ".join(f"{n} {name}" for n, name in enumerate(names, 1)))

    def _subscribe(self, name: str) -> None:
        offers = [
            p
            for p in self._node.get_publishers_info_by_topic(self._topic(name))
            if p.topic_type in self._kinds
        ]
        if not offers:
            return
        # Best effort loses most large frames, but it is all that some drivers match.
        reliable = all(p.qos_profile.reliability == ReliabilityPolicy.RELIABLE for p in offers)
        form = (
            offers[0].topic_type,
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        )
        if name in self._subscriptions and self._subscriptions[name][1] != form:
            self._node.destroy_subscription(self._subscriptions.pop(name)[0])
        if name not in self._subscriptions:
            qos = QoSProfile(depth=3, reliability=form[1])
            self._subscriptions[name] = (
                self._node.create_subscription(
                    _CLASSES[form[0]], self._topic(name), lambda m: self._inbox.put(name, m), qos
                ),
                form,
            )
        info = discovery.info_topic(name)
        own = sum(discovery.info_topic(other) == info for other in self.names) == 1
        if name not in self._infos and own and self._types.get(info) == discovery.CAMERA_INFO:
            self._infos[name] = self._node.create_subscription(
                CameraInfo, info, lambda m: self._on_info(name, m), qos_profile_sensor_data
            )
        if not own or not self._node.count_publishers(info):
            self._inbox.lenses.pop(name, None)

    def _on_info(self, name: str, info: Any) -> None:
        if lens := lens_of(info, discovery.is_rectified(name)):
            self._inbox.lenses[name] = lens
        else:
            self._inbox.lenses.pop(name, None)
