"""Check the Gaussian model, and replace its value where the data contradicts it.

The closed form exceeds the MI by up to the negentropy of the less Gaussian variable, as
with shared clusters, redundant columns or ties. That shows on mismatched pairs of rows,
whose mean density ratio is then above 1.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from .._base import Estimate
from .._data.row_order import CodedColumn, sort_rows_by_hash
from .._stats.contrastive import (
    MAX_CHECK_ROWS,
    compute_tie_variance,
    estimate_overlap,
    measure_matrix_excess,
)
from .._stats.linalg import compute_canonical_pairs, compute_whitener
from .._stats.ranks import split_into_blocks
from .._typing import Array
from .config import CONFIG
from .encoding import GroupedScores, find_keys
from .model import LocationModel, center_groups, fit_model

_TOLERANCE = 1e-9
# Limits on time: the held-out batches in each half, and the search for a temperature.
_MAX_BATCHES = 3
_INVERSE_TEMPERATURES = 2.0 ** -np.arange(-4, 16, 0.5)
_TEMPERATURE_ROWS = 256


@dataclass(frozen=True)
class GaussianCritic:
    """A ``TemperedCritic`` of (n_rows, n_pairs) canonical variates of variance 1."""

    u: Array
    v: Array
    correlations: Array

    def compute_log_second_moment(self, strength: float) -> float:
        return float(-np.log1p(-((strength * self.correlations) ** 2)).sum())

    def evaluate_pairs(self, strength: float) -> tuple[Array, float]:
        rho = strength * self.correlations
        gain, slope = self.compute_log_second_moment(strength) / 2, rho / (1 - rho**2)
        scores = (self.u * slope) @ self.v.T
        scores -= (self.u**2 @ (rho * slope) / 2)[:, None]
        scores -= self.v**2 @ (rho * slope) / 2 - gain
        return scores.astype(np.float32), gain


def check_estimate(
    model: LocationModel,
    estimate: Estimate,
    x: GroupedScores,
    y: GroupedScores,
    min_variance: float,
) -> Estimate:
    """Return ``estimate``, less what ``model``, fitted on ``x`` and ``y``, overstates.

    If that is more than its standard error, a contrastive bound on held-out rows is
    computed too, which holds for any distribution, and the higher of the two returned.
    """
    is_too_small = len(x.groups) < 4  # for two halves with a mismatched pair each
    if estimate.value <= 0 or is_too_small or _is_normal(x) or _is_normal(y):
        return estimate
    order = sort_rows_by_hash(_list_columns(x), _list_columns(y))
    order = np.random.default_rng(0).permutation(order)
    excess = _estimate_excess(model, estimate.value, x, y, order[:MAX_CHECK_ROWS])
    corrected = subtract_excess(estimate, excess)
    if excess <= estimate.stderr:
        return corrected
    bound = _estimate_held_out_bound(x, y, order, min_variance)
    if bound.value < corrected.value:
        return corrected
    stderr = np.hypot(bound.stderr, 1 / np.sqrt(len(order)))
    is_saturated = bound.is_saturated or estimate.is_saturated
    return Estimate(min(bound.value, estimate.value), stderr, is_saturated)


def subtract_excess(estimate: Estimate, excess: float) -> Estimate:
    stderr = math.hypot(estimate.stderr, excess)
    return replace(estimate, value=estimate.value - excess, stderr=stderr)


def _is_normal(variable: GroupedScores) -> bool:
    """Return whether a variable is one untied column, which its ranks make Gaussian."""
    is_univariate = variable.scores.shape[1] == 1 and not variable.groups.any()
    return is_univariate and len(np.unique(variable.scores)) == len(variable.scores)


def _list_columns(variable: GroupedScores) -> list[CodedColumn]:
    bits = np.ascontiguousarray(variable.scores.T).view(np.uint64)
    return [(variable.groups, True), *((column, False) for column in bits)]


def _estimate_excess(
    model: LocationModel, value: float, x: GroupedScores, y: GroupedScores, rows: Array
) -> float:
    """Return the nats by which ``value`` overstates the MI, from pairs of ``rows``."""
    weight, excess = np.ones(len(rows)), 0.0
    if x.groups.any() or y.groups.any():
        scores = model.compute_pair_log_ratios(x.select_rows(rows), y.select_rows(rows))
        excess = measure_matrix_excess(scores, weight)
    if not min(model.x_axes.shape[1], model.y_axes.shape[1]):
        return excess
    # Within each pair of groups, the MI is a sum over canonical pairs.
    cell = find_keys(model.cells, x.groups * len(model.y.counts) + y.groups)
    zx = center_groups(x.scores @ model.x_axes, cell)[1]
    zy = center_groups(y.scores @ model.y_axes, cell)[1]
    a, b, gains, overlap = _check_pairs(zx, zy, rows)
    excess = max(excess, overlap)
    # With more axes than this, overfitting hides an overlap among the leading ones.
    if (count := math.isqrt(len(cell))) ** 2 < zx.shape[1] * zy.shape[1]:
        excess = max(excess, _check_pairs(zx[:, :count], zy[:, :count], rows)[3])
    x_penalty = _compute_tie_penalty(x.scores, model.x_axes @ a, gains)
    y_penalty = _compute_tie_penalty(y.scores, model.y_axes @ b, gains)
    # The gains include the bias that has been subtracted from ``value``.
    unbiased_fraction = min(1.0, value / max(float(gains.sum()), _TOLERANCE))
    return excess + min(x_penalty, y_penalty) * unbiased_fraction


def _check_pairs(
    zx: Array, zy: Array, rows: Array
) -> tuple[Array, Array, Array, float]:
    """Return both canonical weights, the pairs' MI, and their overlap on ``rows``."""
    x_whitener = compute_whitener(zx.T @ zx / len(zx), ridge=_TOLERANCE)
    y_whitener = compute_whitener(zy.T @ zy / len(zx), ridge=_TOLERANCE)
    a, b, rho = compute_canonical_pairs(x_whitener, y_whitener, zx.T @ zy / len(zx))
    a, b, rho = a[:, : len(rho)], b[:, : len(rho)], rho.clip(max=1 - _TOLERANCE)
    critic = GaussianCritic(zx[rows] @ a, zy[rows] @ b, rho)
    gains = -np.log1p(-(rho**2)) / 2
    return a, b, gains, estimate_overlap(critic, gains.sum(), np.ones(len(rows)))


