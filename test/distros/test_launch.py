"""The colcon-built package, launched from a Python that has ROS 2 and none of our libraries."""

import os
import signal
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from ros_support import odd_site
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

pytestmark = pytest.mark.distro


def launch(bench, *arguments):
    return bench.run(
        [os.environ["ROS_PYTHON"], str(Path(__file__).with_name("launcher.py")), *arguments],
        cwd=bench.folder,
    )


@pytest.mark.parametrize("named", [True, False])
def test_the_launch_file_lifts_real_footage(bench, footage, named):
    topics = bench.cameras(2)
    heard = [
        bench.gather(MarkerArray, "/pose3d/markers"),
        bench.gather(DiagnosticArray, "/diagnostics"),
    ]
    process = launch(bench, "height:=2", "site:=007", *[f"cameras:={','.join(topics)}"] * named)
    bench.connect()
    bench.play_until(
        [each[2:] for each in footage],
        lambda: all(heard) and bench.joints and bench.joints[-1].width == 17,
    )
    assert "cameras: 1 /cam0/image_raw, 2 /cam1/image_raw" in bench.log
    assert bench.stop(process, signal.SIGINT) == 0
    assert "process has finished cleanly" in bench.log


def test_learning_through_the_launch_file(bench):
    sets = odd_site(rig := bench.folder / "rig.toml")
    (config := bench.folder / "mine.yaml").write_text(
        "/**:\n  ros__parameters:\n    cpu_share: 1\n"
    )
    topics = ",".join(bench.cameras(4, PointCloud2))
    launch(
        bench,
        "learn:=true",
        "stage:=fuse",
        f"cameras:={topics}",
        f"rig:={rig}",
        f"config:={config}",
    )
    bench.connect("/pose3d/lifter")
    start = bench.clock
    bench.play_until(sets, lambda: "took up the learner's lifter" in bench.log)
    os.kill(
        int(bench.log.split("[learn-2]: process started with pid [")[1].split("]")[0]),
        signal.SIGKILL,
    )
    bench.expect(lambda: "process has died" in bench.log)
    assert all(bench.send(each) for each in sets[:20])
    assert len(bench.joints) == round((bench.clock - start) * 30)
