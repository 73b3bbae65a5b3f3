"""Count the rows in any cell of nested grids, as a range of interleaved keys.

A row's key interleaves the bits of its codes (a Morton code). Every dyadic cell is then
a contiguous range of keys, and its count is a difference of two cumulative counts.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from .._data.weights import WeightMoments
from .._stats.ranks import TEMPORARY_CELLS, split_into_blocks
from .._stats.sparse_tables import compute_digamma
from .._typing import Array
from .binning import BinnedFeature

_MAX_CACHED_BITS = 16


def interleave_bits(
    features: list[BinnedFeature],
    schedule: list[int],
    histogram_index: Array,
    histogram_count: int,
) -> Array:
    """Return a flat array of keys: the histogram index, then a bit for each level.

    The bit of level k is the next unused one of ``features[schedule[k]]``.
    ``histogram_index`` is broadcast against the codes.
    """
    depth = len(schedule)
    # 32-bit keys sort twice as fast.
    dtype = np.uint32 if histogram_count << depth <= 2**32 else np.int64
    keys: Array = histogram_index.astype(dtype) << dtype(depth)
    for index, feature in enumerate(features):
        shifts = tuple(depth - 1 - k for k in range(depth) if schedule[k] == index)
        if shifts:
            is_small = len(shifts) <= _MAX_CACHED_BITS
            tabulate = _tabulate_keys if is_small else _tabulate_keys.__wrapped__
            codes = feature.get_leading_bits(len(shifts))
            keys = keys | tabulate(shifts, dtype).take(codes)
    return keys.ravel()


@lru_cache(maxsize=64)
def _tabulate_keys(shifts: tuple[int, ...], dtype: type) -> Array:
    """Return a lookup table that moves a code's bits, highest first, to ``shifts``."""
    table: Array = np.zeros(1, dtype=dtype)
    for shift in reversed(shifts):
        table = np.concatenate([table, table + (1 << shift)])
    return table


def sum_by_code(feature: BinnedFeature, bits: int, values: Array | None) -> Array:
    """Sum ``values``, or count rows, by leading ``bits``: shape (columns, 2**bits).

    ``values`` is broadcast against the codes.
    """
    codes = feature.codes
    shape = np.broadcast(codes, 1 if values is None else values).shape
    is_float = values is not None and values.dtype.kind == "f"
    sums = np.zeros((shape[0], 1 << bits), float if is_float else np.intp)
    blocks = split_into_blocks(shape[1], shape[0], 2 * TEMPORARY_CELLS)
    if values is not None:
        values = np.broadcast_to(values, shape)
        if not is_float and feature.is_sorted():
            (codes,) = feature.get_leading_bits(bits)
            ends = np.flatnonzero(np.append(codes[1:] != codes[:-1], True))
            occupied = slice(None) if len(ends) == 1 << bits else codes[ends]
            for block in blocks:
                totals = values[block].astype(np.intp)
                totals = totals.cumsum(axis=1, out=totals).take(ends, axis=1)
                totals[:, 1:] -= totals[:, :-1].copy()
                sums[block, occupied] = totals
            return sums
    for block in blocks:
        offsets = np.arange(block.stop - block.start)[:, None] << bits
        index = feature.select_columns(block).get_leading_bits(bits) + offsets
        terms = None if values is None else values[block].ravel()
        flat = np.bincount(index.ravel(), terms, len(offsets) << bits)
        sums[block] = flat.reshape(len(offsets), -1)
    return sums


class CellCounts(NamedTuple):
    """The total weight of each cell, and its effective number of rows (Kish).

    Without importance weights, the two fields are the same array object.
    """

    weight: Array
    row_count: Array

    @property
    def is_weighted(self) -> bool:
        return self.weight is not self.row_count

    def select_cells(self, index: Array) -> CellCounts:
        weight = self.weight.take(index)
        row_count = self.row_count.take(index) if self.is_weighted else weight
        return CellCounts(weight, row_count)

    def add_row(self, row_weight: Array) -> CellCounts:
        return CellCounts(self.weight + row_weight, self.row_count + 1)

    def compute_row_weight(self) -> Array:
        """Return the weighted mean of the weights of each cell's rows."""
        row_count: Array = np.maximum(self.row_count, 1)
        return np.asarray(self.weight / row_count)

    def count_equivalent_rows(self, reference: CellCounts | None) -> Array:
        """Return each cell's weight in units of the row weight of ``reference``."""
        if reference is None or not self.is_weighted:
            return self.row_count
        count: Array = self.weight / reference.compute_row_weight().clip(min=1e-100)
        return count.round(6)

    def compute_log_weight(self, subcell: CellCounts | None = None) -> Array:
        """Return ln(weight), corrected for each row counting itself: digamma(count).

        With weights, the correction is a row's own weight over that of the cell. It is
        taken for the rows of ``subcell``, which may be heavier or lighter than others.
        """
        if not self.is_weighted:
            return compute_digamma(self.row_count)
        count = np.maximum(self.row_count, 1)
        weight = np.where(self.weight > 0, self.weight, 1)
        value: Array = np.log(weight / count) + digamma(count)
        if subcell is not None:
            value += 1 / count - subcell.compute_row_weight() / weight
        return value


