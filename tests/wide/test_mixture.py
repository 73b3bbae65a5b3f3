"""AutoMI's mixture of Gaussians, for high MI in data that is not Gaussian."""

import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from sklearn_mi import SaturationWarning
from sklearn_mi._mixture import MixtureMI
from sklearn_mi._mixture.check import estimate_divergences
from sklearn_mi._mixture.model import Mixture

from .samples import draw_blobs, draw_factors, draw_latent_pair


def fit_model(X, Y):
    return MixtureMI(random_state=0).fit(X, Y)


def test_log_density_agrees_with_scipy(rng):
    factors, points = rng.normal(size=(2, 3, 5)), rng.normal(size=(10, 3))
    model = Mixture(np.array([0.3, 0.7]), rng.normal(size=(2, 3)), factors @ factors.mT)
    parts = zip(model.weights, model.means, model.covariances, strict=True)
    expected = sum(w * stats.multivariate_normal(m, c).pdf(points) for w, m, c in parts)
    actual = model.compute_log_density(points) - 1.5 * np.log(2 * np.pi)
    assert actual == pytest.approx(np.log(expected))


@pytest.mark.parametrize("scale", [1.0, 0.5])
def test_divergence_of_a_gaussian_with_the_wrong_scale(rng, scale):
    model = Mixture(np.ones(1), np.zeros((1, 2)), np.eye(2)[None])
    train, test = scale * rng.normal(size=(2, 2000, 2))
    expected = scale**2 - 1 - 2 * np.log(scale)
    actual = estimate_divergences(model, train, test, rng).mean()
    assert actual == pytest.approx(expected, abs=0.15)


def test_opposite_correlations_that_cancel(rng):
    sign = rng.choice([-1, 1], (4000, 1))
    X, Y = draw_latent_pair(rng, 4000, 4, 6.0)
    rho = np.sqrt(1 - np.exp(-3))
    terms = [stats.norm.logpdf(Y, s * rho * X, np.exp(-1.5)).sum(1) for s in (1, -1)]
    ratios = logsumexp(terms, axis=0) - np.log(2) - stats.norm.logpdf(Y).sum(1)
    assert fit_model(X, sign * Y).mi_ == pytest.approx(ratios.mean(), abs=0.15)


def test_unmixes_skewed_and_bounded_sources(rng):
    a, b = draw_latent_pair(rng, 4000, 6, 5.0)
    X, Y = (s @ rng.normal(size=(6, 6)) for s in (np.tanh(a), np.exp(b)))
    model = pickle.loads(pickle.dumps(fit_model(X[:3000], Y[:3000])))
    assert model.mi_ == pytest.approx(5, abs=0.25)
    assert model.score(X[3000:], Y[3000:]) == pytest.approx(5, abs=0.4)


def test_monotone_maps_do_not_matter_without_sources_to_unmix(rng):
    X, Y = draw_latent_pair(rng, 500, 3, 4.0)
    assert fit_model(np.exp(X), Y**3).mi_ == fit_model(X, Y).mi_


def test_wide_variables_beyond_a_contrastive_bound(rng):
    X, Y = draw_factors(rng, 1500, 10, 9.0)
    model = fit_model(X[:1000], Y[:1000])
    assert model.mi_ == pytest.approx(9, rel=0.06)
    assert model.score(X[1000:], Y[1000:]) == pytest.approx(9, rel=0.1)


def test_redundant_variates_are_dropped_and_flagged(rng):
    with pytest.warns(SaturationWarning):
        model = fit_model(*draw_blobs(rng, 600, 9.0))
    assert 5 < model.mi_ < 9


def test_derived_columns_add_no_information(rng):
    X, Y = (
        np.hstack([z, np.sin(3 * z), abs(z), z[:, :1] * z[:, 1:]])
        for z in draw_latent_pair(rng, 1500, 2, 3.0)
    )
    assert fit_model(X, Y).mi_ < 3.2


def test_a_shared_rounded_column_counts_as_its_entropy(rng):
    X, Y = rng.normal(size=(2, 3000, 2))
    X[:, 0] = Y[:, 0] = rng.integers(100, size=3000)
    assert fit_model(X, Y).mi_ < np.log(100) + 0.1
