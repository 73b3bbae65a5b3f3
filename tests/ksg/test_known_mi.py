"""KSG and GaussianCopula, which takes its label terms from KSG, against known MI."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_mi import KSG, GaussianCopula, SaturationWarning
from sklearn_mi.datasets import make_gaussian

each_estimator = pytest.mark.parametrize("cls", [KSG, GaussianCopula])
ROW_COUNT = 2000
rng = np.random.default_rng(0)
x, z, w = rng.normal(size=(3, ROW_COUNT))
y = 0.8 * x + 0.6 * z
coin, other_coin = rng.integers(2, size=(2, ROW_COUNT))
uniform = rng.random(ROW_COUNT)


def make_frame(*arrays):
    return pd.DataFrame(dict(enumerate(arrays)))


KNOWN_CASES = {
    "missing": (make_frame(np.where(uniform < 0.1, np.nan, x)), y, 0.460),
    "half missing": (make_frame(np.where(uniform < 0.5, np.nan, x)), y, 0.255),
    "missingness determines the label": (
        make_frame(np.where(coin, np.nan, x)),
        coin,
        0.693,
    ),
    "point mass": (make_frame(np.where(uniform < 0.9, -999, x)), w > 2, 0),
    "point masses": (make_frame(np.maximum(x, 1)), np.maximum(z, 1), 0),
    "rounded": (make_frame(x.round(1)), y.round(1), 0.509),
    "rounded noise": (make_frame((15 * x).round()), (15 * z).round(), 0),
    "id": (make_frame(pd.Categorical(np.arange(ROW_COUNT))), coin, 0),
    "id beside a signal": (
        make_frame(pd.Categorical(np.arange(ROW_COUNT) // 20), x),
        w,
        0,
    ),
    "sparse table": (
        make_frame(pd.Categorical((200 * uniform).astype(int))),
        (9 * z).astype(int),
        0,
    ),
    "strings": (make_frame(np.array(["a", "b"])[coin]), coin, 0.693),
    "noisy coin": (make_frame(coin), coin ^ (uniform < 0.1), 0.368),
    "number against label": (make_frame(x + 2 * coin), pd.Categorical(coin), 0.337),
    "label against number": (make_frame(pd.Categorical(coin)), x + 2 * coin, 0.337),
    "mixed variables": (
        make_frame(pd.Categorical(coin), x),
        make_frame(y, pd.Categorical(coin)),
        1.204,
    ),
    "independent label": (make_frame(pd.Categorical(other_coin), x), y, 0.511),
    "collinear": (make_frame(x, 2 * x, -x, np.ones(ROW_COUNT)), y, 0.511),
    "duplicates": (make_frame(np.tile(x, 4)), np.tile(z, 4), 0),
    "wide": (rng.random((ROW_COUNT, 20)), rng.random((ROW_COUNT, 20)), 0),
    "many binary columns": (rng.random((ROW_COUNT, 30)) < 0.3, coin, 0),
    "scattered missing values": (
        np.where(rng.random((ROW_COUNT, 9)) < 0.2, np.nan, z[:, None]),
        w,
        0,
    ),
}


@each_estimator
@pytest.mark.parametrize("rank", [True, False])
@pytest.mark.parametrize("case", KNOWN_CASES)
def test_known_mi(cls, rank, case):
    X, Y, truth = KNOWN_CASES[case]
    fitted = cls(rank=rank).fit(X, Y)
    assert fitted.raw_mi_ == pytest.approx(truth, abs=0.06)
    assert not fitted.saturated_


@each_estimator
@pytest.mark.parametrize("case", KNOWN_CASES)
def test_held_out_score(cls, case):
    X, Y, truth = KNOWN_CASES[case]
    fitted = cls().fit(X[:1400], Y[:1400])
    score = fitted.score(X[1400:ROW_COUNT], Y[1400:ROW_COUNT])
    assert score < truth + 0.1
    assert score > truth - (0.1 if truth else 0.7)


@each_estimator
def test_score_is_negative_on_pairs_from_another_distribution(cls):
    assert cls().fit(x[:, None], y).score(w[:, None], z) < -0.3


@each_estimator
@pytest.mark.filterwarnings("ignore::sklearn_mi.SaturationWarning")
def test_more_columns_than_rows(cls):
    rng = np.random.default_rng(1)
    fitted = cls().fit(rng.normal(size=(60, 500)), rng.normal(size=(60, 100)))
    assert abs(fitted.raw_mi_) < 3 * fitted.stderr_ < 1


@each_estimator
@pytest.mark.parametrize(
    "X", [make_frame(x), make_frame(x, w)], ids=["alone", "with noise"]
)
def test_saturation_is_flagged(cls, X):
    with pytest.warns(SaturationWarning):
        fitted = cls().fit(X, x + 1e-5 * z)
    assert 2 < fitted.mi_ < 11.6
    assert fitted.confidence_interval()[1] == np.inf


@each_estimator
@pytest.mark.parametrize(("width", "correlation"), [(1, 0), (1, 0.75), (2, 0.5)])
def test_intervals_cover_and_are_tight(cls, width, correlation):
    errors, stderrs = [], []
    for seed in range(150):
        X, Y, truth = make_gaussian(
            500, n_features=width, correlation=correlation, random_state=seed
        )
        fitted = cls().fit(X, Y)
        errors.append(abs(fitted.raw_mi_ - truth))
        stderrs.append(fitted.stderr_)
    assert np.mean(errors <= 1.96 * np.array(stderrs)) >= 0.9
    assert 1.96 * np.mean(stderrs) < 2 * np.quantile(errors, 0.95)


@each_estimator
@given(seed=st.integers(0, 999), level_count=st.sampled_from([1, 5, 10_000]))
@pytest.mark.filterwarnings("ignore::sklearn_mi.SaturationWarning")
def test_invariance(cls, seed, level_count):
    rng = np.random.default_rng(seed)
    a, b = (level_count * rng.normal(size=(2, 80, 2))).round()
    b += a
    order = rng.permutation(80)
    expected = pytest.approx(cls().fit(a, b).raw_mi_)
    assert cls().fit(b, a).raw_mi_ == expected
    assert cls().fit(a[order], b[order, ::-1]).raw_mi_ == expected
    assert cls().fit(-(a**3), 1e9 + b).raw_mi_ == expected
