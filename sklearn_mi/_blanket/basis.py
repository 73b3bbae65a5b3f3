"""The span of a growing set of features, with weights and fixed effects."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from .._data.sample import Sample
from .._typing import Array
from .config import CONFIG

MAX_LEVERAGE = 0.9  # so that a correction for it is at most tenfold
_SWEEP_COUNT = 4  # of alternating projections, for several sets of fixed effects
# A matrix product first packs the axes, which costs about this many vector products.
_MAX_SEPARATE_VECTORS = 3


@dataclass(frozen=True)
class RowWeights:
    """(n,) weights that sum to the effective number of rows.

    ``dispersion`` is the variance of each weighted row over its ``weight``. It is 1 for
    a count, and the weight itself for an importance weight.
    """

    weight: Array
    dispersion: Array

    @classmethod
    def from_sample(cls, sample: Sample) -> RowWeights:
        weight, squares = sample.weight_moments or np.ones((2, sample.n_rows))
        scale = weight.sum() / squares.sum()
        return cls(scale * weight, scale * squares / weight)

    @cached_property
    def root(self) -> Array:
        return np.sqrt(self.weight)

    @cached_property
    def total(self) -> float:
        return float(self.weight.sum())

    def build_effects(self, codes: Array) -> sparse.csc_array:
        """Return (levels, n) orthonormal weighted indicators of the (n,) ``codes``."""
        entries = self.root / np.sqrt(np.bincount(codes, self.weight))[codes]
        return sparse.csc_array((entries, codes, np.arange(len(codes) + 1)))


@dataclass(frozen=True)
class Basis:
    """The projection on a constant, on fixed ``effects`` and on (q, n) ``axes``.

    All vectors are multiplied by the root of the row weights. ``updates`` are the (m,)
    signs of (m, n) further axes, where -1 takes one out of the span again.
    ``leverages`` is the (n,) diagonal of the projection.
    """

    rows: RowWeights
    effects: tuple[sparse.csc_array, ...]
    axes: Array
    leverages: Array
    updates: tuple[Array, Array] | None = None

    @classmethod
    def from_levels(cls, rows: RowWeights, levels: list[Array]) -> Basis:
        constant = rows.root[None] / np.sqrt(rows.total)
        if effects := tuple(map(rows.build_effects, levels)):
            return cls(
                rows, effects, constant[:0], np.sum([e.data**2 for e in effects], 0)
            )
        return cls(rows, (), constant, constant[0] ** 2)

    @cached_property
    def width(self) -> float:
        """The dimension of the span."""
        return round(float(self.leverages.sum()), 3)

    @property
    def dense_width(self) -> float:
        """The dimension of the span, less the fixed effects."""
        return float(self.width - sum(effects.shape[0] for effects in self.effects))

    @cached_property
    def free_count(self) -> float:
        """The degrees of freedom of the residuals."""
        return max(self.rows.total - self.width, 1.0)

    @cached_property
    def _row_leverages(self) -> Array:
        """The (n,) leverages of one observation, where a weight counts several."""
        return np.asarray(self.leverages * self.rows.dispersion / self.rows.weight)

    def remove_effects(self, values: Array) -> Array:
        for effects in self.effects * (_SWEEP_COUNT if len(self.effects) > 1 else 1):
            values = values - (effects.T @ (effects @ values.T)).T
        return values

    def compute_residuals(self, values: Array) -> Array:
        """Return the part of (k, n) weighted ``values`` that lies outside the span."""
        values = self.remove_effects(values)
        residuals = _project_vectors(values, self.axes.astype(values.dtype, copy=False))
        np.subtract(values, residuals, out=residuals)
        if self.updates:
            signs, updates = self.updates
            residuals -= (values @ updates.T * signs) @ updates
        return residuals

    def inflate_residuals(self, residuals: Array, limit: float = MAX_LEVERAGE) -> Array:
        """Return the residuals that each row would have if it were left out."""
        return np.asarray(residuals / (1 - np.minimum(self._row_leverages, limit)))

    def predict_held_out(self, values: Array, residuals: Array) -> Array:
        """Return the unweighted prediction of each row from the other rows."""
        return np.asarray((values - self.inflate_residuals(residuals)) / self.rows.root)

    def standardize_features(self, features: Array) -> Array:
        """Return (k, n) unweighted ``features`` weighted, centered and of norm 1."""
        rows = self.rows
        centered: Array = features.astype(float)
        centered -= (centered @ rows.weight)[:, None] / rows.total
        centered *= rows.root
        norms = np.sqrt(np.vecdot(centered, centered))
        centered *= 1 / np.where(norms > 1e-7, norms, np.inf)[:, None]
        return centered

    def orthonormalize_features(self, features: Array) -> Array:
        """Return the (k, n) axes that ``features`` would add, each after the previous.

        A small ridge makes the axis of a dependent feature 0.
        """
        features = self.standardize_features(features)
        residuals = self.compute_residuals(features)
        gram = residuals @ (residuals if self.effects else features).T
        whitener = invert_cholesky_factor(gram, CONFIG.min_variance)
        return np.asarray(np.matmul(whitener, residuals, out=features))

    def add_axes(self, axes: Array, sign: int = 1) -> Basis:
        leverages = self.leverages + sign * sum_squares(axes)
        if sign > 0 and not self.updates:
            return replace(self, leverages=leverages, axes=np.vstack([self.axes, axes]))
        signs, previous = self.updates or (np.empty(0), axes[:0])  # saves a large copy
        updates = np.append(signs, [sign] * len(axes)), np.vstack([previous, axes])
        return replace(self, leverages=leverages, updates=updates)

    def add_features(self, features: Array) -> Basis:
        return self.add_axes(self.orthonormalize_features(features))


def _project_vectors(vectors: Array, axes: Array) -> Array:
    """Return the projections of (k, n) ``vectors`` on (q, n) orthonormal ``axes``."""
    if 1 < len(vectors) <= _MAX_SEPARATE_VECTORS and len(axes) > 1:
        return np.asarray(np.vecmat(np.matvec(axes, vectors), axes))
    return np.asarray(np.dot(vectors @ axes.T, axes))  # faster than @ for one axis


def sum_squares(vectors: Array) -> Array:
    """Return the (n,) sums of the squares of (k, n) ``vectors``, without a copy."""
    return np.asarray(np.einsum("kn,kn->n", vectors, vectors))


def invert_cholesky_factor(gram: Array, ridge: float) -> Array:
    """Return the inverse of the lower Cholesky factor of ``gram`` + ``ridge`` I.

    ``gram`` may be a stack of matrices. The ridge grows until it exceeds the rounding.
    """
    try:
        factor = np.linalg.cholesky(gram + ridge * np.eye(gram.shape[-1]))
    except np.linalg.LinAlgError:
        return invert_cholesky_factor(gram, 10 * ridge)
    return np.asarray(np.linalg.inv(factor))
