"""The gains of nested uniform grids: a cheap first estimate of a pair.

One dense table is counted, and merged into coarser ones. The difference in MI between
two consecutive tables is the gain of one scale, as in ``multiscale``. That costs one
lookup for each cell, where an adaptive histogram costs tens of operations. Only a pair
whose finest grid still reveals structure gets one finer grid, and then the adaptive
histogram.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._data.weights import WeightMoments
from .._stats.sparse_tables import compute_digamma
from .._typing import Array
from .binning import FeaturePairs
from .config import CONFIG
from .dyadic import MIN_CELL_SIZE
from .multiscale import ScaleGains, find_default_scale
from .tables import (
    compute_margin,
    count_table_blocks,
    has_integer_weights,
    merge_levels,
    sum_cells,
)

_MIN_BITS = 3  # of an ordered feature: a coarser grid has too few scales
_MAX_EXCESS_CELLS = 4 / 3  # keeps a mean of 6 rows a cell at scale 1
_MAX_CELL_COUNT = 1 << 17  # which only very large counts exceed
_MAX_TABULATED_BITS = 18
# The bias of n digamma(n) at a mean count m is m E1(m). Subtracting these at the counts
# 0, 1, 2 and more leaves under 0.04 for m >= 1.
_COUNT_BIASES = np.array([0, 0.6, -0.2, 0])


class GridGains(NamedTuple):
    """``is_resolved`` marks the pairs to which finer cells would add only noise."""

    gains: ScaleGains
    is_resolved: Array


def measure_grid_gains(
    pairs: FeaturePairs, weights: WeightMoments | None
) -> GridGains | None:
    """Return the gains of pairs with an ordered feature, or None if no grid suits."""
    if not has_integer_weights(weights):
        return None
    pairs = pairs._replace(x=pairs.x.drop_unused_bits(), y=pairs.y.drop_unused_bits())
    row_count = int(weights.weight.sum()) if weights else pairs.x.codes.shape[1]
    finest = int(find_default_scale(row_count))
    result = _measure_grids(pairs, weights, row_count, finest)
    if result is None or (rest := np.flatnonzero(~result.is_resolved)).size == 0:
        return result
    finer = _measure_grids(pairs.restrict_pairs(rest), weights, row_count, finest - 1)
    if finer is not None:
        result.gains.set_histograms(rest, finer.gains)
        result.is_resolved[rest] = finer.is_resolved
    return result


def _measure_grids(
    pairs: FeaturePairs, weights: WeightMoments | None, row_count: int, finest: int
) -> GridGains | None:
    """Return the gains down to the scale ``finest``, which cannot be the sparse 0."""
    x, y, _ = pairs
    is_square = not (x.is_discrete or y.is_discrete)
    # The cells hold about as many rows as the last halves of an adaptive histogram.
    cell_count = row_count / (MIN_CELL_SIZE / 2 * 4**finest)
    if cell_count > _MAX_CELL_COUNT or not finest:
        return None
    if is_square:  # each bit quarters the cells, so round up a little
        bits = int(math.log(_MAX_EXCESS_CELLS * cell_count, 4))
    else:
        bits = int(math.log2(cell_count)) - (x if x.is_discrete else y).bits
    bits = min(bits, *(f.bits for f in (x, y) if not f.is_discrete))
    if bits < _MIN_BITS:
        return None
    coarse = pairs._replace(x=x.coarsen_bins(bits), y=y.coarsen_bins(bits))
    blocks = (
        _measure_levels(t.swapaxes(0, 1) if x.is_discrete else t, row_count, is_square)
        for t in count_table_blocks(coarse, weights)
    )
    total, total_variance, sparsity = np.concatenate(list(blocks), axis=1)
    is_sparse = sparsity[:, :-1] > CONFIG.max_grid_sparsity
    gain = np.where(is_sparse, 0, -np.diff(total) / row_count)
    variance = np.where(is_sparse, np.inf, -np.diff(total_variance) / row_count**2)
    gains = ScaleGains.create_zeros(len(gain))
    scales = slice(finest, finest + gain.shape[1])
    gains.variance[:, :finest] = np.inf
    gains.gain[:, scales], gains.variance[:, scales] = gain, variance
    return GridGains(gains, _find_resolved_pairs(gain, variance, row_count, is_square))


def _measure_levels(tables: Array, row_count: int, is_square: bool) -> Array:
    """Return ``_measure_level`` in the shape (3, pairs, scales), down to one cell.

    Axis 1 of ``tables`` is ordered, and axis 0 is too if ``is_square``.
    """
    bits = tables.shape[1].bit_length() - 1
    steps = [1] * bits if is_square else [2] * (bits // 2) + [1] * (bits % 2)
    levels = np.zeros((3, tables.shape[2], len(steps) + 1))
    parts = [tables, compute_margin(tables, 0), compute_margin(tables, 1)]
    for index, step in enumerate(steps):
        for level, values in zip(levels, _measure_level(parts, row_count), strict=True):
            level[:, index] = values
        parts[:2] = (merge_levels(part, 1, step) for part in parts[:2])
        parts[::2] = (merge_levels(part, 0, is_square) for part in parts[::2])
    return levels


def _measure_level(parts: list[Array], row_count: int) -> tuple[Array, Array, Array]:
    """Return each table's MI times ``row_count``, its null variance, and its sparsity.

    ``parts`` are the tables and their two margins. The sparsity is the mean, over the
    cells, of 1 / count that the margins imply.
    """
    tables, *margins = parts
    total = sum_cells(_compute_entropy_terms(tables))
    total += _compute_entropy_terms(np.array(row_count))
    degrees, sparsity = np.ones(1), np.full(1, row_count)
    for margin in margins:
        total -= sum_cells(_compute_entropy_terms(margin))
        level_count = np.count_nonzero(margin, axis=(0, 1))
        inverses = (margin > 0) / np.maximum(margin, 1)
        degrees = degrees * (level_count - 1)
        sparsity = sparsity * sum_cells(inverses) / level_count
    return total, degrees / 2 * (1 + sparsity), sparsity


def _compute_entropy_terms(counts: Array) -> Array:
    """Return an estimate of m ln(m) from each count, whose mean is m."""
    bits = int(counts.max()).bit_length()
    if bits <= _MAX_TABULATED_BITS:
        return np.asarray(_tabulate_entropy_terms(bits).take(counts))
    return _evaluate_entropy_terms(counts)


def _evaluate_entropy_terms(counts: Array) -> Array:
    biases = _COUNT_BIASES.take(counts, mode="clip")
    return np.asarray(counts * compute_digamma(counts) - biases)


@lru_cache
def _tabulate_entropy_terms(bits: int) -> Array:
    return _evaluate_entropy_terms(np.arange(1 << bits))


def _find_resolved_pairs(
    gain: Array, variance: Array, row_count: int, is_square: bool
) -> Array:
    """Return a mask from gains of shape (pairs, scales), the finest scale first."""
    finest = np.isinf(variance[:, 0]).astype(np.intp)  # one grid may be too sparse
    pairs = np.arange(len(gain))
    finest_gain, finest_variance = gain[pairs, finest], variance[pairs, finest]
    is_resolved = finest_gain <= CONFIG.significance * np.sqrt(finest_variance)
    if is_square and gain.shape[1] >= CONFIG.min_extrapolated_scales:
        # The rest of a smooth series is extrapolated within the sampling error.
        stderr = np.sqrt(-np.expm1(-2 * gain.sum(axis=1).clip(min=0)) / row_count)
        is_small = finest_gain < CONFIG.max_extrapolated_gain * stderr
        noise = np.sqrt(finest_variance + 2 * finest_gain.clip(min=0) / row_count)
        limit = CONFIG.max_smooth_ratio * gain[pairs, finest + 1]
        is_decaying = finest_gain < limit + noise
        is_resolved |= is_small & is_decaying
    return np.asarray(is_resolved & np.isfinite(finest_variance))
