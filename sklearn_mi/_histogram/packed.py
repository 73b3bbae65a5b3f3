"""Sort continuous columns with the labels of their rows, in 32-bit keys.

A key is a value in fixed point, followed by the row's label. Sorting such keys takes
half the time of an argsort, and leaves the labels in the column's order. The few rows
whose values round to the same key are then sorted exactly, so the result depends only
on ranks.
"""

from itertools import product

import numpy as np

from .._stats.ranks import (
    TEMPORARY_CELLS,
    convert_to_slice,
    limit_ufunc_buffer,
    split_into_blocks,
)
from .._typing import Array
from .binning import BinnedFeature, bin_ranks

_SAMPLED_ROWS = 128  # that give each column's range, and reveal frequent ties
_MIN_ROWS = 4 * _SAMPLED_ROWS
_MAX_LABEL_BITS = 8
# Rows times label codes. Up to this, about 1% of a normal column's keys collide.
_MAX_KEY_LOAD = 1 << 24
_MAX_COLLISION_FRACTION = 1 / 8  # beyond it, an argsort is faster than the repair
_TILE_WIDTH, _TILE_CELLS = 32, 1 << 15
_FILTER_SIZE = 1 << 16
_MAX_COMPARED_KEYS = 16  # more are found faster by a filter


