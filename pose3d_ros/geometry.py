"""Rotations and fits. Every function broadcasts over leading axes."""

import numpy as np

from pose3d_ros.skeleton import Array

_CROSS: Array = np.zeros((3, 3, 3))
_CROSS[[0, 1, 2], [2, 0, 1], [1, 2, 0]] = 1
_CROSS = (_CROSS - _CROSS.transpose(0, 2, 1)).reshape(3, 9)


def dot(a: Array, b: Array) -> Array:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", a, b)


def norm(vectors: Array) -> Array:
    """Lengths along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """Vectors of length one; zero stays zero."""
    return vectors / np.maximum(norm(vectors), 1e-12)[..., None]


def transpose(matrices: Array) -> Array:
    """Transpose the last two axes."""
    return matrices.swapaxes(-1, -2)


def rotate(rotations: Array, vectors: Array) -> Array:
    """Apply matrices (..., 3, 3) to vectors (..., 3)."""
    return np.einsum("...ij,...j->...i", rotations, vectors)


def weighted_mean(points: Array, weights: Array) -> Array:
    """The mean of (..., N, D) under weights (..., N); zero where all weights are."""
    total = np.maximum(weights.sum(-1, keepdims=True), 1e-12)
    return (weights[..., None, :] @ points)[..., 0, :] / total


def cross_matrix(vectors: Array) -> Array:
    """The matrices M with M x = vector × x."""
    return (vectors @ _CROSS).reshape(*vectors.shape, 3)


def rotation_from_vector(vectors: Array) -> Array:
    """Rodrigues' formula: axis times angle in radians, (..., 3), to matrices."""
    angle = norm(vectors)[..., None, None]
    cross = cross_matrix(unit(vectors))
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def rotation_about(axis: int, angles: Array | float) -> Array:
    """Rotations about x (0), y (1) or z (2), in radians."""
    return rotation_from_vector(np.asarray(angles, float)[..., None] * np.eye(3)[axis])


def rotation_between(start: Array, end: Array) -> Array:
    """The shortest turn from one unit vector to another that isn't its opposite."""
    cross = end[..., :, None] * start[..., None, :]
    cross = cross - transpose(cross)
    return (
        np.eye(3) + cross + cross @ cross / np.maximum(1 + dot(start, end), 1e-9)[..., None, None]
    )


def rotation_angle(a: Array, b: Array) -> Array:
    """Radians between two rotations."""
    chord = np.sqrt(((a - b) ** 2).sum((-1, -2)) / 8)
    return 2 * np.arcsin(np.minimum(chord, 1))


def nearest_rotation(matrices: Array) -> Array:
    """The rotation closest to each matrix; never a reflection."""
    u, _, vt = np.linalg.svd(matrices)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def fit_similarity(
    source: Array, target: Array, weights: Array | None = None
) -> tuple[Array, Array, Array]:
    """Scale s, rotation R and shift t for which s R source + t is closest to target (..., N, 3)."""
    if weights is None:
        weights = np.ones(source.shape[:-1])
    source_mean, target_mean = weighted_mean(source, weights), weighted_mean(target, weights)
    centred = source - source_mean[..., None, :]
    moment = transpose(target - target_mean[..., None, :]) @ (weights[..., None] * centred)
    rotation = nearest_rotation(moment)
    spread = np.maximum((weights * dot(centred, centred)).sum(-1), 1e-12)
    scale = (rotation * moment).sum((-1, -2)) / spread
    return scale, rotation, target_mean - scale[..., None] * rotate(rotation, source_mean)


def align(source: Array, target: Array, weights: Array | None = None) -> Array:
    """`source` (..., N, 3) after its best similarity fit to `target`."""
    scale, rotation, shift = fit_similarity(source, target, weights)
    return scale[..., None, None] * source @ transpose(rotation) + shift[..., None, :]


def cauchy_weight(squared_sigmas: Array, knee: float = 2.0) -> Array:
    """Reweighted least squares: a residual of `knee` standard deviations counts half."""
    return 1 / (1 + squared_sigmas / knee**2)
