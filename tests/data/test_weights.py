"""Importance weights and tables of counts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import mutual_info_score
from sklearn.utils.class_weight import compute_sample_weight

from sklearn_mi import EDGE, conditional_mutual_info, mutual_info, pairwise_mutual_info
from sklearn_mi._data.sample import InputPolicy, prepare_sample
from sklearn_mi._univariate import compute_column_pvalues
from sklearn_mi.feature_selection import (
    MISelector,
    mutual_info_classif,
    mutual_info_regression,
)

ROW_COUNT = 4000


def condition_on_coin(X, y, **options):
    coin = np.random.default_rng(1).integers(2, size=len(y))
    return conditional_mutual_info(X, y, coin, **options)


MEASURES = {
    "columns": mutual_info_regression,
    "pairwise": pairwise_mutual_info,
    "EDGE": lambda X, y, **options: mutual_info(X, y, estimator=EDGE(), **options),
    "conditional": condition_on_coin,
}
each_measure = pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)


def make_weighted_target(kind, rng):
    """Return a target, and weights that depend on nothing else."""
    y = rng.normal(size=ROW_COUNT)
    if kind == "exponential tilt":
        return y, np.exp(y)
    if kind == "upper tail":
        return y, 1 + 19.0 * (y > 1.6)
    if kind == "heavy tails":
        return y, rng.lognormal(0, 1.3, ROW_COUNT)
    if kind == "integer ratio":
        return y > 1.6, np.where(y > 1.6, 19, 1)
    labels = np.digitize(y, {"balanced": [1.6], "four classes": [1, 1.5, 2]}[kind])
    return labels, compute_sample_weight("balanced", labels)


each_weighting = pytest.mark.parametrize(
    "kind",
    [
        "balanced",
        "four classes",
        "integer ratio",
        "exponential tilt",
        "upper tail",
        "heavy tails",
    ],
)


@each_measure
@each_weighting
def test_weights_create_no_dependence(measure, kind):
    rng = np.random.default_rng(0)
    y, weights = make_weighted_target(kind, rng)
    X = rng.normal(size=(ROW_COUNT, 3))
    for table in (X[:, :1], X, X.round(1)):
        assert np.max(measure(table, y, sample_weight=weights)) < 0.025


@each_measure
def test_weights_that_depend_on_x_create_no_dependence(measure):
    x, y = np.random.default_rng(0).normal(size=(2, ROW_COUNT))
    assert np.max(measure(x[:, None], y, sample_weight=1 + 19.0 * (x > 1.6))) < 0.02


@each_weighting
def test_weighted_pvalues_are_uniform_or_larger(kind):
    rng = np.random.default_rng(0)
    y, weights = make_weighted_target(kind, rng)
    codes = rng.integers([5, 50, 800] * 30, size=(ROW_COUNT, 90))
    X = np.c_[codes, rng.normal(size=(ROW_COUNT, 110))]
    sample = prepare_sample(
        X,
        y,
        InputPolicy(np.arange(90), task="auto"),
        mode="columns",
        sample_weight=weights,
    )
    pvalues = compute_column_pvalues(sample)
    assert np.mean(pvalues < 0.05) < 0.09
    assert pvalues.min() > 1e-4


@pytest.mark.parametrize("minority_fraction", [0.1, 0.01])
@pytest.mark.parametrize(("shift", "expected"), [(0, 0), (1, 0.111), (2, 0.337)])
def test_balanced_weights_give_the_mi_of_balanced_classes(
    minority_fraction, shift, expected
):
    y = np.arange(20_000) < 20_000 * minority_fraction
    X = np.random.default_rng(0).normal(size=(20_000, 10)) + shift * y[:, None]
    weights = compute_sample_weight("balanced", y)
    scores = mutual_info_classif(X, y, sample_weight=weights)
    assert scores.mean() == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("weighting", ["amounts", "class ratio", "balanced"])
def test_selector_keeps_only_the_real_feature(weighting):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.1
    X = rng.normal(size=(3000, 20))
    X[:, 7] += 0.6 * y
    weights = {
        "amounts": rng.integers(1000, 30_000, 3000),
        "class ratio": np.where(y, 9, 1),
        "balanced": compute_sample_weight("balanced", y),
    }[weighting]
    selector = MISelector().fit(X.round(1), y, sample_weight=weights)
    assert selector.order_.tolist() == [7]


@each_measure
@given(
    seed=st.integers(0, 1000),
    decimals=st.sampled_from([0, 1, 12]),
    largest=st.sampled_from([1, 3, 5000]),
    scale=st.sampled_from([1e-30, 0.37, 7, 1e12]),
)
def test_scaling_the_weights_changes_nothing(measure, seed, decimals, largest, scale):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, 300)).round(decimals)
    weights = rng.integers(1, largest + 1, 300)
    X, y = x[:, None], x + noise
    np.testing.assert_allclose(
        measure(X, y, sample_weight=scale * weights),
        measure(X, y, sample_weight=weights),
        atol=1e-6,
    )


@given(seed=st.integers(0, 1000))
def test_weighted_scores_ignore_row_order_and_container(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=600)
    X = (y[:, None] + rng.normal(size=(600, 3))).round(1).clip(min=[-9, 0, 2])
    X -= [0, 0, 2]
    weights, order = rng.lognormal(size=600), rng.permutation(600)
    np.testing.assert_allclose(
        mutual_info_regression(
            sparse.csr_array(X[order]), y[order], sample_weight=weights[order]
        ),
        mutual_info_regression(X, y, sample_weight=weights),
        atol=1e-6,
    )


@pytest.mark.parametrize("measure", [mutual_info, mutual_info_classif])
@pytest.mark.parametrize("level_count", [2, 6, 40])
def test_aggregated_rows_give_the_mi_of_the_raw_rows(measure, level_count):
    rng = np.random.default_rng(0)
    x, other = rng.integers(level_count, size=(2, 100_000))
    y = np.where(rng.random(100_000) < 0.3, x, other)
    table = pd.DataFrame({"x": x.astype(str), "y": y}).value_counts().reset_index()
    value = measure(
        table[["x"]].astype("category"), table["y"], sample_weight=table["count"]
    )
    assert value == pytest.approx(mutual_info_score(x, y), abs=0.015)


def test_class_ratios_on_a_full_factorial_design_are_not_counts():
    X = np.arange(1024)[:, None] >> np.arange(10) & 1
    y = np.random.default_rng(0).random(1024) < 0.1
    selector = MISelector().fit(X, y, sample_weight=np.where(y, 900, 100))
    assert not selector.support_.any()


def test_a_doubtful_table_of_counts_names_the_parameter():
    rng = np.random.default_rng(0)
    codes = np.arange(100)[:, None]
    y, weights = np.arange(100) % 2, rng.integers(50, 500, 100)
    y = rng.permutation(y)
    options = {"discrete_features": True, "sample_weight": weights}
    with pytest.warns(UserWarning, match="duplicates='keep'"):
        assert mutual_info_classif(codes, y, **options) > 0.65
    assert mutual_info_classif(codes, y, duplicates="keep", **options) > 0.65
    assert mutual_info_classif(codes, y, duplicates="merge", **options) < 0.02


@given(seed=st.integers(0, 1000), decimals=st.sampled_from([0, 12]))
def test_kept_weights_are_repeated_rows(seed, decimals):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, 200)).round(decimals)
    X, y, weights = x[:, None], x + noise, rng.integers(5, size=200)
    np.testing.assert_allclose(
        mutual_info_regression(X, y, sample_weight=weights, duplicates="keep"),
        mutual_info_regression(
            X.repeat(weights, axis=0), y.repeat(weights), duplicates="keep"
        ),
    )
