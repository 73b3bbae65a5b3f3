"""Sum the gains of a histogram by scale, and shrink the noisy scales.

Scale s holds the splits of cells of 4**(s + 1) to 4**(s + 2) rows, so scale 0 is the
finest. From one scale to the next finer, the true gain falls by a steady factor while
its standard error doubles. A plain sum would therefore be dominated by noise.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .config import CONFIG
from .counts import SplitCounts
from .dyadic import MIN_CELL_SIZE, CellSplits, DyadicHistogram
from .gains import (
    DivergenceFunction,
    compute_cell_gain,
    compute_curvature,
    compute_density_ratio,
    compute_plug_in_gain,
    compute_shannon_g,
    compute_split_gain,
    compute_split_variance,
    count_one_sided_rows,
)

SCALE_COUNT = 20


class ScaleGains(NamedTuple):
    """Gains in nats and their null variances, of shape (histograms, scales).

    The variance is infinite at a scale that was not counted. ``one_sided`` is the
    fraction of the rows, beyond chance, in cells with an empty half. ``final_gain`` is
    the part of the gain that does not continue in finer cells, as that of ties.
    """

    gain: Array
    variance: Array
    one_sided: Array
    final_gain: Array

    @classmethod
    def create_zeros(cls, histogram_count: int) -> ScaleGains:
        return cls(*np.zeros((len(cls._fields), histogram_count, SCALE_COUNT)))

    def set_histograms(self, indices: Array, other: ScaleGains) -> None:
        for field, values in zip(self, other, strict=True):
            field[indices] = values


class MultiscaleEstimate(NamedTuple):
    """For each histogram, ``value`` is the sum over scales of ``weights * gain``."""

    value: Array
    variance: Array  # from the noise of the counts, and from extrapolation
    finest_gain: Array  # the posterior mean at scale 0
    weights: Array
    gain: Array


def find_scale_index(cell_size: float) -> int:
    """Return the finest scale that splits no cell of fewer than ``cell_size`` rows."""
    return int(np.ceil(np.log2(max(cell_size / MIN_CELL_SIZE, 1)) / 2))


def find_default_scale(row_count: Array | float) -> Array:
    """Return the finest scale that is always counted: cells of about sqrt(n) rows."""
    return np.asarray(np.log2(row_count) / 4 - 1).astype(int)


def measure_scale_gains(
    histogram: DyadicHistogram,
    *,
    min_scale: int = 0,
    is_exhaustive: bool = False,
    group_index: Array | None = None,
    g: DivergenceFunction | None = None,
    held_out: DyadicHistogram | None = None,
) -> ScaleGains:
    """Count down to cells of sqrt(n) rows, and further while the gain is significant.

    No scale below ``min_scale`` is counted, and with ``is_exhaustive`` every other is.
    ``group_index``, of shape (histograms,), pools histograms into one result, such as
    the strata of a conditional MI. ``held_out`` holds rows to score by these counts.
    """
    if group_index is None:
        group_index = np.arange(histogram.histogram_count)
    weight = np.bincount(group_index, (held_out or histogram).totals.weight)[:, None]
    weight[weight == 0] = 1
    gain, variance, *_ = totals = ScaleGains.create_zeros(len(weight))

    def accumulate_terms(index: Array, scale: Array | int, *terms: Array) -> None:
        flat_index = group_index[index] * SCALE_COUNT + scale
        for total, term in zip(totals, terms, strict=False):
            total += np.bincount(flat_index, term, total.size).reshape(total.shape)

    if histogram.n_ordered == 0:
        index, gains, variances = _measure_cells(histogram, g, held_out)
        accumulate_terms(index, 0, gains, variances)
        return _divide_by_weight(totals, weight)

    # The finest scale that each group has counted, or is certain to count.
    finest = np.full(len(weight), min_scale)
    if not (is_exhaustive or held_out):
        row_count = np.bincount(group_index, histogram.totals.row_count)
        row_count = (row_count / np.bincount(group_index)).clip(min=1)
        # Scales above the size of a class hold only the few classes that are larger.
        class_size = row_count / 2**histogram.discrete_depth
        class_scale = (np.log2(class_size / MIN_CELL_SIZE) / 2).astype(int)
        finest = np.maximum(finest, find_default_scale(row_count).clip(max=class_scale))
    is_active, first_scale = np.ones(len(weight), dtype=bool), int(finest.max())
    added_rows = int(held_out is not None)  # a fitted row is in its own cell's count
    for scale in range(first_scale, min_scale - 1, -1):
        finest[is_active & (finest > scale)] = scale
        active, min_size = is_active[group_index], MIN_CELL_SIZE * 4**scale
        for splits in histogram.find_splits(active, min_size, added_rows):
            sizes = histogram.compute_sizes(splits, added_rows)
            if scale < first_scale:
                is_new = sizes < 4 * min_size
                splits, sizes = splits.select_splits(is_new), sizes[is_new]
            scales = (np.frexp(sizes / MIN_CELL_SIZE)[1] - 1) // 2
            terms = _measure_splits(histogram, splits, g, held_out, scale == 0)
            accumulate_terms(histogram.get_histogram_index(splits), scales, *terms)
        threshold = CONFIG.descent_significance * np.sqrt(variance[:, scale])
        is_active &= (gain[:, scale] >= threshold) | (finest < scale)
        if not is_active.any():
            break
    variance[np.arange(SCALE_COUNT) < finest[:, None]] = np.inf
    if not (finest.all() or held_out):
        bias = CONFIG.weighted_bias * histogram.measure_weight_inequality()
        biases = bias * weight[:, 0] * (finest == 0) * (variance[:, 0] > 0)
        gain[:, 0] -= biases
        variance[:, 0] += biases**2
    return _divide_by_weight(totals, weight)


def _divide_by_weight(totals: ScaleGains, weight: Array) -> ScaleGains:
    means = ScaleGains(*(total / weight for total in totals))
    return means._replace(variance=means.variance / weight)


def _measure_splits(
    histogram: DyadicHistogram,
    splits: CellSplits,
    g: DivergenceFunction | None,
    held_out: DyadicHistogram | None,
    is_finest: bool,
) -> tuple[Array, ...]:
    """Return the terms of ``ScaleGains``, the last two only if they are read."""
    fitted = histogram.count_splits(splits), histogram.count_marginal_splits(splits)
    joint, margin = fitted
    scored, cell = joint, joint.parent
    if held_out is not None:
        scored = held_out.count_held_out_splits(splits)
        row_weight = cell.weight / cell.row_count
        joint = SplitCounts(*(part.add_row(row_weight) for part in joint))
        margin = SplitCounts(*(part.add_row(row_weight) for part in margin))
    gain = compute_split_gain(joint, margin, scored)
    variance = compute_split_variance(joint, margin)
    if histogram.totals.is_weighted:
        # A few cells of heavy rows give a gain a longer tail than its variance shows.
        index = histogram.get_histogram_index(splits)
        average = histogram.totals.compute_row_weight()[index]
        variance *= np.maximum(joint.parent.compute_row_weight() / average, 1)
    if g is None and is_finest and held_out is None:
        final = histogram.compute_final_fraction(splits, joint)
        return gain, variance, count_one_sided_rows(joint, margin), gain * final
    if g is None:
        return gain, variance
    # To second order, g's gain is Shannon's times the curvature. The remainder is taken
    # from plug-in sums, but not in small cells, where it is mostly bias.
    fraction = histogram.compute_other_fraction(splits)
    curvature = compute_curvature(g, cell.weight / (fitted[1].parent.weight * fraction))
    remainder = compute_plug_in_gain(g, *fitted, fraction)
    remainder -= curvature * compute_plug_in_gain(compute_shannon_g, *fitted, fraction)
    remainder *= cell.row_count >= CONFIG.min_plug_in_rows
    gain = curvature * gain + remainder * scored.parent.weight / cell.weight
    return gain, variance * curvature**2


def _measure_cells(
    histogram: DyadicHistogram,
    g: DivergenceFunction | None,
    held_out: DyadicHistogram | None,
) -> tuple[Array, Array, Array]:
    """Return the histogram index, gain and null variance of each cell of a table."""
    cells = histogram.get_occupied_cells(held_out)
    index = cells.histogram_index
    if held_out is not None:
        row_weight = cells.total.compute_row_weight()
        joint, x, y, total = (counts.add_row(row_weight) for counts in cells[2:])
        cells = cells._replace(joint=joint, x=x, y=y, total=total)
    gain, variance = compute_cell_gain(cells, is_held_out=held_out is not None)
    if g is None:
        return index, gain, variance
    # The mean of (g(u) - g(0)) / u + g(0) over the rows covers the empty cells too. Its
    # bias is that of Shannon's plug-in sum, allotted by variance, times the curvature.
    ratio, at_zero = compute_density_ratio(cells), g(np.zeros(1))[0]
    curvature = compute_curvature(g, ratio)
    plug_in = cells.weight * ((g(ratio) - at_zero) / ratio + at_zero)
    bias = np.bincount(index, cells.weight * np.log(ratio) - gain)
    bias = bias / np.bincount(index, variance).clip(min=1e-300)
    table_bias: Array = bias[index]
    correction = curvature * variance * table_bias
    return index, plug_in - correction, variance * curvature**2


def average_scale_gains(gains: list[ScaleGains]) -> ScaleGains:
    """Average k shifted histograms. Sharing rows, they cut variance by only sqrt(k)."""
    means = ScaleGains(*np.add.reduce(gains) / len(gains))
    return means._replace(variance=means.variance / np.sqrt(len(gains)))


def estimate_sharpness(gains: ScaleGains) -> Array:
    """Return the fraction of the gain at scale 0 that is due to edges of the support.

    A cell across an edge has an empty half at any scale, so its one-sided rows exceed
    its gain. Where the density is smooth, they fall short of it.
    """
    gain = gains.gain[:, 0]
    excess = gains.one_sided[:, 0] / np.where(gain > 0, gain, np.inf) - 1
    return np.asarray((excess / CONFIG.one_sided_excess).clip(0, 1))


def shrink_scale_gains(
    gains: ScaleGains,
    ordered_count: int,
    trend_mi: Array | float = 0.0,
    sharpness: Array | float = 0.0,
) -> MultiscaleEstimate:
    """Sum the gains after empirical Bayes shrinkage, by a Kalman-style filter.

    From coarse to fine, the prior mean of a gain is a fixed fraction of the previous
    posterior mean. Its prior variance is estimated from the data: the squared
    prediction error, plus any squared residual beyond significance. The posterior mean
    moves toward the measured gain by prior variance / (prior + null variance). The
    scales below 0 are extrapolated as a geometric series.

    ``ordered_count`` is the number of ordered features, at most 2. ``trend_mi``, of
    shape (histograms,), is the prior standard deviation until a gain has been found.
    ``sharpness`` is from ``estimate_sharpness``.
    """
    # A scale narrows each of d features by 4**(1 / d), and a smooth density loses MI in
    # proportion to the squared bin width. An edge loses it in proportion to the width.
    exponent = -2 / ordered_count if ordered_count else -np.inf
    smooth_decay = CONFIG.gain_decay**exponent
    decay = smooth_decay + sharpness * (2**exponent - smooth_decay)
    measured_decay = np.maximum(CONFIG.prediction_inflation * smooth_decay, decay)
    coarsest = int(np.flatnonzero(gains.gain.any(axis=0)).max(initial=0))
    # The derivatives of each posterior mean by the gain, and by the previous mean.
    shrinkage_weight, carryover = np.zeros((2, SCALE_COUNT, len(gains.gain)))
    posterior_mean = np.zeros(len(gains.gain))
    for scale in range(coarsest, -1, -1):
        gain, variance = gains.gain[:, scale], gains.variance[:, scale]
        rate = np.where(variance == np.inf, decay, measured_decay)
        rate *= posterior_mean > 0
        prior_mean = rate * posterior_mean
        residual = gain - prior_mean
        excess = np.maximum(residual, 0) ** 2 - CONFIG.significance**2 * variance
        prior_variance = (CONFIG.prediction_error * prior_mean) ** 2
        prior_variance += np.maximum(excess, 0) + trend_mi**2 * (posterior_mean == 0)
        prior_variance += variance == 0  # an exact gain gets the weight 1
        shrinkage_weight[scale] = prior_variance / (prior_variance + variance)
        carryover[scale] = rate * (1 - shrinkage_weight[scale])
        posterior_mean = prior_mean + shrinkage_weight[scale] * residual
    # The extrapolated sum, as a multiple of the finest gain.
    tail = decay / (1 - decay) * (posterior_mean > 0)
    if ordered_count > 1:  # a large finest gain has not started to decay
        tail = np.maximum(tail, posterior_mean.clip(max=1))
    if ordered_count:
        finest_gain = np.where(gains.gain[:, 0] > 0, gains.gain[:, 0], np.inf)
        tail *= 1 - (gains.final_gain[:, 0] / finest_gain).clip(0, 1)
    # The sum is linear in the gains: accumulate its coefficients from fine to coarse.
    influence, weights = 1 + tail, np.zeros_like(gains.gain)
    for scale in range(coarsest + 1):
        weights[:, scale] = shrinkage_weight[scale] * influence
        influence = 1 + carryover[scale] * influence
    # The extrapolated sum has a standard error of half its value.
    counted_variance: Array = np.where(weights > 0, gains.variance, 0)
    variance = np.vecdot(weights**2, counted_variance)
    variance += (tail * posterior_mean / 2) ** 2
    value = np.vecdot(weights, gains.gain)
    return MultiscaleEstimate(value, variance, posterior_mean, weights, gains.gain)
