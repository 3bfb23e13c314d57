from dataclasses import replace

import numpy as np
import pytest
from support import lift_whole, motions, names, record, simulated_room

from pose3d_ros import offline
from pose3d_ros.geometry import norm, rotation_about
from pose3d_ros.pipeline import Pipeline, Settings
from pose3d_ros.rig.cameras import Trust
from pose3d_ros.rig.scale import Scale
from pose3d_ros.skeleton import ANKLES, LEGS, pelvis, segment_lengths, stature
from pose3d_ros.training.rooms import observe
from pose3d_ros.training.scoring import rotation_errors, score


def calibrate(room, scale=None):
    return offline.calibrate(
        Pipeline(names(room), Settings(scale=scale or Scale())), room.view_sets
    )


@pytest.mark.parametrize("cameras", [[0.0, 1.0], [0.0, 2.3], 4, 8])
def test_unknown_cameras_do_as_well_as_known_ones(cameras):
    room = simulated_room(cameras, seconds=12)
    found = score(room, result := lift_whole(room))
    assert found.ratio < 1.05
    assert found.rotation < 1.5
    assert found.up < 3
    assert abs(found.scale - 1) < 0.08
    assert abs(found.floor) < 0.08
    assert np.allclose((-result.R[0].T @ result.t[0])[:2], 0, atol=1e-6)


def test_cameras_that_overlap_only_their_neighbours(room):
    keypoints = room.keypoints.copy()
    keypoints[:120, 2:] = keypoints[120:240, [0, 3]] = keypoints[240:, :2] = 0
    rig = calibrate(replace(room, keypoints=keypoints))
    assert rig.fixed.all()
    assert rotation_errors(rig.rotations, room.rig.rotations).mean() < 2.5


def test_a_given_height_or_distance_sets_the_scale(room):
    distance = norm(room.rig.positions[0] - room.rig.positions[1])
    for scale, source, factor in (
        (Scale(height=1.2 * stature(segment_lengths(room.joints[:, 0]))), "given height", 1.2),
        (Scale(camera_height=1.3 * room.rig.positions[0, 2]), "camera height", 1.3),
        (Scale(camera_distance=0.7 * distance), "camera distance", 0.7),
    ):
        rig = calibrate(room, scale)
        assert rig.scale_source == source
        assert norm(rig.positions[0] - rig.positions[1]) / distance == pytest.approx(
            factor, rel=0.06
        )


def test_upper_bodies_give_a_rig_and_a_floor_that_is_called_a_guess(room):
    keypoints = room.keypoints.copy()
    keypoints[..., LEGS.start + 2 :, :] = 0
    upper = replace(room, keypoints=keypoints)
    rig = calibrate(upper)
    given = calibrate(upper, Scale(camera_height=2.0))
    assert given.positions[0, 2] == pytest.approx(2.0) and not given.floor_is_guess
    assert rig.floor_is_guess
    assert "walk" not in rig.advice
    assert rotation_errors(rig.rotations, room.rig.rotations).max() < 3
    assert abs(np.median(lift_whole(upper).joints[:, ANKLES, 2].min(1)) - 0.08) < 0.1


def test_a_steady_delay_is_found_from_the_motion(room):
    keypoints = room.keypoints[12:].copy()
    keypoints[:, 2] = room.keypoints[:-12, 2]
    rig = calibrate(replace(room, keypoints=keypoints, joints=room.joints[12:]))
    assert np.allclose(rig.delays, [0, 0, -0.4, 0], atol=0.02)


def test_someone_who_stays_put_locks_nothing_and_is_told_what_to_do():
    still = [clip for clip in motions() if norm(np.ptp(pelvis(clip)[:, :2], axis=0)) < 0.08]
    room = simulated_room(3, seconds=6, clips=still)
    results = list(map(Pipeline(names(room)).lift, room.view_sets()))
    assert not any(result.locked for result in results)
    assert results[-1].people[0].source == "triangulated"
    assert results[-1].rig.advice.startswith("walk around where cameras")


@pytest.mark.parametrize("victim", [0, 2])
def test_live_locks_notices_a_bump_and_mends_it_with_the_world_in_place(victim):
    room = simulated_room(seconds=28, seed=2)
    turned = room.rig.with_camera(
        victim, R_camera_world=rotation_about(1, np.radians(3)) @ room.rig.rotations[victim]
    )
    before, after = (
        observe(np.random.default_rng(0), rig, room.joints).keypoints for rig in (room.rig, turned)
    )
    room = replace(room, rig=turned, keypoints=np.concatenate([before[:390], after[390:]]))
    results = list(map(Pipeline(names(room)).lift, room.view_sets()))
    assert results[300].locked
    assert any(result.rig.trusts[victim] < Trust.PROVISIONAL for result in results[390:450])
    assert results[-1].locked
    assert np.allclose(np.linalg.det(results[-1].rig.rotations), 1, atol=1e-9)
    assert rotation_errors(results[-1].rig.rotations, turned.rotations).max() < 1.5
    assert norm(results[-1].rig.positions[1] - results[389].rig.positions[1]) < 0.4
    assert score(room, record(results)).switches == 0


def test_a_loaded_rig_is_locked_only_once_it_agrees(room):
    stale = room.rig.with_camera(1, R_camera_world=rotation_about(1, 0.3) @ room.rig.rotations[1])
    views = list(room.view_sets())[:45]
    good, bad = (list(map(Pipeline(rig).lift, views)) for rig in (room.rig, stale))
    assert (good[0].locked, good[-1].locked) == (False, True)
    assert all(
        not each.locked for each in bad if np.allclose(each.rig.rotations[1], stale.rotations[1])
    )
    assert bad[30].rig.trusts[1] < Trust.LOCKED
    assert all(len(each.people) == 1 for each in bad)


def test_live_uses_only_the_past(room):
    views = list(room.view_sets())
    short, long = (list(map(Pipeline(names(room)).lift, views[:count])) for count in (40, 60))
    assert np.array_equal(short[-1].people[0].joints, long[39].people[0].joints)


@pytest.mark.parametrize("scale", [Scale(), Scale(height=1.8)])
def test_a_locked_room_keeps_its_size_around_a_child(room, scale):
    rig = calibrate(room, scale)
    child = observe(np.random.default_rng(0), room.rig, 0.65 * room.joints[:200], level=0.6)
    results = list(map(Pipeline(rig, Settings(scale=scale)).lift, child.view_sets()))
    assert results[-1].locked and results[-1].rig is not rig
    assert norm(results[-1].rig.positions.std(0)) == pytest.approx(
        norm(rig.positions.std(0)), rel=1e-3
    )
    assert stature(segment_lengths(record(results).joints)) < 1.3
