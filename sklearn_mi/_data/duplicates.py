"""Tell duplicates of one observation from independent draws of an atom.

Rows are duplicates if they repeat where the other rows leave almost no probability of
a collision, unless they repeat so often that they enumerate a lookup table.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import pdtrc

from .._stats.hashing import encode_rows
from .._typing import Array, DuplicatePolicy
from .._validation import warn_caller
from .collisions import bound_collision_rates
from .config import CONFIG
from .profiles import (
    ColumnProfile,
    count_keys,
    describe_spacing,
    profile_columns,
    sort_by_resolution,
)
from .row_groups import find_cells, group_identical_rows
from .table import Table

_SUBSAMPLE_ROWS = 4000
_SUBSAMPLE_REPEATS = 30  # repeated rows to expect in a subsample
_FREQUENT_COUNT = 5  # chance seldom repeats a row so often, even at a rate of 1


def find_observations(
    x: Table, y: Table, weight: Array | None, duplicates: DuplicatePolicy
) -> tuple[Array, Array, Array] | None:
    """Return a row index, a multiplicity and a total weight for each observation.

    Return None if every row is an observation of its own.
    """
    if duplicates == "keep" or (duplicates == "auto" and _is_contingency_table(x, y)):
        return None
    if (groups := group_identical_rows(x, y)) is None:
        return None
    counts = np.bincount(groups)
    observed: Array = np.ones_like(counts)
    if duplicates == "auto":
        representatives = np.empty_like(counts)
        representatives[groups] = np.arange(len(groups))
        observed = count_observations(x, y, representatives, counts)
    if np.array_equal(observed, counts):
        return None
    weight = np.ones(len(groups)) if weight is None else weight
    # Distribute each group's rows, in order of weight, over its observations.
    order = np.lexsort((weight, groups))
    positions = np.arange(len(groups)) - (counts.cumsum() - counts).repeat(counts)
    remainders = positions * observed.repeat(counts) % counts.repeat(counts)
    starts = np.flatnonzero(remainders < observed.repeat(counts))
    kept = order[starts].argsort()
    totals = np.add.reduceat(weight[order], starts)
    return order[starts][kept], np.diff(starts, append=len(order))[kept], totals[kept]


def _is_contingency_table(x: Table, y: Table) -> bool:
    """Return whether two enumerated columns have the cell counts of independent draws.

    ``count_observations`` keeps all such rows, but only after hashing and profiling.
    """
    for table in (y, x):
        if not table.is_dense_column or table.levels.is_untied or table.is_constant():
            return False
        if not (
            table.is_nominal[0]
            or describe_spacing(table.levels, table.encodings[0]).is_enumerated
        ):
            return False
    if x is y:
        return False
    # A divisor of the cells divides their margins, which are already counted.
    return (
        len(x.levels) * len(y.levels) < CONFIG.min_tested_rows
        or math.gcd(*x.levels.counts.tolist(), *y.levels.counts.tolist()) == 1
        or math.gcd(*find_cells(x, y).counts.tolist()) == 1
    )


def estimate_design_effect(
    x: Table,
    y: Table,
    values: Array,
    counts: Array,
    duplicates: DuplicatePolicy,
    sampled_fraction: float,
) -> float:
    """Return the factor by which duplicates multiply the variance of a count (Kish).

    ``values`` holds a random ``sampled_fraction`` of the distinct rows, with the
    columns of ``x`` and then of ``y``. They occur ``counts`` times each.
    """
    if duplicates == "keep" or counts.max(initial=1) == 1:
        return 1
    counts = counts.astype(np.intp)
    observed = np.ones_like(counts)
    if duplicates == "auto":
        x = replace(x, values=values[:, : x.n_columns])
        y = replace(y, values=values[:, x.n_columns :])
        observed = count_observations(
            x, y, np.arange(len(counts)), counts, sampled_fraction
        )
    return float(np.average(counts / observed, weights=counts))


def count_observations(
    x: Table, y: Table, rows: Array, counts: Array, sampled_fraction: float = 1.0
) -> Array:
    """Return how many independent observations each distinct row stands for.

    ``rows`` indexes the distinct rows in random order, or a ``sampled_fraction`` of
    them. They occur ``counts`` times each. ``x`` is ``y`` for a table against itself.
    """
    row_count, is_balanced = len(counts), np.ptp(counts) == 0
    # Independent counts share a divisor with a probability of about 2**-row_count.
    if 0.5**row_count < CONFIG.significance_level and not is_balanced:
        counts = counts // np.gcd.reduce(counts)
    repeated_count = np.count_nonzero(counts > 1)
    if row_count < CONFIG.min_tested_rows or repeated_count < CONFIG.min_evidence_count:
        return counts
    if sampled_fraction == 1 and _is_cleared_by_subsample(x, y, rows, counts):
        return counts
    variables = [
        _merge_composite_key(variable) for variable in _profile_variables(x, y, rows)
    ]
    columns = variables[0] + variables[1]
    # Sparse integers that identify the rows of a narrow table may be codes.
    may_be_codes = count_keys(columns) < 2.01 and any(c.is_integer_key for c in columns)
    has_codes = (
        may_be_codes
        and count_keys(columns) < 1 + CONFIG.majority
        and _are_random_draws(counts)
    )
    # A category recurs by its nature, so only the other columns can show duplicates.
    categories = [
        c
        for c in columns
        if c.is_key and (c.is_enumerated or (has_codes and c.is_code))
    ]
    x_columns, y_columns = (
        [c for c in variable if c not in categories] for variable in variables
    )
    # Between a label and its prediction, few distinct rows share a level, although
    # independent rows often repeat.
    if all(len(variable) == 1 and variable[0].is_enumerated for variable in variables):
        x_columns, y_columns = [], []
    rates = bound_collision_rates(x_columns, y_columns, row_count) / sampled_fraction
    is_isolated = _find_isolated_rows(counts, rates)
    if is_isolated is None:
        # Random draws do not give equal counts, but a repeated table does.
        if is_balanced and row_count >= CONFIG.min_continuous_rows:
            if not categories:
                return np.ones_like(counts)
            if counts[0] < CONFIG.rows_per_level and not categories[0].is_date:
                _warn_ambiguous(counts, is_lookup=True)
        return counts
    is_lookup, is_doubtful = _classify_table(
        counts, count_keys(x_columns + y_columns), categories
    )
    if is_doubtful or (may_be_codes and not is_lookup):
        _warn_ambiguous(counts, is_lookup)
    if is_lookup:
        return counts
    # Point masses are few, and far more frequent than the duplicated rows.
    usual_count = np.sort(counts[is_isolated])[-CONFIG.min_evidence_count]
    is_single = is_isolated & (counts <= max(CONFIG.rows_per_level, 3 * usual_count))
    # Atoms were duplicated like the other rows: divide by Kish's design effect.
    design_effect = np.average(counts[is_single], weights=counts[is_single])
    atom_counts = np.rint(counts / design_effect).clip(min=1).astype(np.intp)
    return np.where(is_single, 1, atom_counts)


def _profile_variables(x: Table, y: Table, rows: Array) -> list[list[ColumnProfile]]:
    """Profile both variables. A table against itself is split at its finest column."""
    columns = profile_columns(x.select_rows(rows))
    if x is y:
        columns = sort_by_resolution(columns)
        return [columns[:1], columns[1:]]
    return [columns, profile_columns(y.select_rows(rows))]


def _is_cleared_by_subsample(x: Table, y: Table, rows: Array, counts: Array) -> bool:
    """Return whether the first of many randomly ordered rows show no duplicates."""
    size = max(_SUBSAMPLE_ROWS, len(rows) // 50)
    for repeated in (counts[counts > 1], counts[counts >= _FREQUENT_COUNT]):
        if (
            len(repeated) >= CONFIG.min_evidence_count
            and repeated.sum() > CONFIG.significance_level * counts.sum()
        ):
            size = max(size, _SUBSAMPLE_REPEATS * len(rows) // len(repeated))
    return 2 * size <= len(rows) and np.array_equal(
        count_observations(x, y, rows[:size], counts[:size], size / len(rows)),
        counts[:size],
    )


def _merge_composite_key(columns: list[ColumnProfile]) -> list[ColumnProfile]:
    """Return one category for enumerated columns that nearly fill their grid."""
    if len(columns) < 2 or not all(column.is_enumerated for column in columns):
        return columns
    codes = encode_rows(np.column_stack([column.codes for column in columns]))
    log_grid_size = np.log([len(column.level_counts) for column in columns]).sum()
    if log_grid_size > np.log((codes.max() + 1) / CONFIG.majority):
        return columns
    return [ColumnProfile(codes, is_label=True, is_enumerated=True)]


def _are_random_draws(counts: Array) -> bool:
    """Return whether the counts are those of draws that leave few rows unseen."""
    return bool(np.ptp(counts) > 0 and np.median(counts) > CONFIG.rows_per_category)


def _find_isolated_rows(counts: Array, rates: Array) -> Array | None:
    """Return a mask of the rows that expect few collisions, if they repeat too often.

    Chance repeats the likeliest rows, where an underestimated rate would mislead.
    Duplication repeats unlikely rows too. So the Poisson test uses the less likely half
    of the isolated rows.
    """
    for count in (_FREQUENT_COUNT, 2):
        is_repeated = counts >= count
        # Denser regions are tested only for an oversampled minority, which leaves
        # few counts between 1 and many.
        is_minority = count > 2 and 3 * is_repeated.sum() < np.sum(counts == 1)
        is_minority &= is_repeated.sum() >= CONFIG.majority * np.sum(counts > 2)
        max_rate = 1 if is_minority else CONFIG.isolated_rate
        is_isolated = rates < max_rate
        if np.count_nonzero(is_repeated & is_isolated) < CONFIG.min_evidence_count:
            continue
        is_tested = rates <= np.median(rates[is_isolated]) * (1 + 1e-9)
        observed = np.count_nonzero(is_repeated & is_tested)
        # The probability of that count in a cell that is known to hold a row.
        means = (CONFIG.rate_margin * rates[is_tested]).clip(min=1e-12)
        expected = np.sum(pdtrc(count - 1, means) / -np.expm1(-means))
        if observed > 1 and pdtrc(observed - 1, expected) < CONFIG.significance_level:
            return rates < 2 * max_rate
    return None


def _classify_table(
    counts: Array, key_count: float, categories: list[ColumnProfile]
) -> tuple[bool, bool]:
    """Return whether the distinct rows are a lookup table, and if that is doubtful.

    The more entropy the rows hold besides a category, the more likely they are records,
    and the more often each must occur to be an atom. A decision within a factor of 2 of
    that limit is doubtful.
    """
    is_balanced, is_narrow = np.ptp(counts) == 0, key_count < CONFIG.wide_row_keys
    is_small = len(counts) < CONFIG.min_continuous_rows
    if any(column.is_date for column in categories):
        return bool(counts.mean() > key_count), False
    if categories:
        ratio = counts.mean() / (key_count * CONFIG.rows_per_category)
        may_be_tiled = is_balanced and counts[0] < CONFIG.rows_per_level
        return ratio > 1, (ratio < 2 or may_be_tiled) if ratio > 1 else (
            ratio > 0.5 and is_narrow
        )
    if is_balanced:
        is_frequent = counts[0] > key_count * CONFIG.rows_per_level
        return is_small and is_frequent, is_frequent and not is_small
    # With no category, an atom recurs very often, or about as often as there are atoms.
    # Few atoms need only recur more than a resample's rows, whose mean count is 1.6.
    limit = key_count * CONFIG.rows_per_atom
    is_enumerated = is_small and counts.mean() > 2
    if np.median(counts) > limit or (
        is_narrow and (is_enumerated or 2 * np.median(counts) > len(counts))
    ):
        return True, counts.mean() < 2 * key_count * CONFIG.rows_per_level
    return False, is_narrow and _are_random_draws(counts)


def _warn_ambiguous(counts: Array, is_lookup: bool) -> None:
    options = "independent observations", "duplicates of one observation"
    chosen, other = options if is_lookup else options[::-1]
    warn_caller(
        f"The {counts.sum():,} rows hold {len(counts):,} distinct rows. Identical rows "
        f"were treated as {chosen}, but they may be {other}, which changes the "
        "estimate. Pass duplicates='keep' if they are independent, or "
        "duplicates='merge' if they come from a join or from resampling."
    )
