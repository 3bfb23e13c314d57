import array
import signal
import subprocess
from dataclasses import fields

import cv2
import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from ros_support import statuses, values
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from support import empty_room
from visualization_msgs.msg import Marker, MarkerArray

from pose3d_ros.boxes import keypoint_box
from pose3d_ros.capture.frames import Frame, FrameSet
from pose3d_ros.capture.image import PackedImage
from pose3d_ros.files import shipped_file
from pose3d_ros.geometry import norm
from pose3d_ros.nodes.messages import read_cloud, read_people
from pose3d_ros.nodes.parameters import LearnParameters, LiftParameters
from pose3d_ros.nodes.player import node_command
from pose3d_ros.rig.rig_file import read_rig, write_rig
from pose3d_ros.skeleton import (
    ANKLES,
    BODY,
    BONE_SEGMENT,
    MIRROR,
    NOSE,
    TYPICAL_LENGTHS,
    bone_lengths,
)
from pose3d_ros.training.dwsl import bend_signs
from pose3d_ros.views import View
from pose3d_ros.vision.detector import Detector


def marker_points(message, namespace):
    found = [m for m in message.markers if m.ns == namespace and m.action == Marker.ADD]
    return [np.array([(p.x, p.y, p.z) for p in marker.points]) for marker in found]


def pixels_in(outline, joints):
    """Project through the pyramid that the node draws for a camera."""
    apex, (top_left, top_right, _, bottom_left) = outline[0], outline[1:8:2]
    axes = np.column_stack([top_right - top_left, bottom_left - top_left, top_left - apex])
    shares = np.linalg.solve(axes, (joints - apex).T).T
    return shares[:, :2] / shares[:, 2:] * [544, 960]


def test_real_footage_gives_a_human_skeleton(bench, footage):
    import torch

    markers, overlays = (
        bench.gather(MarkerArray, "/pose3d/markers"),
        bench.gather(Image, "/pose3d/overlay", 1),
    )
    node = bench.start(cameras=bench.cameras(4))
    bench.connect("/pose3d/markers", "/pose3d/overlay")
    answers = [bench.send(images) for images in [*footage, *footage[::-1], *footage[:30]]]
    assert all(answers[3:])
    assert answers[-1].header.frame_id == "pose3d_world"
    assert read_cloud(answers[-1]).dtype.names == ("x", "y", "z", "confidence", "person", "joint")
    bench.expect(lambda: markers[-1].markers[0].header == answers[-1].header)
    outlines, people = marker_points(markers[-1], "cameras"), read_people(answers[-1])
    assert (len(outlines), len(people)) == (4, 2)

    number = min(people, key=lambda n: norm(people[n][NOSE] - outlines[0][0]))
    joints = people[number]
    assert all(number in read_people(answer) for answer in answers[-60:])
    assert np.allclose(bone_lengths(joints) / TYPICAL_LENGTHS[BONE_SEGMENT], 1, atol=0.25)
    assert joints[NOSE, 2] > 1.1 and -0.1 < joints[ANKLES, 2].min() < 0.3
    motion = torch.tensor(np.array([read_people(answer)[number] for answer in answers[-60:]]))
    assert bend_signs(motion)[:, 2:].mean() > 0.2, "knees that bend backward: mirrored in depth"
    detector = Detector("full")
    for index, images in enumerate(footage[:30]):
        frames = tuple(Frame(index / 30, PackedImage(image)) for image in images)
        views = detector(FrameSet(index / 30, frames)).views
    detector.close()
    for outline, view in zip(outlines, views, strict=True):
        # The detector may mistake a back for a front.
        found = np.concatenate([view.keypoints, view.keypoints[:, MIRROR]])[..., :2]
        assert np.median(norm(found - pixels_in(outline, joints))[:, BODY], 1).min() < 15
    assert overlays[-1].encoding == "rgb8"

    empty = [[empty_room(footage[0][2]) for _ in range(4)] for _ in range(3)]
    bench.play_until(empty, lambda: bench.joints[-1].width == 0)
    bench.expect(lambda: not marker_points(markers[-1], "bones"))
    assert any(
        (m.ns, m.id, m.action) == ("bones", number, Marker.DELETE)
        for each in markers
        for m in each.markers
    )
    assert bench.stop(node, signal.SIGINT) == 0


def test_cameras_are_found_also_late_compressed_and_best_effort(bench, footage):
    diagnostics = bench.gather(DiagnosticArray, "/diagnostics")
    first = bench.node.create_publisher(Image, "/b/image_raw", 5)
    for topic in ("/b/image_rect", "/b/depth/image_raw"):
        bench.node.create_publisher(Image, topic, 5)
    bench.start()
    bench.publishers = [first]
    bench.connect()
    bench.play_until(
        [each[2:3] for each in footage], lambda: bench.joints and bench.joints[-1].width
    )
    bench.publishers.append(
        bench.node.create_publisher(
            CompressedImage, "/a/image_raw/compressed", qos_profile_sensor_data
        )
    )
    bench.connect()
    jpegs = [
        array.array("B", cv2.imencode(".jpg", each[3][..., ::-1])[1].tobytes()) for each in footage
    ]
    sets = [
        (each[2], CompressedImage(format="png", data=data))
        for each, data in zip(footage, jpegs, strict=True)
    ]
    bench.play_until(
        sets,
        lambda: (
            "pose3d: camera 2" in (s := statuses(diagnostics))
            and values(s["pose3d: camera 1"]).get("pose", "").startswith("provisional")
            and "provisional" in s["pose3d: rig"].message
        ),
    )
    assert "cameras: 1 /a/image_raw/compressed, 2 /b/image_raw\n" in bench.log
    assert bench.joints[-1].width == 17


