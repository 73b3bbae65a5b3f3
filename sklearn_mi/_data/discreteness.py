"""The rules for treating a column of numbers as discrete, by its number of levels."""

import numpy as np

from .._typing import Array
from .config import CONFIG
from .table import Table


def has_few_levels(n_unique: Array | int, row_count: float) -> Array:
    """Return whether each level has enough rows for its own cell, like a category."""
    limit = CONFIG.rows_per_level
    return np.asarray(n_unique <= max(2, min(row_count / limit, limit)))


def has_repeated_levels(n_unique: Array | int, row_count: float) -> Array:
    """Return whether the levels are few enough to be classes: at most 2 sqrt(n)."""
    return np.asarray(n_unique <= max(2, min(2 * row_count**0.5, row_count / 4)))


def count_continuous_columns(table: Table) -> int:
    """Return the number of columns that ``find_discrete_columns`` does not mark."""
    if table.n_columns == 1:
        is_nominal, level_count = table.is_nominal[0], len(table.levels)
        return int(not (is_nominal or has_repeated_levels(level_count, table.n_rows)))
    return table.n_columns - int(np.count_nonzero(find_discrete_columns(table)))


def find_discrete_columns(table: Table) -> Array:
    """Return a mask of the dense columns that are nominal or have repeated levels."""
    n_unique = table.count_levels()
    return np.asarray(table.is_nominal | has_repeated_levels(n_unique, table.n_rows))
