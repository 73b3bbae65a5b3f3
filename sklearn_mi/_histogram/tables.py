"""Dense contingency tables of many pairs of discrete features at once.

Tables have the shape (y levels, x levels, pairs), so that each array operation runs
along the pairs. They count rows, or integer weights.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from .._data.weights import WeightMoments
from .._stats.ranks import BLOCK_CELLS, convert_to_slice, split_into_blocks
from .._typing import Array
from .binning import BinnedFeature, FeaturePairs
from .bit_sets import can_count_bit_sets, count_between_edges, find_row_edges
from .counts import CellCounts
from .dyadic import OccupiedCells
from .indicators import LevelIndicators, RowSelector

_MAX_PACKED_BITS = 8
_MIN_ROWS_PER_PACKED_CELL = 2  # with fewer, unpacking costs more than packing saves
_MAX_INDICATOR_BITS, _MAX_INDICATOR_CODES = 4, 1 << 23
# The columns of x and of y in one sparse product, whose sums stay in the cache.
_INDICATOR_WIDTH, _SELECTOR_WIDTH = 32, 8
_MIN_CELL_LIMIT = 256  # a table this small is faster dense, at any row count


def has_integer_weights(weights: WeightMoments | None) -> bool:
    return weights is None or weights.weight.dtype.kind == "i"


def can_count_densely(
    x: BinnedFeature, y: BinnedFeature, weights: WeightMoments | None
) -> bool:
    """Return whether the tables count whole rows, and have no more cells than rows."""
    cell_limit = max(x.codes.shape[1], _MIN_CELL_LIMIT)
    return has_integer_weights(weights) and 1 << x.bits + y.bits <= cell_limit


def count_table_blocks(
    pairs: FeaturePairs, weights: WeightMoments | None
) -> Iterator[Array]:
    """Yield the tables of consecutive pairs, in blocks that stay in the cache."""
    x, y, index = pairs
    if index is not None and weights is None and _suits_indicators(pairs):
        yield from _count_by_indicators(x, y, index)
        return
    if index is not None:  # each column is read many times
        x = x.narrow_codes()
    for block in split_into_blocks(1 << x.bits + y.bits, pairs.pair_count):
        if index is None:
            yield count_tables(
                x.select_columns(block), y.select_columns(block), weights
            )
            continue
        starts = np.flatnonzero(np.diff(index[1, block])) + 1
        tables = [
            count_tables(
                x.select_columns(convert_to_slice(i)), y.select_columns(j[:1]), weights
            )
            for i, j in np.split(index[:, block], starts, axis=1)
        ]
        yield np.concatenate(tables, axis=2)


def _suits_indicators(pairs: FeaturePairs) -> bool:
    """Return whether most pairs of many columns are counted, in codes of few bits."""
    x, y, _ = pairs
    is_dense = 3 * pairs.pair_count > len(x.codes) * len(y.codes)
    is_large = min(len(x.codes), len(y.codes)) >= _SELECTOR_WIDTH
    is_narrow = max(x.bits, y.bits) <= _MAX_INDICATOR_BITS
    return is_dense and is_large and is_narrow and x.codes.size <= _MAX_INDICATOR_CODES


def _count_by_indicators(
    x: BinnedFeature, y: BinnedFeature, index: Array
) -> Iterator[Array]:
    """Yield the tables of the pairs at ``index``, for a few columns of y at a time."""
    width = -(-len(x.codes) // -(-len(x.codes) // _INDICATOR_WIDTH))  # equal blocks
    blocks = split_into_blocks(1, len(x.codes), width)
    indicators = [LevelIndicators(x.select_columns(block)) for block in blocks]
    ends = np.flatnonzero(np.diff(index[1] // _SELECTOR_WIDTH)) + 1
    for i, j in np.split(index, ends, axis=1):
        selector = RowSelector(y.select_columns(slice(j[0], j[-1] + 1)))
        needed = indicators[: i.max() // width + 1]
        tables = np.concatenate([part.count_tables(selector) for part in needed], 3)
        positions = (j - j[0]) * tables.shape[3] + i
        tables = tables.reshape(*tables.shape[:2], -1)
        for block in split_into_blocks(1 << x.bits + y.bits, len(i)):
            yield tables.take(positions[block], axis=2).astype(np.intp)


def count_tables(
    x: BinnedFeature, y: BinnedFeature, weights: WeightMoments | None = None
) -> Array:
    """Count each column of ``x`` against the same, or the only, column of ``y``.

    Against one column, several narrow columns are packed into one byte. One pass over
    the rows counts their joint table, whose margins are their own tables.
    """
    (column_count, row_count), weight = x.codes.shape, weights and weights.weight
    if weight is None and can_count_bit_sets(x, y):
        return _count_bit_sets(x, y)
    free_bits = (row_count // _MIN_ROWS_PER_PACKED_CELL).bit_length() - 1 - y.bits
    pack_size = min(min(free_bits, _MAX_PACKED_BITS) // x.bits, column_count)
    pack_size = max(pack_size, 1) if len(y.codes) == 1 else 1
    pair_count = max(column_count, len(y.codes))
    tables = np.empty((1 << y.bits, 1 << x.bits, pair_count), dtype=np.intp)
    cells = max(row_count, 1 << pack_size * x.bits + y.bits)
    step = pack_size * max(BLOCK_CELLS // cells, 1)
    for start in range(0, pair_count, step):
        block = slice(start, min(start + step, pair_count))
        packed = _pack_columns(x.select_columns(block), pack_size)
        counts = _count_keys(packed, y.select_columns(block), weight)
        if pack_size > 1:
            members = _tabulate_members(x.bits, pack_size)
            is_exact = weight is None and row_count < 1 << 24
            counts = counts.astype(np.float32 if is_exact else float)
            counts = counts.reshape(-1, len(members)) @ members
        counts = counts.reshape(-1, 1 << y.bits, pack_size, 1 << x.bits)
        counts = counts.transpose(1, 3, 0, 2).reshape(*tables.shape[:2], -1)
        tables[..., block] = counts[..., : block.stop - start]
    return tables


def _count_bit_sets(x: BinnedFeature, y: BinnedFeature) -> Array:
    """Count the rows of each level of ``y`` in the bins of a sorted ``x``."""
    edges = find_row_edges(x, x.bits)
    tables = np.empty((1 << y.bits, 1 << x.bits, len(y.codes)), dtype=np.intp)
    for level in range(1, len(tables)):
        flags = y.codes if y.bits == 1 else y.codes == level
        tables[level] = count_between_edges(flags, edges)
    tables[0] = np.diff(edges)[:, None] - tables[1:].sum(axis=0)
    return tables


def _pack_columns(feature: BinnedFeature, pack_size: int) -> BinnedFeature:
    """Join each ``pack_size`` consecutive columns, the first in the lowest bits."""
    if pack_size == 1:
        return feature
    codes = feature.codes.astype(np.uint8, copy=False)
    packed = codes[::pack_size].copy()
    for position in range(1, pack_size):
        part = codes[position::pack_size]
        # NumPy vectorizes the product of bytes, but not their shift.
        packed[: len(part)] += part * np.uint8(1 << position * feature.bits)
    return BinnedFeature(packed, pack_size * feature.bits, True)


@lru_cache(maxsize=32)
def _tabulate_members(bits: int, pack_size: int) -> Array:
    """Return the indicators of each member's level, for each packed code."""
    codes = np.arange(1 << bits * pack_size)[:, None] >> bits * np.arange(pack_size)
    indicators = np.eye(1 << bits, dtype=np.float32)[codes & (1 << bits) - 1]
    return np.asarray(indicators.reshape(len(codes), -1))


