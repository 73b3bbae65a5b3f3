"""The general location model: Gaussian scores whose mean depends on a group label.

With scores Z and groups g for each variable,
I(X; Y) = I(gx; gy) + H(Zx | gx) + H(Zy | gy) - H(Zx, Zy | gx, gy).
"""

import math
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.special import digamma, zeta

from .._base import Estimate
from .._ksg.terms import compute_label_terms
from .._state import fitted_state
from .._stats.linalg import compute_whitener
from .._stats.sparse_tables import count_cells, estimate_table_bias
from .._typing import Array
from .encoding import GroupedScores, find_keys

VARIANCE_TOLERANCE = 1e-13  # a relative variance below it is rounding error


@fitted_state
class GroupedGaussian:
    """A Gaussian with (n_groups, p) ``means`` and one covariance, and the group sizes.

    ``log_scale`` is half the log-determinant of the covariance.
    """

    counts: Array
    means: Array
    whitener: Array
    log_scale: float

    def move_means(self, means: Array) -> GroupedGaussian:
        return GroupedGaussian(self.counts, means, self.whitener, self.log_scale)

    def compute_log_density(self, scores: Array, groups: Array) -> Array:
        white = (scores - self.means[groups]) @ self.whitener
        return np.asarray(-np.einsum("ij,ij->i", white, white) / 2 - self.log_scale)


@fitted_state
class LocationModel:
    """The Gaussians of X, of Y and of both, on the principal axes of each variable.

    ``cells`` holds the sorted pairs of groups that occurred, as gx * n_y_groups + gy.
    """

    x_axes: Array
    y_axes: Array
    x: GroupedGaussian
    y: GroupedGaussian
    joint: GroupedGaussian
    cells: Array

    def compute_log_ratios(self, x: GroupedScores, y: GroupedScores) -> Array:
        """Return ln p(x, y) / (p(x) p(y)) of each row, or 0 if a group is unseen."""
        cell, ratios = self._compute_group_ratios(x.groups, y.groups)
        zx, zy = x.scores @ self.x_axes, y.scores @ self.y_axes
        gaussian = self.joint.compute_log_density(np.hstack([zx, zy]), cell)
        gaussian -= self.x.compute_log_density(zx, x.groups)
        gaussian -= self.y.compute_log_density(zy, y.groups)
        return np.where(cell < 0, ratios, ratios + gaussian)

    def compute_pair_log_ratios(self, x: GroupedScores, y: GroupedScores) -> Array:
        """Return the (m, m) log ratios of each row of ``x`` with each of ``y``."""
        zx, zy = x.scores @ self.x_axes, y.scores @ self.y_axes
        # The whitened joint residual is a[i] + b[j] - centers[cell].
        x_whitener, y_whitener = np.vsplit(self.joint.whitener, [zx.shape[1]])
        a, b = zx @ x_whitener, zy @ y_whitener
        centers = self.joint.means @ self.joint.whitener
        x_terms = np.vecdot(a, a) / 2 + self.x.compute_log_density(zx, x.groups)
        y_terms = np.vecdot(b, b) / 2 + self.y.compute_log_density(zy, y.groups)
        ratios = -a @ b.T - (x_terms + self.joint.log_scale)[:, None] - y_terms
        # Tables over the groups that occur, which are far fewer than the pairs of rows.
        x_groups, row = np.unique_inverse(x.groups)
        y_groups, column = np.unique_inverse(y.groups)
        cells, group_ratios = self._compute_group_ratios(x_groups[:, None], y_groups)
        offsets = group_ratios - np.vecdot(centers, centers)[cells] / 2
        by_x = np.take_along_axis(a @ centers.T, cells[row], axis=1) + offsets[row]
        by_y = np.take_along_axis(b @ centers.T, cells.T[column], axis=1)
        ratios += by_x[:, column] + by_y.T[row]
        if (cells < 0).any():
            pairs = row[:, None], column
            ratios = np.where(cells[pairs] < 0, group_ratios[pairs], ratios)
        return np.asarray(ratios, dtype=np.float32)

    def _compute_group_ratios(
        self, x_groups: Array, y_groups: Array
    ) -> tuple[Array, Array]:
        """Return each pair of groups' index in ``cells``, or -1, and log ratio."""
        is_seen = (x_groups >= 0) & (y_groups >= 0)
        keys = np.where(is_seen, x_groups * len(self.y.counts) + y_groups, -1)
        cell = find_keys(self.cells, keys)
        row_count = self.x.counts.sum()
        expected = self.x.counts[x_groups] * self.y.counts[y_groups] / row_count
        observed = self.joint.counts[cell]
        # An empty cell gets Jeffreys' pseudocount of 1/2, observed and expected.
        ratios = np.where(cell < 0, 0.5 / (expected + 0.5), observed / expected)
        return cell, np.log(ratios) * is_seen


