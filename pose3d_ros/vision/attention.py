"""When and where one camera is worth a search: where something moves that nobody explains."""

from collections.abc import Iterable

import cv2
import numpy as np

from pose3d_ros.capture.image import Image, resized
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.finder import Search

_GRID = 48
_GLANCE_PERIOD = 0.1
_CHANGE = 14
"""Grey levels by which a cell must change."""
_MIN_CELLS = 4
_FIRST_WAIT, _LONGEST_WAIT = 0.15, 6.0
_NUISANCE_MEMORY = 15.0
_SWEEP_PERIOD = 30.0
"""Seconds between whole-image searches of a room in use, for those whom motion didn't reveal."""
_MIN_REGION = 0.45
"""A search covers at least this share of the image's longer side."""


class Attention:
    """Searches that find nobody new make it wait longer, unless far more moves than before."""

    def __init__(self, camera: int) -> None:
        self._camera = camera
        self._glance: Array | None = None
        self._explained = np.zeros((_GRID, _GRID), bool)
        self._unexplained = np.zeros((_GRID, _GRID), bool)
        self._searched_cells = np.zeros((_GRID, _GRID), np.uint8)
        self._shadows = np.zeros((_GRID, _GRID), bool)
        """Where motion beside known people has turned out to be nobody."""
        self._glanced_at = self._searched_at = self._swept_at = -np.inf
        self._in_use = True
        self._moving = self._nuisance = 0.0
        self._wait = _FIRST_WAIT
        self._lost = False
        self.turn: int | None = None
        """The quarter turns at which people have been found in this camera."""
        self._untried_turns = [0, 1, 3, 2]
        self._failures = 0

    def glance(self, image: Image, stamp: float, boxes: Iterable[Array]) -> None:
        """Note what has changed outside the boxes of the people being followed."""
        if 0 <= stamp - self._glanced_at < _GLANCE_PERIOD:
            return
        if stamp < self._glanced_at:
            self._searched_at = self._swept_at = -np.inf
        self._glanced_at = stamp
        grey = cv2.cvtColor(resized(image, (2 * _GRID, 2 * _GRID)), cv2.COLOR_RGB2GRAY)
        glance = cv2.resize(grey, (_GRID, _GRID), interpolation=cv2.INTER_AREA).astype(np.int16)
        explained = np.zeros_like(self._explained)
        for box in boxes:
            left, top, right, bottom = np.clip(
                box * _GRID / np.tile(image.size, 2), 0, _GRID
            ).astype(int)
            explained[top : bottom + 1, left : right + 1] = True
        if self._glance is not None:
            difference = glance - self._glance
            # The median is the exposure's change.
            changed = np.abs(difference - np.median(difference[::4, ::4])) > _CHANGE
            self._shadows &= explained.any()
            changed &= ~(explained | self._explained | self._shadows)
            self._unexplained |= changed
            self._moving = max(self._moving, float(changed.sum()))
            self._in_use |= bool(explained.any()) or self._moving > 0
        self._glance, self._explained = glance, explained

    def lost_someone(self) -> None:
        """They may be standing still, so motion alone wouldn't bring them back."""
        self._lost = True

    def urgency(self, stamp: float) -> float:
        """Above zero if a search is due; cameras are served in order of this."""
        waited = stamp - self._searched_at
        if waited == np.inf:
            return 4.0
        nuisance = self._nuisance * np.exp(-waited / _NUISANCE_MEMORY)
        if waited >= _FIRST_WAIT and self._moving >= 2 * nuisance + _MIN_CELLS:
            return 3.0 + self._moving / _GRID**2
        if waited >= self._wait and (self._lost or self._unexplained.sum() >= _MIN_CELLS):
            return 2.0
        if self._in_use and stamp - self._swept_at >= _SWEEP_PERIOD:
            return 1.0
        return 0.5 if self.turn is None and self._untried_turns and waited > 1 else 0.0

    def begin_search(self, image: Image, stamp: float) -> Search:
        """Zoom in on the motion, which also brings distant people within the finder's reach."""
        size = np.array(image.size, float)
        region, turn = np.array([0, 0, *size]), self.turn or 0
        moved = self._unexplained.sum() >= _MIN_CELLS
        if self.turn is None and self._untried_turns and not moved:
            turn = self._untried_turns.pop(0)
        elif self.turn is None and self._failures % 2:
            turn = (1, 3, 2)[self._failures // 2 % 3]
        if moved and not self._lost and stamp - self._swept_at < _SWEEP_PERIOD:
            cells = np.argwhere(self._unexplained)[:, ::-1]
            low, high = cells.min(0) / _GRID * size, (cells.max(0) + 1) / _GRID * size
            extent = np.minimum(max(2 * (high - low).max(), _MIN_REGION * size.max()), size)
            corner = np.clip((low + high - extent) / 2, 0, size - extent)
            region = np.concatenate([corner, corner + extent])
        else:
            self._swept_at, self._in_use = stamp, False
            # Else a day's shadows would cover the whole image.
            self._shadows = cv2.erode(self._shadows.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        faded = np.exp((self._searched_at - stamp) / _NUISANCE_MEMORY)
        self._nuisance = max(self._nuisance * faded, self._moving)
        self._searched_at, self._moving, self._lost = stamp, 0.0, False
        self._searched_cells = self._unexplained.astype(np.uint8)
        self._unexplained[:] = False
        return Search(self._camera, image, region, turn)

    def end_search(self, found_someone_new: bool) -> None:
        """Learn whether that kind of motion means people."""
        if found_someone_new:
            self._wait, self._nuisance, self._failures = (
                max(self._wait / 4, _FIRST_WAIT),
                self._nuisance / 2,
                0,
            )
        else:
            self._shadows |= cv2.dilate(self._searched_cells, np.ones((7, 7), np.uint8)) > 0
            self._wait, self._failures = min(3 * self._wait, _LONGEST_WAIT), self._failures + 1
