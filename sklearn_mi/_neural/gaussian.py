"""The Gaussian models from which the networks start, to learn only the rest."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import softmax

from .._stats.linalg import (
    compute_canonical_pairs,
    compute_principal_axes,
    compute_whitener,
)
from .._typing import Array

# These limit time and memory.
_MAX_REGRESSION_ROWS = 100_000
_MAX_SVD_ROWS = 20_000
_MAX_AXES = 256
_EM_STEPS = 30
_MIN_ROWS_PER_AXIS = 6
_FLOAT32_RESOLUTION = 1e-5


class Regression(NamedTuple):
    weights: Array  # (n_context + n_targets, n_targets)
    bias: Array
    scale: Array  # the standard deviation of each target's residuals
    is_exact: Array  # the residuals are smaller than the sample can resolve


def _compute_second_moments(a: Array, b: Array) -> Array:
    return np.asarray(a.T.astype(float) @ b.astype(float) / len(a))


def fit_triangular_regression(
    context: Array, target: Array, min_scale: float = _FLOAT32_RESOLUTION
) -> Regression:
    """Regress each column of ``target`` on ``context`` and on the columns before it.

    The coefficients are those of a Cholesky factor, shrunk by empirical Bayes. No
    residual scale is below ``min_scale`` times the standard deviation of its column.
    """
    data = np.hstack([p[:_MAX_REGRESSION_ROWS] for p in (context, target)], dtype=float)
    (row_count, width), first = data.shape, context.shape[1]
    means, stds = data.mean(axis=0), data.std(axis=0)
    stds[stds <= np.finfo(np.float32).eps * abs(means)] = 1  # a constant column
    data -= means
    data /= stds
    ridge = 1e-11 + (width / row_count) ** 4
    correlations: Array = data.T @ data / row_count
    factor = cholesky(correlations + ridge * np.eye(width), lower=True)
    # An entry is a coefficient on an orthonormal input, so its standard error is known.
    stderr = np.diag(factor)[first:, None] / np.sqrt(max(1, row_count - width))
    z_scores = factor[first:] / stderr
    is_lower = np.tri(width - first, k=-1, dtype=bool)
    z_scores[:, :first] = _shrink_z_scores(z_scores[:, :first])
    z_scores[:, first:][is_lower] = _shrink_z_scores(z_scores[:, first:][is_lower])
    factor[first:] = z_scores * stderr
    selector = np.eye(width)[:, first:]
    whitener = solve_triangular(factor, selector, lower=True, trans="T")
    weights = selector - whitener * np.diag(factor)[first:]
    scale = (data[:, first:] - data @ weights).std(axis=0)
    min_scale = max(min_scale, min(0.05, 2 / row_count))  # the resolution of ranks
    is_exact, scale = scale < min_scale, scale.clip(min=min_scale) * stds[first:]
    weights *= stds[first:] / stds[:, None]
    return Regression(weights, means[first:] - means @ weights, scale, is_exact)


def _shrink_z_scores(z_scores: Array) -> Array:
    """Return posterior means under a scale mixture of normals (Stephens, 2017)."""
    if not z_scores.size:
        return z_scores
    variances = 1 + np.append(0, 4.0 ** np.arange(9))
    squares: Array = z_scores.reshape(-1, 1) ** 2
    likelihoods = softmax(-(squares / variances + np.log(variances)) / 2, axis=1)
    prior = np.full(len(variances), 1 / len(variances))
    for _ in range(_EM_STEPS):
        counts = prior * (likelihoods.T @ (1 / (likelihoods @ prior))) + 1e-9
        counts[0] += 2  # a penalty in favor of the null component
        prior = counts / counts.sum()
    factors = likelihoods @ (prior * (1 - 1 / variances)) / (likelihoods @ prior)
    return np.asarray(z_scores * factors.reshape(z_scores.shape))


def fit_significant_pairs(
    x: Array, y: Array, train: Array, row_count: float
) -> tuple[Array, Array, Array]:
    """Return each fold's canonical pairs whose correlation is significant.

    ``train`` has a column of row indices for each fold. The weights of x and of y have
    shape (n_folds, n_pairs, n_features), and the correlations (n_folds, n_pairs).
    A fold with fewer pairs is padded with zeros. Each is worth ``row_count`` rows.
    """
    # Too few rows to whiten all the features whiten their leading principal axes.
    limit = int(np.clip(len(train) / _MIN_ROWS_PER_AXIS, 1, _MAX_AXES))
    rows = train[:_MAX_SVD_ROWS, 0]
    bases = [
        compute_principal_axes(f[rows], limit)[0].T if f.shape[1] > limit else None
        for f in (x, y)
    ]
    x, y = (f if b is None else f @ b.T for f, b in zip((x, y), bases, strict=True))
    folds = []
    for rows in train.T:
        covariances = (_compute_second_moments(p, p) for p in (x[rows], y[rows]))
        left, right = (compute_whitener(c, min_variance=1e-6) for c in covariances)
        cross_covariance = _compute_second_moments(x[rows], y[rows])
        *weights, correlations = compute_canonical_pairs(left, right, cross_covariance)
        # Wachter's edge of the spectrum under independence, plus one standard error.
        ratios = np.minimum([w.shape[1] / row_count for w in weights], 1)
        angle = np.arcsin(np.sqrt(ratios)).sum() + 1 / np.sqrt(row_count)
        count = np.sum(correlations > np.sin(min(angle, np.pi / 2)))
        folds.append([w.T[:count] for w in weights] + [correlations[:count, None]])
    pair_count = max(len(fold[0]) for fold in folds)
    *weights, correlations = (
        np.stack([np.pad(a, [(0, pair_count - len(a)), (0, 0)]) for a in arrays])
        for arrays in zip(*folds, strict=True)
    )
    x_weights, y_weights = (
        w if b is None else w @ b for w, b in zip(weights, bases, strict=True)
    )
    return x_weights, y_weights, correlations[..., 0].clip(max=1)
