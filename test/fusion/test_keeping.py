from dataclasses import replace

import numpy as np
import pytest
from support import names, simulated_room

from pose3d_ros.fusion.anatomy import Posture, posture
from pose3d_ros.fusion.holding import outlines
from pose3d_ros.geometry import norm
from pose3d_ros.pipeline import Pipeline
from pose3d_ros.skeleton import pelvis
from pose3d_ros.training import faults
from pose3d_ros.views import View, ViewSet


@pytest.mark.parametrize(("cameras", "seed"), [(1, 0), (1, 1), (1, 2), (3, 0)])
def test_someone_who_falls_is_held_lying_under_their_id(cameras, seed):
    room = simulated_room(cameras, seconds=7, seed=seed)
    sets = faults.fall(np.random.default_rng(seed), room.rig, room.joints, 3.5)
    results = list(map(Pipeline(names(room)).lift, sets))
    assert all([person.id for person in result.people] == [1] for result in results[15:])
    (person,) = results[-1].people
    assert (person.source, posture(person.joints)) == ("held", Posture.LAYING)
    assert person.confidence.max() <= 0.1
    assert min(p.joints[:, 2].min() - r.rig.floor for r in results for p in r.people) >= 0


def test_someone_behind_a_chair_is_held_standing_and_is_then_read_again():
    room = simulated_room(1, seconds=8)
    sets, box = list(room.view_sets())[:90], outlines(room.rig.cameras[0], room.joints[89, 0])
    box[3] = (box[1] + box[3]) / 2
    last = sets[-1].views[0]
    for t in range(90, 190):
        view = (
            View(t / 30, last.size, last.keypoints[:0], held=box[None])
            if t < 185
            else replace(last, stamp=t / 30)
        )
        sets.append(ViewSet(t / 30, (view,)))
    results = list(map(Pipeline(names(room)).lift, sets))
    before, held, after = (results[t].people[0] for t in (89, 184, 189))
    assert (held.source, posture(held.joints), after.source, after.id) == (
        "held",
        Posture.STANDING,
        "lifted",
        1,
    )
    assert norm(pelvis(held.joints) - pelvis(before.joints)) < 0.6


def test_a_box_alone_is_someone():
    view = View(0, (640, 480), np.zeros((0, 17, 3)), held=np.array([[250.0, 150, 350, 420]]))
    pipeline = Pipeline(["camera"])
    for t in range(5):
        (person,) = pipeline.lift(ViewSet(t / 30, (replace(view, stamp=t / 30),))).people
        assert (person.id, person.source) == (1, "held")


def test_a_dead_camera_sees_nobody_leave_and_a_blind_rig_says_so(room):
    away = room.rig.with_camera(1, position=room.rig.positions[1] + [0, 0, 30])
    sets = faults.with_dropout(
        [replace(s, views=s.views[:2]) for s in room.view_sets()][:150], 1, 0, 9, False
    )
    sets = faults.with_dropout(faults.with_dropout(sets, 0, 1, 9, True), 1, 4, 9, True)
    results = list(map(Pipeline(replace(away, cameras=away.cameras[:2])).lift, sets))
    assert [(p.id, p.source) for p in results[115].people] == [(1, "held")]
    assert [results[t].blind for t in (115, -1)] == [False, True]
