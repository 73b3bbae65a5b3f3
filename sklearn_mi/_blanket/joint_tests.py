"""Tests of several columns together, where no one of them is significant.

A selected total hides each of its parts, and a few rows hide many weak columns.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .basis import invert_cholesky_factor, sum_squares
from .config import CONFIG
from .model import Model
from .residuals import Fit, compute_evidence
from .significance import evaluate_fit

_RIDGE = 1e-7  # gives an exactly dependent column no axis
_COLLINEARITY_ROWS = 1000
_PERMUTATION_COUNT = 3999


def find_collinear_columns(model: Model, candidates: Array) -> Array:
    """Return the ``candidates`` that are collinear with another, the most first."""
    step = -(-model.data.columns.table.n_rows // _COLLINEARITY_ROWS)
    scores = model.data.columns.coarse[candidates, 0, ::step]
    scores /= np.linalg.norm(scores, axis=1, keepdims=True) + 1e-30
    correlations = np.abs(scores @ scores.T)
    np.fill_diagonal(correlations, 0)
    strongest = correlations.max(axis=1, initial=0).round(4)
    order = np.argsort(-strongest, kind="stable")
    return np.asarray(candidates[order[strongest[order] > CONFIG.min_collinearity]])


def compute_global_pvalue(model: Model, candidates: Array) -> float:
    """Test the sum of the ``candidates``' squared scores by permutations (Goeman).

    The model is empty, and the rows are exchangeable.
    """
    scores = model.data.columns.coarse[candidates, 0]
    kernel, residuals = scores.T @ scores, model.vectors[model.mean_vectors]
    order = np.argsort(kernel.diagonal(), kind="stable")  # whatever the rows' order
    np.fill_diagonal(kernel, 0)
    rng, null = np.random.default_rng(0), np.zeros(_PERMUTATION_COUNT + 1)
    permutations = rng.permuted(np.tile(order, (len(null), 1)), axis=1)
    permutations[0] = order
    kernel = kernel[order][:, order]
    for vector in residuals.astype(np.float32):
        null += np.vecdot(vector[permutations] @ kernel, vector[permutations])
    return float(np.mean(null >= null[0] - 1e-4 * abs(null[0])))


class GroupTest(NamedTuple):
    """A joint test of the values of some ``columns``, given a model.

    ``whitener`` maps their residuals to orthonormal axes, and ``scores`` are those of
    the axes, of shape (columns, vectors).
    """

    evidence: float
    columns: Array
    whitener: Array
    scores: Array


def evaluate_group(model: Model, candidates: Array) -> GroupTest:
    """Test as many of the leading ``candidates`` together as the rows allow."""
    basis = model.basis
    size = min(
        CONFIG.max_group_size, int(basis.free_count) // CONFIG.rows_per_group_column
    )
    if len(columns := candidates[:size]) < 2 or not model.contrasts:
        return GroupTest(-np.inf, columns, *np.empty((2, 0, 0)))
    features = basis.standardize_features(model.data.columns.build_linear(columns))
    features = basis.compute_residuals(features)
    whitener = invert_cholesky_factor(features @ features.T, _RIDGE)
    axes = whitener @ features
    scores, degrees = axes @ model.vectors.T, max(float(np.vdot(axes, axes)), 1)
    bounds = model.score_squares(np.sum(scores**2, axis=0), np.array(degrees))
    contrast = int(bounds.argmax())
    scores = scores[:, model.membership[:, contrast] > 0]
    fit = Fit(scores.T @ axes, sum_squares(axes), degrees)
    evidence, statistic, _ = evaluate_fit(model, columns, contrast, fit)
    # The same correction, for dispersion and dependent rows, applies to every subset.
    scores *= np.sqrt(statistic / (np.vdot(scores, scores) + 1e-300))
    return GroupTest(evidence, columns, whitener, scores)


def eliminate_columns(test: GroupTest, joint_limit: float, own_limit: float) -> Array:
    """Return the columns that backward elimination keeps.

    It stops before the removed columns together reach the evidence ``joint_limit``, or
    one of them alone ``own_limit``.
    """
    _, columns, whitener, scores = test
    precision, coefficients = whitener.T @ whitener, whitener.T @ scores
    is_kept, removed_statistic = np.ones(len(scores), dtype=bool), 0.0
    for count in range(1, len(scores) + 1):
        variances = precision.diagonal().clip(min=1e-12)
        statistics = np.sum(coefficients**2, axis=1) / variances
        weakest = int(np.where(is_kept, statistics.round(6), np.inf).argmin())
        removed_statistic += statistics[weakest]
        evidence = compute_evidence(
            np.array([removed_statistic, statistics[weakest]]),
            np.array([count, 1]) * scores.shape[1],
        )
        if np.any(evidence > [joint_limit, own_limit]):
            break
        is_kept[weakest] = False
        slopes: Array = precision[weakest, :, None] / variances[weakest]
        coefficients = coefficients - slopes * coefficients[weakest]
        precision = precision - slopes * precision[weakest]
    return np.asarray(columns[is_kept])
