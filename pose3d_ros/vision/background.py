"""One camera's view without its people, on a coarse grid: nobody comes or goes unseen by it."""

from collections.abc import Iterable

import cv2
import numpy as np

from pose3d_ros.boxes import grown
from pose3d_ros.capture.image import Image, resized
from pose3d_ros.skeleton import Array

_CELLS = 64 * 48
_CHANGE = 13.0
"""Levels by which one of a cell's colours must differ: over noise, under dark on dark."""
_MEMORY = 2.0
"""Seconds in which whatever isn't a person becomes background."""
_UNCOVERED = 0.3
"""Seconds for a cell that was never seen empty: a box may slip off its person for a frame."""
_UPHEAVAL = 0.4
"""If this share of the background differs at once, the camera or the light has changed."""
_FILLED = 0.1
"""The least share of a person's box that they make differ from the background."""
UNCHANGED = 0.12
"""The share of a box that may change while whatever is in it stays."""
_SOLID = 1.6
"""A body differs by at least this many `_CHANGE`s on average; a change of light seldom does."""
_SHADOW = (0.6, 0.12)
"""A shadow leaves at least this share of the light, and of each colour the same within this."""


def thumbnail(image: Image) -> Array:
    """RGB, two pixels to a cell each way."""
    shape = np.array(image.size) * np.sqrt(_CELLS / np.prod(image.size))
    width, height = (2 * np.maximum(shape.round(), 1)).astype(int).tolist()
    return resized(image, (width, height))


def _differs(a: Array, b: Array) -> Array:
    red, green, blue = cv2.split(cv2.absdiff(a, b))
    return np.maximum(np.maximum(red, green), blue) > _CHANGE


class Background:
    """Cells that people have covered from the start are unknown."""

    def __init__(self, size: tuple[int, int], first: Array) -> None:
        self.picture = self._cells(first)
        """The newest, in the background's exposure. It is replaced, never changed."""
        self._colours = self.picture.copy()
        self._known = np.ones(self.picture.shape[:2], bool)
        self._still_for = np.zeros(self._known.shape, np.float32)
        self._per_pixel = np.tile(np.array(self._known.shape[::-1]) / size, 2)
        self.moving = self._foreground = ~self._known
        """Cells that differ from the picture before; from the background."""

    @staticmethod
    def _cells(small: Array) -> Array:
        halved = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return halved.astype(np.float32) + 1

    def update(self, small: Array, people: Iterable[Array], elapsed: float) -> None:
        """Take in a thumbnail, and learn from it outside the people's boxes."""
        picture, free = self._cells(small), ~self.mask(people)
        ratios = np.sort((self._colours[::6, ::6] / picture[::6, ::6]).reshape(-1, 3), 0)
        levelled = cv2.transform(picture, np.diag(ratios[len(ratios) // 2]))
        self.moving = _differs(levelled, self.picture)
        foreground = _differs(levelled, self._colours) & self._known
        if np.count_nonzero(foreground & free) > _UPHEAVAL * np.count_nonzero(free):
            self._known, foreground = free.copy(), np.zeros_like(free)
            self._colours, levelled = picture.copy(), picture
        # What passes by leaves no trace; what stays is taken in whole.
        self._still_for = (self._still_for + elapsed) * (
            (foreground | ~self._known) & free & ~self.moving
        )
        rate, new = (
            min(elapsed / _MEMORY, 1),
            self._still_for > np.where(self._known, _MEMORY, _UNCOVERED),
        )
        cv2.accumulateWeighted(levelled, self._colours, rate, (free & ~foreground).view(np.uint8))
        cv2.copyTo(levelled, new.view(np.uint8), self._colours)
        self._known |= new
        self.picture, self._foreground = levelled, foreground

    def _slices(self, box: Array) -> tuple[slice, slice]:
        left, top, right, bottom = np.maximum(box * self._per_pixel, 0).astype(int).tolist()
        return slice(top, bottom + 1), slice(left, right + 1)

    def mask(self, boxes: Iterable[Array]) -> Array:
        """The cells in any of these boxes."""
        mask = np.zeros_like(self._known)
        for box in boxes:
            mask[self._slices(box)] = True
        return mask

    def box_of(self, mask: Array) -> Array:
        """Around some cells, in pixels."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return np.array([left, top, left + width, top + height]) / self._per_pixel

    def doubt(self, box: Array) -> None:
        """Someone has been found here, and may have been taken for background."""
        cells = self._slices(box)
        self._known[cells] &= self._foreground[cells]

    def unknown_share(self, box: Array) -> float:
        """How much of a box has never been seen empty."""
        known = self._known[self._slices(box)]
        return 1 - float(known.sum()) / max(known.size, 1)

    def is_filled(self, box: Array, others: Array) -> bool:
        """Whether something stands out from the background here, outside the cells `others`."""
        cells = self._slices(box)
        own = self._foreground[cells] & ~others[cells]
        return bool(own.sum() > _FILLED * own.size)

    def is_unknown(self, box: Array) -> bool:
        """Whether most of a box has never been seen empty."""
        return self.unknown_share(box) > 0.5

    def is_unchanged(self, box: Array, since: Array, slack: float = UNCHANGED) -> bool:
        """Whether a box looks as it did in an earlier `picture`, but for this share of it."""
        now, then = self.picture[cells := self._slices(box)], since[cells]
        return bool(now.size and _differs(now, then).mean() < slack)

    def moves(self, box: Array) -> bool:
        """Whether anything in a box has just changed."""
        return bool(self.moving[self._slices(box)].any())

    def blob(self, box: Array, others: Array, reach: float) -> Array:
        """The cells of foreground that touch `box`, within `reach` of its size around it."""
        light = self.picture / self._colours
        darker = (light.min(-1) > _SHADOW[0]) & (light.max(-1) < 1)
        shadow = darker & (np.ptp(light, axis=-1) < _SHADOW[1])
        cells = self._foreground & ~shadow & ~others & self.mask([grown(box, reach)])
        cells = cv2.morphologyEx(cells.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        _, labels = cv2.connectedComponents(cells)
        sizes = np.bincount(labels[self._slices(box)].ravel(), minlength=labels.max() + 1)
        sizes[0] = 0
        blob = (sizes > sizes.max() / 4)[labels]
        contrast = max(cv2.mean(cv2.absdiff(self.picture, self._colours), blob.view(np.uint8)))
        return blob & (contrast > _SOLID * _CHANGE)

    def area_of(self, mask: Array) -> float:
        """In square pixels."""
        return float(mask.sum() / self._per_pixel[:2].prod())
