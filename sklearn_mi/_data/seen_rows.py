"""Hashes by which ``score`` recognizes the rows that ``fit`` saw."""

import numpy as np

from .._state import fitted_state
from .._stats.levels import Levels
from .._typing import Array


@fitted_state
class SeenRows:
    """``row_hashes`` are sorted 32-bit hashes of the rows that occurred once.

    A row that recurs is a point mass, which new data will hold too. ``sample_hashes``
    identify all ``row_count`` rows together, in any order and at either precision.
    """

    row_hashes: Array
    row_count: int
    sample_hashes: frozenset[int] = frozenset()

    @classmethod
    def from_hashes(cls, hashes: Array, multiplicity: Array | None) -> SeenRows:
        """Keep each row's float32 hash, unless rounding makes it equal another's.

        ``hashes`` are from ``Sample.hash_at_both_precisions``.
        """
        exact, rounded = shorten_hashes(hashes)
        keys = (levels := Levels(rounded)).values
        if not levels.is_untied:
            is_single = levels.counts == 1
            collided = Levels(exact[~is_single[levels.codes]])
            keys = np.union1d(keys[is_single], collided.values[collided.counts == 1])
        if multiplicity is not None:
            hashes = hashes * multiplicity.astype(np.uint64)
        return cls(keys, len(exact), frozenset(hashes.sum(axis=1).tolist()))

    def find_rows(self, hashes: Array) -> Array:
        """Return a mask of the seen rows, from the hashes of an unmerged sample."""
        if not self.sample_hashes.isdisjoint(hashes.sum(axis=1).tolist()):
            return np.ones(hashes.shape[1], dtype=bool)
        keys, known = shorten_hashes(hashes), self.row_hashes.ravel()
        is_seen = known.searchsorted(keys, side="right") > known.searchsorted(keys)
        return np.asarray(is_seen.any(axis=0))


def shorten_hashes(hashes: Array) -> Array:
    return (hashes >> np.uint64(32)).astype(np.uint32)
