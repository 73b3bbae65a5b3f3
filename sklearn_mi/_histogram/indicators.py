"""Count narrow columns against many features, by a sparse product.

Each row becomes a byte for each nonzero level of each column. A table is then a sum of
whole rows, which takes a third of the time of ``bincount``.
"""

import numpy as np
from scipy import sparse

from .._stats.ranks import split_into_blocks
from .._typing import Array
from .binning import BinnedFeature

_ROWS_PER_SUM = 255  # the most that a byte can count
_TILE_LENGTH = 256


class LevelIndicators:
    """The indicators of a discrete feature, which take ``2**bits - 1`` bytes a code."""

    def __init__(self, feature: BinnedFeature) -> None:
        self.column_count, row_count = feature.codes.shape
        # An even width, since the product is fastest in words of two bytes.
        shape = row_count, 2**feature.bits - 1, self.column_count + 1 & ~1
        self.indicators = np.zeros(shape, dtype=np.uint8)
        step = max(_TILE_LENGTH, _TILE_LENGTH**2 // self.column_count)
        for rows in split_into_blocks(1, row_count, step):
            codes = feature.codes[:, rows].T.copy()
            for level in range(1, 2**feature.bits):
                self.indicators[rows, level - 1, : self.column_count] = codes == level

    def count_tables(self, selector: RowSelector) -> Array:
        """Return tables of the shape (y levels, x levels, y columns, x columns)."""
        row_count, *shape = self.indicators.shape
        sums = selector.matrix @ self.indicators.reshape(row_count, -1).view(np.uint16)
        sums = sums.view(np.uint8).reshape(-1, *selector.totals.shape, *shape)
        counts = sums.sum(axis=0, dtype=selector.totals.dtype)[..., : self.column_count]
        rest = selector.totals[..., None] - counts.sum(axis=2, dtype=counts.dtype)
        return np.concatenate([rest[:, :, None], counts], axis=2).transpose(1, 2, 0, 3)


class RowSelector:
    """A matrix that sums the rows of each level of each column of a feature."""

    def __init__(self, feature: BinnedFeature) -> None:
        column_count, row_count = feature.codes.shape
        size = column_count << feature.bits
        levels = feature.codes.T + (np.arange(column_count) << feature.bits)
        totals = np.bincount(levels.ravel(), minlength=size).reshape(column_count, -1)
        self.totals = totals.astype(np.min_scalar_type(row_count))
        groups = levels + (np.arange(row_count) // _ROWS_PER_SUM * size)[:, None]
        indptr = np.arange(row_count + 1) * column_count
        self.matrix = sparse.csc_array(
            (np.ones(groups.size, dtype=np.uint16), groups.ravel(), indptr),
            shape=(-(-row_count // _ROWS_PER_SUM) * size, row_count),
        )
