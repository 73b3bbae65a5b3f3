"""Ranks, and the quantile maps that extend them to new rows.

Tied values share their mean rank. Missing values tie with each other, above the rest.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .._typing import Array

MAX_KNOTS = 512
_TILE_LENGTH = 512  # a cache line for each of these fits the first-level cache
_UFUNC_BUFFER_SIZE = 512
BLOCK_CELLS = 1 << 17
TEMPORARY_CELLS = 1 << 15  # of an intermediate array, which should stay in the cache


def split_into_blocks(
    n_rows: int, n_columns: int, cells: int = BLOCK_CELLS
) -> list[slice]:
    """Return slices of the columns, each of about ``cells`` values."""
    step = max(1, cells // max(n_rows, 1))
    return [slice(j, min(j + step, n_columns)) for j in range(0, n_columns, step)]


@contextmanager
def limit_ufunc_buffer() -> Iterator[None]:
    """Keep NumPy from copying rows shorter than its buffer, which halves its speed."""
    with np.errstate():  # restores the size, which is local to the thread
        np.setbufsize(_UFUNC_BUFFER_SIZE)
        yield


def convert_to_slice(indices: Array) -> Array | slice:
    """Return ascending ``indices`` as a slice if possible, which avoids a copy."""
    is_run = indices[-1] - indices[0] == len(indices) - 1
    return slice(indices[0], indices[-1] + 1) if is_run else indices


def sort_rows(block: Array) -> tuple[Array, Array]:
    """Return each row's argsort, and a mask of the starts of its runs of ties."""
    values = copy_in_tiles(block)
    order, starts = values.view(np.int64), np.ones(block.shape, dtype=bool)
    index = np.arange(block.shape[1])
    for rows in split_into_blocks(block.shape[1], len(block), TEMPORARY_CELLS):
        order[rows] = _sort_cached_rows(values[rows], index, starts[rows])
    return order, starts


def copy_in_tiles(block: Array) -> Array:
    """Return a C-ordered float copy. In tiles, a transposition is four times faster."""
    values = np.empty(block.shape)
    is_transposed = len(block) > 1 and block.strides[0] < block.strides[1]
    step = _TILE_LENGTH if is_transposed else max(block.shape[1], 1)
    for start in range(0, block.shape[1], step):
        values[:, start : start + step] = block[:, start : start + step]
    return values


def _sort_cached_rows(values: Array, index: Array, starts: Array) -> Array:
    """Return the order of ``values``, which are overwritten, and fill in ``starts``.

    Sorting by all but the last bits, which carry the index, has twice argsort's speed.
    The rows in which those bits may have mattered are then repaired.
    """
    values += 0.0  # turns -0.0 into 0.0
    if np.isnan(values.min(initial=0)):
        np.fmin(values, np.inf, out=values)
    bits, index_mask = values.view(np.int64), (1 << (len(index) - 1).bit_length()) - 1
    packed = bits >> 63
    packed &= np.iinfo(np.int64).max
    packed ^= bits  # negative floats run backwards as integers
    packed &= ~index_mask
    packed |= index
    packed.sort(axis=1)
    order = packed & index_mask
    packed -= order
    np.not_equal(packed[:, 1:], packed[:, :-1], out=starts[:, 1:])
    if starts.all() or not np.bitwise_or.reduce(bits, axis=None) & index_mask:
        return order
    ordered = take_rows(values, order)
    for k in np.flatnonzero((ordered[:, 1:] < ordered[:, :-1]).any(axis=1)):
        repair = ordered[k].argsort(kind="stable")  # linear when nearly sorted
        order[k], ordered[k] = order[k, repair], ordered[k, repair]
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=starts[:, 1:])
    return order


def take_rows(block: Array, order: Array) -> Array:
    """Apply ``take_along_axis`` on the last axis, at twice its speed."""
    return block.take(order + np.arange(len(block))[:, None] * block.shape[1])


