import numpy as np

from pose3d_ros.capture.frames import Frame, FrameSet
from pose3d_ros.skeleton import MIRROR
from pose3d_ros.views import View, ViewSet
from pose3d_ros.vision.rota import Rota, between, fill_rests

BODY = np.column_stack([np.random.default_rng(0).uniform(0, 300, (17, 2)), np.ones(17)])


def view(stamp, speed=60.0, people=(0, 400)):
    return View(
        stamp, (640, 480), np.array([BODY + np.array([x + speed * stamp, 0, 0]) for x in people])
    )


def play(cameras, rate=30, speed=60.0):
    rota = Rota()
    for stamp in (np.arange(12) / rate).tolist():
        frames = rota.thin(FrameSet(stamp, (Frame(stamp, None),) * cameras)).frames
        rota.note(views := ViewSet(stamp, tuple(frame and view(stamp, speed) for frame in frames)))
        yield views, {c: stamp for c, frame in enumerate(frames) if not frame}


def test_half_the_cameras_rest_in_turn_and_are_interpolated():
    assert [list(rested) for _, rested in play(4)][2:6] == [[0, 1], [2, 3]] * 2
    for each in list(fill_rests(play(4)))[:-1]:
        assert all(np.allclose(found.keypoints, view(each.stamp).keypoints) for found in each.views)


def test_nobody_rests_with_two_cameras_slow_cameras_or_fast_limbs():
    for sets in (play(2), play(4, rate=15), play(4, speed=900.0)):
        assert not any(rested for _, rested in sets)


def test_people_are_followed_across_the_gap_but_not_through_a_swap():
    assert np.allclose(
        between(view(0), view(0.1, people=(400, 0)), 0.05).keypoints, view(0.05).keypoints
    )
    assert between(view(0), View(0.1, (640, 480), view(0.1).keypoints[:, MIRROR]), 0.05) is None
