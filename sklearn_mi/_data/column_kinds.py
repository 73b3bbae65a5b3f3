"""Choose whether a column of numbers is ordinal or nominal.

Both give lower bounds of the MI. An ordinal column pools neighboring values, and misses
codes whose order is arbitrary. A nominal one pools nothing, and misses measurements
with few rows at each value. The means of a probe, a function of the other variable, at
the column's levels tell which applies, by von Neumann's test of successive differences.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from .._stats.ranks import sort_rows, split_into_blocks
from .._typing import Array
from .code_collisions import find_colliding_codes
from .config import CONFIG
from .discreteness import has_few_levels
from .table import Table

_MAX_PROBED_COLUMNS = 16


def resolve_declared_columns(table: Table, is_partial: bool) -> Table:
    """Make the ``prefers_nominal`` columns nominal, unless they may be measurements.

    In a part of the data all become nominal, since other rows hold other values.
    """
    if not np.count_nonzero(table.prefers_nominal):
        return table
    is_nominal = table.prefers_nominal.copy()
    is_dense = table.count_stored_values() > CONFIG.max_sparse_density * table.n_rows
    for j in np.flatnonzero(is_nominal & is_dense & (not is_partial)).tolist():
        column = table.select_columns([j]).to_dense().values
        is_nominal[j] = not _may_be_measurement(column)
    return table.encode_as_nominal(is_nominal)


def _may_be_measurement(column: Array) -> bool:
    """Return whether the levels hold few rows each. Consecutive integers are IDs."""
    levels, counts = np.unique(column, return_counts=True)
    return bool(
        len(levels) > CONFIG.rows_per_level
        and counts.max() < (1 - CONFIG.max_sparse_density) * len(column)
        and len(column) - counts.max() < CONFIG.rows_per_level * (len(levels) - 1)
        and not (counts.max() == 1 and np.all(np.diff(levels) == 1))
    )


def compute_probes(table: Table) -> Array:
    """Return (2, n_columns, n_rows) standardized ranks, and their squares."""
    probes = np.empty((2, table.n_columns, table.n_rows), dtype=np.float32)
    np.subtract(table.compute_quantiles().T, 0.5, out=probes[0])
    np.square(probes[0], out=probes[1])
    probes -= probes.sum(axis=2, keepdims=True) / table.n_rows
    spreads = np.sqrt(np.vecdot(probes, probes)[..., None] / table.n_rows)
    probes /= np.where(spreads > 1e-6, spreads, np.inf)
    return probes


def find_ambiguous_columns(table: Table, n_unique: Array) -> Array:
    """Return a mask of the columns of numbers that may be codes."""
    is_tied = CONFIG.min_rows_per_code * n_unique <= table.n_rows
    is_ambiguous = is_tied & ~has_few_levels(n_unique, table.n_rows)
    return np.asarray((is_ambiguous | table.prefers_nominal) & ~table.is_nominal)


def may_hold_codes(table: Table) -> bool:
    """Return whether ``NominalColumnFinder`` has anything to test in a dense table."""
    if table.n_columns == 1 and (
        table.is_nominal[0]
        or table.levels.is_untied
        or has_few_levels(len(table.levels), table.n_rows)
    ):
        return bool(table.prefers_nominal[0])
    return any(find_ambiguous_columns(table, table.count_levels()))


def choose_nominal(table: Table, order: Array, starts: Array, probes: Array) -> Array:
    """Return an (n_variables, n_columns) mask: the column is nominal for that variable.

    ``order`` and ``starts`` are from ``sort_rows`` of the columns, and ``probes`` has
    shape (n_probes, n_variables, n_rows). A column is nominal if it is rough for any
    probe, or if it ``prefers_nominal`` and is smooth for none. A column whose order
    explains far more of another probe, as a price does of a size, stays ordinal. So
    does one that ``find_colliding_codes`` yields, if it is smooth for any probe.
    """
    width, row_count = order.shape
    first = np.flatnonzero(starts)
    offsets = first.searchsorted(np.arange(width) * row_count)
    sizes = np.diff(first, append=starts.size)
    inverses = np.reciprocal(sizes, dtype=np.float32)
    pair_sizes = np.reciprocal(inverses[1:] + inverses[:-1])
    pair_sizes[offsets[1:] - 1] = 0
    pair_counts = np.diff(offsets, append=len(first)) - 1
    # Rough levels exceed independence by half their limit or more: a quick screen.
    screen = pair_counts + CONFIG.nominal_z_score / 2 * np.sqrt(3 * pair_counts)
    is_rough, is_smooth = np.zeros((2, probes.shape[1], width), dtype=bool)
    rough_squares, smooth_squares = np.zeros((2, *is_rough.shape))
    for variable, probe, sums in _sum_probes_by_level(probes, order, first):
        steps = np.add.reduceat(np.diff(sums * inverses) ** 2 * pair_sizes, offsets)
        between = np.add.reduceat(sums**2 * inverses, offsets)
        rough_squares[variable] = rough_squares[variable].clip(min=steps - pair_counts)
        smooth_squares[variable] = smooth_squares[variable].clip(min=between - steps)
        if (tested := np.flatnonzero(steps > screen)).size:
            for j in tested[_is_rough(order[tested], starts[tested], probe)].tolist():
                is_rough[variable, j] |= _is_rough_between_runs(table, j, probe)
        if table.prefers_nominal.any():
            is_smooth[variable] |= _is_smooth(sums, sizes, first, row_count)
    is_rough &= rough_squares > CONFIG.min_rough_fraction * smooth_squares
    is_nominal: Array = is_rough | (table.prefers_nominal & ~is_smooth)
    for variable, j in find_colliding_codes(table, order, starts, probes, ~is_nominal):
        rows = np.flatnonzero(starts[j])
        runs = np.diff(rows, append=row_count), rows, row_count
        level_sums = np.add.reduceat(probes[:, variable, order[j]], rows, axis=1)
        is_nominal[variable, j] = not any(_is_smooth(s, *runs)[0] for s in level_sums)
    return is_nominal


def _sum_probes_by_level(
    probes: Array, order: Array, first: Array
) -> Iterator[tuple[int, Array, Array]]:
    """Yield each probe's variable, the probe, and its sum over each run of ties."""
    entries = np.ones(order.size), order.ravel(), np.append(first, order.size)
    indicators = sparse.csr_array(entries, shape=(len(first), order.shape[1]))
    flat = probes.reshape(-1, probes.shape[2])
    for block in split_into_blocks(len(first), len(flat)):
        sums = (indicators @ flat[block].T).T
        for index, probe_sums in enumerate(sums, block.start):
            yield index % probes.shape[1], flat[index], probe_sums


