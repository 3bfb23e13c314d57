"""Takes a detector's own idea of where joints are out of triangulated poses.

Triangulation reproduces a detector's steady offsets, such as hips that sit too low. The lifter
partly sees through them, and learning them back would make it worse.
"""

import numpy as np

from pose3d_ros.geometry import transpose
from pose3d_ros.learning.pairs import Pairs
from pose3d_ros.skeleton import BODY, JOINTS, MIRROR, Array
from pose3d_ros.training.bodies import body_axes


class Definitions:
    """The mean offset from the lifter's joints to the triangulated ones, in the trunk's axes."""

    def __init__(self) -> None:
        self._sum, self._weight = np.zeros((JOINTS, 3)), np.ones((JOINTS, 1))

    def remove_from(self, pairs: Pairs, lifted: Array) -> None:
        """Learn from the original lifter's poses (K, 2, 17, 3), then mend the targets in place."""
        axes, weights = body_axes(pairs.shape), pairs.weights[..., None]
        difference = pairs.shape - lifted
        difference -= difference[:, :, BODY].mean(2, keepdims=True)
        self._sum += (weights * (difference @ transpose(axes))).sum((0, 1))
        self._weight += weights.sum((0, 1))
        mean = self._sum / self._weight
        # A detector is alike on both sides. What differs is the lifter's error, to be learned.
        pairs.shape[...] -= (mean + mean[MIRROR] * [1, -1, 1]) / 2 @ axes
