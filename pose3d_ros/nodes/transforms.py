"""TF: one tree, hung from the first camera's own frame, so that it joins the robot's."""

from typing import Any

from geometry_msgs.msg import Transform, TransformStamped
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from pose3d_ros.fusion.anatomy import PARTS, part_frames
from pose3d_ros.nodes.messages import quaternion, vector
from pose3d_ros.nodes.scene import Scene, TopicOutput, body_id
from pose3d_ros.rig.cameras import Trust
from pose3d_ros.skeleton import Array


class Transforms(TopicOutput):
    """`/tf`."""

    def __init__(self, node: Any, world: str) -> None:
        super().__init__(node, TFMessage, "/tf", 100)
        self._world = world

    def message(self, scene: Scene) -> Any:
        links = []

        def link(parent: str, child: str, axes: Array, origin: Array) -> None:
            header = Header(stamp=scene.header.stamp, frame_id=parent)
            transform = Transform(translation=vector(origin), rotation=quaternion(axes))
            links.append(TransformStamped(header=header, child_frame_id=child, transform=transform))

        cameras = scene.result.rig.cameras
        if scene.mount:
            holder = cameras[scene.mount.camera]
            link(scene.mount.frame_id, self._world, holder.R_camera_world, holder.translation)
        prefix = self._world.removesuffix("_world")
        for number, camera in enumerate(cameras, 1):
            if camera.trust > Trust.UNPLACED:
                link(
                    self._world,
                    f"{prefix}_camera_{number}",
                    camera.R_camera_world.T,
                    camera.position,
                )
        for person in scene.people:
            origins, axes = part_frames(person.joints)
            body, *parts = (f"{part}_{body_id(person)}" for part in PARTS)
            link(scene.header.frame_id, body, axes[0], origins[0])
            for part, origin, turn in zip(
                parts, (origins[1:] - origins[0]) @ axes[0], axes[0].T @ axes[1:], strict=True
            ):
                link(body, part, turn, origin)
        return TFMessage(transforms=links) if links else None
