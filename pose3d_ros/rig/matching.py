"""Which views show the same person, and which of them have left and right swapped."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from pose3d_ros.geometry import dot, norm
from pose3d_ros.rig.witnesses import Witnesses
from pose3d_ros.skeleton import BODY, IS_LEG, JOINTS, MIRROR, Array

MATCH_LIMIT = 1.0
"""Pairs that cost more are of different people."""

_MISS = 0.06
"""Metres by which two rays to one joint typically pass each other."""
_DEPTH_SHARE = 0.13
"""How well a lift knows its distance, given the person's size."""
_SWAP_COST = 0.09
_FEW_PAIRS, _CHUNK = 64, 1024
_LIKELY_SIZES = np.array([0.6, 0.8, 1.0, 1.2])
_NEAR, _FAR_COST = 0.7, 3.0
"""Bodies that are more metres apart than the first aren't compared, and cost the second."""
_PARTS = (
    np.stack([~IS_LEG, IS_LEG], -1) * np.where(np.arange(JOINTS) < BODY.start, 0.3, 1.0)[:, None]
)
_ORDERS = np.stack([np.arange(JOINTS), MIRROR])


@dataclass(frozen=True)
class PairCosts:
    """For K pairs of rows."""

    total: Array
    """(K,): about 0.3 for one person, over `MATCH_LIMIT` for two."""
    swap_gain: Array
    """(K, 2): how much better the upper bodies and the legs agree with one side swapped."""


def pair_costs(witnesses: Witnesses, first: Array, second: Array, slack: float = 1.0) -> PairCosts:
    """How badly rows `first` and `second`, from different cameras, fit one person.

    `slack` allows for a rough rig. Memory stays flat however many pairs there are.
    """
    if len(first) <= _FEW_PAIRS:
        return _joint_costs(witnesses, first, second, slack)
    costs = PairCosts(np.full(len(first), _FAR_COST), np.zeros((len(first), 2)))
    # How near the two bodies come, if each may be anywhere within its likely distances.
    ends = witnesses.origin[:, None] + witnesses.reach[:, None] * _LIKELY_SIZES[:, None]
    gaps = norm(ends[first] - ends[second]).min(-1)
    reach = norm(witnesses.reach)
    near = np.flatnonzero(
        gaps < _NEAR * slack + 2 * _DEPTH_SHARE * np.maximum(reach[first], reach[second])
    )
    for start in range(0, len(near), _CHUNK):
        rows = near[start : start + _CHUNK]
        part = _joint_costs(witnesses, first[rows], second[rows], slack)
        costs.total[rows], costs.swap_gain[rows] = part.total, part.swap_gain
    return costs


def _joint_costs(witnesses: Witnesses, first: Array, second: Array, slack: float) -> PairCosts:
    """Each joint is a Gaussian stretched along its ray, around where the lift puts it.

    Rays alone would pair any two people who stand level with the cameras.
    """
    baseline = witnesses.origin[second] - witnesses.origin[first]
    reach_a, reach_b = witnesses.reach[first], witnesses.reach[second]
    # A child is nearer to both cameras than the lifts say.
    closing = reach_a - reach_b
    size = np.clip((dot(closing, baseline) + 0.5) / (dot(closing, closing) + 0.5), 0.55, 1.2)
    ranges = norm(witnesses.reach[:, None] + witnesses.shape)
    ray_a, range_a = witnesses.rays[first], ranges[first] * size[:, None]
    other = second[None, :, None], _ORDERS[:, None]
    ray_b, range_b = witnesses.rays[other], ranges[other] * size[:, None]

    gap = baseline[:, None] + ray_b * range_b[..., None] - ray_a * range_a[..., None]
    both_fixed = witnesses.fixed[first] & witnesses.fixed[second]
    miss = np.where(both_fixed, _MISS * slack, 0.3)[:, None] ** 2
    along_a, along_b, cosine = dot(gap, ray_a), dot(gap, ray_b), dot(ray_a, ray_b)
    stiff_a, stiff_b = (1 + miss / (_DEPTH_SHARE * each + 0.1) ** 2 for each in (range_a, range_b))
    absorbed = along_a**2 * stiff_b - 2 * along_a * along_b * cosine + along_b**2 * stiff_a
    squared = np.maximum(dot(gap, gap) - absorbed / (stiff_a * stiff_b - cosine**2), 0) / miss

    weights = np.sqrt(witnesses.weights[first] * witnesses.weights[other])
    totals = weights @ _PARTS + 1e-9
    straight, swapped = parts = (weights * np.log1p(np.minimum(squared, 60) / 2)) @ _PARTS / totals
    comparable = np.minimum(*totals) > 0.5 * np.maximum(*totals)
    gain = np.where(comparable, straight - swapped, 0.0)
    shares = totals[0] / totals[0].sum(-1, keepdims=True)
    rays = (shares * (parts[0] - np.maximum(gain - 2 * _SWAP_COST, 0))).sum(-1)

    # Where rays say little (no shared joints, loose or facing cameras), the lifts must agree.
    apart = norm(witnesses.shape[first, BODY] - witnesses.shape[second, BODY])
    expected = np.hypot(witnesses.error[first, BODY], witnesses.error[second, BODY]) + 0.05
    shapes = np.minimum((apart / expected).mean(-1), 2.5) * np.where(both_fixed, 0.15, 0.45)
    unsupported = (weights[0, :, BODY] > 0).sum(-1) < 2
    centres = norm(baseline - size[:, None] * closing)
    total = 0.62 * np.where(unsupported, 0.4 + 2 * centres, rays) + shapes + 0.8 * np.log(size) ** 2
    return PairCosts(total, gain * both_fixed[:, None])


