"""The neural estimators on ordinary inputs that need special handling."""

from itertools import cycle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import ShuffleSplit

from sklearn_mi import (
    DV,
    MINE,
    NWJ,
    SMILE,
    CombinedMI,
    FlowMI,
    InfoNCE,
    SaturationWarning,
)
from sklearn_mi.datasets import make_gaussian

pytestmark = pytest.mark.filterwarnings("error::sklearn_mi.SaturationWarning")
CRITICS = [DV, NWJ, InfoNCE, MINE, SMILE]
N = 4000
ONE_SPLIT = ShuffleSplit(1, test_size=0.5, random_state=0)
rng = np.random.default_rng(0)
x, z, w = rng.normal(size=(3, N))
y = 0.8 * x + 0.6 * z
c, u = rng.integers(2, size=N), rng.random(N)
bits = rng.random((N, 3)) < 0.5
classes = rng.integers(20, size=N)
embeddings = 1.5 * rng.normal(size=(20, 32))[classes] + rng.normal(size=(N, 32))


def make_frame(*arrays):
    return pd.DataFrame(dict(enumerate(arrays)))


def make_estimator(cls, max_epochs=1, **params):
    if cls is not CombinedMI:
        # SMILE's value is not what it trains on, so large steps make it unstable.
        rate = 0.005 if cls is SMILE else 0.02
        params = {"hidden_layer_sizes": (32,), "learning_rate": rate} | params
    return cls(
        batch_size=128, max_epochs=max_epochs, cv=ONE_SPLIT, random_state=0, **params
    )


