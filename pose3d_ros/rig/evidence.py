"""What a rig is solved from and judged on: sightings, each with its worth."""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.geometry import dot
from pose3d_ros.lifting.sightings import Sightings
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.rig.matching import MATCH_LIMIT, candidate_pairs, pair_costs
from pose3d_ros.rig.witnesses import witnesses_of
from pose3d_ros.skeleton import HIPS, NOSE, WRISTS, Array

_LANDMARKS = [NOSE, *WRISTS, *HIPS]
_ALIKE = np.array([0.08, 0.08, 0.4])
"""Metres across and along the line of sight, within which two poses count as one."""
_BLOCKS = 9
"""Stretches of time, every third of which is held out: neighbouring frames err alike."""
_GRAVITY_SLACK = np.radians(30)
"""Two lifts of one person seldom disagree on gravity by more."""


@dataclass(frozen=True)
class Support:
    """How well a rig explains some evidence; each is (C,)."""

    score: Array
    """The worth of a camera's sightings times how well each other camera confirms them."""
    agreement: Array
    """The share of a camera's sightings that another confirms, of those that one could."""


@dataclass(frozen=True)
class Evidence:
    """N rows, sorted by moment."""

    sightings: Sightings
    worth: Array
    """(N,) in independent observations: little for a chair, a sitter or a doubtful pose."""

    @classmethod
    def of(cls, sightings: Sightings) -> "Evidence":
        """Weigh rows in any order."""
        sightings = sightings[np.argsort(sightings.moment, kind="stable")]
        marks = (sightings.pose[:, _LANDMARKS] / _ALIKE).reshape(
            len(sightings), 3 * len(_LANDMARKS)
        )
        marks = (marks / np.sqrt(len(_LANDMARKS))).astype(np.float32)
        worth = sightings.clarity**2
        for tracklet in np.unique(sightings.tracklet):
            own = marks[rows := sightings.tracklet == tracklet]
            halves = dot(own, own) / 2
            worth[rows] /= np.exp(own @ own.T - halves - halves[:, None]).sum(1)
        return cls(sightings, worth)

    def __len__(self) -> int:
        return len(self.worth)

    def shared(self) -> "Evidence":
        """The moments at which two or more cameras see someone."""
        moments, cameras = self.sightings.moment, self.sightings.camera
        mixed = (moments[1:] == moments[:-1]) & (cameras[1:] != cameras[:-1])
        return self._at(moments[1:][mixed])

    def thinned(self, moments: int, rows: int) -> "Evidence":
        """At most about so many of each, spread evenly over each camera's worth."""
        if not len(self):
            return self
        cameras = self.sightings.camera
        total = np.cumsum(self.worth / np.bincount(cameras, self.worth)[cameras])
        moments = max(min(moments, rows * len(np.unique(self.sightings.moment)) // len(self)), 1)
        picks = np.searchsorted(total, (np.arange(moments) + 0.5) / moments * total[-1])
        return Evidence.of(self._at(self.sightings.moment[picks]).sightings)

    def split(self) -> tuple["Evidence", "Evidence"]:
        """What to fit to, and what to judge on."""
        moments = np.unique(self.sightings.moment)
        if len(moments) < _BLOCKS:
            return self, self
        held = np.arange(len(moments)) * _BLOCKS // len(moments) % 3 == 1
        return self._at(moments[~held]), self._at(moments[held])

    def _at(self, moments: Array) -> "Evidence":
        rows = np.isin(self.sightings.moment, moments)
        return Evidence(self.sightings[rows], self.worth[rows])

    def support(self, rig: Rig) -> Support:
        """From the rig's fixed cameras."""
        sightings, count = self.sightings.refocused(rig.focals), len(rig.cameras)
        cameras = sightings.camera
        first, second = candidate_pairs(cameras, sightings.moment, rig.fixed)
        costs = pair_costs(witnesses_of(sightings, rig), first, second).total
        ups = (sightings.up[:, None] @ rig.rotations[cameras])[:, 0]
        upright = np.exp((dot(ups[first], ups[second]) - 1) / _GRAVITY_SLACK**2)
        fits = np.zeros((len(self), count))
        for own, other in ((first, second), (second, first)):
            np.maximum.at(fits, (own, cameras[other]), (MATCH_LIMIT - costs) * upright)

        moment = np.unique(sightings.moment, return_inverse=True)[1]
        people = np.zeros((moment.max(initial=0) + 1, count))
        np.add.at(people, (moment, cameras), 1)
        elsewhere = (people[moment] * (rig.fixed & (np.arange(count) != cameras[:, None]))).max(
            1, initial=0
        )
        chances = self.worth * np.minimum(elsewhere / people[moment, cameras], 1)
        confirmed, possible, score = (
            np.bincount(cameras, each, count)
            for each in (
                self.worth * (fits.max(1, initial=0) > 0.1),
                chances,
                self.worth * fits.sum(1),
            )
        )
        return Support(score, confirmed / np.maximum(possible, 1e-9))
