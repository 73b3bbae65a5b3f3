"""Parameter validation by scikit-learn's constraints, and warnings to the caller."""

import os
import warnings
from collections.abc import Callable, Mapping
from functools import wraps
from numbers import Integral, Real
from pathlib import Path

import joblib
import numpy as np
import sklearn
from sklearn.utils._param_validation import (
    HasMethods,
    Interval,
    StrOptions,
    validate_parameter_constraints,
)

__all__ = [
    "HasMethods",
    "Interval",
    "StrOptions",
]  # re-exported: the one import of a private module

# For each parameter name, its alternatives in the notation of scikit-learn.
type Constraints = dict[str, list[object]]


POSITIVE_INTEGER = Interval(Integral, 1, None, closed="left")
POSITIVE_REAL = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE_REAL = Interval(Real, 0, None, closed="left")
OPEN_UNIT_INTERVAL = Interval(Real, 0, 1, closed="neither")
# These names have one meaning wherever they occur.
_SHARED_CONSTRAINTS: Constraints = {
    "block_size": [POSITIVE_INTEGER, None],
    "covariates": [str, Integral, "array-like", None],
    # A torch.device is a context manager. Naming its class would import torch.
    "device": [str, Integral, HasMethods(["__enter__", "__exit__"]), None],
    "discrete_features": [StrOptions({"auto"}), "boolean", "array-like", None],
    "duplicates": [StrOptions({"auto", "merge", "keep"})],
    "missing": [StrOptions({"category", "drop"})],
    "n_jobs": [Integral, None],
    "random_state": ["random_state", np.random.Generator],
    "rank": ["boolean"],
    "task": [StrOptions({"auto", "classification", "regression"})],
    "units": [StrOptions({"nats", "bits", "correlation", "normalized"})],
    "verbose": ["verbose"],
}
_LIBRARY_PREFIXES = tuple(
    f"{Path(file).parent}{os.sep}"
    for file in (__file__, sklearn.__file__, joblib.__file__)
)


def check_parameters(
    caller_name: str, values: Mapping[str, object], constraints: Constraints
) -> None:
    """Raise InvalidParameterError, a ValueError and a TypeError, on a bad value."""
    if values:
        validate_parameter_constraints(
            _SHARED_CONSTRAINTS | constraints, values, caller_name
        )


def validate_keywords[**Arguments, Result](
    **constraints: list[object],
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Return a decorator that applies ``check_parameters`` to keyword arguments."""

    def decorate_function(
        function: Callable[Arguments, Result],
    ) -> Callable[Arguments, Result]:
        @wraps(function)
        def call_function(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            check_parameters(function.__name__, kwargs, constraints)
            return function(*args, **kwargs)

        return call_function

    return decorate_function


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning at the first frame outside this package and scikit-learn."""
    warnings.warn(message, category, skip_file_prefixes=_LIBRARY_PREFIXES)


def check_row_counts(row_counts: dict[str, int]) -> None:
    """Raise unless the named variables have equally many rows."""
    if len(set(row_counts.values())) > 1:
        lengths = ", ".join(f"{name} has {n} rows" for name, n in row_counts.items())
        raise ValueError(f"Found inconsistent numbers of samples: {lengths}.")
