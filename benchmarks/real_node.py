"""Plays real recordings at the real node over DDS, at their own rate."""

import argparse
import os
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from real_rooms import pair_report
from recordings import FORMS, clips_in, forms_of
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header

from pose3d_ros.capture.image import resized
from pose3d_ros.capture.intake import seconds
from pose3d_ros.capture.video import VideoSets
from pose3d_ros.nodes.messages import read_people, rgb_image, time_of
from pose3d_ros.nodes.player import Player, node_command, private_network, running
from pose3d_ros.nodes.process import prepare_for_images
from pose3d_ros.rig.rig_file import read_rig


def play(clip, home):
    """The joints and the diagnostics, and when the first frame went out."""
    sets = [
        (
            each.stamp,
            [f and rgb_image(Header(), resized(f.image, f.image.size)) for f in each.frames],
        )
        for each in VideoSets(clip.videos)
    ]
    topics = [f"/cam{n}/image_raw" for n in range(len(clip.videos))]
    os.environ.update(private_network(), ROS_HOME=home)
    with closing(Player()) as player, running(node_command(cameras=topics)) as node:
        player.watched = [node]
        cameras = [player.node.create_publisher(Image, topic, 2) for topic in topics]
        joints, reports = (
            player.gather(PointCloud2, "/pose3d/joints"),
            player.gather(DiagnosticArray, "/diagnostics"),
        )
        player.wait(300, lambda: reports and all(each.get_subscription_count() for each in cameras))
        start = time.time()
        for stamp, messages in sets:
            player.wait(start + stamp - time.time())
            for camera, message in zip(cameras, messages, strict=True):
                if message:
                    message.header.stamp = time_of(start + stamp)
                    camera.publish(message)
        player.wait(0.5)
    return joints, reports, start, len(sets)


def value(report, part, key):
    (status,) = (each for each in report.status if each.name.endswith(part))
    return next((pair.value for pair in status.values if pair.key == key), "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=clips_in.__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of recordings' names")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=["plain"])
    options = parser.parse_args()
    prepare_for_images()
    chosen = [c for c in clips_in(options.folder) if any(part in c.name for part in options.only)]
    for clip in (each for c in chosen for form in options.forms for each in forms_of(c, form)):
        with tempfile.TemporaryDirectory() as home:
            joints, reports, start, count = play(clip, home)
            saved = [read_rig(path) for path in Path(home).rglob("rig.toml")]
        ids = Counter(number for cloud in joints for number in read_people(cloud))
        shares = ", ".join(f"{n / len(joints):.0%}" for _, n in ids.most_common(6))
        parts = [f"{len(joints)} of {count} sets", f"{len(ids)} ids ({shares})"]
        locked = np.array([value(each, "rig", "locked") == "True" for each in reports])
        if locked.any():
            first = int(locked.argmax())
            since = seconds(reports[first].header.stamp) - start
            parts.append(f"locked by {since:.1f} s, in {locked[first:].mean():.0%}")
        if saved and clip.rotations is not None:
            parts.append(f"as saved, {pair_report(saved[0].rotations, clip.rotations)}")
        parts.append(f"median latency {value(reports[-1], 'output', 'latency_median_ms')} ms")
        print(f"{clip.name}: {'; '.join(parts)}", flush=True)


if __name__ == "__main__":
    main()
