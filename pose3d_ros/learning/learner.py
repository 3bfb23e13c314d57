"""Trains a copy of the lifter on a site's pairs, and offers it only if it is better."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from pose3d_ros.learning import checks
from pose3d_ros.learning.buffer import ReplayBuffer
from pose3d_ros.learning.definitions import Definitions
from pose3d_ros.learning.losses import online_loss
from pose3d_ros.learning.pairs import Pairs
from pose3d_ros.lifting.networks import Lift
from pose3d_ros.skeleton import Array
from pose3d_ros.training.prior import sample_clips
from pose3d_ros.training.recipes import Networks, add_fbi
from pose3d_ros.training.trainer import load_weights, weights_of
from pose3d_ros.training.views import Conditions, PoseSampler, Views, random_views

ROUND = 250
"""Steps between two candidates."""

_PERIOD, _GUARD, _HELD_OUT = 4.0, 0.5, 5
"""Time is cut into periods of 4 s. Every fifth, less its edges, is never trained on."""
_MIN_TRAINING, _MIN_HELD_OUT, _MIN_PERIODS = 200, 40, 2
_STEPS_PER_PAIR = 1.0
_PAIRS, _REHEARSED = 64, 96
_RATE, _AVERAGING = 2e-4, 0.01
_MIN_GAIN, _GENERAL_SLACK = 0.01, 0.015


@dataclass
class Progress:
    """Counts since the start, and the last round's errors in metres."""

    pairs_seen: int = 0
    pairs_refused: int = 0
    steps: int = 0
    taken: int = 0
    refused: int = 0
    loss: float = np.nan
    site_error: float = np.nan
    general_error: float = np.nan
    verdict: str = "waiting for view pairs"


