"""The distinct values of one column, from which its ranks and its entropy follow."""

from functools import cached_property

import numpy as np

from .._typing import Array
from .ranks import sort_rows

_MAX_SEARCHED_LEVELS = 32  # a binary search among more is slower than an argsort
_MAX_ARGSORT_ROWS = 4096  # beyond this, ``sort_rows`` is faster on floats


class Levels:
    """The ascending distinct ``values`` of an (n,) column, and their ``counts``.

    NaN is one level, the last. The arrays are shared by their readers: never write to
    them.
    """

    def __init__(self, column: Array) -> None:
        self._column = column
        if not self._count_integers(column):
            self._count_runs(np.sort(column))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_untied(self) -> bool:
        return len(self.values) == len(self._column)

    @property
    def has_missing(self) -> bool:
        return bool(self.values[-1] != self.values[-1])

    @cached_property
    def codes(self) -> Array:
        """The (n,) index of each row's level."""
        column = self._column
        if len(self) <= _MAX_SEARCHED_LEVELS:
            return np.asarray(self.values.ravel().searchsorted(column))
        if len(column) > _MAX_ARGSORT_ROWS and column.dtype.kind == "f":
            order = sort_rows(column[None])[0][0]
        else:
            order = column.argsort()
        codes: Array = np.empty_like(order)
        ordered = np.arange(len(self))
        codes[order] = ordered if self.is_untied else ordered.repeat(self.counts)
        return codes

    @cached_property
    def doubled_ranks(self) -> Array:
        """The (n,) odd numbers below 2 n, averaged over ties: twice the mid-ranks."""
        if self.is_untied:
            return np.arange(1, 2 * len(self), 2).take(self.codes)
        return np.asarray((2 * self.counts.cumsum() - self.counts).take(self.codes))

    def _count_integers(self, column: Array) -> bool:
        """Count a column of small integers, without a sort. Return whether it is."""
        if not (len(column) and float(column[0]).is_integer()):
            return False
        if column.dtype == bool:
            return self._count_bits(column, column)
        low, high = float(np.minimum.reduce(column)), float(np.maximum.reduce(column))
        if (low, high) == (0, 1):
            is_one = column == 1
            is_binary = np.count_nonzero(is_one) == np.count_nonzero(column != 0)
            return is_binary and self._count_bits(column, is_one)
        if not -len(column) < low <= high < len(column):
            return False
        index = column.astype(np.intp, copy=False)
        if column.dtype.kind == "f" and not (index == column).all():
            return False
        origin = min(int(low), 0)
        counts = np.bincount(index := index - origin if origin else index)
        (present,) = counts.nonzero()
        self.values: Array = (present + origin).astype(column.dtype)
        self.counts: Array = counts[present]
        is_dense = len(present) == len(counts)
        self.codes = index if is_dense else ((counts > 0).cumsum() - 1).take(index)
        return True

    def _count_bits(self, column: Array, is_one: Array) -> bool:
        """Count a column that holds both 0 and 1, far faster than ``np.bincount``."""
        one_count = np.count_nonzero(is_one)
        if not 0 < one_count < len(column):
            return False
        self.values = np.array([0, 1], dtype=column.dtype)
        self.counts = np.array([len(column) - one_count, one_count])
        self.codes = is_one.astype(np.intp)
        return True

    def _count_runs(self, ordered: Array) -> None:
        is_change = ordered[1:] != ordered[:-1]
        if len(ordered) and ordered[-1] != ordered[-1]:
            is_change &= ~np.isnan(ordered[:-1])
        if np.count_nonzero(is_change) == len(is_change):
            self.values, self.counts = ordered, np.ones(len(ordered), np.intp)
            return
        bounds = np.concatenate([[0], is_change.nonzero()[0] + 1, [len(ordered)]])
        self.values, self.counts = ordered[bounds[:-1]], bounds[1:] - bounds[:-1]
