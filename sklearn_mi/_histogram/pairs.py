"""The MI of one column against one column, for many such pairs at once."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._data.weights import WeightMoments, count_effective_rows
from .._parallel import split_for_jobs
from .._stats.ranks import TEMPORARY_CELLS
from .._typing import Array
from .binning import BinnedFeature, FeaturePairs, shift_bins
from .config import CONFIG
from .contingency import may_show_trend
from .dyadic import DyadicHistogram
from .floors import compute_table_floor, compute_trend_floor
from .gains import DivergenceFunction, compute_cell_gain
from .grids import measure_grid_gains
from .multiscale import (
    SCALE_COUNT,
    MultiscaleEstimate,
    ScaleGains,
    average_scale_gains,
    estimate_sharpness,
    measure_scale_gains,
    shrink_scale_gains,
)
from .regressions import correlate_pairs, count_observations, regress_pairs
from .tables import (
    can_count_densely,
    count_table_blocks,
    describe_cells,
    has_integer_weights,
    sum_cells,
)

_BATCH_CELLS, _WEIGHTED_BATCH_CELLS = 1 << 19, 1 << 17  # weights add four arrays


class HistogramOptions(NamedTuple):
    """``shifts[k, variable]`` is the padding (before, after) of shifted histogram k.

    ``shifts[0]`` is zero. ``g`` is None for Shannon's MI.
    """

    shifts: Array
    min_scale: int = 0
    g: DivergenceFunction | None = None


class PairScores(NamedTuple):
    """For each pair: the bits by which x is finer than y, and its histogram count.

    ``floor`` applies to Shannon's MI of the pair alone, not to a term of a sum.
    """

    estimate: MultiscaleEstimate
    resolution_offset: Array
    histogram_count: Array
    floor: Array

    def get_scores(self) -> Array:
        return np.asarray(np.maximum(self.estimate.value, self.floor))


def should_swap_pair(
    x: BinnedFeature, y: BinnedFeature, weights: WeightMoments | None = None
) -> Array:
    """Return a mask of the pairs of columns whose canonical orientation is (y, x).

    An ordered feature precedes a discrete one. Between features of one kind, the first
    has the larger sum of first**2 * second. That sum is exact (modulo 2**64), so it
    does not depend on row order. Only ``weights`` that are counts enter it.
    """
    x_kind, y_kind = ((f.is_discrete, f.split_offset, f.bits) for f in (x, y))
    if x_kind != y_kind:
        return np.full(max(len(x.codes), len(y.codes)), x_kind > y_kind)
    codes = (feature.codes.astype(np.int64, copy=False) for feature in (x, y))
    first, second = np.broadcast_arrays(*codes)
    product = first * second
    if weights and weights.weight.dtype.kind == "i":
        product *= weights.weight
    x_moment, y_moment = (np.einsum("ij,ij->i", product, c) for c in (first, second))
    is_swapped: Array = x_moment < y_moment
    for k in np.flatnonzero(x_moment == y_moment):
        # Break a tie by the first difference between the sorted pairs of codes.
        forward = np.sort(first[k] << x.bits | second[k])
        difference = forward - np.sort(second[k] << x.bits | first[k])
        is_swapped[k] = difference[np.argmax(difference != 0)] < 0
    return is_swapped


def build_shifted_histograms(
    x: BinnedFeature,
    y: BinnedFeature,
    resolution_offset: int,
    shifts: Array,
    weights: WeightMoments | None,
) -> Iterator[DyadicHistogram]:
    x = x._replace(split_offset=x.split_offset - resolution_offset)
    for x_shift, y_shift in shifts.tolist():
        shifted = [shift_bins(x, *x_shift)], [shift_bins(y, *y_shift)]
        yield DyadicHistogram(*shifted, weights)


def score_pairs(
    pairs: FeaturePairs, options: HistogramOptions, weights: WeightMoments | None = None
) -> PairScores:
    """Estimate the MI of each pair.

    Each stage takes the pairs that the previous one has not resolved: uniform grids,
    one adaptive histogram with square cells, and shifted histograms, whose cells are
    narrower along the feature that better predicts the other. Shannon's MI makes these
    choices for any ``options.g``.

    Each pair is counted in the orientation of ``should_swap_pair``, so the estimate is
    symmetric. To rebuild identical histograms, pass the pair in that orientation.
    """
    x, ordered_count = pairs.x, 2 - pairs.x.is_discrete - pairs.y.is_discrete
    offset, histogram_count = layouts = np.zeros((2, pairs.pair_count), dtype=int)
    histogram_count += 1
    effective_rows = count_effective_rows(*weights) if weights else x.codes.shape[1]
    if not ordered_count:
        gains = _measure_tables(pairs, options, weights)
        floor = compute_table_floor(gains, effective_rows)
        return PairScores(shrink_scale_gains(gains, 0), offset, histogram_count, floor)
    counts = count_observations(weights)
    row_count = x.codes.shape[1] if counts is None else round(counts.sum())
    correlation, x_explained, y_explained, min_explained = regress_pairs(pairs, counts)
    # A small explained fraction of variance, r**2, implies an MI of about r**2 / 2.
    trend = correlation**2 - CONFIG.trend_threshold / row_count
    shannon = options._replace(g=None)
    gains = _measure_square_cells(pairs, layouts, shannon, weights)
    estimate = shrink_scale_gains(
        gains, ordered_count, trend.clip(min=0) / 2, estimate_sharpness(gains)
    )
    # Square cells miss a fast oscillation that a regression on thin slices finds.
    is_missed = min_explained / 2 > np.maximum(estimate.value, 0)
    # Cells that align with a thin band move its gain from scale 0 to scale 1.
    finest_gain = np.maximum(estimate.finest_gain, gains.gain[:, 1] / CONFIG.gain_decay)
    redo = np.flatnonzero(is_missed | (finest_gain > CONFIG.unresolved_gain))
    if redo.size:
        histogram_count[redo] = len(options.shifts)
        if ordered_count == 2:
            # The ratio of the two residual standard deviations, in bits.
            aspect = np.log2((1.001 - x_explained) / (1.001 - y_explained)) / 2
            thin = np.sign(aspect) * (x.bits // 2)
            offset[redo] = np.where(is_missed, thin, aspect.round())[redo]
        gains = _measure_batches(pairs, redo, layouts, shannon, weights, True)
        refined = shrink_scale_gains(
            gains, ordered_count, 0.0, estimate_sharpness(gains)
        )
        for field, values in zip(estimate, refined, strict=True):
            field[redo] = values
    positions = np.arange(pairs.pair_count)
    if options.g is not None:
        gains = _measure_batches(pairs, positions, layouts, options, weights)
        estimate = shrink_scale_gains(gains, ordered_count)
    if not has_integer_weights(weights):
        # A floor enters the score directly, so importance must count.
        correlation = correlate_pairs(pairs, weights and weights.weight)
    correlation = correlation * may_show_trend(pairs, bool(weights))
    floor = compute_trend_floor(correlation, effective_rows, options.min_scale)
    return PairScores(estimate, offset, histogram_count, floor)


def _measure_tables(
    pairs: FeaturePairs, options: HistogramOptions, weights: WeightMoments | None
) -> ScaleGains:
    """Return the gains of discrete pairs, which have one scale and no orientation."""
    if options.g is not None or not can_count_densely(pairs.x, pairs.y, weights):
        batches = map(
            pairs.select_pairs,
            _split_pairs(pairs, np.arange(pairs.pair_count), weights),
        )
        histograms = (DyadicHistogram([x], [y], weights) for x, y, _ in batches)
        parts = [
            measure_scale_gains(histogram, g=options.g) for histogram in histograms
        ]
        return ScaleGains(*np.concatenate(parts, axis=1))
    sums = [
        [sum_cells(terms) for terms in compute_cell_gain(describe_cells(tables))]
        for tables in count_table_blocks(pairs, weights)
    ]
    gain, variance = np.concatenate(sums, axis=1)
    total = float(weights.weight.sum()) if weights else pairs.x.codes.shape[1]
    gains = ScaleGains.create_zeros(len(gain))
    gains.gain[:, 0], gains.variance[:, 0] = gain / total, variance / total**2
    return gains


def _measure_square_cells(
    pairs: FeaturePairs,
    layouts: Array,
    options: HistogramOptions,
    weights: WeightMoments | None,
) -> ScaleGains:
    """Return the gains of uniform grids, or else of one adaptive histogram."""
    grids = None if options.min_scale else measure_grid_gains(pairs, weights)
    if grids is None:
        positions = np.arange(pairs.pair_count)
        return _measure_batches(pairs, positions, layouts, options, weights)
    if (rest := np.flatnonzero(~grids.is_resolved)).size:
        adaptive = _measure_batches(pairs, rest, layouts, options, weights)
        grids.gains.set_histograms(rest, adaptive)
    return grids.gains


def _split_pairs(
    pairs: FeaturePairs, positions: Array, weights: WeightMoments | None
) -> list[Array]:
    """Return batches of ``positions``, which bound the memory of their histograms."""
    cell_count = _WEIGHTED_BATCH_CELLS if weights else _BATCH_CELLS
    return split_for_jobs(positions, cell_count // pairs.x.codes.shape[1], 1)


def _measure_batches(
    pairs: FeaturePairs,
    positions: Array,
    layouts: Array,
    options: HistogramOptions,
    weights: WeightMoments | None,
    is_exhaustive: bool = False,
) -> ScaleGains:
    """Return ``_measure_pairs`` of the pairs at ``positions``."""
    parts = [
        _measure_pairs(
            *pairs.select_pairs(batch)[:2],
            layouts[:, batch],
            options,
            weights,
            is_exhaustive,
        )
        for batch in _split_pairs(pairs, positions, weights)
    ]
    return ScaleGains(*np.concatenate(parts, axis=1))


def _measure_pairs(
    x: BinnedFeature,
    y: BinnedFeature,
    layouts: Array,
    options: HistogramOptions,
    weights: WeightMoments | None,
    is_exhaustive: bool,
) -> ScaleGains:
    """Return the mean gains of each pair's histograms, counting equal layouts together.

    ``layouts`` has shape (2, pairs): the resolution offset and the histogram count.
    """
    shifts, min_scale, g = options
    measure_gains = partial(
        measure_scale_gains, min_scale=min_scale, is_exhaustive=is_exhaustive, g=g
    )
    is_swapped, (offsets, counts) = should_swap_pair(x, y, weights), layouts
    is_mixed = is_swapped.any() and not is_swapped.all()
    if max(x.codes.size, y.codes.size) <= TEMPORARY_CELLS and is_mixed:
        # For few rows, exchanging the codes is faster than two sets of histograms.
        is_equal = x.has_equal_marginals and y.has_equal_marginals
        is_equal = is_equal and np.array_equal(np.sort(x.codes[0]), np.sort(y.codes[0]))
        x_codes = np.where(is_swapped[:, None], y.codes, x.codes)
        y_codes = np.where(is_swapped[:, None], x.codes, y.codes)
        x = x._replace(codes=x_codes, has_equal_marginals=is_equal)
        y = y._replace(codes=y_codes, has_equal_marginals=is_equal)
        offsets = np.where(is_swapped, -offsets, offsets)
        is_swapped = np.zeros_like(is_swapped)
    layouts = np.stack([is_swapped, offsets, counts])
    result = np.empty((len(ScaleGains._fields), layouts.shape[1], SCALE_COUNT))
    for layout in set(map(tuple, layouts.T.tolist())):
        swaps, offset, count = layout
        mask = np.equal(layouts.T, layout).all(axis=1)
        index = slice(None) if mask.all() else mask  # a slice avoids a copy
        first, second = x.select_columns(index), y.select_columns(index)
        if swaps:
            first, second, offset = second, first, -offset
        first, second, rest = _stack_shifts(first, second, shifts[:count])
        histograms = build_shifted_histograms(first, second, offset, rest, weights)
        gains = list(map(measure_gains, histograms))
        shape = len(ScaleGains._fields), count, -1, SCALE_COUNT
        by_shift = np.concatenate(gains, axis=1).reshape(shape).swapaxes(0, 1)
        result[:, index] = average_scale_gains([ScaleGains(*g) for g in by_shift])
    return ScaleGains(*result)


def _stack_shifts(
    x: BinnedFeature, y: BinnedFeature, shifts: Array
) -> tuple[BinnedFeature, BinnedFeature, Array]:
    """Apply ``shifts`` to few codes as further columns, which are counted in one pass.

    Return the features, and the shifts that remain to be applied.
    """
    shape = np.broadcast_shapes(x.codes.shape, y.codes.shape)
    if len(shifts) == 1 or len(shifts) * math.prod(shape) > TEMPORARY_CELLS:
        return x, y, shifts
    stacks = []
    for feature, paddings in (x, shifts[:, 0]), (y, shifts[:, 1]):
        codes = np.empty((len(shifts), *shape), dtype=np.intp)
        for shifted, padding in zip(codes, paddings.tolist(), strict=True):
            shifted[:] = shift_bins(feature, *padding).codes
        codes = codes.reshape(-1, shape[1])
        stacks.append(feature._replace(codes=codes, has_equal_marginals=False))
    return stacks[0], stacks[1], shifts[:1]
