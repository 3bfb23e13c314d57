import csv

import numpy as np
import pytest
from support import record

from pose3d_ros.errors import InputError
from pose3d_ros.geometry import norm
from pose3d_ros.pipeline import Pipeline
from pose3d_ros.results.keypoints_file import KeypointsFile, write_keypoints
from pose3d_ros.results.result_file import Skeletons
from pose3d_ros.results.smoothing import smooth_track
from pose3d_ros.views import View, ViewSet


@pytest.fixture
def minimal(room):
    sizes = [lens.size for lens in room.rig.lenses]
    return {
        "keypoints": room.keypoints[:9],
        "stamps": room.stamps[:9],
        "image_size": np.array(sizes),
    }


def test_keypoints_come_back_whole(tmp_path, room):
    fbi = np.random.default_rng(0).random((1, 2, 14, 3), np.float32)
    view = View(
        0.25,
        (1920, 1080),
        room.keypoints[0, 0].astype(np.float32),
        fbi,
        np.array([[1.0, 2, 30, 40]]),
    )
    write_keypoints(path := tmp_path / "k.npz", [ViewSet(0.2, (None, view))], ["a", "b"])
    ((missing, back),) = (each.views for each in KeypointsFile(path))
    assert missing is None
    assert np.array_equal(back.held, view.held)
    assert (back.stamp, back.size) == (view.stamp, view.size)
    assert np.array_equal(back.keypoints, view.keypoints) and np.array_equal(back.fbi, fbi)


def test_another_detectors_bones_are_found_by_name(tmp_path, minimal):
    fbi = np.broadcast_to([0.7, 0.2, 0.1], (9, 4, 1, 3, 3))
    bones = [["right_elbow", "right_wrist"], ["left_elbow", "left_shoulder"], ["spine", "thorax"]]
    np.savez(path := tmp_path / "k.npz", **minimal, fbi=fbi, fbi_bones=bones)
    found = next(iter(KeypointsFile(path))).views[0].fbi[0, 0]
    assert np.allclose(found[[3, 0]], [[0.7, 0.2, 0.1], [0.2, 0.7, 0.1]])
    assert np.count_nonzero(found) == 6


@pytest.mark.parametrize(
    ("key", "spoil", "cause"),
    [
        ("keypoints", lambda a: a[..., :2], "not \\(frames, cameras"),
        ("keypoints", lambda a: a / [2000, 2000, 1], "look normalised"),
        ("keypoints", lambda a: a.astype(object), "pickle"),
        ("keypoints", lambda a: a.repeat(3, 1), "1 to 8"),
        ("keypoints", lambda a: a.repeat(17, 2), "limit is 16"),
        ("stamps", lambda a: a * 1000, "rising seconds"),
        ("stamps", lambda a: a[1:], "stamps must be numbers of shape"),
        ("image_size", lambda a: a * 100, "each side"),
        ("version", lambda _: 2, "upgrade"),
    ],
)
def test_a_wrong_keypoints_file_names_the_cause(tmp_path, minimal, key, spoil, cause):
    np.savez(path := tmp_path / "k.npz", **{**minimal, key: spoil(minimal.get(key))})
    with pytest.raises(InputError, match=cause):
        KeypointsFile(path)


def test_results_come_back_whole_and_as_a_table(tmp_path, room):
    result = record(map(Pipeline(room.rig).lift, list(room.view_sets())[:5]))
    result.save(tmp_path / "r.npz")
    result.save(tmp_path / "r.csv")
    back = Skeletons.load(tmp_path / "r.npz")
    assert all(np.array_equal(value, getattr(back, key)) for key, value in vars(result).items())
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert np.allclose(
        [float(row["left_wrist_z"]) for row in rows], result.joints[:, 9, 2], atol=1e-4
    )


def test_a_result_from_before_the_blind_key_opens(tmp_path, room):
    arrays = vars(record(map(Pipeline(room.rig).lift, list(room.view_sets())[:5])))
    np.savez(tmp_path / "r.npz", version=1, **{k: v for k, v in arrays.items() if k != "blind"})
    assert Skeletons.load(tmp_path / "r.npz").blind.tolist() == [False] * 5


def test_smoothing_takes_out_jitter_and_keeps_a_fast_wave():
    stamps = np.arange(300) / 60
    truth = np.broadcast_to(0.3 * np.sin(2 * np.pi * 2 * stamps)[:, None, None], (300, 17, 3))
    noisy = truth + np.random.default_rng(0).normal(0, 0.01, truth.shape)
    assert norm(smooth_track(stamps, noisy) - truth).mean() < 0.7 * norm(noisy - truth).mean()
