"""The online learner, run over recordings."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

from pose3d_ros.files import atomic_path
from pose3d_ros.learning.learner import Learner
from pose3d_ros.learning.pairs import pairs_over_time
from pose3d_ros.pipeline import Result
from pose3d_ros.skeleton import Array


def feed(learner: Learner, results: Iterable[Result]) -> None:
    """Give the learner one recording's pairs."""
    timed = pairs_over_time(results)
    while chunk := list(islice(timed, 500)):
        learner.add(chunk)


def run_rounds(learner: Learner, rounds: int) -> None:
    """At most so many: fewer, if the pairs don't call for them."""
    for _ in trange(rounds, desc="learning", leave=False, disable=None, unit="round"):
        if not learner.has_work:
            break
        learner.round()


def plot_gain(path: Path, before: Array, after: Array) -> None:
    """How the errors on held-out pairs are spread, before and after."""
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for name, errors in (("before", before), ("after", after)):
        shares = np.linspace(0, 100, len(errors))
        axes.plot(
            1000 * np.sort(errors), shares, label=f"{name}: mean {1000 * errors.mean():.1f} mm"
        )
    axes.set(xlabel="error on held-out pairs, mm", ylabel="pairs within it, %")
    axes.legend()
    with atomic_path(path) as partial:
        figure.savefig(partial)
