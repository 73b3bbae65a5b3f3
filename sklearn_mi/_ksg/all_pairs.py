"""Neighbor counts of a few ranks on a plane, from all their distances at once."""

import numpy as np

from .._typing import Array
from .terms import BallCounts, compute_terms

MAX_ALL_PAIRS_ROWS = 350  # strips are faster on more


def compute_all_pairs_terms(x: Array, y: Array, k: int, can_overshoot: bool) -> Array:
    """Return the terms of two (n,) arrays of doubled ranks, for k < n."""
    ranks, n = np.array([x, y], dtype=np.int16), len(x)
    distances = np.empty((3, n, n), dtype=np.int16)  # in the order of ``BallCounts``
    marginal = np.subtract(ranks[:, :, None], ranks[:, None], out=distances[1:])
    np.abs(marginal, out=marginal)
    # NumPy's vectorized sort needs 32 bits on most processors.
    nearest = np.maximum(marginal[0], marginal[1], out=distances[0]).astype(np.int32)
    nearest.partition(k)
    radius = nearest[:, k, None].astype(np.int16)

    def count_rows(is_inside: Array) -> BallCounts:
        flags = is_inside.view(np.uint8)
        # A sum of bytes is the fastest, where it cannot overflow.
        sums = np.einsum("ijk->ij", flags) if n < 256 else flags.sum(2, np.uint16)
        joint, in_x, in_y = sums - 1
        return joint, in_x, in_y

    def count_next_ball(rows: Array) -> BallCounts:
        return count_rows(distances[:, rows] <= radius[rows])

    counts = count_rows(distances < np.maximum(radius, 1))
    return compute_terms(counts, n - 1, count_next_ball if can_overshoot else None)
