"""Two camera hosts and a fusing one, as network namespaces of our own that reach nothing else."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from pose3d_ros.nodes.player import node_command, running

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.geteuid(), reason="namespaces need root")]

# Shared memory would cross the namespaces, and so prove nothing.
UDP_ONLY = {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


@pytest.fixture
def hosts():
    hub, *others = names = [f"pose3d-{os.getpid()}-{n}" for n in range(3)]
    with ExitStack() as stack:
        for name in names:
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
            ip(f"-n {name} link set lo up")
        ip(f"-n {hub} link add net type bridge")
        for number, name in enumerate(others, 1):
            ip(f"-n {hub} link add port{number} master net up type veth peer name net netns {name}")
        for number, name in enumerate(names, 1):
            ip(f"-n {name} address add 10.99.0.{number}/24 dev net")
            ip(f"-n {name} link set net up")
            ip(f"-n {name} route add 224.0.0.0/4 dev net")
        yield names


def test_a_host_that_is_cut_off_is_missed_and_rejoins(hosts, tmp_path):
    environment = {**os.environ, **UDP_ONLY, "ROS_HOME": str(tmp_path)}
    script = [sys.executable, str(Path(__file__).with_name("host.py"))]

    def start(host, command, **options):
        return stack.enter_context(
            running(["ip", "netns", "exec", host, *command], env=environment, **options)
        )

    def until(cameras):
        assert any(line.decode().strip() == cameras for line in watcher.stdout), (
            f"never saw {cameras}"
        )

    with ExitStack() as stack:
        for camera, host in enumerate(hosts[1:], 2):
            start(host, [*script, str(camera)])
            start(
                host,
                [
                    *node_command(cameras=[f"/cam{camera}/image_raw"], stage="detect"),
                    "-r",
                    f"__node:=host{camera}",
                ],
            )
        start(hosts[0], node_command(stage="fuse"))
        watcher = start(hosts[0], script, stdout=subprocess.PIPE)
        until("delivering: [True, True], people: 1")
        ip(f"-n {hosts[0]} link set port2 down")
        until("delivering: [True, False], people: 1")
        ip(f"-n {hosts[0]} link set port2 up")
        until("delivering: [True, True], people: 1")
