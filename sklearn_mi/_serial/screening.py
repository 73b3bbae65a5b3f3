"""Which columns of a table can make the rows of a pair dependent."""

import numpy as np

from .._data.sample import Sample
from .._data.table import Table
from .._stats.ranks import copy_in_tiles, split_into_blocks
from .._typing import Array
from .autocorrelation import is_autocorrelated, screen_columns
from .dependence import is_order_tested
from .series import Series


def find_serial_columns(sample: Sample, table: Table) -> Array:
    """Return a mask of the autocorrelated columns of one of a sample's dense tables.

    Without groups or a block size, only a pair of two such columns has a design effect.
    """
    mask = np.zeros(table.n_columns, dtype=bool)
    if not is_order_tested(sample):
        return mask
    for block in split_into_blocks(table.n_rows, table.n_columns):
        mask[block] = screen_columns(copy_in_tiles(table.values[:, block].T).T)
    suspects = np.flatnonzero(mask)
    for block in split_into_blocks(table.n_rows, len(suspects)):
        series = Series.from_table(table.select_columns(suspects[block]), slice(None))
        mask[suspects[block]] = is_autocorrelated(series.features).any(axis=1)
    return mask
