"""Weighted least squares with fixed effects, and its cross-validation."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dposv

from .._typing import Array
from .config import CONFIG


class LinearFit(NamedTuple):
    """(n,) residuals, in sample and out of fold, times the root of the row weights."""

    residuals: Array
    held_out_residuals: Array

    def compute_gains(self, other: LinearFit) -> Array:
        """Return the (n,) reductions of the held-out loss from that of ``other``.

        The loss is Cauchy's, so that a few extrapolated rows do not decide.
        """
        scale = CONFIG.loss_scale**2 * np.mean(other.residuals**2) + 1e-300
        old, new = (scale + fit.held_out_residuals**2 for fit in (other, self))
        return np.asarray(np.log(old / new))

    def improves_on(self, other: LinearFit) -> bool:
        """Return whether the held-out loss is lower, by a paired t-test."""
        gains = self.compute_gains(other)
        return bool(gains.sum() > CONFIG.min_t_value * gains.std() * len(gains) ** 0.5)


class LeastSquares:
    """The (n,) row weights, fixed-effect ``levels`` and ``folds`` of a regression."""

    def __init__(self, weight: Array, levels: Array, folds: Array):
        self.weight, self.levels, self.folds = weight / weight.mean(), levels, folds
        self.root_weight: Array = np.sqrt(self.weight)
        norms = np.sqrt(np.bincount(levels, self.weight)).clip(min=1e-150)
        self._entries: Array = self.root_weight / norms[levels]
        self._effects = None  # (levels, n) orthonormal indicators, if there are several
        if len(norms) > 1:
            pointers = np.arange(len(levels) + 1)
            self._effects = sparse.csc_array((self._entries, levels, pointers))

    @cached_property
    def _fold_rows(self) -> list[Array]:
        folds = np.flatnonzero(np.bincount(self.folds))
        return [np.flatnonzero(self.folds == fold) for fold in folds]

    def select_rows(self, rows: Array) -> LeastSquares:
        return LeastSquares(self.weight[rows], self.levels[rows], self.folds[rows])

    def remove_effects(self, weighted: Array) -> Array:
        """Project the fixed effects out of (..., n) weighted values, in place."""
        entries = self._entries.astype(weighted.dtype, copy=False)
        if self._effects is None:
            weighted -= (weighted @ entries)[..., None] * entries
        else:
            sums = self._effects.astype(weighted.dtype, copy=False) @ weighted.T
            weighted -= sums.T.take(self.levels, axis=-1) * entries
        return weighted

    def center_values(self, values: Array) -> Array:
        """Return (..., n) values weighted, and without the fixed effects."""
        return self.remove_effects(values * self.root_weight)

    def fit_linear(
        self, features: Array, target: Array, penalty: Array | None = None
    ) -> LinearFit:
        """Regress an (n,) target on (p, n) features, both from ``center_values``.

        ``penalty`` has shape (2, p): the ridge of each coefficient, and its product
        with the coefficient's prior mean. The Gram matrix of all rows is the sum of
        those of the folds, so cross-validation needs no further pass over the rows.
        """
        if not len(features):
            return LinearFit(target, target)
        ridge, prior = np.zeros((2, len(features))) if penalty is None else penalty
        parts = self._fold_rows
        blocks = [features.take(rows, axis=1) for rows in parts]
        grams = [block @ block.T for block in blocks]
        gram = sum(grams, np.diag(ridge))
        moments = features @ target.astype(features.dtype) + prior
        jitter = len(target) * np.finfo(features.dtype).eps
        fitted = solve_ridge(gram, moments, jitter).astype(features.dtype) @ features
        held_out = target.copy()
        for rows, block, fold_gram in zip(parts, blocks, grams, strict=True):
            fold_moments = moments - block @ target[rows]
            held_out[rows] -= (
                solve_ridge(gram - fold_gram, fold_moments, jitter) @ block
            )
        return LinearFit(target - fitted, held_out)


def remove_span(values: Array, basis: Array) -> Array:
    """Return the residuals of (k, n) ``values`` on the rows of a (p, n) ``basis``."""
    if not len(basis):
        return values
    jitter = basis.shape[1] * np.finfo(basis.dtype).eps
    coefficients = solve_ridge(basis @ basis.T, basis @ values.T, jitter)
    return np.asarray(values - coefficients.T.astype(basis.dtype) @ basis)


def solve_ridge(gram: Array, moments: Array, ridge: Array | float) -> Array:
    """Solve (gram + ridge I) b = moments, raising ``ridge`` until that is definite."""
    for exponent in range(8):
        matrix = gram.astype(float, order="C")
        matrix.ravel()[:: len(gram) + 1] += np.float64(100.0**exponent) * ridge
        _, solution, info = dposv(matrix.T, moments, overwrite_a=True)
        if info == 0:
            return np.asarray(solution)
    return np.zeros(moments.shape)
