"""Seeded clones of a caller's estimator."""

from dataclasses import replace

from sklearn.base import clone

from .._data.sample import Sample
lazy from .estimator import BaseMI


def clone_with_seed[Model: BaseMI](estimator: Model, seed: int) -> Model:
    """Return a clone in which every ``random_state`` that was None is ``seed``."""
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    model: Model = clone(estimator).set_params(**dict.fromkeys(unseeded, seed))
    return model


def fit_clone(estimator: BaseMI, sample: Sample) -> BaseMI:
    """Fit a clone on a prepared sample, with a fixed seed unless it has its own.

    Read only its results: it may lack the state that ``score`` needs.
    """
    if not estimator.__sklearn_tags__().trains_networks:  # whose callbacks may score
        sample = replace(sample, keeps_state=False)
    return clone_with_seed(estimator, 0)._fit_sample(sample)
