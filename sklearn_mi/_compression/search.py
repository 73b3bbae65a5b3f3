"""Choose each variable's subspace on held-out rows."""

import numpy as np

from .._typing import Array
from .config import CONFIG
from .directions import Directions, Subspace
from .pairs import DIMENSIONS, CanonicalFit, evaluate_weights, fit_ridge_pairs

_MAX_PAIRS = 96  # limits time and memory
_RIDGES = (256, 32, 8, 2, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
type Subspaces = tuple[Subspace, ...]  # of x and of y


class SubspaceSearch:
    """Canonical correlation analysis of each fold, in subspaces of the directions."""

    def __init__(
        self, variables: list[Directions], train: Array, test: Array, row_count: float
    ) -> None:
        """``train`` has a column of rows for each fold, each worth ``row_count``."""
        self.variables, self.row_count = variables, row_count
        self.moments = []
        for fold, rows in enumerate(train.T):
            scores = np.hstack([v.scores[fold][rows] for v in variables], dtype=float)
            self.moments.append(scores.T @ scores / len(rows))
        self.held_out = [
            np.stack([s[rows] for s, rows in zip(v.scores, test.T, strict=True)])
            for v in variables
        ]
        self.test_count = row_count * test.size / len(train)
        self.fits: dict[Subspaces, CanonicalFit] = {}

    def find_best_subspaces(self) -> Subspaces:
        """Try a coarse grid of equal subspaces, then step along the best one's path."""
        limit = max(1, self.row_count / CONFIG.min_rows_per_axis)
        counts = [count for count in DIMENSIONS if count <= limit]
        paths = [[Subspace(count) for count in counts[1:]]]
        paths.append([Subspace(ridge=ridge) for ridge in _RIDGES])
        if any(len(variable.columns) for variable in self.variables):
            paths.append([Subspace(count, has_columns=True) for count in counts])
        grid = [(subspace, subspace) for path in paths for subspace in path[::2]]
        best = max(grid, key=self.score_subspaces)
        path = next(path for path in paths if best[0] in path)
        while True:
            x_steps, y_steps = (
                path[max(0, path.index(s) - 1) : path.index(s) + 2] for s in best
            )
            steps = [(x, best[1]) for x in x_steps] + [(best[0], y) for y in y_steps]
            step = max(steps, key=self.score_subspaces)
            if (
                self.score_subspaces(step)
                < self.score_subspaces(best) + CONFIG.min_gain
            ):
                return best
            best = step

    def score_subspaces(self, subspaces: Subspaces) -> float:
        if subspaces not in self.fits:
            self.fits[subspaces] = self._fit_subspaces(subspaces)
        has_ridge = any(subspace.ridge for subspace in subspaces)
        return self.fits[subspaces].score * (1 - CONFIG.ridge_handicap * has_ridge)

    def _fit_subspaces(self, subspaces: Subspaces) -> CanonicalFit:
        (x, y), fold_count = self.variables, len(self.moments)
        x_indices, x_ridge = x.select_directions(subspaces[0])
        y_indices, y_ridge = y.select_directions(subspaces[1])
        count = min(_MAX_PAIRS, len(x_indices), len(y_indices))
        weights = [np.zeros((fold_count, v.count, count)) for v in self.variables]
        if not count:
            return CanonicalFit(0.0, weights, np.zeros(0))
        blocks = [x_indices, y_indices + x.count]
        for fold, moments in enumerate(self.moments):
            pairs = fit_ridge_pairs(moments, blocks, [x_ridge, y_ridge], count)
            weights[0][fold, x_indices], weights[1][fold, y_indices] = pairs
        return evaluate_weights(self.held_out, weights, self.test_count)
