from functools import cache

import numpy as np
import pytest
from support import odd_room

from pose3d_ros.errors import InputError
from pose3d_ros.learning import learner as module
from pose3d_ros.learning.buffer import ReplayBuffer
from pose3d_ros.learning.learner import Learner
from pose3d_ros.learning.pairs import Pairs, pairs_over_time
from pose3d_ros.lifting import inputs
from pose3d_ros.lifting.lifter import Lifter
from pose3d_ros.lifting.weights import read_lifter
from pose3d_ros.pipeline import Pipeline
from pose3d_ros.skeleton import MIRROR
from pose3d_ros.training.evaluation import one_view_errors, room_case


@cache
def site_pairs():
    room = odd_room(60)
    return list(pairs_over_time(map(Pipeline(room.rig).lift, room.view_sets())))


def copied(timed):
    return [(elapsed, pairs[np.arange(len(pairs))]) for elapsed, pairs in timed]


def true_error(weights):
    (lifter := Lifter()).set_weights(weights)
    return one_view_errors(lifter, [room_case(odd_room(15, seed)) for seed in (1, 2)]).scaled.mean()


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    monkeypatch.setattr(module, "ROUND", 120)


def test_a_site_is_learned_and_the_gate_refuses_what_is_worse():
    learner, shipped = Learner(read_lifter()), read_lifter()
    learner.add(copied(site_pairs()))
    assert set(learner.training.periods).isdisjoint(learner.held_out.periods)
    for factor in (-1, 0):  # reversed in depth, and flat
        broken = {name: value.copy() for name, value in shipped.items()}
        for name in ("P.coarse.1.weight", "P.coarse.1.bias", "P.fine.1.weight", "P.fine.1.bias"):
            broken[name][34:51] *= factor
        assert not learner.offer(broken)
        assert learner.progress.verdict == "refused: worse on general poses"
    assert not learner.offer(shipped)
    assert learner.round()
    assert true_error(learner.weights) < 0.98 * true_error(shipped)
    assert learner.progress.general_error < 1.03 * learner.base_general_error


def poisoned(kind):
    rng, timed = np.random.default_rng(0), copied(site_pairs())
    everything = Pairs.join([pairs for _, pairs in timed])
    for _, pairs in timed:
        second = pairs.features[:, 1]
        pairs.weights[:] = 0
        if kind == "two people":
            second[:] = everything.features[rng.integers(len(everything), size=len(pairs)), 1]
        elif kind == "swapped sides":
            second[:, inputs.POINTS] = (
                second[:, inputs.POINTS].reshape(-1, 17, 2)[:, MIRROR].reshape(-1, 34)
            )
        elif kind == "frozen":
            second[:] = everything.features[0, 1]
        elif kind == "one view twice":
            second[:] = pairs.features[:, 0]
        elif kind == "NaN":
            second[:, 11] = np.nan
        else:
            pairs.features[..., inputs.POINTS] = rng.normal(0, 0.7, (len(pairs), 2, 34))
    return timed


@pytest.mark.parametrize(
    "kind", ["two people", "swapped sides", "frozen", "one view twice", "NaN", "noise"]
)
def test_a_poisoned_stream_teaches_nothing(kind):
    learner = Learner(read_lifter())
    learner.add(poisoned(kind))
    while learner.has_work:
        learner.round()
    assert learner.progress.pairs_refused > 0.8 * learner.progress.pairs_seen
    assert not learner.progress.taken


def test_an_hour_of_standing_still_pushes_nothing_out():
    pairs, buffer = Pairs.join([each for _, each in site_pairs()]), ReplayBuffer(600)
    buffer.add(pairs, np.zeros(len(pairs), int))
    still = pairs[np.zeros(36000, int)]
    still.features[..., inputs.POINTS] += np.random.default_rng(0).normal(0, 0.04, (36000, 2, 34))
    buffer.add(still, np.ones(36000, int))
    assert len(buffer) == 600
    assert (buffer.periods == 0).mean() > 0.8


def test_pairs_travel_whole_and_hold_only_what_the_lifter_takes():
    pairs = site_pairs()[30][1]
    back = Pairs.unpack(pairs.pack())
    assert len(back) == 2 and back.has_target.all()
    assert all(np.array_equal(value, getattr(back, name)) for name, value in vars(pairs).items())
    with pytest.raises(InputError, match="other shapes"):
        Pairs.unpack(Pairs(**{**vars(pairs), "features": np.zeros((2, 2, 9))}).pack())