def _sort_with_indices(keys: Array) -> tuple[Array, Array]:
    """Return the sorted ``keys`` and their order, faster than argsort for 32 bits."""
    if keys.dtype != np.uint32:
        return keys[order := keys.argsort()], order
    packed = keys.astype(np.uint64) << np.uint64(32)
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    return (packed >> np.uint64(32)).astype(np.uint32), packed.astype(np.uint32)


def _gather_after_zero(values: Array, order: Array) -> Array:
    """Return a 0, followed by ``values[order]``."""
    result: Array = np.zeros(len(order) + 1, values.dtype)
    values.take(order, out=result[1:], mode="clip")  # which is unbuffered
    return result


class CumulativeCounts:
    """Counts of ``keys`` in ``range(key_count)``: a dense table, or the sorted keys.

    A position is an index into the cumulative sums. ``find_start`` and ``find_stop``
    convert keys to positions, and ``count_between`` counts between two positions.
    The constructor may sort ``keys`` in place.
    """

    def __init__(self, keys: Array, key_count: int, weights: WeightMoments | None):
        # Integer weights are counts, which need no second moment.
        moments = weights[: 1 + (weights.weight.dtype.kind != "i")] if weights else ()
        self._keys: Array | None = None
        tables: list[Array]
        # Sorting is slow with weights, and a large dense table misses the cache.
        prefers_table = weights is not None or len(keys) <= TEMPORARY_CELLS
        if key_count <= len(keys) * (2 if prefers_table else 0.5):
            index = np.add(keys, 1, dtype=np.intp)  # leaves a 0 for position 0
            tables = [] if weights else [np.bincount(index, minlength=key_count + 1)]
            for moment in moments:
                table = np.bincount(index, moment, key_count + 1)
                tables.append(table.astype(moment.dtype, copy=False))
        elif weights is None:
            keys.sort()
            self._keys, tables = keys, []
        else:
            self._keys, order = _sort_with_indices(keys)
            tables = [_gather_after_zero(moment, order) for moment in moments]
        self._sums = [table.cumsum(out=table) for table in tables]

    def find_start(self, keys: Array) -> Array:
        if self._keys is None:
            return keys
        keys = keys.astype(self._keys.dtype, copy=False)
        return np.asarray(self._keys.ravel().searchsorted(keys))

    def find_stop(self, keys: Array) -> Array:
        if self._keys is None:
            return keys + 1
        keys = keys.astype(self._keys.dtype, copy=False)
        return np.asarray(self._keys.ravel().searchsorted(keys, side="right"))

    def count_between(self, start: Array, stop: Array) -> CellCounts:
        totals = [sums[stop] - sums[start] for sums in self._sums] or [stop - start]
        if len(totals) == 1:
            return CellCounts(totals[0], totals[0])
        weight, squared_weight = totals
        divisor: Array = np.where(squared_weight > 0, squared_weight, np.inf)
        count = weight**2 / divisor
        # Rounded, so that summation order cannot move a count across a threshold.
        return CellCounts(weight, np.maximum(count.round(6), weight > 0))

    def count_cells(self, first_key: Array, width: Array | int = 1) -> CellCounts:
        """Count the cells of ``width`` keys that start at ``first_key``."""
        stop = self.find_stop(first_key + (width - 1))
        return self.count_between(self.find_start(first_key), stop)

    def count_halves(self, start: Array, middle: Array, stop: Array) -> SplitCounts:
        ranges = (start, middle), (middle, stop), (start, stop)
        return SplitCounts(*(self.count_between(*ends) for ends in ranges))

    def split_cells(self, first_key: Array, half_width: Array) -> SplitCounts:
        """Count the halves of the cells of ``2 * half_width`` keys at ``first_key``."""
        middle = self.find_start(first_key + half_width)
        stop = self.find_stop(first_key + 2 * half_width - 1)
        return self.count_halves(self.find_start(first_key), middle, stop)

    def list_occupied_keys(self) -> Array:
        """Return the distinct keys, in ascending order."""
        return self.locate_occupied_keys()[0]

    def locate_occupied_keys(self) -> tuple[Array, Array, Array]:
        """Return the ascending distinct keys, and their start and stop positions."""
        if self._keys is None:
            keys = np.flatnonzero(self._sums[0][1:] != self._sums[0][:-1])
            return keys, keys, keys + 1
        is_first = np.concatenate([[True], self._keys[1:] != self._keys[:-1], [True]])
        ends = np.flatnonzero(is_first)
        return self._keys[ends[:-1]].astype(np.int64), ends[:-1], ends[1:]


class SplitCounts(NamedTuple):
    """The counts of the two halves of each cell, and of the whole cell."""

    lower: CellCounts
    upper: CellCounts
    parent: CellCounts
