"""Pairing rows with columns."""

import numpy as np

from pose3d_ros.skeleton import Array


def cheapest_pairs(costs: Array, limit: float) -> dict[int, int]:
    """Row to column, cheapest first, each used once, and only below `limit`.

    Greedy on purpose: a sure pair should never be broken up to make room for a doubtful one.
    """
    rows, columns = np.nonzero(costs < limit)
    order = np.argsort(costs[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs
