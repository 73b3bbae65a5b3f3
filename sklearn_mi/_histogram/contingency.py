"""G-tests of independence on coarse, flat tables, for many columns at once."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc, log_ndtr

from .._data.weights import WeightMoments, count_effective_rows
from .._typing import Array
from .binning import BinnedFeature, FeaturePairs
from .config import CONFIG
from .counts import CumulativeCounts
from .dyadic import DyadicHistogram, OccupiedCells
from .gains import compute_cell_gain, compute_cell_variance
from .regressions import compute_code_moments, correlate_pairs
from .tables import (
    can_count_densely,
    count_tables,
    describe_cells,
    merge_levels,
    sum_cells,
)

# The tables of a p-value. Each costs a pass over the rows, and a little power.
_SQUARE_BITS = 1, 2, 3, 5
_MAX_SLICE_BITS = 7
_MAX_EXPECTED_BITS = 5  # of a table whose empty cells are listed too
_MIN_IDENTIFIER_LEVELS = 8


class GTestResult(NamedTuple):
    """For each table: its MI in nats, null variance and effective row count."""

    value: Array
    variance: Array
    n_rows: Array

    def subtract_nested_model(self, nested: GTestResult) -> GTestResult:
        """Return the conditional MI, given the ``nested`` result of a coarser table."""
        # Both variances are approximate, so their difference needs a positive floor.
        variance = np.maximum(self.variance - nested.variance, self.variance / 4)
        return GTestResult(self.value - nested.value, variance, self.n_rows)

    def compute_pvalue(self, design_effect: Array | float = 1.0) -> Array:
        """Use the gamma distribution of this variance: chi-square, for large counts.

        The statistic of dependent rows is divided by their largest ``design_effect``,
        which is conservative (Rao and Scott).
        """
        shape: Array = (self.variance * self.n_rows**2).clip(min=0.5)
        statistic: Array = (self.value * self.n_rows + shape).clip(min=0)
        return np.where(
            self.variance > 0, gammaincc(shape, statistic / design_effect), 1.0
        )


def run_g_test(
    x: BinnedFeature, y: BinnedFeature, weights: WeightMoments | None = None
) -> GTestResult:
    """Test each column of the discrete ``x`` against the discrete ``y``."""
    return run_nested_g_tests(x, y, [y.bits], weights)[0]


def run_nested_g_tests(
    x: BinnedFeature, y: BinnedFeature, y_bits: list[int], weights: WeightMoments | None
) -> list[GTestResult]:
    """Test against each number of leading ``y_bits``, in one pass over the rows."""
    if can_count_densely(x, y, weights):
        return run_nested_table_tests(count_tables(x, y, weights), y_bits)
    column_count, depth = len(x.codes), x.bits + y.bits
    keys = y.codes.astype(np.intp) << x.bits
    keys = keys + (np.arange(column_count)[:, None] << depth)
    keys += x.codes
    weights = weights and weights.tile_rows(column_count)
    counts = CumulativeCounts(keys.ravel(), column_count << depth, weights)
    # From here on, each occupied cell is one weighted row.
    keys, start, stop = counts.locate_occupied_keys()
    weight, row_count = cells = counts.count_between(start, stop)
    squared_weight = weight**2 / row_count if cells.is_weighted else weight
    rows = WeightMoments(weight, squared_weight), keys >> depth, column_count
    x = BinnedFeature(keys[None] & 2**x.bits - 1, x.bits, True)
    y = BinnedFeature(keys[None] >> x.bits & 2**y.bits - 1, y.bits, False)
    targets = map(y.coarsen_bins, y_bits)
    return [_test_tables(DyadicHistogram([x], [target], *rows)) for target in targets]


def run_nested_table_tests(tables: Array, y_bits: list[int]) -> list[GTestResult]:
    """Return ``run_nested_g_tests`` from the result of ``count_tables``."""
    depth = len(tables).bit_length() - 1
    return [_test_dense_tables(merge_levels(tables, 0, depth - b)) for b in y_bits]


def _test_dense_tables(tables: Array) -> GTestResult:
    cells = describe_cells(tables)
    gain, variance = (sum_cells(terms) for terms in compute_cell_gain(cells))
    if tables[..., 0].size <= 2**_MAX_EXPECTED_BITS:
        variance[:] = sum_cells(_compute_expected_variances(cells))
    row_count = np.full(len(gain), cells.total.weight.item(), dtype=float)
    return GTestResult(gain / row_count, variance / row_count**2, row_count)


def _test_tables(histogram: DyadicHistogram) -> GTestResult:
    cells, (weight, row_count) = histogram.get_occupied_cells(), histogram.totals
    gains, variances = compute_cell_gain(cells)
    index, count = cells.histogram_index, histogram.histogram_count
    gain, variance = (np.bincount(index, terms, count) for terms in (gains, variances))
    if histogram.depth <= _MAX_EXPECTED_BITS and not cells.joint.is_weighted:
        listed = histogram.count_table_cells(np.arange(count << histogram.depth))
        variance = np.bincount(
            listed.histogram_index, _compute_expected_variances(listed)
        )
    if cells.joint.is_weighted:
        # The cells of heavy rows dominate the variance, and so determine the tail.
        weighted = variances * cells.joint.compute_row_weight()
        row_weight = np.bincount(index, weighted, count) / variance.clip(min=1e-300)
        row_weight = row_weight.clip(min=weight / row_count)
        row_count = weight / row_weight
    return GTestResult(gain / weight, variance / weight / weight, row_count)


def _compute_expected_variances(cells: OccupiedCells) -> Array:
    """Return the terms of the null variance with each cell at its expected count.

    In a small table, the count of one rare cell would otherwise set the variance: an
    excess would seem less significant than an empty cell.
    """
    expected = cells.x.weight * (cells.y.weight / cells.total.weight)
    return compute_cell_variance(cells._replace(weight=expected))


def combine_codes(first: BinnedFeature, second: BinnedFeature) -> BinnedFeature:
    """Return one discrete feature whose levels are the pairs of levels of two."""
    codes = first.codes.astype(np.intp) << second.bits | second.codes
    return BinnedFeature(codes, first.bits + second.bits, True)


def compute_dependence_pvalue(
    x: BinnedFeature,
    y: BinnedFeature,
    weights: WeightMoments | None = None,
    design_effect: Array | float = 1.0,
) -> Array:
    """Return the p-value of each column of ``x`` against the one column of ``y``.

    It is the minimum over a trend test and G-tests on square cells and on thin slices
    of either feature, with Sidak's correction for their number.
    """
    row_count = round(count_effective_rows(*weights)) if weights else y.codes.shape[1]
    table_bits = max(3, (row_count // CONFIG.rows_per_cell).bit_length() - 1)
    shapes = [(bits, bits) for bits in _SQUARE_BITS if 2 * bits <= table_bits + 1]
    if (slice_bits := min(table_bits - 1, _MAX_SLICE_BITS)) > 3:
        shapes += [(slice_bits, 1), (1, slice_bits)]
    # A discrete feature is never coarsened, so some shapes coincide.
    distinct = {(a * (not x.is_discrete), b * (not y.is_discrete)) for a, b in shapes}
    pvalues = [
        run_g_test(x.coarsen_bins(a), y.coarsen_bins(b), weights).compute_pvalue(
            design_effect
        )
        for a, b in distinct
    ]
    if not (x.is_discrete and y.is_discrete):
        pvalues.append(_compute_trend_pvalue(x, y, weights, design_effect))
    minimum = np.min(pvalues, axis=0).clip(max=1 - 1e-16)
    return np.asarray(-np.expm1(len(pvalues) * np.log1p(-minimum)))


def may_show_trend(pairs: FeaturePairs, is_weighted: bool) -> Array:
    """Return a mask of the pairs of columns whose correlation of codes is evidence.

    Labels are numbered by frequency, which merged duplicates link to the weights. Those
    of an identifier are equally rare, so their codes follow their spelling.
    """
    mask, row_count = np.ones(1, dtype=bool), pairs.x.codes.shape[1]
    limit = 2 if is_weighted else max(row_count // 2, _MIN_IDENTIFIER_LEVELS)
    for k, feature in enumerate(pairs[:2]):
        if feature.is_discrete and 2**feature.bits > limit:
            is_valid = feature.codes.max(axis=1) < limit
            mask = mask & (
                is_valid if pairs.columns is None else is_valid[pairs.columns[k]]
            )
    return mask


def _compute_trend_pvalue(
    x: BinnedFeature,
    y: BinnedFeature,
    weights: WeightMoments | None,
    design_effect: Array | float,
) -> Array:
    """Test the correlation of the codes, the most powerful test of a weak trend."""
    weight, squared_weight = weights or np.ones((2, y.codes.shape[1]))
    fractions = weight / weight.sum()
    row_count = count_effective_rows(weight, squared_weight)
    # Under independence, the moments of the product of the two standardized codes.
    squares, skewness, kurtosis = [], 1.0, 1.0
    for feature in (x, y):
        mean, variance = compute_code_moments(feature, weight)
        codes = feature.select_marginal_columns().codes
        standardized = (codes - mean[:, None]) / np.sqrt(variance)[:, None]
        squares.append(standardized**2)
        skewness = skewness * ((squares[-1] * standardized) @ fractions)
        kurtosis = kurtosis * (squares[-1] ** 2 @ fractions)
    correlation = np.abs(correlate_pairs(FeaturePairs(x, y), weight))
    z = correlation * np.sqrt(row_count)
    if weights:
        # Weights that depend on a column need the sandwich estimate of variance.
        stderr = np.sqrt(squares[0] @ (squares[1][0] * squared_weight)) / weight.sum()
        z = np.minimum(z, correlation / stderr.clip(min=1e-300))
    z = z * may_show_trend(FeaturePairs(x, y), bool(weights)) / np.sqrt(design_effect)
    # Cramer's series: rare values in both features make the tails heavier than normal.
    log_factor = z**3 * np.abs(skewness) / (6 * np.sqrt(row_count))
    log_factor += z**4 * np.maximum(kurtosis - 3, 0) / (24 * row_count)
    log_pvalue = np.log(2) + log_ndtr(-z) + log_factor
    return np.asarray(np.exp(log_pvalue.clip(max=0)))
