"""The features through which a column can enter the model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._conditional import config as conditional_config
from .._conditional.design import Design
from .._data.column_kinds import NominalColumnFinder
from .._data.row_groups import encode_levels
from .._data.sample import Sample
from .._data.table import Table
from .._stats.ranks import (
    compute_sorted_quantiles,
    sort_rows,
    split_into_blocks,
    take_rows,
    unsort_rows,
)
from .._typing import Array, Index
from .basis import RowWeights, invert_cholesky_factor

WIDTH = 4  # coarse features of a column
FACTOR_WIDTH = 3  # of them, those that enter products
BIN_COUNT = 32
_RIDGE = 3e-14  # just above the rounding of a dependent feature
_MAX_DESIGN_CELLS = 500_000  # of the columns whose fine features are cached
# The pairs of factors in a product, so that the first 1, 4 and 9 are full tensors.
_LEFT, _RIGHT = np.array([[0, 0, 1, 1, 0, 2, 1, 2, 2], [0, 1, 0, 1, 2, 0, 2, 1, 2]])


class Term(NamedTuple):
    """Features of ``column``, alone or times those of the ``parent`` columns.

    ``resolution`` 0 means the coarse features, and a higher one the blocks of
    ``Design``. ``width`` is the number of leading features, or 0 for fixed effects.
    """

    column: int
    parent: tuple[int, ...] = ()
    resolution: int = 0
    width: int = 0

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column, *self.parent)

    @property
    def is_fine(self) -> bool:
        """Whether the term is a block of ``Design``, or fixed effects."""
        return self.resolution > 0 or not self.width

    @property
    def is_coarse(self) -> bool:
        return not (self.parent or self.is_fine)


class ColumnFeatures:
    """The columns of a sample, as ``coarse`` features and as ``codes``.

    ``coarse`` has shape (columns, WIDTH, rows). It is weighted and orthonormal, with
    zeros where a column has too few values. A number has its normal score, two cosines
    of its rank and its value, and a label has indicators of its most frequent levels.
    ``codes`` numbers the levels of a label, or quantile bins of a number.
    """

    def __init__(self, sample: Sample, rows: RowWeights):
        self.table, self.rows = sample.x, rows
        shape = row_count, column_count = sample.n_rows, sample.x.n_columns
        self.coarse = np.empty((column_count, WIDTH, row_count), dtype=np.float32)
        self.codes = np.empty(shape[::-1], dtype=np.int32)
        self.is_nominal = sample.x.is_nominal.copy()
        self.n_unique = np.empty(column_count, dtype=np.intp)
        self._loadings = np.empty((column_count, WIDTH))
        self._designs: dict[int, Design] = {}
        finder = NominalColumnFinder(sample.y)
        for block in split_into_blocks(*shape):
            self._encode_block(block, finder, sample.weight)
        self.level_counts: Array = self.codes.max(axis=1) + 1
        limit = conditional_config.CONFIG.max_input_levels
        self.is_wide: Array = self.is_nominal & (self.level_counts > limit)

    def __len__(self) -> int:
        return len(self.coarse)

    def get_coarse_term(self, column: int) -> Term:
        """Return the term of all the coarse features that a column's values allow."""
        return Term(
            int(column), width=int(np.clip(self.n_unique[column] - 1, 1, WIDTH))
        )

    def build_features(self, term: Term, coarse: Array | None = None) -> Array:
        """Return the (k, n) unweighted features of a term, all if its width is 0.

        ``coarse`` replaces the coarse features of the term's own column.
        """
        if term.resolution:
            return np.vstack(self._get_fine_blocks(term))
        own = (self.coarse[term.column] if coarse is None else coarse) / self.rows.root
        if term.parent:
            own = own[_LEFT] * self.build_parent(term.parent)[_RIGHT]
        return own[: term.width or None]

    def build_linear(self, columns: Index) -> Array:
        """Return (k, n) values, or the indicators of the most frequent levels."""
        linear = np.vecmat(self._loadings[columns], self.coarse[columns])
        return np.asarray(linear / self.rows.root)

    def count_features(self, term: Term) -> int:
        """Return the width of a term of a resolution above 0."""
        return sum(map(len, self._get_fine_blocks(term)))

    def build_parent(self, columns: tuple[int, ...]) -> Array:
        """Return (FACTOR_WIDTH, n) unweighted factors of variance 1."""
        factors = self.coarse[list(columns), :FACTOR_WIDTH] / self.rows.root
        product = factors.prod(axis=0)
        variances = product**2 @ self.rows.weight / self.rows.total
        return np.asarray(product / np.sqrt(variances + 1e-300)[:, None])

    def _get_fine_blocks(self, term: Term) -> list[Array]:
        if (column := term.column) not in self._designs:
            if len(self._designs) * self.table.n_rows > _MAX_DESIGN_CELLS:
                self._designs.clear()
            table = self.table.select_columns([column]).to_dense()
            table = replace(table, is_nominal=self.is_nominal[[column]])
            self._designs[column] = Design(table)
        design = self._designs[column]
        keys = filter(design.has_block, [(0, r) for r in range(term.resolution + 1)])
        return [design.linear[:0], *map(design.get_block, keys)]

    def _encode_block(
        self, block: slice, finder: NominalColumnFinder, weight: Array | None
    ) -> None:
        table: Table = self.table.select_columns(block).to_dense()
        order, starts = sort_rows(table.values.T)
        n_unique, indices = starts.sum(axis=1), np.arange(table.n_columns)
        self.n_unique[block] = n_unique
        is_code = finder.find_in_sorted(table, order, starts, n_unique, indices)
        # A rounded measurement can reveal the target's digits too, but has an order.
        is_code[is_code] = ~np.any(table.values[:, is_code] % 1 > 0, axis=0)
        self.is_nominal[block] |= is_code | (n_unique <= 2)
        is_nominal = self.is_nominal[block]
        quantiles = compute_sorted_quantiles(
            starts, None if weight is None else weight[order]
        )
        is_binned = ~is_nominal & (n_unique > BIN_COUNT)
        self.codes[block] = unsort_rows(
            _number_bins(starts, quantiles, is_binned), order
        )
        values = np.array(table.values.T, dtype=float, order="C")
        features = _encode_numbers(values, order, quantiles)
        for j in np.flatnonzero(is_nominal).tolist():
            features[j] = self._encode_label(block.start + j)
        features -= (features @ self.rows.weight)[..., None] / self.rows.total
        features *= self.rows.root / np.sqrt(self.rows.total)
        axes = invert_cholesky_factor(features @ features.mT, _RIDGE) @ features
        axes[np.vecdot(axes, axes) <= 0.5] = 0
        linear = features[indices, np.where(is_nominal, 0, WIDTH - 1)]
        self.coarse[block], self._loadings[block] = axes, np.matvec(axes, linear)

    def _encode_label(self, column: int) -> Array:
        """Pool the levels of one observation, and return (WIDTH, n) indicators."""
        codes, rows = self.codes[column], self.rows
        counts = np.bincount(codes, rows.weight / rows.dispersion)
        codes[:] = encode_levels(np.where(counts[codes] > 1.5, codes, -1))
        levels = np.argsort(-np.bincount(codes, rows.weight), kind="stable")
        return np.asarray(codes == np.append(levels, [-1] * WIDTH)[:WIDTH, None])


