"""The bias of MI from a table of counts in which many cells hold one row.

Digamma estimates are unbiased except for the rows that may be alone in their cell
(singletons). Their correction depends on the rate at which other rows join them, which
the margins imply under independence. Under dependence the rate differs.

Arrays have one item for each occupied cell: its count ``joint``, its marginal counts
``x`` and ``y``, and the ``total`` of its table.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import comb, digamma, exp1

from .._typing import Array
from .config import CONFIG
from .levels import Levels

MAX_SMALL_COUNT = 3.5  # cells of up to 3 rows give the moments of the singletons' rates
_MAX_TABULATED_COUNT = 1 << 18
_MAX_EXACT_TOTAL = 24  # limits the time to tabulate, which grows as its fourth power
_MAX_LOG_RATE = 2.5  # keeps the probability of being a singleton away from 0
# E1 at the center of each step of the log rate.
_MIN_LOG_RATE, _STEPS_PER_NAT = -24, 128
_EXP1 = exp1(
    np.exp(np.arange(_MIN_LOG_RATE + 0.5 / _STEPS_PER_NAT, 3, 1 / _STEPS_PER_NAT))
)


class SmallCells(NamedTuple):
    """The occupied cells under ``MAX_SMALL_COUNT`` rows, of one table or of many.

    ``weight`` is 0 in a level with one row, which carries no information.
    """

    table_index: Array
    weight: Array
    joint: Array
    x: Array
    y: Array
    total: Array

    def select_cells(self, mask: Array) -> SmallCells:
        return SmallCells(*(field[mask] for field in self))


def compute_digamma(counts: Array) -> Array:
    """Return digamma(max(counts, 1)), from a lookup table for small integers."""
    maximum = int(counts.max(initial=1))
    if counts.dtype.kind == "f" or maximum >= _MAX_TABULATED_COUNT:
        return np.asarray(digamma(np.maximum(counts, 1)))
    return _tabulate_digamma(maximum.bit_length()).take(counts)


@lru_cache
def _tabulate_digamma(bits: int) -> Array:
    return np.asarray(digamma(np.arange(2**bits).clip(min=1)))


def interpolate_exp1(log_rate: Array) -> Array:
    """Return the exponential integral E1(rate), from the nearest tabulated value."""
    index = ((log_rate - _MIN_LOG_RATE) * _STEPS_PER_NAT).astype(np.intp)
    return np.asarray(_EXP1.take(index, mode="clip"))


def compute_log_collision_rate(x: Array, y: Array, total: Array) -> Array:
    """Return the log expected number of other rows in a row's cell, under independence.

    The bias of the row's digamma term is a hypergeometric sum, close to E1(rate).
    """
    smaller, larger = np.minimum(x, y), np.maximum(x, y)
    fraction = (larger - 0.5) / np.maximum(total - smaller / 2, larger)
    return np.asarray(compute_digamma(smaller) + np.log(-np.log1p(-fraction)))


def compute_remainder(x: Array, y: Array, total: Array, is_exact: bool) -> Array:
    """Return the bias of a row's digamma term, under independence.

    ``is_exact`` replaces E1 at small totals. Pickled estimators score rows without it.
    """
    remainder = interpolate_exp1(compute_log_collision_rate(x, y, total))
    if is_exact and (small := np.flatnonzero(total < _MAX_EXACT_TOTAL + 0.5)).size:
        index = (
            np.rint(c[small]).astype(np.intp).clip(1, _MAX_EXACT_TOTAL)
            for c in (x, y, total)
        )
        remainder[small] = _tabulate_remainders()[*index]
    return remainder


@lru_cache
def _tabulate_remainders() -> Array:
    """Return the hypergeometric sums by (x, y, total). E1 fails if x is near total."""
    x, y, total, others = np.ogrid[(slice(_MAX_EXACT_TOTAL + 1),) * 4]
    ways = comb(y - 1, others) * comb(total - y, x - 1 - others)
    mean = (ways @ digamma(others.ravel() + 1)) / ways.sum(axis=3).clip(min=1)
    x, y, total = (compute_digamma(c[..., 0]) for c in (x, y, total))
    return np.asarray((mean - x - y + total).clip(min=0) * ways.any(axis=3))


def compute_singleton_bias(
    x: Array, y: Array, total: Array, log_rate_ratio: Array | float
) -> Array:
    """Return the nats to subtract from each singleton: E1(rate) / P(singleton).

    ``log_rate_ratio`` is ln(rate / rate under independence).
    """
    log_rate = compute_log_collision_rate(x, y, total) + log_rate_ratio
    log_rate = log_rate.clip(max=_MAX_LOG_RATE)
    smaller = np.minimum(x, y)
    hazard = np.exp(log_rate - compute_digamma(smaller)) * (smaller - 1)
    return np.asarray(interpolate_exp1(log_rate) * np.exp(hazard))


def estimate_rate_ratio(
    table_index: Array, joint: Array, x: Array, y: Array, total: Array
) -> tuple[Array, Array]:
    """Return each table's ln(rate of its singleton cells / rate under independence).

    Also return the standard error. By Good and Turing's identity, the rates of the
    cells with one row sum to twice the number of cells with two. A ratio that does
    not differ significantly from 1 is returned as 1.
    """
    table_count = table_index.max(initial=0) + 1
    small = np.flatnonzero(joint < 2.5)
    index, is_single = table_index[small], joint[small] < 1.5
    odds = _compute_odds(x[small], y[small], total[small], 1)
    # Both counts get the 1/2 of Jeffreys' prior.
    expected = np.bincount(index, odds * is_single, table_count) / 2 + 0.5
    observed = np.bincount(index, ~is_single, table_count) + 0.5
    # The square root of a Poisson count has a standard error of 1/2.
    z_score = 2 * np.abs(np.sqrt(observed) - np.sqrt(expected))
    log_ratio = np.log(observed / expected) * (z_score > CONFIG.significance)
    return log_ratio, 1 / np.sqrt(observed)


def _compute_odds(x: Array, y: Array, total: Array, count: int) -> Array:
    """Return about (count + 1) P(count + 1) / P(count), under independence."""
    smaller, larger = np.minimum(x, y), np.maximum(x, y)
    product = (smaller - count) * (larger - count)
    return np.asarray(product / np.maximum(total - larger, 1))


def estimate_singleton_biases(cells: SmallCells, empty_weight: Array) -> Array:
    """Return the nats to subtract from each row of ``cells``: 0 if it is not alone.

    ``empty_weight``, of shape (tables,), is the weight that independence expects in
    the empty cells. The singletons' weight over it is the harmonic mean of their rate
    ratios, and ``estimate_rate_ratio`` is the arithmetic mean. One ratio for all
    understates the bias where the two differ, so ``_bound_singleton_biases`` applies.
    The bias is never lowered, since a few duplicate rows would then add whole nats.
    """
    index, weight, joint, x, y, total = cells
    is_single = (joint < 1.5) & (weight > 0)
    singles, biases = cells.select_cells(is_single), np.zeros(len(joint))
    log_ratio = estimate_rate_ratio(index, joint, x, y, total)[0].clip(max=0)
    table_index, margins = singles.table_index, (singles.x, singles.y, singles.total)
    pooled = compute_singleton_bias(*margins, log_ratio[table_index])
    # Under sqrt(n) singletons move the MI by less than its standard error.
    is_sparse = np.bincount(table_index)[table_index] ** 2 > singles.total
    shrinkage = np.zeros(len(pooled))
    if is_sparse.any():
        shrinkage = (
            _test_singleton_deficit(singles, empty_weight)[table_index] * is_sparse
        )
    if shrinkage.any():
        bounds = _bound_singleton_biases(cells, singles, empty_weight)
        excess, single_weight = (
            np.bincount(table_index, singles.weight * terms)
            for terms in (bounds - pooled, 1)
        )
        mean_excess = excess.clip(min=0) / single_weight.clip(min=1e-300)
        pooled += shrinkage * mean_excess[table_index]
    biases[is_single] = pooled
    return biases


def _compute_free_weight(cells: SmallCells) -> Array:
    """Return each cell's weight, times the hypergeometric factor of its margins."""
    free_count = (cells.total - cells.x - cells.y + 1).clip(min=0)
    return np.asarray(cells.weight * free_count / cells.total)


