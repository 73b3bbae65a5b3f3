"""From the log ratios of held-out and of training rows to an estimate."""

import numpy as np

from .._base import Estimate
from .._data.sample import Sample
from .._typing import Array
from .config import CONFIG
from .folds import Fold

# What a learning curve has left to gain, over its gain from the last doubling of the
# rows, if it converges as slowly as 1 / sqrt(n).
_REMAINING_GAIN = 1 / (2**0.5 - 1)
_MAX_PROBABILITY = 0.9  # a pair without a rival would lose an infinite amount


def correct_optimism_bias(
    held_out: Array, in_sample: Array, fold: Fold, sample: Sample
) -> Estimate:
    """Return the estimate, from the ratios on two sets of rows.

    ``held_out`` has the shape of ``fold.test``, and ``in_sample`` that of
    ``fold.train``. To first order, noise in the weights costs as much on held-out rows
    as it gains on training rows (Akaike), so the MI is the midpoint. A network that
    only memorizes breaks that symmetry, so the held-out mean limits the correction.

    Half that optimism is also the held-out gain from the last doubling of the rows. So
    it is the slope of the learning curve, which gives the underfitting.
    """
    test_count, train_count = (
        sample.select_rows(np.unique(rows)).count_effective_rows()
        / sample.design_effect
        for rows in (fold.test, fold.train)
    )
    mean, stderr = float(held_out.mean()), float(held_out.std() / np.sqrt(test_count))
    limit, half_optimism = max(0, mean - 2 * stderr) / 2, (in_sample.mean() - mean) / 2
    is_cross_fitted = np.isin(fold.test, fold.train).any()
    correction = float(np.clip(half_optimism, 0 if is_cross_fitted else -limit, limit))
    if not is_cross_fitted and abs(half_optimism) < limit:
        stderr *= np.sqrt(1 + test_count / train_count) / 2  # two independent means
    slope = float(np.clip(half_optimism, 0, 2 * limit))
    stderr = float(np.hypot(stderr, correction / 2))
    underfitting = _REMAINING_GAIN * slope - max(correction, 0)
    return Estimate(mean + correction, stderr, underfitting=underfitting)


def estimate_ceiling_bias(log_ratios: Array, ceiling: float) -> float:
    """Return the nats that a contrastive bound loses to its few negatives.

    The true pair is part of its own normalizer. To first order, that costs half of
    the rise from leaving it out.
    """
    probabilities = np.exp(np.minimum(log_ratios - ceiling, np.log(_MAX_PROBABILITY)))
    rises = np.log1p(-np.exp(-ceiling)) - np.log1p(-probabilities)
    return max(0.0, float(rises.mean()) / 2)


def compute_direction_weights(held_out: list[Array]) -> Array:
    """Return equal weights for two directions, unless one fits significantly better.

    The larger log ratio belongs to the likelier joint model: q(x) q(y | x), or
    q(y) q(x | y).
    """
    if len(held_out) == 1:
        return np.ones(1)
    difference = held_out[0] - held_out[1]
    z_score = difference.mean() * np.sqrt(difference.size) / (difference.std() + 1e-12)
    preference = np.clip(abs(z_score) / CONFIG.direction_z_score - 1, 0, 1)
    shift = np.sign(z_score) * preference
    return np.array([1 + shift, 1 - shift]) / 2
