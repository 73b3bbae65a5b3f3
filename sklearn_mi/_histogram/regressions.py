"""Regressions between the codes of two features: a linear trend, and thin slices.

They find what square cells miss: a weak trend, and a fast oscillation.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._data.weights import WeightMoments
from .._stats.ranks import TEMPORARY_CELLS, split_into_blocks
from .._typing import Array
from .binning import BinnedFeature, FeaturePairs
from .bit_sets import can_count_bit_sets, count_between_edges, find_row_edges
from .config import CONFIG
from .counts import sum_by_code

_BLOCK_CELLS = 2 * TEMPORARY_CELLS
_MIN_FIXED_POINT_SCALE = 512  # rounding then adds under a millionth of the variance


class Regressions(NamedTuple):
    """For each pair: the correlation, and each feature's R**2 on slices of the other.

    An R**2 (correlation ratio) is adjusted for the number of slices, and is 0 if the
    other feature is discrete. ``min_explained`` is a lower confidence bound of the
    larger one.
    """

    correlation: Array
    x_explained: Array
    y_explained: Array
    min_explained: Array


def count_observations(weights: WeightMoments | None) -> Array | None:
    """Return the observations in each row. Unequal importance would only add noise."""
    return weights and weights.weight / weights.squared_weight * weights.weight


def compute_code_moments(
    feature: BinnedFeature, weight: Array | None
) -> tuple[Array, Array]:
    """Return the codes' weighted mean and variance, of shape (columns,) or (1,)."""
    codes = feature.select_marginal_columns().codes.astype(float)
    weight = np.ones(codes.shape[1]) if weight is None else weight
    mean = codes @ weight / weight.sum()
    codes -= mean[:, None]
    return mean, (np.square(codes, out=codes) @ weight / weight.sum()).clip(min=1e-9)


def correlate_pairs(pairs: FeaturePairs, weight: Array | None) -> Array:
    """Return the weighted Pearson correlation of the codes of each pair."""
    x, y, index = pairs
    if index is not None:
        values = _standardize_codes(x, weight), _standardize_codes(y, weight)
        return np.asarray(_correlate_all_pairs(*values, weight)[*index])
    moments = compute_code_moments(x, weight), compute_code_moments(y, weight)
    return _correlate_codes(x, y, *moments, weight)


def _correlate_all_pairs(x: Array, y: Array, weight: Array | None) -> Array:
    if weight is None:
        return np.asarray(x.T @ y / len(x))
    return np.asarray(x.T @ (y * weight[:, None]) / weight.sum())


def _correlate_codes(
    x: BinnedFeature,
    y: BinnedFeature,
    x_moments: tuple[Array, Array],
    y_moments: tuple[Array, Array],
    weight: Array | None,
) -> Array:
    if len(x.codes) < len(y.codes):
        x, y, x_moments, y_moments = y, x, y_moments, x_moments
    fractions = 1 / y.codes.shape[1] if weight is None else weight / weight.sum()
    deviations = (y.codes - y_moments[0][:, None]) * fractions
    covariance = np.empty(len(x.codes))
    for block in split_into_blocks(x.codes.shape[1], len(x.codes), _BLOCK_CELLS):
        other = deviations[block] if len(deviations) > 1 else deviations
        covariance[block] = np.vecdot(x.codes[block].astype(float), other)
    return np.asarray(covariance / np.sqrt(x_moments[1] * y_moments[1]))


def regress_pairs(pairs: FeaturePairs, counts: Array | None) -> Regressions:
    """Regress each pair, given the ``counts`` of ``count_observations``."""
    x, y, index = pairs
    if index is not None:
        matrices = _regress_all_pairs(x, y, counts)
        return Regressions(*(matrix[*index] for matrix in matrices))
    row_count = x.codes.shape[1] if counts is None else round(counts.sum())
    moments = compute_code_moments(x, counts), compute_code_moments(y, counts)
    correlation = _correlate_codes(x, y, *moments, counts)
    results = np.zeros((2, 2, len(correlation)))
    for k, (response, predictor) in enumerate([(x, y), (y, x)]):
        if bits := _choose_slice_bits(predictor, row_count):
            sizes = sum_by_code(predictor.select_marginal_columns(), bits, counts)
            squares = _square_slice_sums(response, predictor, bits, counts)
            mean, variance = moments[k]
            squares = np.vecdot(squares, 1 / sizes.clip(min=1)) / sizes[0].sum()
            explained = (squares - mean**2) / variance
            slice_counts = np.count_nonzero(sizes, axis=1)
            results[:, k] = _adjust_explained(explained, slice_counts, row_count)
    explained, bounds = results
    return Regressions(correlation, explained[0], explained[1], bounds.max(axis=0))


