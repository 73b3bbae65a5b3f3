"""Recognize integer codes by the pairs of rows that agree in both variables.

If the other variable has many codes too, its mean at a level shows almost nothing. But
rows at one level still share its value more often than rows at adjacent levels do. For
independent or smoothly dependent measurements the two rates are equal.
"""

from collections.abc import Iterator

import numpy as np

from .._stats.levels import Levels
from .._typing import Array
from .config import CONFIG
from .table import Table

_INSPECTED_ROWS = 16  # a fraction among them marks a measurement


def find_colliding_codes(
    table: Table, order: Array, starts: Array, probes: Array, is_tested: Array
) -> Iterator[tuple[int, int]]:
    """Yield the (variable, column) pairs of ``is_tested`` that collide as codes do.

    The arguments are as in ``choose_nominal``. A histogram resolves a table with more
    rows than cells in any order of its levels, so that is not tested.
    """
    is_tested = is_tested & _find_integer_columns(table)
    row_count = order.shape[1]
    for variable in np.flatnonzero(is_tested.any(axis=1)).tolist():
        if not _has_many_tied_levels(other := Levels(probes[0, variable])):
            continue
        is_sparse = starts.sum(axis=1) * len(other) > row_count
        for j in np.flatnonzero(is_tested[variable] & is_sparse).tolist():
            codes = starts[j].cumsum() - 1, other.codes[order[j]]
            excess = _count_excess_collisions(*codes, CONFIG.nominal_z_score)
            if excess > CONFIG.min_excess_collisions * row_count:
                yield variable, j


def may_be_code_pair(x: Table, y: Table) -> bool:
    """Return whether one of two single columns collides too often for a number."""
    if not all(t.n_columns == 1 and _has_many_tied_levels(t.levels) for t in (x, y)):
        return False
    return any(
        not a.is_nominal[0]
        and _find_integer_columns(a)[0]
        and _count_excess_collisions(
            a.levels.codes, b.levels.codes, CONFIG.ordinal_z_score
        )
        for a, b in ((x, y), (y, x))
    )


def _find_integer_columns(table: Table) -> Array:
    head = table.select_rows(slice(_INSPECTED_ROWS)).to_dense().values
    return np.asarray(~np.any(head % 1 > 0, axis=0))


def _has_many_tied_levels(levels: Levels) -> bool:
    if levels.is_untied or len(levels) <= CONFIG.rows_per_level:
        return False
    return bool(CONFIG.min_rows_per_code * len(levels) <= levels.counts.sum())


def _count_excess_collisions(levels: Array, other: Array, z_score: float) -> float:
    """Return the pairs of equal rows beyond the rate between adjacent ``levels``.

    Both arguments are (n,) codes. An excess below ``z_score`` standard errors, or that
    is a small part of the pairs, is returned as 0.
    """
    sizes = np.bincount(levels).astype(float)
    # One unused level separates the cells of successive values of ``other``.
    cells = Levels(other * (len(sizes) + 1) + levels)
    counts, cell_levels = cells.counts, cells.values % (len(sizes) + 1)
    # The pairs of a large level are weighted by 1 / size, so that it cannot dominate.
    weights = sizes.mean() / np.maximum(sizes, sizes.mean())
    adjacent_weights = np.append(np.sqrt(weights[1:] * weights[:-1]), 0)
    within = (counts * (counts - 1) / 2) @ weights[cell_levels]
    adjacent_pairs = counts[1:] * counts[:-1] * (np.diff(cells.values) == 1)
    between = adjacent_pairs @ adjacent_weights[cell_levels[:-1]]
    ratio = (sizes * (sizes - 1) / 2) @ weights
    ratio /= max((sizes[1:] * sizes[:-1]) @ adjacent_weights[:-1], 1e-9)
    excess = float(within - ratio * between)
    stderr = np.sqrt(ratio * (within + between))  # binomial, given the sum
    limit = max(z_score * stderr, CONFIG.min_rough_fraction * within)
    return excess if excess > limit else 0.0
