"""A camera's lens: between pixels and directions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pose3d_ros.skeleton import Array

K2_PER_K1_SQUARED = 0.5
"""Estimated lenses tie k2 to k1 like this, which keeps a barrel from folding back on itself."""

_TYPICAL_FOCAL = 0.85
"""In longer sides of the image: a field of view of about 60°."""
_UNDISTORTED_RADII = np.tan(np.linspace(0, np.radians(80), 512))


@dataclass(frozen=True)
class Lens:
    """OpenCV's pinhole or fisheye model."""

    size: tuple[int, int]
    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: tuple[float, ...] = ()
    """k1, k2, p1, p2, k3, k4, k5, k6, or a fisheye's k1 to k4; those left out are zero."""
    fisheye: bool = False
    measured: bool = False
    """It comes from a calibration, and is never re-estimated."""

    @classmethod
    def guess(cls, size: tuple[int, int]) -> "Lens":
        """A typical lens, for a camera of which only the image size is known."""
        return cls.estimated(size, _TYPICAL_FOCAL * max(size), (size[0] / 2, size[1] / 2), 0.0)

    @classmethod
    def estimated(
        cls, size: tuple[int, int], focal: float, centre: tuple[float, float], k1: float
    ) -> "Lens":
        """The model that self-calibration fits."""
        return cls(size, (focal, focal), centre, (k1, K2_PER_K1_SQUARED * k1**2) if k1 else ())

    @classmethod
    def from_calibration(
        cls, size: tuple[int, int], matrix: Array, distortion: Array, fisheye: bool
    ) -> "Lens | None":
        """From a 3×3 K and its coefficients; None for the placeholders that drivers publish."""
        (fx, _, cx), (_, fy, cy), _ = np.reshape(matrix, (3, 3)).tolist()
        finite = np.isfinite(matrix).all() and np.isfinite(distortion).all()
        if not (finite and min(fx, fy) > max(size) / 20 and 0 < cx < size[0] and 0 < cy < size[1]):
            return None
        return cls(
            size, (fx, fy), (cx, cy), tuple(map(float, distortion[:8])), fisheye, measured=True
        )

    @property
    def matrix(self) -> Array:
        """K."""
        return np.array(
            [[self.focal[0], 0, self.centre[0]], [0, self.focal[1], self.centre[1]], [0, 0, 1]]
        )

    def resized(self, size: tuple[int, int]) -> "Lens | None":
        """The same lens for a scaled image; None if the shape differs, which means a crop."""
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        if abs(x / y - 1) > 0.01:
            return None
        if 1 in (x, y):  # codecs pad a side by a few pixels
            return replace(self, size=size)
        focal, centre = ((a * x, b * y) for a, b in (self.focal, self.centre))
        return replace(self, size=size, focal=focal, centre=centre)

    def project(self, points: Array) -> Array:
        """Points (..., 3) in the camera's frame to pixels (..., 2)."""
        plane = points[..., :2] / np.maximum(points[..., 2:], 1e-6)
        radius = np.hypot(plane[..., 0], plane[..., 1])
        bent = plane * self._gain(np.minimum(radius, self._inverse[2]))[
            ..., None
        ] + self._tangential(plane)
        return bent * self.focal + self.centre

    def rays(self, pixels: Array) -> Array:
        """Pixels (..., 2) to directions (..., 3) with z = 1."""
        rays = np.ones((*pixels.shape[:-1], 3))
        plane = bent = (pixels - self.centre) / self.focal
        if self.fisheye or any(self.distortion):
            radii, inverse_gains, _ = self._inverse
            for step in range(3 if any(self._coefficients[2:4]) and not self.fisheye else 1):
                radial = bent - self._tangential(plane) if step else bent
                plane = (
                    radial
                    * np.interp(np.hypot(radial[..., 0], radial[..., 1]), radii, inverse_gains)[
                        ..., None
                    ]
                )
        rays[..., :2] = plane
        return rays

    @cached_property
    def _coefficients(self) -> tuple[float, ...]:
        return (*self.distortion, *[0.0] * 8)[:8]

    @cached_property
    def _inverse(self) -> tuple[Array, Array, float]:
        """A table of distorted radii and the gains that undo them, up to where the model folds."""
        gains = self._gain(_UNDISTORTED_RADII)
        radii = _UNDISTORTED_RADII * gains
        end = int(np.argmax(np.append(np.diff(radii), -1) <= 0)) + 1
        return radii[:end], 1 / gains[:end], float(_UNDISTORTED_RADII[end - 1])

    def _gain(self, radius: Array) -> Array:
        k = self._coefficients
        if self.fisheye:
            angle = np.arctan(radius + 1e-9)
            return angle / (radius + 1e-9) * np.polyval([*k[3::-1], 1], angle**2)
        square = radius**2
        above = 1 + square * (k[0] + square * (k[1] + square * k[4]))
        return above / (1 + square * (k[5] + square * (k[6] + square * k[7])))

    def _tangential(self, plane: Array) -> Array | float:
        p1, p2 = self._coefficients[2:4]
        if self.fisheye or not (p1 or p2):
            return 0.0
        return 2 * plane * (plane @ [p2, p1])[..., None] + (plane**2).sum(-1, keepdims=True) * [
            p2,
            p1,
        ]
