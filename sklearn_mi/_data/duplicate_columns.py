"""Find the columns that duplicate a given column.

Two columns are duplicates if one relabels the levels of the other, or if they have the
same or the reverse order, up to rounding. The order is compared by Spearman's
correlation over the distinct pairs of values, so that a shared point mass, such as the
zeros of two zero-inflated columns, counts as one row.
"""

import numpy as np

from .._stats.ranks import compute_quantiles, sort_rows
from .._typing import Array
from .config import CONFIG
from .table import Table

# Limits on 1 - |Spearman's correlation|: in general, and if no two rows are discordant.
# Gaussian noise of 5% of the standard deviation gives 1.4e-3, with discordant rows.
_MAX_RANK_DISTANCE, _MAX_CONCORDANT_RANK_DISTANCE = 1e-4, 1e-3
# With no more levels, merging two of them exceeds both limits.
_MAX_EXACT_LEVELS = 12
# The screen compares pairs of rows, in two rounds. Their levels are this fraction of
# all levels apart, which is 7 standard deviations at ``_MAX_RANK_DISTANCE``.
_SCREEN_PAIR_COUNTS, _SCREEN_LEVEL_GAP = (8, 48), 1 / 24
_SAMPLED_ROWS = 1024
# Additive recurrences, which spread any number of points evenly over the unit cube.
_SCREEN_FRACTIONS = np.sqrt([[2], [3], [5]]) * np.arange(_SCREEN_PAIR_COUNTS[-1]) % 1


def find_duplicate_columns(
    table: Table,
    column: int,
    candidates: Array | None = None,
    allows_noise: bool = True,
) -> Array:
    """Return the indices of the other columns that duplicate ``column``.

    ``table`` is dense or sparse. ``candidates`` are the indices to check, by default
    all. Without ``allows_noise``, no two rows may be discordant.

    The cost is at most one sort of ``column``, a few rows of each candidate, and a sort
    of each candidate that agrees with ``column`` on those rows.
    """
    indices = np.arange(table.n_columns) if candidates is None else candidates
    indices = _screen_candidates(table, column, indices[indices != column])
    pairs = (table.select_columns([column, j]).to_dense() for j in indices.tolist())
    return indices[
        np.fromiter(
            (_is_duplicate_pair(pair, allows_noise) for pair in pairs), dtype=bool
        )
    ]


def _screen_candidates(table: Table, column: int, candidates: Array) -> Array:
    """Return the ``candidates`` that agree with ``column`` on a few pairs of rows."""
    if not candidates.size:
        return candidates
    values, step = _read_screened_values(table, column)
    unequal_rows, tied_rows, level_count = _choose_row_pairs(values)
    signs = np.sign(np.subtract(*values[unequal_rows]))[:, None]
    unequal_rows = step * unequal_rows
    for count in _SCREEN_PAIR_COUNTS:
        first, second = _read_cells(table, unequal_rows[:, :count], candidates)
        is_equal = _compare_values(first, second)
        is_relabeled = ~is_equal.any(axis=0)
        if tied_rows.size:
            tied_values = _read_cells(table, tied_rows[:, :count], candidates)
            is_relabeled &= _compare_values(*tied_values).all(axis=0)
        else:
            is_relabeled &= table.is_nominal[candidates] & table.is_nominal[column]
        products = (first - second) * signs[:count]
        is_monotone = ~((products > 0).any(axis=0) & (products < 0).any(axis=0))
        is_monotone &= 2 * is_equal.sum(axis=0) < count
        is_monotone &= level_count > _MAX_EXACT_LEVELS
        candidates = candidates[is_relabeled | is_monotone]
        if not candidates.size:
            break
    return candidates


def _read_screened_values(table: Table, column: int) -> tuple[Array, int]:
    """Return a column's values at every ``step``-th row, and that step.

    Measurements relabel nothing, and a sample of them has pairs as far apart as all do.
    """
    step = table.n_rows // _SAMPLED_ROWS
    if step > 1 and isinstance(table.values, np.ndarray):
        values: Array = table.values[::step, column]
        if np.diff(np.sort(values)).min() > 0 and np.any(values % 1):
            return values, step
    return table.select_columns([column]).to_dense().values[:, 0], 1


