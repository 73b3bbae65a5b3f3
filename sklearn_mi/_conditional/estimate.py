"""Conditional mutual information, as EDGE on adjusted variables within strata."""

from dataclasses import replace

import numpy as np

from .._base import Estimate, fit_thinned
from .._data.sample import Sample
from .._data.table import Table, concatenate_columns
from .._edge.cross_fitting import Split, fit_splits
from .._edge.kernel import fit_edge
from .._edge.options import EdgeOptions
from .._stats.ranks import compute_quantiles
from .._stats.saturation import has_unresolved_gain
from .adjustment import AdjustedVariable
from .backfitting import backfit_variable
from .config import CONFIG
from .model import ConditionalModel, fit_conditional_model
from .nugget import NuggetModel, is_nugget_needed
from .residual_features import project_features
from .strata import find_strata


def estimate_conditional_mi(
    sample: Sample, model: ConditionalModel | None = None
) -> Estimate:
    """Estimate I(x; y | z) for a sample that has ``z``. It has no standard error.

    ``model`` is the result of ``fit_conditional_model(sample)``, if it is at hand.
    """
    model = model or fit_conditional_model(sample)
    x, y = model.x.table, model.y.table
    estimate = _estimate_adjusted(model, x, y, z := _append_summaries(model))
    # The noise of p coefficients is p / n of a residual's variance, and the part of
    # that variance which the other variable leaves is exp(-2 MI).
    width = sum(len(c.tangents) for c in model.x.columns + model.y.columns)
    loss = width / sample.n_rows * np.expm1(2 * min(estimate.value, 20)) / 2
    if loss > CONFIG.max_fitting_loss:
        y = backfit_variable(model.y, x, model.adjuster)
        x = backfit_variable(model.x, y, model.adjuster)
        if not (_has_same_values(x, model.x) and _has_same_values(y, model.y)):
            estimate = _estimate_adjusted(model, x, y, z)
    value = estimate.value
    if is_nugget_needed(model):
        value = _apply_nugget(value, model)
    entropy = sample.entropy_bound.plug_in
    is_saturated = estimate.is_saturated and entropy == np.inf
    return Estimate(min(value, entropy), np.nan, is_saturated)


def _apply_nugget(nats: float, model: ConditionalModel) -> float:
    """Remove the part of an estimate that a missed confounder adds, down to a floor."""
    if not len((features := project_features(model)).y.values):
        return nats
    nugget = NuggetModel(model, features)
    return nugget.raise_to_floor(nugget.remove_confounding(nats) if nats > 0 else nats)


def _has_same_values(table: Table, variable: AdjustedVariable) -> bool:
    return np.array_equal(table.values, variable.table.values, equal_nan=True)


def _append_summaries(model: ConditionalModel) -> Table:
    """Return the columns of Z, and the functions of Z that may replace them."""
    z, summaries = model.sample.z, model.x.summaries + model.y.summaries
    assert z is not None
    if z.n_columns == 1:
        return z
    is_pair = len(model.x.columns) == len(model.y.columns) == 1
    if is_pair and z.n_rows >= CONFIG.min_varying_rows:
        # The dependence may vary with Z although neither variable does.
        x, y = (compute_quantiles(v.table.values) - 0.5 for v in (model.x, model.y))
        summaries += [fit.fitted for fit in model.adjuster.fit_moment((x * y)[:, 0])]
    if summaries:
        z = concatenate_columns(z, Table.from_array(np.array(summaries).T))
    if (strata := model.adjuster.design.exact_strata) is not None:
        z = concatenate_columns(z, Table.from_array(1.0 * strata[:, None], True))
    return z


def _estimate_adjusted(
    model: ConditionalModel, x: Table, y: Table, z: Table
) -> Estimate:
    """Estimate on all the rows, or on subsamples if the rows are dependent."""
    sample = replace(model.sample, x=x, y=y, z=z)
    if model.design_effect <= CONFIG.max_unblocked_effect:
        return _estimate_within_strata(sample)
    return fit_thinned(
        sample, model.dependence, lambda part, _: _estimate_within_strata(part)
    )


def _estimate_within_strata(sample: Sample) -> Estimate:
    if sample.x.is_constant() or sample.y.is_constant():
        return Estimate(0.0, np.nan)
    if (strata := find_strata(sample)) is None:
        return fit_edge(sample, EdgeOptions(), has_stderr=False)[1]
    splits = fit_splits(sample, EdgeOptions(), strata)
    is_saturated = any(
        has_unresolved_gain(term.estimate.finest_gain[0]) and not term.is_discrete
        for split in splits
        for term in split.measurements
    )
    values = [_restratify_terms(split, sample) for split in splits]
    return Estimate(float(np.mean(values)), np.nan, is_saturated)


def _restratify_terms(split: Split, sample: Sample) -> float:
    """Return the value of a sum of pairs of columns, each in strata of its own.

    Common strata would need every column of Z that matters to any pair.
    """
    rows = np.arange(sample.n_rows)
    if split.training_rows is not None:
        rows = np.setdiff1d(rows, split.training_rows)
    if len(split.terms) < 2 or 3 * len(rows) < sample.n_rows:
        return split.value
    total = -split.overlap
    for term, measurement in zip(split.terms, split.measurements, strict=True):
        columns = [[j for j, _ in axes if isinstance(j, int)] for axes in term]
        if list(map(len, columns)) == list(map(len, term)):
            tables = zip(split.variables, columns, strict=True)
            x, y = (variable.table.select_columns(kept) for variable, kept in tables)
            pair = replace(sample, x=x, y=y).select_rows(rows)
            total += _estimate_within_strata(pair).value
        else:
            total += measurement.value
    return total
