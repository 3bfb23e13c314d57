"""Robust bundle adjustment of cameras, lenses and delays, with bones of constant length.

Two cameras can fit their points perfectly and still be warped; the bones are what prevent it.
Each sample's joints are eliminated as one block, so the cost is linear in the samples.
"""

from dataclasses import dataclass, replace

import numpy as np

from pose3d_ros.geometry import (
    cauchy_weight,
    cross_matrix,
    dot,
    nearest_rotation,
    norm,
    rotation_from_vector,
    transpose,
    weighted_mean,
)
from pose3d_ros.lens import K2_PER_K1_SQUARED, Lens
from pose3d_ros.rig.cameras import Rig
from pose3d_ros.rig.samples import Samples
from pose3d_ros.rig.witnesses import RAY_NOISE
from pose3d_ros.skeleton import BODY, BONE_SEGMENT, BONE_SLACK, BONES, NOSE, TYPICAL_LENGTHS, Array

# One camera's parameters.
ROTATION, POSITION, LOG_FOCAL, K1, CENTRE, DELAY = slice(0, 3), slice(3, 6), 6, 7, slice(8, 10), 10
_PER_CAMERA = 11

_USED = np.array([NOSE, *range(BODY.start, BODY.stop)])
_ENDS = np.searchsorted(_USED, BONES)
_INCIDENCE = np.eye(len(_USED))[_ENDS[:, 1]] - np.eye(len(_USED))[_ENDS[:, 0]]
_SEGMENT_OF = np.eye(len(TYPICAL_LENGTHS))[BONE_SEGMENT]
_BONE_WEIGHT = (TYPICAL_LENGTHS[BONE_SEGMENT] / BONE_SLACK) ** 2
# People's segments in the logarithm: a shared size, and proportions that differ by detector too.
_BODY_PRECISION = np.linalg.inv(
    0.07**2 + np.diag(np.array([0.09, 0.09, 0.08, 0.08, 0.09, 0.14, 0.22]) ** 2)
)
_KNEE = 2.0

# Standard deviations of the priors; the principal point's is in longer sides of the image.
_FREE = np.array([*[1.0] * 3, *[10.0] * 3, 0.35, 0.13, 0.01, 0.01, 0.03])
_LOADED = np.array([*[0.008] * 3, *[0.04] * 3, 0.015, 0.02, 0.004, 0.004, 0.03])
_FROZEN = 1e-6
_SETTLED = 0.5
"""A step that gains less moves nothing by as much as a standard deviation."""
_MEDIAN_SQUARE = 1.2
"""Of a residual in standard deviations, with a detector's tails."""
_FINEST_NOISE = 0.005
"""Metres."""
_TYPICAL_K1 = -0.08
SMALL_DELAY = 0.1
"""Seconds. Shorter delays are found here, and are drawn toward zero so that they can't wander."""


@dataclass(frozen=True)
class Adjusted:
    """The result of `adjust`."""

    rig: Rig
    joints: Array
    """(S, 17, 3); the lifts give those that fewer than two cameras see."""
    lengths: Array
    """(people, 7) metres."""
    covariance: Array
    """(C, 11, C, 11)."""
    misses: Array
    """(S, C): each view's median miss in metres at the person; NaN where there is no view."""


@dataclass(frozen=True)
class _State:
    rotations: Array
    cameras: Array
    """(C, 11); the rotation's entries sum the steps, for the prior."""
    points: Array
    log_lengths: Array


def adjust(
    rig: Rig,
    samples: Samples,
    anchor: int,
    iterations: int,
    fixed_poses: bool = False,
    timing: bool = True,
) -> Adjusted:
    """Levenberg-Marquardt from the rig's present values. Camera `anchor` stays where it is.

    With `timing`, the delays are adjusted too.
    """
    problem = _Problem(rig, samples, anchor, fixed_poses, timing)
    state, damping = problem.start(), 1e-3
    for _ in range(2):
        state = problem.step(state, problem.linearise(state), 1e-3, points_only=True)[0]
    for iteration in range(iterations):
        if iteration % 4 == 0:
            problem.rescale_noise(state)
            cost = problem.cost(state)
        system = problem.linearise(state)
        for _ in range(5):
            candidate = problem.step(state, system, damping)[0]
            if (new_cost := problem.cost(candidate)) < cost:
                break
            damping *= 10
        else:
            break
        state, gain, cost, damping = candidate, cost - new_cost, new_cost, max(damping / 10, 1e-7)
        if gain < _SETTLED and iteration > 1:
            break
    return problem.result(state, problem.step(state, system, 0.0)[1])


