"""Fit the affine projections of a variable: CCA, ridge regression and LDA.

An invertible linear map of one variable keeps the MI, and a good one concentrates it in
a few axes. A predictor is fitted without each fold, and once more on all the rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from .._stats.contrastive import compute_tie_variance
from .._stats.linalg import (
    compute_canonical_pairs,
    compute_whitener,
    find_leading_subspace,
)
from .._typing import Array
from .axes import AxisName
from .basis import Basis
from .column_screen import MAX_PAIRS
from .config import CONFIG
from .projections import (
    N_FOLDS,
    DiscriminantProjection,
    LinearProjection,
    add_fourier_features,
)
from .variable import BinnedVariable

_MIN_SCALE = 0.05  # keeps the standardization of a nearly constant feature stable

# Axes of X, and axes of Y.
type AxisNames = tuple[Sequence[AxisName], Sequence[AxisName]]


class DesignMatrix:
    """Standardized basis functions of a variable, in at most ``max_width`` columns.

    ``frequency_count`` random Fourier frequencies make the maps nonlinear. ``values``
    is the (n, p) matrix, and ``reduction`` maps the centered features to it.
    """

    def __init__(
        self,
        variable: BinnedVariable,
        basis: Basis,
        frequency_count: int,
        max_width: int,
        rng: np.random.Generator,
    ):
        self.variable, self.basis = variable, basis
        self.features = variable.compute_features(basis)
        self.frequencies: Array | None = None
        if frequency_count:
            scales = self.features.std(axis=0).clip(min=_MIN_SCALE)
            directions = rng.standard_normal((len(basis), frequency_count))
            self.frequencies = directions / (scales[:, None] * np.sqrt(len(basis)))
        expanded = add_fourier_features(self.features, self.frequencies)
        self.center: Array = expanded.mean(axis=0)
        self.values: Array = expanded - self.center
        scale: Array = 1 / self.values.std(axis=0).clip(min=_MIN_SCALE)
        self.values *= scale
        if len(scale) <= max_width:
            self.reduction: Array = np.diag(scale)
        else:
            subspace = find_leading_subspace(self.values, max_width, rng)
            self.reduction = scale[:, None] * subspace
            self.values = self.values @ subspace
        self.covariance: Array = self.values.T @ self.values / variable.n_rows
        self.whitener = _fit_whitener(self.covariance, variable.n_rows)
        variances = np.vecdot(self.whitener, self.covariance @ self.whitener, axis=0)
        self.degrees_of_freedom = float(variances.sum())

    def add_linear_axes(self, matrices: list[Array], kept_count: int) -> list[AxisName]:
        """Give the variable a (p, k) map of ``values`` for each fold."""
        offsets = np.zeros((len(matrices), matrices[0].shape[1]))
        maps = self.reduction @ np.stack(matrices)
        projection = LinearProjection(*self.shared_fields, maps, offsets, kept_count)
        return self.variable.add_projection(projection, self.features)

    @property
    def shared_fields(self) -> tuple[Basis, Array | None, Array, float]:
        """The first fields of any ``AffineProjection`` of this design."""
        return self.basis, self.frequencies, self.center, self.degrees_of_freedom


def _compute_fold_covariances(
    values: Array, folds: Array
) -> Iterator[tuple[Array, int]]:
    """Yield the covariance and row count without each fold, then those of all rows."""
    parts = [values[folds == fold] for fold in range(N_FOLDS + 1)]
    grams = [part.T @ part for part in parts]
    total = sum(grams)
    for part, gram in zip(parts, grams, strict=True):
        row_count = max(len(values) - len(part), 1)
        mean = part.sum(axis=0) / row_count  # up to its sign: the columns are centered
        yield (total - gram) / row_count - np.outer(mean, mean), row_count


def _fit_whitener(covariance: Array, row_count: int) -> Array:
    """Whiten with a ridge that vanishes as the rows outnumber the columns."""
    return compute_whitener(covariance, ridge=(len(covariance) / row_count) ** 2 + 1e-9)


def fit_canonical_axes(x: DesignMatrix, y: DesignMatrix) -> AxisNames:
    """Return the significant canonical variates, then the norms of the rest."""
    row_count = len(x.values)
    covariance = x.values.T @ y.values / row_count
    a, b, correlations = compute_canonical_pairs(x.whitener, y.whitener, covariance)
    indices = np.arange(len(correlations))
    # Signs are arbitrary: make the largest loading of each variate positive.
    loadings = x.covariance @ a[:, indices]
    is_negative = loadings[np.abs(loadings).argmax(axis=0), indices] < 0
    for weights in (a, b):
        weights[:, indices[is_negative]] *= -1
    # Under independence, the largest correlation of p n and q n dimensions is about
    # sqrt(p (1 - q)) + sqrt(q (1 - p)) (Wachter), which is the sine of a sum of angles.
    # Each accepted pair removes a dimension. The limit is one standard error higher.
    dimensions = np.array([[x.degrees_of_freedom], [y.degrees_of_freedom]]) - indices
    angles = np.arcsin(np.sqrt(dimensions.clip(1, row_count) / row_count))
    limits = np.sin(angles.sum(axis=0).clip(max=np.pi / 2)) + row_count**-0.5
    # Dependent norms inflate the variance of every correlation by this kurtosis.
    u, v = (np.square(design.values @ design.whitener).sum(axis=1) for design in (x, y))
    kurtosis = np.mean(u * v) / max(u.mean() * v.mean(), 1e-300)
    is_significant = correlations > limits * np.sqrt(kurtosis)
    count = int(is_significant[:MAX_PAIRS].cumprod().sum())
    return x.add_linear_axes([a], count), y.add_linear_axes([b], count)


def fit_regression_axes(x: DesignMatrix, targets: Array) -> list[AxisName]:
    """Return the ridge regression of each column of the (n, k) ``targets``."""
    width, matrices = x.values.shape[1], []
    joint = np.hstack([x.values, targets - targets.mean(axis=0)])
    for covariance, row_count in _compute_fold_covariances(joint, x.variable.fold_keys):
        whitener = _fit_whitener(covariance[:width, :width], row_count)
        matrices.append(whitener @ (whitener.T @ covariance[:width, width:]))
    return x.add_linear_axes(matrices, targets.shape[1])


def fit_discriminant_axes(x: DesignMatrix, labels: Array) -> list[AxisName]:
    """Return the axes of a ``DiscriminantProjection`` for (n,) labels, by LDA."""
    class_count, folds = int(labels.max()) + 1, x.variable.fold_keys
    indices = folds * class_count + labels, np.arange(len(labels))
    shape = (N_FOLDS + 1) * class_count, len(labels)
    membership = sparse.csr_array((np.ones(len(labels)), indices), shape=shape)
    sums = (membership @ x.values).reshape(N_FOLDS + 1, class_count, -1)
    counts = membership.sum(axis=1).reshape(N_FOLDS + 1, class_count)
    matrices, offsets = [], []
    covariances = _compute_fold_covariances(x.values, folds)
    for fold, (covariance, row_count) in enumerate(covariances):
        sizes = counts.sum(axis=0) - counts[fold]
        means = (sums.sum(axis=0) - sums[fold]) / sizes.clip(min=1)[:, None]
        deviations = means - sizes @ means / row_count
        between = deviations.T * sizes @ deviations / row_count
        whitener = _fit_whitener(covariance - between, row_count)
        whitened = means @ whitener
        matrices.append(whitener @ whitened.T)
        offsets.append(np.log(sizes + 0.5) - np.vecdot(whitened, whitened) / 2)
    # The principal directions of the logits, less their common part.
    logits = matrices[-1] - matrices[-1].mean(axis=1, keepdims=True)
    logits = np.linalg.cholesky(covariance + 1e-6 * np.eye(len(logits))).T @ logits
    width = min(class_count - 1, len(logits), CONFIG.max_axes - 2)
    rotation = np.linalg.svd(logits, full_matrices=False)[2][:width].T
    maps = x.reduction @ np.stack(matrices), np.array(offsets)
    projection = DiscriminantProjection(*x.shared_fields, *maps, rotation)
    return x.variable.add_projection(projection, x.features)


def quantize_variates(
    variables: Sequence[BinnedVariable], axes: AxisNames
) -> AxisNames:
    """Round one variable's latest projection to the resolution that its ties allow.

    Variates of tied columns lie on a lattice. At a fine resolution each one identifies
    the whole row, so their MIs do not add up, however uncorrelated they are. Rounding
    adds as much noise as breaking the ties at random would. The bound on a sum needs
    independent axes in only one variable, so the one with fewer ties is rounded.
    """
    variances = [_compute_tie_variances(variable) for variable in variables]
    index = int(variances[1][: len(axes[1])].sum() < variances[0][: len(axes[0])].sum())
    if not variances[index].any():
        return axes
    # Rounding to steps of s adds the variance s**2 / 12.
    steps = np.sqrt(12 * variances[index]).clip(min=1e-9)
    projection = replace(_get_latest_projection(variables[index]), steps=steps)
    rounded = variables[index].add_projection(projection)
    return (axes[0], rounded) if index else (rounded, axes[1])


def _get_latest_projection(variable: BinnedVariable) -> LinearProjection:
    projection = variable.projections[len(variable.projections) - 1]
    assert isinstance(projection, LinearProjection)
    return projection


def _compute_tie_variances(variable: BinnedVariable) -> Array:
    """Return the variance that breaking ties would add to each variate."""
    projection = _get_latest_projection(variable)
    variances: Array = np.zeros(len(projection.basis))
    for index, function in enumerate(projection.basis):
        if variable.binnings[function[0]].n_unique < variable.table.n_rows:
            values = variable.compute_features([function])
            counts = np.unique(values, return_counts=True)[1]
            variances[index] = values.var() * compute_tie_variance(counts)
    if projection.frequencies is not None:
        # The cosine and the sine of an angle each take half of its variance.
        halves = variances @ projection.frequencies**2 / 2
        variances = np.concatenate([variances, halves, halves])
    return np.asarray(variances @ projection.matrices[-1] ** 2)
