"""The MI that a split or a cell contributes, with the bias of small counts removed.

Logs of counts are replaced by digammas, which is unbiased except for rows that may be
alone in their cell; ``_stats.sparse_tables`` supplies that remainder. Gains are in nats
times weight, and each array has one item per split or cell. A function g defines the
general MI of EDGE: the mean of g(density ratio) under the product of the marginals.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

from .._stats.sparse_tables import (
    MAX_SMALL_COUNT,
    SmallCells,
    compute_empty_weight,
    compute_remainder,
    compute_singleton_bias,
    estimate_singleton_biases,
)
from .._typing import Array
from .config import CONFIG
from .counts import CellCounts, SplitCounts
from .dyadic import OccupiedCells
from .tables import sum_cells

type DivergenceFunction = Callable[[Array], Array]

_MAX_CORRECTED_COUNT = 8  # above this expected count, the remainder is under 4e-5


def compute_split_gain(
    joint: SplitCounts, margin: SplitCounts, scored: SplitCounts
) -> Array:
    """Sum ln(P(half | cell) / P(half | margin)) over the ``scored`` rows.

    ``scored`` is ``joint`` itself or held-out rows. The gain has mean 0, at any counts,
    if the half is independent of the other variable.
    """
    # A held-out row has no weight of its own among the counts.
    *own_halves, own = joint if scored is joint else (None, None, None)
    log_ratio = joint.parent.compute_log_weight()
    log_ratio -= margin.parent.compute_log_weight(own)
    gain: Array = -scored.parent.weight * log_ratio
    count, total = joint.parent.row_count, margin.parent.count_equivalent_rows(own)
    is_proper = np.minimum(margin.lower.weight, margin.upper.weight) > 0
    for k, own_half in enumerate(own_halves):
        log_ratio = joint[k].compute_log_weight()
        log_ratio -= margin[k].compute_log_weight(own_half)
        gain += scored[k].weight * log_ratio
        half = margin[k].count_equivalent_rows(own)
        rare = np.flatnonzero((count * half < _MAX_CORRECTED_COUNT * total) & is_proper)
        if rare.size:
            fraction = margin[k].weight[rare] / margin.parent.weight[rare]
            counts = count[rare], half[rare], total[rare]
            remainder = fraction * compute_remainder(*counts, is_exact=scored is joint)
            gain[rare] -= scored.parent.weight[rare] * remainder
    return gain


def count_one_sided_rows(joint: SplitCounts, margin: SplitCounts) -> Array:
    """Return the weight of each cell with an empty half, less its null expectation.

    An empty half counts by its probability, which makes a rare one count for little.
    """
    cell, total = joint.parent, margin.parent.weight
    drawn = (cell.weight - cell.compute_row_weight()) / 2  # without replacement
    excess = np.zeros(len(total))
    for own, other in (0, 1), (1, 0):
        probability = ((margin[other].weight - drawn) / (total - drawn)).clip(0, 1)
        is_empty = joint[own].weight == 0
        excess += margin[own].weight * (is_empty - probability**cell.row_count)
    return np.asarray(2 * excess * cell.weight / total)


def compute_split_variance(joint: SplitCounts, margin: SplitCounts) -> Array:
    """Return the null variance of a gain: that of chi-square(1) / 2, plus 1 / count."""
    cell = joint.parent
    is_proper = np.minimum(margin.lower.weight, margin.upper.weight) > 0
    variance = _compute_free_fraction(cell, margin.parent) * is_proper
    variance *= 0.5 + 1 / cell.row_count
    return variance * cell.compute_row_weight() ** 2 if cell.is_weighted else variance


def _compute_free_fraction(part: CellCounts, total: CellCounts) -> Array:
    """Return the finite population correction of the variance of ``part``.

    With equal weights it is 1 - f, where f is the part's fraction of ``total``. Rows
    that are lighter than the others are compared with a noisier total.
    """
    fraction: Array = part.weight / total.weight
    if total.is_weighted:
        ratio = total.compute_row_weight() / part.compute_row_weight().clip(min=1e-100)
        fraction *= 2 - ratio**2
    complement: Array = 1 - fraction
    return complement.clip(min=0)


def compute_cell_gain(
    cells: OccupiedCells, *, is_held_out: bool = False
) -> tuple[Array, Array]:
    """Return each cell's term of the MI of a table, and of its null variance.

    The bias of rows that may be alone is subtracted from those that are, so it vanishes
    where dependence concentrates the rows in few cells. The arrays of ``cells`` may be
    any that broadcast.
    """
    _, weight, joint, x, y, total = cells
    # A held-out row has no weight of its own among the counts.
    own, average = (None, None) if is_held_out else (joint, total)
    log_ratio = joint.compute_log_weight() - x.compute_log_weight(own)
    log_ratio += total.compute_log_weight(own) - y.compute_log_weight(own)
    counts = [c.count_equivalent_rows(own) for c in (x, y, total)]
    # A level with one row carries no information about the other variable.
    is_repeated = np.minimum(*(c.count_equivalent_rows(average) for c in (x, y))) > 1.5
    weight = weight if is_repeated.all() else weight * is_repeated
    if ((joint.row_count < 1.5) & (weight > 0)).any():
        repeated = cells._replace(weight=weight)
        position, biases = _compute_singleton_biases(repeated, counts, is_held_out)
        log_ratio[position] -= biases
    row_variance = _compute_row_variance(cells, *counts)
    if joint.is_weighted:
        row_variance *= joint.compute_row_weight()
    weight = weight.astype(float, copy=False)
    return weight * log_ratio, weight * row_variance


def _take_broadcast(array: Array, position: tuple[Array, ...]) -> Array:
    """Index ``array`` as if it had been broadcast to the shape of ``position``."""
    axes = zip(position[-array.ndim :], array.shape, strict=True)
    return np.asarray(array[*(index * (size > 1) for index, size in axes)])


def _compute_singleton_biases(
    cells: OccupiedCells, counts: list[Array], is_held_out: bool
) -> tuple[tuple[Array, ...], Array]:
    """Return the positions of the small cells, and the bias of each one's rows.

    ``counts`` are those of x, y and the table, in units of each cell's row weight.
    """
    index, weight, joint, x, y, total = cells
    position = np.nonzero((joint.row_count < MAX_SMALL_COUNT) & (joint.row_count > 0))
    is_varying = np.maximum(x.weight, y.weight) < total.weight
    fields = index, weight, joint.row_count, *counts
    small = SmallCells(*(_take_broadcast(field, position) for field in fields))
    if is_held_out:
        biases = compute_singleton_bias(small.x, small.y, small.total, 0.0)
        biases *= small.joint < 1.5
    else:
        terms = compute_empty_weight(weight, x.weight, y.weight, total.weight)
        if terms.ndim > 1:
            terms = sum_cells(terms)
        biases = estimate_singleton_biases(small, np.bincount(index, terms))
    return position, biases * _take_broadcast(is_varying, position)


def compute_cell_variance(cells: OccupiedCells) -> Array:
    """Return the variance terms of ``compute_cell_gain``, for unweighted cells."""
    counts = cells.x.row_count, cells.y.row_count, cells.total.row_count
    is_repeated = np.minimum(*counts[:2]) > 1.5
    return np.asarray(
        cells.weight * is_repeated * _compute_row_variance(cells, *counts)
    )


def _compute_row_variance(
    cells: OccupiedCells, x_count: Array, y_count: Array, row_count: Array
) -> Array:
    # A cell with a large expected count adds 1/2, as in a chi-square statistic.
    expected = x_count * y_count / np.maximum(row_count, 1)
    rarer_count = np.minimum(x_count, y_count).clip(min=1)
    excess = CONFIG.sparse_variance_excess
    variance: Array = 0.5 / (expected + 1) * (1 + excess / (expected + 1))
    # A level of 2 or 3 rows varies more if the other level is a large part of the rows.
    larger_fraction = np.maximum(x_count, y_count) / np.maximum(row_count, 1)
    variance *= 1 + excess / (rarer_count - larger_fraction).clip(min=1)
    x_free, y_free = (
        _compute_free_fraction(c, cells.total) for c in (cells.x, cells.y)
    )
    return np.asarray(variance * (x_free * y_free))


def compute_shannon_g(ratio: Array) -> Array:
    return np.asarray(xlogy(ratio, ratio))


def differentiate_g(g: DivergenceFunction, ratio: Array) -> Array:
    difference = g(ratio * 1.001) - g(ratio * 0.999)
    return np.asarray(difference / (0.002 * ratio.clip(min=1e-300)))


def compute_curvature(g: DivergenceFunction, ratio: Array) -> Array:
    """Return u g''(u) at u = ``ratio``: the effect of noise relative to Shannon's g."""
    step = 0.01  # of the finite difference, relative to ``ratio``
    difference = g(ratio * (1 + step)) - 2 * g(ratio) + g(ratio * (1 - step))
    return np.asarray(difference / (step**2 * ratio))


def compute_plug_in_gain(
    g: DivergenceFunction, joint: SplitCounts, margin: SplitCounts, fraction: Array
) -> Array:
    """Return each split's gain in the sum of expected weight times g(density ratio).

    ``fraction`` is the probability of the cell's range in the other variable.
    """
    terms = []
    for cell, marginal in zip(joint, margin, strict=True):
        expected = marginal.weight * fraction
        divisor: Array = np.where(expected > 0, expected, 1)
        ratio: Array = cell.weight / divisor
        terms.append(expected * g(ratio))
    return np.asarray(terms[0] + terms[1] - terms[2])


def compute_density_ratio(cells: OccupiedCells) -> Array:
    conditional = cells.joint.weight / cells.x.weight
    inverse_marginal: Array = cells.total.weight / cells.y.weight
    return np.asarray(conditional * inverse_marginal)


def compute_plug_in_sum(g: DivergenceFunction, cells: OccupiedCells) -> float:
    """Return EDGE's base estimate for one table. Empty cells contribute g(0)."""
    ratio = compute_density_ratio(cells)
    expected = cells.joint.weight / cells.total.weight / ratio
    return float(expected @ g(ratio) + g(np.zeros(1))[0] * (1 - expected.sum()))
