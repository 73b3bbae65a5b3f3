"""KSG against reference implementations, and its column scorer against its fit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_regression

from sklearn_mi import KSG
from sklearn_mi._data.table import Table
from sklearn_mi._histogram.binning import SortedColumns
from sklearn_mi._ksg.columns import compute_column_terms
from sklearn_mi._ksg.neighbors import compute_neighbor_terms, compute_pair_terms
from sklearn_mi._stats.levels import Levels
from sklearn_mi.datasets import make_gaussian, make_shifted_classes, make_sine

ROW_COUNT = 2000
rng = np.random.default_rng(0)
x, z = rng.normal(size=(2, ROW_COUNT))
y = 0.8 * x + 0.6 * z
coin, uniform = rng.integers(2, size=ROW_COUNT), rng.random(ROW_COUNT)
TARGETS = {
    "continuous": y,
    "rounded": y.round(),
    "coin": pd.Categorical(coin),
    "classes": pd.Categorical(y.round()),
    "rare classes": pd.Categorical(y.round(2)),
}


@pytest.mark.parametrize("k", [1, 3, 10])
def test_ksg_without_ranks_is_scikit_learns(k):
    expected = mutual_info_regression(x[:, None], y, n_neighbors=k, random_state=0)
    fitted = KSG(n_neighbors=k, rank=False).fit(x[:, None], y)
    assert fitted.mi_ == pytest.approx(expected[0], abs=1e-4)


def test_ksg_matches_brute_force_in_many_columns():
    X, Y, _ = make_gaussian(300, n_features=3, random_state=0)
    dx, dy = (cdist(a / a.std(0), a / a.std(0), "chebyshev") for a in (X, Y))
    radius = np.sort(np.maximum(dx, dy))[:, 4:5]
    inside = digamma((dx < radius).sum(1)) + digamma((dy < radius).sum(1))
    expected = digamma(4) + digamma(300) - inside.mean()
    assert KSG(n_neighbors=4, rank=False).fit(X, Y).mi_ == pytest.approx(expected)


@given(
    seed=st.integers(0, 99),
    n=st.sampled_from([7, 40, 300, 900]),
    k=st.integers(1, 6),
    noise=st.sampled_from([0, 0.01, 0.3, 100]),
    decimals=st.sampled_from([1, 9]),
)
def test_strips_and_all_pairs_find_what_the_tree_finds(seed, n, k, noise, decimals):
    a, b = np.random.default_rng(seed).standard_cauchy((2, n))
    levels = (
        Levels(a.round(decimals)),
        Levels((a + noise * b).round(decimals + seed % 2)),
    )
    a, b = (column.doubled_ranks[:, None].astype(float) for column in levels)
    by_tree = np.sort(compute_neighbor_terms(a - 4 * n, b, k))  # no longer ranks
    for terms in compute_neighbor_terms(a, b, k), compute_pair_terms(*levels, k):
        np.testing.assert_allclose(np.sort(terms), by_tree, atol=1e-12)


@pytest.mark.parametrize("make", [make_sine, make_shifted_classes])
def test_ksg_on_other_distributions(make):
    X, Y, truth = make(4000, random_state=0)
    assert KSG().fit(X, Y).mi_ == pytest.approx(truth, abs=0.05)


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("target_name", TARGETS)
def test_column_scores_equal_single_fits(k, target_name):
    target, incomplete = TARGETS[target_name], np.where(uniform < 0.2, np.nan, x)
    # The last ordinal columns reach the entropy of a target, or their own.
    ordinal = [x, x.round(1), incomplete, 0 * x, coin + uniform, y > 1, y.round()]
    X = np.column_stack([*ordinal, coin, z.round()])
    is_nominal = np.arange(X.shape[1]) >= len(ordinal)
    estimator = KSG(n_neighbors=k, discrete_features=is_nominal, duplicates="keep")
    sample = estimator._prepare_sample(X, target, reset=True)
    scores = estimator._make_column_scorer(sample)(
        SortedColumns(sample.x, None), np.arange(X.shape[1])
    )
    for j, score in enumerate(scores):
        estimator.set_params(discrete_features=bool(is_nominal[j]))
        expected = estimator.fit(X[:, [j]], target).raw_mi_
        assert score == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("is_label", [False, True])
@pytest.mark.parametrize("level_count", [2, 30, 300, 10**9])
def test_ties_do_not_bias_column_scores(k, is_label, level_count):
    rng = np.random.default_rng(level_count)
    X = Table.from_array(rng.integers(level_count, size=(500, 40)).astype(float))
    target = rng.integers(min(level_count, 20) if is_label else level_count, size=500)
    terms = compute_column_terms(
        X, Table.from_array(target[:, None] * 1.0, is_label), k
    )
    assert abs(terms.mean()) < 0.03


@pytest.mark.parametrize("estimator", [KSG(n_neighbors=0), KSG(rank="yes")])
def test_invalid_parameters(estimator):
    with pytest.raises((TypeError, ValueError), match=r"n_neighbors|rank"):
        estimator.fit(x[:, None], y)