class Learner:
    """Call `add` with pairs as they come, and `round` whenever `has_work`."""

    def __init__(
        self, base: dict[str, Array], running: dict[str, Array] | None = None, targets: bool = True
    ) -> None:
        """General skill is held to `base`'s; `running` is what was learned from it so far."""
        self._rng, self._targets = np.random.default_rng(0), targets
        self._base, self._running, self._student = (Networks() for _ in range(3))
        load_weights(self._base, base)
        self._poses = PoseSampler(sample_clips(self._rng, 1500))
        self._general = self._simulate(PoseSampler(sample_clips(self._rng, 500)), 3000)
        self.base_general_error = checks.general_error(self._base.P, self._general)
        self.training, self.held_out = ReplayBuffer(24000), ReplayBuffer(4000)
        self.progress = Progress(general_error=self.base_general_error)
        self._clock = self._owed = 0.0
        self._definitions = Definitions()
        self.restart_from(running or base)

    @property
    def weights(self) -> dict[str, Array]:
        """The best lifter so far."""
        return weights_of(self._running)

    def restart_from(self, weights: dict[str, Array]) -> None:
        """Make these the running weights, and drop what has been trained since."""
        load_weights(self._running, weights)
        load_weights(self._student, weights)
        self._average = copy.deepcopy(self._student).requires_grad_(False)
        self._optimiser = torch.optim.Adam(self._student.parameters(), _RATE, fused=True)

    def add(self, timed: list[tuple[float, Pairs]]) -> None:
        """Take in sets of pairs, each with the seconds since the one before."""
        times = self._clock + np.cumsum([0.0, *(elapsed for elapsed, _ in timed)])
        self._clock, times = times[-1], np.repeat(times[1:], [len(pairs) for _, pairs in timed])
        pairs = Pairs.join([pairs for _, pairs in timed])
        pairs.weights[...] *= self._targets
        if (good := checks.well_formed(pairs)).any():
            good[good] = checks.plausible(self._base.P, pairs[good])
        if (known := good & pairs.has_target).any():
            mended = pairs[known]
            lifted = checks.lift_all(self._base.P, mended.features).shape.numpy()
            self._definitions.remove_from(mended, lifted.reshape(mended.shape.shape))
            pairs[known] = mended
        self.progress.pairs_seen += len(pairs)
        self.progress.pairs_refused += int((~good).sum())
        periods, phase = (times // _PERIOD).astype(int), times % _PERIOD
        held = periods % _HELD_OUT == 1
        inner = good & held & (phase > _GUARD) & (phase < _PERIOD - _GUARD)
        self.held_out.add(pairs[inner], periods[inner])
        fresh = self.training.add(pairs[good & ~held], periods[good & ~held])
        self._owed = min(self._owed + _STEPS_PER_PAIR * fresh, 20.0 * ROUND)

    @property
    def ready(self) -> bool:
        """Whether there is enough to train on, and to judge by."""
        enough = len(self.training) >= _MIN_TRAINING and len(self.held_out) >= _MIN_HELD_OUT
        return enough and len(np.unique(self.held_out.periods)) >= _MIN_PERIODS

    @property
    def has_work(self) -> bool:
        """Training stops once it has caught up with what is new."""
        return self.ready and self._owed > 0

    def round(self, go_on: Callable[[], bool] = lambda: True) -> bool:
        """Train while `go_on`, then judge; True if `weights` has changed."""
        rehearsal = self._simulate(self._poses, 4096).features
        taught = checks.lift_all(self._base.P, rehearsal)
        for _ in range(ROUND):
            if not go_on():
                return False
            pairs = self.training.pairs[self._rng.integers(len(self.training), size=_PAIRS)]
            rows = self._rng.integers(len(rehearsal), size=_REHEARSED)
            lesson = torch.from_numpy(rehearsal[rows]), Lift(*(each[rows] for each in taught))
            self._step(online_loss(self._student, self._base, pairs, *lesson))
        self._owed -= ROUND
        # Part of the way there often keeps most of the gain and all of the general skill.
        for share in (1.0, 0.6, 0.3):
            if self.offer(self._blend(share)):
                return True
        self.progress.refused += 1
        return False

    def offer(self, weights: dict[str, Array]) -> bool:
        """The gate: take a lifter that is better on held-out pairs and no worse in general."""
        candidate, pairs = Networks(), self.held_out.pairs
        load_weights(candidate, weights)
        general = checks.general_error(candidate.P, self._general)
        if not general <= self.base_general_error * (1 + _GENERAL_SLACK):
            self.progress.verdict = "refused: worse on general poses"
            return False
        before, after = self.held_out_errors(), checks.site_error(candidate.P, pairs)
        self.progress.site_error = float(before.mean())
        # Pairs from one stretch of time rise and fall together, so each stretch has one vote.
        gains = np.bincount(
            np.unique(self.held_out.periods, return_inverse=True)[1], before - after
        )
        if not (after.mean() < before.mean() * (1 - _MIN_GAIN) and (gains > 0).mean() > 0.55):
            self.progress.verdict = "refused: no better on the site's held-out pairs"
            return False
        self._running, self.progress.verdict = candidate, "taken"
        self.progress.taken += 1
        self.progress.site_error, self.progress.general_error = float(after.mean()), general
        return True

    def held_out_errors(self) -> Array:
        """The running lifter's, in metres, for each pair that it has never trained on."""
        return checks.site_error(self._running.P, self.held_out.pairs)

    def _simulate(self, poses: PoseSampler, count: int) -> Views:
        return add_fbi(self._rng, random_views(self._rng, poses, count, Conditions()), self._base.P)

    def _blend(self, share: float) -> dict[str, Array]:
        base = weights_of(self._base)
        # Rounded as it will be stored, so that the very weights that run are the ones judged.
        return {
            name: (base[name] + share * (value - base[name])).astype(np.float16).astype(np.float32)
            for name, value in weights_of(self._average).items()
        }

    def _step(self, loss: Tensor) -> None:
        self._optimiser.zero_grad()
        loss.backward()
        if nn.utils.clip_grad_norm_(self._student.parameters(), 1.0).isfinite():
            self._optimiser.step()
            for average, value in zip(
                self._average.parameters(), self._student.parameters(), strict=True
            ):
                average.lerp_(value.detach(), _AVERAGING)
            self.progress.loss = loss.item()
        self.progress.steps += 1
