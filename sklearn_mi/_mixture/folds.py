"""A mixture for each fold, and what its held-out rows say about it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .._neural.folds import Fold
from .._typing import Array
from .check import estimate_divergences
from .config import CONFIG
from .coordinates import compute_ridge
from .model import Mixture, fit_mixture, grow_mixture


class Divergence(NamedTuple):
    value: float
    stderr: float

    @property
    def significant_value(self) -> float:
        return self.value if self.value > CONFIG.z_score * self.stderr else 0.0


class FoldPoints(NamedTuple):
    """(n_folds, n_rows, n_coordinates) ``points``; x has the first ``x_width``."""

    points: Array
    x_width: int

    @classmethod
    def join_coordinates(cls, coordinates: list[Array], fold_count: int) -> FoldPoints:
        points = np.concatenate(coordinates, axis=2)
        shape = fold_count, *points.shape[1:]
        return cls(np.broadcast_to(points, shape), coordinates[0].shape[2])

    def fit_mixtures(self, fold: Fold, deadline: float) -> list[Mixture]:
        """Choose the size on the first fold. Its posteriors start EM on the others."""
        first, ridge = self.points[0], compute_ridge(self.points[0])
        train, test = first[fold.train[:, 0]], first[fold.test[:, 0]]
        model = grow_mixture(train, test, ridge, deadline)
        posteriors = model.compute_posteriors(first)
        others = zip(self.points[1:], fold.train.T[1:], strict=True)
        return [model, *(fit_mixture(p[r], posteriors[:, r], ridge) for p, r in others)]

    def compute_log_ratios(self, mixtures: Sequence[Mixture]) -> Array:
        """Return (n_rows, n_folds) log density ratios."""
        pairs = zip(mixtures, self.points, strict=True)
        ratios = [model.compute_log_ratios(p, self.x_width) for model, p in pairs]
        return np.column_stack(ratios).clip(min=CONFIG.min_log_ratio)

    def measure_marginals(
        self, mixtures: list[Mixture], fold: Fold, rng: Generator
    ) -> list[Divergence]:
        """Return the divergences of q(x) and of q(y)."""
        parts = slice(self.x_width), slice(self.x_width, None)
        return [self.measure_divergence(mixtures, fold, rng, part) for part in parts]

    def measure_divergence(
        self, mixtures: list[Mixture], fold: Fold, rng: Generator, columns: slice
    ) -> Divergence:
        points = self.points[..., columns]
        folds = zip(mixtures, points, fold.train.T, fold.test.T, strict=True)
        values = np.concatenate(
            [
                estimate_divergences(
                    model.select_marginal(columns), p[train], p[test], rng
                )
                for model, p, train, test in folds
            ]
        )
        return Divergence(
            float(values.mean()), float(values.std() / len(values) ** 0.5)
        )
