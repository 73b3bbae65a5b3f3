"""Split rows at random into training and held-out parts, whatever their given order."""

import numpy as np

from .._data.weights import WeightMoments
from .._typing import Array

_MAX_TRAINING_ROWS = 32_768  # bounds the time of the search

# Row indices, and the weights that they have in this part.
type Rows = tuple[Array, WeightMoments | None]


def split_rows(
    order: Array, weights: WeightMoments | None, rng: np.random.Generator
) -> list[tuple[Rows, Rows]]:
    """Return (training, held-out) parts: each half in turn, or one split of many rows.

    ``order`` is a canonical permutation of the rows. The split must not be a function
    of the rows' values, such as their hash: within one part, x would then restrict the
    values of y. For the same reason a row that counts several observations is split by
    observation. Each part is shuffled.
    """
    counts: Array = np.ones(len(order), dtype=np.int64)
    if weights:
        counts = np.rint(weights.weight**2 / weights.squared_weight).astype(np.int64)

    def select_rows(rows: Array, sizes: Array | int = 1) -> Rows:
        if weights is None:
            return rows, None
        # A table of counts keeps its integer dtype.
        unit = (weights.weight[rows] / counts[rows]).astype(weights.weight.dtype)
        return rows, WeightMoments(unit * sizes, unit**2 * sizes)

    total = int(counts.sum())
    if total <= 2 * _MAX_TRAINING_ROWS:
        shuffled = rng.permutation(order.repeat(counts[order]))
        first, second = map(select_rows, np.array_split(shuffled, 2))
        return [(first, second), (second, first)]
    taken = np.empty_like(counts)
    taken[order] = rng.binomial(counts[order], min(1 / 4, _MAX_TRAINING_ROWS / total))
    training = select_rows(rng.permutation(order.repeat(taken[order])))
    rest = rng.permutation(order[(counts > taken)[order]])
    return [(training, select_rows(rest, (counts - taken)[rest]))]
