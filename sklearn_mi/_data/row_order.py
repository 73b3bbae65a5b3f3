"""An order of the rows that depends on their content, and not on their position."""

from collections.abc import Iterable

import numpy as np

from .._stats.hashing import mix_hash_bits
from .._typing import Array

# A column as (rows,) integers that depend only on its ranks, and whether it is nominal.
type CodedColumn = tuple[Array, bool]


def sort_rows_by_hash(
    x: Iterable[CodedColumn], y: Iterable[CodedColumn], weight: Array | None = None
) -> Array:
    """Return row indices to permute at random, for a split that ignores row order.

    Swapping ``x`` and ``y`` gives the same order. Category codes only break ties, so
    renaming categories does too, unless equally common ones are all that differ.
    """
    hashes = [_hash_columns(x), _hash_columns(y)]
    by_rank, by_code = max(
        (mix_hash_bits(mix_hash_bits(a.copy()) + b) for a, b in (hashes, hashes[::-1])),
        key=lambda keys: keys.sum(axis=1).tolist(),
    )
    keys = by_rank << np.uint64(24) | by_code >> np.uint64(40)
    return keys.argsort() if weight is None else np.lexsort((weight, keys))


def _hash_columns(columns: Iterable[CodedColumn]) -> Array:
    """Return (2, rows) hashes: of ranks and category sizes, and of category codes."""
    by_rank: Array = np.ones(1, dtype=np.uint64)
    by_code = by_rank
    for codes, is_nominal in columns:
        if is_nominal:
            by_code = mix_hash_bits(by_code + codes.astype(np.uint64))
            codes = np.bincount(codes)[codes]
        by_rank = mix_hash_bits(by_rank + codes.astype(np.uint64))
    return np.stack(np.broadcast_arrays(by_rank, by_code))
