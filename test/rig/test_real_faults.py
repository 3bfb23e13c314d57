"""What real rooms have done to the rig, in simulation."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support import motions, names, record, simulated_room

from pose3d_ros.geometry import norm, rotation_about
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.pipeline import Pipeline
from pose3d_ros.rig.cameras import Trust
from pose3d_ros.rig.matching import MATCH_LIMIT, _joint_costs, candidate_pairs, pair_costs
from pose3d_ros.rig.witnesses import witnesses_of
from pose3d_ros.skeleton import BODY
from pose3d_ros.training import faults
from pose3d_ros.training.rooms import observe
from pose3d_ros.training.scoring import lock_error, sees_someone
from pose3d_ros.training.walks import walking
from pose3d_ros.views import ViewSet


def live(cameras, sets):
    return list(map(Pipeline(cameras).lift, sets))


@pytest.mark.parametrize("seed", range(6))
def test_whoever_is_seen_is_published_and_no_lock_or_clock_is_wrong(seed):
    rig, sets = faults.faulty_room(np.random.default_rng(seed), walking(motions()), 7)
    for result in live([camera.name for camera in rig.cameras], sets):
        assert result.people or not sees_someone(result)
        assert np.ptp(result.rig.delays) < 0.1
        assert not result.locked or lock_error(result.rig, rig) < 3


def test_two_walkers_among_chairs_at_ten_hertz_lock_and_stay_locked(room):
    rng = np.random.default_rng(0)
    lab = observe(rng, room.rig, faults.side_by_side(room.joints))
    for cameras, flicker in ((1, 0.4), (1, 0.4), (2, 0)):
        lab = faults.with_sitter(rng, lab, cameras, flicker)
    results = live(
        names(room), faults.with_dropout(faults.slowed(rng, list(lab.view_sets())), 0, 1, 5, False)
    )
    locked = np.array([result.locked for result in results])
    assert locked[locked.argmax() :].all()
    assert lock_error(results[-1].rig, room.rig) < 2
    assert np.ptp(results[-1].rig.delays) < 0.05


def test_a_lock_survives_a_second_of_misread_poses(room):
    keypoints = room.keypoints[:150].copy()
    seen = keypoints[60:90, 1, ..., 2:] > 0
    keypoints[60:90, 1, ..., :2] += seen * np.random.default_rng(0).normal(40, 60, (17, 2))
    results = live(
        room.rig, replace(room, keypoints=keypoints, joints=room.joints[:150]).view_sets()
    )
    assert all(result.locked for result in results[30:])


def lagging(room, frames, true_stamps):
    sets = list(room.view_sets())
    for now, then in zip(sets[frames:], sets, strict=False):
        late = then.views[2] if true_stamps else replace(then.views[2], stamp=now.stamp)
        yield ViewSet(now.stamp, (*now.views[:2], late, now.views[3]))


def test_true_stamps_that_arrive_late_cost_little(room):
    prompt, late = (record(live(room.rig, lagging(room, frames, True))) for frames in (0, 5))
    errors = [
        norm(r.joints - room.joints[r.frame + k, 0])[:, BODY].mean()
        for r, k in ((prompt, 0), (late, 5))
    ]
    assert errors[1] < 1.25 * errors[0]
    assert late.locked[30:].all()


@pytest.mark.parametrize("frames", [5, 15])
def test_a_wrong_clock_is_found_live_under_a_known_rig(room, frames):
    results = live(room.rig, lagging(room, frames, False))
    assert np.allclose(results[-1].rig.delays, [0, 0, -frames / 30, 0], atol=0.04)
    assert all(result.people for result in results)


def test_no_delay_can_starve_the_output(room):
    results = live(room.rig.with_delays(np.full(4, -1.0)), list(room.view_sets())[:40])
    assert all(len(result.people) == 1 for result in results)


def test_someone_whom_only_an_unplaced_camera_sees_is_published_upright(room):
    keypoints = room.keypoints[:20].copy()
    keypoints[:, :3] = 0
    rig = room.rig.with_camera(3, trust=Trust.UNPLACED, R_camera_world=rotation_about(0, 1.0))
    for result in live(
        rig, replace(room, keypoints=keypoints, joints=room.joints[:20]).view_sets()
    ):
        (person,) = result.people
        assert 1.3 < person.joints[0, 2] < 1.9
        assert not person.confidence.any()


def test_a_full_house_is_matched_alike_in_flat_memory():
    room = simulated_room(8, people=16, seconds=0.4)
    pipeline = Pipeline(room.rig)
    sightings = Sightings.join([pipeline.witness(views).sightings for views in room.view_sets()])
    witnesses = witnesses_of(sightings, room.rig)
    first, second = candidate_pairs(sightings.camera, sightings.moment, room.rig.fixed)
    tracemalloc.start()
    found = pair_costs(witnesses, first, second).total
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6 + 400 * len(first)
    exact = _joint_costs(witnesses, first[:3000], second[:3000], 1.0).total
    assert np.mean((found[:3000] < MATCH_LIMIT)[exact < MATCH_LIMIT / 2]) > 0.99