def _square_slice_sums(
    response: BinnedFeature, predictor: BinnedFeature, bits: int, counts: Array | None
) -> Array:
    """Return the squared sum of ``response`` in each slice, as (pairs, slices)."""
    codes = response.codes
    if counts is None and can_count_bit_sets(predictor, response):
        edges = find_row_edges(predictor, bits)
        dtype = np.min_scalar_type(np.diff(edges).max() << response.bits)
        sums = count_between_edges(codes & 1, edges).T.astype(dtype, copy=False)
        for bit in range(1, response.bits):
            set_counts = count_between_edges(codes & 1 << bit, edges).T
            sums += set_counts * dtype.type(1 << bit)
    else:
        sums = sum_by_code(predictor, bits, codes if counts is None else codes * counts)
    squares = sums.astype(float, order="C")
    return np.asarray(np.square(squares, out=squares))


def _regress_all_pairs(
    x: BinnedFeature, y: BinnedFeature, counts: Array | None
) -> Regressions:
    """Regress each column with each by matrix products, in the shape (x, y)."""
    x_values = _standardize_codes(x, counts)
    y_values = x_values if y is x else _standardize_codes(y, counts)
    correlation = _correlate_all_pairs(x_values, y_values, counts)
    y_results = _regress_on_slices(y_values, x, counts)
    x_results = y_results if y is x else _regress_on_slices(x_values, y, counts)
    x_results = x_results.swapaxes(1, 2)
    minimum = np.maximum(x_results[1], y_results[1])
    return Regressions(correlation, x_results[0], y_results[0], minimum)


def _standardize_codes(feature: BinnedFeature, counts: Array | None) -> Array:
    """Return codes of shape (rows, columns), with mean 0 and variance 1."""
    mean, variance = compute_code_moments(feature, counts)
    values = feature.codes.T.astype(float, order="C")
    values -= mean
    values *= variance**-0.5
    return values


def _regress_on_slices(
    responses: Array, predictor: BinnedFeature, counts: Array | None
) -> Array:
    """Return the R**2 and its lower bound, in the shape (2, predictors, responses)."""
    row_count = len(responses) if counts is None else round(counts.sum())
    explained = np.zeros((len(predictor.codes), responses.shape[1]))
    if not (bits := _choose_slice_bits(predictor, row_count)):
        return np.stack([explained, explained])
    sizes = sum_by_code(predictor, bits, counts)
    responses, scale = _narrow_responses(responses, sizes.max(), counts)
    inverses = (1 / sizes.clip(min=1) / sizes[0].sum() / scale**2).astype(np.float32)
    # Each row has one entry, in the row of its slice.
    entries = np.ones(len(responses)) if counts is None else counts
    shape, indptr = (1 << bits, len(entries)), np.arange(len(entries) + 1)
    indicators = sparse.csc_array(
        (entries.astype(responses.dtype), 0 * indptr[1:], indptr), shape
    )
    for k, slices in enumerate(predictor.get_leading_bits(bits)):
        indicators.indices[:] = slices
        sums = (indicators @ responses).astype(np.float32, copy=False)
        explained[k] = inverses[k] @ np.square(sums, out=sums)
    slice_counts = np.count_nonzero(sizes, axis=1)[:, None]
    return np.array(_adjust_explained(explained, slice_counts, row_count))


def _narrow_responses(
    responses: Array, max_slice_size: float, counts: Array | None
) -> tuple[Array, float]:
    """Return ``responses`` times a scale, in int16 if its sums keep enough digits."""
    largest = max(responses.max(), -responses.min(), 1)
    scale = (np.iinfo(np.int16).max / max_slice_size - 1) / largest
    if counts is not None or scale < _MIN_FIXED_POINT_SCALE:
        return responses.astype(np.float32), 1.0
    scaled = np.multiply(responses, scale, dtype=np.float32)
    return np.rint(scaled, out=scaled).astype(np.int16), scale


def _choose_slice_bits(predictor: BinnedFeature, row_count: int) -> int:
    """Return 0 if ``predictor`` cannot be sliced."""
    bits = min(predictor.bits, (row_count // CONFIG.rows_per_cell).bit_length())
    return 0 if predictor.is_discrete else bits


def _adjust_explained(
    explained: Array, slice_count: Array | np.integer, row_count: int
) -> tuple[Array, Array]:
    """Return the adjusted R**2, and its lower confidence bound."""
    residual_degrees = row_count - slice_count
    adjusted = (1 - (1 - explained) * (row_count - 1) / residual_degrees).clip(0, 1)
    stderr = np.sqrt(2 * slice_count) / residual_degrees
    return adjusted, adjusted - CONFIG.slice_significance * stderr
