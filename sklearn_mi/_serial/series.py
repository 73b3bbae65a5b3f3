"""The design effects of autocorrelated columns, unless their order is explained."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from .._data.table import Table
from .._stats.ranks import compute_quantiles, count_levels
from .._typing import Array
from .autocorrelation import (
    compute_autocorrelations,
    compute_cosine_power,
    compute_design_effects,
    compute_features,
    compute_smooth_design_effects,
    is_autocorrelated,
    standardize_series,
)
from .config import CONFIG
from .runs import drifts_across_runs, jumps_between_runs
from .sorted_tables import (
    compute_roughness,
    find_label_segments,
    is_diffusive,
    is_drifting,
    is_enumerated,
    is_gradual,
    is_secondary_key,
    is_sorted,
    is_trend,
)

_COMPARED_STEPS = 64


@dataclass(frozen=True)
class Series:
    """Columns in time order: (columns, 2, rows) ``features``, and three masks.

    ``is_regular`` marks the columns that advance in equal steps, as a row number does.
    """

    features: Array
    is_nominal: Array
    is_date: Array
    is_regular: Array

    @classmethod
    def from_table(cls, table: Table, order: Array | slice) -> Series:
        is_date = [isinstance(e.origin, np.datetime64) for e in table.encodings]
        values = table.to_dense().values[order]
        steps = np.diff(values[:_COMPARED_STEPS], axis=0)
        is_equal = np.isclose(steps[1:], steps[:-1], rtol=1e-3, atol=0) & (
            steps[1:] != 0
        )
        masks = table.is_nominal, np.array(is_date), is_equal.mean(axis=0) > 0.5
        return cls(compute_features(compute_quantiles(values)), *masks)

    def select_columns(self, index: Array | list[int]) -> Series:
        return Series(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def ranks(self) -> Array:
        return self.features[:, 0]

    @cached_property
    def is_key(self) -> Array:
        """Whether the rows are sorted by each column, perhaps after another."""
        return np.asarray(
            is_sorted(self.ranks, self.is_nominal) | is_secondary_key(self.ranks)
        )

    @cached_property
    def is_periodic(self) -> Array:
        """Whether each column repeats exactly, as a weekday does."""
        periods = compute_autocorrelations(self.ranks).argmax(axis=1) + 1
        pairs = zip(self.ranks, periods.tolist(), strict=True)
        return np.array([np.array_equal(r[k:], r[:-k]) for r, k in pairs], dtype=bool)

    @cached_property
    def is_factor(self) -> Array:
        """Whether each level has many rows: in one run of a key, or in many runs."""
        level_counts = count_levels(self.ranks.T)
        run_counts = np.count_nonzero(np.diff(self.ranks), axis=1) + 1
        is_recurring = run_counts >= CONFIG.min_runs_per_level * level_counts
        cell_counts = np.where(self.is_key, run_counts, level_counts)
        is_coarse = cell_counts * CONFIG.min_batches <= self.ranks.shape[1]
        is_designed = is_recurring & self.is_periodic
        return np.asarray(is_designed | is_coarse & (self.is_key | is_recurring))

    @cached_property
    def is_drifting(self) -> Array:
        """Whether each column is a slow series or a clock, and not just a sort key."""
        is_clock = self.is_date | self.is_regular
        return np.where(self.is_key, is_clock, is_drifting(self.ranks))

    @cached_property
    def may_follow_key(self) -> Array:
        """Whether each column may be a function of a hidden sort key, plus noise.

        It is worth few rows against a series like itself, but does not diffuse as a
        random walk does. Unlike ``is_trend``, this assumes no form of the function.
        """
        power = compute_cosine_power(self.features)
        effects = np.vecdot(power, power).max(axis=1) / self.ranks.shape[1]
        is_few = effects * CONFIG.min_silent_rows > self.ranks.shape[1]
        return np.asarray(is_few & ~self.is_date & ~is_diffusive(self.ranks))

    @cached_property
    def is_trend(self) -> Array:
        """Whether a trend explains each column's first autocorrelated feature.

        Sorted classes are a trend with any number of steps, unless they are dates.
        """
        has_ranks = is_autocorrelated(self.ranks)[:, None]
        is_fitted = is_trend(np.where(has_ranks, self.ranks, self.features[:, 1]))
        is_fitted &= ~is_diffusive(self.ranks)  # a random walk with a drift
        return np.asarray(is_fitted | (self.is_key & self.is_factor & ~self.is_date))


def measure_serial_effects(x: Series, y: Series) -> Array:
    """Return (columns, 2, 2) design effects of ``x`` with the one column of ``y``.

    All of them are autocorrelated. A key or a factor may explain that of the other.
    """
    effects = _measure_given_column(x, y)
    for j in np.flatnonzero(x.is_key | x.is_factor).tolist():
        swapped = _measure_given_column(y, x.select_columns([j]))
        effects[j] = np.minimum(effects[j], swapped[0].T)
    if compute_roughness(y.ranks, 1)[0] == 0:
        effects[[is_enumerated(ranks, y.ranks[0]) for ranks in x.ranks]] = 1
    remaining = np.flatnonzero(effects.max(axis=(1, 2)) > 1)
    if (
        remaining.size
        and (segments := find_label_segments(y.ranks[0], y.is_nominal[0])) is not None
    ):
        residuals = _standardize_within_levels(x.features[remaining], segments)
        is_unexplained = _is_autocorrelated_within_levels(residuals, segments)
        effects[remaining[~is_unexplained]], remaining = 1, remaining[is_unexplained]
    if remaining.size and y.is_trend[0]:
        effects[remaining[x.select_columns(remaining).is_trend]] = 1
    return effects


def find_drifting_pairs(x: Series, y: Series) -> Array:
    """Return a mask of the columns of ``x``: it or the one column of ``y`` drifts.

    The sorted classes of one variable reveal a drift that noise hides in the other.
    """
    mask: Array = x.is_drifting | y.is_drifting
    if y.is_key[0] and y.is_factor[0]:
        mask |= drifts_across_runs(x.ranks, y.ranks[0], x.is_drifting)
    for j in np.flatnonzero(x.is_key & x.is_factor).tolist():
        mask[j] |= drifts_across_runs(y.ranks, x.ranks[j], y.is_drifting)[0]
    return mask


def _measure_given_column(x: Series, y: Series) -> Array:
    """Return the design effects, less what ``y`` explains as a key or a factor."""
    target, row_count = y.features[0], y.ranks.shape[1]
    features = x.features
    is_unexplained: Array = np.ones(len(features), dtype=bool)
    if y.is_key[0]:
        levels = np.cumsum(np.diff(target[0], prepend=target[0, 0]) != 0)
    elif y.is_factor[0]:
        levels = np.unique(target[0], return_inverse=True)[1]
    if y.is_factor[0]:
        features = _standardize_within_levels(features, levels)
    is_designed = y.is_key[0] or y.is_periodic[0]  # and so not a random series
    if y.is_factor[0] and (is_designed or levels.max() <= CONFIG.max_steps):
        is_unexplained = _is_autocorrelated_within_levels(features, levels)
    elif y.is_key[0] and not y.is_date[0]:
        is_unexplained = is_diffusive(x.ranks)
        if y.is_regular[0]:  # a grid, or a clock: only noise shows which
            is_unexplained = is_gradual(x.ranks) | (compute_roughness(x.ranks, 1) == 0)
        if y.is_nominal[0]:  # the means of small classes also look like a random walk
            is_unexplained &= ~jumps_between_runs(x.ranks, target[0])
    if y.is_key[0] and 2 * (levels.max() + 1) <= row_count:  # sorted by both columns
        is_unexplained &= ~is_sorted(x.ranks, x.is_nominal, levels)
    if y.is_key[0] and y.is_factor[0]:  # the class means of a drift are part of it
        is_drift = drifts_across_runs(x.ranks, target[0], x.is_drifting)
        features[is_drift] = x.features[is_drift]
    effects = np.ones((len(features), 2, 2))
    if is_unexplained.any():
        effects[is_unexplained] = compute_design_effects(
            features[is_unexplained], target
        )
    if not is_designed:
        smooth = compute_smooth_design_effects(x.features, target)
        effects = np.maximum(effects, smooth * is_unexplained[:, None, None])
    return effects


def _standardize_within_levels(features: Array, levels: Array) -> Array:
    """Return the series of ``features`` less their mean at each of the ``levels``."""
    counts = np.bincount(levels)
    grouped = features[..., levels.argsort(kind="stable")]
    sums = np.add.reduceat(grouped, counts.cumsum() - counts, axis=-1, dtype=float)
    means = (sums / counts).astype(np.float32)
    return standardize_series(features - means[..., levels])


def _is_autocorrelated_within_levels(residuals: Array, levels: Array) -> Array:
    """Return a mask of the columns of a result of ``_standardize_within_levels``."""
    bias = (levels.max() + 1) / len(levels)  # subtracting means correlates a run
    return np.asarray(is_autocorrelated(residuals, bias=bias).any(axis=1))
