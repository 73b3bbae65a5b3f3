"""Count the flagged rows in consecutive ranges, with a bit for each row."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from .._typing import Array
from .binning import BinnedFeature

_MAX_BITS = 3  # with more, a pass for each level is slower than bincount
_MIN_COLUMNS, _MIN_CELLS = 8, 1 << 16  # fewer do not repay the setup
_MIN_ROWS_PER_RANGE = 64  # for words of 64 bits. Shorter ranges are faster in bytes.


def can_count_bit_sets(x: BinnedFeature, y: BinnedFeature) -> bool:
    """Return whether the bins of ``x`` are ranges of rows, and ``y`` has few levels."""
    is_large = len(y.codes) >= _MIN_COLUMNS and y.codes.size >= _MIN_CELLS
    return is_large and y.bits <= _MAX_BITS < x.bits and x.is_sorted()


def find_row_edges(feature: BinnedFeature, bits: int) -> Array:
    """Return the first row of each bin of a sorted feature, and then its row count."""
    (codes,) = feature.get_leading_bits(bits)
    return np.append(0, np.bincount(codes, minlength=1 << bits).cumsum())


def count_between_edges(flags: Array, edges: Array) -> Array:
    """Count the nonzero ``flags``, of shape (columns, rows), as (ranges, columns).

    The result has the smallest dtype that holds the length of every range.
    """
    index, masks, summation = _split_ranges(edges.astype(np.intp).tobytes())
    words = np.zeros((len(flags), index[-1] + 1), dtype=masks.dtype)
    packed = np.packbits(flags, axis=1, bitorder="little")
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    pieces = words.T.copy().take(index, axis=0)
    pieces &= masks
    return np.asarray(summation @ np.bitwise_count(pieces))


@lru_cache(maxsize=4)
def _split_ranges(edge_bytes: bytes) -> tuple[Array, Array, sparse.csr_array]:
    """Split ranges into pieces within one word.

    Return each piece's word and bit mask, and the matrix that sums a range's pieces.
    """
    edges = np.frombuffer(edge_bytes, dtype=np.intp)
    width = 64 if edges[-1] >= _MIN_ROWS_PER_RANGE * len(edges) else 8
    dtype = np.dtype(f"<u{width // 8}")
    is_start = np.zeros(edges[-1] + 1, dtype=bool)
    is_start[::width] = is_start[edges] = True
    starts = np.flatnonzero(is_start)
    index, offset = np.divmod(starts[:-1], width)
    masks = np.iinfo(dtype).max >> (width - np.diff(starts)).astype(dtype)
    masks = (masks << offset.astype(dtype)).astype(dtype)
    entries = np.ones(len(index), dtype=np.min_scalar_type(np.diff(edges).max()))
    structure = np.arange(len(index)), starts.searchsorted(edges)
    return index, masks[:, None], sparse.csr_array((entries, *structure))
