"""The node over DDS, with 640 x 480 images at 30 Hz."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import psutil
from scenes import endless, nobody, one_person
from sensor_msgs.msg import Image, PointCloud2
from speed_stages import bare_seconds
from std_msgs.msg import Header

from pose3d_ros.nodes.messages import rgb_image, time_of
from pose3d_ros.nodes.player import Player, node_command, private_network, running
from pose3d_ros.nodes.process import prepare_for_images


def cpu_seconds(process):
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    return sum(sum(each.cpu_times()[:2]) for each in family)


class Feed:
    def __init__(self, player, topics):
        self.player, self.sent, self.answers = player, {}, []
        self.cameras = [player.node.create_publisher(Image, topic, 2) for topic in topics]
        player.node.create_subscription(PointCloud2, "/pose3d/joints", self.on_joints, 100)

    def on_joints(self, cloud):
        stamp = cloud.header.stamp
        self.answers.append(
            (time.perf_counter() - self.sent[stamp.sec, stamp.nanosec], cloud.width)
        )

    def play(self, sets, seconds, until=lambda: False):
        """Returns the seconds that it took."""
        start, self.answers = time.perf_counter(), []
        for index, messages in zip(range(round(30 * seconds)), sets, strict=False):
            stamp = time_of(time.time())
            for camera, message in zip(self.cameras, messages, strict=False):
                message.header.stamp = stamp
                self.sent[stamp.sec, stamp.nanosec] = time.perf_counter()
                camera.publish(message)
            if self.player.wait(start + (index + 1) / 30 - time.perf_counter(), until):
                break
        return time.perf_counter() - start

    def sees_someone(self):
        return self.answers and self.answers[-1][1]


@contextmanager
def session(cameras, *commands):
    """Each command gets the topics, and the last one's process is measured."""
    topics = [f"/cam{n}/image_raw" for n in range(cameras)]
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(private_network(), ROS_HOME=home)
        with closing(Player()) as player, ExitStack() as stack:
            feed = Feed(player, topics)
            player.watched = [
                stack.enter_context(running(each(topics), stderr=subprocess.DEVNULL))
                for each in commands
            ]
            yield feed, player.watched[-1]


def steady(cameras, sets, *commands, seconds=20):
    """From the first skeleton on, so with the calibration's cost: latencies, rate and load."""
    with session(cameras, *commands) as (feed, process):
        start = feed.play(sets, 60, feed.sees_someone)
        before = cpu_seconds(process)
        elapsed = feed.play(sets, seconds)
        load = (cpu_seconds(process) - before) / elapsed
        return np.array(feed.answers)[:, 0], len(feed.answers) / elapsed, load, start


def rows(peer):
    def ours(**parameters):
        return lambda topics: node_command(cameras=topics, **parameters)

    def theirs(mode):
        return lambda topics: [*peer, mode, *topics]

    def spread(latencies, bare):
        median, worst = np.percentile(latencies, [50, 99])
        return (
            f"median {1000 * median:.1f} ms, {median / bare:.2f}x the bare networks; 99th "
            f"percentile {worst / median:.1f}x the median"
        )

    prepare_for_images()
    images = one_person(640, 480)
    sets = endless([[rgb_image(Header(), image) for image in each] for each in images])
    bare = bare_seconds(4)
    latencies, rate, load, start = steady(4, sets, ours())
    _, peer_rate, peer_load, _ = steady(4, sets, theirs("node"), seconds=10)
    yield (
        "Node, 4 cameras: sets per CPU second",
        f"{rate / load / (peer_rate / 4 / peer_load):.2f}x a MediaPipe node; holds "
        f"{rate:.1f} Hz against {peer_rate / 4:.1f} Hz",
    )
    yield "Last image in to joints out, while calibrating", spread(latencies, bare)
    yield "Launch to first skeleton", f"{start:.1f} s"
    latencies, learning, *_ = steady(
        4, sets, lambda _: node_command("learn"), ours(learn=True), seconds=45
    )
    yield "With the learner", f"{learning / rate:.0%} of the rate; {spread(latencies[-600:], bare)}"
    one, other = (
        1000 * np.median(steady(1, sets, each, seconds=6)[0]) for each in (ours(), theirs("node"))
    )
    yield (
        "One camera's latency",
        f"{one / other:.2f}x MediaPipe's ({one:.1f} ms against {other:.1f} ms)",
    )

    empty = endless([[rgb_image(Header(), image) for image in each] for each in nobody(640, 480)])
    loads = []
    for command in (theirs("receive"), ours()):
        with session(4, command) as (feed, process):
            feed.play(empty, 9)
            before, elapsed = cpu_seconds(process), feed.play(empty, 6)
            loads.append((cpu_seconds(process) - before) / elapsed)
            assert not feed.sees_someone()
            entry = feed.play(sets, 3 * len(loads) - 3, feed.sees_someone)
    yield "An empty, still room", f"{loads[1] - loads[0]:.0%} of a core beyond receiving"
    yield "Someone appears", f"published after {entry:.2f} s"
