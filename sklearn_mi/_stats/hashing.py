"""Hash whole rows to 64 bits."""

from functools import lru_cache

import numpy as np

from .._typing import Array
from .ranks import split_into_blocks

_GOLDEN_RATIO_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SHIFTS = np.uint64(32), np.uint64(29)


def mix_hash_bits(bits: Array) -> Array:
    """Mix unsigned 64-bit integers in place, so that every bit affects all others."""
    for shift in _SHIFTS:
        bits ^= bits >> shift
        bits *= _GOLDEN_RATIO_MULTIPLIER
    return bits


@lru_cache(maxsize=16)
def tabulate_salts(width: int) -> Array:
    """Return a fixed pseudorandom 64-bit integer for each column."""
    return mix_hash_bits(np.arange(1, width + 1, dtype=np.uint64))


def hash_rows(*arrays: Array) -> Array:
    """Return a 64-bit hash of each row of the concatenated 2-D ``arrays``.

    Pickles depend on these values.
    """
    hashes = np.zeros(len(arrays[0]), dtype=np.uint64)
    for values in arrays:
        salts = tabulate_salts(width := values.shape[1])
        for rows in split_into_blocks(max(width, 1), len(values)):
            # Adding zero copies, and turns -0.0 into 0.0.
            block = np.add(values[rows], 0.0, dtype=float)
            block[np.isnan(block)] = np.inf
            bits = block.view(np.uint64)
            bits += salts
            mix_hash_bits(bits)
            hashes[rows] += bits[:, 0] if width == 1 else np.einsum("ij->i", bits)
        mix_hash_bits(hashes)
    return hashes


def encode_rows(values: Array) -> Array:
    """Return a code in ``range(n_unique)`` for each row of a 2-D array."""
    return np.unique(hash_rows(values), return_inverse=True)[1]
