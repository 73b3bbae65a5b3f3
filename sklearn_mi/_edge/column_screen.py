"""Find the columns of two wide tables that are worth a histogram, in bounded memory.

Every test is a chi-square statistic, turned into a z-score so that tests with different
degrees of freedom can be ranked together.
"""

import numpy as np
from scipy.special import ndtri

from .._data.weights import WeightMoments
from .._histogram.binning import BinnedFeature, compute_bin_quantiles
from .._histogram.contingency import run_g_test
from .._histogram.contrasts import (
    compute_chi_squares,
    compute_critical_value,
    compute_haar_contrasts,
)
from .._stats.ranks import split_into_blocks
from .._typing import Array

# Limits on time and memory.
MAX_PAIRS = 64
_MAX_QUARTILE_TESTS = 65_536  # more pairs of columns are tested only for a trend
_MAX_TABLE_TESTS = 4096
_MAX_PRODUCTS = 1e10  # multiplications in one search for interactions
_BLOCK_TESTS = 1 << 22
_MAX_BLOCK_HITS = 4096
# For halves and for quartiles: contrasts a column, and the fewest rows to thin to.
_MIN_INTERACTION_ROWS = (1, 128), (3, 2000)

# The binned columns of a variable, by column index.
type Features = dict[int, BinnedFeature]
# Indices of columns of X, and of columns of Y.
type Indices = tuple[list[int], list[int]]


def screen_columns(
    x: Features, y: Features, weights: WeightMoments | None
) -> tuple[Indices, Indices]:
    """Return the significant columns, then disjoint pairs of them; strongest first.

    Pairs are tested for a trend, on their quartiles, and on the whole table of a
    discrete column, whose levels may have no meaningful quartiles.
    """
    a, b, test_count = list(x.values()), list(y.values()), len(x) * len(y)
    hits = [_test_pairs(_compute_trends(a), _compute_trends(b), test_count)]
    if test_count <= _MAX_QUARTILE_TESTS:
        contrasts = compute_haar_contrasts(a, 3), compute_haar_contrasts(b, 3)
        hits.append(_test_pairs(*contrasts, test_count))
    hits += [_test_tables(a, b, weights), _test_tables(b, a, weights)[:, [0, 2, 1]]]
    found = np.concatenate(hits)
    i, j = found[np.argsort(-found[:, 0]), 1:].astype(int).T
    x_columns, y_columns = np.take(list(x), i).tolist(), np.take(list(y), j).tolist()
    partners: dict[int, int] = {}
    for x_column, y_column in zip(x_columns, y_columns, strict=True):
        if x_column not in partners and y_column not in partners.values():
            partners[x_column] = y_column
            if len(partners) == MAX_PAIRS:
                break
    ranked = list(dict.fromkeys(x_columns)), list(dict.fromkeys(y_columns))
    return ranked, (list(partners), list(partners.values()))


def find_interactions(x: Features, y: Features) -> list[Indices]:
    """Return each variable's pair of columns that most affects the other."""
    reverse = [(target, pair) for pair, target in _find_interaction(y, x)]
    return _find_interaction(x, y) + reverse


def _find_interaction(columns: Features, targets: Features) -> list[Indices]:
    """Test the products of two columns' contrasts against each target's contrasts.

    Halves are tried first, on as many rows as the budget allows, and then quartiles if
    they are affordable. Among many targets only each one's halves are used.
    """
    row_count, best = targets[min(targets)].codes.shape[1], []
    has_few_targets, best_z_score = len(targets) <= 4, -np.inf
    target_width = 3 if has_few_targets else 1
    budget = _MAX_PRODUCTS if has_few_targets else _MAX_PRODUCTS / 4
    test_count = len(targets) * len(columns) ** 2 / 2
    for width, min_rows in _MIN_INTERACTION_ROWS[: 1 + has_few_targets]:
        cost = len(targets) * target_width * (width * len(columns)) ** 2
        size = min(row_count, int(budget / cost))
        # The statistic of an exact XOR is about the number of rows.
        needed = max(min(row_count, min_rows), compute_critical_value(1, test_count))
        if len(columns) < 2 or size < needed:
            break
        basis = compute_haar_contrasts(list(columns.values()), width)[:, :, :size]
        for target, feature in targets.items():
            contrasts = compute_haar_contrasts([feature], target_width)[0, :, :size]
            contrasts = contrasts[contrasts.any(axis=1)]
            if not len(contrasts):
                continue
            products = (basis[:, :, None] * contrasts).reshape(len(basis), -1, size)
            hits = _test_pairs(products, basis, test_count)
            hits = hits[(hits[:, 1] < hits[:, 2]) & (hits[:, 0] > best_z_score)]
            if len(hits):
                best_z_score, *pair = hits[hits[:, 0].argmax()]
                best = [([list(columns)[int(k)] for k in pair], [target])]
    return best


