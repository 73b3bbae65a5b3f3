"""One variable as a validated matrix of floats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from .._stats.entropy import EntropyBound, bound_entropy
from .._stats.levels import Levels
from .._stats.ranks import MAX_KNOTS, compute_quantiles, count_levels, fit_quantile_maps
from .._typing import Array, ColumnSelection, Index, UserInput
from .column_indices import resolve_column_indices
from .encoding import (
    PLAIN_NUMBERS,
    ColumnEncoding,
    apply_encoding,
    fit_encoding,
    order_by_frequency,
)
from .frames import (
    MAX_EXACT_INTEGER,
    FactorizedColumn,
    Names,
    factorize_array,
    format_column_name,
    read_container,
)

MAX_DENSE_CELLS = 500_000_000
# A copy of more integers is float32 where that is exact, which halves its time.
_MAX_DOUBLE_CELLS = 1 << 20
_MAX_FLOAT32_INTEGER = 1 << 24


@dataclass(frozen=True)
class Table:
    """Columns of floats, which may share memory with the caller's: never write to them.

    ``values`` has shape (n_rows, n_columns), and is a CSC array where sparse input is
    kept. A missing value is NaN. A nominal column holds the codes 0, 1, ..., the most
    frequent first. ``prefers_nominal`` marks the columns of numbers that were declared
    discrete but may be measurements.
    """

    values: Array | sparse.csc_array
    is_nominal: Array
    prefers_nominal: Array
    encodings: Sequence[ColumnEncoding]
    names: Names = None

    @classmethod
    def from_array(cls, values: Array, is_nominal: Array | bool = False) -> Table:
        width = values.shape[1]
        masks = np.full(width, is_nominal), np.zeros(width, dtype=bool)
        return cls(values, *masks, [PLAIN_NUMBERS] * width)

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def n_columns(self) -> int:
        return len(self.is_nominal)

    @property
    def is_dense_column(self) -> bool:
        return self.values.shape[1] == 1 and isinstance(self.values, np.ndarray)

    @cached_property
    def levels(self) -> Levels:
        """The levels of a dense table of one column, which every later step shares."""
        return Levels(self.values.squeeze(axis=1))

    @cached_property
    def quantile_maps(self) -> list[Array]:
        """The result of ``fit_quantile_maps`` for the dense columns."""
        if self.n_columns > 1 or len(self.levels) > MAX_KNOTS:
            return fit_quantile_maps(self.values)
        counts, knots = self.levels.counts, np.fmin(self.levels.values, np.inf)
        ends = counts.cumsum()
        return [np.array([knots, (ends - counts) / self.n_rows, ends / self.n_rows])]

    def count_levels(self) -> Array:
        """Return the number of distinct values in each dense column."""
        if self.n_columns == 1:
            return np.array([len(self.levels)])
        return count_levels(self.values)

    def compute_quantiles(self) -> Array:
        """Return the mid-ranks of each dense column, scaled into (0, 1)."""
        if self.n_columns == 1:
            return self.levels.doubled_ranks[:, None] / (2 * self.n_rows)
        return compute_quantiles(self.values)

    def bound_entropy(self, weight: Array | None) -> EntropyBound:
        levels = self.levels if self.n_columns == 1 else None
        return bound_entropy(self.values, all(self.is_nominal.tolist()), weight, levels)

    def count_stored_values(self) -> Array:
        """Return the number of nonzero values in each column."""
        if isinstance(self.values, np.ndarray):
            return np.count_nonzero(self.values, axis=0)
        return np.asarray(np.diff(self.values.indptr))

    def select_rows(self, index: Index) -> Table:
        return replace(self, values=self.values[index])

    def select_columns(self, index: Index) -> Table:
        """Return the columns of a slice, or of integer indices."""
        kept = range(self.n_columns)[index] if isinstance(index, slice) else index
        return Table(
            self.values[:, index],
            self.is_nominal[index],
            self.prefers_nominal[index],
            [self.encodings[j] for j in kept],
            self.names and [self.names[j] for j in kept],
        )

    def to_dense(self) -> Table:
        if isinstance(self.values, np.ndarray):
            return self
        if self.n_rows * self.n_columns > MAX_DENSE_CELLS:
            raise ValueError(
                f"A joint estimate needs a dense copy of this {self.n_rows:,} x "
                f"{self.n_columns:,} sparse matrix, over the limit of "
                f"{MAX_DENSE_CELLS:,} cells. Select or reduce its columns first."
            )
        return replace(self, values=self.values.toarray())

    def encode_as_nominal(self, mask: Array, weight: Array | None = None) -> Table:
        """Return the table with the ``mask`` columns as categories, by frequency.

        Each row counts ``weight`` times. A sparse table keeps its numbers as codes.
        """
        if not np.count_nonzero(mask):
            return self
        values, encodings = self.values, list(self.encodings)
        is_dense = isinstance(values, np.ndarray)
        values = np.array(values, dtype=float, order="F") if is_dense else values
        for j in np.flatnonzero(mask & is_dense).tolist():
            codes, levels, *_ = factorize_array(values[:, j])
            known = encodings[j].categories
            if known is not None:
                levels = [known[int(code)] if code == code else None for code in levels]
            values[:, j], categories = order_by_frequency(
                FactorizedColumn(codes, levels), weight
            )
            is_numeric = known is None or encodings[j].is_numeric
            encodings[j] = ColumnEncoding(
                encodings[j].origin, categories, False, is_numeric
            )
        masks = self.is_nominal | mask, self.prefers_nominal & ~mask
        return Table(values, *masks, encodings, self.names)

    def reorder_categories(self, weight: Array | None = None) -> Table:
        """Return the codes that the rows would have, each repeated ``weight`` times."""
        has_categories = np.array([encoding.is_nominal for encoding in self.encodings])
        return self.encode_as_nominal(has_categories, weight)

    def is_constant(self) -> bool:
        if self.n_columns == 1:
            return len(self.levels) == 1
        first = self.values[0]
        # The last few rows settle most tables.
        return all(
            ((rows == first) | (np.isnan(rows) & np.isnan(first))).all()
            for rows in (self.values[-8:], self.values)
        )

    def format_column_name(self, index: int, variable: str) -> str:
        return format_column_name(self.names, index, self.n_columns, variable)


def read_table(
    data: UserInput,
    variable: str,
    *,
    discrete_features: ColumnSelection = "auto",
    encodings: Sequence[ColumnEncoding] | None = None,
    allows_1d: bool = True,
) -> Table:
    """Validate and encode ``data``, which messages call ``variable``.

    ``encodings`` come from an earlier table, to encode new rows in the same way.
    """
    source: UserInput
    source, names = read_container(data, variable, allows_1d)
    width = len(source) if isinstance(source, list) else source.shape[1]
    if encodings is not None and len(encodings) != width:
        raise ValueError(
            f"{variable} has {width} columns, but had {len(encodings)} in fit."
        )
    is_declared = _resolve_discrete_features(discrete_features, names, width)
    is_plain = all(e.origin is None and e.categories is None for e in encodings or ())
    if is_plain and (numbers := _convert_matrix(source)) is not None:
        is_nominal, plain = np.zeros(width, dtype=bool), [PLAIN_NUMBERS] * width
        if source.dtype == bool:
            is_nominal[:], is_declared[:] = True, False
        table = Table(numbers, is_nominal, is_declared, plain, names)
        if source.dtype.kind != "f":
            return table
    else:
        if sparse.issparse(source):
            source = Table.from_array(source).to_dense().values
        columns = source if isinstance(source, list) else list(source.T)
        values, fitted = np.empty((width, len(_get_rows(columns[0])))), []
        for j, column in enumerate(columns):
            name = format_column_name(names, j, width, variable)
            if encodings is None:
                values[j], encoding, is_declared[j] = fit_encoding(
                    column, name, is_declared[j]
                )
                fitted.append(encoding)
            else:
                values[j] = apply_encoding(column, name, encodings[j])
        encodings = encodings or fitted
        is_nominal = np.array([encoding.is_nominal for encoding in encodings])
        table = Table(values.T, is_nominal, is_declared & ~is_nominal, encodings, names)
        if all(is_nominal):
            return table
    check_values(table, np.isinf, variable, "Drop or replace them.")
    return table


def _convert_matrix(source: UserInput) -> Array | sparse.csc_array | None:
    """Return a matrix of numbers as floats, or None if its columns need encodings."""
    if isinstance(source, list):
        return None
    if not isinstance(source, np.ndarray):
        matrix = sparse.csc_array(source, dtype=float, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix
    if source.dtype.kind == "f":
        return np.asarray(source, np.float32 if source.dtype == np.float32 else float)
    is_large = source.size > _MAX_DOUBLE_CELLS
    converted = np.asarray(source, np.float32 if is_large else float)
    if source.dtype.itemsize > 2 and not _has_norm_below(
        converted, _MAX_FLOAT32_INTEGER
    ):
        largest = max(converted.max(), -converted.min())
        if largest >= MAX_EXACT_INTEGER:
            return None
        if is_large and largest >= _MAX_FLOAT32_INTEGER:
            return np.asarray(source, float)
    return converted


def _get_rows(column: Array | FactorizedColumn) -> Array:
    return column.codes if isinstance(column, FactorizedColumn) else column


def concatenate_columns(first: Table, second: Table) -> Table:
    return Table(
        np.hstack([first.values, second.values]),
        np.append(first.is_nominal, second.is_nominal),
        np.append(first.prefers_nominal, second.prefers_nominal),
        [*first.encodings, *second.encodings],
    )


def check_values(
    table: Table, is_invalid: np.ufunc, variable: str, advice: str
) -> None:
    """Raise if ``is_invalid``, np.isinf or np.isnan, holds for any value."""
    values = table.values
    stored = values if isinstance(values, np.ndarray) else values.data
    if _has_norm_below(stored, math.inf) or not is_invalid(stored).any():
        return
    if isinstance(values, np.ndarray):
        counts = is_invalid(values).sum(axis=0)
    else:
        counts = np.bincount(values.tocoo().col[is_invalid(stored)])
    index = int(np.flatnonzero(counts)[0])
    kind = (
        "missing value(s) (NaN)"
        if is_invalid is np.isnan
        else "infinite value(s) (inf)"
    )
    name = table.format_column_name(index, variable)
    raise ValueError(f"{name} has {counts[index]} {kind}. {advice}")


def _has_norm_below(values: Array, limit: float) -> bool:
    """Return True only if all magnitudes are below ``limit``, without a copy."""
    if not values.flags.forc:
        return bool(-limit < values.min() and values.max() < limit)
    flat = values.ravel("K")
    return float(np.vdot(flat, flat)) < limit * limit


def _resolve_discrete_features(selection: UserInput, names: Names, width: int) -> Array:
    """Return a mask of the columns that a flag, a mask, indices or names declare."""
    mask = np.zeros(width, dtype=bool)
    if selection is None or isinstance(selection, str | bool | np.bool_):
        mask.fill(selection not in (None, "auto", False))
    else:
        mask[resolve_column_indices(selection, names, width, "discrete_features")] = 1
    return mask
