"""Dense tables and uniform grids, against direct counts and known distributions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import digamma
from scipy.stats import hypergeom

from sklearn_mi._data.weights import WeightMoments
from sklearn_mi._histogram.binning import BinnedFeature, FeaturePairs, bin_columns
from sklearn_mi._histogram.contingency import run_g_test
from sklearn_mi._histogram.grids import measure_grid_gains
from sklearn_mi._histogram.regressions import regress_pairs
from sklearn_mi._histogram.tables import count_tables
from sklearn_mi._stats.sparse_tables import compute_remainder

seeds, widths = st.integers(0, 2**32 - 1), st.integers(1, 5)
layouts = st.sampled_from(["one target", "one sorted column", "aligned"])


@given(seeds, st.integers(1, 3000), widths, widths, layouts, st.booleans())
def test_tables_equal_direct_counts(
    seed, row_count, x_bits, y_bits, layout, is_weighted
):
    rng = np.random.default_rng(seed)
    x, y = (rng.integers(2**bits, size=(11, row_count)) for bits in (x_bits, y_bits))
    x = np.sort(x[:1]) if layout == "one sorted column" else x
    y = y[:1] if layout == "one target" else y
    weight = rng.integers(1, 10**9 if is_weighted else 2, size=row_count)
    expected = np.zeros((2**y_bits, 2**x_bits, 11), dtype=int)
    np.add.at(expected, (y, x, np.arange(11)[:, None]), np.tile(weight, (11, 1)))
    features = BinnedFeature(x, x_bits, True), BinnedFeature(y, y_bits, True)
    weights = WeightMoments(weight, weight) if is_weighted else None
    np.testing.assert_array_equal(count_tables(*features, weights), expected)


@given(seeds, st.integers(5, 250))
def test_dense_and_occupied_cells_give_the_same_test(seed, row_count):
    rng = np.random.default_rng(seed)
    y = rng.geometric(0.4, (1, row_count)).clip(max=7)
    x = (y + rng.geometric([[0.9], [0.5], [0.2]], (3, row_count))) % 16
    target = BinnedFeature(y, 3, True)
    # Unused leading bits make the table too large to count densely.
    dense, occupied = (run_g_test(BinnedFeature(x, b, True), target) for b in (4, 12))
    np.testing.assert_allclose(dense, occupied, atol=1e-12)


def draw_target(kind, rng, row_count):
    values = {
        "continuous": rng.normal(size=row_count),
        "rounded": rng.normal(size=row_count).round(1),
        "binary": rng.integers(2, size=row_count),
        "imbalanced": rng.choice(3, row_count, p=[0.85, 0.1, 0.05]),
    }[kind]
    return bin_columns(values[:, None].astype(float), False).get_feature(0)


@pytest.mark.parametrize("kind", ["continuous", "rounded", "binary", "imbalanced"])
@pytest.mark.parametrize("row_count", [400, 1600, 7000])
def test_null_gains_have_mean_0_and_the_stated_variance(kind, row_count):
    rng = np.random.default_rng(0)
    y = draw_target(kind, rng, row_count)
    x = bin_columns(rng.random((row_count, 400)), False).get_feature(np.arange(400))
    gains, is_resolved = measure_grid_gains(FeaturePairs(x, y), None)
    is_counted = np.isfinite(gains.variance[0]) & (gains.variance[0] > 0)
    z_scores = gains.gain[:, is_counted] / np.sqrt(gains.variance[:, is_counted])
    np.testing.assert_allclose(z_scores.mean(axis=0), 0, atol=0.25)
    assert z_scores.std() == pytest.approx(1, abs=0.12)
    assert is_resolved.mean() > 0.95


def test_only_sharp_or_strong_dependence_is_left_unresolved():
    rng = np.random.default_rng(0)
    y, noise = rng.normal(size=(2, 10_000))
    columns = [noise, 0.5 * y + noise, 5 * y + noise, np.where(y > noise, noise, -9)]
    bins = bin_columns(np.column_stack([*columns, y]), False)
    pairs = FeaturePairs(bins.get_feature(np.arange(4)), bins.get_feature(4))
    assert measure_grid_gains(pairs, None).is_resolved.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("is_weighted", [False, True])
def test_matrix_products_equal_the_regressions_of_each_pair(is_weighted):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(900, 5))
    values[:, 1:3] += np.sin(20 * values[:, :1]) + values[:, 3:4]
    values[:, 2] = values[:, 2].round(1)
    counts = rng.integers(1, 4, size=900) if is_weighted else None
    feature = bin_columns(values, False, counts).get_feature(np.arange(5))
    pairs = FeaturePairs(feature, feature, np.indices((5, 5)).reshape(2, -1)[::-1])
    counts = counts.astype(float) if is_weighted else None
    expected = regress_pairs(pairs.select_pairs(slice(None)), counts)
    np.testing.assert_allclose(regress_pairs(pairs, counts), expected, atol=1e-4)


@pytest.mark.parametrize("counts", [(4, 1, 4), (6, 2, 9), (5, 9, 20), (6, 40, 90)])
def test_remainder_is_the_null_bias_of_the_digamma_term(counts):
    cell, half, total = counts
    others = np.arange(cell)
    mean = hypergeom.pmf(others, total - 1, half - 1, cell - 1) @ digamma(others + 1)
    expected = mean - digamma(cell) - digamma(half) + digamma(total)
    actual = compute_remainder(*np.array(counts)[:, None], is_exact=True)
    assert actual == pytest.approx([expected], abs=1e-3)
