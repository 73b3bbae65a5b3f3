"""The contents of fitted state, and the recognition of training rows in ``score``."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import sklearn_mi as mi
from sklearn_mi.feature_selection import FeaturewiseMI, MISelector

from ..migrations.test_pickles_of_tables import (
    SHORT_TRAINING,
    load_case,
    make_neural_estimators,
)

ESTIMATORS = make_neural_estimators() | {
    "EDGE": mi.EDGE(),
    "EDGE-paper": mi.EDGE(method="paper"),
    "KSG": mi.KSG(),
    "GaussianCopula": mi.GaussianCopula(),
    "AutoMI": mi.AutoMI(max_time=0.01),
    "AutoregressiveMI": mi.AutoregressiveMI(**SHORT_TRAINING),
    "EmbeddingMI": mi.EmbeddingMI(**SHORT_TRAINING),
    "SubbandMI": mi.SubbandMI(),
    "TransformedTargetMI": mi.TransformedTargetMI(),
}
parametrize_estimators = pytest.mark.parametrize("name", ESTIMATORS)


@pytest.mark.parametrize(
    "model", [*ESTIMATORS.values(), FeaturewiseMI(), MISelector(1)], ids=repr
)
def test_pickle_holds_no_labels(model):
    user = np.random.default_rng(0).integers(30, size=600)
    X = pd.DataFrame({"email": [f"user{k}@example.org" for k in user], "code": user})
    y = np.array(["diagnosis-a", "diagnosis-b"])[user % 2]
    pickled = pickle.dumps(clone(model).fit(X, y))
    assert b"example.org" not in pickled
    assert b"diagnosis" not in pickled


def test_migrated_pickle_holds_no_labels():
    assert b"Oslo" not in pickle.dumps(load_case("AutoMI-table")[0])


@pytest.mark.parametrize("dtype", [np.float64, np.int8, bool, object])
def test_equal_labels_of_another_type_are_recognized(dtype):
    x = np.random.default_rng(0).integers(2, size=(1000, 1))
    model = mi.EDGE(discrete_features=True).fit(x[:500], x[:500, 0])
    score = model.score(x[500:].astype(dtype), x[500:, 0])
    assert score == pytest.approx(np.log(2), abs=0.02)


@parametrize_estimators
def test_pickle_holds_a_bounded_number_of_values(name):
    rng = np.random.default_rng(0)
    values = rng.normal(size=4000)
    x = rng.choice(values, 20_000)
    model = clone(ESTIMATORS[name]).fit(x[:, None], x + rng.normal(size=len(x)))
    pickled = pickle.dumps(model)
    assert sum(value.tobytes() in pickled for value in values) <= 1024


@parametrize_estimators
@pytest.mark.parametrize("row_count", [800, 300])
def test_fitted_rows_are_recognized_as_float32(name, row_count):
    X, noise = np.random.default_rng(0).normal(size=(2, 800, 1))
    model = clone(ESTIMATORS[name]).fit(X, X + noise)
    rounded = (variable[:row_count].astype(np.float32) for variable in (X, X + noise))
    assert model.score(*rounded) == pytest.approx(model.raw_mi_)


@pytest.mark.parametrize("name", ["EDGE", "KSG", "AutoMI", "TransformedTargetMI"])
def test_interval_is_bounded_by_the_entropy(name):
    x = np.random.default_rng(0).normal(size=(200, 1))
    assert clone(ESTIMATORS[name]).fit(x, x > 0).confidence_interval()[1] <= np.log(2)


def test_pickle_of_a_later_format_raises():
    with pytest.raises(ValueError, match="format version 99"):
        mi.EDGE().__setstate__({"_format_version": 99})