def _compute_trends(features: list[BinnedFeature]) -> Array:
    """Return standardized normal scores, of shape (columns, 1, rows)."""
    scores = np.empty((len(features), features[0].codes.shape[1]), dtype=np.float32)
    tables = {b: ndtri(compute_bin_quantiles(b)) for b in {f.bits for f in features}}
    for row, feature in zip(scores, features, strict=True):
        codes = feature.codes[0]
        row[:] = codes if feature.is_discrete else tables[feature.bits][codes]
    scores -= scores.mean(axis=1, keepdims=True)
    scores /= scores.std(axis=1, keepdims=True).clip(min=1e-3)
    return scores[:, None]


def _test_pairs(x: Array, y: Array, test_count: float) -> Array:
    """Return a row (z-score, i, j) for each significant pair of ``x[i]`` and ``y[j]``.

    Both have the shape (columns, contrasts, rows).
    """
    degrees = x.shape[1] * y.shape[1]
    limit, hits = compute_critical_value(degrees, test_count), []
    for block in split_into_blocks(degrees * len(y), len(x), _BLOCK_TESTS):
        statistics = compute_chi_squares(x[block], y).ravel()
        index = np.flatnonzero(statistics > limit)
        if len(index) > _MAX_BLOCK_HITS:
            order = statistics[index].argpartition(-_MAX_BLOCK_HITS)
            index = index[order[-_MAX_BLOCK_HITS:]]
        i, j = np.divmod(index, len(y))
        z_scores = _compute_z_scores(statistics[index], degrees)
        hits.append(np.column_stack([z_scores, block.start + i, j]))
    return np.concatenate(hits)


def _test_tables(
    x: list[BinnedFeature], y: list[BinnedFeature], weights: WeightMoments | None
) -> Array:
    """Like ``_test_pairs``, by a G-test of each ``x[i]`` that has over 4 levels."""
    indices = [i for i in range(len(x)) if x[i].is_discrete and x[i].bits > 2]
    hits: list[Array] = [np.empty((0, 3))]
    if 0 < len(indices) * len(y) <= _MAX_TABLE_TESTS:
        stacked = stack_features([feature.coarsen_bins(2) for feature in y])
        for i in indices:
            result = run_g_test(stacked, x[i], weights)
            degrees: Array = (2 * result.variance * result.n_rows**2).clip(min=1)
            excess: Array = 2 * result.n_rows * result.value
            statistics = (excess + degrees).clip(min=0)
            z_scores = _compute_z_scores(statistics, degrees)
            limit = compute_critical_value(degrees.max(), len(x) * len(y))
            j = np.flatnonzero(z_scores > _compute_z_scores(limit, degrees.max()))
            hits.append(np.column_stack([z_scores[j], np.full(len(j), i), j]))
    return np.concatenate(hits)


def stack_features(features: list[BinnedFeature]) -> BinnedFeature:
    """Return discrete features as the columns of one."""
    codes = np.vstack([feature.codes for feature in features])
    return BinnedFeature(codes, max(feature.bits for feature in features), True)


def _compute_z_scores(statistics: Array | float, degrees: Array | int) -> Array:
    """Apply Fisher's square-root transformation of chi-square statistics."""
    roots: Array = np.sqrt(2 * np.asarray(statistics))
    return np.asarray(roots - (2 * degrees - 1) ** 0.5)
