"""MediaPipe Pose's 2D, as ROS4HRI runs it. It needs an environment of its own; see speed.py.

`peer.py videos OUTPUT.npy FILE...`, `peer.py node TOPIC...`, or `peer.py receive TOPIC...`.
"""

import ctypes
import sys

import numpy as np

COCO = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]


def tracker():
    import mediapipe

    pose = mediapipe.solutions.pose.Pose(model_complexity=1, smooth_landmarks=False)

    def track(rgb):
        if not (found := pose.process(rgb).pose_landmarks):
            return np.zeros((17, 3))
        points = [(p.x * rgb.shape[1], p.y * rgb.shape[0], p.visibility) for p in found.landmark]
        return np.array(points)[COCO]

    return track


def videos(output, *paths):
    import cv2

    cameras = []
    for path in paths:
        track, capture, rows = tracker(), cv2.VideoCapture(path), []
        while (frame := capture.read())[0]:
            rows.append(track(cv2.cvtColor(frame[1], cv2.COLOR_BGR2RGB)))
        cameras.append(rows)
    np.save(output, cameras)


def node(*topics, idle=False):
    """One point cloud for each image. With `idle`, it only receives."""
    import rclpy
    from sensor_msgs.msg import Image, PointCloud2

    if idle:  # the allocator's settings that our node has
        ctypes.CDLL(None).mallopt(-3, 32 << 20)
        ctypes.CDLL(None).mallopt(-1, 256 << 20)
    rclpy.init()
    own = rclpy.create_node("peer")
    publisher = own.create_publisher(PointCloud2, "/pose3d/joints", 30)

    def subscribe(topic, track):
        def on_image(image):
            if track:
                found = track(np.frombuffer(image.data, np.uint8).reshape(image.height, -1, 3))
                publisher.publish(PointCloud2(header=image.header, width=int(found.any()) * 17))

        own.create_subscription(Image, topic, on_image, 1)

    for topic in topics:
        subscribe(topic, None if idle else tracker())
    rclpy.spin(own)


if __name__ == "__main__":
    {"videos": videos, "node": node, "receive": lambda *t: node(*t, idle=True)}[sys.argv[1]](
        *sys.argv[2:]
    )
