"""Every entry point gives the same value for the same data and estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import sklearn_mi as mi
from sklearn_mi import feature_selection

ROW_COUNT = 600
RNG = np.random.default_rng(0)
LATENT, NOISE, OTHER = RNG.normal(size=(3, ROW_COUNT))
LEVELS = (LATENT.argsort().argsort() // 10).astype(int)
CODES = RNG.permutation(60)[LEVELS]
COLUMNS = {
    "continuous": LATENT,
    "rounded": LATENT.round(1),
    "incomplete": np.where(OTHER > 1, np.nan, LATENT),
    "zero-inflated": np.where(LATENT > 1.4, LATENT, 0),
    "boolean": LATENT > 0.5,
    "labels": np.char.add("level ", (LEVELS // 10).astype(str)),
    "integer codes": CODES,
    "dates": np.datetime64("2020-01-01", "s") + CODES.astype("m8[D]"),
    "ordered category": pd.Categorical(LEVELS, ordered=True),
}
TARGETS = {
    "continuous": LATENT + 0.5 * NOISE,
    "classes": np.array(["a", "b", "c"])[np.digitize(LATENT + NOISE, [-1, 1])],
}


class DerivedEDGE(mi.EDGE):
    """A user's subclass."""


ESTIMATORS = [
    mi.EDGE(),
    mi.EDGE(missing="drop"),
    mi.EDGE(method="paper"),
    DerivedEDGE(),
    mi.KSG(),
    mi.GaussianCopula(),
    mi.AutoMI(),
    mi.SubbandMI(),
    mi.TransformedTargetMI(),
    mi.TransformedTargetMI(mi.KSG(missing="drop")),
]


def call_entry_points(estimator, X, y):
    options = {"estimator": estimator}
    scorer = feature_selection.MIScorer(estimator, pvalues=True)
    featurewise = feature_selection.FeaturewiseMI(estimator).fit(X, y)
    return {
        "mutual_info": mi.mutual_info(X, y, **options),
        "pairwise": np.asarray(mi.pairwise_mutual_info(X, y, **options)).item(),
        "test": mi.independence_test(X, y, n_permutations=1, **options).statistic,
        "regression": feature_selection.mutual_info_regression(X, y, **options).item(),
        "MIScorer": scorer(X, y)[0].item(),
        "FeaturewiseMI": featurewise.feature_importances_.item(),
        "FeaturewiseMI.score": featurewise.score(X, y),
    }


def assert_all_equal(values, expected):
    assert values == pytest.approx(dict.fromkeys(values, expected), abs=1e-9)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("column", COLUMNS)
def test_functions_give_the_value_of_fit(column, target, estimator):
    X, y = pd.DataFrame({"x": COLUMNS[column]}), TARGETS[target]
    expected = clone(estimator).fit(X, y).mi_
    assert_all_equal(call_entry_points(estimator, X, y), expected)


@pytest.mark.parametrize("target", TARGETS)
def test_whole_tables_give_the_value_of_each_column(target, convert_frame):
    frame, y = pd.DataFrame(COLUMNS).drop(columns="ordered category"), TARGETS[target]
    expected = [mi.EDGE().fit(frame[[name]], y).mi_ for name in frame]
    X = convert_frame(frame)
    for actual in (
        feature_selection.MIScorer()(X, y),
        feature_selection.MISelector(1).fit(X, y).scores_,
        np.asarray(mi.pairwise_mutual_info(X, y)).ravel(),
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-9)
    assert min(expected) > 0.03


def test_duplicate_rows_are_merged_by_every_entry_point():
    index = RNG.integers(ROW_COUNT, size=2 * ROW_COUNT)
    X, y = LATENT[index, None], TARGETS["continuous"][index]
    expected = mi.EDGE().fit(X, y).mi_
    assert_all_equal(call_entry_points(mi.EDGE(), X, y), expected)
    assert expected == pytest.approx(np.log(5) / 2, abs=0.12)


def test_a_missing_target_is_dropped_by_every_entry_point():
    X, y = LATENT[:, None], np.where(OTHER > 1, np.nan, TARGETS["continuous"])
    expected = mi.EDGE().fit(X[OTHER <= 1], y[OTHER <= 1]).mi_
    assert_all_equal(call_entry_points(mi.EDGE(missing="drop"), X, y), expected)
    with pytest.raises(ValueError, match="missing='drop'"):
        mi.EDGE().fit(X, y)


@pytest.mark.parametrize("column", ["continuous", "rounded", "labels"])
def test_zero_inflated_target_gives_the_value_of_fit(column):
    X = pd.DataFrame({"x": COLUMNS[column]})
    y = np.where(LATENT + NOISE > 2, np.exp(LATENT), 0)
    assert_all_equal(call_entry_points(mi.EDGE(), X, y), mi.EDGE().fit(X, y).mi_)


def test_a_key_and_its_price_give_the_value_of_fit():
    X, y = np.tile(LATENT, 3)[:, None], np.tile(NOISE, 3)
    estimator = mi.EDGE(duplicates="keep")
    assert_all_equal(call_entry_points(estimator, X, y), np.log(ROW_COUNT))


def test_a_declared_zero_inflated_column_gives_the_value_of_fit():
    X, y = np.round(300 * COLUMNS["zero-inflated"])[:, None], TARGETS["continuous"]
    estimator = mi.EDGE(discrete_features=True)
    assert_all_equal(call_entry_points(estimator, X, y), clone(estimator).fit(X, y).mi_)
