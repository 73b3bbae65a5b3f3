"""mutual_info_classif, mutual_info_regression and MIScorer."""

import datetime
import inspect
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import feature_selection as reference
from sklearn.metrics import mutual_info_score

from sklearn_mi import EDGE, KSG, GaussianCopula
from sklearn_mi.feature_selection import (
    MIScorer,
    mutual_info_classif,
    mutual_info_regression,
)

ROW_COUNT = 3000
rng = np.random.default_rng(0)
RHO = np.array([0, 0.3, 0.6, 0.9])
TRUE_MI = -np.log1p(-(RHO**2)) / 2
y = rng.normal(size=ROW_COUNT)
X = RHO * y[:, None] + np.sqrt(1 - RHO**2) * rng.normal(size=(ROW_COUNT, 4))
labels = np.digitize(y, [-0.5, 0.5])
parametrize_tasks = pytest.mark.parametrize(
    ("score", "target"),
    [(mutual_info_regression, y), (mutual_info_classif, labels)],
    ids=["regression", "classif"],
)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_neighbors": 3},
        {"estimator": GaussianCopula()},
        {"estimator": KSG(rank=False)},
    ],
    ids=str,
)
def test_gaussian_scores_match_the_true_mi(options):
    np.testing.assert_allclose(
        mutual_info_regression(X, y, **options), TRUE_MI, atol=0.04
    )


@parametrize_tasks
@pytest.mark.parametrize("discrete", ["auto", False, [], [1], [False, True] * 2, True])
def test_scikit_learns_arguments_give_its_values(score, target, discrete):
    original = getattr(reference, score.__name__)
    assert set(inspect.signature(original).parameters) < set(
        inspect.signature(score).parameters
    )
    table = X if discrete in ("auto", False, []) else X.round()
    options = {
        "discrete_features": discrete,
        "copy": False,
        "random_state": 0,
        "n_jobs": 1,
    }
    reference_options = options | {
        "discrete_features": discrete if discrete != [] else False
    }
    expected = original(table.copy(), target, **reference_options)
    np.testing.assert_allclose(score(table, target, **options), expected, atol=0.04)


def test_large_tables_of_labels_give_the_plug_in_value():
    codes = np.digitize(X, [-1, 0, 1])
    expected = [mutual_info_score(column, labels) for column in codes.T]
    np.testing.assert_allclose(mutual_info_classif(codes, labels), expected, atol=0.002)


@parametrize_tasks
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_array,
        sparse.coo_matrix,
        np.ma.array,
        lambda a: a.astype(object),
        lambda a: pd.DataFrame(a, columns=list("aabb")),
        lambda a: pd.DataFrame(a).convert_dtypes(dtype_backend="pyarrow"),
    ],
)
def test_containers_agree(score, target, convert):
    np.testing.assert_allclose(score(convert(X), target), score(X, target), atol=1e-12)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_mixed_frame_scores_as_its_numeric_codes(frame):
    steps, codes = (X[:, 3] * 200).round(), np.digitize(X[:, 3], [-1, 0, 1])
    is_missing = rng.random(ROW_COUNT) < 0.1
    start = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
    columns = {
        "text": [["ant", "bee", "cat", "dog"][k] for k in codes],
        "flag": (codes > 1).tolist(),
        "time": [start + datetime.timedelta(hours=k) for k in steps],
        "day": [start.date() + datetime.timedelta(days=k) for k in steps],
        "span": [datetime.timedelta(seconds=k) for k in steps],
        "money": [Decimal(int(k)) for k in steps],
        "count": steps.astype(int).tolist(),
    }
    incomplete = {
        name: np.where(is_missing, None, np.array(v, object)).tolist()
        for name, v in columns.items()
    }
    encoded = np.column_stack([codes, codes > 1, *[steps] * 5])
    for table, numbers in (
        (columns, encoded),
        (incomplete, np.where(is_missing[:, None], np.nan, encoded)),
    ):
        expected = mutual_info_regression(numbers, y, discrete_features=[0, 1])
        np.testing.assert_allclose(
            mutual_info_regression(frame(table), y), expected, atol=1e-9
        )


def test_discrete_features_accepts_names():
    codes = rng.permutation(200)[(y.argsort().argsort() * 200) // ROW_COUNT]
    frame = pd.DataFrame({"zip": codes, "x": X[:, 0]})
    named = mutual_info_classif(frame, labels, discrete_features=["zip"])
    np.testing.assert_array_equal(
        named, mutual_info_classif(frame.astype({"zip": str}), labels)
    )
    with pytest.raises(ValueError, match=r"unknown columns: \['code'\]"):
        mutual_info_classif(frame, labels, discrete_features=["code"])


@parametrize_tasks
@pytest.mark.parametrize("density", [0.02, 0.5])
def test_sparse_equals_dense(score, target, density):
    values = np.where(np.quantile(X, 1 - density) < X, X, 0)
    expected = score(values, target)
    np.testing.assert_allclose(
        score(sparse.csr_array(values), target), expected, atol=1e-9
    )
    assert expected[0] < 0.003 < 0.02 < expected[3]


@parametrize_tasks
def test_a_score_depends_on_its_own_column_alone(score, target):
    table = np.column_stack([X, X.round(), np.where(X > 0, X, np.nan), X > 0])
    scores = score(table, target)
    np.testing.assert_allclose(
        [score(column, target)[0] for column in table.T], scores, atol=1e-12
    )
    np.testing.assert_allclose(
        score(table[:, ::-1], target, n_jobs=2)[::-1], scores, atol=1e-12
    )


def test_several_targets_are_scored_jointly():
    Y = rng.normal(size=(ROW_COUNT, 2))
    table = np.column_stack([Y.sum(axis=1) + X[:, 0], rng.normal(size=ROW_COUNT)])
    np.testing.assert_allclose(
        mutual_info_regression(table, Y), [np.log(3) / 2, 0], atol=0.05
    )
    signs = Y > 0
    parity = signs[:, :1] ^ signs[:, 1:]
    assert mutual_info_classif(parity, signs) == pytest.approx(np.log(2), abs=0.01)


@parametrize_tasks
def test_integer_weights_equal_repeated_rows(score, target):
    weights = np.random.default_rng(0).integers(4, size=ROW_COUNT)
    expected = score(X.repeat(weights, axis=0), target.repeat(weights))
    np.testing.assert_allclose(score(X, target, sample_weight=weights), expected)
    np.testing.assert_allclose(expected, score(X, target), atol=0.05)


@pytest.mark.parametrize("target", [y, labels], ids=["numbers", "labels"])
def test_pvalues_are_uniform_or_larger_under_independence(target):
    noise = np.random.default_rng(1).normal(size=(ROW_COUNT, 1000))
    table = np.column_stack([X[:, 1], noise[:, :500], noise[:, 500:].round()])
    _, pvalues = MIScorer(pvalues=True)(table, target)
    assert pvalues[0] < 1e-12
    assert 0.01 < np.mean(pvalues[1:] < 0.05) < 0.07
    selector = reference.SelectFwe(MIScorer(pvalues=True)).fit(table, target)
    assert selector.get_support(indices=True).tolist() == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 3, "estimator": EDGE()}, "not both"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"estimator": "ksg"}, "'estimator' parameter"),
        ({"n_neighbors": 3, "sample_weight": np.ones(ROW_COUNT)}, "does not take"),
        ({"sample_weight": -np.ones(ROW_COUNT)}, "negative"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mutual_info_regression(X, y, **options)


def test_classif_rejects_a_continuous_target():
    with pytest.raises(ValueError, match="mutual_info_regression"):
        mutual_info_classif(X, y.round(2))