def _test_singleton_deficit(singles: SmallCells, empty_weight: Array) -> Array:
    """Return a factor for each table, which rises from 0 to 1 beyond significance.

    Under independence, the singletons weigh ``empty_weight`` on average. Given the
    total, a singleton adds 1 + rate - exp(-rate) to the variance of the difference.
    """
    rate = _compute_odds(singles.x, singles.y, singles.total, 1).clip(min=0)
    variances = singles.weight**2 * (rate - np.expm1(-rate))
    observed, variance = (
        np.bincount(singles.table_index, terms, len(empty_weight))
        for terms in (_compute_free_weight(singles), variances)
    )
    variance = variance * empty_weight.clip(min=0) / observed.clip(min=1e-100)
    squared_deficit = (empty_weight - observed).clip(min=1e-50) ** 2
    factor = 1 - CONFIG.significance**2 * variance / squared_deficit
    return np.asarray(factor.clip(min=0) * (empty_weight > observed) * (observed > 0))


def _bound_singleton_biases(
    cells: SmallCells, singles: SmallCells, empty_weight: Array
) -> Array:
    """Return the largest bias of ``singles`` that the cells of 0 to 3 rows allow.

    Those cells give the first four moments of the rate ratios of the empty cells (Good
    and Turing). The bias has a fourth derivative of one sign, so the two-point Gauss
    quadrature of the moments bounds it. The bound is attained by a table with two
    ratios, such as that of a label and its noisy copy.
    """
    table_count, count = len(empty_weight), np.rint(cells.joint).astype(np.intp)
    terms = _compute_free_weight(cells)
    for k in 1, 2:
        odds = _compute_odds(cells.x, cells.y, cells.total, k)
        terms = np.where(count > k, terms * k / np.where(odds > 0, odds, np.inf), terms)
    sums = np.bincount(4 * cells.table_index + count, terms, 4 * table_count)
    moments = sums.reshape(-1, 4).T[1:] / empty_weight.clip(
        min=1e-9 * sums[1::4] + 1e-100
    )
    mean = moments[0].clip(min=1e-12)
    variance = (moments[1] - mean**2).clip(min=1e-12 * mean**2)
    # The least third moment of any distribution has its lower point at 0.
    third = np.maximum(moments[2], (variance + mean**2) ** 2 / mean)
    center = (third - 3 * mean * variance - mean**3) / (2 * variance)
    high = mean + center + np.sqrt(center**2 + variance)
    distance = (high - mean).clip(min=1e-12 * mean)
    low = (mean - variance / distance).clip(min=1e-9 * mean)
    high_fraction = (variance / (variance + distance**2) * high / mean).clip(max=1)
    index, margins = singles.table_index, (singles.x, singles.y, singles.total)
    low_bias, high_bias = (
        compute_singleton_bias(*margins, np.log(ratio)[index]) for ratio in (low, high)
    )
    return np.asarray(low_bias + high_fraction[index] * (high_bias - low_bias))