def fit_model(
    x: GroupedScores, y: GroupedScores, min_variance: float
) -> tuple[LocationModel, Estimate]:
    """Fit three Gaussians, with no residual variance below ``min_variance``."""
    n = len(x.groups)
    cells, cell = np.unique_inverse(x.groups * (y.groups.max() + 1) + y.groups)
    x_axes, y_axes = _find_principal_axes(x), _find_principal_axes(y)
    # Truncate the wider variable first, until there are two residuals for each column.
    limit, x_width, y_width = (n - len(cells)) // 2, x_axes.shape[1], y_axes.shape[1]
    x_axes = x_axes[:, : max(limit // 2, limit - y_width)]
    y_axes = y_axes[:, : max(limit // 2, limit - x_width)]
    zx, zy = x.scores @ x_axes, y.scores @ y_axes
    x_gaussian, x_entropy = _fit_gaussian(zx, x.groups, min_variance)
    y_gaussian, y_entropy = _fit_gaussian(zy, y.groups, min_variance)
    joint, joint_entropy = _fit_gaussian(np.hstack([zx, zy]), cell, min_variance)
    model = LocationModel(x_axes, y_axes, x_gaussian, y_gaussian, joint, cells)
    table_dof = (len(model.x.counts) - 1) * (len(model.y.counts) - 1)
    label_mi = bias = 0.0
    if table_dof:
        label_mi = compute_label_terms(x.groups, y.groups).mean()
        bias = estimate_table_bias(*count_cells(x.groups, y.groups), label_mi)
    ratios, null = model.compute_log_ratios(x, y), min(table_dof, n) / (2 * n**2)
    estimate = combine_entropies(x_entropy, y_entropy, joint_entropy, ratios, null)
    is_saturated = x_width + y_width > limit or estimate.is_saturated
    stderr = math.hypot(estimate.stderr, bias)
    return model, Estimate(float(estimate.value + label_mi), stderr, is_saturated)


def combine_entropies(
    x: Estimate, y: Estimate, joint: Estimate, ratios: Array, null: float = 0.0
) -> Estimate:
    """Return the MI of three entropies, with the error of the (n,) log ``ratios``.

    The variance on independent data is that of Wilks' determinants, plus ``null`` for
    the G-test of any groups.
    """
    n, null = len(ratios), null + max(joint.stderr**2 - x.stderr**2 - y.stderr**2, 0)
    deviations = ratios - ratios.sum() / n
    variance = max(float(deviations.dot(deviations)) / n**2 - null, null)
    value = x.value + y.value - joint.value
    return Estimate(value, math.sqrt(variance), joint.is_saturated)


def center_groups(scores: Array, groups: Array) -> tuple[Array, Array]:
    """Return the (n_groups, p) means of (n, p) ``scores``, and their residuals."""
    n = len(groups)
    membership = np.ones((1, n))
    if groups.any():  # a sparse matrix takes longer to build than one group to sum
        membership = sparse.csc_array((np.ones(n), groups, np.arange(n + 1)))
    means = membership @ scores / np.bincount(groups)[:, None]
    return means, scores - means[groups]


def _find_principal_axes(variable: GroupedScores) -> Array:
    """Return a whitener of the residuals, the largest variance first, of full rank."""
    residuals = center_groups(*variable)[1]
    n, width = residuals.shape
    is_varying = np.ptp(variable.scores, axis=0) > 0
    scale: Array = np.where(is_varying, variable.scores.std(axis=0), np.inf)
    residuals /= scale * np.sqrt(n)
    basis: Array | None = None
    if width > n:  # the axes lie in the span of the rows
        basis, triangle = np.linalg.qr(residuals.T)
        residuals = triangle.T
    covariance = residuals.T @ residuals
    axes = compute_whitener(covariance, min_variance=VARIANCE_TOLERANCE * width)
    if basis is not None:
        axes = basis @ axes
    return np.asarray(axes[:, ::-1] / scale[:, None])


def _fit_gaussian(
    scores: Array, groups: Array, min_variance: float
) -> tuple[GroupedGaussian, Estimate]:
    means, residuals = center_groups(scores, groups)
    eigenvalues, vectors = np.linalg.eigh(residuals.T @ residuals)
    return build_gaussian(
        np.bincount(groups), means, eigenvalues, vectors, min_variance
    )


def build_gaussian(
    counts: Array, means: Array, eigenvalues: Array, vectors: Array, min_variance: float
) -> tuple[GroupedGaussian, Estimate]:
    """Return the Gaussian, and its unbiased entropy up to a constant for each column.

    ``eigenvalues`` and ``vectors`` are those of the scatter matrix of the residuals.
    The entropy is saturated if a variance had to be raised to ``min_variance``.
    """
    n, width = sum(counts.tolist()), len(eigenvalues)
    dof, min_scatter = max(1, n - len(means)), min_variance * n
    std = np.sqrt(np.maximum(eigenvalues, min_scatter) / dof)
    log_scale = math.fsum(map(math.log, std.tolist()))
    bias, stderr = _compute_wishart_error(dof, width)
    is_saturated = min(eigenvalues.tolist(), default=math.inf) < min_scatter
    gaussian = GroupedGaussian(counts, means, vectors / std, log_scale)
    return gaussian, Estimate(log_scale - bias, stderr, is_saturated)


@lru_cache
def _compute_wishart_error(dof: int, width: int) -> tuple[float, float]:
    """Return the bias and the standard error of half a covariance's log-determinant.

    By Bartlett, the determinant is a product of chi-squares of dof, dof - 1, ...
    """
    half_dofs = (dof - np.arange(width)) / 2
    bias = np.sum(digamma(half_dofs) - math.log(dof / 2)) / 2
    return float(bias), math.sqrt(zeta(2, half_dofs).sum()) / 2
