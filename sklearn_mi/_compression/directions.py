"""The directions of one variable, from which a subspace is selected."""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .basis import MAX_AXES, Basis
from .config import CONFIG

_REMAINDER_COUNT = 16  # limits time


class Subspace(NamedTuple):
    """The leading ``axis_count`` axes, and the screened columns if ``has_columns``.

    With a ``ridge``, in units of the median variance of the axes, it has all the axes
    and the remainder directions.
    """

    axis_count: int = 0
    has_columns: bool = False
    ridge: float = 0.0


class Directions:
    """Principal axes, then screened columns, then remainder directions.

    The last differ between folds: they lie outside the principal axes, and covary most
    with the other variable's leading axes on the fold's training rows. ``scores`` has
    an (n_rows, n_directions) array for each fold.
    """

    def __init__(
        self, features: Array, basis: Basis, columns: Array, other: Basis, train: Array
    ) -> None:
        self.basis, self.columns = basis, columns[:0] if basis.is_narrow else columns
        selectors = np.equal.outer(np.arange(len(basis.axes)), self.columns)
        self.shared: Array = np.hstack([basis.axes, selectors])
        has_remainder = len(basis.variances) == MAX_AXES < len(basis.axes)
        targets = other.scores[:, : _REMAINDER_COUNT * has_remainder]
        self.remainders: list[Array] = []
        self.scores: list[Array] = []
        for rows in train.T:
            counts = np.bincount(rows, minlength=len(features)).astype(np.float32)
            remainder = features.T @ (targets * counts[:, None])
            remainder -= basis.axes @ (basis.axes.T @ remainder)
            self.remainders.append(remainder := np.linalg.qr(remainder)[0])
            parts = basis.scores, features[:, self.columns], features @ remainder
            self.scores.append(np.hstack(parts))
        self.count = self.scores[0].shape[1]

    def select_directions(self, subspace: Subspace) -> tuple[Array, float]:
        """Return the indices of the directions in ``subspace``, and their ridge."""
        indices, axis_count = np.arange(self.count), len(self.basis.variances)
        if self.basis.is_narrow:
            return indices, 0.0
        is_column = (indices >= axis_count) & (indices < self.shared.shape[1])
        if subspace.ridge:
            ridge = subspace.ridge * float(np.median(self.basis.variances))
            return indices[~is_column], ridge
        is_axis = indices < min(subspace.axis_count, axis_count)
        return indices[is_axis | (is_column & subspace.has_columns)], 0.0

    def expand_weights(self, weights: Array) -> Array:
        """Convert weights on the directions to (n_folds, n_features, n_pairs)."""
        pairs = zip(self.remainders, weights, strict=True)
        return np.stack([np.hstack([self.shared, r]) @ w for r, w in pairs])

    def select_inputs(self, subspace: Subspace) -> Array | None:
        """Return the factors, the axes of ``subspace`` and the screened columns.

        They are directions of variance 1, or None if the features themselves will do.
        """
        affordable_count = len(self.basis.scores) // CONFIG.rows_per_input
        if self.basis.is_narrow or affordable_count >= len(self.shared):
            return None
        count = max(self.basis.factor_count, subspace.axis_count, affordable_count, 1)
        indices = self.select_directions(Subspace(count, has_columns=True))[0]
        return np.asarray(self.shared[:, indices] / self.scores[0][:, indices].std(0))