@dataclass(frozen=True)
class _System:
    """The normal equations. A sample's own globals are all the cameras, then its person."""

    points: Array
    point_gradient: Array
    coupling: Array
    globals_: Array
    global_gradient: Array


class _Problem:
    def __init__(
        self, rig: Rig, samples: Samples, anchor: int, fixed_poses: bool, timing: bool = True
    ) -> None:
        self.rig, self.samples, self.anchor = rig, samples, anchor
        self.pixels, self.velocity = (
            samples.pixels[:, :, _USED].copy(),
            samples.velocity[:, :, _USED],
        )
        self.weights = samples.weights[:, :, _USED] * samples.metres_per_pixel[..., None] ** 2
        self.noise = 1.0
        self.novelty = samples.novelty[:, None, _USED]
        self.bone_novelty = np.sqrt(samples.novelty[:, BONES].prod(-1))
        self.people = int(samples.person.max()) + 1
        self.values, self.prior = np.zeros((2, len(rig.cameras), _PER_CAMERA))
        spread = np.empty_like(self.values)
        for index, camera in enumerate(rig.cameras):
            lens, guess = camera.lens, Lens.guess(camera.lens.size)
            k1 = 0.0 if lens.measured or not lens.distortion else lens.distortion[0]
            self.values[index, 3:] = (
                *camera.position,
                np.log(lens.focal[0]),
                k1,
                *lens.centre,
                camera.delay,
            )
            self.prior[index] = self.values[index]
            spread[index] = _LOADED if camera.is_loaded else _FREE
            if abs(camera.delay) < SMALL_DELAY:
                self.prior[index, DELAY] = 0
            spread[index, CENTRE] *= max(lens.size)
            if lens.measured:
                self.pixels[:, index] = (
                    lens.rays(self.pixels[:, index])[..., :2] * lens.focal[0] + lens.centre
                )
                spread[index, LOG_FOCAL:DELAY] = _FROZEN
            elif not camera.is_loaded:
                self.prior[index, LOG_FOCAL:DELAY] = (
                    np.log(guess.focal[0]),
                    _TYPICAL_K1,
                    *guess.centre,
                )
        spread[~samples.weights.any((0, 2))] = _FROZEN
        # Were the anchor pinned here, its lens could change only by moving the whole room.
        if fixed_poses:
            spread[:, :LOG_FOCAL] = _FROZEN
        spread[anchor if timing else slice(None), DELAY] = _FROZEN
        self.prior[spread == _FROZEN] = self.values[spread == _FROZEN]
        self.precision = spread**-2

    def start(self) -> _State:
        lengths = np.tile(np.log(TYPICAL_LENGTHS), (self.people, 1))
        return _State(self.rig.rotations, self.values, self.samples.joints[:, _USED], lengths)

    def project(self, state: _State) -> tuple[Array, ...]:
        """Residuals (S, C, 13, 2) in pixels, and the steps on the way to them."""
        offset = state.points[:, None] - state.cameras[:, None, POSITION]
        local = offset @ transpose(state.rotations)
        depth = np.maximum(local[..., 2:], 0.1)
        plane = np.clip(local[..., :2] / depth, -3, 3)
        square, k1 = dot(plane, plane)[..., None], state.cameras[:, K1, None, None]
        focal = np.exp(state.cameras[:, LOG_FOCAL, None, None])
        gain = 1 + k1 * square + K2_PER_K1_SQUARED * (k1 * square) ** 2
        seen = (
            self.pixels
            + self.velocity * (self.samples.age - state.cameras[:, DELAY])[..., None, None]
        )
        residual = focal * gain * plane + state.cameras[:, None, CENTRE] - seen
        return residual, offset, depth, plane, square, focal, gain

    def bones(self, state: _State) -> tuple[Array, Array]:
        """Residuals (S, 12) in the logarithm, so that they don't favour a smaller room."""
        vectors = _INCIDENCE @ state.points
        squares = dot(vectors, vectors) + 1e-6
        residual = np.log(squares) / 2 - state.log_lengths[self.samples.person][:, BONE_SEGMENT]
        return residual, vectors / squares[..., None]

    def squared_sigmas(self, residual: Array) -> Array:
        return self.weights * dot(residual, residual) / self.noise**2

    def rescale_noise(self, state: _State) -> None:
        """Take the detector's noise level from the residuals, allowing for the fitted points."""
        views = (self.weights > 0).sum(1, keepdims=True)
        checked = (self.weights > 0) & (views > 1)
        if checked.any():
            spare = np.maximum(1 - 1.3 / np.maximum(views, 1), 0.1)
            residual = self.project(state)[0]
            sigmas = self.weights * dot(residual, residual) / spare / _MEDIAN_SQUARE
            self.noise = max(float(np.sqrt(np.median(sigmas[checked]))), _FINEST_NOISE / RAY_NOISE)

    def cost(self, state: _State) -> float:
        def robust(squared: Array, novelty: Array) -> float:
            return _KNEE**2 * float((novelty * np.log1p(squared / _KNEE**2)).sum())

        seen = robust(self.squared_sigmas(self.project(state)[0]), self.novelty)
        bones = robust(self.bone_weight * self.bones(state)[0] ** 2, self.bone_novelty)
        body = state.log_lengths - np.log(TYPICAL_LENGTHS)
        priors = (self.precision * (state.cameras - self.prior) ** 2).sum() + (
            body @ _BODY_PRECISION * body
        ).sum()
        return float(seen + bones + priors)

    @property
    def bone_weight(self) -> Array:
        return _BONE_WEIGHT / np.clip(self.noise, 0.5, 1.5) ** 2

    def linearise(self, state: _State) -> _System:
        residual, offset, depth, plane, square, focal, gain = self.project(state)
        count, cameras, joints, _ = residual.shape
        k1 = state.cameras[:, K1, None, None]
        bend = 1 + 2 * K2_PER_K1_SQUARED * k1 * square
        lens = (
            gain[..., None] * np.eye(2) + (2 * k1 * bend * plane)[..., None] * plane[..., None, :]
        )
        by_local = np.concatenate([lens, -lens @ plane[..., None]], -1) * (focal / depth)[..., None]
        by_point = (by_local.reshape(count, cameras, -1, 3) @ state.rotations).reshape(
            by_local.shape
        )
        by_camera = np.empty((*residual.shape, _PER_CAMERA))
        by_camera[..., ROTATION] = -by_point @ cross_matrix(offset)
        by_camera[..., POSITION] = -by_point
        by_camera[..., LOG_FOCAL] = focal * gain * plane
        by_camera[..., K1] = focal * square * bend * plane
        by_camera[..., CENTRE] = np.eye(2)
        by_camera[..., DELAY] = self.velocity
        weights = self.weights / self.noise**2 * cauchy_weight(self.squared_sigmas(residual), _KNEE)
        root = np.sqrt(weights * self.novelty)[..., None]
        residual, by_point, by_camera = (
            residual * root,
            by_point * root[..., None],
            by_camera * root[..., None],
        )

        stretch, direction = self.bones(state)
        root = np.sqrt(
            self.bone_novelty
            * self.bone_weight
            * cauchy_weight(self.bone_weight * stretch**2, _KNEE)
        )
        bone_by_point = (_INCIDENCE[..., None] * (root[..., None] * direction)[:, :, None]).reshape(
            count, len(BONES), -1
        )
        bone_by_length, stretch = -root[..., None] * _SEGMENT_OF, (stretch * root)[..., None]

        by_joint = by_point.transpose(0, 2, 1, 3, 4).reshape(count, joints, -1, 3)
        points = transpose(bone_by_point) @ bone_by_point
        each = np.arange(joints)
        points.reshape(count, joints, 3, joints, 3)[:, each, :, each] += (
            transpose(by_joint) @ by_joint
        ).swapaxes(0, 1)
        gradient = np.einsum("scjki,scjk->sji", by_point, residual).reshape(count, -1, 1)
        coupling = (
            (transpose(by_point) @ by_camera)
            .transpose(0, 2, 3, 1, 4)
            .reshape(count, 3 * joints, -1)
        )

        size, segments = cameras * _PER_CAMERA, len(TYPICAL_LENGTHS)
        matrix = np.zeros((size + segments * self.people,) * 2)
        vector = np.zeros(len(matrix))
        for camera in range(cameras):
            rows, own = (
                by_camera[:, camera].reshape(-1, _PER_CAMERA),
                slice(camera * _PER_CAMERA, (camera + 1) * _PER_CAMERA),
            )
            matrix[own, own] = rows.T @ rows + np.diag(self.precision[camera])
            vector[own] = (
                rows.T @ residual[:, camera].ravel()
                + (self.precision * (state.cameras - self.prior))[camera]
            )
        for person in range(self.people):
            theirs, own = (
                self.samples.person == person,
                slice(size + person * segments, size + (person + 1) * segments),
            )
            rows = bone_by_length[theirs].reshape(-1, segments)
            matrix[own, own] = rows.T @ rows + _BODY_PRECISION
            vector[own] = rows.T @ stretch[theirs].ravel() + _BODY_PRECISION @ (
                state.log_lengths[person] - np.log(TYPICAL_LENGTHS)
            )
        coupling = np.concatenate([coupling, transpose(bone_by_point) @ bone_by_length], -1)
        return _System(
            points, gradient + transpose(bone_by_point) @ stretch, coupling, matrix, vector
        )

    def step(
        self, state: _State, system: _System, damping: float, points_only: bool = False
    ) -> tuple[_State, Array]:
        """One damped step by the Schur complement, and the reduced matrix that gave it."""
        # A joint that one camera sees is free along its ray; a touch of stiffness holds it.
        stiffness = self.samples.worth * (0.02 + damping * 3e4)
        inverse = np.linalg.inv(
            system.points + stiffness[:, None, None] * np.eye(system.points.shape[1])
        )
        moves, reduced = -inverse @ system.point_gradient, system.globals_.copy()
        if points_only:
            return replace(state, points=state.points + moves.reshape(state.points.shape)), reduced

        size, segments = state.cameras.size, len(TYPICAL_LENGTHS)
        columns = np.array(
            [
                [*range(size), *range(size + p * segments, size + (p + 1) * segments)]
                for p in range(self.people)
            ]
        )
        solved, gradient = inverse @ system.coupling, system.global_gradient.copy()
        for person, own in enumerate(columns):
            theirs = self.samples.person == person
            coupling = system.coupling[theirs].reshape(-1, len(own))
            reduced[np.ix_(own, own)] -= coupling.T @ solved[theirs].reshape(coupling.shape)
            gradient[own] += coupling.T @ moves[theirs].ravel()
        step = -np.linalg.solve(reduced + damping * np.diag(np.diag(reduced)), gradient)
        moves -= solved @ step[columns[self.samples.person], None]
        cameras = step[:size].reshape(state.cameras.shape)
        return _State(
            state.rotations @ rotation_from_vector(cameras[:, ROTATION]),
            state.cameras + cameras,
            state.points + moves.reshape(state.points.shape),
            state.log_lengths + step[size:].reshape(-1, segments),
        ), reduced

    def result(self, state: _State, reduced: Array) -> Adjusted:
        rig, anchor = self.rig, self.rig.cameras[self.anchor]
        turn = nearest_rotation(anchor.R_camera_world.T @ state.rotations[self.anchor])
        shift = anchor.position - turn @ state.cameras[self.anchor, POSITION]
        cameras = state.cameras.copy()
        cameras[:, POSITION] = cameras[:, POSITION] @ turn.T + shift
        state = _State(
            state.rotations @ turn.T, cameras, state.points @ turn.T + shift, state.log_lengths
        )
        for index, (camera, values) in enumerate(zip(rig.cameras, state.cameras, strict=True)):
            log_focal, k1, x, y, delay = values[LOG_FOCAL:].tolist()
            lens = (
                camera.lens
                if camera.lens.measured
                else Lens.estimated(camera.lens.size, float(np.exp(log_focal)), (x, y), k1)
            )
            rig = rig.with_camera(
                index,
                lens=lens,
                R_camera_world=nearest_rotation(state.rotations[index]),
                position=values[POSITION],
                delay=delay,
            )
        crossed, joints = (self.weights > 0).sum(1) > 1, self.samples.joints.copy()
        joints += weighted_mean(state.points - joints[:, _USED], 1.0 * crossed)[:, None]
        joints[:, _USED] = np.where(crossed[..., None], state.points, joints[:, _USED])
        size = state.cameras.size
        covariance = np.linalg.inv(reduced)[:size, :size].reshape(state.cameras.shape * 2)
        misses = norm(self.project(state)[0]) * self.samples.metres_per_pixel[..., None]
        misses = np.ma.median(np.ma.array(misses, mask=self.weights == 0), axis=-1).filled(np.nan)
        return Adjusted(rig, joints, np.exp(state.log_lengths), covariance, misses)
