"""Score columns that are mostly one value, in time proportional to the other values.

By the chain rule, I(x; y) = I(x is stored; y) + P(stored) I(x; y | stored).
"""

import numpy as np
from scipy import sparse
from scipy.special import entr, gammainc, ndtr

from .._data.config import CONFIG as DATA_CONFIG
from .._data.discreteness import has_few_levels
from .._data.row_groups import encode_levels
from .._data.weights import WeightMoments, count_effective_rows
from .._stats.ranks import sort_rows
from .._typing import Array
from .binning import BinnedFeature, bin_quantiles, count_bits
from .config import CONFIG
from .dyadic import MIN_CELL_SIZE, DyadicHistogram
from .floors import compute_table_floor, compute_trend_floor
from .multiscale import ScaleGains, measure_scale_gains, shrink_scale_gains
from .regressions import compute_code_moments

# The fraction of stored values up to which this method is used.
MAX_DENSITY = DATA_CONFIG.max_sparse_density
_TARGET_BITS = 6  # limits the size of each column's table
_VALUE_BITS = 10


def count_table_cells(target: BinnedFeature) -> int:
    """Return the size of the table that each column needs, however few its values."""
    return 2 << target.coarsen_bins(_TARGET_BITS).bits


def pools_stored_values(
    level_count: Array | int, stored_count: Array | int, row_count: int
) -> Array:
    """Return whether a sparse column needs the chain rule, as X and as a target.

    Its stored values are too many, or too rare, for each to have a cell of its own.
    """
    is_repeated = (stored_count >= MIN_CELL_SIZE * (level_count - 1)) | (
        level_count < 3
    )
    return np.asarray(~(is_repeated & has_few_levels(level_count, row_count)))


def score_sparse(
    matrix: sparse.csc_array,
    is_nominal: Array,
    target: BinnedFeature,
    min_scale: int,
    weights: WeightMoments | None,
) -> Array:
    """Return the MI of each column of ``matrix``, (rows, columns), with ``target``."""
    width, rows = matrix.shape[1], matrix.indices
    column = _list_stored_columns(matrix)
    histogram, density = _count_presence(column, rows, width, target, weights)
    entropy = entr(density) + entr(1 - density)
    gains, presence_mi = _estimate_mi(histogram, min_scale)
    scores: Array = np.minimum(presence_mi, entropy)
    row_count = count_effective_rows(*weights) if weights else matrix.shape[0]
    if target.is_discrete:
        floor = compute_table_floor(gains, row_count)
    else:
        correlation = _correlate_presence(column, rows, density, target, weights)
        floor = compute_trend_floor(correlation, row_count, min_scale)
    levels, quantiles = _rank_stored_values(matrix.data, column, matrix.indptr)
    is_varying = np.bincount(column, levels, width) > 0
    for is_discrete in (False, True):
        mask = is_varying & (is_nominal == is_discrete)
        entries = np.flatnonzero(mask[column])
        if not entries.size:
            continue
        if is_discrete:
            codes, bits = levels[entries], int(count_bits(levels.max() + 1))
        else:
            codes, bits = bin_quantiles(quantiles[entries], _VALUE_BITS), _VALUE_BITS
        histogram = DyadicHistogram(
            [BinnedFeature(codes[None], bits, is_discrete)],
            [target._replace(codes=target.codes[:, rows[entries]])],
            weights and WeightMoments(*(moment[rows[entries]] for moment in weights)),
            (mask.cumsum() - 1)[column[entries]],
            int(mask.sum()),
        )
        scores[mask] += density[mask] * _estimate_mi(histogram, min_scale)[1]
    return np.asarray(scores.clip(min=floor.clip(max=entropy)))


def find_overlaps(matrix: sparse.csc_array, target: sparse.csc_array) -> Array:
    """Return a mask of the columns that share too many stored rows with ``target``."""
    row_count, width = matrix.shape
    is_shared = np.isin(matrix.indices, target.indices, kind="table")
    counts = np.bincount(_list_stored_columns(matrix), is_shared, width)
    expected = np.diff(matrix.indptr) * (target.nnz / row_count)
    # The upper tail of the Poisson distribution.
    return np.asarray(gammainc(counts, expected) < ndtr(-CONFIG.significance))


