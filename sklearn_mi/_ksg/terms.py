"""From neighbor counts to each row's term of the mutual information.

Shrink a ball around a row. If X and Y are independent, ``H(joint) - H(x) - H(y)`` of
the counts inside it is a martingale, where H is the harmonic number. So any rule that
stops at the first ball with fewer than k neighbors is unbiased, whatever the ties,
provided that the last step does not overshoot the final neighbor.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import digamma, exp1

from .._data.row_groups import encode_levels
from .._stats.sparse_tables import compute_rate_correction, count_cells
from .._typing import Array

# The rows in each ball, less its center: in the joint space, in X and in Y.
type BallCounts = tuple[Array, Array, Array]
_MAX_EXPONENT = 500  # exp does not overflow below it


def compute_terms(
    counts: BallCounts,
    other_count: int,
    count_next_ball: Callable[[Array], BallCounts] | None = None,
) -> Array:
    """Return the terms of Kraskov et al. (2004), eq. 8, among ``other_count`` rows.

    Where distances can tie, ``count_next_ball(mask)`` must return the counts of the
    masked rows at the next larger radius.
    """
    joint, x, y = counts
    harmonic = _tabulate_harmonic_numbers(other_count)
    marginal = harmonic.take(x) + harmonic.take(y)
    terms: Array = harmonic[-1] + harmonic.take(joint) - marginal
    if count_next_ball is not None and not joint.all():
        is_empty = np.broadcast_to(joint == 0, terms.shape)
        x, y = (np.broadcast_to(count, terms.shape)[is_empty] for count in (x, y))
        terms[is_empty] -= _estimate_overshoot(x, y, count_next_ball(is_empty))
    return terms


@lru_cache(maxsize=2)
def _tabulate_harmonic_numbers(count: int) -> Array:
    return np.append(0, np.cumsum(1 / np.arange(1, count + 1)))


def _estimate_overshoot(x: Array, y: Array, next_counts: BallCounts) -> Array:
    """Return what a step that emptied a ball added after its last neighbor had left.

    Had the tied rows left one by one, in random order, a geometric number G of them
    would have remained after that neighbor. This is the mean of H(m + G) - H(m), where
    m is the smaller of the marginal counts ``x`` and ``y``.
    """
    smaller = np.minimum(x, y)
    counts = smaller, np.maximum(x, y), *next_counts[1:]
    low, high, next_x, next_y = (np.exp(digamma(count + 1.0)) for count in counts)
    shell_size = (next_x * next_y - low * high) / high
    survival: Array = (shell_size - next_counts[0]) / (shell_size + 1)
    survival = survival.clip(min=1e-300)
    rate: Array = -np.log(survival)
    series: Array = np.exp(np.minimum(rate * smaller, _MAX_EXPONENT))
    argument: Array = rate * low
    series *= exp1(argument.clip(max=_MAX_EXPONENT))
    asymptote = survival / (1 - survival) / (low + 0.5)
    series = np.minimum(series, asymptote)
    return np.asarray(np.where(smaller == 0, -np.log1p(-survival), series))


def compute_label_terms(x: Array, y: Array) -> Array:
    """Return the terms of two (n,) arrays of codes. Each row's ball is its own cell."""
    cells = x * (y.max() + 1) + y
    if cells.max() > 8 * len(cells):  # saves memory in bincount
        cells = encode_levels(cells)
    joint, in_x, in_y = (np.bincount(codes)[codes] - 1 for codes in (cells, x, y))
    all_rows = np.array(len(x) - 1)
    terms = compute_terms((joint, in_x, in_y), len(x) - 1, lambda _: (all_rows,) * 3)
    if (joint == 0).any():
        terms -= compute_rate_correction(*count_cells(x, y))
    return terms
