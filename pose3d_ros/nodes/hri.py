"""ROS4HRI (REP-155): `/humans/bodies`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, Twist, TwistStamped
from hri_msgs.msg import (
    BodyPosture,
    IdsList,
    NormalizedPointOfInterest2D,
    NormalizedRegionOfInterest2D,
    Skeleton2D,
)
from rclpy.publisher import PublisherEventCallbacks
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from pose3d_ros.boxes import keypoint_box
from pose3d_ros.fusion.anatomy import posture
from pose3d_ros.fusion.tracks import Person
from pose3d_ros.nodes.messages import points, rgb_image, vector
from pose3d_ros.nodes.scene import Scene, body_id
from pose3d_ros.skeleton import SHOULDERS, neck, pelvis

_TOPICS = {
    "roi": NormalizedRegionOfInterest2D,
    "cropped": Image,
    "skeleton2d": Skeleton2D,
    "position": PointStamped,
    "velocity": TwistStamped,
    "posture": BodyPosture,
}
# Our joints in Skeleton2D's order; 17 is the neck.
_ORDER = [0, 17, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 1, 2, 3, 4]
_CROP_HEIGHT = 256


class Hri:
    """Each body has its publishers for as long as it is tracked."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._tracked = node.create_publisher(IdsList, "/humans/bodies/tracked", 10)
        self._bodies: dict[str, dict[str, Any]] = {}

    def publish(self, scene: Scene) -> None:
        people = {body_id(person): person for person in scene.people}
        self._drop(set(self._bodies) - set(people))
        for name, person in people.items():
            if name not in self._bodies:
                self._bodies[name] = {
                    t: self._advertise(kind, f"/humans/bodies/{name}/{t}")
                    for t, kind in _TOPICS.items()
                }
            for topic, make in (_in_space(scene, person) | _in_image(scene, person)).items():
                if self._bodies[name][topic].get_subscription_count():
                    self._bodies[name][topic].publish(make())
        self._tracked.publish(IdsList(header=scene.header, ids=list(people)))

    def close(self) -> None:
        self._drop(set(self._bodies))
        self._node.destroy_publisher(self._tracked)

    def _advertise(self, kind: Any, topic: str) -> Any:
        # With no event handlers, the executor's thread never touches these publishers.
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return self._node.create_publisher(kind, topic, 5, event_callbacks=quiet)

    def _drop(self, names: set[str]) -> None:
        for name in names:
            for publisher in self._bodies.pop(name).values():
                self._node.destroy_publisher(publisher)


def _in_space(scene: Scene, person: Person) -> dict[str, Callable[[], Any]]:
    header = scene.header
    return {
        "position": lambda: PointStamped(
            header=header, point=points(pelvis(person.joints)[None])[0]
        ),
        "velocity": lambda: TwistStamped(
            header=header, twist=Twist(linear=vector(person.velocity))
        ),
        "posture": lambda: BodyPosture(header=header, posture=int(posture(person.joints))),
    }


def _in_image(scene: Scene, person: Person) -> dict[str, Callable[[], Any]]:
    """In the first camera that sees the person, whose frame the header names."""
    if not person.keypoints:
        return {}
    camera = min(person.keypoints)
    header = Header(stamp=scene.header.stamp, frame_id=scene.frame_ids[camera])
    keypoints, size = person.keypoints[camera], np.array(scene.rig.cameras[camera].lens.size)
    box = keypoint_box(keypoints, 0.1).reshape(2, 2).clip(0, size)

    def region() -> Any:
        xmin, ymin, xmax, ymax = (box / size).ravel().tolist()
        return NormalizedRegionOfInterest2D(
            header=header,
            xmin=xmin,
            ymin=ymin,
            xmax=xmax,
            ymax=ymax,
            c=float(keypoints[:, 2].mean()),
        )

    def skeleton() -> Any:
        middle = [*neck(keypoints)[:2], keypoints[SHOULDERS, 2].min()]
        rows = (np.vstack([keypoints, middle])[_ORDER] / [*size, 1]).clip(0, 1)
        return Skeleton2D(
            header=header,
            skeleton=[NormalizedPointOfInterest2D(x=x, y=y, c=c) for x, y, c in rows.tolist()],
        )

    makers = {"roi": region, "skeleton2d": skeleton}
    if scene.frames and (frame := scene.frames.frames[camera]):
        step = max((box[1] - box[0]).max() / _CROP_HEIGHT, 1.0)
        width, height = (2 * np.maximum((box[1] - box[0]) // (2 * step), 1)).astype(int).tolist()
        matrix = np.column_stack([step * np.eye(2), box[0]])
        makers["cropped"] = lambda: rgb_image(header, frame.image.warp(matrix, (width, height)))
    return makers