KNOWN_CASES = {
    "duplicates": (make_frame(np.tile(x, 4)), np.tile(z, 4), 0),
    "point masses": (make_frame(np.where(u < 0.9, -999, x)), w > 2, 0),
    "id beside a signal": (make_frame(pd.Categorical(np.arange(N)), x), y, 0.511),
    "many levels": (make_frame(pd.Categorical(np.arange(N) // 10)), c, 0),
    "strings": (make_frame(np.array(["a", "b"])[c]), c, 0.693),
    "missing": (make_frame(np.where(u < 0.1, np.nan, x)), y, 0.460),
    "missingness determines the label": (make_frame(np.where(c, np.nan, x)), c, 0.693),
    "number against label": (make_frame(x + 2 * c), c, 0.337),
    "label against number": (make_frame(c), x + 2 * c, 0.337),
    "mixed variables": (make_frame(c > 0, x), make_frame(y, pd.Categorical(c)), 1.204),
    "sparse": (sparse.csr_array((x * (u < 0.1))[:, None]), c, 0),
    "bits": (bits, bits, 3 * np.log(2)),
    "wide": make_gaussian(N, n_features=16, correlation=0.5, random_state=0),
    "collinear": (make_frame(x, 2 * x, -x, np.ones(N)), y, 0.511),
    "interaction": (make_frame(x, z, w), (x > 0) ^ (z > 0), 0.693),
    "embeddings": (embeddings, classes, np.log(20)),
    "labels first": (make_frame(classes.astype(str)), embeddings, np.log(20)),
}
# The critics differ only in their bounds, so each case uses one of them.
CASES = [*zip(KNOWN_CASES, cycle(CRITICS)), *((case, FlowMI) for case in KNOWN_CASES)]


@pytest.mark.parametrize(("case", "cls"), CASES)
def test_known_answers(case, cls):
    X, Y, truth = KNOWN_CASES[case]
    epoch_count = 8 if case == "bits" else 6 if truth > 0.6 else 3
    estimator = make_estimator(cls, epoch_count).fit(X, Y)
    assert estimator.raw_mi_ == pytest.approx(truth, abs=0.1 if truth > 0.6 else 0.05)


@pytest.mark.parametrize("cls", [SMILE, FlowMI])
def test_units_tails_offsets_and_outliers(cls):
    def estimate_mi(X):
        return make_estimator(cls).fit(X, y).mi_

    expected = estimate_mi(make_frame(x))
    assert expected == pytest.approx(0.511, abs=0.05)
    for transformed in np.exp(4 * x), 1000 * x, np.where(x == x.max(), 1e9, x):
        assert estimate_mi(make_frame(transformed)) == expected
    assert estimate_mi(pl.DataFrame({"x": x})) == expected
    assert estimate_mi(make_frame(1.7e12 + 100 * x)) == pytest.approx(
        expected, abs=0.02
    )
    unranked = make_estimator(cls, rank=False).fit(make_frame(1.7e12 + 100 * x), y)
    assert unranked.mi_ == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("cls", [*CRITICS, FlowMI])
def test_overfitted_network_scores_zero(cls):
    X, Y = np.random.default_rng(1).random((2, 200, 20))
    estimator = make_estimator(cls, max_epochs=2, gaussian_start=cls is FlowMI).fit(
        X, Y
    )
    assert estimator.trace_[-10:].mean() > 0.3
    assert estimator.mi_ < 0.05
    assert estimator.score(X, Y) < 0.05
    assert estimator.score(X[:100], Y[:100]) < 0.05
    assert estimator.confidence_interval()[0] == 0


@pytest.mark.parametrize("cls", [*CRITICS, FlowMI, CombinedMI])
def test_warns_of_saturation(cls):
    with pytest.warns(SaturationWarning):
        estimator = make_estimator(cls).fit(make_frame(x), x + 1e-5 * z)
    assert 4 < estimator.mi_ <= np.log(N)
    assert estimator.confidence_interval()[1] == np.inf


def test_infonce_warns_at_its_ceiling():
    X, Y, _ = make_gaussian(N, n_features=4, correlation=0.98, random_state=0)
    with pytest.warns(SaturationWarning):
        estimator = make_estimator(InfoNCE, n_negatives=15).fit(X, Y)
    assert estimator.saturated_
    assert estimator.ceiling_ == pytest.approx(np.log(16))
    assert np.log(16) - 0.1 < estimator.mi_ <= np.log(16)


@pytest.mark.parametrize("cls", [NWJ, FlowMI, CombinedMI])
def test_constants_and_ids_score_exactly_zero(cls):
    for X in np.ones((N, 1)), make_frame(pd.Categorical(np.arange(N))):
        estimator = cls().fit(X, c)
        assert estimator.raw_mi_ == estimator.score(X[:9], c[:9]) == 0


def test_complete_rows():
    estimator = make_estimator(CombinedMI, missing="drop").fit(
        KNOWN_CASES["missing"][0], y
    )
    assert estimator.mi_ == pytest.approx(0.511, abs=0.05)


@pytest.mark.parametrize("cls", [SMILE, FlowMI])
def test_scores_out_of_distribution_rows(cls):
    X = pd.DataFrame({"x": x, "kind": np.array(["a", "b"])[c]})
    estimator = make_estimator(cls).fit(X[:1000], y[:1000])
    X.loc[1000:1002, "x"] = [np.nan, 1e30, -1e30]
    X.loc[1003, "kind"] = "new"
    assert estimator.score(X[1000:], y[1000:]) == pytest.approx(0.511, abs=0.1)
    assert estimator.score(X[1000:], w[1000:]) < 0


@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (16, 1), (20, 40)])
def test_tiny_samples(shape):
    X, Y = np.random.default_rng(0).normal(size=(2, *shape))
    estimator = CombinedMI(max_epochs=2, random_state=0).fit(X, Y)
    assert estimator.confidence_interval()[0] == 0
    assert np.isfinite([estimator.raw_mi_, estimator.stderr_]).all()


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (make_frame(x), np.arange(N).astype(str), "unique"),
        (make_frame(x), np.where(u < 0.1, np.nan, y), "missing"),
        (make_frame(np.where(u < 0.1, np.inf, x)), y, "infinite"),
        (make_frame(x), y[1:], "inconsistent"),
        (rng.random((20, 5000)), y[:20], "at most 5,000 columns"),
    ],
)
def test_invalid_data_is_rejected(X, Y, message):
    for method in FlowMI().fit, CombinedMI().partial_fit:
        with pytest.raises(ValueError, match=message):
            method(X, Y)
