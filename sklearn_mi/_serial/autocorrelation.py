"""Autocorrelation of ranks, and its effect on the variance of a correlation.

A series is a standardized float32 array whose last axis is time. ``features`` are two
series for each column, in the shape (columns, 2, rows).
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from .._typing import Array
from .config import CONFIG

_SCREENED_ROWS, _SCREENED_KNOTS = 1 << 15, 128
_MAX_DIRECT_CELLS = 1024  # one short column takes longer to transform than to correlate


def compute_features(quantiles: Array) -> Array:
    """Return the centered (rows, columns) ``quantiles``, and their squares."""
    features = np.empty((quantiles.shape[1], 2, len(quantiles)), dtype=np.float32)
    ranks = np.subtract(quantiles.T, 0.5, out=features[:, 0], dtype=np.float32)
    np.square(ranks, out=features[:, 1])
    return standardize_series(features)


def standardize_series(series: Array) -> Array:
    """Return the series with mean 0 and variance 1, or 0 where it is constant."""
    centered: Array = series - series.sum(axis=-1, keepdims=True) / series.shape[-1]
    scale = np.sqrt(np.vecdot(centered, centered) / series.shape[-1])[..., None]
    return np.asarray(centered / np.where(scale > 1e-6, scale, np.inf))


def sum_batches(series: Array, scale: int) -> Array:
    """Return the sums of consecutive batches of ``scale`` rows, less a partial one."""
    count = series.shape[-1] // scale
    batches = series[..., : count * scale].reshape(*series.shape[:-1], count, scale)
    return np.asarray(np.einsum("...i->...", batches))


def compute_changes(series: Array, scale: int) -> Array:
    """Return the series of differences between adjacent means of ``scale`` rows."""
    return standardize_series(np.diff(sum_batches(series, scale)))


def compute_autocorrelations(series: Array) -> Array:
    """Return the circular autocorrelations at the lags from 1 to half the length."""
    length = fft.prev_fast_len(series.shape[-1], real=True)
    if CONFIG.min_rows <= length <= series.size <= min(_MAX_DIRECT_CELLS, 3 * length):
        series = series[..., :length]
        wrapped = np.concatenate([series, series[..., : length // 2 - 1]], axis=-1)
        rows = wrapped.reshape(-1, wrapped.shape[-1])
        products = [np.correlate(row[1:], row[:length]) for row in rows]
        return np.asarray(np.array(products).reshape(*series.shape[:-1], -1) / length)
    spectrum = fft.rfft(series[..., :length])
    covariances = fft.irfft(spectrum.real**2 + spectrum.imag**2, length)
    return np.asarray(covariances[..., 1 : length // 2] / length)


def is_autocorrelated(series: Array, test_count: float = 1, bias: float = 0.0) -> Array:
    """Test each lag, and the sums of the first 2, 4, 8, ... lags, against white noise.

    The limits are Bernstein's, so a few adjacent rare values do not reach them. They
    are corrected for ``test_count`` columns, and raised by ``bias`` for each lag.
    """
    correlations = compute_autocorrelations(series)
    starts, limits, rates, lag_counts = _tabulate_limits(
        series.shape[-1], correlations.shape[-1], test_count
    )
    sums = np.add.reduceat(correlations, starts, axis=-1).cumsum(axis=-1)
    peaks = np.maximum.reduceat(np.abs(correlations), starts, axis=-1)
    largest_term = np.square(series).max(axis=-1, keepdims=True) / 3
    statistics = np.concatenate([peaks, sums], axis=-1) - rates * largest_term
    limits = limits + bias * lag_counts if bias else limits
    return np.asarray((statistics > limits).any(axis=-1))


@lru_cache(maxsize=64)
def _tabulate_limits(
    row_count: int, lag_count: int, test_count: float
) -> tuple[Array, Array, Array, Array]:
    """Return the starts of the octaves of lags, and three arrays over the statistics.

    The statistics are each octave's peak, then each cumulative sum. The arrays are
    their limits, their exponents over the row count, and the lags that they sum.
    """
    octaves = np.arange((lag_count - 1).bit_length() + 1)
    ends = np.minimum(2**octaves, lag_count)
    exponents = min(CONFIG.detection_exponent, 0.8 * np.log(row_count))
    exponents += np.log(test_count)
    rates = (exponents + 2 * np.log(np.append(ends, octaves + 1))) / row_count
    counts = np.append(np.ones_like(ends), ends)
    limits = np.sqrt(2 * rates * counts) + rates * (counts - 1)
    return np.append(0, ends[:-1]), limits, rates, counts


def may_be_autocorrelated(values: Array) -> bool:
    """Return whether ``screen_columns`` flags any of the (rows, columns) ``values``."""
    return bool(screen_columns(values, values.shape[1]).any())


def screen_columns(values: Array, test_count: int = 1) -> Array:
    """Screen each column for autocorrelation without sorting it, at a lenient level.

    Winsorized values plus their magnitudes stand for both features. Of many rows, the
    first and an even sample are screened.
    """
    if len(values) > _SCREENED_ROWS:
        parts = values[:_SCREENED_ROWS], values[:: -(-len(values) // _SCREENED_ROWS)]
        first, spaced = (screen_columns(part, test_count) for part in parts)
        return np.asarray(first | spaced)
    knots = np.sort(values[:: -(-len(values) // _SCREENED_KNOTS)].T).astype(float)
    tail = knots.shape[1] // 8
    low, high = knots[:, tail, None], knots[:, -1 - tail, None]
    with np.errstate(all="ignore"):  # without a range, the result is a sign
        scaled = (values.T - (low + high) / 2) / ((high - low) / 2 + 1e-300)
    scaled = scaled.clip(-1, 1).astype(np.float32, order="C")
    series = standardize_series(scaled + 2 * np.abs(scaled))
    is_unknown = ~(np.vecdot(series, series) > 0)  # constant, or with missing values
    is_found = is_autocorrelated(series, test_count / CONFIG.screening_factor)
    return np.asarray(is_unknown | is_found)


def compute_cosine_power(series: Array) -> Array:
    """Return the squared orthonormal DCT, less its constant. White noise gives 1."""
    return np.asarray(fft.dct(series, norm="ortho")[..., 1:] ** 2)


def average_bands(power: Array, ratio: float) -> tuple[Array, Array]:
    """Return the means and the sizes of bands whose edges grow by ``ratio``."""
    count = power.shape[-1]
    edges = ratio ** np.arange(np.log(count) / np.log(ratio))
    starts = np.unique(edges.round().astype(np.intp)) - 1
    sizes = np.diff(starts, append=count)
    return np.add.reduceat(power, starts, axis=-1) / sizes, sizes


def compute_smooth_design_effects(x: Array, y: Array) -> Array:
    """Apply Bartlett's formula to spectra in octaves, which spread out a shared cycle.

    ``x`` has the shape (columns, 2, rows), ``y`` (2, rows) and the result
    (columns, 2, 2).
    """
    (x_power, sizes), (y_power, _) = (
        average_bands(compute_cosine_power(series), 2) for series in (x, y)
    )
    return np.asarray(x_power @ (y_power * sizes).T / x.shape[-1])


def compute_design_effects(x: Array, y: Array) -> Array:
    """Return the factors by which the row order multiplies a correlation's variance.

    The shapes are as in ``compute_smooth_design_effects``. Each is the larger of two
    estimates. Bartlett's formula holds for stationary series, even with few effective
    rows. Batch means of the products also hold where both series change at the same
    rows, as contiguous groups do.
    """
    row_count = x.shape[-1]
    spectral = compute_cosine_power(x) @ compute_cosine_power(y).T / row_count
    effects = spectral / compute_mean_squares(x, y)
    sums = center_products(x, y)
    total_squares = np.vecdot(sums, sums).clip(min=1e-6 * row_count)
    while (count := sums.shape[-1] // 2) >= CONFIG.min_batches:
        sums = sums[..., 0 : 2 * count : 2] + sums[..., 1 : 2 * count : 2]
        effects = np.maximum(effects, _bound_variance_ratio(sums, total_squares))
    return np.asarray(effects)


def compute_group_design_effects(x: Array, y: Array, starts: Array) -> Array:
    """Return the same for groups that begin at the rows ``starts``.

    Each is the larger of Moulton's factor, from the two intraclass correlations, and
    the cluster-robust estimate.
    """
    row_count = x.shape[-1]
    sizes = np.diff(starts, append=row_count)
    mean_partners = max(sizes @ (sizes - 1) / row_count, 1e-9)
    x_excess, y_excess = (
        (
            np.square(np.add.reduceat(s, starts, axis=-1)).sum(axis=-1) / row_count - 1
        ).clip(min=0)
        for s in (x, y)
    )
    moulton = 1 + x_excess[..., None] * y_excess / mean_partners
    products = center_products(x, y)
    total_squares = np.vecdot(products, products).clip(min=1e-6 * row_count)
    sums = np.add.reduceat(products, starts, axis=-1)
    return np.asarray(np.maximum(moulton, _bound_variance_ratio(sums, total_squares)))


def compute_mean_squares(x: Array, y: Array) -> Array:
    """Return the mean squared products: at least 1, their value under independence."""
    return np.asarray((x * x) @ (y * y).T / x.shape[-1]).clip(min=1)


def center_products(x: Array, y: Array) -> Array:
    products: Array = x[:, :, None] * y
    products -= products.mean(axis=-1, keepdims=True)
    return products


def _bound_variance_ratio(sums: Array, total_squares: Array) -> Array:
    """Return the squared batch ``sums`` over squared rows, less a standard error."""
    stderr = (2 / sums.shape[-1]) ** 0.5
    return np.asarray(np.vecdot(sums, sums) / total_squares / (1 + stderr))
