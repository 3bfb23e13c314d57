import numpy as np
import pytest
from support import empty_room, network_named

from pose3d_ros.boxes import keypoint_box, overlap
from pose3d_ros.capture.faults import is_blank
from pose3d_ros.capture.frames import Frame, FrameSet
from pose3d_ros.capture.image import PackedImage
from pose3d_ros.geometry import norm
from pose3d_ros.skeleton import BODY
from pose3d_ros.vision.background import Background, thumbnail
from pose3d_ros.vision.detector import Detector, Hint
from pose3d_ros.vision.finder import CAREFUL, QUICK, Finder, Search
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
    empty = [[empty_room(each[2])] for each in footage[:20]]
    counts = [
        len(views[0].keypoints)
        for views in detect(empty + [each[2:3] for each in footage[:20]] + empty)
    ]
    assert counts[:20] == [0] * 20
    assert counts[26:40] == [1] * 14
    assert counts[41:] == [0] * 19


def test_someone_unreadable_is_held_until_they_are_seen_to_leave(detect, footage):
    empty = empty_room(footage[0][2])
    (keypoints,) = detect([footage[0][2:3]])[0][0].keypoints
    left, top, right, bottom = keypoint_box(keypoints, 0.1).astype(int)
    seen, smeared = empty.copy(), empty.copy()
    seen[top:bottom, left:right] = footage[0][2][top:bottom, left:right]
    smeared[top:bottom, left:right] = seen[top:bottom:40, left:right].mean(0) // 2
    images = [empty] * 6 + [seen] * 20 + [smeared] * 120 + [empty] * 30
    views = [
        each[0] for each in detect([[image ^ np.uint8(t % 2)] for t, image in enumerate(images)])
    ]
    assert len(views[25].keypoints) == 1
    assert all(len(view.keypoints) + len(view.held) == 1 for view in views[25:146])
    assert overlap(views[145].held[0], np.array([left, top, right, bottom])) > 0.4
    assert not len(views[-1].held) + len(views[-1].keypoints)


def test_a_newcomer_is_found_at_once_where_something_else_has_moved(detect, footage):
    rooms = [empty_room(footage[0][2]) for _ in range(90)]
    for t, image in enumerate(rooms):
        image[300 + 60 * (t % 7) :][:50, 150:400] = 20
    views = detect([[image] for image in rooms] + [each[2:3] for each in footage[:30]])
    assert not any(len(each[0].keypoints) + len(each[0].held) for each in views[:90])
    assert len(views[-1][0].keypoints) == 1


def test_what_has_passed_by_leaves_nothing_to_hold(footage):
    empty = thumbnail(PackedImage(empty_room(footage[0][2])))
    filled, box = empty.copy(), np.array([150.0, 300, 350, 600])
    filled[50:90, 25:50] = 230
    background = Background((544, 960), empty)
    for _ in range(5):
        background.update(filled, [], 0.1)
    assert background.blob(box, background.mask([]), 0.2).any()
    background.update(empty, [box], 0.1)
    assert not background.blob(box, background.mask([]), 0.2).any()


@pytest.mark.parametrize("level", [0, 255, None])
def test_a_camera_with_no_picture_has_no_view(detect, footage, loaded, level):
    rng, shape = np.random.default_rng(0), footage[0][2].shape
    hand = np.linspace(20, 90, shape[0])[:, None, None] * [1, 0.3, 0.2]
    spoilt = [
        rng.normal(hand if level is None else level, 6, shape).clip(0, 255).astype(np.uint8)
        for _ in range(6)
    ]
    views = [
        each[0] for each in detect([each[2:3] for each in footage[:4]] + [[i] for i in spoilt])
    ]
    assert all(view is None or len(view.keypoints) + len(view.held) for view in views)
    assert views[-1] is None and "no picture" in loaded.fault(0)


def test_a_dim_room_is_not_blank(footage):
    assert not any(is_blank(thumbnail(PackedImage(image // 8))) for image in footage[0])


def test_a_lone_camera_may_be_still_for_a_second_but_not_for_two(detect, footage, loaded):
    views = detect([footage[0][2:3]] * 60)
    assert len(views[35][0].keypoints) == 1
    assert views[-1][0] is None and "frozen" in loaded.fault(0)


@pytest.mark.parametrize("name", ["detr", "yolox"])
@pytest.mark.parametrize("turn", [0, 1])
def test_each_finder_draws_the_box_of_someone_who_stands_or_lies(detect, footage, name, turn):
    network_named(name)
    image = np.ascontiguousarray(np.rot90(footage[0][2], -turn))
    expected = keypoint_box(detect([[image]])[0][0].keypoints[0], 0.07)
    model, whole = {"detr": CAREFUL, "yolox": QUICK}[name], np.array([0.0, 0, *image.shape[1::-1]])
    best = Finder(model, "auto")(Search(0, PackedImage(image), whole, model, turn))[0]
    assert overlap(best[:4], expected) > 0.6 and best[4] > 0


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
    monkeypatch.setattr("pose3d_ros.vision.schedule.Schedule.wish", lambda _: None)
    assert not len(detect(images)[-1][0].keypoints)
    assert len(detect(images, lambda t: [Hint(0, 1, joints + 10)] * (t == 0))[-1][0].keypoints) == 1


def test_refinement_moves_a_point_to_the_heat():
    heatmaps = np.full((1, 1, 64, 64), -20.0)
    heatmaps[0, 0, 30, 21:23] = 3
    points, peak = refine(np.array([[[80.0, 116.0]]]), heatmaps)
    assert np.allclose(points, [[[86, 120]]], atol=0.01)
    assert peak > 0.9
