"""Lagged MI and transfer entropy, against known values and shifts made by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.signal import lfilter
from statsmodels.stats.multitest import multipletests

from sklearn_mi import (
    EDGE,
    KSG,
    conditional_mutual_info,
    lagged_mutual_info,
    mutual_info,
    pairwise_mutual_info,
    transfer_entropy,
)

PAIR_MI = -np.log(0.6)


def make_delayed_pair(row_count=2000, lag=2, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, row_count))
    return x, 0.8 * np.roll(x, lag) + 0.6 * noise


def make_switching_series(row_count, width, seed=0):
    """The target follows the source only after a positive value: 0.415 nats a pair."""
    x, noise = np.random.default_rng(seed).normal(size=(2, row_count, width))
    y = noise.copy()
    for t in range(1, row_count):
        y[t] = np.where(y[t - 1] < 0, y[t], 0.9 * x[t - 1] + 0.19**0.5 * noise[t])
    return x, y


def test_a_positive_lag_means_that_x_leads():
    x, y = make_delayed_pair()
    lags = np.arange(-3, 4)
    assert_allclose(lagged_mutual_info(x, y, lags), PAIR_MI * (lags == 2), atol=0.05)
    assert_allclose(lagged_mutual_info(y, x, lags), PAIR_MI * (lags == -2), atol=0.05)


def test_autoregressive_series_against_itself():
    x = lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=10_000))
    expected = -np.log1p(-(0.49 ** np.arange(1, 5))) / 2
    assert_allclose(lagged_mutual_info(x, x, range(1, 5)), expected, atol=0.03)


@pytest.mark.parametrize("estimator", [EDGE(), KSG()])
@pytest.mark.parametrize("joint", [False, True])
def test_scores_equal_those_of_shifted_rows(estimator, joint):
    x, y = make_delayed_pair(500)
    scores = lagged_mutual_info(x, y, [2], estimator=estimator, joint=joint)
    assert_allclose(scores, [mutual_info(x[:-2], y[2:], estimator=estimator)])


def test_nearby_lags_are_scored_on_their_shared_rows():
    x, y = make_delayed_pair(100)
    X = np.c_[x, x > 0]
    pairs = (X[3:], y[2:-1]), (X[:-3], y[2:-1]), (X[:-40], y[40:])
    expected = [lagged_mutual_info(*pair, 0)[0] for pair in pairs]
    assert_allclose(lagged_mutual_info(X, y, [-1, 2, 40]), expected)


def test_frames_of_mixed_types_are_labelled(convert_frame):
    x, y = make_delayed_pair()
    frame = pd.DataFrame({"value": x, "sign": np.where(np.roll(x, 1) > 0, "+", "-")})
    expected = lagged_mutual_info(frame, y, [2, 1, 0])
    assert expected.idxmax().to_dict() == {"value": 2, "sign": 1}
    scores = lagged_mutual_info(converted := convert_frame(frame), y, [2, 1, 0])
    assert type(scores) is type(converted)
    assert_allclose(np.asarray(scores["sign"]), expected["sign"])


def test_shape_follows_the_input():
    x, y = make_delayed_pair(200)
    assert lagged_mutual_info(list(x), pd.Series(y), 2).shape == (1,)
    dense = lagged_mutual_info(X := np.c_[x, x > 1.5], y, range(3))
    assert dense.shape == (3, 2)
    assert_allclose(lagged_mutual_info(sparse.csr_array(X), y, range(3)), dense)
    assert_array_equal(lagged_mutual_info(X, y, range(3), n_jobs=2), dense)


def test_joint_estimate_finds_an_interaction():
    X = np.random.default_rng(0).integers(2, size=(600, 2))
    y = np.roll(X[:, 0] ^ X[:, 1], 1)
    assert lagged_mutual_info(X, y, [1]).max() < 0.01
    scores, pvalues = lagged_mutual_info(
        X, y, [0, 1], joint=True, pvalues=True, units="bits", random_state=0
    )
    assert_allclose(scores, [0, 1], atol=0.02)
    assert pvalues[1] < 0.01 < pvalues[0]


@pytest.mark.parametrize("joint", [False, True])
def test_missing_values_are_dropped_after_the_shift(joint):
    x, y = make_delayed_pair(1000)
    x[::7], y[::3] = np.nan, np.nan
    options = {"missing": "drop", "estimator": EDGE()}
    scores = lagged_mutual_info(x, y, [1, 2], joint=joint, **options)
    assert_allclose(scores[1], mutual_info(x[:-2], y[2:], **options))
    assert scores[0] < 0.02


@given(st.integers(-4, 4), st.integers(0, 100))
def test_interleaved_groups_match_a_shift_by_pandas(lag, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": rng.normal(size=300), "id": rng.choice(list("abc"), 300)}
    )
    y = frame.groupby("id").x.shift(lag)
    y = np.where(y.isna(), 100, y)  # any pair across two groups would break the copy
    options = {"groups": frame.id, "units": "normalized"}
    assert lagged_mutual_info(frame.x, y, lag, **options) == [1]


def test_pvalues_are_adjusted_for_the_lags_by_holm():
    x, y = make_delayed_pair(300)
    X, lags = np.c_[x, x + 3 * np.roll(x, 1)], range(-1, 4)
    raw = np.vstack([lagged_mutual_info(X, y, k, pvalues=True)[1] for k in lags])
    expected = [multipletests(column, method="holm")[1] for column in raw.T]
    assert_allclose(lagged_mutual_info(X, y, lags, pvalues=True)[1].T, expected)


def test_unrelated_autoregressive_columns_are_seldom_significant():
    noise = np.random.default_rng(0).normal(size=(1000, 101))
    series = lfilter([1], [1, -0.9], noise, axis=0)
    _, pvalues = lagged_mutual_info(series[:, 1:], series[:, 0], range(5), pvalues=True)
    assert np.mean(pvalues.min(axis=0) < 0.05) <= 0.1


def test_pairwise_matrix_and_single_estimate_take_groups():
    rng = np.random.default_rng(0)
    groups = rng.integers(100, size=1500)
    x, y = rng.normal(size=(2, 100))[:, groups] + 0.01 * rng.normal(size=(2, 1500))
    expected = EDGE().fit(x[:, None], y, groups=groups).mi_
    assert expected < mutual_info(x, y, estimator=EDGE()) - 1
    for function in (mutual_info, pairwise_mutual_info):
        assert_allclose(function(x, y, estimator=EDGE(), groups=groups), expected)


@pytest.mark.filterwarnings("ignore:The rows are autocorrelated")
def test_block_size_overrides_the_allowance_for_autocorrelation():
    x, y = lfilter([1], [1, -0.995], np.random.default_rng(0).normal(size=(2, 2000)))
    for function in (mutual_info, pairwise_mutual_info):
        assert function(x, y, block_size=1) > 0.2 > 0.1 > function(x, y)
    assert lagged_mutual_info(x, y, 1, block_size=1) > 0.2 > lagged_mutual_info(x, y, 1)


def test_switching_transfer_entropy():
    x, y = make_switching_series(10_000, 1)
    assert transfer_entropy(x, y) == pytest.approx(0.415, rel=0.05)
    assert transfer_entropy(y, x) < 0.005


def test_transfer_entropy_equals_conditional_mi_of_shifted_rows():
    x, y = make_delayed_pair(600, lag=3)
    z = np.random.default_rng(1).normal(size=600)
    condition = np.c_[y[2:-1], y[1:-2], z[2:-1], z[1:-2], z[:-3]]
    expected = conditional_mutual_info(x[:-3], y[3:], condition)
    assert transfer_entropy(x, y, lag=3, history=2, z=z) == pytest.approx(expected)


def test_history_and_z_remove_indirect_transfer():
    rng = np.random.default_rng(0)
    cause = rng.integers(2, size=2000)
    source, target = np.roll(cause, 1), np.roll(cause, 2)
    assert transfer_entropy(source, target, units="normalized") == 1
    assert transfer_entropy(source, target, z=cause, history=2) < 0.005
    periodic = (rng.random(2000) < 0.05).reshape(-1, 2).cumsum(axis=0).ravel() % 2
    assert transfer_entropy(np.roll(periodic, 1), periodic) > 0.3
    assert transfer_entropy(np.roll(periodic, 1), periodic, history=2) < 0.005


def test_transfer_entropy_scans_lags_with_pvalues():
    x, y = make_delayed_pair(500)
    scores, pvalues = transfer_entropy(x, y, lag=[1, 2], pvalues=True, random_state=0)
    assert_allclose(scores, [0, PAIR_MI], atol=0.1)
    assert pvalues[1] < 0.01 < pvalues[0]
    score, pvalue = transfer_entropy(y, x, pvalues=True, random_state=0)
    assert isinstance(score, float)
    assert pvalue > 0.01


def test_transfer_entropy_of_labels_in_groups_with_gaps(convert_frame):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.choice(["u", "d"], 2000)})
    frame["id"] = rng.integers(100, size=2000)
    frame["y"] = frame.groupby("id").x.shift(1).mask(rng.random(2000) < 0.1)
    data = convert_frame(frame)
    options = {"groups": data["id"], "missing": "drop", "units": "bits"}
    assert transfer_entropy(data["x"], data["y"], **options) == pytest.approx(
        1, abs=0.05
    )


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lagged_mutual_info, {"lags": []}, "lags must be an integer or a non-empty"),
        (lagged_mutual_info, {"lags": [0.5]}, r"count rows; got \[0.5\]"),
        (lagged_mutual_info, {"lags": [0, -50]}, "At lag -50, the 50 rows leave 0"),
        (lagged_mutual_info, {"lags": 1, "groups": range(50)}, "within groups"),
        (lagged_mutual_info, {"lags": 1, "groups": [0, 1]}, "groups has 2 rows"),
        (transfer_entropy, {"lag": 0}, "lag must be at least 1; got 0"),
        (transfer_entropy, {"history": 0}, "'history' parameter"),
        (transfer_entropy, {"history": 50}, "history=50 needs more than 50 rows"),
        (transfer_entropy, {"z": np.ones(49)}, "Z has 49 rows"),
    ],
)
def test_bad_arguments_are_named(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(*make_delayed_pair(50), **options)


def test_a_missing_target_needs_a_policy_and_the_input_is_unchanged():
    x, y = make_delayed_pair(200)
    y[5] = np.nan
    x.flags.writeable = y.flags.writeable = False
    with pytest.raises(ValueError, match=r"1 missing value.*missing='drop'"):
        transfer_entropy(x, y)
    assert transfer_entropy(x, y, lag=2, missing="drop") > 0.2


def test_a_recording_that_is_repeated_counts_once(rng):
    x, y = np.tile(rng.normal(size=(2, 500)), 3)
    assert lagged_mutual_info(x, y, [0, 2]).max() < 0.03
    assert transfer_entropy(x, y) < 0.03
