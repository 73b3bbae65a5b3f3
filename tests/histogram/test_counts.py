"""The binning and the counting kernel, against brute-force counts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, hypergeom
from sklearn.metrics import mutual_info_score

from sklearn_mi._data.weights import WeightMoments
from sklearn_mi._histogram.binning import (
    BinnedFeature,
    FeaturePairs,
    bin_by_edges,
    bin_columns,
    find_bin_edges,
)
from sklearn_mi._histogram.contingency import run_g_test
from sklearn_mi._histogram.contrasts import compute_chi_squares, compute_haar_contrasts
from sklearn_mi._histogram.counts import (
    CellCounts,
    CumulativeCounts,
    SplitCounts,
    interleave_bits,
    sum_by_code,
)
from sklearn_mi._histogram.dyadic import DyadicHistogram
from sklearn_mi._histogram.gains import (
    compute_plug_in_gain,
    compute_plug_in_sum,
    compute_shannon_g,
    compute_split_gain,
)
from sklearn_mi._histogram.regressions import correlate_pairs

generators = st.integers(0, 2**32).map(np.random.default_rng)
weight_kinds = st.sampled_from([None, int, float])


def draw_weights(rng, row_count, kind):
    """Return a weight for each row, and their moments: None, counts or importance."""
    if kind is None:
        return np.ones(row_count), None
    if kind is int:
        weight = rng.integers(1, 5, row_count)
        return weight, WeightMoments(weight, weight)
    weight = rng.uniform(0.5, 1, row_count)
    return weight, WeightMoments(weight, weight**2)


def draw_dependent_codes(rng, row_count, bits):
    x = rng.integers(2**bits, size=row_count)
    return x, (x + rng.binomial(2**bits, 0.5, row_count)) % 2**bits


@given(generators, st.integers(2, 400), weight_kinds)
def test_codes_are_monotone_and_reproduced_by_their_edges(rng, row_count, kind):
    values = rng.normal(size=row_count).round(rng.integers(4))
    values[rng.random(row_count) < 0.1] = np.nan
    weight = kind and draw_weights(rng, row_count, kind)[0]
    feature = bin_columns(values[:, None], False, weight).get_feature(0)
    codes = feature.codes[0]
    assert 0 <= codes.min() <= codes.max() < 2**feature.bits
    assert (np.diff(codes[values.argsort()]) >= 0).all()
    edges = find_bin_edges(values, codes)
    np.testing.assert_array_equal(bin_by_edges(values, edges, None), codes)


def test_keys_interleave_the_leading_bits():
    x, y = (BinnedFeature(np.array([[code]]), 3, False) for code in (0b101, 0b011))
    keys = interleave_bits([x, y], [1, 0, 1, 0, 0], np.array([[2]]), 3)
    assert keys.tolist() == [0b10_01101]


@given(generators, st.sampled_from([16, 4096]), weight_kinds)
def test_range_counts_match_brute_force(rng, key_count, kind):
    """16 keys use the dense table, and 4,096 the sorted keys."""
    keys = rng.integers(key_count, size=200)
    weight, moments = draw_weights(rng, len(keys), kind)
    counts = CumulativeCounts(keys.copy(), key_count, moments)
    start, last = np.sort(rng.integers(key_count, size=(2, 20)), axis=0)
    is_inside = (start[:, None] <= keys) & (keys <= last[:, None])
    cells, expected = counts.count_cells(start, last - start + 1), is_inside @ weight
    np.testing.assert_allclose(cells.weight, expected, atol=1e-9)
    if kind is float:  # Kish's effective size
        expected = expected**2 / (is_inside @ weight**2).clip(min=1e-300)
    np.testing.assert_allclose(cells.row_count, expected, atol=1e-5)
    np.testing.assert_array_equal(counts.list_occupied_keys(), np.unique(keys))


@pytest.mark.parametrize("shape", [(1, 50), (3, 50), (5, 20_000)])
def test_sums_by_code_match_bincount(shape):
    rng = np.random.default_rng(0)
    codes, values = rng.integers(32, size=shape), rng.random(shape[1])
    expected = [np.bincount(column >> 2, values, 8) for column in codes]
    sums = sum_by_code(BinnedFeature(codes, 5, False), 3, values)
    np.testing.assert_allclose(sums, expected)


@given(generators, st.integers(1, 5), weight_kinds)
def test_plug_in_sum_of_a_table_is_mutual_info_score(rng, bits, kind):
    x, y = draw_dependent_codes(rng, 300, bits)
    weight, moments = draw_weights(rng, 300, kind and int)
    features = ([BinnedFeature(codes[None], bits, True)] for codes in (x, y))
    cells = DyadicHistogram(*features, moments).get_occupied_cells()
    expected = mutual_info_score(*(np.repeat(c, weight.astype(int)) for c in (x, y)))
    assert compute_plug_in_sum(compute_shannon_g, cells) == pytest.approx(expected)


@given(generators, st.integers(1, 3), st.booleans(), st.integers(-2, 2))
def test_split_gains_sum_to_mutual_info_score(rng, bits, is_discrete, split_offset):
    """This is the chain rule. Every row is repeated, so that no cell stops early."""
    x, y = np.repeat(draw_dependent_codes(rng, 100, bits), 4, axis=1)
    histogram = DyadicHistogram(
        [BinnedFeature(x[None], bits, False, split_offset)],
        [BinnedFeature(y[None], bits, is_discrete)],
    )
    total = sum(
        compute_plug_in_gain(
            compute_shannon_g,
            histogram.count_splits(splits),
            histogram.count_marginal_splits(splits),
            histogram.compute_other_fraction(splits),
        ).sum()
        for splits in histogram.find_splits(np.array([0]), 4)
    )
    assert total / len(x) == pytest.approx(mutual_info_score(x, y))


@pytest.mark.parametrize(
    ("total", "half", "count"),
    [(100, 50, 4), (100, 10, 8), (1000, 20, 30), (64, 32, 32)],
)
def test_split_gain_has_mean_zero_under_independence(total, half, count):
    """The uncorrected gain has a mean near 0.5."""

    def make_counts(lower, parent):
        parts = np.broadcast_arrays(lower, parent - lower, parent, lower_counts)[:3]
        return SplitCounts(*(CellCounts(part, part) for part in parts))

    lower_counts = np.arange(min(count, half) + 1)
    joint = make_counts(lower_counts, count)
    gains = compute_split_gain(joint, make_counts(half, total), joint)
    assert abs(gains @ hypergeom.pmf(lower_counts, total, half, count)) < 0.02


def test_tests_match_scipy_at_large_counts():
    x, y = np.random.default_rng(0).integers(4, size=(2, 20_000))
    features = [BinnedFeature(codes[None], 2, True) for codes in (x, y)]
    table = np.bincount(4 * x + y).reshape(4, 4)
    expected = chi2_contingency(table, lambda_="log-likelihood").pvalue
    assert run_g_test(*features).compute_pvalue() == pytest.approx(expected, abs=0.01)
    contrasts = (compute_haar_contrasts([feature], 3) for feature in features)
    expected = chi2_contingency(table).statistic
    assert compute_chi_squares(*contrasts).item() == pytest.approx(expected, rel=1e-3)


@given(generators, weight_kinds)
def test_code_correlation_matches_numpy(rng, kind):
    codes = draw_dependent_codes(rng, 100, 4)
    weight, _ = draw_weights(rng, 100, kind)
    covariance = np.cov(codes, aweights=weight)
    features = (BinnedFeature(column[None], 4, False) for column in codes)
    expected = covariance[0, 1] / np.sqrt(covariance.diagonal().prod())
    assert correlate_pairs(FeaturePairs(*features), kind and weight) == pytest.approx(
        expected
    )
