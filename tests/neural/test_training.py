"""The training loop: splits, stopping, streaming, callbacks and failures."""

import pickle
import signal

import numpy as np
import pytest
import torch
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, TimeSeriesSplit
from skorch.callbacks import Callback, EarlyStopping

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
from sklearn_mi._data.sample import InputPolicy, prepare_sample
from sklearn_mi._neural.folds import make_folds
from sklearn_mi._neural.smoothing import compute_flow_weights
from sklearn_mi.datasets import make_gaussian, make_sine

X, Y, TRUTH = make_gaussian(2000, n_features=2, random_state=0)
HALVES = [(np.arange(1000), np.arange(1000, 2000))]
SMALL = {"hidden_layer_sizes": (16,), "batch_size": 64, "random_state": 0}


def make_estimator(cls, **params):
    return cls(**SMALL | {"max_epochs": 2, "cv": HALVES} | params)


def list_fold_rows(X, Y, cv):
    sample = prepare_sample(X, Y, InputPolicy())
    folds = make_folds(sample, cv, np.random.default_rng(0))
    return [[sample.index[rows] for rows in fold] for fold in folds]


@pytest.mark.parametrize("cv", [None, 4, KFold(3), HALVES])
def test_duplicates_stay_in_one_part_of_a_split(cv):
    source = np.random.default_rng(0).integers(1200, size=2000)
    for fold in list_fold_rows(X[source], Y[source], cv):
        parts = [set(source[rows]) for rows in fold]
        assert sum(map(len, parts)) == len(set.union(*parts)) == len(set(source))


def test_time_series_is_validated_and_tested_on_later_rows():
    for train, validation, test in list_fold_rows(X, Y, TimeSeriesSplit(3, gap=10)):
        assert train.max() < validation.min() <= validation.max() < test.min() - 10


def test_block_splits_prevent_leakage_between_similar_frames():
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(2, 30, 4)).repeat(30, axis=1)
    frames += 0.05 * rng.normal(size=frames.shape)
    default, blocks, shuffled = (
        make_estimator(SMILE, cv=cv, block_size=size).fit(*frames).mi_
        for cv, size in ((2, None), (KFold(2), 1), (2, 1))
    )
    assert max(default, blocks) < 0.05 < shuffled


def test_overlapping_splits_are_rejected():
    with pytest.raises(ValueError, match="both its training and test"):
        make_estimator(DV, cv=[(np.arange(100), np.arange(99, 200))]).fit(X, Y)


def test_training_stops_early():
    (losses,) = (
        make_estimator(DV, max_epochs=100, patience=2).fit(X, Y).validation_losses_
    )
    assert 2 <= len(losses) < 10


@pytest.mark.parametrize(
    ("cls", "params"),
    [
        (SMILE, {}),
        (FlowMI, {}),
        (
            InfoNCE,
            {"critic": "joint", "hidden_layer_sizes": (16, 16), "n_negatives": 31},
        ),
    ],
)
def test_learns_what_a_gaussian_model_misses(cls, params):
    X, y, truth = make_sine(2000, noise=0.5, random_state=0)
    estimator = make_estimator(cls, max_epochs=10, learning_rate=0.02, **params).fit(
        X, y
    )
    assert estimator.mi_ == pytest.approx(truth, abs=0.08)


def test_three_separate_flows():
    estimator = make_estimator(FlowMI, share_marginal=False, n_components=1).fit(X, Y)
    assert estimator.mi_ == pytest.approx(TRUTH, abs=0.08)


class DistanceCritic(torch.nn.Module):
    def __init__(self, scale=0.0, shift=0.0):
        super().__init__()
        self.scale, self.shift = torch.nn.Parameter(torch.tensor(scale)), shift

    def forward(self, x, y):
        distance = (y - 0.75 * x).square() / (1 - 0.75**2) - y.square()
        return self.shift - self.scale * distance.sum(dim=1)


