"""What the online learner minimises."""

import torch
from torch import Tensor

from pose3d_ros.learning.checks import cross_view_error
from pose3d_ros.learning.pairs import Pairs
from pose3d_ros.lifting.networks import Lift
from pose3d_ros.training import dwsl
from pose3d_ros.training.recipes import Networks
from pose3d_ros.training.supervised import imitation_loss

_DEDUCTION, _RESECTION, _RULES = 0.05, 1.0, 0.05
_ACROSS, _ANCHOR, _REHEARSAL = 2.0, 0.1, 1.0


def online_loss(
    student: Networks, base: Networks, pairs: Pairs, rehearsal: Tensor, taught: Lift
) -> Tensor:
    """DWSL on the pairs, their triangulated poses if any, and `base`'s answers on general views."""
    views = torch.from_numpy(pairs.features)
    source, target = views.flatten(0, 1), views.flip(1).flatten(0, 1)
    outputs = student.P(torch.cat([source, rehearsal]))
    lift = Lift(*(each[: len(source)] for each in outputs))
    rehearsed = Lift(*(each[len(source) :] for each in outputs))

    weak = _DEDUCTION * dwsl.deduction_error(student.Q, lift.shape, source, target)
    known = torch.from_numpy(pairs.has_target).repeat_interleave(2)
    shape, size, weights, up = (
        torch.from_numpy(each).flatten(0, 1)
        for each in (pairs.shape, pairs.size, pairs.weights, pairs.up)
    )
    site = weak + known * imitation_loss(lift, Lift(shape, size, lift.error, up), weights)
    if not known.all():
        site = site + ~known * _without_a_rig(lift, base, pairs, source)
    kept = imitation_loss(rehearsed, taught) + 0.02 * (
        rehearsed.error / taught.error
    ).log().abs().mean(-1)
    return (
        site.mean()
        + _RULES * dwsl.structure_loss(lift, source, dwsl.RuleWeights())
        + _REHEARSAL * kept.mean()
    )


def _without_a_rig(lift: Lift, base: Networks, pairs: Pairs, source: Tensor) -> Tensor:
    """Pairs teach depth alone, as in the paper. All else stays as `base` has it."""
    with torch.no_grad():
        anchor = Lift(*base.P(source))
    across = (lift.shape - anchor.shape)[..., :2].abs().mean((1, 2))
    return (
        _RESECTION * cross_view_error(lift, pairs).flatten()
        + _ACROSS * across
        + _ANCHOR * imitation_loss(lift, anchor)
    )
