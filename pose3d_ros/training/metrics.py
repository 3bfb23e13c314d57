"""The field's measures of one-view error, over the twelve body joints, in metres."""

from dataclasses import dataclass

import numpy as np

from pose3d_ros.geometry import align, norm
from pose3d_ros.skeleton import BODY, Array, pelvis

PCK_THRESHOLDS = np.linspace(0, 0.15, 31)


@dataclass(frozen=True)
class Errors:
    """Each (N, 12)."""

    plain: Array
    """With the pelvises put together: MPJPE."""
    scaled: Array
    """After the best scale too."""
    procrustes: Array

    @classmethod
    def between(cls, found: Array, truth: Array) -> "Errors":
        """For poses (N, 17, 3) in the same axes."""
        found, truth = ((each - pelvis(each)[:, None])[:, BODY] for each in (found, truth))
        scale = (found * truth).sum((1, 2), keepdims=True) / (found**2).sum((1, 2), keepdims=True)
        return cls(
            norm(found - truth), norm(scale * found - truth), norm(align(found, truth) - truth)
        )

    @property
    def pck(self) -> Array:
        """The share of joints within each of `PCK_THRESHOLDS`; its mean is the AUC."""
        return (
            np.searchsorted(np.sort(self.plain.ravel()), PCK_THRESHOLDS, "right") / self.plain.size
        )

    def __str__(self) -> str:
        plain, scaled, procrustes = (1000 * each.mean() for each in vars(self).values())
        return (
            f"MPJPE {plain:.1f} mm, scale-fitted {scaled:.1f} mm, Procrustes {procrustes:.1f} mm, "
            f"PCK at 150 mm {100 * self.pck[-1]:.1f}%, AUC {100 * self.pck.mean():.1f}%"
        )