@pytest.mark.parametrize("cls", [DV, NWJ, InfoNCE, MINE, SMILE])
def test_custom_critic_with_initial_scores_of_89(cls):
    critic = DistanceCritic(shift=89.0)
    estimator = make_estimator(
        cls, critic=critic, learning_rate=0.03, max_epochs=3
    ).fit(X, Y)
    assert estimator.mi_ == pytest.approx(TRUTH, abs=0.1)
    assert critic.scale.item() == 0


def test_critic_with_the_wrong_output_shape_is_rejected():
    with pytest.raises(ValueError, match="one score for each"):
        make_estimator(DV, critic=torch.nn.Bilinear(2, 2, 3)).fit(X, Y)


@pytest.mark.parametrize("cls", [DV, NWJ, MINE, SMILE, FlowMI])
@pytest.mark.usefixtures("shorten_check")
def test_a_diverging_fit_recovers(cls):
    estimator = make_estimator(cls, learning_rate=100, max_grad_norm=None).fit(X, Y)
    assert estimator.mi_ == pytest.approx(TRUTH, abs=0.1)
    assert np.isfinite(estimator.trace_).all()


@pytest.mark.parametrize("cls", [NWJ, SMILE, FlowMI])
def test_a_diverging_stream_recovers(cls):
    estimator = make_estimator(cls, learning_rate=100)
    for rows in np.array_split(np.arange(2000), 10):
        estimator.partial_fit(X[rows], Y[rows])
    assert estimator.raw_mi_ == pytest.approx(TRUTH, abs=0.5)


@pytest.mark.parametrize("cls", [DV, MINE])
def test_a_critic_that_separates_its_batches_does_not_diverge(cls):
    X, Y, _ = make_gaussian(12_800, n_features=10, correlation=0.99, random_state=0)
    estimator = make_estimator(cls, learning_rate=0.02, n_negatives=3)
    with pytest.warns(SaturationWarning):
        estimator.partial_fit(X, Y)
    assert estimator.trace_[-20:].mean() < 2 * estimator.trace_[:5].mean()


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_run_that_cannot_recover_names_the_cause(method):
    with pytest.raises(FloatingPointError, match="finite scores"):
        getattr(make_estimator(DV, critic=DistanceCritic(np.nan)), method)(X, Y)


class InterruptSender(Callback):
    def on_batch_end(self, net, **kwargs):
        signal.raise_signal(signal.SIGINT)


