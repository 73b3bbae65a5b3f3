"""Independent component analysis by maximum likelihood, with estimated densities.

Ranks undo a monotone map of each column, but not one that was applied before the
columns were mixed. Unmixing first recovers the sources, which ranks then make Gaussian.
"""

import numpy as np
from scipy.special import ndtr

from .._typing import Array

# For a coarse stage and a fine one: the most rows and iterations, which limit time,
# and the quantiles between which a score function is linear.
_STAGES = (
    (4000, 60, ndtr(np.linspace(-2, 2, 4))),
    (10_000, 12, ndtr(np.linspace(-2.5, 2.5, 11))),
)
_MAX_STEP_NORM = 0.5
_MIN_VARIANCE = 1e-10  # of standardized columns; less is rounding error


def fit_unmixing(values: Array) -> Array:
    """Return the square matrix whose product with ``values`` has independent columns.

    Each step is the quasi-Newton update of Pham and Garat (1997), for every pair of
    sources at once. The start is the whitener that is closest to the identity.
    """
    stds = values.std(axis=0)
    columns = ((values - values.mean(axis=0)) / stds).T
    variances, axes = np.linalg.eigh(columns @ columns.T / len(values))
    unmixing = axes / np.sqrt(variances.clip(min=_MIN_VARIANCE)) @ axes.T
    for row_count, iteration_count, quantiles in _STAGES:
        for _ in range(iteration_count):
            sources = unmixing @ columns[:, :row_count]
            sources -= sources.mean(axis=1, keepdims=True)
            scales = sources.std(axis=1, keepdims=True) + _MIN_VARIANCE
            step = _compute_newton_step(sources / scales, quantiles)
            unmixing = (np.eye(len(step)) - step) @ (unmixing / scales)
            if abs(step).max() < 0.5 / np.sqrt(sources.shape[1]):  # below the noise
                break
    return np.asarray(unmixing.T / stds[:, None])


def _compute_newton_step(sources: Array, quantiles: Array) -> Array:
    row_count = sources.shape[1]
    knots = np.sort(sources)[:, (quantiles * row_count).astype(np.intp)]
    scores = np.array(list(map(_estimate_score, sources, knots, strict=True)))
    gradient = scores @ sources.T / row_count
    # The Fisher information is 1 for a Gaussian, and a pair of those has no solution.
    information = np.mean(scores**2, axis=1).clip(min=1.02)
    determinants = np.outer(information, information) - 1
    step = (information * gradient - gradient.T) / determinants
    np.fill_diagonal(step, 0)
    return np.asarray(step / max(1, np.linalg.norm(step, 2) / _MAX_STEP_NORM))


def _estimate_score(source: Array, knots: Array) -> Array:
    """Return -p'/p at each value, from a linear spline fitted by score matching."""
    basis = np.empty((len(knots) + 2, len(source)))
    basis[0], basis[1] = 1, source
    np.maximum(source - knots[:, None], 0, out=basis[2:])
    slopes = np.append([0, len(source)], np.sign(basis[2:]).sum(axis=1))
    return np.asarray(np.linalg.lstsq(basis @ basis.T, slopes)[0] @ basis)
