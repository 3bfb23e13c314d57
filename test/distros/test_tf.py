import numpy as np
import pytest
from geometry_msgs.msg import Transform, TransformStamped
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from pose3d_ros.geometry import norm, rotation_about
from pose3d_ros.nodes.messages import quaternion, read_people, time_of, vector
from pose3d_ros.rig.rig_file import write_rig
from pose3d_ros.skeleton import BODY
from pose3d_ros.training.rooms import observe

pytestmark = pytest.mark.distro


@pytest.fixture
def tf(bench):
    import tf2_ros

    buffer = tf2_ros.Buffer()
    buffer.listener = tf2_ros.TransformListener(buffer, bench.node)
    return buffer


def position(bench, tf, parent, child, stamp):
    bench.expect(lambda: tf.can_transform(parent, child, Time.from_msg(stamp)), 5)
    shift = tf.lookup_transform(parent, child, Time.from_msg(stamp)).transform.translation
    return np.array([shift.x, shift.y, shift.z])


@pytest.mark.parametrize(
    ("frame_ids", "first_is_dead", "root"),
    [
        (list("abcd"), False, "a"),
        (["/x"] * 4, False, "x"),
        ([""] * 4, False, "pose3d_world"),
        (list("abcd"), True, "b"),
    ],
)
def test_one_tree_joins_the_cameras_frame(bench, tf, room, frame_ids, first_is_dead, root):
    import yaml

    bench.start(cameras=bench.cameras(4, PointCloud2), stage="fuse")
    bench.connect("/tf")
    for each in list(room.view_sets())[:40]:
        answer = bench.send([None if first_is_dead else each.views[0], *each.views[1:]], frame_ids)
    ((number, joints),) = read_people(answer).items()
    stamp = answer.header.stamp
    assert np.allclose(
        position(bench, tf, "pose3d_world", f"l_wrist_p{number}", stamp), joints[9], atol=1e-4
    )
    parents = {
        child: about["parent"] for child, about in yaml.safe_load(tf.all_frames_as_yaml()).items()
    }
    assert set(parents.values()) - set(parents) == {root}
    if root != "pose3d_world":
        assert np.allclose(
            position(bench, tf, root, f"pose3d_camera_{1 + first_is_dead}", stamp), 0, atol=1e-6
        )


def test_someone_who_stands_stays_put_while_the_robot_drives_past(bench, tf, room):
    from tf2_msgs.msg import TFMessage

    write_rig(path := bench.folder / "rig.toml", room.rig)
    odometry, camera = bench.node.create_publisher(TFMessage, "/tf", 100), room.rig.cameras[0]
    bench.start(cameras=bench.cameras(4, PointCloud2), stage="fuse", rig=path, fixed_frame="odom")
    bench.connect("/tf")
    still, places = (
        room.joints[0],
        np.arange(60)[:, None] * np.array([0.015, 0.005, 0]) - [0.4, 0, 0],
    )
    turns = rotation_about(2, 0.006 * np.arange(60))
    seen = observe(
        np.random.default_rng(0),
        room.rig,
        (still - places[:, None, None]) @ turns[:, None],
        level=0.1,
    )
    found = []
    for each, place, turn in zip(seen.view_sets(), places, turns, strict=True):
        pose = Transform(
            translation=vector(turn @ camera.position + place),
            rotation=quaternion(turn @ camera.R_camera_world.T),
        )
        header = Header(stamp=time_of(bench.clock + 1 / 30), frame_id="odom")
        odometry.publish(
            TFMessage(
                transforms=[TransformStamped(header=header, child_frame_id="cam0", transform=pose)]
            )
        )
        found.append(bench.send(each.views))
    assert {answer.header.frame_id for answer in found[2:]} == {"odom"}
    joints = np.array([read_people(answer)[1] for answer in found[10:]])[:, BODY]
    assert norm(joints - still[0, BODY]).mean() < 0.02
    assert norm(joints[-1].mean(0) - joints[0].mean(0)) < 0.015
    assert (
        norm(position(bench, tf, "odom", "l_wrist_p1", found[-1].header.stamp) - still[0, 9]) < 0.04
    )