@pytest.fixture
def enable_sigint():
    """A job started in the background ignores SIGINT, where a terminal's does not."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("enable_sigint")
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("cls", [DV, CombinedMI])
def test_ctrl_c_reaches_the_caller(cls, method):
    estimator = cls(callbacks=[EarlyStopping("train_loss"), InterruptSender()])
    with pytest.raises(KeyboardInterrupt):
        getattr(estimator, method)(X, Y)
    with pytest.raises(NotFittedError):
        estimator.score()


@pytest.mark.usefixtures("enable_sigint")
def test_an_interrupted_refit_leaves_no_stale_estimate():
    estimator = make_estimator(DV).fit(X, Y).set_params(callbacks=[InterruptSender()])
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(X[:, :1], Y)
    with pytest.raises(NotFittedError):
        estimator.score()


def test_progress_bar(capsys):
    make_estimator(DV, device="auto").fit(X, Y)
    assert capsys.readouterr() == ("", "")
    make_estimator(DV, verbose=1).fit(X, Y)
    assert "40/40" in capsys.readouterr().err


@pytest.mark.parametrize("cls", [SMILE, FlowMI])
def test_a_stream_follows_a_changing_mi(cls):
    estimator = make_estimator(cls, smoothing=0.95, learning_rate=0.01)
    for seed, correlation in enumerate([0.3, 0.9]):
        X, y, truth = make_gaussian(9600, correlation=correlation, random_state=seed)
        estimator.partial_fit(X, y)
        assert estimator.mi_ == pytest.approx(truth, abs=0.1)
    assert len(estimator.trace_) == 300
    assert estimator.mi_ == estimator.smoothed_trace_[-1]
    assert 0 < estimator.stderr_ < 0.05


def test_a_single_row_is_rejected_rather_than_ignored():
    with pytest.raises(ValueError, match="at least 2 rows"):
        make_estimator(DV).partial_fit(X[:100], Y[:100]).partial_fit(X[-1:], Y[-1:])


def test_a_stream_continues_after_pickling():
    estimator = make_estimator(MINE).partial_fit(X[:1000], Y[:1000])
    copy = pickle.loads(pickle.dumps(estimator))
    first, second = (e.partial_fit(X[1000:], Y[1000:]) for e in (estimator, copy))
    np.testing.assert_array_equal(first.trace_, second.trace_)


@pytest.mark.parametrize("cls", [SMILE, FlowMI, CombinedMI])
def test_streaming_the_same_rows_again_does_not_inflate(cls):
    X, Y = np.random.default_rng(0).normal(size=(2, 256, 10))
    estimator = cls(batch_size=64, random_state=0).partial_fit(X, Y)
    first = estimator.raw_mi_
    with pytest.warns(UserWarning, match="has seen all these rows"):
        estimator.partial_fit(X, Y)
    assert estimator.raw_mi_ == first < 0.1
    assert estimator.score(X, Y) == first


def test_combined_stream_is_algorithm_1_on_its_components():
    smile = make_estimator(SMILE, tau=1.0, gaussian_start=False, learning_rate=0.02)
    estimator = CombinedMI(
        smile=smile, flow=make_estimator(FlowMI), alpha=0.8, t1=0.3, t3=0.15
    )
    estimator.partial_fit(*make_gaussian(6400, n_features=2, random_state=1)[:2])
    smile, flow = estimator.smile_.trace_, estimator.flow_.trace_
    weights = compute_flow_weights(smile, flow, 0.8, (0.3, 1, 0.15))
    assert len(set(estimator.choices_)) > 1
    assert estimator.choice_ == estimator.choices_[-1]
    np.testing.assert_allclose(estimator.trace_, (1 - weights) * smile + weights * flow)
    assert estimator.mi_ == estimator.smoothed_trace_[-1]


@pytest.mark.parametrize(
    ("thresholds", "choice", "flow_weight"),
    [({}, "smile", 0), ({"t2": 0}, "average", 0.5), ({"t1": -9, "t3": 0}, "flow", 1)],
)
@pytest.mark.usefixtures("shorten_epochs")
def test_combined_fit_takes_each_branch(thresholds, choice, flow_weight):
    parts = {"smile": make_estimator(SMILE), "flow": make_estimator(FlowMI)}
    estimator = CombinedMI(**parts, **thresholds).fit(X, Y)
    smile, flow = estimator.smile_.mi_, estimator.flow_.mi_
    assert estimator.choice_ == choice
    assert estimator.mi_ == pytest.approx(smile + flow_weight * (flow - smile))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("batch_size", 32),
        ("max_epochs", 3),
        ("cv", 2),
        ("rank", False),
        ("device", "auto"),
        ("callbacks", []),
        ("verbose", 1),
    ],
)
def test_combined_sets_a_parameter_on_both_components(name, value):
    estimator = CombinedMI(**{name: value}).fit(np.zeros_like(X), Y)
    assert getattr(estimator.smile_, name) == getattr(estimator.flow_, name) == value


def test_stream_recognizes_numeric_class_codes():
    rng = np.random.default_rng(0)
    codes = rng.integers(60, size=(3000, 1))
    y = rng.normal(size=60)[codes] + 0.3 * rng.normal(size=codes.shape)
    (network,) = make_estimator(SMILE).partial_fit(codes, y)._state.networks
    assert sorted(e.category_counts for e in network.encodings) == [[], [61]]
