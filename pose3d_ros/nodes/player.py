"""Plays frames as camera topics at a node in another process, and gathers what it publishes."""

import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor

from pose3d_ros.environment import dds_profile
from pose3d_ros.errors import SetupError
from pose3d_ros.files import shipped_file


def private_network() -> dict[str, str]:
    """The environment for large images that stay on this machine, in a ROS domain of their own."""
    domain = {
        "ROS_DOMAIN_ID": str(random.randint(30, 100)),
        **dds_profile(shipped_file("config/fastdds.xml")),
    }
    if os.environ.get("ROS_DISTRO") == "humble":
        return {**domain, "ROS_LOCALHOST_ONLY": "1"}
    return {**domain, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


def node_command(module: str = "lift", **parameters: Any) -> list[str]:
    """The command that starts one of our nodes."""
    command = [sys.executable, "-m", f"pose3d_ros.nodes.{module}", "--ros-args"]
    for name, value in parameters.items():
        text = f"[{','.join(value)}]" if isinstance(value, list) else str(value)
        command += ["-p", f"{name}:={text}"]
    return command


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process that gets Ctrl-C at the end of the block."""
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


class Player:
    """A node that is spun only while it waits."""

    def __init__(self, name: str = "pose3d_player") -> None:
        self._context = rclpy.Context()
        self._context.init(args=[], initialize_logging=False)
        self.node = rclpy.create_node(name, context=self._context, enable_rosout=False)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.watched: list[subprocess.Popen[bytes]] = []
        """Processes whose end would make waiting pointless."""

    def gather(self, kind: Any, topic: str, qos: Any = 200) -> list[Any]:
        """A list that fills with the topic's messages."""
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def wait(self, seconds: float, until: Callable[[], Any] = lambda: False) -> bool:
        """Spin; True as soon as `until` is."""
        end = time.monotonic() + seconds
        while not until():
            if any(process.poll() is not None for process in self.watched):
                raise SetupError("the node has stopped; its log says why")
            if (left := end - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(min(left, 0.05))
        return True

    def close(self) -> None:
        """Leave the graph."""
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()
