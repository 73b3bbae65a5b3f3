"""The candidate directions of a variable: principal axes and screened columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._stats.linalg import compute_principal_axes
from .._stats.ranks import split_into_blocks
from .._stats.screening import compute_critical_value, compute_robust_z_scores
from .._typing import Array
from .config import CONFIG

# These limit time and memory.
MAX_AXES = 256
_MAX_AXIS_ROWS = 20_000
_MAX_SCREENED_COLUMNS = 48
_MAX_SCREEN_PRODUCTS = 1e11
_SCREEN_ROWS = (1000, 10_000)
_SCREEN_BLOCK_CELLS = 1 << 22
_SHORTLIST_SIZE = 256


class Basis(NamedTuple):
    """(n_features, n_axes) principal ``axes``, by descending ``variances``.

    The first ``factor_count`` stand out from the noise. ``scores`` is (n_rows, n_axes).
    """

    axes: Array
    variances: Array
    scores: Array
    factor_count: int

    @property
    def is_narrow(self) -> bool:
        return not is_wide(len(self.axes))


def is_wide(feature_count: int) -> bool:
    return feature_count > CONFIG.max_narrow_width


def fit_basis(features: Array) -> Basis:
    """Return the principal axes of centered rows. They do not depend on the pairing."""
    part = features[:_MAX_AXIS_ROWS]
    row_count, width = part.shape
    axes, variances = compute_principal_axes(part, MAX_AXES)
    # Marchenko and Pastur's largest variance, if the axes from this one on were noise.
    noise_widths = width - np.arange(len(variances))
    total = np.vecdot(part, part).mean(dtype=float)
    noise = (total - variances.cumsum() + variances) / noise_widths
    edges = noise * (1 + np.sqrt(noise_widths / row_count)) ** 2
    is_factor = np.logical_and.accumulate(variances > CONFIG.noise_edge_ratio * edges)
    factor_count = min(int(is_factor.sum()), CONFIG.max_factor_count)
    return Basis(axes, variances, features @ axes, factor_count)


def screen_columns(
    features: Sequence[Array], bases: list[Basis], design_effect: float
) -> list[Array]:
    """Return each variable's columns that depend on the other beyond their factors.

    Principal axes miss these columns. Values and absolute values are tested, at a
    family-wise threshold, so independent variables give none.
    """
    product_count = 4 * features[0].shape[1] * features[1].shape[1]
    row_count = int(np.clip(_MAX_SCREEN_PRODUCTS / product_count, *_SCREEN_ROWS))
    probes = [_build_probes(*p, row_count) for p in zip(features, bases, strict=True)]
    shortlists = _shortlist_probes(*probes)
    x, y = (p[:, indices] for p, indices in zip(probes, shortlists, strict=True))
    z_scores = abs(compute_robust_z_scores(x, y)) / np.sqrt(design_effect)
    threshold = compute_critical_value(probes[0].shape[1] * probes[1].shape[1])
    columns = []
    for k, basis in enumerate(bases):
        best, width = z_scores.max(axis=1 - k), len(basis.axes)
        order = np.argsort(-best, kind="stable")[: np.sum(best > threshold)]
        indices = shortlists[k][order] % (width + basis.factor_count)
        unique = list(dict.fromkeys(indices[indices < width].tolist()))
        columns.append(np.array(unique[:_MAX_SCREENED_COLUMNS], dtype=np.intp))
    return columns


def _build_probes(features: Array, basis: Basis, row_count: int) -> Array:
    """Return the residual columns and the factors, then their absolute values."""
    factors = basis.scores[:row_count, : basis.factor_count]
    residuals = features[:row_count] - factors @ basis.axes[:, : basis.factor_count].T
    probes = np.hstack([residuals, factors, abs(residuals), abs(factors)])
    probes -= probes.mean(axis=0)
    # The offset keeps a residual that is only rounding error near 0.
    probes /= np.sqrt(np.einsum("ij,ij->j", probes, probes) / len(probes) + 1e-6)
    return probes


def _shortlist_probes(x: Array, y: Array) -> list[Array]:
    """Return the probes of x and of y with the highest correlation with the other."""
    x_best, y_best = np.zeros(x.shape[1]), np.zeros(y.shape[1])
    for block in split_into_blocks(y.shape[1], x.shape[1], _SCREEN_BLOCK_CELLS):
        sizes = abs(x[:, block].T @ y)
        x_best[block], y_best = sizes.max(axis=1), np.maximum(y_best, sizes.max(axis=0))
    return [np.argsort(-b, kind="stable")[:_SHORTLIST_SIZE] for b in (x_best, y_best)]
