"""Features that networks learn slowly: row norms, oscillations and sparse effects."""

import numpy as np
from scipy.special import ndtr

from .._stats.screening import compute_critical_value, compute_robust_z_scores
from .._typing import Array

# These limit the time and memory of screening.
_MAX_PROBES = 256
_MAX_CELLS = 4_000_000
_MAX_ROWS = 30_000
_MAX_PRODUCTS = 2_000_000_000
_FREQUENCY_COUNTS = (4, 32)
_MAX_COSINE_FEATURES = 192


def compute_row_norms(features: Array) -> Array:
    """Return the L2, maximum and scaled L1 norms of the rows, as (n_rows, 3)."""
    sizes = np.abs(features)
    totals = sizes.sum(axis=1, dtype=float) / np.sqrt(features.shape[1])
    return np.column_stack([np.linalg.norm(sizes, axis=1), sizes.max(axis=1), totals])


def compute_cosine_features(scores: Array, frequencies: Array) -> Array:
    """Return cos(pi k u), where u is the quantile of each normal score."""
    return np.asarray(np.cos(np.pi * ndtr(scores) * frequencies))


def select_cosine_features(
    values: Array, is_continuous: Array, other: Array, design_effect: float
) -> tuple[Array, Array]:
    """Return the column index and frequency of each cosine that predicts ``other``.

    ``values`` and ``other`` have the same rows. A cosine is screened after its linear
    part is removed, since the networks have the value itself.
    """
    rows, columns = slice(_limit_row_count(values)), np.flatnonzero(is_continuous)
    scores = _center_columns(values[rows, columns])
    angles = np.pi * ndtr(values[rows, columns])
    probes = _center_columns(_select_probes(other[rows]))
    variances = np.mean(scores**2, axis=0) + 1e-9
    affordable_count = _MAX_PRODUCTS // (scores.size * probes.shape[1] + 1)
    z_scores = np.zeros((np.clip(affordable_count, *_FREQUENCY_COUNTS), len(columns)))
    for k in range(len(z_scores)):
        cosines = _center_columns(np.cos((k + 1) * angles))
        covariances: Array = np.mean(cosines * scores, axis=0)
        cosines -= scores * covariances / variances
        z_scores[k] = _compute_max_z_scores(cosines, probes)
    best = np.argsort(-z_scores, axis=None)[:_MAX_COSINE_FEATURES]
    threshold = compute_critical_value(z_scores.size * probes.shape[1])
    best = best[z_scores.flat[best] > threshold * np.sqrt(design_effect)]
    orders, indices = np.unravel_index(np.sort(best), z_scores.shape)
    return columns[indices], orders + 1


def find_correlated_features(x: Array, y: Array, train: Array) -> list[Array]:
    """Mask each variable's columns that correlate with one of the other's.

    Absolute values count too. ``train`` has a column of row indices for each fold, and
    each mask is (n_folds, n_features).
    """
    return [_mask_correlated(x, y, train), _mask_correlated(y, x, train)]


def _mask_correlated(x: Array, y: Array, train: Array) -> Array:
    masks = []
    for rows in train[: _limit_row_count(x)].T:
        parts = x[rows], _select_probes(y)[rows]
        features, probes = (_center_columns(np.hstack([p, abs(p)])) for p in parts)
        z_scores = _compute_max_z_scores(features, probes).reshape(2, -1)
        threshold = compute_critical_value(z_scores.size * probes.shape[1])
        masks.append(z_scores.max(axis=0) > threshold)
    return np.array(masks)


def _limit_row_count(features: Array) -> int:
    return min(_MAX_ROWS, _MAX_CELLS // (features.shape[1] + 1))


def _select_probes(features: Array) -> Array:
    return features[:, :: features.shape[1] // _MAX_PROBES + 1]


def _center_columns(features: Array) -> Array:
    return np.asarray(features - features.mean(axis=0))


def _compute_max_z_scores(features: Array, probes: Array) -> Array:
    """Return each feature's largest heteroscedasticity-robust z-score with a probe."""
    return np.asarray(abs(compute_robust_z_scores(features, probes)).max(axis=1))