def _count_keys(x: BinnedFeature, y: BinnedFeature, weight: Array | None) -> Array:
    """Return the flat counts of tables of the shape (pairs, y levels, x levels)."""
    pair_count, size = max(len(x.codes), len(y.codes)), 1 << x.bits + y.bits
    dtype = np.min_scalar_type(max(pair_count * size, 256))
    offsets = np.arange(pair_count, dtype=dtype)[:, None] * dtype.type(size)
    keys = y.codes.astype(dtype) * dtype.type(1 << x.bits) + offsets
    keys += x.codes.astype(dtype, copy=False)
    tiled = None if weight is None else np.tile(weight.astype(float), pair_count)
    return np.bincount(keys.ravel(), tiled, pair_count * size)


def merge_levels(tables: Array, axis: int, bit_count: int) -> Array:
    """Drop the last ``bit_count`` bits of the codes along ``axis``, 0 or 1."""
    if not bit_count:
        return tables
    shape = *tables.shape[:axis], -1, 1 << bit_count, *tables.shape[axis + 1 :]
    return np.asarray(tables.reshape(shape).sum(axis=axis + 1))


def sum_cells(terms: Array) -> Array:
    """Sum each table's cells in an order that does not depend on the other tables."""
    flat = terms.reshape(-1, terms.shape[2])
    # NumPy would sum a single column pairwise.
    return np.asarray(flat.sum(axis=0) if flat.shape[1] > 1 else flat.cumsum()[-1:])


def compute_margin(tables: Array, summed_axis: int) -> Array:
    """Sum over one axis, and keep it. If all the tables agree, return only the first.

    What depends only on the margins is then computed once.
    """
    margin: Array = tables.sum(axis=summed_axis, keepdims=True)
    return margin[..., :1] if (margin == margin[..., :1]).all() else margin


def describe_cells(tables: Array) -> OccupiedCells:
    """Return all the cells, also the empty ones, as arrays that broadcast."""
    x, y = compute_margin(tables, 0), compute_margin(tables, 1)
    counts = (CellCounts(c, c) for c in (tables, x, y, compute_margin(x, 1)))
    return OccupiedCells(np.arange(tables.shape[2]), tables, *counts)
