"""Input checks shared by the invertible transformers."""

from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from .._migrations import VersionedEstimator
from .._typing import Array, UserInput

FLOAT_DTYPES = ["float64", "float32"]
_CHECK_OPTIONS = {"dtype": FLOAT_DTYPES, "ensure_all_finite": "allow-nan"}


class InvertibleTransformer(OneToOneFeatureMixin, TransformerMixin, VersionedEstimator):  # type: ignore[misc]
    """A subclass implements ``_apply_map`` and ``_invert_map`` on float arrays."""

    def _fit(self, X: Array) -> None:
        """Set the subclass's fitted attributes."""

    def _apply_map(self, X: Array) -> Array:
        raise NotImplementedError

    def _invert_map(self, X: Array) -> Array:
        raise NotImplementedError

    def fit(self, X: UserInput, y: UserInput = None) -> Self:
        """Check the parameters, and learn the columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numbers. Missing values pass through.
        y : ignored
            Accepted for pipelines.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._check_parameters()
        self._fit(self._validate_input(X, reset=True))
        return self

    def transform(self, X: UserInput) -> Array:
        """Apply the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The columns given to ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            A new array.
        """
        check_is_fitted(self)
        return self._map_values(self._apply_map, self._validate_input(X, reset=False))

    def inverse_transform(self, X: UserInput) -> Array:
        """Invert the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Transformed rows.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The original rows.
        """
        check_is_fitted(self)
        X = check_array(X, input_name="X", **_CHECK_OPTIONS)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return self._map_values(self._invert_map, X)

    def _validate_input(self, X: UserInput, *, reset: bool) -> Array:
        values: Array = validate_data(self, X, reset=reset, **_CHECK_OPTIONS)
        if get_tags(self).input_tags.positive_only:
            minimum = np.fmin.reduce(values, axis=None, keepdims=True, initial=0)
            check_non_negative(minimum, type(self).__name__)
        return values

    def _map_values(self, function: Callable[[Array], Array], X: Array) -> Array:
        with np.errstate(over="ignore"):
            result = function(X).astype(X.dtype, copy=False)
        if np.isinf(result).any():
            raise ValueError(
                f"{type(self).__name__} overflows {X.dtype} on "
                f"{np.isinf(result).sum()} value(s). Scale the data down first."
            )
        return result

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = FLOAT_DTYPES
        return tags