def _is_rough(order: Array, starts: Array, probe: Array) -> Array:
    """Test whether a probe's means differ between adjacent levels, beyond their noise.

    The differences must also be a large part of those between any two levels.
    """
    width, row_count = order.shape
    first = np.flatnonzero(starts)
    sizes, column = np.diff(first, append=starts.size), first // row_count
    # Only a level with ties shows its own noise.
    tied = np.flatnonzero(sizes > 1)
    counts, tied_column = sizes[tied], column[tied]
    pair_column = tied_column[1:]
    pair_sizes = (pair_column == tied_column[:-1]) / (1 / counts[1:] + 1 / counts[:-1])
    pair_counts = np.bincount(pair_column, pair_sizes > 0, width)
    other_counts = row_count - np.maximum.reduceat(
        sizes, column.searchsorted(range(width))
    )
    is_testable = (
        (pair_counts > CONFIG.min_evidence_count)
        & (other_counts > CONFIG.max_sparse_density * row_count)
        & (other_counts > 2 * np.bincount(column, sizes == 1, width))
    )
    ordered = probe.take(order).ravel().astype(float)
    means = np.add.reduceat(ordered, first)[tied] / counts
    noise = (np.add.reduceat(ordered**2, first)[tied] / counts - means**2) / (
        counts - 1
    )
    excess = np.diff(means) ** 2 - noise[1:] - noise[:-1]
    steps = np.bincount(pair_column, pair_sizes * excess, width)
    between = np.bincount(tied_column, counts * (means**2 - noise), width)
    # A step has a variance of 3, and more at small levels if the probe has heavy tails.
    kurtosis = max(np.mean(np.square(probe**2)) - 3, 0)
    variance = 3 * pair_counts + kurtosis * np.bincount(tied_column, 1 / counts, width)
    limit = np.maximum(
        CONFIG.nominal_z_score * np.sqrt(variance), CONFIG.min_rough_fraction * between
    )
    return np.asarray(is_testable & (steps > limit))


