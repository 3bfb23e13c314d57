"""Pixels in the camera's own format. Only the parts that are looked at get converted."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from pose3d_ros.skeleton import Array

_BLACK_YUV = (16, 128, 128)


class Image(Protocol):
    """A picture from which RGB patches can be cut."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    @property
    def pixels(self) -> Array:
        """The raw bytes of the main plane, a row of the picture to a row of the array."""

    def warp(self, matrix: Array, size: tuple[int, int]) -> Array:
        """An RGB patch of even width and height; `matrix` (2, 3) maps its pixels to the image's."""


def _warp(plane: Array, matrix: Array, size: tuple[int, int], fill: int = 0) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, matrix, size, flags=flags, borderValue=(fill,) * 4)


@dataclass(frozen=True)
class PackedImage:
    """Every pixel holds its own colour: RGB, BGR, with alpha, or grey."""

    pixels: Array
    conversion: int | None = None
    """The `cv2.cvtColor` code that gives RGB."""

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def warp(self, matrix: Array, size: tuple[int, int]) -> Array:
        patch = _warp(self.pixels, matrix, size)
        return patch if self.conversion is None else cv2.cvtColor(patch, self.conversion)


@dataclass(frozen=True)
class MosaicImage(PackedImage):
    """Neighbours share their colour, as in Bayer and YUV 4:2:2, so conversion comes first."""

    def warp(self, matrix: Array, size: tuple[int, int]) -> Array:
        corners = np.array([[0, 0, 1], [size[0], 0, 1], [0, size[1], 1], [*size, 1]]) @ matrix.T
        # Even bounds keep the pattern's phase.
        limit = np.array(self.size) // 2
        low = 2 * np.clip(corners.min(0) // 2 - 2, 0, limit - 2).astype(int)
        high = 2 * np.clip(corners.max(0) // 2 + 3, low // 2 + 2, limit).astype(int)
        assert self.conversion is not None
        region = cv2.cvtColor(self.pixels[low[1] : high[1], low[0] : high[0]], self.conversion)
        return _warp(region, matrix - np.outer(low, [0, 0, 1]), size)


@dataclass(frozen=True)
class PlanarImage:
    """YUV 4:2:0: brightness, and colour at half the resolution."""

    pixels: Array
    chroma: tuple[Array, ...]
    """Planes U and V, or one plane of interleaved pairs."""
    conversion: int

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def warp(self, matrix: Array, size: tuple[int, int]) -> Array:
        half = matrix.copy()
        half[:, 2] = (matrix @ [0.5, 0.5, 1] - 0.5) / 2
        planes = [_warp(self.pixels, matrix, size, _BLACK_YUV[0])]
        planes += [_warp(p, half, (size[0] // 2, size[1] // 2), _BLACK_YUV[1]) for p in self.chroma]
        stacked = np.concatenate([plane.ravel() for plane in planes]).reshape(-1, size[0])
        return cv2.cvtColor(stacked, self.conversion)


def resized(image: Image, size: tuple[int, int]) -> Array:
    """The whole image as RGB of this width and height."""
    x, y = image.size[0] / size[0], image.size[1] / size[1]
    matrix = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]])
    even = (size[0] + size[0] % 2, size[1] + size[1] % 2)
    return np.ascontiguousarray(image.warp(matrix, even)[: size[1], : size[0]])
