"""The axes that the terms of one column would add to a model."""

from functools import cached_property

import numpy as np

from .._typing import Array
from .config import CONFIG
from .features import WIDTH, Term
from .model import Model
from .residuals import build_link_features


class ColumnAxes:
    """Builds the axes of each term once. They do not depend on the model's targets.

    The features of a new column lose the functions of its linear prediction, which need
    not be additive in the model's columns. A column that those determine has no axes.
    """

    def __init__(self, model: Model, column: int):
        self.column, self._is_new = column, column not in model.columns
        self._features, self._basis = model.data.columns, model.basis
        self._axes: dict[Term, Array] = {}

    def get_axes(self, term: Term) -> Array:
        """Return the (k, n) axes of a term of the column."""
        if term not in self._axes:
            self._axes[term] = self._build_axes(term)
        return self._axes[term]

    def _build_axes(self, term: Term) -> Array:
        if (link := self._link) is None:
            return self._basis.axes[:0]
        if term.parent and self._is_new:
            coarse = self.get_axes(Term(self.column, width=WIDTH))
            features = self._features.build_features(term, coarse)
            return self._basis.orthonormalize_features(features)
        features = self._features.build_features(term)
        features = np.vstack([link, features]) if len(link) else features
        return self._basis.orthonormalize_features(features)[len(link) :]

    @cached_property
    def _link(self) -> Array | None:
        """(k, n) functions of the column's prediction, or None if that is exact."""
        features, basis, column = self._features, self._basis, self.column
        is_number = not features.is_nominal[column]
        if self._is_new and is_number and features.n_unique[column] > WIDTH + 1:
            linear = basis.standardize_features(features.build_linear([column]))
            (residuals,) = basis.compute_residuals(linear)
            if residuals @ residuals < CONFIG.min_free_variance:
                return None
            if residuals @ residuals < CONFIG.max_linked_variance:
                return build_link_features(linear[0], residuals, basis, 2)
        return basis.axes[:0]
