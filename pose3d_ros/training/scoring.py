"""Scores a recording's skeletons and rig against the truth, beside plain triangulation."""

import itertools
from dataclasses import dataclass

import numpy as np

from pose3d_ros.assignment import cheapest_pairs
from pose3d_ros.geometry import (
    fit_similarity,
    nearest_rotation,
    norm,
    rotation_angle,
    transpose,
)
from pose3d_ros.pipeline import Result
from pose3d_ros.results.result_file import Skeletons
from pose3d_ros.rig.cameras import Rig, Trust
from pose3d_ros.rig.triangulating import triangulate
from pose3d_ros.skeleton import BODY, Array
from pose3d_ros.training.rooms import Room


def rotation_errors(found: Array, truth: Array) -> Array:
    """Degrees for each rotation (C, 3, 3), after the one turn of the world that fits best."""
    return np.degrees(
        rotation_angle(found @ nearest_rotation((transpose(found) @ truth).sum(0)), truth)
    )


def lock_error(found: Rig, truth: Rig) -> float:
    """Degrees by which the worst of the locked cameras is turned."""
    locked = found.trusts == Trust.LOCKED
    return float(rotation_errors(found.rotations[locked], truth.rotations[locked]).max())


def sees_someone(result: Result) -> bool:
    """Whether any view of a result's set shows a pose or a box."""
    return bool(len(result.lifted.sightings)) or any(len(v.held) for v in result.views.views if v)


@dataclass(frozen=True)
class Score:
    """Errors are over the twelve body joints that the reference has, after one similarity fit."""

    error: float
    """Metres."""
    reference: float
    rotation: float
    """Degrees, the mean over the cameras."""
    up: float
    scale: float
    """Our size over the true one."""
    floor: float
    """Metres from our floor to the true one, under the people."""
    found: float
    """The share of people in some camera's view who were reported."""
    switches: int
    doubles: int
    """Rows that are nobody, or somebody twice."""

    @property
    def ratio(self) -> float:
        """Our error over the reference's."""
        return self.error / self.reference


def score(room: Room, result: Skeletons) -> Score:
    """Match the result's rows to the room's people, then measure."""
    joints, truth = result.joints[:, BODY], room.joints[:, :, BODY]
    turn = nearest_rotation((transpose(room.rig.rotations) @ result.R).sum(0))
    moved = joints @ turn.T
    moved += np.nanmean(truth[np.unique(result.frame)], (0, 1, 2)) - moved.mean((0, 1))
    for limit in (2.0, 0.8, 0.5):
        rows, people = _match(moved, result.frame, truth, limit)
        target = truth[result.frame[rows], people]
        scale, turn, shift = fit_similarity(joints[rows].reshape(-1, 3), target.reshape(-1, 3))
        moved = scale * joints @ turn.T + shift

    reference = triangulate(room.rig, room.keypoints.swapaxes(1, 2))[
        result.frame[rows], people, BODY
    ]
    known = np.isfinite(reference[..., 0])
    if known.any():
        # The fit of the reference is robust, so that its wild points cost it only themselves.
        fit = fit_similarity(
            reference[known], target[known], 1.0 * (norm(reference - target)[known] < 0.3)
        )
        reference = fit[0] * reference @ fit[1].T + fit[2]
    scored = known if known.any() else ~known
    ids = (result.person[rows[people == person]] for person in range(truth.shape[1]))
    in_view = room.keypoints[..., 2].max((1, 3)) > 0
    middle = joints[rows].mean((0, 1)) * [1, 1, 0]
    return Score(
        error=float(norm(moved[rows] - target)[scored].mean()),
        reference=float(norm(reference - target)[scored].clip(max=1).mean()),
        rotation=float(rotation_errors(result.R, room.rig.rotations).mean()),
        up=float(np.degrees(np.arccos(min(turn[2, 2], 1)))),
        scale=float(1 / scale),
        floor=float((scale * turn @ middle + shift)[2]),
        found=float(in_view[result.frame[rows], people].sum() / in_view.sum()),
        switches=sum(a != b for own in ids for a, b in itertools.pairwise(own.tolist())),
        doubles=int((np.delete(result.source, rows) != "predicted").sum()),
    )


def _match(joints: Array, frames: Array, truth: Array, limit: float) -> tuple[Array, Array]:
    costs = np.nan_to_num(norm(joints[:, None] - truth[frames]).mean(-1), nan=np.inf)
    pairs = [
        (rows[row], person)
        for rows in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(frames)) + 1)
        for row, person in cheapest_pairs(costs[rows], limit).items()
    ]
    rows, people = np.array(pairs).T
    return rows, people
