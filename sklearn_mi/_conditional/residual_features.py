"""Features of the adjusted variables, made uncorrelated with functions of Z."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg.lapack import dpstrf, dtrtri

from .._data.row_groups import encode_levels
from .._data.table import Table
from .._stats.ranks import compute_quantiles
from .._typing import Array
from .config import CONFIG
from .design import (
    blend_with_range,
    make_indicators,
    number_by_occurrence,
    orthonormalize_rows,
)
from .least_squares import LeastSquares
from .model import ConditionalModel
from .ties import find_atoms


class Features(NamedTuple):
    """(k, n) ``values``, in ascending order of their (k,) polynomial ``degrees``."""

    values: Array
    degrees: Array

    @property
    def leading_count(self) -> int:
        """How many features of the lowest degree are weighted by functions of Z."""
        count = int(np.sum(self.degrees == self.degrees[0]))
        return min(count, CONFIG.max_weighted_features)


def compute_features(table: Table, strata: Array) -> Features:
    """Return Legendre polynomials of ranks within strata, and indicators of labels."""
    features: list[tuple[int, Array]] = []
    sizes = np.bincount(strata)
    starts = (sizes.cumsum() - sizes)[strata]
    for values, is_nominal in zip(table.values.T, table.is_nominal, strict=True):
        codes = encode_levels(values)
        if is_nominal or codes.max() < 2:
            features += [(1, f) for f in make_indicators(codes, CONFIG.max_features)]
            continue
        keys = strata * len(codes) + codes
        ranks = compute_quantiles(keys[:, None])[:, 0] * len(codes) - starts
        degree = min(CONFIG.max_degree, codes.max())
        polynomials = legvander(2 * ranks / sizes[strata] - 1, degree).T
        features += list(enumerate(polynomials))[1:]
        features += [(2, f) for f in make_indicators(find_atoms(values), 2)]
    features.sort(key=lambda feature: feature[0])
    count = max(CONFIG.max_features, sum(degree == 1 for degree, _ in features))
    rows = np.reshape([row for _, row in features[:count]], (-1, len(strata))) * 1.0
    return Features(rows, np.array([degree for degree, _ in features[:count]]))


def compute_position(summary: Array) -> Array:
    """Map (n,) predictions to [0, 1], on a scale between their values and ranks."""
    return blend_with_range(summary, compute_quantiles(summary[:, None])[:, 0])


def build_core_basis(model: ConditionalModel) -> list[Array]:
    """Return (p, n) blocks: the columns of Z, and functions of each prediction."""
    frequencies = np.pi * np.arange(1, CONFIG.summary_frequency_count + 1)[:, None]
    blocks = [model.adjuster.design.linear]
    for regression in model.x.regressions + model.y.regressions:
        position = compute_position(regression.fitted)
        blocks.append(np.vstack([regression.fitted, np.cos(frequencies * position)]))
    return blocks


def build_spare_basis(model: ConditionalModel) -> list[Array]:
    """Return (p, n) blocks that span the likely errors of the adjustment.

    The basis is deliberately too rich. A confounder too weak to be selected, or a
    shrunken fit, biases a test, whereas a spare regressor costs one row.
    """
    design = model.adjuster.design
    effective_rows = design.n_rows / model.design_effect
    regressions = model.x.regressions + model.y.regressions
    blocks = [regression.tangents for regression in regressions]
    ordered = [j for j in design.columns if not design.is_nominal[j]]
    if len(ordered) * CONFIG.rows_per_smooth_column <= effective_rows:
        blocks += [
            design.get_block((j, 1)) for j in ordered[: CONFIG.max_smooth_columns]
        ]
    selected = {key for regression in regressions for key in regression.blocks}
    finer = {(j, resolution + 1) for j, resolution in selected if resolution} - selected
    blocks += map(design.get_block, filter(design.has_block, sorted(finer)))
    return blocks


def stack_basis(blocks: list[Array], row_count: int) -> Array:
    """Return the (p, n) rows of those ``blocks`` that the rows can afford, in order."""
    budget = min(row_count * CONFIG.max_linear_fraction, CONFIG.max_width)
    kept: list[Array] = [np.empty((0, row_count))]
    for block in blocks:
        if len(block) <= budget:
            kept.append(block)
            budget -= len(block)
    return np.vstack(kept, dtype=np.float32)


class Projector:
    """Removes the stratum means and the span of a (p, n) basis, which it overwrites.

    ``leverages`` holds the (n,) fractions of each row's variance that the basis takes.
    """

    def __init__(self, basis: Array, strata: Array):
        self._problem = LeastSquares(np.ones(len(strata)), strata, strata)
        basis /= np.linalg.norm(basis, axis=1, keepdims=True).clip(min=1e-30)
        basis = self._problem.remove_effects(basis)
        gram, axes = np.array(basis @ basis.T, dtype=float), basis[:0]
        if gram.diagonal().max(initial=0) > CONFIG.min_basis_variance:
            factor, pivots, rank, _ = dpstrf(gram, tol=CONFIG.min_basis_variance)
            whitener = np.triu(dtrtri(factor[:rank, :rank])[0]).astype(np.float32)
            axes = whitener.T @ basis[pivots[:rank] - 1]
        free_fractions = (1 - 1 / np.bincount(strata)[strata]).clip(min=0.5)
        self.leverages: Array = np.einsum("ij,ij->j", axes, axes) / free_fractions
        self._axes = axes

    def project_rows(self, values: Array) -> Array:
        """Return the residuals of (k, n) ``values``."""
        values = self._problem.center_values(values)
        return np.asarray(
            values - values.astype(np.float32) @ self._axes.T @ self._axes
        )

    def compute_residuals(self, features: Features) -> Features:
        """Return uncorrelated residuals of variance 1, less those that Z determines."""
        values = self.project_rows(features.values)
        limits = CONFIG.min_residual_norm * np.linalg.norm(features.values, axis=1)
        for k, row in enumerate(values):  # Gram-Schmidt, which keeps the degrees
            row -= (values[:k] @ row) @ values[:k]
            norm = np.linalg.norm(row)
            row *= 1 / norm if norm > limits[k] else 0
        is_kept = values.any(axis=1)
        scale = np.sqrt(values.shape[1])
        return Features(scale * values[is_kept], features.degrees[is_kept])


class ProjectedFeatures(NamedTuple):
    """The residual features of both variables. ``y`` is the one that has fewer.

    ``weights`` has shape (q, n), and ``strata`` shape (n,). ``core_basis`` is empty
    unless the ``projector`` has spare regressors besides.
    """

    x: Features
    y: Features
    unprojected: list[Features]
    weights: Array
    strata: Array
    projector: Projector
    core_basis: list[Array]

    def compute_weighted(self) -> Array:
        """Return the (k, n) leading features of x times each of the ``weights``."""
        products = self.x.values[: self.x.leading_count, None] * self.weights
        return np.asarray(products.reshape(-1, len(self.strata)))


def project_features(model: ConditionalModel) -> ProjectedFeatures:
    """Remove from the features their stratum means, and the bases of a continuous Z."""
    if (strata := model.adjuster.design.exact_strata) is not None:
        core, spare, ranked_within = [], [], strata
    else:
        core, spare = build_core_basis(model), build_spare_basis(model)
        strata = _bin_summaries(model)
        ranked_within = np.zeros_like(strata)
    projector = Projector(stack_basis(core + spare, len(strata)), strata)
    features = [compute_features(v.table, ranked_within) for v in (model.x, model.y)]
    residuals = map(projector.compute_residuals, features)
    y, x = sorted(residuals, key=lambda part: len(part.values))
    weights, core = _compute_weights(model), core if spare else []
    return ProjectedFeatures(x, y, features, weights, strata, projector, core)


def _bin_summaries(model: ConditionalModel) -> Array:
    """Return (n,) indices of cells with nearly constant predictions of x and y."""
    strata = model.adjuster.design.levels
    summaries = model.x.summaries[:1] + model.y.summaries[:1]
    count = len(strata) / model.design_effect / CONFIG.permutation_stratum_rows
    count = min(count, CONFIG.max_permutation_strata) / (strata.max() + 1)
    bin_count = max(1, int(count ** (1 / max(len(summaries), 1))))
    for summary in summaries:
        bins = (compute_position(summary) * bin_count).astype(np.intp)
        strata = strata * bin_count + bins
    return number_by_occurrence(strata)


def _compute_weights(model: ConditionalModel) -> Array:
    """Return (q, n) bounded functions of Z along which the dependence may vary."""
    columns = model.adjuster.design.linear[: CONFIG.max_weight_count]
    functions = np.vstack([columns, *model.x.summaries[:1], *model.y.summaries[:1]])
    return orthonormalize_rows(compute_quantiles(functions.T).T)
