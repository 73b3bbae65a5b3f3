"""The names of the columns that an estimator was fitted on."""

from collections.abc import Hashable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._typing import UserInput
from .frames import get_column_names, get_header
from .sample import Sample


def store_feature_names(estimator: BaseEstimator, sample: Sample) -> None:
    """Set ``n_features_in_`` and, for unique strings, ``feature_names_in_``."""
    estimator.n_features_in_, names = sample.x.n_columns, sample.x.names
    vars(estimator).pop("feature_names_in_", None)
    if names and _are_feature_names(names):
        estimator.feature_names_in_ = np.array(names, dtype=object)


def check_feature_names(estimator: BaseEstimator, X: UserInput) -> None:
    """Compare the columns of X with the fitted ones, in scikit-learn's wording."""
    names = get_column_names(X := get_header(X))
    # scikit-learn refuses mixed or repeated names, and miscounts one-dimensional input.
    has_valid_names = (
        not names or _are_feature_names(names) or str not in map(type, names)
    )
    if has_valid_names and len(getattr(X, "shape", (0, 0))) == 2:
        validate_data(estimator, X, reset=False, skip_check_array=True)


def _are_feature_names(names: list[Hashable]) -> bool:
    return len({name for name in names if isinstance(name, str)}) == len(names)
