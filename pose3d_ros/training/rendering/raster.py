"""A z-buffer for meshes whose triangles cover a few pixels each. It needs no graphics driver."""

import numpy as np

from pose3d_ros.skeleton import Array


def rasterise(points: Array, depth: Array, faces: Array, side: int) -> tuple[Array, Array, Array]:
    """Which pixels of a square image the mesh covers, and with what.

    Args:
        points: (V, 2) pixels, y down.
        depth: (V,).
        faces: (F, 3), anticlockwise as seen from outside.

    Returns:
        Flat pixel indices (N,), the nearest face's vertices (N, 3), and their shares (N, 3).
    """
    x, y = (np.ascontiguousarray(points[:, k])[faces.T] for k in range(2))
    area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    left, top = (np.clip(np.ceil(v.min(0)), 0, side).astype(np.int32) for v in (x, y))
    right, bottom = (np.clip(np.floor(v.max(0)) + 1, 0, side).astype(np.int32) for v in (x, y))
    width = right - left
    counts = width * (bottom - top) * (area < 0)

    face = np.repeat(np.arange(len(faces)), counts)
    row, column = np.divmod(np.arange(len(face)) - (np.cumsum(counts) - counts)[face], width[face])
    column, row = column + left[face], row + top[face]
    x, y = x[:, face] - np.float32(column), y[:, face] - np.float32(row)
    shares = np.stack([x[i] * y[j] - x[j] * y[i] for i, j in ((1, 2), (2, 0), (0, 1))]) / area[face]
    inside = shares.min(0) >= 0
    pixel, corners, shares = (row * side + column)[inside], faces[face[inside]], shares.T[inside]

    distance = np.einsum("ij,ij->i", depth[corners], shares)
    nearest = np.full(side * side, np.inf, distance.dtype)
    np.minimum.at(nearest, pixel, distance)
    front = distance == nearest[pixel]
    return pixel[front], corners[front], shares[front]
