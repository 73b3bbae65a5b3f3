"""Whether the local model suits a sample, and which variable it should model."""

import numpy as np

from .._data.sample import Sample
from .._data.table import Table
from .._typing import Array
from .encoding import EncodedVariable, fit_variable_encoding
from .folds import make_folds
from .local import MAX_BINS, MIN_SCALE, compute_residuals, fit_local_regressions
from .local_check import is_misfit, measure_total_correlation
from .state import order_variables

_MIN_BINS = 48  # fewer can each have weights of their own
_MIN_LOCAL_MI = 0.3  # nats on held-out rows; less is not worth a network
_MIN_RIVAL_FRACTION = 0.75  # the trial has few rows, and no network
_MIN_DENSITY_FRACTION = 0.75  # of the values; discrete ones are not modeled
_MAX_TRIAL_CELLS = 250_000  # limits time


def has_local_layout(sample: Sample, min_bins: int = _MIN_BINS) -> bool:
    return all(
        min_bins <= table.n_columns <= MAX_BINS and not table.is_nominal.any()
        for table in (sample.x, sample.y)
    )


def should_model_x(x: Array, y: Array) -> bool:
    """Return whether x is the rougher spectrum, whose own structure is the simpler."""
    return bool(np.diff(x).var() > np.diff(y).var())


def has_local_dependence(sample: Sample, rival_mi: float) -> bool:
    """Return whether the local Gaussian model passes its check on held-out rows.

    It must also come near ``rival_mi``, which a model without locality has found.
    """
    if not has_local_layout(sample):
        return False
    fold = make_folds(sample, 2, np.random.default_rng(0))[0]
    limit = _MAX_TRIAL_CELLS // max(sample.x.n_columns, sample.y.n_columns)
    train, test = fold.train[:limit], fold.test[:limit]
    test = test[sample.index[test].argsort()] if sample.has_dependent_rows else test
    part = sample.select_rows(np.append(train, test))
    pair = _encode_table(part.x), _encode_table(part.y)
    if min(variable.values.shape[1] for variable in pair) < _MIN_BINS:
        return False
    x, y = order_variables(pair, should_model_x(pair[0].values, pair[1].values))
    if y.has_density.mean() < _MIN_DENSITY_FRACTION:
        return False
    value, excess = _try_local_model(x.values, y.values, len(train), part.design_effect)
    threshold = max(_MIN_LOCAL_MI, _MIN_RIVAL_FRACTION * rival_mi)
    bin_count = y.values.shape[1]
    return value - excess > threshold and not is_misfit(excess, value, bin_count)


def _encode_table(table: Table) -> EncodedVariable:
    return fit_variable_encoding(table, "rank").encode_table(table, is_fitted=True)


def _try_local_model(
    x: Array, y: Array, train_count: int, design_effect: float
) -> tuple[float, float]:
    """Fit the first ``train_count`` rows. Return the others' MI and excess."""
    slopes, _ = fit_local_regressions(x, y, np.arange(train_count), design_effect)
    residuals = compute_residuals(x[train_count:], y[train_count:], slopes)
    conditional, marginal = np.log(residuals.std(axis=2).clip(min=MIN_SCALE)).sum(
        axis=1
    )
    return float(marginal - conditional), measure_total_correlation(residuals[1].T)
