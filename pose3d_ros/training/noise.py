"""Detections as real detectors make them: errors that persist, have long tails and swap sides."""

import numpy as np

from pose3d_ros.fbi import UNCERTAIN_ANGLE, fbi_labels
from pose3d_ros.skeleton import FBI_BONES, FBI_SHAPE, JOINTS, Array

# Shares of the variance and their time constants in seconds. Together they give a correlation
# of about 0.84 after 40 ms, 0.66 after 200 ms and 0.35 after a second.
_SHARES = (0.11, 0.19, 0.7)
_TIME_CONSTANTS = (1e-3, 0.15, 1.45)
_JOINT_NOISE = np.array(
    [0.01, *np.repeat([0.01, 0.012, 0.017, 0.021, 0.025, 0.021, 0.019, 0.023], 2)]
)
_TAIL = 0.8
"""The spread of the logarithm of a joint's momentary noise level."""
_FBI_BLUR = np.radians([12, 12, 15, 15, 10, 10, 11, 11, 6, 6, 6, 6, 6, 13])


def drifting(
    rng: np.random.Generator, times: Array, shape: tuple[int, ...], memory: float
) -> Array:
    """Unit Gaussian noise (B, T, *shape) at times (B, T) that forgets over `memory` seconds."""
    noise = rng.standard_normal((*times.shape, *shape), np.float32)
    kept = np.exp(-np.abs(np.diff(times)) / memory).astype(np.float32)
    kept = kept.reshape(kept.shape + (1,) * len(shape))
    noise[:, 1:] *= np.sqrt(1 - kept**2)
    for step in range(1, times.shape[1]):
        noise[:, step] += kept[:, step - 1] * noise[:, step - 1]
    return noise


def detection_errors(rng: np.random.Generator, times: Array) -> tuple[Array, Array]:
    """Errors (B, T, 17, 2) in metres at the person, and confidences that half know of them."""
    error = np.zeros((*times.shape, JOINTS, 2), np.float32)
    for share, memory in zip(_SHARES, _TIME_CONSTANTS, strict=True):
        error += share**0.5 * drifting(rng, times, (JOINTS, 2), memory)
    difficulty, doubt = np.moveaxis(drifting(rng, times, (JOINTS, 2), 0.8), -1, 0)
    confidence = 1 / (1 + np.exp(0.8 * difficulty + 0.6 * doubt - 1.4))
    return error * (_JOINT_NOISE * np.exp(_TAIL * difficulty))[..., None], confidence


def side_swaps(rng: np.random.Generator, times: Array) -> Array:
    """(B, T, 2): whether the upper body and the legs have changed sides; each 0.8% of the time."""
    noise = drifting(rng, times, (3,), 0.25)
    return (noise[..., :2] > 2.6) | (noise[..., 2:] > 2.75)


def simulated_fbi(rng: np.random.Generator, tilts: Array, hunches: Array) -> Array:
    """Both heads' probabilities (B, 2, 14, 3) for true tilts (B, 14), from heads good and poor.

    Real heads mostly err as a lifter does that sees one frame's keypoints: `hunches` are its tilts.
    """
    count = len(tilts)
    insight = np.clip(rng.uniform(0.1, 0.8, (count, 1)) + rng.normal(0, 0.25, tilts.shape), 0, 1)
    blur = _FBI_BLUR * rng.uniform(0.6, 1.4, (count, 1))
    believed = hunches + insight * (tilts - hunches) + blur * rng.standard_normal(tilts.shape)
    believed *= rng.uniform(0.65, 1.1, (count, 1)) * np.where(
        rng.random(tilts.shape) < 0.02, -0.6, 1
    )
    sharpness = rng.uniform(5, 12, (count, 1))
    logits = np.zeros((count, *FBI_SHAPE))
    logits[..., 0] = (sharpness * (believed - UNCERTAIN_ANGLE))[:, None]
    logits[..., 1] = (sharpness * (-believed - UNCERTAIN_ANGLE))[:, None]
    logits[:, 0, :, 2] = np.log(0.05)
    logits[:, 1] *= 0.55
    odds = np.exp(logits + 0.25 * rng.standard_normal(logits.shape, np.float32))
    fbi = odds / odds.sum(-1, keepdims=True)

    # A keypoints file may hold one set of probabilities, or plain labels, for the limbs alone.
    source = rng.random(count)
    wrong = rng.random(tilts.shape) < 0.1
    labels = (fbi_labels(tilts) + wrong * rng.integers(1, 3, tilts.shape)) % 3
    fbi[source < 0.15] = np.eye(3)[labels[source < 0.15]][:, None]
    fbi[source > 0.92, 0] = fbi[source > 0.92, 1]
    fbi[rng.random(count) < 0.06, :, 8 : len(FBI_BONES)] = 0
    return fbi
