"""Correct a test on residuals for autocorrelated and grouped rows."""

import numpy as np

from .._conditional import config as conditional_config
from .._conditional.least_squares import remove_span
from .._data.sample import Sample
from .._serial import config as serial_config
from .._serial.autocorrelation import (
    compute_changes,
    compute_design_effects,
    compute_group_design_effects,
    compute_mean_squares,
    is_autocorrelated,
    may_be_autocorrelated,
    standardize_series,
    sum_batches,
)
from .._serial.dependence import find_group_starts, order_rows
from .._typing import Array, Index

_MAX_SCREENED_VECTORS = 4


class RowStructure:
    """The order and the groups of a sample's rows.

    ``design_effects`` are those of the columns with the target. If the target is
    autocorrelated, a column whose effect is 1 is white noise or follows a sort key.
    """

    def __init__(self, sample: Sample, design_effects: Array):
        self._sample, self._order = sample, order_rows(sample)
        self.is_declared = sample.has_dependent_rows
        self._starts = find_group_starts(sample, self._order)
        self._is_serial = (
            sample.policy.block_size is None
            and sample.n_rows >= serial_config.CONFIG.min_rows
        )
        self.is_exempt = design_effects <= 1
        self.is_exempt &= self._is_serial and may_be_autocorrelated(sample.y.values)

    def may_be_dependent(self, vectors: Array) -> bool:
        """Screen (k, n) residuals for dependence between the rows."""
        step = -(-len(vectors) // _MAX_SCREENED_VECTORS)
        return self.is_declared or (
            self._is_serial and may_be_autocorrelated(vectors[::step].T)
        )

    def measure_effect(self, columns: Index, pair: Array) -> tuple[float, bool]:
        """Return the design effect of a (2, n) feature of ``columns`` and a residual.

        Also return whether both are autocorrelated.
        """
        effect = self._sample.design_effect
        is_serial = self._is_serial and not self.is_exempt[columns].all()
        if not is_serial and self._starts is None:
            return effect, False
        pair = standardize_series(pair[:, self._order].astype(np.float32))
        x, y = pair[None, :1], pair[1:]
        if self._starts is not None:
            effect = max(
                effect, compute_group_design_effects(x, y, self._starts).item()
            )
        if is_serial := is_serial and bool(is_autocorrelated(pair).all()):
            # Bartlett's formula is too low for series that change at the same rows.
            changes = compute_mean_squares(*(compute_changes(s, 1) for s in (x, y)))
            margin = min(changes.item(), conditional_config.CONFIG.effect_margin)
            effect = max(effect, 1 + margin * (compute_design_effects(x, y).item() - 1))
        return effect, is_serial

    def compute_prewhitened_statistic(self, pair: Array, features: Array) -> float:
        """Return the best chi-square of the pair's innovations, over some time scales.

        ``features`` are the model's, of shape (q, n). The result pays for its tests,
        and for the one on the unfiltered rows.
        """
        series = standardize_series(np.vstack([pair, features], dtype=np.float32))
        series, config = series[:, self._order], serial_config.CONFIG
        statistics = [
            _test_innovations(sum_batches(series, scale))
            for scale in config.change_scales
            if series.shape[1] // scale >= config.min_rows + 2 * len(features)
        ]
        return max(statistics, default=0) - 2 * float(np.log(len(statistics) + 1))


def _test_innovations(series: Array) -> float:
    """Return the chi-square of the first two series, given the others.

    All are filtered by the second's first autocorrelation (Cochrane and Orcutt), which
    leaves far more effective rows. The others are then removed again, since the errors
    of their coefficients would correlate the two.
    """
    coefficient = series[1, 1:] @ series[1, :-1] / (series[1] @ series[1] + 1e-30)
    series = standardize_series(series[:, 1:] - coefficient * series[:, :-1])
    x, y = standardize_series(remove_span(series[:2], series[2:]))[:, None]
    correlation = np.mean(x * y)
    # A strong relation would make the products themselves persistent.
    errors = standardize_series(y - correlation * x)
    effect = compute_design_effects(x[None], errors).clip(min=1)
    variance = (compute_mean_squares(x, y) * effect).item()
    return float(correlation**2 * (x.shape[1] - len(series) + 2) / variance)
