"""How often each distinct row would be drawn again by chance.

The rates come from the distinct rows alone, so duplicates cannot inflate them.
"""

import numpy as np

from .._typing import Array
from .config import CONFIG
from .profiles import ColumnProfile, sort_by_resolution
from .row_groups import encode_levels


def estimate_collision_rates(
    columns: list[ColumnProfile], row_count: int, *, is_upper_bound: bool = False
) -> Array:
    """Return the expected number of other rows that agree with a row in all columns.

    By the chain rule, each column multiplies the rate by the frequency of the row's
    value among the other rows. For dependent columns, the frequency is raised to the
    fraction of the column's collision entropy that is left among the pairs of rows
    which agree in the earlier columns. So a redundant column changes nothing. The rate
    is never below the number of rows that do agree so far.

    The pooled exponents understate the dependence in the densest regions. An upper
    bound allows for that, by applying their correction a second time, up to a limit.
    """
    rates = np.full(row_count, row_count - 1.0)
    tied: Array = np.arange(row_count)
    groups = np.zeros_like(tied)
    all_pairs = tied_pairs = row_count * (row_count - 1.0)
    log_correction = 0.0
    for column in sort_by_resolution(columns):
        if not tied.size:
            break
        counts = column.level_counts
        groups = encode_levels(groups * len(counts) + column.codes[tied])
        neighbor_counts = np.bincount(groups)[groups] - 1
        conditional = neighbor_counts.sum() / tied_pairs
        marginal = counts @ (counts - 1.0) / all_pairs
        exponent = 1.0
        if conditional > marginal > 0:
            exponent = np.log(conditional) / np.log(marginal)
            if conditional < 1:
                log_correction += np.log(conditional / marginal)
        frequencies = column.other_row_counts / row_count
        factors: Array = frequencies**exponent
        rates *= factors.take(column.codes)
        rates[tied] = rates[tied].clip(min=neighbor_counts)
        tied_pairs = float(neighbor_counts.sum())
        is_tied = neighbor_counts > 0
        tied, groups = tied[is_tied], groups[is_tied]
    if is_upper_bound:
        rates *= np.exp(min(log_correction, np.log(2 * CONFIG.rate_margin)))
    return rates


def bound_collision_rates(
    x: list[ColumnProfile], y: list[ColumnProfile], row_count: int
) -> Array:
    """Return collision rates that hold however strongly Y depends on X.

    X or Y alone gives such a bound. Both together do only if the finest column is a
    measurement, whose neighboring values show how much the other variable varies.
    """
    rates = np.minimum(
        *(_estimate_dependent_rates(variable, row_count) for variable in (x, y))
    )
    finest = next(iter(sort_by_resolution(x + y)), None)
    if x and y and finest and _is_measurement(finest) and not finest.is_code:
        rates = np.minimum(rates, _estimate_dependent_rates(x + y, row_count))
    if any(column.is_integer_key for column in x + y):
        # An ID with gaps collides easily, and would hide what the other columns show.
        x, y = ([c for c in variable if not c.is_integer_key] for variable in (x, y))
        rates = np.minimum(rates, bound_collision_rates(x, y, row_count))
    return np.asarray(rates)


def _is_measurement(column: ColumnProfile) -> bool:
    return not column.is_label and len(column.level_counts) >= CONFIG.rows_per_level


def _estimate_dependent_rates(columns: list[ColumnProfile], row_count: int) -> Array:
    """Return collision rates that allow for tightly correlated measurements.

    Distinct rows that agree in all earlier columns never agree in the last, which
    hides its dependence. Rows that only nearly agree in the first column show it.
    """
    rates = estimate_collision_rates(columns, row_count, is_upper_bound=True)
    finest = next(iter(sort_by_resolution(columns)), None)
    if len(columns) < 2 or not (finest and _is_measurement(finest)):
        return rates
    coarse = ColumnProfile(finest.codes // CONFIG.rate_margin)
    pooled = [coarse, *(column for column in columns if column is not finest)]
    # The probability that a row of the wider cell has exactly the same value.
    fractions = (
        finest.other_row_counts[finest.codes] / coarse.level_counts[coarse.codes]
    )
    pooled_rates = estimate_collision_rates(pooled, row_count, is_upper_bound=True)
    return rates.clip(min=fractions * pooled_rates)
