"""One column against one, whose principal axes need no decomposition."""

import math

import numpy as np
from scipy.special import ndtri

from .._base import Estimate
from .._data.discreteness import has_few_levels
from .._data.table import Table
from .._stats.contrastive import compute_tie_variance
from .._typing import Array
from .check import check_estimate, compute_channel_loss, subtract_excess
from .encoding import GroupedScores
from .model import LocationModel, build_gaussian, combine_entropies

_MIN_ROWS = 8  # ``fit_model`` truncates the axes of fewer
# The principal axes of any two standardized columns: their difference and their sum.
_PAIR_AXES = np.array([[1, 1], [-1, 1]]) / math.sqrt(2)


def is_numeric_column(table: Table) -> bool:
    """Return whether ``table`` is one complete column that needs no group labels."""
    if table.n_columns > 1 or table.is_nominal[0] or table.n_rows < _MIN_ROWS:
        return False
    levels = table.levels
    return not (levels.has_missing or has_few_levels(len(levels), table.n_rows))


def is_class_pair(numbers: Table, labels: Table) -> bool:
    """Return whether an untied column faces one complete column of repeated labels."""
    if labels.n_columns > 1 or not (
        is_numeric_column(numbers) and numbers.levels.is_untied
    ):
        return False
    levels = labels.levels
    is_label = labels.is_nominal[0] or has_few_levels(len(levels), labels.n_rows)
    return bool(is_label and not levels.has_missing and levels.counts.min() > 1)


def estimate_class_pair(numbers: Table, labels: Table, min_variance: float) -> Estimate:
    """Return the estimate of ``fit_model``. An untied column needs no check."""
    n, codes, counts = numbers.n_rows, labels.levels.codes, labels.levels.counts
    scores = ndtri(numbers.levels.doubled_ranks / (2 * n))  # of mean 0, by symmetry
    scores *= math.sqrt(n / scores.dot(scores))
    means = np.bincount(codes, scores) / counts
    residuals, axes = scores - means[codes], np.ones((1, 1))
    total, entropy = build_gaussian(
        np.array([n]), axes, axes[0] * n, axes, min_variance
    )
    scatter = np.array([residuals.dot(residuals)])
    joint, joint_entropy = build_gaussian(counts, means, scatter, axes, min_variance)
    ratios = (
        (scores * total.whitener[0]) ** 2 - (residuals * joint.whitener[0]) ** 2
    ) / 2
    return combine_entropies(entropy, Estimate(0.0, 0.0), joint_entropy, ratios)


def fit_pair_model(
    x: Table, y: Table, min_variance: float
) -> tuple[LocationModel, Estimate, Estimate]:
    """Return the results of ``fit_model``, and then that of ``check_estimate``."""
    n = x.n_rows
    scores = ndtri(np.array([x.levels.doubled_ranks, y.levels.doubled_ranks]) / (2 * n))
    means = scores.sum(axis=1, keepdims=True) / n
    residuals = scores - means
    scales = (np.vecdot(residuals, residuals)[:, None] / n) ** -0.5
    residuals *= scales
    means *= scales
    product, counts = float(residuals[0].dot(residuals[1])), np.array([n])
    scatter = np.array([n - product, n + product])
    joint, joint_entropy = build_gaussian(
        counts, means.T, scatter, _PAIR_AXES, min_variance
    )
    x_gaussian, entropy = build_gaussian(
        counts, means[:1], counts, np.ones((1, 1)), min_variance
    )
    y_gaussian = x_gaussian.move_means(means[1:])
    model = LocationModel(
        scales[:1], scales[1:], x_gaussian, y_gaussian, joint, np.zeros(1, np.intp)
    )
    # The log density ratios, up to a constant.
    weights = (
        x_gaussian.whitener[0] ** 2 - np.vecdot(joint.whitener.T, joint.whitener.T)
    ) / 2
    ratios: Array = weights.dot(np.square(_PAIR_AXES.T.dot(residuals)))
    estimate = combine_entropies(entropy, entropy, joint_entropy, ratios)
    if estimate.value <= 0 or x.levels.is_untied or y.levels.is_untied:
        return model, estimate, estimate
    # One Gaussian column makes the closed form a lower bound, so only ties can bias it.
    gain = -math.log(max(1 - (product / n) ** 2, 1e-9)) / 2
    noise = min(compute_tie_variance(table.levels.counts) for table in (x, y))
    if (penalty := float(compute_channel_loss(noise, gain))) <= estimate.stderr:
        excess = penalty * min(1.0, estimate.value / gain)
        return model, estimate, subtract_excess(estimate, excess)
    u, v = (GroupedScores(column[:, None], np.zeros(n, np.intp)) for column in scores)
    return model, estimate, check_estimate(model, estimate, u, v, min_variance)
