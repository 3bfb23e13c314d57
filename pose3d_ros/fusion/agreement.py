"""How far each fixed camera's people are from where the other cameras put them."""

import numpy as np

from pose3d_ros.geometry import norm, unit, weighted_mean
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.rig.health import Agreement
from pose3d_ros.rig.witnesses import Witnesses
from pose3d_ros.skeleton import BODY, Array

_SAME_POSE = 0.065
"""Metres: the miss, after a shift, under which a joint is where a known body has it."""
_SHARES = (0.3, 0.55)
"""Of such joints: for a stranger, and for the same person."""
_STRANGER = 0.1
"""What a view says of its camera if it shows no known body: it may just be misread."""
_FAR_OFF = 0.25
"""Metres: the offset that stands for no match at all."""
_CLEAR = 0.6
"""The confidence from which a view counts in full."""
_PROMPT = 0.06
"""Seconds. A view that is carried on for this long says half as much."""


def agreement_of(
    rig: Rig, witnesses: Witnesses, members: Array, centres: Array, offsets: Array, joints: Array
) -> Agreement:
    """A camera agrees if any one of its people does.

    Args:
        members: (G, N) which rows form each group, whose centres (G, 3) are given.
        offsets: (N,) each row's miss of the body that it was fused into; NaN if it wasn't.
        joints: (P, 17, 3) the bodies that two or more fixed cameras agree on.
    """
    found = Agreement.none(len(rig.cameras))
    views = members @ witnesses.fixed
    shared = witnesses.fixed & (views @ members > 1) & ~np.isnan(offsets)
    weights = np.minimum(witnesses.clarity / _CLEAR, 1) ** 2 / (1 + (witnesses.lag / _PROMPT) ** 2)
    seeing = set(witnesses.camera[witnesses.fixed].tolist())
    for camera in seeing:
        rows = np.flatnonzero(witnesses.camera == camera)
        if (matched := rows[shared[rows]]).size:
            row = matched[offsets[matched].argmin()]
            likeness = (
                1 if offsets[row] < _SAME_POSE else _nearest_body(witnesses[[row]], joints)[1]
            )
            found.offsets[camera], found.weights[camera] = offsets[row], weights[row] * likeness
            continue
        own = members[:, rows].any(1)
        should_see = rig.cameras[camera].project(centres[~own & (views > 0)])[1].any()
        if should_see and any(
            rig.cameras[c].project(centres[own])[1].any() for c in seeing - {camera}
        ):
            shift, likeness = _nearest_body(witnesses[rows], joints)
            found.offsets[camera] = shift if likeness > _STRANGER else _FAR_OFF
            found.weights[camera] = weights[rows].max() * likeness
    return found


def _nearest_body(witnesses: Witnesses, joints: Array) -> tuple[float, float]:
    """Of the view and body most alike in pose: the metres between them, and how alike."""
    if not len(joints):
        return _FAR_OFF, _STRANGER
    sight = joints[:, None, BODY] - witnesses.origin[:, None]
    misses = (unit(sight) - witnesses.rays[:, BODY]) * norm(sight)[..., None]
    weights = witnesses.weights[:, BODY]
    shifts = weighted_mean(misses, weights)
    rest = norm(misses - shifts[:, :, None])
    shares = ((rest < _SAME_POSE) * weights).sum(-1) / np.maximum(weights.sum(-1), 1e-9)
    return float(norm(shifts).flat[shares.argmax()]), float(
        np.interp(shares.max(), _SHARES, (_STRANGER, 1))
    )
