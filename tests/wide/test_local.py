"""The model of spectra that shares one network between the bins."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_mi import AutoMI, AutoregressiveMI
from sklearn_mi._neural.local import (
    Y_WINDOW_COUNT,
    LocalStart,
    make_windows,
)
from sklearn_mi._neural.local_check import measure_total_correlation
from sklearn_mi.datasets import make_power_spectra

from .samples import draw_blobs


def fit_model(X, Y, **params):
    params = {"max_steps": 1, "cv": 2, "random_state": 0} | params
    return AutoregressiveMI(**params).fit(X, Y)


@given(st.integers(2, 300), st.integers(2, 300))
def test_windows_hold_all_of_x_and_only_the_lower_bins_of_y(x_width, y_width):
    (starts, stops), _ = make_windows(x_width, y_width)
    lengths = stops - starts
    assert (stops[:Y_WINDOW_COUNT] <= np.arange(y_width)).all()
    assert (lengths[:Y_WINDOW_COUNT].sum(axis=0) == np.arange(y_width)).all()
    assert (starts[Y_WINDOW_COUNT:] >= y_width).all()
    assert (lengths[Y_WINDOW_COUNT:].sum(axis=0) == x_width).all()


def test_total_correlation_has_no_bias_from_repeated_rows(rng):
    values = rng.normal(size=(1000, 60))
    assert measure_total_correlation(values.repeat(4, axis=0)) == 0
    values[:, 30:] = 0.3 * values[:, :30] + np.sqrt(0.91) * values[:, 30:]
    expected = -15 * np.log(0.91)
    assert measure_total_correlation(values) == pytest.approx(expected, rel=0.15)


def test_power_spectra_beyond_the_gaussian_copula():
    X, Y, truth = make_power_spectra(900, n_bins=65, mi=26, random_state=0)
    model = fit_model(X[:600], Y[:600], max_steps=100)
    assert isinstance(model._state.networks[0].start, LocalStart)
    assert model.mi_ == pytest.approx(truth, rel=0.04)
    restored = pickle.loads(pickle.dumps(model))
    assert restored.score(X[600:], Y[600:]) == pytest.approx(truth, rel=0.06)


def test_auto_mi_uses_the_local_model():
    X, Y, truth = make_power_spectra(300, n_bins=65, mi=26, random_state=0)
    model = AutoMI().fit(X, Y)
    assert model.best_estimator_.local
    assert model.mi_ == pytest.approx(truth, rel=0.05)


def test_spectra_of_different_resolutions(rng):
    X = rng.normal(size=(600, 50))
    Y = X.repeat(2, axis=1) + 2 * rng.normal(size=(600, 100))
    assert fit_model(X, Y).mi_ == pytest.approx(25 * np.log(1.5), rel=0.1)


def test_shared_factors_do_not_count_once_for_each_bin(rng):
    signal = rng.normal(size=(600, 3)) @ rng.normal(size=(3, 60))
    X, Y = signal + 2 * rng.normal(size=(2, 600, 60))
    covariance = np.cov(signal.T) + 4 * np.eye(60)
    joint = np.block([[covariance, np.cov(signal.T)], [np.cov(signal.T), covariance]])
    truth = np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(joint)[1] / 2
    assert fit_model(X, Y, local=True).mi_ < truth


def test_images_on_a_manifold_are_rejected_with_a_wide_interval(rng):
    model = fit_model(*draw_blobs(rng, 600, 7.0), local=True)
    assert model.mi_ < 7 < model.confidence_interval()[1]


def test_shared_templates_count_as_their_entropy(rng):
    templates = rng.normal(size=(200, 64))[rng.integers(200, size=1200)]
    X, Y = templates + 0.7 * rng.normal(size=(2, *templates.shape))
    assert fit_model(X, Y, local=True).mi_ < np.log(200)


@pytest.mark.parametrize("kind", ["permuted", "binary"])
def test_other_data_keeps_the_general_model(rng, kind):
    X, noise = rng.normal(size=(2, 1000, 50))
    Y = X + noise
    X, Y = (X, Y[:, rng.permutation(50)]) if kind == "permuted" else (X > 0, Y > 0)
    model = AutoregressiveMI()
    assert not model._is_local(model._prepare_sample(1.0 * X, 1.0 * Y, reset=True))


def test_local_needs_ordered_columns(rng):
    X = rng.normal(size=(100, 4))
    with pytest.raises(ValueError, match="local=True needs"):
        fit_model(X, X[:, 0], local=True)
