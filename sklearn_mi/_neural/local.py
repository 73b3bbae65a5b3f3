"""The Gaussian model of two spectra in which each bin depends on those near it."""

from functools import reduce

import numpy as np

from .._state import fitted_state
from .._stats.ranks import split_into_blocks
from .._typing import Array
from .state import StackedStart

MAX_BINS = 4200  # the check takes their square in memory
_MAX_REGRESSION_CELLS = 1_000_000  # limits time
_SHRINKAGE_STEPS = 8
MIN_SCALE = 0.01
# The edges of the windows, relative to a bin. Stored weights depend on them.
_Y_EDGES = np.array([-MAX_BINS, -72, -24, -14, *range(-8, 1)])
_X_EDGES = np.array([-MAX_BINS, -72, -24, -9, *range(-3, 5), 10, 25, 73, MAX_BINS])
Y_WINDOW_COUNT = len(_Y_EDGES) - 1


@fitted_state
class LocalStart(StackedStart):
    """Adds the regression of each bin on its windows: each fold's q(y | x), then q(y).

    ``slopes`` is (2 n_folds, n_bins, n_windows), and ``scales`` holds the residuals'
    standard deviations. There are no canonical pairs.
    """

    slopes: Array
    scales: Array


def make_windows(x_width: int, y_width: int) -> tuple[Array, Array]:
    """Return the ends of each bin's windows, (2, n_windows, n_bins), and 1 / length.

    They index the columns of y followed by those of x, whose bins span the same range.
    """
    bins = np.arange(y_width)
    centers = ((bins + 0.5) * x_width / y_width).astype(np.intp)
    y = (bins + _Y_EDGES[:, None]).clip(min=0)
    x = (centers + _X_EDGES[:, None]).clip(0, x_width) + y_width
    ends = np.stack([np.vstack([y[:-1], x[:-1]]), np.vstack([y[1:], x[1:]])])
    return ends, 1 / (ends[1] - ends[0]).clip(min=1)


def fit_local_regressions(
    x: Array, y: Array, rows: Array, design_effect: float
) -> tuple[Array, Array]:
    """Return the slopes and scales of ``LocalStart`` for one fold's training rows."""
    rows = rows[: _MAX_REGRESSION_CELLS // y.shape[1]]
    blocks = split_into_blocks(y.shape[1], len(rows))
    designs = (_build_design(x[rows[block]], y[rows[block]]) for block in blocks)
    moments: Array = reduce(np.add, ((d @ d.mT).astype(float) for d in designs))
    moments /= len(rows)
    slopes = np.zeros((2, len(moments), moments.shape[1] - 1))
    scales = np.empty((2, len(moments)))
    for k, count in enumerate([slopes.shape[2], Y_WINDOW_COUNT]):
        part = moments[:, : count + 1, : count + 1]
        slopes[k, :, :count], scales[k] = _shrink_slopes(
            part, len(rows) / design_effect
        )
    return slopes, scales


def compute_residuals(x: Array, y: Array, slopes: Array) -> Array:
    """Return (..., n_bins, n_rows) residuals, for (..., n_bins, n_windows) slopes."""
    parts = []
    for block in split_into_blocks(y.shape[1], len(y)):
        design = _build_design(x[block], y[block])
        predictions = slopes.astype(y.dtype)[..., None, :] @ design[:, 1:]
        parts.append(design[:, 0] - predictions[..., 0, :])
    return np.concatenate(parts, axis=-1)


def _build_design(x: Array, y: Array) -> Array:
    """Return (n_bins, 1 + n_windows, n_rows): each bin, then its windows' means."""
    ends, weights = make_windows(x.shape[1], y.shape[1])
    sums = np.cumulative_sum(np.vstack([y.T, x.T]), axis=0, include_initial=True)
    means = (sums[ends[1].T] - sums[ends[0].T]) * weights.T[..., None].astype(y.dtype)
    return np.concatenate([y.T[:, None], means], axis=1)


def _shrink_slopes(moments: Array, row_count: float) -> tuple[Array, Array]:
    """Shrink each bin's slopes toward those of all bins, by empirical Bayes.

    Each window's variance between bins follows MacKay's fixed-point update.
    """
    gram, cross = moments[:, 1:, 1:], moments[:, 1:, 0]
    pooled = np.linalg.lstsq(gram.mean(axis=0), cross.mean(axis=0), rcond=1e-6)[0]
    offsets, prior = np.zeros_like(cross), np.full(len(pooled), 0.01)
    for _ in range(_SHRINKAGE_STEPS):
        slopes = pooled + offsets
        variances = moments[:, 0, 0] + np.vecdot(
            slopes, np.matvec(gram, slopes) - 2 * cross
        )
        variances = variances.clip(min=MIN_SCALE**2)
        precision = row_count / variances[:, None]
        posterior = np.linalg.inv(gram * precision[..., None] + np.diag(1 / prior))
        offsets = np.matvec(posterior, (cross - gram @ pooled) * precision)
        dofs = np.sum(1 - posterior.diagonal(0, 1, 2) / prior, axis=0)
        prior = (np.sum(offsets**2, axis=0) / dofs.clip(min=1e-9)).clip(1e-8, 10)
    return slopes, np.sqrt(variances)


def bound_rank_loss(mi: float, bin_count: int, row_count: float) -> float:
    """Return the nats that a shared network may lose to the noise of each bin's ranks.

    That noise has a variance of about 2 / n in each spectrum, which is added to the
    residual variance exp(-2 I) of a bin that holds I nats.
    """
    signal_ratio = np.expm1(2 * max(mi, 0) / bin_count)
    return float(bin_count * np.log1p(4 * signal_ratio / row_count) / 2)
