"""`make demo`: plays real footage at the real node, and draws only what the node published."""

import argparse
import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from tqdm import tqdm
from visualization_msgs.msg import Marker, MarkerArray

from pose3d_ros.capture.encodings import decode_message
from pose3d_ros.capture.image import resized
from pose3d_ros.capture.video import VideoSets
from pose3d_ros.demo_footage import demo_videos
from pose3d_ros.errors import Pose3dError, SetupError
from pose3d_ros.files import shipped_file
from pose3d_ros.nodes.messages import read_people, rgb_image, time_of
from pose3d_ros.nodes.player import Player, node_command, private_network, running
from pose3d_ros.nodes.process import prepare_for_images
from pose3d_ros.results.drawing import draw_room, viewpoint
from pose3d_ros.results.movie import check_movie_path, write_movie, write_picture
from pose3d_ros.skeleton import Array

_SIZE, _RATE = (544, 960), 30.0
_LONGEST_START = 1200.0
"""Seconds. A Jetson takes minutes to build its engines."""


def _play(player: Player, scene: str) -> list[tuple[Any, ...]]:
    """Forward, back and forward again, a set at a time. Returns each set's three messages."""
    sets = [
        [resized(f.image, _SIZE) for f in each.frames if f]
        for each in VideoSets(demo_videos(scene))
    ]
    cameras = [player.node.create_publisher(Image, f"/cam{n}/image_raw", 2) for n in range(1, 5)]
    topics = {Image: "overlay", PointCloud2: "joints", MarkerArray: "markers"}
    received = [player.gather(kind, f"/pose3d/{topic}") for kind, topic in topics.items()]
    if not player.wait(_LONGEST_START, lambda: all(c.get_subscription_count() for c in cameras)):
        raise SetupError("the node never subscribed to the cameras")
    player.wait(0.5)
    published = []
    for index, images in enumerate(tqdm([*sets, *sets[::-1], *sets], "playing", disable=None)):
        for messages in received:
            messages.clear()
        for number, (camera, pixels) in enumerate(zip(cameras, images, strict=True), 1):
            camera.publish(
                rgb_image(Header(stamp=time_of(1 + index / _RATE), frame_id=f"cam{number}"), pixels)
            )
        if player.wait(2.0, lambda: all(received)):
            published.append(tuple(messages[-1] for messages in received))
    return published


def _outlines(markers: Any) -> list[tuple[Array, Any]]:
    return [
        (
            np.reshape([(p.x, p.y, p.z) for p in m.points], (-1, 2, 3)),
            (255 * m.color.r, 255 * m.color.g, 255 * m.color.b),
        )
        for m in markers.markers
        if m.ns == "cameras" and m.action == Marker.ADD
    ]


def _pictures(published: list[tuple[Any, ...]]) -> Iterator[Array]:
    _, last_joints, last_markers = published[-1]
    people = list(read_people(last_joints).values())
    if not people:
        raise SetupError("the node published nobody")
    corners = [edges[:, 0] for edges, _ in _outlines(last_markers)]
    for index, (overlay, joints, markers) in enumerate(published):
        viewer = viewpoint(np.concatenate([*people, *corners]), 1.1 + 0.002 * index, closeness=1.25)
        caption = f"{len(_outlines(markers))} cameras found from the people alone"
        yield np.hstack(
            [
                decode_message(overlay).pixels,
                draw_room(viewer, read_people(joints), _outlines(markers), caption),
            ]
        )


def main() -> None:
    """Save the video, and its last picture beside it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("demo.mp4"))
    parser.add_argument("--scene", choices=["SinglePerson", "MultiPerson"], default="SinglePerson")
    options = parser.parse_args()
    check_movie_path(options.output)
    prepare_for_images()
    with ExitStack() as stack:
        os.environ.update(
            private_network(), ROS_HOME=stack.enter_context(tempfile.TemporaryDirectory())
        )
        player = stack.enter_context(closing(Player()))
        player.watched.append(stack.enter_context(running(node_command())))
        if shutil.which("rviz2") and os.environ.get("DISPLAY"):
            stack.enter_context(running(["rviz2", "-d", str(shipped_file("config/pose3d.rviz"))]))
        published = _play(player, options.scene)
    if not published:
        raise SetupError("the node published nothing")
    write_movie(options.output, _pictures(published), np.arange(2) / _RATE)
    write_picture(
        options.output.with_suffix(".jpg"), next(itertools.islice(_pictures(published[-15:]), 1))
    )
    print(f"{options.output}: {len(published)} frame sets, as the node published them")


if __name__ == "__main__":
    try:
        main()
    except Pose3dError as error:
        sys.exit(f"pose3d: {error}")
