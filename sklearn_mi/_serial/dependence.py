"""Measure the dependence between rows, as a design effect for each column of X.

The design effect is the number of rows that are worth one independent row (Kish). It is
1 if either variable is serially independent, or if the table is merely sorted.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse
from scipy.special import chdtrc

from .._data.chunks import Chunks
from .._data.sample import Sample, prepare_sample
from .._data.table import Table
from .._stats.ranks import split_into_blocks
from .._typing import Array, Index
from .._validation import warn_caller
from .autocorrelation import (
    compute_changes,
    compute_design_effects,
    compute_features,
    compute_group_design_effects,
    compute_mean_squares,
    is_autocorrelated,
    may_be_autocorrelated,
)
from .config import CONFIG
from .series import Series, find_drifting_pairs, measure_serial_effects

# Limits on time. Past each, evenly spaced columns stand for the others.
_MAX_SCREENED_TARGETS, _MAX_MEASURED_TARGETS = 64, 4
_MAX_DENSE_CELLS, _MAX_SPARSE_CELLS = 100_000_000, 5_000_000
_MAX_UNSCREENED_ROWS = 2048  # the test on the ranks of fewer is as fast as its screen


def order_rows(sample: Sample) -> Array:
    """Return the rows in the caller's order, but group by group if there are groups."""
    if sample.groups is None:
        return sample.index.argsort(kind="stable")
    first_rows = np.full(sample.groups.max() + 1, sample.index.max())
    np.minimum.at(first_rows, sample.groups, sample.index)
    return np.lexsort((sample.index, first_rows[sample.groups]))


def find_group_starts(sample: Sample, order: Index) -> Array | None:
    """Return the positions at which groups begin in ``order``, if there are groups."""
    if sample.groups is None:
        return None
    return np.flatnonzero(np.diff(sample.groups[order], prepend=-1))


class RowDependence(NamedTuple):
    """For each column of X: its design effect, and the p-value of ``_test_series``.

    ``may_be_sorted`` marks those for which a sorted table cannot be told from dependent
    rows: neither variable drifts, and one is a sort key or few effective rows remain.
    ``is_ambiguous`` marks a correlation that only few effective rows put in doubt,
    and a pair of which both may be functions of a hidden sort key.
    Of several targets, those with the largest design effect must all agree on the
    first flag, and any sets the second.
    """

    design_effects: Array
    pvalues: Array
    may_be_sorted: Array
    is_ambiguous: Array

    @property
    def is_credible(self) -> Array:
        """Whether a trend that a column shares with Y is taken for real dependence."""
        return np.asarray(
            self.may_be_sorted | (self.pvalues < CONFIG.significance_level)
        )

    def select_columns(self, index: Array) -> RowDependence:
        return RowDependence(*(field[index] for field in self))

    def combine_columns(self) -> RowDependence:
        """Return one item for all the columns together, with Bonferroni's p-value."""
        if len(self.pvalues) == 1:
            return self
        effect = _combine_design_effects(self.design_effects)
        pvalue = min(1.0, self.pvalues.min() * len(self.pvalues))
        may_be_sorted = self.may_be_sorted[self.design_effects >= effect].all()
        fields = effect, pvalue, may_be_sorted, self.is_ambiguous.any()
        return RowDependence(*map(np.atleast_1d, fields))

    def combine_pvalues(self, table_pvalues: Array) -> Array:
        """Join the p-values of tests on tables with those of the dependent columns."""
        combined = (2 * np.minimum(table_pvalues, self.pvalues)).clip(max=1)
        self.warn_if_ambiguous(combined > CONFIG.significance_level)
        return np.where(self.design_effects > 1, combined, table_pvalues)

    def warn_if_ambiguous(self, is_affected: Array | bool) -> None:
        """Warn if an ambiguous order of the rows has changed a result."""
        if np.any(self.is_ambiguous & is_affected):
            warn_caller(
                "The rows are autocorrelated or grouped, and are worth fewer than "
                f"{CONFIG.min_silent_rows} independent rows. That is too few to tell "
                "dependence from chance, so an estimate may be far too low, and a "
                "p-value too high. If the table is merely sorted, pass block_size=1."
            )


