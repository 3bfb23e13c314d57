"""Which camera is searched next, where and at which turn, under one budget of compute.

Time is the frames' own, so that a file always gives the same result.
"""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from pose3d_ros.boxes import grown
from pose3d_ros.capture.image import Image
from pose3d_ros.skeleton import Array
from pose3d_ros.vision.admission import Admission
from pose3d_ros.vision.finder import QUICK, FinderModel, Search
from pose3d_ros.vision.subjects import Subjects

_RATE, _BURST = 10.0, 50.0
"""The budget, in searches by the quick finder: for each second, and what can be saved up."""
_CROP_COST = 0.25
"""What a crop is charged. It is half its true cost, since searches that find people are welcome."""
_ALONE_COST = 7.0
"""What the careful finder is charged where it is the only one: about half its true cost."""
_RESERVE = 10.0
"""What sweeps leave of the budget, for whoever comes in next."""

_MOTION_PERIOD = 0.15
"""Seconds between a camera's searches while something moves that nobody explains."""
_PERSON_CELLS = 5.0
"""Cells that a distant person changes."""
_HABIT, _HABIT_MEMORY = 0.03, 15.0
"""What motion counts for where a search has found nobody, and the seconds until it counts again."""
_CALM = 15.0
"""How much slower a sweep goes where nothing has moved since the last."""
_LONGEST_WAIT = 5.0
"""Seconds for which a busy room may put off a sweep or a second opinion."""
_MIN_REGION = 0.45
"""A search covers at least this share of the image's longer side."""
_TILE = 0.6
"""The least share of the longer side in a tile, so that the two overlap."""
_TURNS = (0, 0, 1, 0, 3, 0, 2)
"""From the usual one, as searches go on failing."""


def _tiles(width: int, height: int) -> list[Array]:
    """The two ends of an image that isn't near square, in which people come out larger."""
    if min(width, height) > 0.8 * max(width, height):
        return []
    x, y = np.minimum([width, height], max(min(width, height), _TILE * max(width, height)))
    return [np.array([0, 0, x, y], float), np.array([width - x, height - y, width, height], float)]


class Budget:
    """A token bucket."""

    def __init__(self, models: Sequence[FinderModel]) -> None:
        self._costs = {
            m: m.cost / models[0].cost if len(models) > 1 else _ALONE_COST for m in models
        }
        self._left, self._stamp = _BURST, np.inf

    def advance(self, stamp: float) -> None:
        """Earn for the time that has passed."""
        self._left, self._stamp = (
            min(self._left + _RATE * max(stamp - self._stamp, 0), _BURST),
            stamp,
        )

    def allows(self, model: FinderModel, urgent: bool) -> bool:
        """Whether a search can be paid for."""
        return self._left >= (0 if urgent else _RESERVE + self._costs[model])

    def pay(self, model: FinderModel, crops: int) -> None:
        """For a search, and for the crops that its boxes took."""
        self._left = max(self._left - self._costs[model] - _CROP_COST * crops, -_RATE)


class Schedule:
    """One camera's need of a search: for what moves, for who is in doubt, or to sweep the rest."""

    def __init__(
        self, camera: int, subjects: Subjects, admission: Admission, models: Sequence[FinderModel]
    ) -> None:
        self._camera, self._subjects, self._models = camera, subjects, models
        self._admission = admission
        self._moved = self._searched = subjects.background.mask([])
        self._novelty = np.ones(self._moved.shape, np.float32)
        self._interest, self._sweep_due, self._waited = 1.0, 0.0, 0.0
        self._failures = 0
        self._worth_a_search = _PERSON_CELLS * np.sqrt(models[0].cost / QUICK.cost)
        self._whole = np.array([0.0, 0, *subjects.size])
        self._sweep = deque(
            [
                *((self._whole, models[0], turn) for turn in (1, 3, 2)),
                *((tile, models[0], 0) for tile in _tiles(*subjects.size)),
                (self._whole, models[-1], 0),
            ]
        )
        self._unswept = self._first_sweep = len(self._sweep)

    def glance(self, elapsed: float) -> None:
        """After the subjects' own glance."""
        motion = self._subjects.unexplained_motion()
        self._moved = self._moved | motion
        self._novelty += (1 - self._novelty) * min(elapsed / _HABIT_MEMORY, 1)
        need = float(self._novelty[self._moved].sum()) / self._worth_a_search
        self._interest += (
            min(need**2 + bool(self._subjects.in_need()), 1.0) * elapsed / _MOTION_PERIOD
        )
        if self._admission.doubtful or self._first_sweep or self._sweep_due >= 1:
            self._waited += elapsed
        if motion.sum() >= _PERSON_CELLS:
            self._unswept = len(self._sweep)
        self._sweep_due += (
            elapsed / self._sweep[0][1].sweep_period / (1 if self._unswept else _CALM)
        )

    @property
    def _is_called(self) -> bool:
        return self._interest >= 1 and self._waited <= _LONGEST_WAIT

    def wish(self) -> tuple[bool, float, FinderModel] | None:
        """Whether the search that is due is urgent, how long overdue, and with which finder."""
        if self._is_called:
            return True, self._interest, self._models[0]
        if self._admission.doubtful:
            return (
                self._waited > _LONGEST_WAIT,
                self._waited + self._first_sweep + 1,
                self._models[-1],
            )
        if self._first_sweep or self._sweep_due >= 1:
            return self._waited > _LONGEST_WAIT, self._waited + self._first_sweep, self._sweep[0][1]
        return None

    def begin(self, image: Image) -> Search:
        """The search that `wish` announced."""
        subjects, turn = self._subjects, 0
        self._admission.picture = subjects.background.picture
        self._searched = np.zeros_like(self._moved)
        if self._is_called:
            boxes = [each.box for each in subjects.in_need()]
            if self._moved.any():
                boxes.append(subjects.background.box_of(self._moved))
            region, model, turn = (
                self._around(boxes),
                self._models[0],
                _TURNS[self._failures % len(_TURNS)],
            )
            self._searched, self._moved, self._interest = self._moved, self._searched, 0.0
        elif self._admission.doubtful:
            region, model = self._around(self._admission.doubtful), self._models[-1]
            self._waited = 0.0
        else:
            region, model, turn = self._sweep[0]
            self._sweep.rotate(-1)
            self._unswept, self._first_sweep = (
                max(self._unswept - 1, 0),
                max(self._first_sweep - 1, 0),
            )
            self._sweep_due = self._waited = 0.0
        return Search(self._camera, image, region, model, (subjects.turn + turn) % 4)

    def end(self, found_someone_new: bool) -> None:
        """Learn whether motion there means people."""
        self._failures = 0 if found_someone_new else self._failures + 1
        if found_someone_new and len(self._models) == 1:
            self._first_sweep = 0
        if not found_someone_new:
            near = cv2.dilate(self._searched.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
            self._novelty[near] = np.maximum(self._novelty[near] / 4, _HABIT)

    def _around(self, boxes: list[Array]) -> Array:
        """Zooming in also brings distant people within the finder's reach."""
        if not boxes:
            return self._whole
        size = self._whole[2:]
        low, high = np.split(
            grown(np.concatenate([np.min(boxes, 0)[:2], np.max(boxes, 0)[2:]]), 0.4), 2
        )
        extent = np.minimum(max((high - low).max(), _MIN_REGION * size.max()), size)
        corner = np.clip((low + high - extent) / 2, 0, size - extent)
        return np.concatenate([corner, corner + extent])