def compute_empty_weight(weight: Array, x: Array, y: Array, total: Array) -> Array:
    """Return each cell's term of the weight that independence expects in empty cells.

    It is the excess of an occupied cell, since the cells of a table sum to its total.
    """
    return np.asarray((weight - x * (y / total)) * (weight > 0))


def count_cells(x: Array, y: Array) -> tuple[Array, Array, Array]:
    """Return the counts of each occupied cell and its margins, from two 1-D codes."""
    height, width = int(x.max()) + 1, int(y.max()) + 1
    if height * width <= len(x):  # the margins of a small table cost no pass over rows
        table = np.bincount(x * width + y, minlength=height * width).reshape(-1, width)
        rows, columns = table.nonzero()
        return table[rows, columns], table.sum(axis=1)[rows], table.sum(axis=0)[columns]
    x_counts, y_counts = np.bincount(x), np.bincount(y)
    cells = Levels(x * len(y_counts) + y)
    x_codes, y_codes = np.divmod(cells.values, len(y_counts))
    return cells.counts, x_counts[x_codes], y_counts[y_codes]


def compute_rate_correction(joint: Array, x: Array, y: Array) -> float:
    """Return the nats to subtract from an MI that assumed the rates of independence."""
    return _compute_bias_difference(joint, x, y, 0.0)


