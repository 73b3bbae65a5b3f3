"""The shrinkage across scales, and the invariants of the scores of pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from sklearn_mi import EDGE
from sklearn_mi._histogram.binning import BinnedFeature, FeaturePairs, bin_columns
from sklearn_mi._histogram.multiscale import SCALE_COUNT, ScaleGains, shrink_scale_gains
from sklearn_mi._histogram.pairs import HistogramOptions, score_pairs, should_swap_pair
from sklearn_mi.feature_selection import mutual_info_regression

OPTIONS = HistogramOptions(np.array([[[0, 0], [0, 0]], [[0.1, 0.3], [0.4, 0.2]]]))
generators = st.integers(0, 2**32).map(np.random.default_rng)


def draw_columns(rng, row_count):
    """Return a latent variable and columns of every kind and strength of dependence."""
    latent, noise = rng.normal(size=(2, row_count))
    related = [latent + scale * noise for scale in (0.02, 0.1, 1, 5)]
    return np.column_stack(
        [latent, *related, np.sin(9 * latent), related[2].round(1), related[2] > 0]
    )


def score_columns(values, x_columns, y_columns):
    bins = bin_columns(values, False)
    pairs = FeaturePairs(bins.get_feature(x_columns), bins.get_feature(y_columns))
    return score_pairs(pairs, OPTIONS)


@given(generators, st.integers(2, 600), st.integers(0, 7), st.integers(0, 7))
def test_score_is_invariant_to_orientation_and_row_order(rng, row_count, i, j):
    values = draw_columns(rng, row_count)
    forward = score_columns(values, i, j)
    backward = score_columns(rng.permutation(values), j, i)
    assert forward.estimate.value == pytest.approx(backward.estimate.value, abs=1e-12)
    assert forward.resolution_offset == -backward.resolution_offset


@pytest.mark.parametrize("row_count", [300, 8000])
def test_a_batch_scores_as_its_single_pairs(row_count):
    """A small batch exchanges the codes of its pairs, and a large one is divided."""
    values, indices = draw_columns(np.random.default_rng(0), row_count), np.arange(7)
    expected = [score_columns(values, j, 0).estimate.value[0] for j in indices]
    batch = score_columns(values, indices, 0)
    np.testing.assert_allclose(batch.estimate.value, expected, atol=1e-12)


def test_orientation_is_antisymmetric_even_when_the_moments_tie():
    codes = np.random.default_rng(0).integers(3, size=(2, 500, 4))
    x, y = (BinnedFeature(array, 2, False) for array in codes)
    is_symmetric = np.all(
        np.sort(4 * x.codes + y.codes) == np.sort(4 * y.codes + x.codes), axis=1
    )
    differs = should_swap_pair(x, y) != should_swap_pair(y, x)
    np.testing.assert_array_equal(differs, ~is_symmetric)


@pytest.mark.parametrize("level_count", [None, 3, 40, 150])
def test_column_scores_equal_joint_estimates(level_count):
    """With levels, the entropy of the first column bounds its MI with the target."""
    values = draw_columns(np.random.default_rng(0), 600)
    y = values[:, 0].copy()
    if level_count:
        values[:, 0] = y.argsort().argsort() * level_count // len(y)
    else:
        values = values[:, 1:]
    expected = [EDGE().fit(column[:, None], y).mi_ for column in values.T]
    np.testing.assert_allclose(mutual_info_regression(values, y), expected, atol=1e-9)


def shrink_gains(gains, stderr):
    padded = np.pad([gains], [(0, 0), (0, SCALE_COUNT - len(gains))])
    variance = np.full_like(padded, stderr**2)
    return shrink_scale_gains(ScaleGains(padded, variance, *np.zeros((2, 1, 1))), 2)


def test_insignificant_gains_shrink_to_zero():
    assert shrink_gains([0.02, -0.01, 0.025], stderr=0.01).value == 0


def test_exact_gains_are_summed_and_extrapolated():
    """The geometric series of ratio 1/3 continues 0.01 with a sum of 0.005."""
    assert shrink_gains([0.01, 0.03, 0.09], stderr=0).value == pytest.approx(0.135)


def test_gains_are_not_extrapolated_past_the_resolution_of_ties():
    rng = np.random.default_rng(0)
    first, other = rng.integers(50, size=(2, 8, 1000))
    second = np.where(rng.random(first.shape) < 0.6, first, other)
    truth = np.log(50) - entropy([0.608] + [0.008] * 49)
    scores = [
        mutual_info_regression(x[:, None], y)
        for x, y in zip(first, second, strict=True)
    ]
    assert np.mean(scores) == pytest.approx(truth, abs=0.15)


def test_sharp_edges_are_extrapolated():
    rng = np.random.default_rng(0)
    y = rng.random(2000)
    X = np.floor(10 * y[:, None]) + rng.random((2000, 8))
    assert mutual_info_regression(X, y).mean() == pytest.approx(np.log(10), abs=0.05)


def test_untied_columns_against_a_tied_target_equal_their_own_scores():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=200)
    X, y = latent[:, None] + rng.normal(size=(200, 12)), latent.round(1)
    expected = [mutual_info_regression(X[:, [j]], y)[0] for j in range(12)]
    np.testing.assert_allclose(mutual_info_regression(X, y), expected)


def test_checkerboard_as_fine_as_the_cells_is_found():
    rng = np.random.default_rng(0)
    x, noise = rng.random((2, 300, 40))
    y = 2 * rng.integers(3, size=x.shape) + np.floor(6 * x) % 2 + noise
    x, y = (bin_columns(v, False).get_feature(np.arange(40)) for v in (x, y))
    options = HistogramOptions(np.zeros((1, 2, 2)))
    scores = score_pairs(FeaturePairs(x, y), options).get_scores()
    assert np.count_nonzero(scores < 0.1) <= 1  # the MI is ln 2
