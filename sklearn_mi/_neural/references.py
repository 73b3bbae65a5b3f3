"""Estimates by other methods, which reveal a dependence that a network has missed."""

import math
from dataclasses import replace

import numpy as np

from .._base import Z_95, BaseMI, Estimate
from .._compression import is_wide
from .._copula import GaussianCopula
from .._data.sample import Sample
from .._edge.estimator import EDGE
from .._stats.contrastive import SIGNIFICANCE
from .folds import shuffle_rows
lazy from .crossfit import BATCH_SIZE
lazy from .embedding import EmbeddingMI

# These limit time.
_MIN_ROWS = 200  # with fewer, the sampling error makes the interval wide anyway
_MAX_ROWS = 5000
_MAX_CELLS = 4_000_000
_MIN_STEPS = 125  # the shortest run of EmbeddingMI that ends by early stopping


def compare_with_references(
    estimate: Estimate, sample: Sample, example_count: int
) -> Estimate:
    """Raise the underfitting to what other estimators find beyond ``estimate``.

    A network that has not found a dependence shows no trend that would reveal it. The
    references are EDGE, GaussianCopula and, for dependence between warped coordinates,
    EmbeddingMI. That trains on at most ``example_count`` rows, counting every epoch.
    """
    if estimate.is_saturated or sample.n_rows < _MIN_ROWS:
        return estimate
    widths = sample.x.n_columns, sample.y.n_columns
    row_count = min(_MAX_ROWS, _MAX_CELLS // sum(widths))
    rows = shuffle_rows(sample, np.random.default_rng(0))[:row_count]
    part = sample.select_rows(rows[sample.index[rows].argsort()])
    models: list[BaseMI] = [EDGE(random_state=0), GaussianCopula()]
    step_count = min(example_count // BATCH_SIZE, EmbeddingMI.max_steps)
    # EDGE resolves a pair of columns, and compressing a wide variable is slow.
    if step_count >= _MIN_STEPS and max(widths) > 1 and not is_wide(max(widths)):
        models.append(network := EmbeddingMI(max_steps=step_count, random_state=0))
        network._uses_references = False
    shortfall = max(
        _measure_shortfall(model._fit_sample(part), estimate.value) for model in models
    )
    return replace(estimate, underfitting=max(estimate.underfitting, shortfall))


def _measure_shortfall(reference: BaseMI, value: float) -> float:
    """Return how far the interval of a significant ``reference`` exceeds ``value``.

    That is at most twice the excess of its estimate and underfitting, so a reference
    that is only noisy adds nothing.
    """
    if reference.raw_mi_ <= SIGNIFICANCE * reference.stderr_:
        return 0.0
    difference = reference.raw_mi_ - value
    margin = math.hypot(Z_95 * reference.stderr_, reference.underfitting_)
    return min(difference + margin, 2 * (difference + reference.underfitting_))
