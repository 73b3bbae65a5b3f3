"""The parameter constraints and output shapes of all the generators."""

from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from .._typing import Array
from .._validation import (
    POSITIVE_INTEGER,
    POSITIVE_REAL,
    Interval,
    StrOptions,
    validate_keywords,
)

type Dataset = tuple[Array, Array, float]
type Seed = int | np.random.RandomState | None

validate_options = validate_keywords(
    correlation=[Interval(Real, -1, 1, closed="neither")],
    df=[POSITIVE_REAL],
    g=[StrOptions({"shannon", "chi2", "hellinger"})],
    n_bins=[POSITIVE_INTEGER],
    n_features=[POSITIVE_INTEGER],
    n_informative=[POSITIVE_INTEGER, None],
    noise=[Interval(Real, 0.001, None, closed="neither")],
    width=[POSITIVE_REAL],
)


def create_rng(n_samples: int, random_state: Seed) -> np.random.RandomState:
    """Check ``n_samples``, which may be positional, and return the generator."""
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    rng: np.random.RandomState = check_random_state(random_state)
    return rng


def format_dataset(x: Array, y: Array, mi: float) -> Dataset:
    """Return ``x`` as a 2-D array, and ``y`` as a 1-D array if it has one column."""
    y = y.reshape(len(y), -1)
    return x.reshape(len(x), -1), y[:, 0] if y.shape[1] == 1 else y, float(mi)
