"""Share one compression among the estimators that are fitted on one sample."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar

from .._typing import Array
from .compression import Compression

_cache: ContextVar[dict[tuple[bytes, bytes], Compression]] = ContextVar("compressions")


def share_compressions() -> AbstractContextManager[object]:
    """Return a context in which estimators with equal folds share a compression.

    They must have the same sample and seed, so that they have the same features.
    """
    return _cache.set({})


def fit_compression(
    features: Sequence[Array], train: Array, test: Array, design_effect: float
) -> Compression:
    cache, key = _cache.get({}), (train.tobytes(), test.tobytes())
    if key not in cache:
        cache[key] = Compression(features, train, test, design_effect)
    return cache[key]
