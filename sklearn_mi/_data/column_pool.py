"""Bound the number of columns that a feature search examines."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import issparse

from .._typing import Array
from .duplicate_columns import find_duplicate_columns
from .table import Table

MAX_POOL_SIZE = 2000
# A search converts each sparse column to a dense one, whose cost is its row count.
_MAX_SPARSE_POOL_CELLS = 20_000_000
# Standard errors. The best of 100,000 unrelated sparse columns reaches about 4.
_INFORMATIVE_Z_SCORE = 5
# The most columns that are checked for duplicates, for each requested column.
_MAX_CHECKED_RATIO = 10


def find_informative_columns(scores: Array, stderr: Array) -> Array:
    """Return a mask of the ``scores`` that are clearly above 0."""
    return np.asarray(scores > _INFORMATIVE_Z_SCORE * stderr)


def choose_column_pool(
    table: Table,
    scores: Array,
    stderr: Array,
    covariates: Sequence[int] = (),
    requested_count: int | None = None,
    max_size: int = MAX_POOL_SIZE,
) -> Array:
    """Return the ascending indices of the ``covariates`` and of the best ``scores``.

    The pool has ``max_size`` columns besides the covariates. For a sparse ``table`` it
    is also bounded by its number of dense cells, but keeps the informative columns. It
    grows past both bounds to hold ``requested_count`` columns that are not duplicates.
    """
    is_informative = find_informative_columns(scores, stderr)
    ranking = np.lexsort((-scores, ~is_informative))
    required = np.array(covariates, dtype=np.intp)
    ranking = np.append(required, ranking[~np.isin(ranking, required)])
    size = max_size
    if issparse(table.values):
        cell_limit = max(1, _MAX_SPARSE_POOL_CELLS // table.n_rows)
        size = min(size, max(cell_limit, int(is_informative.sum())))
    size += len(required)
    if requested_count and size < min(
        len(scores), requested_count * _MAX_CHECKED_RATIO
    ):
        checked = ranking[: requested_count * _MAX_CHECKED_RATIO]
        size = max(size, _count_required_columns(table, checked, requested_count))
    return np.sort(ranking[:size])


def _count_required_columns(table: Table, ranking: Array, distinct_count: int) -> int:
    """Return the length of the prefix of ``ranking`` with that many non-duplicates."""
    distinct = ranking[:0]
    for position, column in enumerate(ranking.tolist()):
        if len(distinct) == distinct_count:
            return position
        if not find_duplicate_columns(table, column, distinct).size:
            distinct = np.append(distinct, column)
    return len(ranking)
