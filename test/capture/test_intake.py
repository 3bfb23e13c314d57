"""Cameras that misbehave, played through the clocks and the synchroniser in simulated time."""

import math

import numpy as np
import pytest
from support import stamped

from pose3d_ros.capture.intake import Intake, seconds

START = 1.7e9


def stream(camera, rate=30, phase=0.0, start=0, end=4, stamp=lambda t: START + t, delay=0.004):
    """Events: arrival, camera, and a message that knows when it was really taken."""
    jitter = np.random.default_rng(camera).uniform(0, 0.003, 10000)
    times = np.arange(start * rate, end * rate) / rate + phase
    return [
        (START + t + delay + j, camera, stamped(stamp(t), taken=t))
        for t, j in zip(times, jitter, strict=False)
    ]


def play(*streams, cameras=None):
    """The intake, and for each set the time when it went out and the batch."""
    intake, sets = Intake([f"/c{c}" for c in range(cameras or len(streams))]), []
    events = sorted((event for each in streams for event in each), key=lambda event: event[0])
    for arrival, camera, message in [*events, (math.inf, None, None)]:
        while (deadline := intake.synchroniser.next_deadline()) < arrival:
            if batch := intake.synchroniser.take(deadline):
                sets.append((deadline - START, batch))
        if message:
            intake.add(camera, message, arrival)
            if batch := intake.synchroniser.take(arrival):
                sets.append((arrival - START, batch))
    return intake, sets


def taken(sets, after=0.0, before=math.inf):
    rows = [
        [a.message.taken if a else np.nan for a in b.arrivals]
        for t, b in sets
        if after <= t < before
    ]
    return np.array(rows)


def in_step(times):
    return np.isfinite(times).all() and np.ptp(times, axis=1).max() < 1e-6


def test_healthy_cameras_give_every_set_whole_and_at_once():
    _, sets = play(*(stream(c) for c in range(4)))
    assert len(sets) == 120
    assert in_step(taken(sets))
    assert max(when - batch.lead.message.taken for when, batch in sets) < 0.008


@pytest.mark.parametrize("victim", range(3))
def test_a_dead_camera_delays_nothing_and_rejoins(victim):
    streams = [
        stream(c, end=1) + stream(c, start=3) if c == victim else stream(c) for c in range(3)
    ]
    _, sets = play(*streams)
    assert len(sets) >= 118
    assert max(when - batch.lead.message.taken for when, batch in sets if 1.2 < when < 3) < 0.008
    assert in_step(taken(sets, after=3.1))


def test_a_camera_that_never_starts_costs_one_deadline():
    _, sets = play(stream(1), stream(2), cameras=3)
    assert len(sets) >= 119
    assert sets[3][0] - sets[3][1].lead.message.taken < 0.008


def test_mixed_rates_give_the_fastest_and_lose_no_slow_frame():
    _, sets = play(stream(0, 6, 0.07), stream(1, 30), stream(2, 15, 0.021))
    assert np.isfinite(taken(sets, 1, 3)).sum(0).tolist() == [12, 60, 30]
    assert len(taken(sets, 1, 3)) == 60


def test_overload_drops_old_sets():
    intake = Intake(["a", "b"])
    for arrival, camera, message in sorted(stream(0) + stream(1), key=lambda event: event[0]):
        intake.add(camera, message, arrival)
    assert intake.synchroniser.take(START + 4).lead.message.taken == 119 / 30
    assert intake.synchroniser.take(START + 9) is None


@pytest.mark.parametrize("victim", range(3))
@pytest.mark.parametrize("offset", [-0.9, -0.1, 0.1, 0.37, 5000.0])
def test_a_clock_that_is_off_is_put_right(victim, offset):
    streams = (stream(c, stamp=lambda t, c=c: START + t + offset * (c == victim)) for c in range(3))
    intake, sets = play(*streams)
    assert in_step(taken(sets, after=0.5))
    assert len(taken(sets, after=1)) == 90
    assert [round(intake.clocks.offset(c), 2) for c in range(3)] == [
        -offset * (c == victim) for c in range(3)
    ]


@pytest.mark.parametrize("victim", range(3))
@pytest.mark.parametrize(
    ("fault", "shift"),
    [
        ({"delay": 0.15}, 0),
        ({"delay": 0.6}, 0),
        ({"stamp": lambda t: START + t + 0.3}, -0.3),
        ({"stamp": lambda t: START + t - 40}, 40),
    ],
)
def test_stamps_are_changed_only_if_no_transport_could_explain_them(victim, fault, shift):
    intake, sets = play(*(stream(c, **fault) if c == victim else stream(c) for c in range(3)))
    _, shifts = intake.decode(sets[60][1], lambda stamp, m: stamp - seconds(m.header.stamp))
    assert np.allclose(shifts, shift * (np.arange(3) == victim), atol=0.01)


@pytest.mark.parametrize("stamped_cameras", [0, 1])
def test_zero_stamps_give_way_to_arrival_and_are_reported_once(stamped_cameras, caplog):
    _, sets = play(
        *(stream(c, stamp=lambda t, c=c: (50 + t) * (c < stamped_cameras)) for c in range(2))
    )
    assert in_step(taken(sets, after=0.5))
    assert len(taken(sets, after=1)) == 90
    assert caplog.text.count("time of arrival") == 2 - stamped_cameras


@pytest.mark.parametrize("stray", [3600, -1.0])
@pytest.mark.parametrize("victims", [{0}, {1}, {0, 1}])
def test_one_stray_stamp_neither_moves_time_nor_is_a_loop(stray, victims):
    streams = (
        stream(c, stamp=lambda t, c=c: START + t + stray * (t == 2 and c in victims))
        for c in range(2)
    )
    intake, sets = play(*streams)
    assert intake.clocks.restarts == 0
    assert len(sets) >= 118
    assert all(abs(batch.lead.stamp - START - batch.lead.message.taken) < 1e-3 for _, batch in sets)


def test_a_loop_restarts_time_and_keeps_the_cameras_in_step():
    intake, sets = play(*(stream(c, stamp=lambda t: 100 + t % 2) for c in range(3)))
    assert intake.clocks.restarts == 1
    assert in_step(taken(sets, after=2.2))
    assert len(sets) >= 117
    assert all(intake.clocks.is_own(c) for c in range(3))


@pytest.mark.parametrize("pace", [0.5, 3.0, 25.0])
def test_a_player_that_pauses_or_changes_pace_shows_no_skew(pace):
    def played(events):
        return [
            (START + pace * m.taken + 5 * (m.taken >= 2) + 0.002 * c, c, m) for _, c, m in events
        ]

    intake, sets = play(*(played(stream(c)) for c in range(3)))
    assert len(sets) == 120
    assert in_step(taken(sets))
    assert intake.clocks.restarts == 0


def test_bad_frames_are_dropped_with_one_message(caplog):
    bad = {
        "data": b"123",
        "encoding": "rgb8",
        "width": 64,
        "height": 48,
        "step": 192,
        "is_bigendian": 0,
    }
    intake, sets = play([(START + k / 30, 0, stamped(k / 30 + 1, **bad)) for k in range(100)])
    assert all(intake.frames(batch).frames == (None,) for _, batch in sets)
    assert caplog.text.count("buffer is short") == 1
