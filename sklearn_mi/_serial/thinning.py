"""Estimate MI on interleaved subsamples, whose rows are too far apart to inflate it.

Thinning costs resolution, so it goes no further than needed. The need is measured on
surrogates, in which whatever an estimator finds is invented.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.sample import Sample
from .._typing import Array
from .config import CONFIG
from .dependence import RowDependence, measure_design_effect, order_rows
from .surrogates import exchange_segments, is_seasonal, reverse_time

# Estimates the MI of a subsample, for the masked items. The flag marks a surrogate.
type SubsampleEstimator = Callable[[Sample, Array, bool], Array]
# A stride must share no factor with a season: these are primes, or tenths of primes.
_STRIDES = 2.3, 4.7, 11, 23, 47, 97, 199, 401, 809, 1619, 3251
_MIN_PRIME_STRIDE = 11  # only a whole stride keeps a phase from recurring soon


class ThinnedEstimates(NamedTuple):
    """For each item: its estimate, the scale of its bias, and two row counts."""

    value: Array
    bias: Array
    subsample_rows: Array
    effective_rows: Array

    def compute_stderr(self, subsample_stderr: Array | float) -> Array:
        """Widen the standard error of a subsample by the dependence left within it.

        The pointwise MI has a variance of at most about twice the MI. Near independence
        the estimate is a chi-square over twice the rows.
        """
        excess = (1 / self.effective_rows - 1 / self.subsample_rows).clip(min=0)
        variance = self.subsample_rows * subsample_stderr**2
        variance = np.minimum(variance, 2 * self.value.clip(min=0)) * excess
        variance += subsample_stderr**2 + 4 * excess**2 + self.bias**2
        return np.asarray(np.sqrt(variance))


def estimate_thinned(
    sample: Sample, dependence: RowDependence, estimate_rows: SubsampleEstimator
) -> ThinnedEstimates:
    """Estimate each item of ``dependence`` at its least valid stride.

    A stride that spans the design effect is valid if the dependence ``is_credible``, or
    if no surrogate contradicts it. A shorter one needs an estimate far above its
    surrogates, which is credible or far above chance. An estimate that thinning raises
    is biased by few rows, so the lowest is returned.
    """
    design_effects, is_credible = dependence.design_effects, dependence.is_credible
    order, count = order_rows(sample), len(design_effects)
    effective_rows = sample.n_rows / design_effects
    safe_stride = CONFIG.stride_factor * design_effects
    if has_season := is_seasonal(sample.y.select_rows(order)):
        safe_stride = safe_stride.clip(min=_MIN_PRIME_STRIDE)
    value, row_count, invented, highest, next_stride = np.zeros((5, count))
    for stride in (strides := list(_generate_strides(sample.n_rows))):
        is_active = next_stride < (np.inf if stride == strides[-1] else stride + 1e-9)
        if not is_active.any():
            continue
        parts = [sample.select_rows(rows) for rows in _interleave_rows(order, stride)]
        value[is_active] = _average_parts(estimate_rows, parts, is_active)
        if stride == 1:
            unthinned, lowest = value.copy(), value.copy()
        np.minimum(lowest, value, out=lowest)
        row_count[is_active], resolution = parts[0].n_rows, 1 / parts[0].n_rows
        is_safe = stride >= safe_stride
        is_strong = 2 * value * effective_rows > CONFIG.min_chi_square
        is_eligible = is_safe | is_credible | is_strong
        is_checked = is_active & is_eligible & (value > resolution)
        is_checked &= ~(is_safe & is_credible)
        invented[is_active] = 0
        invented[is_checked] = _average_parts(
            estimate_rows, parts, is_checked, exchange_segments
        )
        tolerance = _compute_tolerance(effective_rows, sample.n_rows, is_safe)
        limit = (tolerance * value).clip(min=resolution)
        # Reversal also keeps a trend, which must not count against a real dependence.
        is_reversed = is_checked & ~is_safe & (invented <= limit)
        is_reversed &= has_season | ~is_credible
        found = _average_parts(estimate_rows, parts, is_reversed, reverse_time)
        invented[is_reversed] = np.maximum(invented[is_reversed], found)
        highest[is_checked] = np.maximum(highest, value - invented)[is_checked]
        # What is invented falls about as fast as the stride grows.
        required = np.where(is_eligible, stride * invented / limit, np.inf)
        required = required.clip(max=safe_stride)
        required[is_eligible & (invented <= limit)] = np.inf
        next_stride[is_active] = required[is_active]
    is_large = 2 * unthinned * sample.n_rows > CONFIG.min_chi_square
    is_reduced = 2 * (unthinned - lowest) * sample.n_rows > CONFIG.min_chi_square
    is_reduced = (is_reduced & dependence.may_be_sorted) | (lowest < unthinned / 2)
    dependence.warn_if_ambiguous(is_large & (~is_credible | is_reduced))
    bias = np.hypot(invented, (highest - value).clip(min=0)) / 2
    return ThinnedEstimates(lowest, bias, row_count, effective_rows)


def _compute_tolerance(effective_rows: Array, row_count: int, is_safe: Array) -> Array:
    """Return the fraction of an estimate that its surrogates may reach.

    It is higher where thinning would leave few rows, and so cost more resolution.
    """
    low, high = CONFIG.tolerance_limits
    remaining = np.minimum(effective_rows, row_count / CONFIG.typical_stride)
    return np.where(
        is_safe, high, np.clip(CONFIG.tolerance_rows / remaining, low, high)
    )


def _average_parts(
    estimate_rows: SubsampleEstimator,
    parts: list[Sample],
    mask: Array,
    make_surrogate: Callable[[Sample, np.random.Generator], Sample] | None = None,
) -> Array:
    """Return the masked items' mean estimates, on ``parts`` or their surrogates."""
    if not mask.any():
        return np.empty(0)
    rng, estimates = np.random.default_rng(0), []
    for part in parts:
        rows = make_surrogate(part, rng) if make_surrogate else part
        independent = replace(rows.set_block_size(1), groups=None, chunks=None)
        estimates.append(estimate_rows(independent, mask, make_surrogate is not None))
    return np.asarray(np.mean(estimates, axis=0))


def select_independent_rows(sample: Sample) -> Sample:
    """Return one subsample, however small, whose stride spans the design effect."""
    if (design_effect := measure_design_effect(sample)) == 1:
        return sample
    stride = min(CONFIG.stride_factor * design_effect, sample.n_rows / 2)
    return sample.select_rows(next(_interleave_rows(order_rows(sample), stride)))


def _generate_strides(row_count: int) -> Iterator[float]:
    stride, listed = 1.0, iter(_STRIDES)
    while stride == 1 or row_count >= stride * CONFIG.min_subsample_rows:
        yield stride
        stride = next(listed, 2 * stride + 1)


def _interleave_rows(order: Array, stride: float) -> Iterator[Array]:
    """Yield every ``stride``-th row of ``order``, from evenly spaced offsets."""
    count = min(round(stride), CONFIG.max_subsamples)
    for offset in np.arange(count) * stride / count:
        yield order[np.arange(offset, len(order) - 1e-6, stride).astype(np.intp)]
