"""Real nodes in processes of their own, on a private ROS domain."""

import os
import time
from contextlib import ExitStack, closing

import pytest
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from support import odd_room

from pose3d_ros.nodes.messages import keypoints_cloud, rgb_image, time_of
from pose3d_ros.nodes.player import Player, node_command, private_network, running
from pose3d_ros.rig.rig_file import write_rig

PATIENCE = 150.0


class Bench:
    """A test's side of the graph."""

    def __init__(self, stack, folder):
        self._stack, self.folder = stack, folder
        self.player = stack.enter_context(closing(Player()))
        self.node, self.wait, self.gather = self.player.node, self.player.wait, self.player.gather
        self.joints = self.gather(PointCloud2, "/pose3d/joints")
        self.publishers = []
        self.clock = 1000.0

    @property
    def log(self):
        return (self.folder / "output.txt").read_text()

    def run(self, command, **options):
        with (self.folder / "output.txt").open("a") as log:
            process = self._stack.enter_context(running(command, stdout=log, stderr=log, **options))
        self.player.watched.append(process)
        return process

    def start(self, module="lift", **parameters):
        return self.run(node_command(module, **parameters))

    def stop(self, process, signal):
        self.player.watched.remove(process)
        process.send_signal(signal)
        return process.wait(15)

    def expect(self, condition, seconds=PATIENCE):
        assert self.wait(seconds, condition), self.log

    def cameras(self, count, kind=Image, qos=5):
        suffix = "/keypoints" * (kind is PointCloud2)
        topics = [f"/cam{c}/image_raw" for c in range(count)]
        self.publishers = [self.node.create_publisher(kind, t + suffix, qos) for t in topics]
        return topics

    def connect(self, *outputs):
        """Discovery is known to be over only once messages flow both ways."""
        self.expect(lambda: all(p.get_subscription_count() for p in self.publishers))
        self.expect(lambda: all(map(self.node.count_publishers, ("/pose3d/joints", *outputs))))
        self.wait(0.4)

    def send(self, items, frame_ids=None, answered=True):
        """One set, of RGB arrays, views or ready messages. Returns the joints that answer it."""
        self.clock += 1 / 30
        stamp = time_of(self.clock)
        for camera, (publisher, item) in enumerate(zip(self.publishers, items, strict=True)):
            header = Header(
                stamp=stamp, frame_id=frame_ids[camera] if frame_ids else f"cam{camera}"
            )
            if hasattr(item, "header"):
                item.header = header
                publisher.publish(item)
            elif item is not None:
                make = keypoints_cloud if hasattr(item, "keypoints") else rgb_image
                publisher.publish(make(header, item))
        answer = lambda: self.joints and self.joints[-1].header.stamp == stamp  # noqa: E731
        return self.joints[-1] if self.wait(10.0 if answered else 1 / 30, answer) else None

    def play_until(self, sets, condition, **options):
        """Back and forth, so that the motion never jumps."""
        end, cycle = time.monotonic() + PATIENCE, [*sets, *sets[::-1]]
        for step in range(10**6):
            self.send(cycle[step % len(cycle)], **options)
            if condition():
                return
            assert time.monotonic() < end, self.log

    def call(self, kind, name, **request):
        client = self.node.create_client(kind, name)
        self.expect(client.service_is_ready)
        self.wait(0.1)
        future = client.call_async(kind.Request(**request))
        self.expect(future.done)
        self.node.destroy_client(client)
        return future.result()


def odd_site(rig_path):
    """Sets of views that the shipped lifter can learn from, with their rig saved."""
    room = odd_room(40)
    write_rig(rig_path, room.rig)
    return [each.views for each in room.view_sets()]


def statuses(messages):
    """The newest of each name in a list of `DiagnosticArray`s."""
    return {status.name: status for message in messages for status in message.status}


def values(status):
    return {pair.key: pair.value for pair in status.values}


@pytest.fixture
def bench(tmp_path):
    before = os.environ.copy()
    os.environ.update(private_network(), ROS_HOME=str(tmp_path))
    with ExitStack() as stack:
        yield (made := Bench(stack, tmp_path))
    os.environ.clear()
    os.environ.update(before)
    if (tmp_path / "output.txt").exists():
        assert "fault in pose3d" not in made.log
