"""Autocorrelated rows, with no option set."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import sklearn_mi as mi
from sklearn_mi.feature_selection import (
    FeaturewiseMI,
    MIScorer,
    MISelector,
    mutual_info_regression,
)

from .series import PROCESSES, make_autoregressive, make_grouped

pytestmark = pytest.mark.filterwarnings("ignore:The rows are autocorrelated")
GAUSSIAN_MI = -np.log(0.6)  # at a correlation of 0.8


@pytest.mark.parametrize(
    "estimator",
    [
        mi.EDGE(),
        mi.KSG(),
        mi.GaussianCopula(),
        mi.SubbandMI(),
        mi.AutoMI(),
        mi.SMILE(random_state=0, max_epochs=5),
    ],
    ids=repr,
)
def test_unrelated_series_share_nothing(estimator, rng):
    X, Y = (make_autoregressive(rng, (3000, 3), 0.97) for _ in range(2))
    model = estimator.fit(X, Y)
    assert model.confidence_interval()[0] == 0
    assert model.mi_ < 0.1
    assert 40 < model.effective_sample_size_ < 150  # 91 by Bartlett's formula


@pytest.mark.parametrize("name", PROCESSES)
def test_column_pvalues_hold_their_level(name, rng):
    pvalues = []
    for index in range(8):
        X, y = np.hsplit(PROCESSES[name](rng, (1000, 41)), [40])
        pvalues += list(MIScorer(pvalues=True)(X, y > 0 if index % 2 else y)[1])
    assert np.mean(np.less(pvalues, 0.05)) <= 0.08


@pytest.mark.parametrize("method", ["auto", "block"])
def test_permutation_tests_hold_their_level(method, rng):
    pairs = make_autoregressive(rng, (1500, 120), 0.99).T.reshape(60, 2, -1)
    options = {"method": method, "n_permutations": 19, "random_state": 0}
    pvalues = [mi.independence_test(*pair, **options).pvalue for pair in pairs]
    assert (
        np.sum(np.less_equal(pvalues, 0.05)) <= 7
    )  # 1% of binomial(60, 0.05) is above


@pytest.mark.parametrize("estimator", [None, mi.KSG()], ids=repr)
def test_permutation_test_finds_a_weak_parabola(estimator, rng):
    x, noise = make_autoregressive(rng, (3000, 2), 0.9).T
    test = mi.independence_test(
        x, x**2 + 2 * noise, n_permutations=99, estimator=estimator, random_state=0
    )
    assert test.pvalue <= 0.02


def test_selector_keeps_the_cause_among_persistent_columns(rng):
    X, noise = np.hsplit(make_autoregressive(rng, (3000, 31), 0.95), [30])
    assert not MISelector().fit(X, noise).support_.any()
    assert MISelector().fit(X, 0.4 * X[:, [7]] + noise).order_.tolist() == [7]


@pytest.mark.parametrize("name", ["AR(0.95)", "MA(10)", "seasonal", "groups"])
@pytest.mark.parametrize("estimator", [mi.EDGE(), mi.KSG()], ids=repr)
def test_related_series_give_the_truth(name, estimator, rng):
    values = []
    for _ in range(4):
        x, noise = np.hsplit(PROCESSES[name](rng, (6000, 2)), 2)
        values.append(estimator.fit(x, 0.8 * x + 0.6 * noise).mi_)
    assert np.mean(values) == pytest.approx(GAUSSIAN_MI, rel=0.1)


def test_thinning_does_not_raise_a_plug_in_estimate(rng):
    X, Y = np.hsplit(make_autoregressive(rng, (3000, 4), 0.97), 2)
    thinned, whole = (
        mi.EDGE(method="paper", block_size=k).fit(X, Y) for k in (None, 1)
    )
    assert thinned.raw_mi_ <= whole.raw_mi_


def test_few_effective_rows_widen_the_interval_and_warn(rng):
    x, y = np.hsplit(rng.normal(size=(2000, 2)).cumsum(axis=0), 2)
    with pytest.warns(UserWarning, match="fewer than 30 independent rows"):
        model = mi.EDGE().fit(x, y)
    low, high = model.confidence_interval()
    assert model.effective_sample_size_ < 20
    assert low == 0 and high > 0.3


def test_block_size_overrides_the_decision(rng):
    x, y = np.hsplit(make_autoregressive(rng, (2000, 2), 0.99), 2)
    ignored = mi.KSG(block_size=1).fit(x, y)
    assert ignored.effective_sample_size_ == 2000
    assert ignored.mi_ > 0.1 > mi.KSG().fit(x, y).mi_
    noise = rng.normal(size=(2000, 2))
    assert FeaturewiseMI(block_size=50).fit(noise, x).effective_sample_size_[0] == 40


def test_every_entry_point_gives_one_value(rng):
    x, noise = np.hsplit(make_autoregressive(rng, (2000, 2), 0.9), 2)
    y = (x + noise).ravel()
    expected = mi.EDGE().fit(x, y).mi_
    assert expected != mi.EDGE(block_size=1).fit(x, y).mi_
    values = [
        mutual_info_regression(x, y)[0],
        mutual_info_regression(sparse.csr_array(x), y)[0],
        mi.pairwise_mutual_info(x, y)[0, 0],
        mi.lagged_mutual_info(x, y, 0)[0, 0],
        mutual_info_regression(np.exp(x), y**3)[0],
    ]
    assert values == pytest.approx([expected] * 5, abs=1e-9)


def test_chunks_show_groups_that_their_subsample_skips(rng):
    x, y = make_grouped(rng, np.arange(300_000) // 4, 2, noise=1e-4).T
    X, y = da.from_array(x[:, None], 100_000), da.from_array(y, 100_000)
    assert mi.EDGE().fit(X, y).mi_ < 0.01
    assert mutual_info_regression(X, y)[0] < 0.01


@given(seed=st.integers(0, 10_000), coefficient=st.floats(-0.99, 0.99))
def test_an_independent_target_needs_no_allowance(seed, coefficient):
    rng = np.random.default_rng(seed)
    x, y = make_autoregressive(rng, (300, 1), coefficient), rng.normal(size=300)
    expected = mi.EDGE(block_size=1).fit(x, y).raw_mi_
    assert mi.EDGE().fit(x, y).raw_mi_ == pytest.approx(expected, abs=0.02)


def test_a_forward_filled_sensor_is_not_selected(rng):
    X, y = (
        rng.normal(size=(300, 10)).repeat(10, axis=0),
        make_autoregressive(rng, (3000, 1), 0.98),
    )
    assert not MISelector().fit(X, y).support_.any()


def test_a_numeric_clock_does_not_explain_a_smooth_series(rng):
    y = make_autoregressive(rng, (5000, 1), 0.95).cumsum()
    y = y[20:] - y[:-20]
    assert mi.EDGE().fit(1.7e9 + 60 * np.arange(len(y))[:, None], y).mi_ < 0.05


def test_a_shared_cycle_is_significant(rng):
    x, y = np.sin(2 * np.pi * np.arange(2400) / 24) + 0.3 * rng.normal(size=(2, 2400))
    assert MISelector().fit(x[:, None], y).support_.all()