def find_key_ranges(values: Array, target: BinnedFeature) -> Array:
    """Return the (2, columns) bounds of the keys, or NaN for a column that has none.

    The bounds extend the range of a sample by half on each side.
    """
    row_count, column_count = values.shape
    is_light = row_count << target.bits <= _MAX_KEY_LOAD
    has_labels = target.is_discrete and target.bits <= _MAX_LABEL_BITS
    if row_count < _MIN_ROWS or not (is_light and has_labels):
        return np.full((2, column_count), np.nan)
    sample = values[:: row_count // _SAMPLED_ROWS][:_SAMPLED_ROWS]
    sample = np.array(sample.T, dtype=float, order="C")
    sample.sort()
    with np.errstate(all="ignore"):
        margin = (sample[:, -1] - sample[:, 0]) / 2
        bounds = np.stack([sample[:, 0] - margin, sample[:, -1] + margin])
        is_finite = np.isfinite(bounds[1] - bounds[0] + 2**32 / margin)
    is_untied = (sample[:, 1:] > sample[:, :-1]).all(axis=1)
    return np.where(is_finite & is_untied, bounds, np.nan)


class PackedColumns:
    """The (columns, rows) ``values``, sorted given their ``find_key_ranges``.

    ``labels`` and ``starts`` follow each column's sorted order. They are undefined
    where ``is_valid`` is False. ``compute_codes`` gives at most ``code_bits`` bits.
    """

    def __init__(
        self, values: Array, bounds: Array, target: BinnedFeature, code_bits: int = 0
    ) -> None:
        self.labels = np.empty(values.shape, dtype=np.uint8)
        self.starts = np.ones(values.shape, dtype=bool)
        self.is_valid = np.ones(len(values), dtype=bool)
        self._code_bits = code_bits
        # The key at which each bin starts, and the (column, row, code) of collisions.
        self._edge_keys = np.empty((2**code_bits - 1, len(values), 1), dtype=np.int32)
        self._repaired_codes = np.empty((3, 0), dtype=np.intp)
        with limit_ufunc_buffer():
            self._keys = _compute_keys(values, bounds)
            collided = self._sort_keys(target)
        if collided:
            column, row = np.concatenate(collided, axis=1)
            self._repair_collisions(values, target, column, row)

    def compute_codes(self, columns: Array, bits: int) -> Array:
        """Return the leading ``bits`` of the bins of ascending ``columns``, by row."""
        shift, row_count = self._code_bits - bits, self._keys.shape[1]
        edge_keys = self._edge_keys[(1 << shift) - 1 :: 1 << shift]
        codes = np.empty((len(columns), row_count), dtype=np.uint8)
        with limit_ufunc_buffer():
            for block in split_into_blocks(
                row_count, len(columns), 2 * TEMPORARY_CELLS
            ):
                index = convert_to_slice(columns[block])
                is_above = self._keys[index] >= edge_keys[:, index]
                is_above.view(np.uint8).sum(axis=0, out=codes[block])
        is_requested = np.isin(self._repaired_codes[0], columns)
        column, row, code = self._repaired_codes[:, is_requested]
        codes[columns.ravel().searchsorted(column), row] = code >> shift
        return codes

    def _sort_keys(self, target: BinnedFeature) -> list[list[Array]]:
        """Return the column and row indices of the keys that collide."""
        (column_count, row_count), collided = self._keys.shape, []
        label_mask, labels = (1 << target.bits) - 1, target.codes[0].astype(np.int32)
        bins = bin_ranks(row_count, self._code_bits)
        edges = np.flatnonzero(bins[1:] != bins[:-1]) + 1
        for block in split_into_blocks(row_count, column_count, 2 * TEMPORARY_CELLS):
            keys, starts = self._keys[block], self.starts[block]
            keys &= ~label_mask
            ordered = keys | labels
            ordered.sort()
            self.labels[block] = ordered  # the lowest byte
            ordered &= ~label_mask
            np.not_equal(ordered[:, 1:], ordered[:, :-1], out=starts[:, 1:])
            self._edge_keys[:, block, 0] = ordered.T[edges]
            for k in np.flatnonzero(~starts.all(axis=1)).tolist():
                repeated = ordered[k].compress(~starts[k])
                if len(repeated) > _MAX_COLLISION_FRACTION * row_count:
                    self.is_valid[block.start + k] = False
                    continue
                rows = _find_rows(keys[k], repeated)
                collided.append([np.full(len(rows), block.start + k), rows])
        self.labels &= label_mask
        return collided

    def _repair_collisions(
        self, values: Array, target: BinnedFeature, column: Array, row: Array
    ) -> None:
        """Sort the cells at ``column`` and ``row`` by value, and write them back."""
        row_count, exact = values.shape[1], np.fmin(values[column, row], np.inf)
        order = np.lexsort((exact, column))
        row, exact = row[order], exact[order]
        columns = np.flatnonzero(np.bincount(column))
        is_repeated = ~self.starts[columns]
        is_repeated[:, :-1] |= is_repeated[:, 1:].copy()
        position = np.flatnonzero(is_repeated) % row_count
        is_start = self.starts[column, position]
        is_start[1:] |= exact[1:] != exact[:-1]
        self.labels[column, position] = target.codes[0, row]
        self.starts[column, position] = is_start
        first = np.flatnonzero(is_start)
        sizes = np.diff(first, append=len(row))
        doubled_ranks = (2 * position[first] + sizes).repeat(sizes)
        codes = bin_ranks(row_count, self._code_bits, doubled_ranks)
        self._repaired_codes = np.stack([column, row, codes])


def _compute_keys(values: Array, bounds: Array) -> Array:
    """Map each column's ``bounds`` onto the range of int32, with NaN at its top."""
    (low, high), limit = bounds[..., None], 2.0**31 - 1
    factors = 2 * limit / (high - low)
    offsets = (low / 2 + high / 2) * factors
    keys = np.empty(values.shape, dtype=np.int32)
    # Tiles stay in the cache, and read whole cache lines in either memory order.
    width = 1 if values.strides[0] > values.strides[1] else _TILE_WIDTH
    width = max(width, _TILE_CELLS // keys.shape[1])
    tiles = product(
        split_into_blocks(1, len(keys), width),
        split_into_blocks(min(len(keys), width), keys.shape[1], _TILE_CELLS),
    )
    with np.errstate(over="ignore"):
        for columns, rows in tiles:
            scaled = np.multiply(values[columns, rows], factors[columns], order="C")
            scaled -= offsets[columns]
            if not -limit <= scaled.min() <= scaled.max() <= limit:
                np.maximum(np.fmin(scaled, limit, out=scaled), -limit, out=scaled)
            keys[columns, rows] = scaled
    return keys


def _find_rows(keys: Array, repeated: Array) -> Array:
    """Return the indices of the ``keys`` that occur in ``repeated``."""
    if len(repeated) <= _MAX_COMPARED_KEYS:
        return np.flatnonzero(np.isin(keys, repeated, kind="sort"))
    # Any 16 bits of a key rule out most rows, in one pass.
    is_listed = np.zeros(_FILTER_SIZE, dtype=bool)
    is_listed[(repeated >> _MAX_LABEL_BITS).astype(np.uint16)] = True
    rows = np.flatnonzero(is_listed.take((keys >> _MAX_LABEL_BITS).astype(np.uint16)))
    return rows.compress(np.isin(keys[rows], repeated))
