"""Encode columns of any type as network input: a value and a category code.

A nominal column has only a code, and a continuous one only a value. A column with point
masses (atoms) or missing values has both: code 0 is its continuous part, and each atom
has its own code. Levels too rare to learn, such as IDs, share code 0.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from .._data.discreteness import has_repeated_levels
from .._data.table import Table
from .._state import fitted_state
from .._stats.ranks import compute_quantiles, fit_quantile_maps, map_quantiles
from .._typing import Array
from .config import CONFIG

type Normalization = Literal["rank", "standard"] | None
type Data = Sequence[Array]  # a network's input arrays, with the same rows
type Encodings = Sequence[VariableEncoding]  # of two variables
_MAX_VALUE = 1e6  # its square is finite in float32


class EncodedVariable(NamedTuple):
    """``has_density`` is 1 for a continuous value, and 0 where the code gives it."""

    values: Array  # float32, (n_rows, n_values)
    has_density: Array  # float32, (n_rows, n_values)
    codes: Array  # int64, (n_rows, n_codes)


@fitted_state
class VariableEncoding:
    """How the ``column_count`` columns of X or Y become an ``EncodedVariable``.

    ``is_continuous`` and ``quantile_maps`` have an item for each of ``value_columns``.
    Without the maps, values are scaled by ``center`` and ``scale``. For each of
    ``code_columns``, ``atoms`` has the sorted levels of the codes 1, 2, ...
    """

    column_count: int
    value_columns: Array
    is_continuous: Array
    code_columns: Array
    atoms: Sequence[Array]
    quantile_maps: list[Array] | None
    center: Array | float
    scale: Array | float

    @property
    def value_count(self) -> int:
        return len(self.value_columns)

    @property
    def category_counts(self) -> list[int]:
        return [len(levels) + 1 for levels in self.atoms]

    @property
    def category_columns(self) -> Array:
        """The table column of each category, with all categories in sequence."""
        return np.repeat(self.code_columns, self.category_counts)

    def encode_table(self, table: Table, is_fitted: bool = False) -> EncodedVariable:
        """Encode rows. If the table ``is_fitted``, use exact, unit-free ranks."""
        codes = np.zeros((table.n_rows, len(self.atoms)), dtype=np.int64)
        is_atom = np.zeros(table.values.shape, dtype=bool)
        for k, (j, atoms) in enumerate(zip(self.code_columns, self.atoms, strict=True)):
            column = _replace_nan(table.values[:, j])
            index = atoms.ravel().searchsorted(column).clip(max=len(atoms) - 1)
            is_atom[:, j] = is_found = atoms[index] == column
            codes[is_found, k] = index[is_found] + 1
        raw = table.values[:, self.value_columns]
        is_present = ~np.isnan(raw)
        if self.quantile_maps is None:
            values = np.clip((raw - self.center) / self.scale, -_MAX_VALUE, _MAX_VALUE)
        elif is_fitted and raw.size:
            values = ndtri(compute_quantiles(raw) / is_present.mean(axis=0))
        else:
            values = _extrapolate_normal_scores(raw, self.quantile_maps)
        has_density = ~is_atom[:, self.value_columns] & self.is_continuous & is_present
        values = np.where(is_present, values, 0).astype(np.float32, order="C")
        return EncodedVariable(values, has_density.astype(np.float32, order="C"), codes)


def fit_variable_encoding(
    table: Table, normalization: Normalization
) -> VariableEncoding:
    """Learn which columns have a value, a code or both. Constant ones have neither."""
    is_continuous: dict[int, bool] = {}
    atoms: dict[int, Array] = {}
    for j, column in enumerate(table.values.T):
        levels, counts = np.unique(_replace_nan(column), return_counts=True)
        if len(levels) == 1:
            continue
        is_discrete = table.is_nominal[j] or (
            len(levels) <= CONFIG.max_discrete_levels
            and has_repeated_levels(len(levels), table.n_rows)
        )
        if is_discrete:
            # In a small sample, a typical level has fewer than min_category_count rows.
            is_atom = counts >= min(CONFIG.min_category_count, counts.mean() / 4 + 1.5)
        else:
            # An atom must stand out from the ties that rounding causes.
            min_count = max(CONFIG.min_category_count, 3 * np.median(counts))
            is_atom = counts >= max(min_count, CONFIG.min_atom_fraction * table.n_rows)
            is_atom |= np.isinf(levels)
        if not table.is_nominal[j] or len(levels) == 2:
            is_continuous[j] = not is_discrete
        if is_atom.any():
            atoms[j] = levels[is_atom]
    values = table.values[:, list(is_continuous)]
    maps, center, scale = None, np.zeros(()), np.ones(())
    if normalization == "rank":
        maps = [fit_quantile_maps(v[~np.isnan(v), None])[0] for v in values.T]
    elif normalization == "standard":
        values = np.sort(values, axis=0).astype(float)  # sums then ignore the row order
        center, scale = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    return VariableEncoding(
        table.n_columns,
        np.fromiter(is_continuous, np.intp),
        np.fromiter(is_continuous.values(), bool),
        np.fromiter(atoms, np.intp),
        list(atoms.values()),
        maps,
        center,
        np.where(scale, scale, 1),
    )


def compute_code_offsets(category_counts: Sequence[int]) -> Array:
    """Return each column's offset, which numbers all categories in sequence."""
    return np.cumsum([0, *category_counts])[:-1]


def _extrapolate_normal_scores(raw: Array, maps: list[Array]) -> Array:
    """Return normal scores that increase, by up to 1, outside the fitted range."""
    low, high = np.array([knots[0, [0, -1]] for knots in maps]).reshape(-1, 2).T
    spans: Array = np.where(high > low, high - low, 1)
    overshoot: Array = raw - raw.clip(low, high)
    return np.asarray(ndtri(map_quantiles(raw, maps)) + np.tanh(4 * overshoot / spans))


def _replace_nan(column: Array) -> Array:
    """Return the column with infinity for NaN, so that it sorts and compares."""
    return np.where(np.isnan(column), np.inf, column)
