"""Checks of the local model, which overestimates if q(y) misses a structure of y."""

import numpy as np
from scipy.special import logsumexp

from .._stats.contrastive import SIGNIFICANCE
from .._typing import Array

# A larger excess, as a fraction of the estimate or in nats a bin, rejects the model.
_MAX_EXCESS_FRACTION = 0.5
_MAX_EXCESS_PER_BIN = 0.1
_MAX_LOG_NORMALIZER = 3.0  # in the test, so that a few outliers cannot pass it
# By Markov's inequality, at most 1 row in 3,000 exceeds this under a true ratio.
_EXTREME_LOG_NORMALIZER = 8.0
_MIN_EXTREME_ROWS = 3


def measure_total_correlation(innovations: Array) -> float:
    """Return the nats, to second order, in the correlations between the columns.

    It is half the sum of their squares, or 0 unless that is significant. The product of
    the correlations in the two halves of the rows has no bias, even in a time series.
    """
    halves = [half - half.mean(axis=0) for half in np.array_split(innovations, 2)]
    halves = [half / (np.linalg.norm(half, axis=0) + 1e-9) for half in halves]
    products = np.tril((halves[0].T @ halves[0]) * (halves[1].T @ halves[1]), k=-1)
    is_significant = products.sum() > SIGNIFICANCE * np.linalg.norm(products)
    return float(products.sum() / 2 * is_significant)


def is_misfit(excess: float, value: float, bin_count: int) -> bool:
    """Return whether ``excess`` nats are too many to subtract from ``value``.

    The bins then lie near a manifold or in clusters, where the checks see only a part.
    """
    return excess > min(_MAX_EXCESS_FRACTION * value, _MAX_EXCESS_PER_BIN * bin_count)


def find_hard_negatives(
    targets: Array, predictions: Array, is_candidate: Array, count: int
) -> Array:
    """Return the indices of the ``count`` predictions that are nearest to each target.

    ``is_candidate`` is (n_targets, n_predictions), and marks the mismatched pairs.
    """
    distances = np.vecdot(predictions, predictions) - 2 * targets @ predictions.T
    return np.argpartition(np.where(is_candidate, distances, np.inf), count)[:, :count]


def measure_hard_excess(log_ratios: Array, candidate_count: int) -> float:
    """Return the mean log normalizer of the rows where it exceeds 1, if significant.

    ``log_ratios`` is (n_negatives, n_rows), for each y with the likeliest x among
    ``candidate_count`` unrelated ones. A true density ratio averages 1 over those,
    so the sum over any subset has a mean of at most ``candidate_count``.
    """
    log_normalizers = logsumexp(log_ratios, axis=0) - np.log(candidate_count)
    tested = np.exp(log_normalizers.clip(max=_MAX_LOG_NORMALIZER))
    is_high = tested.mean() > 1 + SIGNIFICANCE * tested.std() / np.sqrt(len(tested))
    is_high |= np.sum(log_normalizers > _EXTREME_LOG_NORMALIZER) >= _MIN_EXTREME_ROWS
    return float(log_normalizers.clip(min=0).mean() * is_high)
