"""Moving statistics of per-batch estimates, and the rule that combines two traces."""

import numpy as np
from scipy.signal import lfilter

from .._typing import Array

type Thresholds = tuple[float, float, float]


def compute_moving_average(trace: Array, alpha: float) -> Array:
    """Return m(t) = alpha m(t - 1) + (1 - alpha) x(t), from m(1) = x(1)."""
    if not len(trace):
        return np.empty(0)
    averages: Array = lfilter([1 - alpha], [1, -alpha], trace, zi=[alpha * trace[0]])[0]
    return averages


def compute_moving_stderr(trace: Array, alpha: float) -> float:
    """Return the standard error of the last moving average, if the mean is constant."""
    if len(trace) < 2:
        return np.inf
    differences = np.diff(trace[-round(2 / (1 - alpha)) :])
    first_weight = alpha ** (2 * len(trace) - 2)
    squared_weights = first_weight + (1 - first_weight) * (1 - alpha) / (1 + alpha)
    return float(np.sqrt(np.mean(differences**2) / 2 * squared_weights))


def choose_flow_weight(
    difference: Array | float, variance: Array | float, thresholds: Thresholds
) -> Array:
    """Apply lines 7 to 13 of Algorithm 1 to flow minus SMILE, and SMILE's variance."""
    t1, t2, t3 = thresholds
    prefers_smile = (difference < t1) & (variance < t2**2)
    prefers_flow = (difference >= t1) & (variance > t3**2)
    return np.select([prefers_smile, prefers_flow], [0.0, 1.0], 0.5)


def compute_flow_weights(
    smile: Array, flow: Array, alpha: float, thresholds: Thresholds
) -> Array:
    """Return the flow's weight at each step, by Algorithm 1 of Shin and Kim (2024).

    The variance is v(t) = alpha (v(t - 1) + (1 - alpha) (x(t) - m(t - 1))^2), from 0.
    """
    smile_means = compute_moving_average(smile, alpha)
    previous_means: Array = np.append(smile[:1], smile_means[:-1])
    squares: Array = np.square(smile - previous_means)
    variances = compute_moving_average(alpha * squares, alpha)
    differences = compute_moving_average(flow, alpha) - smile_means
    return choose_flow_weight(differences, variances, thresholds)
