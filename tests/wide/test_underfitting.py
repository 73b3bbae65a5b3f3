"""Intervals that allow for what a network has not learned."""

import numpy as np
import pytest
from scipy.special import entr

from sklearn_mi import (
    EDGE,
    AutoMI,
    AutoregressiveMI,
    EmbeddingMI,
    InfoNCE,
    SaturationWarning,
    SubbandMI,
)
from sklearn_mi._neural.held_out import estimate_ceiling_bias
from sklearn_mi.datasets import make_beyond_normal, make_gaussian

from .samples import embed_in_noise


def test_too_few_rows_warn_and_widen_the_upper_end():
    X, Y, truth = make_gaussian(400, n_features=25, correlation=0.5, random_state=0)
    with pytest.warns(SaturationWarning, match="still rising"):
        model = EmbeddingMI(max_steps=25, random_state=0).fit(X, Y)
    low, high = model.confidence_interval()
    assert model.mi_ < truth < high < np.inf
    assert high - model.mi_ > model.mi_ - low


@pytest.mark.filterwarnings("error::sklearn_mi.SaturationWarning")
def test_a_converged_estimate_has_little_underfitting():
    X, Y, _ = make_gaussian(3000, n_features=2, random_state=0)
    assert EmbeddingMI(max_steps=25, random_state=0).fit(X, Y).underfitting_ < 0.06


def test_a_network_that_learns_nothing_is_not_a_confident_zero(rng):
    X = rng.normal(size=(1000, 20))
    y = np.sign(X[:, 0] ** 2 - 0.455)  # the median of a chi-square, so H(y) = ln 2
    model = InfoNCE(max_epochs=1, random_state=0).fit(X, y)
    assert model.mi_ < 0.2
    assert model.confidence_interval()[1] > 0.65


def test_the_interval_allows_for_dependence_between_warped_coordinates():
    X, Y, truth = make_beyond_normal(1000, task="sparse-3+spiral", random_state=0)
    with pytest.warns(SaturationWarning, match="still rising"):
        model = AutoregressiveMI(max_steps=75, random_state=0).fit(X, Y)
    assert model.mi_ + 3 * model.stderr_ < truth < model.confidence_interval()[1]


def test_the_interval_allows_for_sharp_edges_that_a_gaussian_critic_misses(rng):
    factors, noise = rng.uniform(-2, 2, size=(2, 1000, 3))
    truth = 3 * (0.25 + np.log(2))  # a trapezoid's entropy, less the noise's
    X, Y = (embed_in_noise(rng, z, 70) for z in (factors, factors + noise / 2))
    model = AutoMI().fit(X, Y)
    assert model.mi_ + 3 * model.stderr_ < truth < model.confidence_interval()[1]


def test_subbands_sum_their_underfitting():
    X, Y, _ = make_gaussian(200, n_features=8, random_state=0)
    model = SubbandMI(EmbeddingMI(max_steps=1), bands=2, random_state=0).fit(X, Y)
    expected = sum(band.underfitting_ for band in model.estimators_)
    assert model.underfitting_ == expected > 0


def test_ceiling_bias_matches_the_shortfall_of_an_exact_critic(rng):
    rho, size = 0.8, 32
    x, noise = rng.normal(size=(2, 2000, size))
    y = rho * x + np.sqrt(1 - rho**2) * noise
    log_ratios = y[:, None] ** 2 / 2 - (y[:, None] - rho * x[..., None]) ** 2 / 0.72
    ratios = np.exp(log_ratios) / 0.6
    true_pairs = ratios.diagonal(0, 1, 2)
    bound = np.log(true_pairs / ratios.mean(axis=2))
    expected = np.log(true_pairs).mean() - bound.mean()
    assert estimate_ceiling_bias(bound, np.log(size)) == pytest.approx(
        expected, rel=0.2
    )


def test_boolean_columns_are_not_limited_by_the_row_count(rng):
    X = rng.random((1000, 32)) < 0.5
    Y = X ^ (rng.random(X.shape) < 0.1)
    truth = 32 * (np.log(2) - entr([0.1, 0.9]).sum())
    model = EDGE().fit(X, Y)
    assert model.mi_ > np.log(1000)
    assert truth < model.confidence_interval()[1] <= 32 * np.log(2)