def group(cameras: Array, first: Array, second: Array, costs: Array) -> list[list[int]]:
    """Rows, by person: joined cheapest pair first, while the groups' pairs agree on average."""
    groups = [[row] for row in range(len(cameras))]
    seen_by = [{camera} for camera in cameras.tolist()]
    known = dict(
        zip(zip(first.tolist(), second.tolist(), strict=True), costs.tolist(), strict=True)
    )
    order = np.argsort(costs, kind="stable")[: (costs < MATCH_LIMIT).sum()]
    for a, b, cost in zip(
        first[order].tolist(), second[order].tolist(), costs[order].tolist(), strict=True
    ):
        if not seen_by[a].isdisjoint(seen_by[b]):
            continue
        between = [known.get((min(i, j), max(i, j)), cost) for i in groups[a] for j in groups[b]]
        if sum(between) < MATCH_LIMIT * len(between):
            joined, together = sorted(groups[a] + groups[b]), seen_by[a] | seen_by[b]
            for row in joined:
                groups[row], seen_by[row] = joined, together
    return [rows for row, rows in enumerate(groups) if rows[0] == row]


def side_swaps(
    groups: list[list[int]], first: Array, second: Array, gains: Array, doubt: Array
) -> Array:
    """(N, 2): the fewest swaps of upper body and legs that make each group's views agree.

    `doubt` (N, 2) lowers the cost of swapping a row, and so settles a tie between two views.
    """
    swapped = np.zeros(doubt.shape, bool)
    if not (gains > _SWAP_COST / 2).any():
        return swapped
    gain_of = dict(zip(zip(first.tolist(), second.tolist(), strict=True), gains, strict=True))
    for rows in groups:
        gain = np.array([gain_of.get(pair, (0.0, 0.0)) for pair in itertools.combinations(rows, 2)])
        if (gain > _SWAP_COST / 2).any():
            choices, differ = _swap_choices(len(rows))
            costs = choices @ (2 * _SWAP_COST * (1 - doubt[rows])) - differ @ gain
            swapped[rows] = choices[costs.argmin(0)].T
    return swapped


@functools.cache
def _swap_choices(views: int) -> tuple[Array, Array]:
    choices = np.array(list(itertools.product((0, 1), repeat=views)))
    a, b = np.triu_indices(views, 1)
    return choices, choices[:, a] ^ choices[:, b]


def candidate_pairs(cameras: Array, moments: Array, among: Array) -> tuple[Array, Array]:
    """All pairs of rows, lower first, from two of the cameras `among` (C,) at one sorted moment."""
    ends = np.searchsorted(moments, moments, "right")
    counts = ends - np.arange(len(moments)) - 1
    first = np.repeat(np.arange(len(moments)), counts)
    second = np.arange(len(first)) - np.repeat(np.cumsum(counts) - ends, counts)
    keep = (cameras[first] != cameras[second]) & among[cameras[first]] & among[cameras[second]]
    return first[keep], second[keep]
