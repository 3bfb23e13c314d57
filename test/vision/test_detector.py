import numpy as np
import pytest

from pose3d_ros.capture.frames import Frame, FrameSet
from pose3d_ros.capture.image import PackedImage
from pose3d_ros.geometry import norm
from pose3d_ros.skeleton import BODY
from pose3d_ros.vision.detector import Detector, Hint
from pose3d_ros.vision.keypoints import refine


@pytest.fixture(scope="module")
def loaded():
    yield (detector := Detector("full"))
    detector.close()


@pytest.fixture
def detect(loaded):
    def run(image_sets, hints=lambda t: ()):
        loaded.forget()
        frames = (
            [Frame(t / 30, PackedImage(np.ascontiguousarray(i))) for i in images]
            for t, images in enumerate(image_sets)
        )
        return [
            loaded(FrameSet(t / 30, tuple(each)), hints(t)).views for t, each in enumerate(frames)
        ]

    return run


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_camera_on_its_side_or_upside_down_finds_people_in_its_own_pixels(detect, footage, turns):
    upright = detect([each[2:3] for each in footage])[-1][0].keypoints[0]
    (turned,) = detect([[np.rot90(each[2], turns)] for each in footage])[-1][0].keypoints
    size = np.array([544, 960])
    for _ in range(turns):
        upright, size = np.column_stack([upright[:, 1], size[0] - 1 - upright[:, 0]]), size[::-1]
    assert np.median(norm(turned[BODY, :2] - upright[BODY])) < 8


def test_nobody_is_in_an_empty_room_or_stays_after_leaving(detect, footage):
    empty = [
        [np.pad(each[2][620:], ((620, 0), (0, 0), (0, 0)), "reflect")] for each in footage[:20]
    ]
    counts = [
        len(views[0].keypoints)
        for views in detect(empty + [each[2:3] for each in footage[:20]] + empty)
    ]
    assert counts[:20] == [0] * 20
    assert counts[26:40] == [1] * 14
    assert counts[41:] == [0] * 19


def test_someone_half_out_of_the_image_is_followed(detect, footage):
    views = detect([[each[3][:430]] for each in footage[:15]])
    assert all(len(each[0].keypoints) == 1 for each in views)
    confidence = views[-1][0].keypoints[0, :, 2]
    assert confidence[5:7].min() > 0.5
    assert confidence[15:].max() < 0.3


def test_a_frozen_camera_is_left_out_until_it_moves_again(detect, footage, loaded):
    views = detect(
        [[each[2], footage[5 if 5 < t < 30 else t][3]] for t, each in enumerate(footage[:33])]
    )
    assert [t for t, each in enumerate(views) if each[1] is None] == list(range(6, 30))


def test_a_new_resolution_starts_afresh(detect, footage):
    views = detect(
        [[each[2] if t < 4 else each[2][::2, ::2]] for t, each in enumerate(footage[:8])]
    )
    assert (
        np.median(norm(views[4][0].keypoints[0, :, :2] * 2 - views[3][0].keypoints[0, :, :2])) < 15
    )


def test_a_hint_finds_someone_without_the_finder(detect, footage, monkeypatch):
    images = [each[2:3] for each in footage[:3]]
    joints = detect(images)[0][0].keypoints[0, :, :2]
    monkeypatch.setattr("pose3d_ros.vision.attention.Attention.urgency", lambda *_: 0)
    assert not len(detect(images)[-1][0].keypoints)
    assert len(detect(images, lambda t: [Hint(0, 1, joints + 10)] * (t == 0))[-1][0].keypoints) == 1


def test_refinement_moves_a_point_to_the_heat():
    heatmaps = np.full((1, 1, 64, 64), -20.0)
    heatmaps[0, 0, 30, 21:23] = 3
    points, peak = refine(np.array([[[80.0, 116.0]]]), heatmaps)
    assert np.allclose(points, [[[86, 120]]], atol=0.01)
    assert peak > 0.9