def test_silence_and_bad_frames_are_errors_and_never_an_empty_room(bench, footage):
    diagnostics = bench.gather(DiagnosticArray, "/diagnostics")
    bench.start(cameras=[*bench.cameras(1), "/cam0/image_rwa"])
    bench.connect()
    bad = Image(
        width=64, height=48, encoding="rgb8", step=128, data=array.array("B", bytes(128 * 48))
    )
    bench.play_until(
        [[bad]], lambda: "did you mean /cam0/image_raw" in bench.log and diagnostics, answered=False
    )
    assert not bench.joints
    assert statuses(diagnostics)["pose3d: output"].level == DiagnosticStatus.ERROR
    assert bench.log.count("dropping frames: a row of this rgb8 image needs 192 bytes") == 1
    bench.play_until(
        [each[2:3] for each in footage],
        lambda: (
            statuses(diagnostics)["pose3d: output"].level == DiagnosticStatus.OK
            and bench.joints[-1].width
        ),
    )
    assert values(statuses(diagnostics)["pose3d: output"])["backend"]


@pytest.mark.parametrize("cause", ["shows no picture", "is frozen"])
def test_a_blind_camera_is_an_error_and_the_node_is_silent(bench, footage, cause):
    diagnostics, sets = bench.gather(DiagnosticArray, "/diagnostics"), [e[2:3] for e in footage]
    bench.start(cameras=bench.cameras(1))
    bench.connect()
    bench.play_until(sets, lambda: bench.joints and bench.joints[-1].width and diagnostics)
    first, spoilt = len(bench.joints), sets[0][0] * np.uint8(cause == "is frozen")
    bench.play_until(
        [[spoilt]],
        lambda: (
            cause in (found := statuses(diagnostics))["pose3d: camera 1"].message
            and found["pose3d: output"].level
            == found["pose3d: camera 1"].level
            == DiagnosticStatus.ERROR
        ),
        answered=False,
    )
    count = len(bench.joints)
    assert not any(bench.send([spoilt], answered=False) for _ in range(5))
    assert len(bench.joints) == count and all(each.width for each in bench.joints[first:])
    bench.play_until(
        sets, lambda: len(bench.joints) > count and bench.joints[-1].width, answered=False
    )


def test_someone_held_is_published_by_a_fusing_node(bench, room):
    view = next(room.view_sets()).views[0]
    held = View(0, view.size, view.keypoints[:0], held=keypoint_box(view.keypoints[0], 0.1)[None])
    bench.start(cameras=bench.cameras(1, PointCloud2), stage="fuse")
    bench.connect()
    before = read_people([bench.send([view]) for _ in range(10)][-1])
    after = read_people([bench.send([held]) for _ in range(90)][-1])
    assert norm(after[1] - before[1]).max() < 0.4


def test_a_locked_rig_is_saved_and_is_checked_at_the_next_start(bench, room):
    topics, sets = bench.cameras(4, PointCloud2), [each.views for each in room.view_sets()]
    info, lens = bench.node.create_publisher(CameraInfo, "/cam1/camera_info", 5), room.rig.lenses[1]
    known = CameraInfo(
        width=lens.size[0],
        height=lens.size[1],
        k=lens.matrix.ravel().tolist(),
        d=[*map(float, lens.distortion), 0.0, 0.0],
    )
    bench.node.create_timer(0.05, lambda: info.publish(known))
    path = bench.folder / "pose3d/my lab/rig.toml"
    node = bench.start(cameras=topics, stage="fuse", site="my lab", height=2)
    bench.connect()
    bench.play_until(sets, path.exists)
    rig = read_rig(path)
    assert (rig.scale_source, rig.lenses[1].measured, rig.lenses[1].focal) == (
        "given height",
        True,
        lens.focal,
    )
    assert bench.stop(node, signal.SIGTERM) == 0

    diagnostics = bench.gather(DiagnosticArray, "/diagnostics")
    bench.expect(lambda: not bench.node.count_publishers("/pose3d/joints"))
    bench.start(cameras=topics, stage="fuse", site="my lab")
    bench.connect()
    bench.send(sets[0])
    bench.expect(
        lambda: (
            "not yet confirmed" in getattr(statuses(diagnostics).get("pose3d: rig"), "message", "")
        )
    )
    assert all(bench.send(each) for each in sets[1:45])
    bench.expect(lambda: statuses(diagnostics)["pose3d: rig"].message.startswith("locked"))


