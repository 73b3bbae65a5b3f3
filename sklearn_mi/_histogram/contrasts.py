"""Chi-square tests of all pairs of columns at once, as matrix products.

Each column becomes up to three orthonormal contrasts between its bins. The squared
products of two columns' contrasts sum to Pearson's statistic for their table.
"""

from functools import reduce

import numpy as np
from scipy.special import chdtri

from .._typing import Array
from .binning import BinnedFeature
from .dyadic import MIN_CELL_SIZE

# The multiplications in one search for interactions. Rows are subsampled to meet this
# limit, but quartiles are skipped if it allows fewer rows than the minimum.
_MAX_PRODUCTS = 2e10
_MIN_QUARTILE_ROWS = 2000


def compute_haar_contrasts(features: list[BinnedFeature], width: int) -> Array:
    """Return standardized Haar contrasts, of shape (features, width, rows).

    ``width`` is 1 for the halves of the levels, or 3 to add the halves of each half.
    A contrast is 0 if one of its halves has too few rows.
    """
    shape = len(features), width, features[0].codes.shape[1]
    result = np.empty(shape, dtype=np.float32)
    for contrasts, feature in zip(result, features, strict=True):
        codes = feature.coarsen_bins(1 if width == 1 else 2).codes[0]
        table = _tabulate_contrasts(np.bincount(codes), width)
        contrasts[:] = table.take(codes, axis=1)
    return result


def _tabulate_contrasts(counts: Array, width: int) -> Array:
    """Return the contrasts for the levels' ``counts``, of shape (width, levels)."""
    table = np.zeros((width, len(counts)), dtype=np.float32)
    ranges = [(0, len(counts))]
    for row in table:
        start, stop = ranges.pop(0)
        cumulative, middle = counts[start:stop].cumsum(), start
        if stop > start:
            middle += 1 + int(np.abs(cumulative - cumulative[-1] / 2).argmin())
        lower, upper = counts[start:middle].sum(), counts[middle:stop].sum()
        if min(lower, upper) >= MIN_CELL_SIZE:
            scale = np.sqrt(counts.sum() / (1 / lower + 1 / upper))
            row[start:middle], row[middle:stop] = scale / lower, -scale / upper
        ranges += [(start, middle), (middle, stop)]
    return table


def compute_chi_squares(x: Array, y: Array) -> Array:
    """Return Pearson's statistics from contrasts, of shape (len(x), len(y))."""
    row_count = x.shape[2]
    # With the contrasts outermost, the sum runs over whole contiguous matrices.
    left, right = (array.swapaxes(0, 1).reshape(-1, row_count) for array in (x, y))
    squares = (left / row_count**0.5) @ right.T
    np.square(squares, out=squares)
    squares = reduce(np.add, squares.reshape(-1, len(x), y.shape[1], len(y)))
    return np.asarray(reduce(np.add, squares.swapaxes(0, 1)))


def compute_critical_value(degrees: int, n_tests: float, level: float = 0.01) -> float:
    """Return the Bonferroni critical value of the largest of many chi-squares."""
    return float(chdtri(degrees, level / max(n_tests, 1)))


def find_interacting_pairs(
    columns: list[BinnedFeature], responses: Array, max_count: int, level: float
) -> list[tuple[int, int]]:
    """Return up to ``max_count`` pairs with a three-way interaction, strongest first.

    The products of two columns' contrasts are tested against (k, rows) standardized
    ``responses``, on halves and then on quartiles, at the family-wise ``level``.
    """
    row_count, count = responses.shape[1], len(columns)
    if count < 2 or not len(responses):
        return []
    first, second = np.triu_indices(count, 1)
    strength = np.zeros(len(first))  # the statistic over its critical value
    for width in (1, 3):
        cost = row_count * len(responses) * (width * count) ** 2
        step = int(cost / _MAX_PRODUCTS) + 1
        if width == 3 and cost / row_count * _MIN_QUARTILE_ROWS > _MAX_PRODUCTS:
            break
        subsample = [
            column._replace(codes=column.codes[:, ::step]) for column in columns
        ]
        basis = compute_haar_contrasts(subsample, width).reshape(width * count, -1)
        squares = sum(((basis * row[::step]) @ basis.T) ** 2 for row in responses)
        sums = np.reshape(squares, (count, width, count, width)).sum(axis=(1, 3))
        limit = compute_critical_value(width**2 * len(responses), len(first), level)
        strength = np.maximum(strength, sums[first, second] / basis.shape[1] / limit)
    found = np.flatnonzero(strength > 1)
    found = found[np.argsort(-strength[found])[:max_count]]
    return list(zip(first[found].tolist(), second[found].tolist(), strict=True))
