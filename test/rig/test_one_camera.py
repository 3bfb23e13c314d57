from dataclasses import replace

import numpy as np
import pytest
from support import names, record, simulated_room

from pose3d_ros.fusion.anatomy import Posture, posture
from pose3d_ros.geometry import rotation_about
from pose3d_ros.pipeline import Pipeline, Settings
from pose3d_ros.rig.scale import Scale
from pose3d_ros.skeleton import ANKLES, pelvis
from pose3d_ros.training.rooms import observe


@pytest.fixture(scope="module")
def alone():
    return simulated_room(1, seconds=12, seed=5)


def turned(room, axis, degrees):
    rotation = rotation_about(axis, np.radians(degrees)) @ room.rig.rotations[0]
    return room.rig.with_camera(0, R_camera_world=rotation)


def watch(rig, joints, settings=None):
    room = observe(np.random.default_rng(0), rig, joints)
    return list(map(Pipeline(names(room), settings).lift, room.view_sets()))


def up_error(found, truth):
    return np.degrees(np.arccos(min(found.rotations[0][:, 2] @ truth.rotations[0][:, 2], 1)))


@pytest.mark.parametrize("roll", [0, 35, 90, 180])
def test_a_walker_gives_up_at_any_roll(alone, roll):
    rig = turned(alone, 2, roll)
    assert up_error(watch(rig, alone.joints[:150])[-1].rig, rig) < 5


def test_someone_who_lies_from_the_start_does_not_roll_the_world(alone):
    body = alone.joints[0, 0] - pelvis(alone.joints[0, 0])
    lying = body @ rotation_about(0, np.pi / 2)
    joints = np.tile(lying + np.array([0, 0, 0.05 - lying[:, 2].min()]), (120, 1, 1, 1))
    room = observe(np.random.default_rng(0), alone.rig, joints)
    room.keypoints[..., 2] *= 0.85
    result = list(map(Pipeline(names(room)).lift, room.view_sets()))[-1]
    assert posture(result.people[0].joints) == Posture.LAYING


@pytest.mark.parametrize(("axis", "degrees"), [(0, 0), (0, 9), (2, 15)])
def test_a_tilt_is_noticed_and_mended(alone, axis, degrees, caplog):
    rig = turned(alone, axis, degrees)
    before, after = (
        observe(np.random.default_rng(0), r, alone.joints).keypoints for r in (alone.rig, rig)
    )
    room = replace(alone, keypoints=np.concatenate([before[:210], after[210:]]))
    results = list(map(Pipeline(names(room)).lift, room.view_sets()))
    assert (
        ("has been tilted" in caplog.text) == ("tilted" in results[-1].rig.advice) == bool(degrees)
    )
    assert up_error(results[-1].rig, rig) < 5
    feet = (result := record(results)).joints[:, ANKLES, 2].min(1)
    assert all(np.median(feet[rows]) < 0.2 for rows in (result.frame < 210, result.frame > 300))


def test_known_gravity_is_used_as_given_also_while_the_camera_tilts(alone):
    pipeline = Pipeline(names(alone))
    for t in range(40):
        rig = turned(alone, 0, t / 4)
        (views,) = observe(np.random.default_rng(t), rig, alone.joints[t : t + 1]).view_sets()
        pipeline.set_gravity(0, rig.rotations[0][:, 2])
        result = pipeline.lift(
            replace(views, stamp=t / 30, views=(replace(views.views[0], stamp=t / 30),))
        )
        assert up_error(result.rig, rig) < 1.01
        assert [person.id for person in result.people] == [1]


def test_a_camera_height_sets_the_floor_and_with_gravity_the_size_of_people(alone):
    height, child = alone.rig.positions[0, 2], 0.7 * alone.joints[:150]
    settings = Settings(scale=Scale(camera_height=height))
    adult = watch(alone.rig, alone.joints[:150], settings)[-1].rig
    assert adult.positions[0, 2] == height and up_error(adult, alone.rig) < 3

    pipeline = Pipeline(names(alone), settings)
    pipeline.lenses = {0: alone.rig.lenses[0]}
    pipeline.set_gravity(0, alone.rig.rotations[0][:, 2])
    result = record(
        map(pipeline.lift, observe(np.random.default_rng(0), alone.rig, child).view_sets())
    )
    assert np.median(result.joints[-60:, 0, 2] / child[-60:, 0, 0, 2]) == pytest.approx(1, abs=0.1)
