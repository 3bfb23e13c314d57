"""For `test_hosts`: with a number, plays that camera; with none, reports on the fusing node."""

import array
import sys
import time
from contextlib import suppress

import cv2
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CompressedImage, PointCloud2
from std_msgs.msg import Header

from pose3d_ros.capture.image import resized
from pose3d_ros.capture.video import Video
from pose3d_ros.demo_footage import demo_videos
from pose3d_ros.nodes.messages import time_of
from pose3d_ros.nodes.player import Player

RATE, LIFETIME = 10, 120


def play(player, camera):
    images = [resized(frame.image, (272, 480))[..., ::-1] for frame in Video(demo_videos()[camera])]
    jpegs = [
        array.array("B", cv2.imencode(".jpg", image)[1].tobytes())
        for image in images + images[::-1]
    ]
    publisher = player.node.create_publisher(CompressedImage, f"/cam{camera}/image_raw", 2)
    for _ in range(RATE * LIFETIME):
        tick = int(time.time() * RATE) + 1
        player.wait(tick / RATE - time.time())
        publisher.publish(
            CompressedImage(
                header=Header(stamp=time_of(tick / RATE)), data=jpegs[tick % len(jpegs)]
            )
        )


def report(player):
    reports, joints = (
        player.gather(DiagnosticArray, "/diagnostics"),
        player.gather(PointCloud2, "/pose3d/joints"),
    )
    for _ in range(LIFETIME):
        player.wait(1)
        cameras = {
            s.name: s.message == "delivering"
            for r in reports
            for s in r.status
            if s.name.startswith("pose3d: camera")
        }
        print(
            f"delivering: {list(cameras.values())}, people: "
            f"{joints[-1].width // 17 if joints else None}",
            flush=True,
        )
        joints.clear()


with suppress(KeyboardInterrupt):
    play(Player(), int(sys.argv[1])) if sys.argv[1:] else report(Player())
