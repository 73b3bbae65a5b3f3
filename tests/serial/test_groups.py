"""Rows that share a customer, in any order."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

import sklearn_mi as mi
from sklearn_mi.feature_selection import (
    FeaturewiseMI,
    MIScorer,
    MISelector,
    mutual_info_classif,
    mutual_info_regression,
)

from .series import make_grouped

GROUPS = np.random.default_rng(0).integers(200, size=3000)
X = make_grouped(np.random.default_rng(1), GROUPS, 30, noise=0.01)
y = make_grouped(np.random.default_rng(2), GROUPS, 1, noise=0.01)[:, 0]
CALLS = {
    "EDGE": lambda **k: mi.EDGE().fit(X[:, :1], y, **k).mi_,
    "KSG": lambda **k: mi.KSG().fit(X[:, :1], y, **k).mi_,
    "TransformedTargetMI": lambda **k: (
        mi.TransformedTargetMI().fit(X[:, :1], y, **k).mi_
    ),
    "SubbandMI": lambda **k: mi.SubbandMI().fit(X[:, :1], y, **k).mi_,
    "EmbeddingMI": lambda **k: (
        mi.EmbeddingMI(max_steps=100, random_state=0).fit(X, y, **k).mi_
    ),
    "mutual_info": lambda **k: mi.mutual_info(X[:, 0], y, **k),
    "pairwise": lambda **k: mi.pairwise_mutual_info(X[:, :3], y, **k).max(),
    "regression": lambda **k: mutual_info_regression(X, y, **k).max(),
    "classification": lambda **k: mutual_info_classif(X, y > 0, **k).max(),
    "FeaturewiseMI": lambda **k: (
        FeaturewiseMI().fit(X, y, **k).feature_importances_.max()
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_groups_remove_the_mi_of_unrelated_attributes(name):
    assert CALLS[name]() > 0.15
    assert CALLS[name](groups=GROUPS) < 0.08


@pytest.mark.parametrize("is_contiguous", [False, True])
def test_no_column_predicts_a_random_label_of_each_customer(is_contiguous):
    rows = GROUPS.argsort() if is_contiguous else slice(None)
    groups = None if is_contiguous else GROUPS
    assert not MISelector().fit(X[rows], y[rows] > 0, groups=groups).support_.any()
    pvalues = MIScorer(pvalues=True)(X[rows], y[rows] > 0, groups)[1]
    assert np.sum(pvalues < 0.05) <= 4


def test_groups_keep_a_real_dependence():
    target = 0.8 * X[:, 0] + 0.6 * y
    model = mi.EDGE().fit(X[:, :1], target, groups=GROUPS)
    low, high = model.confidence_interval()
    assert 0.2 < low < -np.log(0.6) < high < 1
    assert 100 < model.effective_sample_size_ < 250
    options = {"groups": GROUPS, "n_permutations": 99, "random_state": 0}
    assert mi.independence_test(X[:, 0], target, **options).pvalue == 0.01
    assert mi.independence_test(X[:, 1], target, **options).pvalue > 0.05


def test_groups_of_independent_rows_change_little(rng):
    x, noise = rng.normal(size=(2, 3000, 1))
    for groups in GROUPS, GROUPS % 3, np.arange(3000), np.zeros(3000):
        model = mi.EDGE().fit(x, x + noise, groups=groups)
        assert model.mi_ == pytest.approx(mi.EDGE().fit(x, x + noise).mi_, abs=0.02)
        assert model.effective_sample_size_ > 1500


def test_labels_of_groups_may_have_any_type():
    expected = mi.KSG().fit(X[:, :1], y, groups=GROUPS).mi_
    names = pd.Series(GROUPS).map("customer {}".format)
    composite = pd.DataFrame({"site": GROUPS // 10, "customer": GROUPS % 10})
    for groups in names, names.astype("category"), list(GROUPS), composite:
        assert mi.KSG().fit(X[:, :1], y, groups=groups).mi_ == pytest.approx(expected)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (GROUPS[:-1], "groups has 2999 rows"),
        (np.where(GROUPS == 0, np.nan, GROUPS), r"groups has \d+ missing"),
    ],
)
def test_invalid_groups_are_named(groups, message):
    with pytest.raises(ValueError, match=message):
        mi.EDGE().fit(X, y, groups=groups)


def test_groups_are_routed_to_the_splitter_and_to_the_selector():
    labels = X[:, 0] + y > 0
    pipeline = make_pipeline(MISelector(), LogisticRegression())
    options = {"cv": GroupKFold(2), "return_estimator": True}
    with sklearn.config_context(enable_metadata_routing=True):
        result = cross_validate(
            pipeline, X, labels, params={"groups": GROUPS}, **options
        )
    assert [fitted[0].order_.tolist() for fitted in result["estimator"]] == [[0], [0]]


def test_a_network_passes_groups_to_its_splitter():
    model = mi.SMILE(cv=GroupKFold(2), max_epochs=3, random_state=0)
    assert model.fit(X[:, :10], y, groups=GROUPS).mi_ < 0.05
    assert len(model.validation_losses_) == 2


@pytest.mark.parametrize("has_labels", [False, True])
def test_an_attribute_of_each_customer_is_not_a_code(has_labels, rng):
    rows = slice(None) if has_labels else GROUPS.argsort()
    groups = GROUPS if has_labels else None
    attribute, noise = rng.normal(size=(200, 1))[GROUPS][rows], y[rows, None]
    assert mi.EDGE().fit(attribute, noise, groups=groups).mi_ < 0.05
    related = mi.EDGE().fit(attribute, attribute + noise, groups=groups)
    assert related.mi_ == pytest.approx(np.log(2) / 2, abs=0.15)
