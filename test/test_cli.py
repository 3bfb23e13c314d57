import av
import numpy as np
import pytest
from support import empty_room, keypoints_file, simulated_room, write_bag, write_video

from pose3d_ros.cli import main
from pose3d_ros.demo_footage import demo_videos
from pose3d_ros.lifting.weights import read_lifter
from pose3d_ros.results.result_file import Skeletons
from pose3d_ros.rig.rig_file import write_rig
from pose3d_ros.skeleton import BODY
from pose3d_ros.training.evaluation import room_case
from pose3d_ros.training.scoring import score
from pose3d_ros.vision.finder import QUICK, finder_models


def pose3d(*words):
    return main([str(word) for word in words])


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def keypoints(tmp_path, room):
    return keypoints_file(tmp_path / "k.npz", room)


@pytest.mark.parametrize("camera", range(4))
def test_each_demo_camera_alone_follows_its_main_person_under_one_id(tmp_path, camera):
    assert pose3d("lift", demo_videos()[camera], "-o", "r.npz") == 0
    result = Skeletons.load(tmp_path / "r.npz")
    distance = (result.joints @ result.R[0].T + result.t[0])[:, BODY, 2].mean(1)
    nearest = result.person[distance.argmin()]
    assert (result.person == nearest).sum() >= 98


def test_everyone_in_the_second_scene_is_found_once(tmp_path):
    assert pose3d("detect", *demo_videos("MultiPerson"), "-o", "k.npz") == 0
    assert np.load("k.npz")["fbi"].shape[-2:] == (14, 3)
    assert pose3d("lift", "k.npz", "-o", "r.npz") == 0
    counts = np.unique(Skeletons.load(tmp_path / "r.npz").person, return_counts=True)[1]
    assert len(counts) == 3 and counts.min() >= 95


def test_a_bag_is_lifted_and_drawn(tmp_path, footage):
    write_bag(tmp_path / "bag", [[image[::2, ::2] for image in each[2:]] for each in footage[:8]])
    assert pose3d("lift", "bag", "-o", "r.npz", "--live", "--video", "r.mp4", "--csv", "r.csv") == 0
    result = Skeletons.load(tmp_path / "r.npz")
    assert result.frame.tolist() == list(range(8))
    assert result.K[1, 0, 0] == 200
    with av.open("r.mp4") as video:
        assert video.streams.video[0].frames == 8


@pytest.mark.parametrize("blind", [False, True])
def test_an_empty_room_gives_an_empty_result_and_a_blank_one_says_so(tmp_path, footage, blind):
    images = [empty_room(footage[0][2]) * np.uint8(not blind) for _ in range(3)]
    videos = [write_video(tmp_path / f"{n}.mp4", images) for n in "ab"]
    assert pose3d("lift", *videos, "-o", "r.npz", "--video", "r.mp4") == 0
    result = Skeletons.load(tmp_path / "r.npz")
    assert (result.joints.shape, len(result.stamps), result.R.shape) == ((0, 17, 3), 3, (2, 3, 3))
    assert result.blind.tolist() == [blind] * 3


@pytest.mark.parametrize("live", [[], ["--live"]])
def test_a_calibration_is_reported_saved_and_used(tmp_path, room, keypoints, capsys, live):
    assert pose3d("calibrate", keypoints, "-o", "rig.toml", "--picture", "rig.png") == 0
    assert "rig: locked; scale from typical body size" in capsys.readouterr().out
    assert pose3d("lift", keypoints, "-o", "r.npz", "--rig", "rig.toml", *live) == 0
    assert score(room, Skeletons.load(tmp_path / "r.npz")).ratio < 1.05


def test_a_checkerboards_rig_is_kept_as_it_is(tmp_path, room, keypoints):
    write_rig(tmp_path / "rig.toml", room.rig)
    assert pose3d("lift", keypoints, "-o", "r.npz", "--rig", "rig.toml") == 0
    result = Skeletons.load(tmp_path / "r.npz")
    assert np.allclose(result.R, room.rig.rotations)
    assert np.abs(result.joints - room.joints[result.frame, 0]).mean() < 0.03


def test_adapt_hands_back_the_starting_lifter_if_nothing_beats_it(tmp_path, capsys):
    keypoints_file(tmp_path / "one.npz", simulated_room(1, seconds=2))
    assert pose3d("adapt", "one.npz", "-o", "l.safetensors") == 0
    assert "nothing beat the starting lifter" in capsys.readouterr().out
    written = read_lifter(tmp_path / "l.safetensors")
    assert all(np.array_equal(written[name], value) for name, value in read_lifter().items())


def test_a_lifter_is_trained_from_keypoints_and_evaluated(tmp_path, room, keypoints, capsys):
    np.savez("truth.npz", **np.load(keypoints), joints3d=room_case(room)[1])
    assert pose3d("train", "pairs", keypoints, "-o", "l.safetensors", "--steps", 5) == 0
    errors = []
    for lifter in ([], ["--lifter", "l.safetensors"]):
        assert pose3d("evaluate", "truth.npz", "--plot", "e.png", *lifter) == 0
        errors.append(float(capsys.readouterr().out.split("MPJPE ")[1].split()[0]))
    assert errors[0] < 90 < errors[1]
    assert (tmp_path / "e.png").stat().st_size > 5000


def test_doctor_says_what_is_missing_and_how_to_mend_it(tmp_path, monkeypatch, capsys):
    assert pose3d("doctor") == 0
    said = capsys.readouterr().out
    assert "ms for four crops" in said
    assert ("person finder (YOLOX" if QUICK in finder_models() else "(DETR alone)") in said
    monkeypatch.setenv("POSE3D_WEIGHTS", str(tmp_path))
    assert pose3d("doctor") == 1
    assert "run `pose3d fetch`" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("lift nothing.mp4 -o r.npz", "nothing.mp4 doesn't exist"),
        ("lift k.npz -o k.npz", "also an input"),
        ("lift k.npz -o .", "is a folder"),
        ("lift k.npz k.npz -o r.npz", "must be the only input"),
        ("lift k.npz -o r.npz --height 172", "0.5 to 2.6 metres"),
        ("lift k.npz -o r.npz --lifter k.npz", "not safetensors"),
        ("lift k.npz -o r.npz --rig k.npz", "can't use the rig file"),
        ("lift k.npz -o r.npz --video v.txt", "end its name in"),
        ("lift . -o r.npz", "as a rosbag2"),
        ("evaluate k.npz", "lacks joints3d"),
        ("train lifter . -o l", "no .amc or .bvh"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, keypoints, capsys, words, cause):
    assert pose3d(*words.split()) == 1
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [keypoints]
