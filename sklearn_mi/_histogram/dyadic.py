"""Histograms whose cells are halved recursively, along one feature at a time.

A histogram starts as one cell. By the chain rule, its MI is the sum over all splits of
the MI that each adds. A cell with too few rows is not split, so the bandwidth adapts to
the density. "Variable" 0 is X and 1 is Y; each may have several features.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._data.weights import WeightMoments, count_effective_rows
from .._typing import Array
from .binning import BinnedFeature, make_schedule
from .counts import CellCounts, CumulativeCounts, SplitCounts, interleave_bits
from .regressions import count_observations

MIN_CELL_SIZE = 4  # the fewest rows that fill a 2 x 2 table

# Cells are the columns of one integer array, which is faster to filter than six arrays.
# Its rows are the positions in the joint counts, the typical count at the cell's level,
# and the first key in the joint counts, in X's marginal counts and in Y's.
_START, _STOP, _TYPICAL_COUNT, _KEY, _MARGINAL_KEY = range(5)


class CellSplits(NamedTuple):
    """``cells``, of shape (6, splits), that are halved along a feature of ``variable``.

    ``middle`` is the position between the halves, and ``level`` the depth of the cell.
    """

    variable: int
    cells: Array
    middle: Array
    level: Array

    def select_splits(self, mask: Array) -> CellSplits:
        cells = self.cells.compress(mask, axis=1)
        return CellSplits(self.variable, cells, self.middle[mask], self.level[mask])


class OccupiedCells(NamedTuple):
    """For each cell of a table: the ``weight`` of the scored rows, and four counts."""

    histogram_index: Array
    weight: Array
    joint: CellCounts
    x: CellCounts
    y: CellCounts
    total: CellCounts


class DyadicHistogram:
    """The counts of all dyadic cells over the features ``x`` and ``y``.

    It holds many histograms at once. By default there is one for each column of the
    features. With ``histogram_index``, of shape (rows,), the features have one column
    and each row belongs to one of ``histogram_count`` histograms.
    """

    def __init__(
        self,
        x: list[BinnedFeature],
        y: list[BinnedFeature],
        weights: WeightMoments | None = None,
        histogram_index: Array | None = None,
        histogram_count: int = 1,
    ):
        features, self._weights = x + y, weights
        self.limits_counts = True  # see ``_count_rows``
        schedule = make_schedule(features)
        is_by_column = histogram_index is None
        if histogram_index is None:
            histogram_count = max(len(feature.codes) for feature in features)
            histogram_index = np.arange(histogram_count)[:, None]
        self.histogram_count, self.depth = histogram_count, len(schedule)
        self.n_ordered = sum(not feature.is_discrete for feature in features)
        self.discrete_depth = sum(f.bits for f in features if f.is_discrete)
        # For each level: the variable that it splits, and each one's bits below it.
        self._variables = [int(index >= len(x)) for index in schedule]
        is_split = np.equal([[0], [1]], self._variables)
        self._remaining_bits = is_split.sum(axis=1)[:, None] - is_split.cumsum(axis=1)

        def count_keys(steps: list[int], count: int) -> CumulativeCounts:
            index = histogram_index[:count] if is_by_column else histogram_index
            keys = interleave_bits(features, steps, index, count)
            tiled = weights.tile_rows(count) if weights and is_by_column else weights
            return CumulativeCounts(keys, count << len(steps), tiled)

        self.joint = count_keys(schedule, histogram_count)
        if len(features) == 2:
            features = [feature.select_marginal_columns() for feature in features]
        self._margins, marginal_keys = [], []
        for variable, own in enumerate((features[: len(x)], features[len(x) :])):
            steps = np.compress(is_split[variable], schedule).tolist()
            # The histograms share the marginal counts of a broadcast variable.
            count = max(len(f.codes) for f in own) if is_by_column else histogram_count
            self._margins.append(count_keys(steps, count))
            marginal_keys.append(np.arange(histogram_count) % count << len(steps))
        key = np.arange(histogram_count) << self.depth
        start = self.joint.find_start(key)
        stop = self.joint.find_stop(key + (1 << self.depth) - 1)
        self._roots = np.array([start, stop, np.zeros_like(key), key, *marginal_keys])
        self.totals = self.joint.count_between(start, stop)

    def find_splits(
        self, histograms: Array, min_size: float, added_rows: int = 0
    ) -> list[CellSplits]:
        """Return the splits of the cells of at least ``min_size`` rows, by variable.

        ``histograms`` is a mask or indices. A cell's size is its count plus
        ``added_rows``, or the typical count at its level if that is larger, so that a
        rare class is split as finely as a common one.
        """
        cells = self._roots[:, histograms]
        found: list[list[CellSplits]] = [[], []]
        for level, variable in enumerate(self._variables):
            count = self._count_rows(cells, added_rows)
            is_large = count >= MIN_CELL_SIZE
            if level == self.discrete_depth:
                # The mean, over a histogram's rows, of the count of the row's cell.
                index = cells[_KEY] >> self.depth
                totals = np.bincount(index, count).clip(min=1)
                cells[_TYPICAL_COUNT] = (np.bincount(index, count**2) / totals)[index]
            if level >= self.discrete_depth and min_size > MIN_CELL_SIZE:
                sizes: Array = np.maximum(count, cells[_TYPICAL_COUNT])
                is_large &= sizes >= min_size
            cells = cells.compress(is_large, axis=1)
            if not cells.size:
                break
            upper_key = cells[_KEY] + (1 << (self.depth - 1 - level))
            middle = self.joint.find_start(upper_key)
            # A split adds no MI until the other variable has been split too.
            if 1 - variable in self._variables[:level]:
                levels = np.full(len(middle), level)
                found[variable].append(CellSplits(variable, cells, middle, levels))
            # Replace each cell by its lower half (even) and its upper half (odd).
            cells = cells.repeat(2, axis=1)
            cells[_STOP, ::2] = cells[_START, 1::2] = middle
            cells[_KEY, 1::2] = upper_key
            half_width = 1 << self._remaining_bits[variable, level]
            cells[_MARGINAL_KEY + variable, 1::2] += half_width
            cells[_TYPICAL_COUNT] >>= 1
        return [_concatenate_splits(splits) for splits in found if splits]

    def _count_rows(self, cells: Array, added_rows: int) -> Array:
        """Return the effective number of rows in each cell, plus ``added_rows``.

        A cell of many light rows may lack the few heavy ones that should carry much of
        its weight, which its own effective size cannot show. So it counts for at most
        its fraction of the histogram's effective size. Held-out rows need the same
        limit, so that each split has the scale that it had in the fit.
        """
        counts = self.joint.count_between(cells[_START], cells[_STOP])
        if not (counts.is_weighted and self.limits_counts):
            return counts.row_count + added_rows
        totals = self.totals.select_cells(cells[_KEY] >> self.depth)
        limit = counts.count_equivalent_rows(totals)
        return np.asarray(np.minimum(counts.row_count, limit) + added_rows)

    def measure_weight_inequality(self) -> float:
        """Return the fraction of the observations that unequal importance costs."""
        if self._weights is None or not self.totals.is_weighted:
            return 0.0
        counts = count_observations(self._weights)
        assert counts is not None
        return 1 - count_effective_rows(*self._weights) / float(counts.sum())

    def compute_sizes(self, splits: CellSplits, added_rows: int) -> Array:
        """Return the size of each split cell, as ``find_splits`` defines it."""
        typical = splits.cells[_TYPICAL_COUNT]
        if splits.level[0] < self.discrete_depth:
            # A discrete split has no bandwidth, so it belongs to the coarsest scale.
            total = self.totals.row_count[self.get_histogram_index(splits)]
            typical = np.where(splits.level < self.discrete_depth, total, typical)
        count = self._count_rows(splits.cells, added_rows)
        return np.asarray(np.maximum(count, typical))

    def get_occupied_cells(
        self, held_out: DyadicHistogram | None = None
    ) -> OccupiedCells:
        """Count the cells of a table that these rows, or ``held_out``, occupy."""
        scored = (held_out or self).joint
        keys, start, stop = scored.locate_occupied_keys()
        cells = self.count_table_cells(keys)
        if held_out is None:
            return cells
        return cells._replace(weight=scored.count_between(start, stop).weight)

    def count_table_cells(self, keys: Array) -> OccupiedCells:
        """Count the cells of a table that have these ``keys``, even if empty."""
        index, x_bits = keys >> self.depth, self._variables.count(0)
        # Discrete features are not interleaved: all of Y's bits precede X's.
        codes = keys & (2**x_bits - 1), (keys & (2**self.depth - 1)) >> x_bits
        x, y = (
            margin.count_cells(self._roots[_MARGINAL_KEY + k].take(index) + codes[k])
            for k, margin in enumerate(self._margins)
        )
        joint = self.joint.count_cells(keys)
        total = self.totals.select_cells(index)
        return OccupiedCells(index, joint.weight, joint, x, y, total)

    def get_histogram_index(self, splits: CellSplits) -> Array:
        return np.asarray(splits.cells[_KEY] >> self.depth)

    def count_splits(self, splits: CellSplits) -> SplitCounts:
        start, stop = splits.cells[_START], splits.cells[_STOP]
        return self.joint.count_halves(start, splits.middle, stop)

    def count_held_out_splits(self, splits: CellSplits) -> SplitCounts:
        """Count these rows in the ``splits`` of a histogram with the same bins."""
        half_width = 1 << self.depth - 1 - splits.level
        return self.joint.split_cells(splits.cells[_KEY], half_width)

    def count_marginal_splits(self, splits: CellSplits) -> SplitCounts:
        """Count each cell's range in the variable that is split, over all the rows."""
        first_key = splits.cells[_MARGINAL_KEY + splits.variable]
        half_width = 1 << self._remaining_bits[splits.variable].take(splits.level)
        return self._margins[splits.variable].split_cells(first_key, half_width)

    def compute_final_fraction(self, splits: CellSplits, joint: SplitCounts) -> Array:
        """Return the fraction of each split's gain that finer cells do not continue."""
        if self.n_ordered == 1:
            # A small class stays in one cell for many levels, which all have scale 0.
            # Their gains locate the class, and only the later ones resolve its edges.
            heavier = np.maximum(joint.lower.weight, joint.upper.weight)
            return np.asarray(heavier > (1 - 1e-9) * self._sum_other_weight(splits))
        is_last = self._find_last_splits(splits, joint)
        return np.where(is_last, 1, self._compute_tied_fraction(splits, joint))

    def _find_last_splits(self, splits: CellSplits, joint: SplitCounts) -> Array:
        """Return a mask of the splits whose heavier half spans one marginal key."""
        half_width = 1 << self._remaining_bits[splits.variable].take(splits.level)
        first_key = splits.cells[_MARGINAL_KEY + splits.variable]
        first_key = first_key + half_width * (joint.upper.weight > joint.lower.weight)
        keys = self._margins[splits.variable].list_occupied_keys().ravel()
        start, stop = keys.searchsorted([first_key, first_key + half_width])
        return np.asarray(stop - start == 1)

    def _compute_tied_fraction(self, splits: CellSplits, joint: SplitCounts) -> Array:
        """Return the fraction of each cell's weight that is at ``_find_tied_keys``."""
        keys, weight = self._find_tied_keys(self.get_histogram_index(splits))
        if not keys.size:
            return np.zeros(len(splits.level))
        first_key = splits.cells[_KEY]
        ends = first_key, first_key + (1 << self.depth - splits.level)
        sums = np.cumulative_sum(weight, include_initial=True)
        start, stop = sums[keys.ravel().searchsorted(ends)]
        return np.asarray((stop - start) / joint.parent.weight)

    def _find_tied_keys(self, histograms: Array) -> tuple[Array, Array]:
        """Return the keys whose rows only ties keep together, and their weights."""
        keys, start, stop = self._occupied_keys
        is_listed = np.zeros(self.histogram_count, dtype=bool)
        is_listed[histograms] = True
        mask = is_listed.take(keys >> self.depth)
        weight, row_count = self.joint.count_between(start[mask], stop[mask])
        is_tied = row_count >= MIN_CELL_SIZE
        return keys[mask][is_tied], weight[is_tied]

    @cached_property
    def _occupied_keys(self) -> tuple[Array, Array, Array]:
        return self.joint.locate_occupied_keys()

    def compute_other_fraction(self, splits: CellSplits) -> Array:
        """Return the probability of each cell's range in the other variable."""
        total = self.totals.weight[self.get_histogram_index(splits)]
        return np.asarray(self._sum_other_weight(splits) / total)

    def _sum_other_weight(self, splits: CellSplits) -> Array:
        other = 1 - splits.variable
        first_key = splits.cells[_MARGINAL_KEY + other]
        width = 1 << self._remaining_bits[other].take(splits.level)
        return self._margins[other].count_cells(first_key, width).weight


def _concatenate_splits(splits: list[CellSplits]) -> CellSplits:
    variables, *fields = zip(*splits, strict=True)
    return CellSplits(variables[0], *(np.concatenate(f, axis=-1) for f in fields))
