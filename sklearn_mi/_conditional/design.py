"""The regressors that the columns of a condition Z provide."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from .._data.row_groups import encode_levels
from .._data.table import Table
from .._stats.hashing import hash_rows
from .._stats.linalg import compute_whitener
from .._stats.ranks import compute_quantiles
from .._typing import Array
from .config import CONFIG

# A column of Z, and a resolution: 0 is linear, and the others are bands of cosines.
type BlockKey = tuple[int, int]


class Design:
    """Blocks of regressors, each of shape (width, n_rows), built on demand.

    One design serves any number of targets. ``levels`` holds the (n_rows,) codes of the
    nominal column with the most categories if they are too many for indicators, and
    otherwise zeros. Regressions remove their means, as fixed effects.
    """

    def __init__(self, z: Table, groups: Array | None = None):
        self.groups = groups
        self.n_rows, self.is_nominal = z.n_rows, z.is_nominal
        self.values: Array = np.asarray(z.values, dtype=float).T
        self.quantiles: Array = compute_quantiles(self.values.T).T
        self.codes = [encode_levels(column) for column in self.quantiles]
        self.n_unique: Array = np.array([codes.max() + 1 for codes in self.codes])
        self.columns: list[int] = np.flatnonzero(self.n_unique > 1).tolist()
        self.levels: Array = np.zeros(z.n_rows, dtype=np.intp)
        widest = int(np.argmax(self.n_unique * z.is_nominal))
        if z.is_nominal[widest] and self.n_unique[widest] > CONFIG.max_input_levels:
            self.levels = number_by_occurrence(self.codes[widest])
            self.columns.remove(widest)
        # The indicators of rarer categories are built only if they are needed.
        self._indicator_count = max(CONFIG.max_columns // z.n_columns, 1)
        self._blocks: dict[BlockKey, Array] = {}
        self._encodings: dict[int, Array] = {}
        self.linear = self.stack_blocks([(j, 0) for j in self.columns])

    @cached_property
    def first_rows(self) -> Array:
        """The (n_rows,) index of each row's first equal, to make predictions tie."""
        hashes = hash_rows(self.values.T)
        _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        return np.asarray(first[inverse])

    @cached_property
    def exact_strata(self) -> Array | None:
        """The (n_rows,) indices of the distinct rows, if most rows have many equals.

        A measurement that recurs only within one of the ``groups`` is not discrete.
        """
        strata = observed = number_by_occurrence(self.first_rows)
        if self.groups is not None and not self.is_nominal.all():
            observed = np.unique(self.groups * self.n_rows + strata) % self.n_rows
        is_sparse = np.bincount(observed)[strata] < CONFIG.min_level_rows
        return strata if is_sparse.mean() <= CONFIG.max_sparse_fraction else None

    def stack_blocks(self, keys: list[BlockKey]) -> Array:
        """Return the regressors of some blocks as one (width, n_rows) array."""
        return np.vstack([np.empty((0, self.n_rows)), *map(self.get_block, keys)])

    def has_block(self, key: BlockKey) -> bool:
        """Return whether a column has more levels than its coarser blocks can fit."""
        column, resolution = key
        widths = [0, 1, *CONFIG.bin_counts[1:-1], np.inf]
        if self.is_nominal[column]:
            widths[1:] = self._indicator_count, *[np.inf] * len(widths)
        return bool(self.n_unique[column] - 1 > widths[resolution])

    def get_block(self, key: BlockKey) -> Array:
        if key not in self._blocks:
            self._blocks[key] = self._build_block(*key)
        return self._blocks[key]

    def bin_column(self, column: int, bin_count: int) -> Array:
        """Return (n_rows,) codes of categories, or of at most that many quantiles."""
        if self.is_nominal[column] or self.n_unique[column] <= bin_count:
            return self.codes[column]
        return np.asarray(self.quantiles[column] * bin_count).astype(np.intp)

    def _build_block(self, column: int, resolution: int) -> Array:
        if self.is_nominal[column]:
            limit = min(self._indicator_count, CONFIG.max_indicators)
            count = CONFIG.max_indicators if resolution else limit
            indicators = make_indicators(self.codes[column], count)[
                resolution * limit :
            ]
            return np.asarray(indicators - indicators.mean(axis=1, keepdims=True))
        raw, scores = self._encode_column(column)
        is_normal = is_near_normal(raw, scores)
        if resolution == 0:
            is_observed = ~np.isnan(self.values[column])
            missing = [] if is_observed.all() else [is_observed - is_observed.mean()]
            return np.array([raw] + [scores] * (not is_normal) + missing)
        # Ranks add noise that a small residual variance would reveal, and quantiles
        # alone leave no resolution in the tails.
        values = raw if is_normal else scores
        position = blend_with_range(values, ndtr(values))
        coarse, fine = CONFIG.bin_counts[resolution - 1 : resolution + 1]
        first = 1 if resolution == 1 else coarse + 1
        cosines = compute_cosines(position, fine)[first:]
        powers = [scores, raw**2, raw**3] if resolution == 1 else []
        return orthonormalize_rows(np.vstack([*powers, cosines]))

    def _encode_column(self, column: int) -> Array:
        """Return (2, n_rows) standardized values and normal scores, 0 where missing."""
        if column not in self._encodings:
            values, quantiles = self.values[column], self.quantiles[column]
            is_observed = ~np.isnan(values)
            raw, scores = self._encodings[column] = np.zeros((2, self.n_rows))
            raw[is_observed] = standardize_values(values[is_observed])
            scores[is_observed] = ndtri(quantiles[is_observed] / is_observed.mean())
        return self._encodings[column]


