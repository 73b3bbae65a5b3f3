"""The standard error of a cross-fitted estimate, including the scale of its bias."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy.special import entr

from .._histogram.dyadic import MIN_CELL_SIZE, DyadicHistogram, OccupiedCells
from .._histogram.gains import (
    DivergenceFunction,
    compute_density_ratio,
    compute_plug_in_gain,
    compute_shannon_g,
    differentiate_g,
)
from .._histogram.multiscale import MultiscaleEstimate, measure_scale_gains
from .._histogram.regressions import count_observations
from .._stats.sparse_tables import estimate_table_bias
from .._typing import Array
from .config import CONFIG
from .cross_fitting import Split
from .search import list_affine_projections
from .terms import Measurement


def estimate_stderr(splits: Sequence[Split]) -> float:
    """Return the root mean squared error of the mean of splits with disjoint rows."""
    errors = [_estimate_split_error(split) for split in splits]
    variances, biases = zip(*errors, strict=True)
    variance = fmean(variances) / len(splits)
    # Splits that differ by more than noise have each missed some of the dependence.
    values = [split.value for split in splits]
    excess = max(0, fmean((v - fmean(values)) ** 2 for v in values) - variance)
    return math.sqrt(variance + fmean(biases) ** 2 + excess)


def estimate_underfitting(splits: Sequence[Split]) -> float:
    """Return the MI that rare classes hide from a histogram with an ordered axis."""
    return fmean(sum(map(_estimate_rare_class_loss, s.measurements)) for s in splits)


def _estimate_rare_class_loss(term: Measurement) -> float:
    """Assume that the rows of rare classes add nothing, and hide what the rest show."""
    if term.is_discrete or term.value <= 0:
        return 0.0
    odds = 0.0
    for feature in term.features[0] + term.features[1]:
        if feature.is_discrete:
            counts = np.bincount(
                feature.codes[0], count_observations(term.counter.weights)
            )
            entropies = entr(counts / counts.sum())
            hidden = entropies[counts < CONFIG.min_resolved_class_rows].sum()
            odds = max(odds, hidden / max(entropies.sum() - hidden, 1e-9))
    return term.value * odds


def _estimate_split_error(split: Split) -> tuple[float, float]:
    """Return the variance of a split's estimate, and the scale of its bias."""
    errors = [_estimate_term_error(term) for term in split.measurements]
    variances, biases = np.transpose(errors)
    # Each fitted coefficient of a projection costs about 1 / (2 n) nats.
    projections = list_affine_projections(split.terms, split.variables)
    row_count = 1 if split.training_rows is None else len(split.training_rows)
    loss = sum(p.degrees_of_freedom for p in projections) / (2 * row_count)
    # The terms share some bias: take the geometric mean of full and no correlation.
    bias = math.sqrt(biases.sum() * math.hypot(*biases))
    loss = min(loss, abs(split.value))
    return variances.sum(), math.hypot(bias, split.overlap / 2, loss / 2)


def _estimate_term_error(term: Measurement) -> tuple[float, float]:
    """Return the variance of a term's estimate, and the scale of its bias."""
    choices = term.resolution_offset, term.histogram_count
    histogram = next(term.counter.build_ensemble(term.features, *choices))
    g, row_count = (
        term.counter.options.g or compute_shannon_g,
        histogram.totals.row_count[0],
    )
    if term.is_discrete:
        cells = histogram.get_occupied_cells()
        null_variance = measure_scale_gains(histogram).variance[0, 0]
        return estimate_table_error(cells, term.estimate, null_variance, g, row_count)
    variance = term.variance + _compute_sampling_variance(histogram, g)
    # Weaker gains go undetected, and those of many axes may continue in finer cells.
    undetected = CONFIG.undetected_gain_scale * row_count**-0.75
    unresolved = term.estimate.finest_gain[0] * (histogram.n_ordered > 2)
    bias = math.hypot(_sum_discarded_gains(term.estimate), undetected, unresolved)
    return CONFIG.error_inflation**2 * variance, CONFIG.error_inflation * bias


def estimate_table_error(
    cells: OccupiedCells,
    estimate: MultiscaleEstimate,
    null_variance: float,
    g: DivergenceFunction,
    row_count: float,
) -> tuple[float, float]:
    """Return the same for one table, whose gain had ``null_variance`` unshrunk."""
    slopes = differentiate_g(g, compute_density_ratio(cells))
    fractions = cells.weight / cells.weight.sum()
    variance = fractions @ (slopes - fractions @ slopes) ** 2 / row_count
    # A gain that was shrunk to 0 is as uncertain as it was before.
    variance += max(estimate.variance[0], null_variance)
    counts = cells.joint.row_count, cells.x.row_count, cells.y.row_count
    table_bias = estimate_table_bias(*counts, estimate.gain[0, 0])
    return float(variance), math.hypot(_sum_discarded_gains(estimate), table_bias)


def _sum_discarded_gains(estimate: MultiscaleEstimate) -> float:
    """Return the gains that were shrunk as noise, which may be real."""
    return max(float(estimate.gain[0] @ np.maximum(1 - estimate.weights[0], 0)), 0)


def _compute_sampling_variance(
    histogram: DyadicHistogram, g: DivergenceFunction
) -> float:
    """Return the delta-method variance: that of g'(density ratio), over n."""

    def compute_moments(ratio: Array) -> Array:
        slopes = differentiate_g(g, ratio)
        return np.asarray(ratio * np.array([slopes, slopes**2]))

    row_count, total = float(histogram.totals.row_count[0]), np.zeros(2)
    # Only cells large enough that their ratios are more signal than noise.
    min_size = max(MIN_CELL_SIZE, math.sqrt(row_count))
    for split in histogram.find_splits(np.array([0]), min_size):
        total += compute_plug_in_gain(
            compute_moments,
            histogram.count_splits(split),
            histogram.count_marginal_splits(split),
            histogram.compute_other_fraction(split),
        ).sum(axis=1)
    moments = compute_moments(np.ones(1))[:, 0] + total / histogram.totals.weight[0]
    return max(float(moments[1] - moments[0] ** 2), 0) / row_count
