"""Reduce the columns of distinct rows to a bounded number of coded variables."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._stats.entropy import compute_entropy
from .._stats.hashing import hash_rows
from .._stats.levels import Levels
from .._stats.ranks import count_levels
from .._typing import Array
from .config import CONFIG
from .encoding import ColumnEncoding
from .table import Table

# So many binary variables already separate any number of rows that fits in memory.
_MAX_VARIABLES = 64
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """One variable, as the level of each distinct row.

    ``lattice_counts`` is, for numbers, how many rows a lattice point near each level
    holds on average, up to 1. ``is_enumerated`` marks labels, whole days, and
    integers that leave few gaps: values that recur by their nature. ``is_code`` marks
    integers that were not rounded to a coarser step, and so may be identifiers.
    """

    codes: Array
    lattice_counts: Array | float = 0.0
    is_label: bool = False
    is_enumerated: bool = False
    is_date: bool = False
    is_code: bool = False

    @cached_property
    def level_counts(self) -> Array:
        return np.bincount(self.codes)

    @cached_property
    def other_row_counts(self) -> Array:
        """How many other rows are expected to share each level with a row.

        A value that no other row has may still recur, like the values around it.
        """
        counts = self.level_counts
        tied_fraction = np.count_nonzero(counts > 1) / len(counts)
        others: Array = (counts - 1).clip(min=tied_fraction)
        return np.asarray(others.clip(min=self.lattice_counts))

    @cached_property
    def resolution_key(self) -> tuple[int, bool, float]:
        lattice_count = float(np.mean(self.lattice_counts))
        return -len(self.level_counts), self.is_label, lattice_count

    @property
    def is_key(self) -> bool:
        """Whether the column alone tells nearly all distinct rows apart."""
        return len(self.level_counts) >= CONFIG.majority * len(self.codes)

    @property
    def is_integer_key(self) -> bool:
        return self.is_code and self.is_key


def count_keys(columns: list[ColumnProfile]) -> float:
    """Return the columns' summed entropy, in units of what identifies one row."""
    return sum(
        compute_entropy(c.level_counts) / math.log(len(c.codes)) for c in columns
    )


def sort_by_resolution(columns: list[ColumnProfile]) -> list[ColumnProfile]:
    """Return the columns by descending number of levels, then by lattice step."""
    return sorted(columns, key=lambda column: column.resolution_key)


def profile_columns(table: Table) -> list[ColumnProfile]:
    """Return the variables of a dense or sparse table, with the same result for both.

    Columns that are mostly zero are read along the row: the k-th nonzero entry is one
    variable. That turns a one-hot block back into its category.
    """
    if table.is_dense_column and len(table.levels) > 2:
        return [_profile_column(table)]
    max_count = CONFIG.max_sparse_density * table.n_rows
    is_sparse = table.count_stored_values() <= max_count
    is_sparse &= np.count_nonzero(is_sparse) > 1  # a single column keeps its lattice
    dense = table.select_columns(np.flatnonzero(~is_sparse)).to_dense()
    n_unique = count_levels(dense.values)
    # Standardized indicators have no zeros: their rarer value stands for a 1.
    binary = np.nan_to_num(dense.values[:, n_unique == 2], nan=np.inf)
    indicators = (binary != binary[:1]) ^ ((binary != binary[:1]).mean(axis=0) > 0.5)
    is_rare = indicators.sum(axis=0) <= max_count
    n_unique[np.flatnonzero(n_unique == 2)[is_rare]] = 1
    kept = np.argsort(-n_unique, kind="stable")[:_MAX_VARIABLES]
    profiles = [
        _profile_column(dense.select_columns([j])) for j in kept[n_unique[kept] > 1]
    ]
    # A column with the ranks of another adds nothing.
    profiles = list({p.codes.tobytes(): p for p in profiles[::-1]}.values())[::-1]
    if is_sparse.any() or is_rare.any():
        blocks = table.values[:, np.flatnonzero(is_sparse)], indicators[:, is_rare]
        matrix = sparse.hstack([sparse.csc_array(b, dtype=float) for b in blocks])
        profiles += _profile_entries(sparse.csr_array(matrix))
    return profiles


