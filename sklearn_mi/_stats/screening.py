"""Tests of many correlations at once."""

import numpy as np

from .._typing import Array
from .config import CONFIG


def compute_robust_z_scores(x: Array, y: Array) -> Array:
    """Return heteroscedasticity-robust z-scores for all pairs of centered columns."""
    variances: Array = np.square(x).T @ np.square(y) + 1e-9
    return np.asarray(x.T @ y / np.sqrt(variances))


def compute_critical_value(test_count: int) -> float:
    """Return the universal threshold for that many tests (Donoho and Johnstone)."""
    return float(np.sqrt(2 * np.log(test_count + 1)) + CONFIG.z_score_margin)