def unsort_rows(ordered: Array, order: Array) -> Array:
    """Invert ``take_rows``. A 1-D ``ordered`` serves every row."""
    result = np.empty(order.shape, dtype=ordered.dtype)
    for rows in split_into_blocks(order.shape[1], len(order), TEMPORARY_CELLS):
        offsets = np.arange(rows.start, rows.stop)[:, None] * order.shape[1]
        result.ravel()[order[rows] + offsets] = (
            ordered[rows] if ordered.ndim > 1 else ordered
        )
    return result


def compute_sorted_quantiles(starts: Array, weight: Array | None = None) -> Array:
    """Return the mid-quantiles in (0, 1) of sorted rows, from their run starts."""
    n = starts.shape[1]
    if weight is None and starts.all():
        return np.broadcast_to((np.arange(n) + 0.5) / n, starts.shape)
    first = np.flatnonzero(starts)
    sizes = np.diff(first, append=starts.size)
    if weight is None:
        middles = (first % n + sizes / 2) / n
    else:
        fractions = weight / weight.sum(axis=1, keepdims=True)
        below = (fractions.cumsum(axis=1) - fractions).ravel()[first]
        middles = below + np.add.reduceat(fractions.ravel(), first) / 2
    return middles.repeat(sizes).reshape(starts.shape)


def compute_quantiles(values: Array, weight: Array | None = None) -> Array:
    """Return each column's mid-ranks, scaled into (0, 1), in Fortran order."""
    result = np.empty(values.shape[::-1])
    for block in split_into_blocks(*values.shape):
        order, starts = sort_rows(values[:, block].T)
        ordered = compute_sorted_quantiles(
            starts, None if weight is None else weight[order]
        )
        result[block] = unsort_rows(ordered, order)
    return result.T


def fit_quantile_maps(values: Array, weight: Array | None = None) -> list[Array]:
    """Return a (3, knots) array for each column: values, and the CDF on both sides.

    A column of at most ``MAX_KNOTS`` values keeps them all. Otherwise that many knots
    are taken, densest in the tails, with one more for the largest value.
    """
    n = len(values)
    angles = np.linspace(0, np.pi / 2, min(2 * n, MAX_KNOTS))
    positions = np.rint(np.sin(angles) ** 2 * (n - 1)).astype(np.intp)
    maps = []
    for column in values.T:
        column = np.where(np.isnan(column), np.inf, column)
        ordered = np.sort(column)
        knots = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        if len(knots) > MAX_KNOTS:
            largest = knots[-2:]  # the last may stand for missing values
            knots = np.union1d(ordered[positions], largest)
        ends = np.stack([ordered.searchsorted(knots, s) for s in ("left", "right")])
        if weight is None:
            maps.append(np.vstack([knots, ends / n]))
        else:
            below = np.append(0, weight[column.argsort()].cumsum())
            maps.append(np.vstack([knots, below[ends] / below[-1]]))
    return maps


def map_quantiles(values: Array, maps: list[Array]) -> Array:
    """Return the quantiles that new rows would have had among the fitted ones."""
    result = np.empty(values.shape[::-1])
    for out, column, (knots, below, up_to) in zip(result, values.T, maps, strict=True):
        column = np.where(np.isnan(column), np.inf, column)
        right = knots.searchsorted(column).clip(max=len(knots) - 1)
        left = (right - 1).clip(min=0)
        inside = (knots[left] < column) & (column < knots[right])
        out[:] = (below[right] + up_to[right]) / 2
        left, right = left[inside], right[inside]
        fraction = (column[inside] - knots[left]) / (knots[right] - knots[left])
        out[inside] = up_to[left] + fraction * (below[right] - up_to[left])
    return result.T


def count_levels(values: Array) -> Array:
    """Return the number of distinct values in each column, counting NaN as one."""
    ordered = np.sort(values.T, axis=1)
    changes = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
    return changes.sum(axis=1) + 1
