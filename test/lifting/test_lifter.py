from dataclasses import replace

import numpy as np
import pytest
from support import motions, simulated_room

from pose3d_ros.errors import InputError
from pose3d_ros.fbi import bone_tilts, fbi_labels
from pose3d_ros.geometry import rotation_about
from pose3d_ros.lifting.lifter import Lifter
from pose3d_ros.lifting.weights import pack_lifter, read_lifter, unpack_lifter
from pose3d_ros.skeleton import LEGS, neck, pelvis
from pose3d_ros.tensor_file import pack
from pose3d_ros.training.evaluation import one_view_errors, room_case
from pose3d_ros.training.rooms import observe, random_people, random_rig
from pose3d_ros.views import View, ViewSet


@pytest.fixture(scope="module")
def lifter():
    return Lifter()


def scene(name):
    rng, clips = np.random.default_rng(1), motions()
    if name == "sitting":
        clips = [
            c
            for c in clips
            if pelvis(c)[:, 2].max() < 0.7 and (neck(c) - pelvis(c))[:, 2].min() > 0.3
        ]
    if name == "lying":
        clips = [c for c in clips if neck(c)[:, 2].max() < 0.5]
    rig = random_rig(rng, 4, (5, 7) if name == "ceiling" else (1, 2.8))
    for index in range(4 * (name == "rolled")):
        rig = rig.with_camera(
            index, R_camera_world=rotation_about(2, 0.8 * (index + 1)) @ rig.rotations[index]
        )
    room = observe(rng, rig, random_people(rng, clips, 1, 8, radius=1), rich=name != "no face")
    if name == "upper body":
        room.keypoints[..., LEGS.start + 2 :, :] = 0
    return room


@pytest.mark.parametrize(
    "name", ["level", "no face", "sitting", "lying", "ceiling", "rolled", "upper body"]
)
def test_the_shipped_lifter_copes(lifter, name):
    errors = one_view_errors(lifter, [room_case(scene(name))])
    assert errors.procrustes[:, :8].mean() < 0.085
    assert errors.scaled[:, :8].mean() < 0.13


def test_true_fbi_labels_help(lifter):
    room = simulated_room(clips=motions(), seconds=8, rich=False)
    views, truth = room_case(room)
    labels = np.eye(3)[fbi_labels(bone_tilts(truth))][:, :, None, None].repeat(2, 3)
    told = [
        ViewSet(
            each.stamp,
            tuple(
                replace(v, fbi=f[: len(v.keypoints)]) for v, f in zip(each.views, row, strict=True)
            ),
        )
        for each, row in zip(views, labels, strict=True)
    ]
    without, helped = (
        one_view_errors(lifter, [case]).scaled.mean() for case in (room_case(room), (told, truth))
    )
    assert helped < 0.97 * without


def test_nonsense_keypoints_are_nobody(lifter, room):
    good = room.keypoints[0, 0, 0]
    people = np.array(
        [good, good * np.nan, good * [1e12, 1, 1], good * [0, 0, 1], good * [1, 1, 0]]
    )
    sightings = lifter(ViewSet(0, (View(0, (640, 480), people),)), room.rig.lenses).sightings
    assert len(sightings) == 1
    assert np.isfinite(sightings.pose).all()


def test_broken_weights_are_refused():
    weights = read_lifter()
    name = next(iter(weights))
    for data, cause in {
        pack_lifter(weights)[:-9]: "cut off",
        b"\x80\x04a pickle": "not safetensors",
        pack_lifter({**weights, name: weights[name] * np.nan}): "aren't finite",
        pack_lifter({**weights, name: np.zeros(3)}): "another architecture",
        pack(weights, "lifter", 2): "upgrade",
        pack(weights, "motion prior", 1): "holds motion prior",
    }.items():
        with pytest.raises(InputError, match=cause):
            unpack_lifter(data, "it")