def measure_dependence(
    sample: Sample, indices: Array | None = None, *, runs_tests: bool = True
) -> RowDependence:
    """Measure the columns ``indices`` of X, by default all, each with all of Y."""
    is_suspect = sample.has_dependent_rows or may_be_serial(sample)
    if not (is_suspect or sample.chunks):
        return _make_independent(
            sample.x.n_columns if indices is None else len(indices)
        )
    indices = np.arange(sample.x.n_columns) if indices is None else indices
    effects = np.full(len(indices), min(sample.design_effect, sample.n_rows), float)
    minima, test_counts = np.ones(len(indices)), np.zeros(len(indices))
    may_be_sorted, is_ambiguous = np.zeros((2, len(indices)), dtype=bool)
    largest = np.zeros(len(indices))  # the largest design effect of the targets so far
    max_cells = _MAX_SPARSE_CELLS if issparse(sample.x.values) else _MAX_DENSE_CELLS
    measured = _space_evenly(len(indices), max_cells // (sample.n_rows + 1) + 1)
    comparisons = _compare_columns(sample, indices[measured]) if is_suspect else ()
    for block, x, y, found in comparisons:
        columns = measured[block]
        if not sample.has_dependent_rows:
            is_sorted, *masks = _classify_order(x, y, found.max(axis=(1, 2)))
            found[is_sorted] = 1
            effect, previous = found.max(axis=(1, 2)), largest[columns]
            may_be_sorted[columns] |= effect > previous
            may_be_sorted[columns] &= masks[0] | (effect < previous)
            is_ambiguous[columns] |= masks[1]
            largest[columns] = np.maximum(effect, previous)
        np.maximum.at(effects, columns, found.max(axis=(1, 2)))
        if runs_tests and effects.max() > 1:
            pvalues = _test_series(x.features, y.features[0], found)
            minima[columns] = np.minimum(minima[columns], pvalues)
            test_counts[columns] += 1
    if len(measured) < len(indices):
        others = np.setdiff1d(np.arange(len(indices)), measured)
        effects[others] = np.quantile(effects[measured], CONFIG.column_quantile)
    if sample.chunks:
        effects = effects.clip(min=_measure_first_rows(sample, sample.chunks, indices))
    pvalues = (minima * test_counts.clip(min=1)).clip(max=1)
    return RowDependence(effects, pvalues, may_be_sorted, is_ambiguous)


@lru_cache(maxsize=8)
def _make_independent(column_count: int) -> RowDependence:
    """Return the result for independent rows, in read-only arrays."""
    fields = 1.0, 1.0, False, False
    return RowDependence(*(np.broadcast_to(field, column_count) for field in fields))


def measure_design_effect(sample: Sample) -> float:
    """Return the design effect of all the columns of X together."""
    effects = measure_dependence(sample, runs_tests=False).design_effects
    return _combine_design_effects(effects)


def _classify_order(x: Series, y: Series, effects: Array) -> tuple[Array, ...]:
    """Return masks of the columns: taken as sorted, may be sorted, and ambiguous."""
    row_count = x.ranks.shape[1]
    is_few = effects * CONFIG.min_rows > row_count
    may_be_sorted = (effects > 1) & (is_few | y.is_key | x.is_key)
    if may_be_sorted.any():
        is_drifting = find_drifting_pairs(x.select_columns(may_be_sorted), y)
        may_be_sorted[may_be_sorted] = ~is_drifting
    correlations = np.abs(x.features @ y.features[0].T) / row_count
    strongest = correlations.max(axis=(1, 2))
    # The codes of labels have no order.
    strengths = np.where(x.is_nominal | y.is_nominal, strongest, correlations[:, 0, 0])
    is_sorted = may_be_sorted & is_few & (strengths > CONFIG.min_sorted_correlation)
    is_ambiguous = ~is_sorted & (effects > max(1, row_count / CONFIG.min_silent_rows))
    is_ambiguous &= row_count * strongest**2 > CONFIG.min_chi_square
    is_silent = ~is_sorted & ~is_ambiguous & (effects > 1)
    if is_silent.any() and y.may_follow_key[0]:
        is_ambiguous[is_silent] = x.select_columns(is_silent).may_follow_key
    return is_sorted, may_be_sorted, is_ambiguous


def _measure_first_rows(sample: Sample, chunks: Chunks, indices: Array) -> Array:
    """Return the design effects that consecutive rows imply for a random subsample.

    Any effect above 1 confines the estimate to that subsample.
    """
    X, y = chunks.read_first_rows()
    encodings = sample.x.encodings, sample.y.encodings
    first = prepare_sample(X, y, sample.policy, mode="columns", encodings=encodings)
    effects = measure_dependence(first, indices, runs_tests=False).design_effects
    return np.asarray(1 + (effects - 1) * sample.n_rows / chunks.n_rows)


def _combine_design_effects(effects: Array) -> float:
    """Return the largest, apart from a tenth, which may be false among many columns."""
    found = effects[effects > 1]
    return (
        float(np.quantile(found, CONFIG.column_quantile, method="higher"))
        if found.size
        else 1.0
    )


def _test_series(x: Array, y: Array, design_effects: Array) -> Array:
    """Return each column's Bonferroni p-value for the correlations of its features.

    Their changes over short times are tested too. Those have far more effective rows
    than a persistent series, and are independent if the two series are.
    """
    tests = [(x, y, design_effects)]
    for scale in CONFIG.change_scales:
        if x.shape[-1] >= scale * CONFIG.min_rows:
            a, b = compute_changes(x, scale), compute_changes(y, scale)
            tests.append((a, b, compute_design_effects(a, b)))
    statistics = [
        (a @ b.T) ** 2 / (a.shape[-1] * compute_mean_squares(a, b) * effect.clip(min=1))
        for a, b, effect in tests
    ]
    fractions = np.full((2, 2), (1 - CONFIG.monotone_fraction) / 3)
    fractions[0, 0] = CONFIG.monotone_fraction
    pvalues = chdtrc(1, np.max(statistics, axis=0).astype(float)) / fractions
    return np.asarray(pvalues.min(axis=(1, 2)) * len(tests))


def is_order_tested(sample: Sample) -> bool:
    return sample.policy.block_size is None and sample.n_rows >= CONFIG.min_rows


def _select_targets(y: Table) -> Table:
    step = -(-y.n_columns // _MAX_SCREENED_TARGETS)
    return (y.select_columns(slice(None, None, step)) if step > 1 else y).to_dense()


def may_be_serial(sample: Sample) -> bool:
    """Return False if a quick test finds Y, or a single column X, to be white."""
    if not is_order_tested(sample):
        return False
    y = _select_targets(sample.y)
    tables = (y, sample.x.to_dense()) if sample.x.n_columns == 1 else (y,)
    if y.n_columns > 1 or sample.n_rows > _MAX_UNSCREENED_ROWS:
        return all(may_be_autocorrelated(table.values) for table in tables)
    features = (compute_features(table.compute_quantiles()) for table in tables)
    return all(np.count_nonzero(is_autocorrelated(series)) for series in features)


def _compare_columns(
    sample: Sample, indices: Array
) -> Iterator[tuple[slice, Series, Series, Array]]:
    """Yield a block of ``indices``, its series, a target, and their design effects.

    A serially independent target yields nothing, unless the caller declared dependence.
    """
    is_declared, table = sample.has_dependent_rows, _select_targets(sample.y)
    order = slice(None) if sample.groups is None else order_rows(sample)
    y = Series.from_table(table, order)
    is_flagged = np.zeros(table.n_columns, dtype=bool)
    if is_order_tested(sample):
        is_flagged = is_autocorrelated(y.features, table.n_columns).any(axis=1)
    chosen = np.flatnonzero(is_flagged | is_declared)
    if not chosen.size:
        return
    persistence = np.vecdot(y.features[chosen, :, 1:], y.features[chosen, :, :-1])
    chosen = chosen[np.argsort(-persistence.max(axis=1))[:_MAX_MEASURED_TARGETS]]
    targets = [y.select_columns([j]) for j in chosen.tolist()]
    starts = find_group_starts(sample, order)
    for block in split_into_blocks(sample.n_rows, len(indices)):
        x = Series.from_table(sample.x.select_columns(indices[block]), order)
        flagged = np.empty(0, dtype=np.intp)
        if is_flagged.any():
            flagged = np.flatnonzero(is_autocorrelated(x.features).any(axis=1))
        serial = x.select_columns(flagged)
        for target, is_target_flagged in zip(targets, is_flagged[chosen], strict=True):
            effects = np.full(
                (len(x.features), 2, 2), sample.design_effect, dtype=float
            )
            if is_target_flagged and flagged.size:
                effects[flagged] = measure_serial_effects(serial, target)
            if starts is not None:
                pair = x.features, target.features[0]
                effects = effects.clip(min=compute_group_design_effects(*pair, starts))
            yield block, x, target, effects


def _space_evenly(count: int, limit: int) -> Array:
    return np.arange(min(count, limit)) * count // max(1, min(count, limit))
