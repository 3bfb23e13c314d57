from dataclasses import replace

import numpy as np
import pytest
from support import lift_whole, motions, names, record, simulated_room

from pose3d_ros.fusion.anatomy import PARTS, Posture, part_frames, posture
from pose3d_ros.geometry import norm, rotation_about, transpose
from pose3d_ros.pipeline import Pipeline
from pose3d_ros.skeleton import BODY, MIRROR, STANDING_HEIGHTS, pelvis
from pose3d_ros.training.metrics import Errors
from pose3d_ros.training.rooms import observe
from pose3d_ros.training.scoring import score
from pose3d_ros.views import ViewSet


def with_known_rig(room, views=None):
    return list(map(Pipeline(room.rig).lift, views or room.view_sets()))


def error(room, results):
    return np.mean(
        [
            norm(r.people[0].joints - truth[0])[BODY].mean()
            for r, truth in zip(results, room.joints, strict=False)
            if r.people
        ]
    )


def test_a_crowd_has_one_body_and_one_id_each():
    room = simulated_room(5, people=4, seconds=8, seed=1)
    found = score(room, lift_whole(room))
    assert found.found > 0.98
    assert found.switches <= 1
    assert found.doubles == 0
    assert found.ratio < 1.07


def test_an_id_survives_a_second_unseen_and_a_change_of_camera(room):
    keypoints = room.keypoints[:150].copy()
    keypoints[:60, 2:] = keypoints[60:90] = keypoints[90:, :3] = 0
    results = with_known_rig(replace(room, keypoints=keypoints, joints=room.joints[:150]))
    assert {person.id for result in results for person in result.people} == {1}
    assert not results[80].people
    assert results[-1].people[0].source == "lifted"


def test_a_view_with_its_sides_swapped_is_put_right(room):
    keypoints = room.keypoints.copy()
    keypoints[:, 1] = keypoints[:, 1, :, MIRROR].transpose(1, 2, 0, 3)
    assert error(room, with_known_rig(replace(room, keypoints=keypoints))) < 1.1 * error(
        room, with_known_rig(room)
    )


def test_the_lifter_fills_joints_that_no_camera_sees_and_says_so(room):
    keypoints = room.keypoints.copy()
    keypoints[..., 9, :] = 0
    result = record(with_known_rig(replace(room, keypoints=keypoints)))
    assert norm(result.joints[:, 9] - room.joints[result.frame, 0, 9]).mean() < 0.15
    assert result.confidence[:, 9].mean() < result.confidence[:, 10].mean() - 0.03


def test_confidence_is_the_chance_of_being_within_15_cm():
    room = simulated_room(2, clips=motions(), level=1.3)
    result = record(with_known_rig(room))
    close = (norm(result.joints - room.joints[result.frame, 0]) < 0.15)[:, BODY]
    confidence = result.confidence[:, BODY]
    assert abs(confidence.mean() - close.mean()) < 0.1
    assert (
        close[confidence > np.median(confidence)].mean()
        > close[confidence < np.median(confidence)].mean()
    )


def test_slow_cameras_are_carried_to_the_sets_time(room):
    views = [
        ViewSet(
            each.stamp,
            tuple(
                view if (t + c) % period == 0 else None
                for c, (view, period) in enumerate(zip(each.views, (1, 2, 5, 5), strict=True))
            ),
        )
        for t, each in enumerate(room.view_sets())
    ]
    results = with_known_rig(room, views)
    assert all(len(result.people) == 1 for result in results[5:])
    assert error(room, results) < 1.4 * error(room, with_known_rig(room))


def test_cameras_that_move_against_each_other_still_give_one_body(room):
    rng, parts = np.random.default_rng(0), []
    for start in range(0, 150, 3):
        turn = rotation_about(2, start / 150)
        rig = room.rig.with_camera(
            1, R_camera_world=room.rig.rotations[1] @ turn.T, position=turn @ room.rig.positions[1]
        )
        parts.append(observe(rng, rig, room.joints[start : start + 3], level=0.5).keypoints[:, :2])
    moving = replace(
        room,
        rig=replace(room.rig, cameras=room.rig.cameras[:2]),
        keypoints=np.concatenate(parts),
        joints=room.joints[:150],
    )
    result = record(map(Pipeline(names(moving)).lift, moving.view_sets()))
    assert not result.locked.any()
    assert len(result.frame) in range(145, 152)
    assert Errors.between(result.joints, room.joints[result.frame, 0]).procrustes.mean() < 0.07


def test_a_loop_restarts_the_tracks_and_keeps_the_rig(room):
    views = list(room.view_sets())[:60]
    results = with_known_rig(room, views + views)
    assert [results[t].people[0].id for t in (59, 65)] == [1, 2]
    assert all(result.locked and len(result.people) == 1 for result in results[30:])


def test_on_a_moving_robot_someone_who_stands_has_no_velocity(room):
    pipeline, still = Pipeline(room.rig), room.joints[0]
    steps = np.arange(40)[:, None, None, None] * np.array([0.02, 0, 0])
    for views in observe(np.random.default_rng(0), room.rig, still - steps, level=0.2).view_sets():
        pipeline.ride(0, np.eye(3), room.rig.rotations[0] @ [-0.02, 0, 0])
        (person,) = pipeline.lift(views).people
    assert norm(person.velocity) < 0.05


def figure(hip, knee, shoulder):
    """Facing x; each joint is (x, z), and the feet are at the origin."""
    side = np.array([[0, 0.12, 0], [0, -0.12, 0]])
    joints = np.column_stack([np.zeros((17, 2)), STANDING_HEIGHTS])
    for first, (x, z) in {
        1: np.add(shoulder, (0.08, 0.2)),
        3: np.add(shoulder, (0, 0.2)),
        5: shoulder,
        11: hip,
        13: knee,
        15: (0, 0.08),
    }.items():
        joints[first : first + 2] = side + np.array([x, 0, z])
    return joints


@pytest.mark.parametrize(
    ("joints", "expected"),
    [
        (figure((0, 0.9), (0, 0.5), (0, 1.4)), Posture.STANDING),
        (figure((-0.42, 0.5), (0, 0.5), (-0.42, 1)), Posture.SITTING),
        (figure((-0.12, 0.35), (0.28, 0.4), (0.15, 0.78)), Posture.CROUCHING),
        (figure((-0.82, 0.1), (-0.4, 0.1), (-1.33, 0.1)), Posture.LAYING),
    ],
)
def test_postures(joints, expected):
    assert posture(joints) == expected


def test_body_frames_face_forward_and_are_rotations(room):
    origins, axes = part_frames(joints := figure((0, 0.9), (0, 0.5), (0, 1.4)))
    assert np.allclose(
        axes[[PARTS.index(part) for part in ("body", "torso", "head", "l_knee")]],
        np.eye(3),
        atol=1e-6,
    )
    assert np.allclose(origins[[0, PARTS.index("r_wrist")]], [pelvis(joints), joints[10]])
    for joints in room.joints[::30, 0]:
        axes = part_frames(joints)[1]
        assert np.allclose(axes @ transpose(axes), np.eye(3)) and (np.linalg.det(axes) > 0).all()