def compute_cosines(position: Array, max_frequency: int) -> Array:
    """Return cos(pi k ``position``) for k = 0 to ``max_frequency``, one k in each row.

    Each pass doubles k by cos(a + b) = 2 cos(a) cos(b) - cos(a - b), which is several
    times faster than ``np.cos`` in double precision.
    """
    cosines = np.empty((max_frequency + 1, len(position)))
    cosines[0], cosines[1], known = 1, np.cos(np.pi * position), 1
    while known < max_frequency:
        added = cosines[known + 1 : 2 * known + 1]
        np.multiply(2 * cosines[known], cosines[1 : len(added) + 1], out=added)
        added -= cosines[known - 1 :: -1][: len(added)]
        known *= 2
    return cosines


def standardize_values(values: Array) -> Array:
    """Return (n,) values with mean 0 and variance 1, after clipping gross outliers."""
    distinct = np.unique(values)
    if len(distinct) < 2:
        return np.zeros(len(values))
    distinct = distinct / 2  # so that differences cannot overflow
    indices = np.arange(len(distinct))
    knots = np.array([0.05, 0.5, 0.95]) * indices[-1]
    low, median, high = np.interp(knots, indices, distinct)  # quantiles, without a sort
    limit = CONFIG.max_outlier_ranges * (high - low)
    scaled: Array = (values / 2 - median).clip(-limit, limit) / (high - low)
    scaled -= scaled.sum() / len(scaled)
    return np.asarray(scaled / np.sqrt(scaled @ scaled / len(scaled)))


def is_near_normal(standardized: Array, scores: Array) -> bool:
    """Return whether values are so like their normal scores that one of them serves."""
    norms = np.linalg.norm(standardized) * np.linalg.norm(scores - scores.mean())
    return bool(standardized @ scores >= CONFIG.normal_correlation * norms)


def blend_with_range(values: Array, quantiles: Array) -> Array:
    """Return (n,) positions in [0, 1] that resolve both dense and sparse regions."""
    fractions = (values - values.min()) / (np.ptp(values) + 1e-300)
    return np.asarray((fractions + quantiles) / 2)


def make_indicators(codes: Array, max_count: int) -> Array:
    """Return (k, n) masks of the most frequent repeated codes.

    Equally frequent codes are in order of first occurrence, which does not depend on
    their names. The last is left out if the others determine it.
    """
    levels, first, counts = np.unique(codes, return_index=True, return_counts=True)
    order = np.lexsort((first, -counts))[: min(max_count, len(levels) - 1)]
    return np.asarray(codes == levels[order[counts[order] > 1], None])


def number_by_occurrence(codes: Array) -> Array:
    """Renumber (n,) codes from 0, in the order of their first rows."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[inverse])


def orthonormalize_rows(features: Array) -> Array:
    """Return uncorrelated rows of unit variance that span the (k, n) ``features``."""
    centered: Array = features - features.mean(axis=1, keepdims=True)
    covariance = centered @ centered.T / features.shape[1]
    whitener = compute_whitener(covariance, min_variance=1e-12 * covariance.trace())
    return np.asarray(whitener.T @ centered)
