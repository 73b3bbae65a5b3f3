"""Group identical rows, in time linear in the stored values."""

import numpy as np
from scipy import sparse

from .._stats.hashing import hash_rows, mix_hash_bits
from .._stats.levels import Levels
from .._stats.ranks import sort_rows, unsort_rows
from .._typing import Array
from .table import Table

_FIRST_BLOCK_WIDTH = 8
_FEW_ROWS = 4096  # on which the number of NumPy calls decides the time


def group_identical_rows(x: Table, y: Table) -> Array | None:
    """Return a group index in ``range(group_count)`` for each row, or None.

    Groups are numbered by hash, unless they are too few to subsample. None means that
    all rows differ. Columns are read in blocks of growing width, and only for rows that
    still tie, so most tables are cleared after a few columns.
    """
    if any(_has_unique_first_column(table) for table in (y, x)):
        return None
    if x.n_rows <= _FEW_ROWS and x.is_dense_column and y.is_dense_column:
        cells = find_cells(x, y)
        return None if cells.is_untied else cells.codes
    hashes: Array = np.zeros(x.n_rows, dtype=np.uint64)
    tied: Array | slice = slice(None)
    for values in (y.values,) if x is y else (y.values, x.values):
        if sparse.issparse(values):
            hashes = mix_hash_bits(hashes) + _hash_sparse_rows(values)
            continue
        start, width = 0, _FIRST_BLOCK_WIDTH
        while start < values.shape[1]:
            if start:
                groups = _encode_hashes(hashes)
                if not (tied := np.flatnonzero(np.bincount(groups)[groups] > 1)).size:
                    return None
            block = values[:, start : start + width][tied]
            hashes[tied] = mix_hash_bits(hashes[tied]) + hash_rows(block)
            start, width = start + width, 4 * width
    groups = _encode_hashes(hashes)
    return groups if groups.max() + 1 < len(groups) else None


def find_cells(x: Table, y: Table) -> Levels:
    """Return the levels of the pairs of values of two dense columns."""
    return Levels(x.levels.codes * len(y.levels) + y.levels.codes)


def _encode_hashes(hashes: Array) -> Array:
    return encode_levels(hashes >> np.uint64(11))  # 53 bits are exact in a float


def encode_levels(column: Array) -> Array:
    """Return each value's dense rank, faster than np.unique. NaN has the last."""
    if len(column) <= _FEW_ROWS:
        return Levels(column).codes
    order, starts = sort_rows(column[None])
    return unsort_rows(starts.cumsum(axis=1) - 1, order).ravel()


def _has_unique_first_column(table: Table) -> bool:
    if table.is_nominal[0] or sparse.issparse(table.values):
        return False
    return (
        table if table.n_columns == 1 else table.select_columns([0])
    ).levels.is_untied


def _hash_sparse_rows(matrix: sparse.csc_array) -> Array:
    columns = np.arange(matrix.shape[1]).repeat(np.diff(matrix.indptr))
    hashes = np.zeros(matrix.shape[0], dtype=np.uint64)
    np.add.at(hashes, matrix.indices, hash_rows(np.c_[columns, matrix.data]))
    return hashes
