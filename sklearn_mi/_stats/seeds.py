"""Seeds and generators, from the caller's ``random_state``."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_random_state

from .._typing import RandomSeed


def resolve_seed(random_state: RandomSeed) -> int:
    """Return an integer seed as it is, 0 for None, and a draw from a generator."""
    if random_state is None or isinstance(random_state, Integral):
        return int(random_state or 0)
    return int(make_rng(random_state).integers(2**31))


def make_rng(random_state: RandomSeed) -> np.random.Generator:
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(check_random_state(random_state).randint(2**31))
