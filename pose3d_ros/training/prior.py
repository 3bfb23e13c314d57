"""The motion prior: a mixture of low-rank Gaussians over two seconds of movement.

It stands in for motion capture wherever users have none: in rehearsal, checks and tests.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pose3d_ros.files import shipped_file
from pose3d_ros.skeleton import JOINTS, TYPICAL_LENGTHS
from pose3d_ros.tensor_file import read_tensors, write_tensors
from pose3d_ros.training.bodies import with_lengths
from pose3d_ros.training.motion import Clip
from pose3d_ros.training.walks import from_steps, to_steps

_KIND, _VERSION = "motion prior", 1
_FRAMES, _STRIDE, _WAVES = 64, 3, 12
_COMPONENTS, _RANK = 96, 12
_MOVE_GAIN = np.array([20.0, 20.0, 10.0])
"""Makes a frame's step and turn count about as much as the joints' positions."""
_BASIS = np.cos(np.pi * np.outer(np.arange(_WAVES), np.arange(_FRAMES) + 0.5) / _FRAMES)
_BASIS /= np.linalg.norm(_BASIS, axis=1, keepdims=True)


def train_prior(clips: Sequence[Clip], path: Path) -> None:
    """Cluster the clips' windows by k-means, and keep each cluster's main directions."""
    windows = []
    for clip in clips:
        poses, moves = to_steps(clip.joints)
        frames = np.column_stack([poses.reshape(len(poses), -1), moves * _MOVE_GAIN])
        starts = range(0, len(frames) - _FRAMES + 1, _STRIDE)
        windows += [(_BASIS @ frames[start : start + _FRAMES]).ravel() for start in starts]
    points = np.array(windows, np.float32)
    means = points[
        np.random.default_rng(0).choice(len(points), min(_COMPONENTS, len(points)), False)
    ]
    for _ in range(25):
        owner = ((means**2).sum(1) - 2 * points @ means.T).argmin(1)
        clusters = [points[owner == k] for k in np.unique(owner)]
        means = np.array([cluster.mean(0) for cluster in clusters])
    clusters = [cluster for cluster in clusters if len(cluster) > _RANK]
    axes = []
    for cluster in clusters:
        _, spreads, directions = np.linalg.svd(cluster - cluster.mean(0), full_matrices=False)
        axes.append((spreads[:, None] * directions)[:_RANK] / np.sqrt(len(cluster)))
    tensors = {
        "means": [c.mean(0) for c in clusters],
        "axes": axes,
        "counts": [len(c) for c in clusters],
    }
    write_tensors(path, {k: np.array(v, np.float16) for k, v in tensors.items()}, _KIND, _VERSION)


def sample_clips(rng: np.random.Generator, count: int, path: Path | None = None) -> list[Clip]:
    """Two seconds each, from the shipped prior unless `path` names another."""
    prior = read_tensors(path or shipped_file("models/motion_prior.safetensors"), _KIND, _VERSION)
    # The root gives rare activities more than their share.
    shares = np.sqrt(prior["counts"].astype(float))
    clips = []
    for k in rng.choice(len(shares), count, p=shares / shares.sum()):
        waves = prior["means"][k] + rng.normal(size=_RANK).clip(-2, 2) @ prior["axes"][k]
        frames = _BASIS.T @ waves.reshape(_WAVES, -1)
        poses = with_lengths(frames[:, :-3].reshape(_FRAMES, JOINTS, 3), TYPICAL_LENGTHS)
        joints = from_steps(poses, frames[:, -3:] / _MOVE_GAIN, np.zeros(2), 0.0)
        clips.append(Clip("prior", joints.astype(np.float32)))
    return clips
