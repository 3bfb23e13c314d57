"""Feeds the real node as fast as it answers, with random faults, and watches memory and latency."""

import argparse
import itertools
import os
import tempfile
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import psutil
from scenes import endless, one_person
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from pose3d_ros.nodes.messages import keypoints_cloud, read_people, rgb_image, time_of
from pose3d_ros.nodes.player import Player, node_command, private_network, running
from pose3d_ros.training.prior import sample_clips
from pose3d_ros.training.rooms import observe, random_people, random_rig
from pose3d_ros.training.walks import walking

FAULTS = (
    "dead",
    "short",
    "frozen",
    "resized",
    "garbage",
    "late clock",
    "zero stamp",
    "stray stamp",
)


def passers_by(rng):
    """Without end: up to three people for ten seconds, then others."""
    rig, clips = random_rig(rng, 4), walking([clip.joints for clip in sample_clips(rng, 400)])
    rooms = [
        list(observe(rng, rig, random_people(rng, clips, 1 + n % 3, 10)).view_sets())
        for n in range(12)
    ]
    return (each.views for each in itertools.chain.from_iterable(itertools.cycle(rooms)))


def message(rng, item, stamp, fault):
    stamp = {
        "late clock": stamp - 0.5,
        "zero stamp": 0,
        "stray stamp": stamp + 3600 * rng.random(),
    }.get(fault, stamp)
    header = Header(stamp=time_of(stamp), frame_id="camera")
    if isinstance(item, np.ndarray):
        item = (
            {"resized": item[::2, ::2], "garbage": item[::-1, ::-1] * np.uint8(7)}.get(fault, item)
            if fault
            else item
        )
        made = rgb_image(header, item)
    else:
        if fault == "resized":
            item = replace(
                item,
                size=(item.size[0] // 2, item.size[1] // 2),
                keypoints=item.keypoints * [0.5, 0.5, 1],
            )
        if fault == "garbage":
            item = replace(
                item,
                keypoints=item.keypoints
                * rng.choice([np.nan, 1e9, -1, 0, 0.5, 1], item.keypoints.shape),
            )
        made = keypoints_cloud(header, item)
    if fault == "short":
        made.data = made.data[: len(made.data) // 2]
    return made


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=100_000)
    parser.add_argument(
        "--images", action="store_true", help="real footage, in place of simulated keypoints"
    )
    options = parser.parse_args()
    rng, topics = np.random.default_rng(0), [f"/cam{n}/image_raw" for n in range(4)]
    kind, suffix, stage = (
        (Image, "", "all") if options.images else (PointCloud2, "/keypoints", "fuse")
    )
    source = endless(one_person(320, 240)) if options.images else passers_by(rng)
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as log:
        os.environ.update(private_network(), ROS_HOME=home)
        with (
            closing(Player()) as player,
            running(node_command(cameras=topics, stage=stage), stderr=log) as node,
        ):
            player.watched.append(node)
            cameras = [player.node.create_publisher(kind, topic + suffix, 2) for topic in topics]
            answers, markers = (
                player.gather(PointCloud2, "/pose3d/joints"),
                player.gather(MarkerArray, "/pose3d/markers"),
            )
            player.wait(60, lambda: all(each.get_subscription_count() for each in cameras))
            stamp, fault, victim, until, faults, ids, latencies = 1e4, None, 0, 0, 0, set(), []
            for index, items in enumerate(itertools.islice(source, options.sets), 1):
                if index > until:
                    fault = None if fault else rng.choice([*FAULTS, "loop"])
                    victim, until, held = (
                        rng.integers(4),
                        index + rng.integers(1, 90 if fault else 900),
                        items,
                    )
                    stamp, faults = 1e4 if fault == "loop" else stamp, faults + bool(fault)
                stamp += 1 / 30
                for number, (camera, item) in enumerate(zip(cameras, items, strict=True)):
                    own = fault if number == victim else None
                    if own != "dead":
                        camera.publish(
                            message(rng, held[number] if own == "frozen" else item, stamp, own)
                        )
                start = time.perf_counter()
                if player.wait(0.15, lambda: answers):
                    latencies.append(time.perf_counter() - start)
                    people = read_people(answers[-1])
                    assert all(np.isfinite(joints).all() for joints in people.values())
                    ids.update(people)
                del answers[:], markers[:-1]
                if not index % (options.sets // 10):
                    memory = psutil.Process(node.pid).memory_info().rss >> 20
                    answered = len(latencies) / (options.sets // 10)
                    print(
                        f"{index} sets, {faults} faults, {len(ids)} ids: {memory} MB, "
                        f"median {1000 * np.median(latencies):.1f} ms, {answered:.1%} answered",
                        flush=True,
                    )
                    latencies.clear()
        log.seek(0)
        text = log.read()
        print(
            f"exit status {node.returncode}; {text.count('Traceback')} tracebacks in "
            f"{len(text.splitlines())} lines of log"
        )
        print(text[text.find("Traceback") :][:3000] if "Traceback" in text else "", end="")


if __name__ == "__main__":
    main()
