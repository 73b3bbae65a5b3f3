"""Fitted maps from the basis functions of one variable to new axes."""

from dataclasses import replace
from typing import ClassVar, Self, override

import numpy as np

from .._state import fitted_state
from .._stats.hashing import hash_rows
from .._typing import Array
from .basis import Basis

N_FOLDS = 5


@fitted_state
class AxisProjection:
    """A map of the functions in ``basis``. Its first outputs may be nominal."""

    basis: Basis
    nominal_output_count: ClassVar[int] = 1

    def map_features(self, features: Array, fold_keys: Array) -> Array:
        """Map (n, len(basis)) features to (n, outputs), given (n,) fold keys."""
        raise NotImplementedError

    def keep_final_map(self) -> Self:
        """Return the projection that held-out rows take."""
        return self


@fitted_state
class PatternProjection(AxisProjection):
    """One category for each combination of the features."""

    @override
    def map_features(self, features: Array, fold_keys: Array) -> Array:
        return hash_to_floats(features)[:, None]


@fitted_state
class ArgmaxProjection(AxisProjection):
    """The index of the largest feature, after adding ``offsets``."""

    offsets: Array

    @override
    def map_features(self, features: Array, fold_keys: Array) -> Array:
        winners: Array = (features + self.offsets).argmax(axis=1)
        return winners[:, None].astype(float)


@fitted_state
class AffineProjection(AxisProjection):
    """Affine maps of the features, and of their Fourier features at ``frequencies``.

    ``matrices`` is (maps, features, outputs) and ``offsets`` is (maps, outputs). During
    the search there may be a map fitted without each fold, for the rows of that fold,
    so that overfitting does not guide the search. The last map is fitted on all folds.
    """

    frequencies: Array | None
    center: Array
    degrees_of_freedom: float
    matrices: Array
    offsets: Array

    @override
    def map_features(self, features: Array, fold_keys: Array) -> Array:
        centered = add_fourier_features(features, self.frequencies) - self.center
        outputs = np.empty((len(features), self.matrices.shape[2]))
        folds = fold_keys % len(self.matrices)
        for fold, matrix in enumerate(self.matrices):
            rows = folds == fold if len(self.matrices) > 1 else slice(None)
            outputs[rows] = centered[rows] @ matrix + self.offsets[fold]
        return outputs

    @override
    def keep_final_map(self) -> Self:
        matrices, offsets = self.matrices[-1:].copy(), self.offsets[-1:].copy()
        return replace(self, matrices=matrices, offsets=offsets)


@fitted_state
class LinearProjection(AffineProjection):
    """The first ``kept_count`` variates, then the squared norm of any others.

    With ``steps``, each variate is first rounded to a grid of that spacing.
    """

    kept_count: int
    steps: Array | None = None
    nominal_output_count: ClassVar[int] = 0

    @override
    def map_features(self, features: Array, fold_keys: Array) -> Array:
        variates = super().map_features(features, fold_keys)
        if self.steps is not None:
            variates = (np.floor(variates / self.steps) + 0.5) * self.steps
        kept, rest = np.hsplit(variates, [self.kept_count])
        return np.column_stack([kept, np.vecdot(rest, rest)]) if rest.size else kept


@fitted_state
class DiscriminantProjection(AffineProjection):
    """The two likeliest classes, the margin of their logits, and rotated logits."""

    rotation: Array
    nominal_output_count: ClassVar[int] = 2

    @override
    def map_features(self, features: Array, fold_keys: Array) -> Array:
        logits = super().map_features(features, fold_keys)
        classes = np.argsort(-logits, axis=1)[:, :2]
        first, second = np.take_along_axis(logits, classes, axis=1).T
        return np.column_stack([classes, first - second, logits @ self.rotation])


def add_fourier_features(features: Array, frequencies: Array | None) -> Array:
    """Append two random Fourier features (Rahimi and Recht) for each frequency."""
    if frequencies is None:
        return features
    angles = (features @ frequencies).astype(np.float32)
    return np.hstack([features, np.cos(angles), np.sin(angles)])


def hash_to_floats(values: Array) -> Array:
    """Return a 52-bit hash of each row of (n, p) values, as an exact float."""
    return (hash_rows(values) >> np.uint64(12)).astype(float)
