"""Slows a robot as the nearest wrist comes closer. An example, and not a safety function.

It passes `cmd_vel_in` on to `cmd_vel`, scaled. Give it the point to keep clear, in the
frame of the joints: `--ros-args -p point:=[1.0,0.0,0.8]`.
"""

import time

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

WRISTS = (9, 10)
STOP, FULL_SPEED = 0.5, 1.5  # metres
SILENCE = 0.3  # seconds
JOINT = np.dtype([("xyz", "<f4", 3), ("confidence", "<f4"), ("person", "<u4"), ("joint", "<u4")])


class SlowNearWrists(Node):
    def __init__(self) -> None:
        super().__init__("slow_near_wrists")
        self.point = np.array(self.declare_parameter("point", [0.0, 0.0, 1.0]).value)
        self.share, self.heard_at = 0.0, -np.inf
        self.output = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_subscription(PointCloud2, "/pose3d/joints", self.on_joints, 1)
        self.create_subscription(Twist, "cmd_vel_in", self.on_command, 1)

    def on_joints(self, cloud: PointCloud2) -> None:
        joints = np.frombuffer(cloud.data, JOINT)
        wrists = joints[np.isin(joints["joint"], WRISTS)]
        # A doubtful wrist may be nearer than it seems.
        gaps = np.linalg.norm(wrists["xyz"] - self.point, axis=1) - 0.5 * (1 - wrists["confidence"])
        self.share = float(np.interp(gaps.min(initial=FULL_SPEED), [STOP, FULL_SPEED], [0, 1]))
        self.heard_at = time.monotonic()

    def on_command(self, command: Twist) -> None:
        # Silence means that the cameras are blind, not that the room is empty.
        share = self.share if time.monotonic() - self.heard_at < SILENCE else 0.0
        for part in (command.linear, command.angular):
            part.x, part.y, part.z = part.x * share, part.y * share, part.z * share
        self.output.publish(command)


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(SlowNearWrists())