def count_sparse_levels(matrix: sparse.csc_array) -> Array:
    """Return the number of values of each column, with the one that is not stored."""
    column, counts = _list_stored_columns(matrix), np.ones(matrix.shape[1], np.intp)
    levels, _ = _rank_stored_values(matrix.data, column, matrix.indptr)
    np.maximum.at(counts, column, levels + 2)
    return counts


def encode_sparse_levels(matrix: sparse.csc_array) -> BinnedFeature:
    """Return each row's level number. The value that is not stored is ranked as 0."""
    column, is_below = _list_stored_columns(matrix), matrix.data <= 0
    levels, _ = _rank_stored_values(matrix.data, column, matrix.indptr)
    absent_codes = np.zeros(matrix.shape[1], np.intp)
    np.maximum.at(absent_codes, column, (levels + 1) * is_below)
    codes = absent_codes[:, None].repeat(matrix.shape[0], axis=1)
    codes[column, matrix.indices] = levels + ~is_below
    return BinnedFeature(codes, int(count_bits(levels.max() + 2)), True)


def _list_stored_columns(matrix: sparse.csc_array) -> Array:
    """Return the column index of each stored value."""
    return np.arange(matrix.shape[1]).repeat(np.diff(matrix.indptr))


def _estimate_mi(
    histogram: DyadicHistogram, min_scale: int
) -> tuple[ScaleGains, Array]:
    gains = measure_scale_gains(histogram, min_scale=min_scale, is_exhaustive=True)
    return gains, shrink_scale_gains(gains, histogram.n_ordered).value


def _correlate_presence(
    column: Array,
    rows: Array,
    density: Array,
    target: BinnedFeature,
    weights: WeightMoments | None,
) -> Array:
    """Return ``correlate_pairs`` of (is stored, target), from the stored rows alone."""
    weight = weights.weight if weights else np.ones(target.codes.shape[1])
    mean, variance = compute_code_moments(target, weight)
    deviations = (target.codes[0, rows] - mean) * weight[rows] / weight.sum()
    covariance = np.bincount(column, deviations, len(density))
    presence_variance = (density * (1 - density)).clip(min=1e-9)
    return np.asarray(covariance / np.sqrt(presence_variance * variance))


def _count_presence(
    column: Array,
    rows: Array,
    width: int,
    target: BinnedFeature,
    weights: WeightMoments | None,
) -> tuple[DyadicHistogram, Array]:
    """Return the histograms of (is stored, target), and each column's weighted density.

    ``column`` and ``rows`` index the stored values of a matrix of ``width`` columns.
    """
    coarse = target.coarsen_bins(_TARGET_BITS)
    codes, size = coarse.codes[0], 2**coarse.bits
    keys = column * size + codes[rows]
    tables = []  # of shape (columns, 2, size), for each moment of the weights
    for moment in weights or [None]:
        values = None if moment is None else moment[rows]
        stored = np.bincount(keys, values, width * size).reshape(width, size)
        absent = np.bincount(codes, moment, size) - stored
        absent[absent < 1e-9 * stored] = 0  # rounding error of fractional weights
        tables.append(np.stack([absent, stored], axis=1))
    index, is_stored, code = occupied = np.nonzero(tables[0])
    x = BinnedFeature(is_stored[None], 1, True)
    y = BinnedFeature(code[None], coarse.bits, target.is_discrete)
    moments = WeightMoments(tables[0][occupied], tables[-1][occupied])
    histogram = DyadicHistogram([x], [y], moments, index, width)
    return histogram, (tables[0][:, 1].sum(axis=1) / histogram.totals.weight).clip(0, 1)


def _rank_stored_values(
    data: Array, column: Array, indptr: Array
) -> tuple[Array, Array]:
    """Return each stored value's level number and mid-quantile within its column."""
    levels, quantiles = np.zeros(len(data), dtype=np.intp), np.zeros(len(data))
    if len(data):
        # Sort by column, and within it by the rank of the value among all values.
        keys = column * len(data) + encode_levels(data)
        (order,), (starts,) = sort_rows(keys[None])
        run, first = starts.cumsum() - 1, np.flatnonzero(starts)
        stop: Array = np.append(first[1:], len(data))
        mid_rank = (first + stop)[run] / 2
        levels[order] = run - run[indptr[column]]
        quantiles[order] = (mid_rank - indptr[column]) / np.diff(indptr)[column]
    return levels, quantiles
