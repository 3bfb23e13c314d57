"""A bounded store of pairs in which no pose, however long it is held, crowds out the others."""

import numpy as np

from pose3d_ros.learning.pairs import Pairs
from pose3d_ros.lifting.inputs import POINTS
from pose3d_ros.skeleton import BODY, JOINTS, STANDING_HEIGHTS, Array

_BITS = 16
_PER_CELL = 12
_STANDING = -(STANDING_HEIGHTS - STANDING_HEIGHTS[BODY].mean()) / STANDING_HEIGHTS[BODY].std()


class ReplayBuffer:
    """Pairs that look alike share a cell, by the signs of random projections. Cells are small."""

    def __init__(self, capacity: int) -> None:
        self._rng = np.random.default_rng(0)
        self._planes = self._rng.normal(size=(2 * 2 * (BODY.stop - BODY.start), _BITS))
        self._pairs, self._periods = Pairs.zeros(capacity), np.zeros(capacity, int)
        self._cell_of: list[int] = []
        self._cells: dict[int, list[int]] = {}

    def __len__(self) -> int:
        return len(self._cell_of)

    @property
    def pairs(self) -> Pairs:
        """All that it holds."""
        return self._pairs[: len(self)]

    @property
    def periods(self) -> Array:
        """For each pair, the stretch of time that it is from."""
        return self._periods[: len(self)]

    def add(self, pairs: Pairs, periods: Array) -> int:
        """Returns how many of the pairs were of a kind that still had room."""
        points = pairs.features[..., POINTS].reshape(len(pairs), 2, JOINTS, 2).copy()
        points[..., 1] -= _STANDING
        signs = points[:, :, BODY].reshape(len(pairs), len(self._planes)) @ self._planes > 0
        fresh = 0
        for row, cell in enumerate((signs @ 2 ** np.arange(_BITS)).tolist()):
            alike = self._cells.get(cell, [])
            fresh += len(alike) < _PER_CELL
            slot = (
                self._new_slot(cell)
                if len(alike) < _PER_CELL
                else alike[self._rng.integers(_PER_CELL)]
            )
            self._pairs[slot], self._periods[slot] = pairs[row], periods[row]
        return fresh

    def _new_slot(self, cell: int) -> int:
        slot = len(self)
        if slot < len(self._pairs):
            self._cell_of.append(cell)
        else:
            drawn = self._rng.integers(slot, size=8).tolist()
            slot = max(drawn, key=lambda each: len(self._cells[self._cell_of[each]]))
            (old := self._cells[self._cell_of[slot]]).remove(slot)
            if not old:
                del self._cells[self._cell_of[slot]]
            self._cell_of[slot] = cell
        self._cells.setdefault(cell, []).append(slot)
        return slot
