import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Twist, Vector3
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from pose3d_ros.fusion.tracks import Person
from pose3d_ros.nodes.messages import joints_cloud


def test_the_example_slows_near_a_wrist_and_stops_in_silence(bench):
    speeds = bench.gather(Twist, "/cmd_vel")
    commands, clouds = (
        bench.node.create_publisher(*each, 1)
        for each in ((Twist, "/cmd_vel_in"), (PointCloud2, "/pose3d/joints"))
    )
    bench.run([sys.executable, str(Path(__file__).parents[2] / "examples/slow_near_wrists.py")])

    def settles(distance, speed):
        if distance:
            joints = np.tile([9, 0, 1.0], (17, 1))
            joints[9, 0] = distance
            clouds.publish(
                joints_cloud(Header(), [Person(1, joints, np.ones(17), np.zeros(3), "lifted", {})])
            )
        commands.publish(Twist(linear=Vector3(x=2.0)))
        bench.wait(0.03)
        return speeds and speeds[-1].linear.x == pytest.approx(speed)

    for distance, speed in ((3.0, 2.0), (0.3, 0.0), (1.0, 1.0), (None, 0.0)):
        bench.expect(lambda distance=distance, speed=speed: settles(distance, speed))