def _choose_row_pairs(values: Array) -> tuple[Array, Array, int]:
    """Return pairs of rows with unequal and with tied ``values``, and the level count.

    Both arrays have the shape (2, pairs), and are empty if there are no such rows.
    """
    (order,), (is_start,) = sort_rows(values[None])
    starts = np.flatnonzero(is_start)
    sizes = np.diff(starts, append=len(values))

    def choose_rows(levels: Array) -> Array:
        offsets = (_SCREEN_FRACTIONS[1:] * sizes[levels]).astype(np.intp)
        return np.asarray(order[starts[levels] + offsets])

    def choose_levels(level_count: int) -> Array:
        return np.asarray(_SCREEN_FRACTIONS[0] * level_count, dtype=np.intp)

    unequal_rows: Array = np.empty((2, 0), dtype=np.intp)
    tied_rows = unequal_rows
    if len(starts) > 1:
        gap = int(np.ceil(_SCREEN_LEVEL_GAP * len(starts)))
        lower_levels = choose_levels(len(starts) - gap)
        unequal_rows = choose_rows(np.stack([lower_levels, lower_levels + gap]))
    if (tied_levels := np.flatnonzero(sizes > 1)).size:
        tied_rows = choose_rows(tied_levels[choose_levels(len(tied_levels))])
    elif len(starts) <= _MAX_EXACT_LEVELS:
        tied_rows = np.zeros((2, 1), dtype=np.intp)  # too few rows to screen
    return unequal_rows, tied_rows, len(starts)


def _read_cells(table: Table, rows: Array, columns: Array) -> Array:
    """Return the values at ``rows``, in the shape (*rows.shape, len(columns))."""
    if isinstance(table.values, np.ndarray):
        if 2 * len(columns) > table.n_columns:  # whole rows are read faster
            return np.asarray(table.values[rows].take(columns, axis=-1))
        return np.asarray(table.values[rows[..., None], columns])
    cells = table.values[:, columns][rows.ravel()].toarray()
    return np.asarray(cells).reshape(*rows.shape, len(columns))


def _compare_values(first: Array, second: Array) -> Array:
    """Return a mask of the equal items, where NaN equals NaN."""
    return np.asarray((first == second) | (np.isnan(first) & np.isnan(second)))


def _is_duplicate_pair(pair: Table, allows_noise: bool) -> bool:
    """Return whether the two columns of a dense table are duplicates, on all rows."""
    levels, codes = zip(
        *(np.unique(values, return_inverse=True) for values in pair.values.T),
        strict=True,
    )
    keys, counts = np.unique(codes[0] * len(levels[1]) + codes[1], return_counts=True)
    first, second = np.divmod(keys, len(levels[1]))
    distinct = np.stack([levels[0][first], levels[1][second]])
    is_bijective = len(keys) == len(levels[0]) == len(levels[1])
    if is_bijective and _are_labels(distinct, counts, pair.is_nominal):
        return True
    is_missing = np.isnan(distinct)
    if pair.is_nominal.any() or not np.array_equal(*is_missing):
        return False
    return _have_same_order(distinct[:, ~is_missing[0]], allows_noise)


def _are_labels(levels: Array, counts: Array, is_nominal: Array) -> bool:
    """Return whether two columns' matching ``levels``, (2, levels), are labels.

    Measurements match too if no value repeats, or if both describe the same subjects.
    ``counts`` holds the number of rows at each level.
    """
    if is_nominal.all() or len(counts) <= 2:
        return True
    if counts.sum() - counts.max() < CONFIG.min_rows_per_code * (len(counts) - 1):
        return False
    if len(counts) <= CONFIG.rows_per_level:
        return True
    is_whole = _compare_values(levels, np.rint(levels)).all(axis=1)
    spans = np.nanmax(levels, axis=1) - np.nanmin(levels, axis=1)
    is_code = is_nominal | (CONFIG.majority * spans < len(counts))
    return bool((is_whole | is_nominal).all() and is_code.any())


def _have_same_order(values: Array, allows_noise: bool) -> bool:
    """Return whether two rows of ``values`` have nearly equal or reversed ranks."""
    if not values.size or not np.ptp(values, axis=1).all():
        return False
    first, second = compute_quantiles(values.T).T
    correlation = np.corrcoef(first, second)[0, 1]
    second = second * np.sign(correlation)
    is_concordant = np.all(np.diff(second[np.lexsort((second, first))]) >= 0)
    limit = _MAX_CONCORDANT_RANK_DISTANCE if is_concordant else _MAX_RANK_DISTANCE
    return bool((is_concordant or allows_noise) and 1 - abs(correlation) < limit)
