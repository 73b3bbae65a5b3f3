"""Tell the autocorrelation of a sorted table from that of a time series.

Sorting independent rows makes each column a function of the sort key, plus white noise.
Series and features are as in ``autocorrelation``.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.legendre import legvander

from .._stats.hashing import hash_rows
from .._stats.ranks import count_levels
from .._typing import Array
from .autocorrelation import (
    average_bands,
    compute_autocorrelations,
    compute_cosine_power,
)
from .config import CONFIG

_POLYNOMIAL_BATCHES = 1024  # limits the time of a fit
_GRID_SIZE = 24  # of each of the two parameters of the ARMA(1, 1) spectrum


def is_sorted(ranks: Array, is_nominal: Array, runs: Array | None = None) -> Array:
    """Return whether each of (columns, rows) ``ranks`` is sorted within the ``runs``.

    ``runs`` has a run index for each row. Categories may be sorted in any order.
    """
    runs = np.zeros(ranks.shape[1]) if runs is None else runs
    steps = np.diff(ranks) * (np.diff(runs) == 0)
    result = (steps.min(axis=1) >= 0) | (steps.max(axis=1) <= 0)
    if is_nominal.any():
        keys = ranks[is_nominal] + 2 * np.sqrt(ranks.shape[1]) * runs.astype(float)
        run_counts = np.count_nonzero(np.diff(keys), axis=1) + 1
        result[is_nominal] |= count_levels(keys.T) == run_counts
    return np.asarray(result)


def is_secondary_key(ranks: Array) -> Array:
    """Return whether ``ranks`` are sorted within each of a few long blocks."""
    steps = np.diff(ranks)
    restarts, advances = np.sort([np.sum(steps > 0, 1), np.sum(steps < 0, 1)], axis=0)
    is_long = advances >= CONFIG.min_block_levels * (restarts + 1)
    return np.asarray(is_long & (restarts < CONFIG.min_rows))


def is_enumerated(x: Array, y: Array) -> bool:
    """Return whether two (rows,) series step through the cells of their table in order.

    The rows of a table of counts do so, once for each level of any other variable.
    Groups of rows also reach a new cell each, if the table is sparse. So a sparse table
    must repeat its cells, or list them by count.
    """
    is_start = np.append(True, (x[1:] != x[:-1]) | (y[1:] != y[:-1]))
    pairs = np.column_stack([x[is_start], y[is_start]])
    if 2 * len(pairs) > len(x) or 2 * count_levels(pairs).max() > len(pairs):
        return False
    _, first, cells = np.unique(
        hash_rows(pairs), return_index=True, return_inverse=True
    )
    size_steps = np.diff(np.flatnonzero(np.append(is_start, True)), 2)
    is_by_count = size_steps.min() >= 0 or size_steps.max() <= 0
    is_sparse = 2 * len(first) < count_levels(pairs).prod()
    is_single_pass = len(first) > CONFIG.min_enumerated_fraction * len(pairs)
    if is_sparse and is_single_pass and not (is_by_count and size_steps.any()):
        return False
    steps = np.diff(first.argsort().argsort()[cells])
    return bool(np.mean(steps == 1) >= CONFIG.min_enumerated_fraction)


def is_gradual(ranks: Array) -> Array:
    """Return whether (columns, rows) ``ranks`` drift, unlike noise or jumps."""
    near, far = (compute_roughness(ranks, lag) for lag in (1, 4))
    return np.asarray(far > CONFIG.max_difference_ratio * near)


def is_drifting(ranks: Array) -> Array:
    """Return whether ``ranks`` are gradual, and are not a cycle that repeats often."""
    batches = np.array_split(ranks, CONFIG.min_rows, axis=1)
    slow_variance = np.var([batch.mean(axis=1) for batch in batches], axis=0)
    persistence = np.mean(ranks[:, 1:] * ranks[:, :-1], axis=1)
    is_slow = (slow_variance > CONFIG.min_slow_variance) & (
        persistence > CONFIG.min_persistence
    )
    return np.asarray(is_gradual(ranks) & is_slow)


def compute_roughness(ranks: Array, lag: int) -> Array:
    """Return the median size of the second differences at ``lag``."""
    differences = ranks[:, 2 * lag :] - 2 * ranks[:, lag:-lag] + ranks[:, : -2 * lag]
    return np.asarray(np.median(np.abs(differences), axis=1))


def is_diffusive(ranks: Array) -> Array:
    """Return whether ``ranks`` wander as AR(1) does. A function keeps its direction."""
    steps = np.diff(ranks)
    turn_rate = np.mean(steps[:, 1:] * steps[:, :-1] < 0, axis=1)
    return np.asarray(is_gradual(ranks) & (turn_rate > CONFIG.min_turn_rate))


def is_trend(series: Array) -> Array:
    """Return whether a simple trend plus white noise explains (count, rows) ``series``.

    The trend is a polynomial or a few steps. By penalized likelihood it must beat both
    ARMA(1, 1) and an autoregression on any one lag.
    """
    row_count = series.shape[1]
    smooth, stepped = _fit_polynomials(series), _fit_steps(series)
    smooth_costs = _penalize_fits(smooth, CONFIG.polynomial_penalty, row_count)
    # The BIC of a step, whose two parameters are its row and its height.
    step_costs = _penalize_fits(stepped, 2 * np.log(row_count), row_count)
    step_costs[step_costs.argmin(axis=1) >= CONFIG.max_steps] = np.inf
    trend_cost = np.minimum(smooth_costs.min(axis=1), step_costs.min(axis=1))
    strongest = np.square(compute_autocorrelations(series)).max(axis=1)
    seasonal_cost = row_count * np.log((1 - strongest).clip(min=1e-9))
    is_exact = smooth[:, -1] * smooth.shape[1] < CONFIG.exact_residual
    serial_cost = np.minimum(_fit_arma_spectrum(series), seasonal_cost)
    return np.asarray(is_exact | (trend_cost < serial_cost))


def _penalize_fits(variances: Array, penalty: float, row_count: int) -> Array:
    """Return -2 ln of the likelihood ratio to white noise, plus ``penalty`` a term."""
    penalties = penalty * np.arange(1, variances.shape[1] + 1)
    return np.asarray(row_count * np.log(variances.clip(min=1e-9)) + penalties)


def _fit_polynomials(series: Array) -> Array:
    """Return the residual variance of degree 1, 2, ..., fitted to means of batches."""
    row_count = series.shape[1]
    degree = min(CONFIG.max_degree, row_count // CONFIG.min_batches)
    count = min(row_count, _POLYNOMIAL_BATCHES)
    starts = np.arange(count) * row_count // count
    scales = np.sqrt(np.diff(starts, append=row_count))
    vandermonde = legvander(2 * starts / starts[-1] - 1, degree)
    basis = np.linalg.qr(vandermonde * scales[:, None])[0][:, 1:]
    coefficients = np.add.reduceat(series, starts, axis=1, dtype=float) / scales @ basis
    return np.asarray(1 - np.square(coefficients).cumsum(axis=1) / row_count)


def _fit_steps(series: Array) -> Array:
    """Return the residual variance after 1, 2, ... steps of binary segmentation."""
    count, row_count = series.shape
    residuals, variances = series.astype(float), []
    # For the cut after each row: the rows of its segment on the left and on the right.
    positions = np.arange(row_count)
    left = np.tile(positions + 1.0, (count, 1))
    right = row_count - left
    for _ in range(2 * CONFIG.max_steps):
        sums = residuals.cumsum(axis=1)
        cut = (sums**2 * (1 / left + 1 / right.clip(min=1))).argmax(axis=1)[:, None]
        total, left_size, right_size = (
            np.take_along_axis(values, cut, axis=1) for values in (sums, left, right)
        )
        is_left = (positions <= cut) & (positions > cut - left_size)
        is_right = (positions > cut) & (positions <= cut + right_size)
        residuals += total * (is_right / right_size.clip(min=1) - is_left / left_size)
        left -= is_right * left_size
        right -= is_left * right_size
        variances.append(np.vecdot(residuals, residuals) / row_count)
    return np.column_stack(variances)


def _fit_arma_spectrum(series: Array) -> Array:
    """Return -2 ln of Whittle's likelihood of AR(1) plus noise, over white noise's."""
    count = series.shape[1] - 1
    means, sizes = average_bands(compute_cosine_power(series), 2**0.25)
    angles = np.pi / 2 * np.arange(1, count + 1) / (count + 1)
    gain, _ = average_bands(4 * np.sin(angles) ** 2, 2**0.25)  # of a first difference
    corners = np.geomspace(gain[0] / 4, 100, _GRID_SIZE)[:, None] + gain
    low, high = np.triu_indices(_GRID_SIZE)
    spectra = corners[high] / corners[low]
    scales = means @ (sizes / spectra).T / count
    costs = count * np.log(scales.clip(min=1e-30)) + np.log(spectra) @ sizes
    return np.asarray(costs.min(axis=1))


def find_label_segments(ranks: Array, is_nominal: bool) -> Array | None:
    """Return the (rows,) indices of a label's few long runs, or None without such runs.

    A table that lists one cluster after another has them, even with some wrong labels.
    A number must repeat its values in several runs, or it may describe a subject.
    """
    length = CONFIG.min_segment_rows
    is_stable = np.ptp(sliding_window_view(ranks, length), axis=1) == 0
    starts = np.flatnonzero(is_stable)
    starts = starts[np.diff(ranks[starts], prepend=np.nan) != 0]
    is_label = is_nominal or 2 * len(np.unique(ranks[starts])) <= len(starts)
    if not (
        is_label
        and is_stable.mean() > 0.5
        and 1 < len(starts) <= CONFIG.max_label_segments
    ):
        return None
    return np.asarray(starts[1:].searchsorted(np.arange(len(ranks)), "right"))