def _number_bins(starts: Array, quantiles: Array, is_binned: Array) -> Array:
    """Number the runs of ties in sorted columns, or their quantile bins."""
    is_first, bins = starts.copy(), (quantiles[is_binned] * BIN_COUNT).astype(np.int8)
    is_first[is_binned, 1:] = bins[:, 1:] != bins[:, :-1]
    return np.asarray(is_first.cumsum(axis=1) - 1)


def _encode_numbers(values: Array, order: Array, quantiles: Array) -> Array:
    """Return (columns, WIDTH, n) features, from the quantiles in the sorting ``order``.

    A column with missing values has their indicator in place of the second cosine.
    """
    features = np.empty((len(values), WIDTH, values.shape[1]))
    is_missing = np.isnan(values)
    counts = values.shape[1] - is_missing.sum(axis=1, keepdims=True)
    has_missing = is_missing.any(axis=1)
    if has_missing.any():
        is_last = take_rows(is_missing, order)
        missing = np.where(is_last, quantiles, 1).min(axis=1, keepdims=True)
        quantiles = np.where(is_last, 0.5, quantiles / (2 * missing - 1 + 1e-12))
    if (quantiles == quantiles[0]).all():  # as in all columns without ties or weights
        quantiles = quantiles[0]
    features[:, 0] = unsort_rows(ndtri(quantiles), order)
    cosines = unsort_rows(np.cos(np.pi * quantiles.astype(np.float32)), order)
    features[:, 1] = squares = cosines**2
    features[:, 2] = squares * cosines
    features[has_missing, 2] = is_missing[has_missing]
    positions = (np.array([0, 0.05, 0.5, 0.95, 1]) * (counts - 1)).astype(np.intp)
    knots = take_rows(values, take_rows(order, positions))
    knots = np.nan_to_num(knots).T[..., None] / 2
    lowest, low, median, high, highest = knots
    spread = np.where(high > low, high - low, highest - lowest).clip(min=1e-300)
    limit = conditional_config.CONFIG.max_outlier_ranges * spread
    features[:, 3] = (values / 2 - median).clip(-limit, limit) / spread
    features[:, 3][is_missing] = 0
    return features