def _is_rough_between_runs(table: Table, index: int, probe: Array) -> bool:
    """Repeat ``_is_rough`` on one row of each run, if a column is constant in runs.

    Such rows are one subject, or one filled-in reading. They share more than the value,
    which would make any attribute of a subject seem to be a code.
    """
    column = table.select_columns([index]).to_dense().values[:, 0]
    steps = np.diff(column, prepend=np.nan)
    rows = np.flatnonzero(steps)
    counts = np.unique_counts(column).counts
    expected_count = len(column) - counts @ counts / len(column)  # of runs, if shuffled
    is_sorted = not (np.any(steps > 0) and np.any(steps < 0))
    if is_sorted or len(rows) > CONFIG.majority * expected_count:
        return True
    return bool(_is_rough(*sort_rows(column[None, rows]), probe[rows])[0])


def _is_smooth(sums: Array, sizes: Array, first: Array, row_count: int) -> Array:
    """Test a probe's sums by level for a serial correlation, and for a trend."""
    column, start = np.divmod(first, row_count)
    scores = sums / np.sqrt(sizes)
    products = scores[1:] * scores[:-1] * (column[1:] == column[:-1])
    serial, variance = (np.bincount(column[1:], p) for p in (products, products**2))
    ranks = (start + sizes / 2) / row_count - 0.5
    trend, spread = (np.bincount(column, ranks * v) for v in (sums, ranks * sizes))
    is_serial = serial > CONFIG.ordinal_z_score * np.sqrt(variance)
    return np.asarray(is_serial | (trend**2 > CONFIG.ordinal_z_score**2 * spread))


class NominalColumnFinder:
    """Finds the columns of numbers that act as codes against one ``other`` variable."""

    def __init__(self, other: Table) -> None:
        self._other = other

    @cached_property
    def _probes(self) -> Array:
        """(n_probes, 1, n_rows) probes of a bounded number of evenly spaced columns."""
        step = -(-self._other.n_columns // _MAX_PROBED_COLUMNS)
        other = self._other
        ranks, squares = compute_probes(
            other.select_columns(slice(None, None, step)) if step > 1 else other
        )
        # The square of a column with two values repeats it.
        is_new = (
            np.abs(np.vecdot(ranks, squares)) < 0.999 * other.n_rows
        ) & squares.any(axis=1)
        return np.vstack([ranks, squares[is_new]])[:, None]

    def find_in_sorted(
        self, table: Table, order: Array, starts: Array, n_unique: Array, columns: Array
    ) -> Array:
        """Return a mask of ascending ``columns``, given the table's ``sort_rows``."""
        is_nominal: Array = find_ambiguous_columns(table, n_unique)[columns]
        if (tested := columns[is_nominal]).size:
            if len(tested) < table.n_columns:
                table, order, starts = (
                    table.select_columns(tested),
                    order[tested],
                    starts[tested],
                )
            is_nominal[is_nominal] = choose_nominal(table, order, starts, self._probes)[
                0
            ]
        return is_nominal

    def find_columns(self, table: Table) -> Array:
        """Return a mask of the columns of a dense table."""
        masks = []
        for block in split_into_blocks(table.n_rows, table.n_columns):
            part = table.select_columns(block)
            order, starts = sort_rows(part.values.T)
            n_unique, columns = starts.sum(axis=1), np.arange(part.n_columns)
            masks.append(self.find_in_sorted(part, order, starts, n_unique, columns))
        return np.concatenate(masks)