def _compute_tie_penalty(scores: Array, weights: Array, gains: Array) -> float:
    """Return the MI that the canonical pairs would lose if ties were broken at random.

    That keeps the true MI, and makes each column exactly Gaussian. It adds noise to
    each variate, which is a second Gaussian channel in series with the pair's own.
    ``scores`` has shape (n, p), ``weights`` (p, n_pairs) and ``gains`` (n_pairs,).
    """
    tie_variances = np.zeros(scores.shape[1])
    for index, column in enumerate(scores.T):
        counts = np.unique_counts(column).counts
        if len(counts) < len(column):
            tie_variances[index] = column.var() * compute_tie_variance(counts)
    return float(compute_channel_loss(tie_variances @ weights**2, gains).sum())


def compute_channel_loss(noise: Array | float, gains: Array | float) -> Array:
    """Return the nats that Gaussian pairs lose to added variances ``noise``."""
    return np.asarray(np.log1p(noise * np.exp(2 * gains)) - np.log1p(noise)) / 2


def _estimate_held_out_bound(
    x: GroupedScores, y: GroupedScores, order: Array, min_variance: float
) -> Estimate:
    """Fit the model on each half of ``order``, as InfoNCE's critic on the other."""
    halves, terms = np.array_split(order, 2), []
    batch_size = min(len(halves[1]), MAX_CHECK_ROWS)
    for train, test in (halves, halves[::-1]):
        u = x._replace(groups=find_keys(np.unique(x.groups[train]), x.groups))
        v = y._replace(groups=find_keys(np.unique(y.groups[train]), y.groups))
        model, _ = fit_model(u.select_rows(train), v.select_rows(train), min_variance)
        factor = None
        for block in split_into_blocks(1, len(test), batch_size)[:_MAX_BATCHES]:
            rows = test[max(block.stop - batch_size, 0) : block.stop]
            batch = u.select_rows(rows), v.select_rows(rows)
            scores = model.compute_pair_log_ratios(*batch)
            factor = factor or _fit_inverse_temperature(scores)
            terms.append(_compute_infonce(factor * scores)[block.start - block.stop :])
    values = np.concatenate(terms)
    is_saturated = bool(values.mean() > np.log(batch_size) - CONFIG.saturation_margin)
    return Estimate(values.mean(), values.std() / np.sqrt(len(values)), is_saturated)


def _fit_inverse_temperature(scores: Array) -> float:
    """Return the factor on ``scores`` that best calibrates a misspecified model."""
    part = scores[:_TEMPERATURE_ROWS, :_TEMPERATURE_ROWS]
    terms = [_compute_infonce(factor * part) for factor in _INVERSE_TEMPERATURES]
    return float(_INVERSE_TEMPERATURES[np.mean(terms, axis=1).argmax()])


def _compute_infonce(scores: Array) -> Array:
    """Return each row's term of the bound, from (m, m) scores, in both directions.

    The critic's choice among the m partners is mixed with a uniform one, at odds of
    m to 1, so that one outlier cannot cost the bound more than ln m.
    """
    size = len(scores)
    log_odds = [scores.diagonal() - logsumexp(scores, axis) for axis in (0, 1)]
    ratios: Array = (np.exp(log_odds, dtype=float) * size**2 + 1) / (size + 1)
    return np.asarray(np.log(ratios).mean(axis=0))
