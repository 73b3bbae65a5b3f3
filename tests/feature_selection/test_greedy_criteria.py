"""Duplicates, covariates, explanations and wide input under the greedy criteria."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone

from sklearn_mi._data.column_pool import choose_column_pool
from sklearn_mi._data.table import read_table
from sklearn_mi.feature_selection import MISelector
from sklearn_mi.feature_selection._search import ForwardSearch

ROW_COUNT = 2000
FORWARD_CRITERIA = ["cmim", "jmi", "mrmr"]
parametrize_criteria = pytest.mark.parametrize(
    "criterion", [*FORWARD_CRITERIA, "ranking"]
)
rng = np.random.default_rng(0)
X = rng.normal(size=(ROW_COUNT, 8))
noise = rng.normal(size=ROW_COUNT)
site = rng.integers(4, size=ROW_COUNT)
y = 1.5 * X[:, 0] + X[:, 1] + (site == 2) + 0.5 * noise
FRAME = pd.DataFrame(
    {
        "minutes": (180 + 54 * X[:, 0]).round(1),
        "charge": (0.17 * (180 + 54 * X[:, 0])).round(2),
        "size": X[:, 1],
        "inverse": np.exp(-X[:, 1]),
        "site": np.array(list("cadb"))[site],
        "site_code": site,
        "noise": X[:, 2],
    }
)


@parametrize_criteria
@pytest.mark.parametrize(
    ("count", "expected"), [("auto", [0, 1, 2]), (3, [0, 1, 2]), (4, [0, 1, 2, 3])]
)
def test_no_duplicate_is_selected(criterion, count, expected):
    selector = MISelector(count, criterion=criterion).fit(FRAME, y)
    assert sorted(selector.order_ // 2) == expected


@parametrize_criteria
def test_duplicates_fill_a_count_last(criterion):
    selector = MISelector(6, criterion=criterion).fit(FRAME, y)
    assert sorted(selector.order_[:4] // 2) == [0, 1, 2, 3]
    assert selector.support_.sum() == 6
    assert selector.gains_[4:].tolist() == [0, 0]


@pytest.mark.parametrize("criterion", FORWARD_CRITERIA)
def test_a_duplicate_of_an_interacting_pair_is_not_selected(criterion):
    table = np.hstack([X, X[:, :2]])
    selector = MISelector(4, criterion=criterion).fit(table, X[:, 0] * X[:, 1] > 0)
    assert sorted(selector.order_[:2] % 8) == [0, 1]
    assert len(set(selector.order_ % 8)) == 4
    assert selector.explanation_["pvalue"][selector.order_[:2]].max() < 1e-10


@parametrize_criteria
@pytest.mark.parametrize("count", ["auto", 3])
def test_explanation_describes_every_column(criterion, count):
    selector = MISelector(count, criterion=criterion).fit(FRAME, y)
    table = pd.DataFrame(selector.explanation_)
    assert table["feature"].tolist() == FRAME.columns.tolist()
    np.testing.assert_array_equal(table["selected"], selector.support_)
    np.testing.assert_array_equal(table["score"], selector.scores_)
    np.testing.assert_array_equal(table["gain"][selector.order_], selector.gains_)
    for column in selector.order_:
        pvalue = table["pvalue"][column]
        assert (
            np.isnan(pvalue) if (criterion, count) == ("ranking", 3) else pvalue < 1e-6
        )
        assert table["redundant_with"][column] == []
        assert table["redundant_with"][column ^ 1] == [FRAME.columns[column]]
    assert table["redundant_with"][6] == []
    assert not table["pvalue"][6] < 0.01
    assert pl.DataFrame(selector.explanation_).schema == {
        "feature": pl.String,
        "selected": pl.Boolean,
        **dict.fromkeys(["score", "gain", "pvalue"], pl.Float64),
        "redundant_with": pl.List(pl.String),
    }


@pytest.mark.parametrize("count", ["auto", 2])
def test_explanation_names_the_column_that_explains_a_proxy(count):
    table = X.copy()
    table[:, 5] = X[:, 0] + 0.7 * X[:, 5]
    explanation = MISelector(count, criterion="cmim").fit(table, y).explanation_
    assert explanation["redundant_with"] == [[]] * 5 + [["x0"], [], []]
    assert explanation["gain"][5] < 0.1 * explanation["score"][5]


def test_explanation_gives_the_pvalue_that_admitted_a_column():
    target = (X[:, 0] > 0) ^ (X[:, 1] > 0.7)  # independent of X[:, 1] alone
    selector = MISelector(criterion="cmim", interactions=False).fit(X[:, :2], target)
    assert selector.order_.tolist() == [0, 1]
    assert selector.explanation_["pvalue"].max() < 1e-10


@parametrize_criteria
@pytest.mark.parametrize("count", ["auto", 3])
def test_covariates_come_first_and_count(criterion, count):
    selector = MISelector(count, criterion=criterion, covariates=["noise", "charge"])
    selector.fit(FRAME, y)
    assert selector.order_[:2].tolist() == [6, 1]
    assert (selector.order_[2:] // 2).tolist() == ([1, 2] if count == "auto" else [1])
    assert selector.explanation_["redundant_with"][0] == ["charge"]


@pytest.mark.parametrize(
    "covariates", ["noise", 6, -1, ["noise", "noise"], [6], np.arange(7) == 6], ids=str
)
def test_covariates_are_names_indices_or_a_mask(covariates):
    assert MISelector(1, covariates=covariates).fit(FRAME, y).order_.tolist() == [6]


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        ("batch", r"covariates names unknown columns: \['batch'\]"),
        (7, "covariates does not fit the 7 columns"),
        ([0.5], "covariates does not fit the 7 columns"),
        ([True, False], "covariates does not fit the 7 columns"),
        ([0, 2, 4], "n_features_to_select=2 .* fewer than the 3 covariates"),
    ],
)
def test_invalid_covariates_raise(covariates, message):
    with pytest.raises(ValueError, match=message):
        MISelector(2, covariates=covariates).fit(FRAME, y)


@parametrize_criteria
def test_a_column_that_covariates_explain_is_not_readmitted(criterion):
    table = X[:, :4].copy()
    table[:, 3] = X[:, 0] + X[:, 1] + 0.3 * X[:, 3]
    selector = MISelector(criterion=criterion, covariates=[0, 1])
    selector.fit(table, X[:, :3].sum(axis=1) + noise)
    assert selector.order_.tolist() == [0, 1, 2]
    assert selector.explanation_["redundant_with"][3] == ["x0", "x1"]


@parametrize_criteria
@pytest.mark.parametrize("count", ["auto", 20])
def test_the_cause_of_each_of_many_labels_is_selected(criterion, count):
    table, errors = np.random.default_rng(1).normal(size=(2, 1000, 50))
    labels = (table + 0.3 * errors)[:, :20] > 0
    selector = MISelector(count, criterion=criterion).fit(table, labels)
    assert sorted(selector.order_) == list(range(20))


@parametrize_criteria
def test_only_a_pool_of_a_large_sparse_matrix_is_searched(criterion, monkeypatch):
    monkeypatch.setattr("sklearn_mi._data.column_pool._MAX_SPARSE_POOL_CELLS", 20_000)
    causes = X[:, :2] > 1.5
    unrelated = sparse.random_array((ROW_COUNT, 500), density=0.01, rng=0)
    matrix = sparse.hstack([unrelated, sparse.csr_array(causes)]).tocsr()
    selector = MISelector(criterion=criterion).fit(matrix, causes.any(axis=1))
    assert sorted(selector.order_) == [500, 501]
    for key in ("gain", "pvalue"):
        assert np.isfinite(selector.explanation_[key]).sum() == 10


def test_pool_keeps_informative_columns_covariates_and_the_requested_count():
    matrix = sparse.random_array((1_000_000, 100), density=1e-4, format="csc", rng=0)
    table = read_table(matrix[:, [0, 0, 0, *range(3, 100)]], "X")
    scores, stderr = np.linspace(1, 0, 100), np.ones(100)
    assert choose_column_pool(table, scores, stderr).tolist() == list(range(20))
    assert choose_column_pool(table, scores, stderr, [99]).tolist() == [*range(20), 99]
    assert len(choose_column_pool(table, scores, stderr / 10)) == 50
    assert len(choose_column_pool(table, scores, stderr, requested_count=21)) == 23


@pytest.mark.parametrize("criterion", ["cmim", "mrmr"])
@pytest.mark.parametrize("seed", range(3))
def test_lazy_updates_select_as_full_updates_do(criterion, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    target = rng.normal(size=600)
    slopes = np.append(rng.uniform(0, 0.8, 12), np.zeros(150))
    table = slopes * target[:, None] + rng.normal(size=(600, len(slopes)))
    table[:, -3:] = table[:, :3] + 0.1 * table[:, -3:]
    selector = MISelector(16, criterion=criterion, interactions=False)
    lazy = clone(selector).fit(table, target > 0)
    monkeypatch.setattr(
        ForwardSearch,
        "is_lazy",
        property(lambda _: False, lambda *_: None),
        raising=False,
    )
    full = selector.fit(table, target > 0)
    np.testing.assert_array_equal(lazy.order_, full.order_)
    np.testing.assert_allclose(lazy.gains_, full.gains_, atol=1e-12)
    assert list(lazy.explanation_["redundant_with"]) == list(
        full.explanation_["redundant_with"]
    )