def test_faulty_clocks_and_a_loop_leave_one_right_skeleton(bench, room):
    write_rig(path := bench.folder / "rig.toml", room.rig)
    markers = bench.gather(MarkerArray, "/pose3d/markers")
    bench.start(cameras=bench.cameras(4, PointCloud2), stage="fuse", rig=path)
    bench.connect("/pose3d/markers")
    nobody = View(0, (640, 480), np.zeros((0, 17, 3)))
    assert bench.send([nobody] * 4).width == 0
    sets, ids = [each.views for each in room.view_sets()][:40], []
    for loop in range(3):
        for index, views in enumerate(sets):
            if index == 20:
                bench.clock += 3600
                assert bench.send(views, answered=False) is None
                bench.clock -= 3600
            answer = bench.send(
                [None if c == loop and index > 9 else v for c, v in enumerate(views)],
                answered=index > 3,
            )
        ((number, joints),) = read_people(answer).items()
        assert norm(joints - room.joints[39, 0])[BODY].mean() < 0.07
        ids.append(number)
        bench.clock = 1000.0
    assert ids == [1, 2, 3]
    bench.expect(lambda: markers[-1].markers[0].header == answer.header)
    assert len(markers[-1].markers) == 3 + 2 * 4


def test_zero_stamps_take_the_time_of_arrival(bench, room):
    bench.start(cameras=bench.cameras(4, PointCloud2), stage="fuse")
    bench.connect()
    for each in list(room.view_sets())[:20]:
        bench.clock = -1 / 30
        bench.send(each.views, answered=False)
        bench.wait(1 / 30)
    bench.expect(lambda: len(bench.joints) > 10 and bench.joints[-1].width == 17)
    assert (
        abs(bench.joints[-1].header.stamp.sec - bench.node.get_clock().now().nanoseconds / 1e9) < 60
    )
    assert bench.log.count("/cam0/image_raw stamps every frame 0") == 1


def test_the_lifecycle_can_be_gone_through_again(bench, room):
    def go(*steps):
        for step in steps:
            transition = Transition(id=getattr(Transition, f"TRANSITION_{step}"))
            assert bench.call(ChangeState, "/pose3d/change_state", transition=transition).success

    def set_height(value):
        parameters = [Parameter("height", value=value).to_parameter_msg()]
        return bench.call(SetParameters, "/pose3d/set_parameters", parameters=parameters).results[0]

    bench.start(cameras=bench.cameras(4, PointCloud2), stage="fuse", autostart=False)
    assert "0.5 to 2.6" in set_height(180).reason
    for _ in range(2):
        assert set_height(2).successful
        go("CONFIGURE", "ACTIVATE")
        bench.connect()
        assert bench.send(next(room.view_sets()).views).width == 17
        assert "in use" in set_height(1.5).reason
        go("DEACTIVATE", "CLEANUP")
        bench.expect(
            lambda: (
                not bench.node.count_publishers("/pose3d/joints")
                and not bench.publishers[0].get_subscription_count()
            )
        )


def test_the_2d_stage_feeds_a_fusing_node(bench, footage):
    topics = bench.cameras(2)
    for topic in topics:
        bench.run(
            [*node_command(cameras=[topic], stage="detect"), "-r", f"__node:=host_{topic[4]}"]
        )
    bench.start(stage="fuse")
    bench.connect()
    bench.play_until(
        [each[2:] for each in footage],
        # The very first skeleton rests on one frame of one camera, so let the floor settle.
        lambda: "2 /cam1" in bench.log and [each.width for each in bench.joints[-15:]] == [17] * 15,
        answered=False,
    )
    assert read_people(bench.joints[-1]).popitem()[1][NOSE, 2] > 1


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"backend": "gpu"}, "parameter backend: 'gpu' is not one of auto"),
        ({"cameras": [f"/c{n}" for n in range(9)]}, "got 9 cameras"),
        ({"site": "../x"}, "parameter site"),
        ({"rig": "/nowhere.toml"}, "can't use the rig file"),
    ],
)
def test_a_wrong_parameter_ends_the_node_with_its_cause(bench, parameters, cause):
    done = subprocess.run(node_command(**parameters), capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert cause in done.stderr and "Traceback" not in done.stderr


def test_a_hand_edited_parameter_file_works(bench):
    text = (
        shipped_file("config/pose3d.yaml")
        .read_text()
        .replace("height: 0.0", "height: 2")
        .replace("stage: all", "stage: fuse")
    )
    (path := bench.folder / "p.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    bench.run([*node_command(), "--params-file", str(path)])
    bench.expect(lambda: "running on" in bench.log)


def test_the_shipped_parameter_file_lists_every_default():
    listed = yaml.safe_load(shipped_file("config/pose3d.yaml").read_text())["/**"][
        "ros__parameters"
    ]
    specs = (*fields(LiftParameters), *fields(LearnParameters))
    assert listed == {spec.name: "" if spec.default == () else spec.default for spec in specs}