def _compute_bias_difference(
    joint: Array, x: Array, y: Array, log_ratio: float
) -> float:
    """Return one table's estimated bias, less that at one rate ratio for all cells."""
    total, is_repeated = np.full(len(joint), joint.sum()), np.minimum(x, y) > 1.5
    empty_weight = compute_empty_weight(joint * is_repeated, x, y, total).sum()[None]
    cells = SmallCells(
        np.zeros(len(joint), np.intp), joint * is_repeated, joint, x, y, total
    )
    small = cells.select_cells(joint < MAX_SMALL_COUNT)
    singles = cells.select_cells((joint < 1.5) & is_repeated)
    assumed = compute_singleton_bias(singles.x, singles.y, singles.total, log_ratio)
    difference = estimate_singleton_biases(small, empty_weight).sum() - assumed.sum()
    return float(difference / joint.sum())


def _describe_singletons(
    joint: Array, x: Array, y: Array
) -> tuple[float, float, tuple[Array, Array, Array]]:
    """Return one table's ``estimate_rate_ratio``, and its singletons' (x, y, total)."""
    total = np.full(len(joint), joint.sum())
    index = np.zeros(len(joint), dtype=np.intp)
    (log_ratio,), (stderr,) = estimate_rate_ratio(index, joint, x, y, total)
    mask = (joint < 1.5) & (np.minimum(x, y) > 1.5)
    return log_ratio, stderr, (x[mask], y[mask], total[mask])


def estimate_table_bias(joint: Array, x: Array, y: Array, mi: float) -> float:
    """Return the scale of the bias left in ``mi``, the corrected MI of one table."""
    if joint.min() > 1.5:  # no singleton, and so no level with one row
        return 0.0
    total, is_unique_level = joint.sum(), np.minimum(x, y) < 1.5
    log_ratio, stderr, singletons = _describe_singletons(joint, x, y)
    rates = np.exp(compute_log_collision_rate(*singletons) + log_ratio)
    # The derivative of a singleton's term by its log rate is near 1 / (1 + rate).
    slope = np.sum(1 / (1 + rates)) / total
    # Only dependence changes the rates, so independent data keeps its narrow interval.
    rate_error = np.hypot(stderr, CONFIG.log_rate_error)
    rate_error *= np.clip(mi / max(slope, 1e-9), 0, 1)
    # A ratio above 1 was not corrected for.
    bias = slope * np.hypot(rate_error, CONFIG.log_rate_error * max(log_ratio, 0))
    if log_ratio > 0:
        # The arithmetic mean ratio gives the least bias that the table can have. The
        # interval reaches that estimate, and its error beyond it.
        difference = _compute_bias_difference(joint, x, y, log_ratio)
        bias = max(bias, difference / 2 + slope * rate_error)
    # A level with one row contributes 0. Its true contribution is taken to be the same
    # fraction of its maximum as that of the other rows.
    maximum = joint * np.log(total / np.maximum(x, y)) / total
    fraction = np.clip(mi / max(maximum[~is_unique_level].sum(), 1e-9), 0, 1)
    return float(np.hypot(bias, fraction * maximum[is_unique_level].sum()))
