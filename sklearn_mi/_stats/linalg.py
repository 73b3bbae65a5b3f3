"""Whitening, canonical correlation analysis and randomized subspaces."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from .._typing import Array

# Beyond this many columns for each axis, a randomized subspace is faster than eigh.
_MAX_EXACT_RATIO = 3


def compute_whitener(
    covariance: Array, *, ridge: float = 0.0, min_variance: float = -np.inf
) -> Array:
    """Return W, of shape (p, k), such that W.T (covariance + ridge I) W = I.

    Its columns are the principal axes whose variance exceeds ``min_variance``, in
    ascending order of variance.
    """
    variances, axes = np.linalg.eigh(covariance)
    is_kept = variances > min_variance
    return np.asarray(
        axes[:, is_kept] / np.sqrt(variances[is_kept].clip(min=0) + ridge)
    )


def compute_triangular_whitener(covariance: Array) -> Array:
    """Return the upper triangular W such that W.T covariance W = I.

    It is faster than ``compute_whitener``, but needs a positive definite matrix.
    """
    return np.asarray(solve_triangular(cholesky(covariance), np.eye(len(covariance))))


def compute_canonical_pairs(
    x_whitener: Array, y_whitener: Array, cross_covariance: Array
) -> tuple[Array, Array, Array]:
    """Return the weights of X and of Y, and the canonical correlations (Hotelling).

    The whiteners have shapes (p, j) and (q, k), and so have the weights. The first
    min(j, k) columns are paired, in descending order of correlation. The others
    complete the basis.
    """
    left, correlations, right = np.linalg.svd(
        x_whitener.T @ cross_covariance @ y_whitener
    )
    return x_whitener @ left, y_whitener @ right.T, correlations


def find_leading_subspace(
    centered: Array, count: int, rng: np.random.Generator
) -> Array:
    """Return an orthonormal (p, count) basis near the principal axes of (n, p) rows.

    This is one power iteration of the range finder of Halko, Martinsson and Tropp.
    """
    probes = rng.standard_normal((centered.shape[1], count)).astype(centered.dtype)
    return np.linalg.qr(centered.T @ (centered @ probes))[0]


def compute_principal_axes(centered: Array, count: int) -> tuple[Array, Array]:
    """Return at most ``count`` principal axes of (n, p) rows, and their variances.

    The axes are columns, the largest first. Those of rounding error are left out.
    """
    basis = None
    if centered.shape[1] > _MAX_EXACT_RATIO * count:
        basis = find_leading_subspace(centered, count, np.random.default_rng(0))
        basis = np.linalg.qr(centered.T @ (centered @ basis))[0]
        centered = centered @ basis
    variances, axes = np.linalg.eigh((centered.T @ centered).astype(float))
    is_resolved = variances > variances[-1] * 4 * np.finfo(centered.dtype).eps
    order = np.flatnonzero(is_resolved)[::-1][:count]
    axes = axes[:, order].astype(centered.dtype)
    return axes if basis is None else basis @ axes, variances[order] / len(centered)
