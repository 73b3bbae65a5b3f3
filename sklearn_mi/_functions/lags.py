"""Shift the rows of encoded time series."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy.sparse import issparse

from .._data.sample import (
    InputPolicy,
    Sample,
    encode_integer_codes,
    merge_duplicate_rows,
    prepare_sample,
)
from .._data.table import Table, check_values, concatenate_columns, read_table
from .._typing import Array, UserInput
from .._validation import check_row_counts

# Tables, each with the number of rows by which it precedes the target.
type ShiftedTables = Sequence[tuple[Table, int]]

# Lags are scored together if each keeps this fraction of its pairs, which raises its
# standard error by at most 5%. Larger batches would save little time.
_MIN_SHARED_FRACTION = 0.9
_MAX_BATCH_CELLS = 1 << 16


def check_lags(lags: UserInput, name: str) -> list[int]:
    """Return one lag or a sequence of lags as a list of integers."""
    values = np.atleast_1d(lags)
    if values.ndim != 1 or not values.size or values.dtype.kind not in "iu":
        raise ValueError(
            f"{name} must be an integer or a non-empty sequence of integers, which "
            f"count rows; got {lags!r}."
        )
    return list(values.tolist())


class TimeSeries:
    """The caller's series, encoded once, in which each row is one time step.

    No row is dropped or merged before a shift, which would change the distance between
    the others. The rows of each group are made adjacent, in their original order.
    """

    def __init__(
        self,
        x: UserInput,
        y: UserInput,
        z: UserInput,
        policy: InputPolicy,
        groups: UserInput,
    ) -> None:
        if x is None or y is None:
            raise ValueError("Two time series are required; got None.")
        unmerged = replace(policy, duplicates="keep", block_size=1)
        sample = prepare_sample(x, y, unmerged, mode="pairs", groups=groups)
        sample = replace(sample, y=sample.y.to_dense(), policy=policy)
        if policy.missing != "drop":
            advice = "Pass missing='drop' to leave out the pairs that have one."
            check_values(sample.y, np.isnan, "Y", advice)
        if z is not None:
            condition = read_table(z, "Z").to_dense()
            check_row_counts({"X": sample.n_rows, "Z": condition.n_rows})
            sample = replace(sample, z=condition)
        if sample.groups is not None:
            sample = sample.select_rows(sample.groups.argsort(kind="stable"))
        self.sample = sample

    def batch_lags(self, lags: list[int]) -> list[list[int]]:
        """Split ``lags`` into runs that share nearly all their target rows.

        Scoring a small sample takes about as long for many columns as for one.
        """
        x, batches = self.sample.x, [lags[:1]]
        max_count = 1 if issparse(x.values) else _MAX_BATCH_CELLS // x.values.size
        if max_count < 2 or len(lags) < 2 or self._has_duplicate_pairs(lags[0]):
            return [[lag] for lag in lags]
        for lag in lags[1:]:
            batch = [*batches[-1], lag]
            nearest = min(batch, key=abs)  # which has the most pairs
            min_rows = _MIN_SHARED_FRACTION * len(self._find_rows([nearest]))
            if len(batch) <= max_count and len(self._find_rows(batch)) >= min_rows:
                batches[-1] = batch
            else:
                batches.append([lag])
        return batches

    def shift_columns(self, lags: list[int]) -> Sample:
        """Pair y[t] with x[t - lag] for each lag in turn, for column scores.

        x keeps its missing values. Only the pairs of a single lag are merged.
        """
        rows, x = self._find_rows(lags), self.sample.x
        if len(lags) == 1:
            sample = self._select_targets(rows, x.select_rows(rows - lags[0]))
            return merge_duplicate_rows(self._drop_pairs(sample, lags[0], sample.y))
        values = x.values[rows[:, None] - lags].reshape(len(rows), -1)
        columns = np.tile(np.arange(x.n_columns), len(lags))
        tiled = x.select_columns(columns)
        names = tiled.names or columns.tolist()  # a warning names the caller's column
        sample = self._select_targets(rows, replace(tiled, values=values, names=names))
        return self._drop_pairs(sample, max(lags, key=abs), sample.y)

    def _has_duplicate_pairs(self, lag: int) -> bool:
        return self.shift_columns([lag]).multiplicity is not None

    def shift_jointly(self, lag: int, conditions: ShiftedTables = ()) -> Sample:
        """Pair x[t - lag] with y[t] and the ``conditions``, for a joint estimate."""
        parts = [(self.sample.x.to_dense(), lag), *conditions]
        rows = self._find_rows([shift for _, shift in parts])
        shifted = (table.select_rows(rows - shift) for table, shift in parts)
        sample = self._select_targets(rows, reduce(concatenate_columns, shifted))
        sample = self._drop_pairs(sample, lag, sample.x, sample.y)
        sample = encode_integer_codes(merge_duplicate_rows(sample))
        width = self.sample.x.n_columns
        x, z = (sample.x.select_columns(s) for s in (slice(width), slice(width, None)))
        x = replace(x, names=self.sample.x.names)
        return replace(sample, x=x, z=z if conditions else None)

    def _find_rows(self, shifts: list[int]) -> Array:
        """Return each t for which every t - shift is a row of the same group."""
        before, after = max(0, *shifts), max(0, -min(shifts))
        rows = np.arange(before, self.sample.n_rows - after)
        if (groups := self.sample.groups) is not None:
            rows = rows[groups[rows - before] == groups[rows + after]]
        return rows

    def _select_targets(self, rows: Array, x: Table) -> Sample:
        y, groups = self.sample.y.select_rows(rows), self.sample.groups
        groups = None if groups is None else groups[rows]
        return Sample(x, y, rows, self.sample.policy, groups=groups)

    def _drop_pairs(self, sample: Sample, lag: int, *tables: Table) -> Sample:
        """Drop the pairs that are incomplete in ``tables``, if the policy says so."""
        if sample.policy.missing == "drop":
            sample = sample.drop_incomplete_rows(*tables)
        if sample.n_rows < 2:
            scope = "" if sample.groups is None else " within groups"
            raise ValueError(
                f"At lag {lag}, the {self.sample.n_rows} rows leave {sample.n_rows} "
                f"complete pair(s){scope}; at least 2 are needed."
            )
        return sample
