"""Nearest neighbors of ranks on a plane, by sorting: faster than a k-d tree."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._stats.ranks import split_into_blocks
from .._typing import Array

MAX_STRIP_NEIGHBORS = 20  # beyond this, the windows take longer than a tree


def search_strips(points: Array, k: int) -> tuple[Array, Array, Array]:
    """Find the neighbors of (n, 2) doubled ranks, in the maximum norm.

    The plane is divided twice into vertical strips, so that each point is in the middle
    half of one. Sorted by height, its neighbors there are in a short window around it.

    Return the points in a new order, their (n, k + 1) least distances, and a mask of
    those that may have a nearer neighbor outside their window.
    """
    n, margin = len(points), min(5 * k, 2 * len(points))
    x, y = points.T.astype(np.int64, order="C")
    x_bits = round(np.log2(96 * k * n) / 2)  # a quarter strip is 2 or 3 typical radii
    width = 1 << x_bits
    y_bits = (2 * n + width).bit_length()
    shifted = np.stack([x + width, x + width // 2])
    strips = 2 * (shifted >> x_bits) + np.array([[0], [1]])  # numbered left to right
    # From the highest bits, a key holds the strip, y, and x within the strip.
    keys = np.sort((strips << y_bits | y) << x_bits | shifted & (width - 1), axis=None)
    padding = 0, keys[-1] + (1 << (x_bits + y_bits))
    keys = np.pad(keys, margin, constant_values=padding)
    local_x, strip_y = (keys & (width - 1)).astype(np.int32), keys >> x_bits
    # Steps longer than a strip is wide are all alike. Differences survive an overflow.
    height = np.zeros(len(keys), dtype=np.int32)
    height[1:] = np.minimum(np.diff(strip_y), width).cumsum()
    unpadded = local_x[margin:-margin]
    start = np.flatnonzero((unpadded >= width // 4) & (unpadded < 3 * width // 4))
    center = start + margin
    windows = [sliding_window_view(a, 2 * margin + 1) for a in (local_x, height)]
    distances = np.empty((n, k + 1))
    for rows in split_into_blocks(4 * margin, n):
        dx, dy = (window[start[rows]] for window in windows)
        dx -= local_x[center[rows], None]
        dy -= height[center[rows], None]
        dx, dy = np.abs(dx, out=dx), np.abs(dy, out=dy)
        np.maximum(dx, dy, out=dx).sort()
        distances[rows] = dx[:, : k + 1]
    local_x, strip_y, own_height = local_x[center], strip_y[center], height[center]
    below: Array = own_height - height[start]
    above: Array = height[center + margin] - own_height
    limit = np.min([local_x + 1, width - local_x, below, above], axis=0)
    x = ((strip_y >> y_bits) - 2) * (width // 2) + local_x
    y = strip_y & ((1 << y_bits) - 1)
    return np.stack([x, y], dtype=float).T, distances, distances[:, -1] > limit
