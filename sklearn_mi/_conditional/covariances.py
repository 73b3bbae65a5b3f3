"""Covariance matrices of the functions of Z that a regression may have missed."""

import numpy as np

from .._typing import Array
from .config import CONFIG
from .least_squares import remove_span, solve_ridge


def compute_matern_covariance(inputs: Array, relevance: Array) -> Array:
    """Return the (n, n) Matern covariance of order 3/2 of standardized (d, n) inputs.

    Each input's squared difference counts in proportion to its (d,) ``relevance``.
    Dense rows get a shorter length scale, since they can reveal a rougher function.
    """
    scaled = np.sqrt(relevance / relevance.sum())[:, None] * inputs
    squares = np.vecdot(scaled, scaled, axis=0)
    distances = np.sqrt(np.abs(squares[:, None] + squares - 2 * scaled.T @ scaled))
    spacing = np.median(np.partition(distances, 1)[:, 1])
    length = np.clip(CONFIG.spacings_per_length * spacing, *CONFIG.length_range)
    distances = (np.sqrt(3) / length * distances).astype(np.float32).clip(max=30)
    return np.asarray((1 + distances) * np.exp(-distances))


def compute_additive_covariance(inputs: Array) -> Array:
    """Return the (n, n) covariance of a sum of smooth functions of each input."""
    total = np.zeros((inputs.shape[1],) * 2, np.float32)
    for values in inputs.astype(np.float32):
        total += np.exp(-np.square(values[:, None] - values))
    return total


def measure_relevance(inputs: Array, functions: Array) -> Array:
    """Return the (d,) variance of each input in additive fits of (k, n) functions.

    Small ones become 0: many together would make all the rows equally distant.
    """
    terms = [inputs, np.sin(inputs), np.cos(inputs), np.cos(2 * inputs)]
    basis = np.stack(terms, axis=1)
    basis -= basis.mean(axis=2, keepdims=True)
    rows = basis.reshape(-1, inputs.shape[1])
    coefficients = solve_ridge(rows @ rows.T, rows @ functions.T, 1.0)
    components = coefficients.reshape(*basis.shape[:2], -1).mT @ basis
    variances = np.mean(components**2, axis=(1, 2)) + 1e-12
    return np.where(variances < CONFIG.min_relevance * variances.max(), 0, variances)


def remove_linear_trend(functions: Array, linear: Array) -> Array:
    """Return the residuals of (k, n) ``functions`` on a constant and (d, n) rows."""
    return remove_span(functions, np.vstack([np.ones(linear.shape[1]), linear]))