def _profile_column(table: Table) -> ColumnProfile:
    levels = table.levels
    if table.is_nominal[0]:
        return ColumnProfile(levels.codes, is_label=True, is_enumerated=True)
    gaps, is_enumerated, is_date, is_code = describe_spacing(levels, table.encodings[0])
    # A monotone map changes the gaps of a lattice smoothly. Random gaps are rough.
    is_smooth = np.abs(np.diff(np.log(gaps), 2)) < CONFIG.lattice_tolerance
    is_lattice = 2 * np.count_nonzero(is_smooth) > len(is_smooth)
    steps = np.ones_like(gaps) if is_lattice else gaps / gaps.min(initial=np.inf)
    lattice_counts: Array | float = 0.0
    if not _is_off_lattice(steps, levels):
        lattice_counts = _count_lattice_rows(steps, levels.counts)
    return ColumnProfile(
        levels.codes, lattice_counts, False, is_enumerated, is_date, is_code
    )


def _is_off_lattice(steps: Array, levels: Levels) -> bool:
    """Return whether few untied values have gaps that the least gap does not divide.

    The least of few random gaps is wide. As a lattice step, it would explain as many
    repeated rows as a bootstrap resample has.
    """
    if not levels.is_untied or len(levels) >= CONFIG.min_continuous_rows:
        return False
    return not np.allclose(steps, steps.round(), rtol=1e-3)


class Spacing(NamedTuple):
    """The ``gaps`` between the levels of numbers, and flags of ``ColumnProfile``."""

    gaps: Array
    is_enumerated: bool
    is_date: bool
    is_code: bool


def describe_spacing(levels: Levels, encoding: ColumnEncoding) -> Spacing:
    values = levels.values[: len(levels) - levels.has_missing].astype(float)
    gaps = values[1:] - values[:-1]
    has_origin = isinstance(encoding.origin, np.datetime64)
    is_date = has_origin and not np.count_nonzero(gaps % _SECONDS_PER_DAY)
    is_code = not np.count_nonzero(values % 1) and bool(
        np.gcd.reduce(np.minimum(gaps, 2**53).astype(np.int64)) == 1
    )
    is_dense = bool(np.count_nonzero(gaps == 1) >= CONFIG.majority * len(gaps))
    return Spacing(gaps, is_date or (is_code and is_dense), is_date, is_code)


def _count_lattice_rows(steps: Array, level_counts: Array) -> Array:
    """Spread the rows of nearby levels over the lattice points that they span.

    ``steps`` are the gaps between levels in lattice points. A missing value gets 0.
    """
    index, reach = np.arange(len(steps) + 1), CONFIG.lattice_window
    low, high = np.maximum(index - reach, 0), np.minimum(index + reach, len(steps))
    totals = np.cumulative_sum(level_counts, include_initial=True)
    positions = np.cumulative_sum(steps.clip(max=1e9), include_initial=True)
    other_rows = totals[high + 1] - totals[low] - level_counts[index]
    counts = np.zeros(len(level_counts))
    counts[index] = other_rows / (positions[high] - positions[low]).clip(min=1)
    return counts.clip(max=1)


def _profile_entries(matrix: sparse.csr_array) -> list[ColumnProfile]:
    """Return a variable for the first stored entry of each row, the second, ..."""
    matrix.sort_indices()
    lengths = np.diff(matrix.indptr)
    entries = hash_rows(np.c_[matrix.indices, matrix.data])
    is_one_hot = lengths.max() < CONFIG.wide_row_keys and len(
        np.unique(entries)
    ) == len(np.unique(matrix.indices))
    profiles = []
    for position in range(min(lengths.max(), _MAX_VARIABLES)):
        keys = np.zeros(len(lengths), dtype=np.uint64)
        rows = np.flatnonzero(lengths > position)
        keys[rows] = entries[matrix.indptr[rows] + position]
        codes = np.unique(keys, return_inverse=True)[1]
        profiles.append(ColumnProfile(codes, is_label=True, is_enumerated=is_one_hot))
    return profiles
