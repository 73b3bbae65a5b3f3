"""EmbeddingMI on variables that it first compresses."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import entr, softmax
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from sklearn_mi import EmbeddingMI
from sklearn_mi._compression.logistic import fit_logistic_weights
from sklearn_mi._stats.linalg import compute_principal_axes

from .samples import draw_blobs, draw_factors, draw_latent_pair, embed_in_noise


def fit_model(X, Y, max_steps=25):
    return EmbeddingMI(max_steps=max_steps, random_state=0).fit(X, Y)


@pytest.mark.parametrize("width", [20, 200])
def test_principal_axes_agree_with_scikit_learn(rng, width):
    X = embed_in_noise(rng, rng.normal(size=(300, 3)) * [3, 2, 1], width)
    axes, variances = compute_principal_axes(X - X.mean(axis=0), 10)
    expected = PCA(3, svd_solver="full").fit(X)
    assert variances[:3] == pytest.approx(expected.explained_variance_, rel=0.01)
    assert abs(np.diag(expected.components_ @ axes)) == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("rank", [1, 5])
def test_finds_the_number_of_shared_factors(rng, rank):
    X, Y = draw_factors(rng, 1500, rank, 1.5)
    model = fit_model(X[:1000], Y[:1000])
    assert model._state.networks[0].start.correlations.shape[1] == rank
    assert model.mi_ == pytest.approx(1.5, rel=0.1)
    restored = pickle.loads(pickle.dumps(model))
    assert restored.score(X[1000:], Y[1000:]) == pytest.approx(1.5, rel=0.15)


def test_images_on_a_manifold(rng):
    assert fit_model(*draw_blobs(rng, 1000, 3.0)).mi_ == pytest.approx(3, rel=0.1)


def test_finds_columns_outside_the_principal_axes(rng):
    X, Y = (
        np.hstack([latent, embed_in_noise(rng, rng.normal(size=(800, 5)), 300)])
        for latent in draw_latent_pair(rng, 800, 3, 1.0)
    )
    assert fit_model(X, Y).mi_ == pytest.approx(1.0, rel=0.15)


def test_noisy_labels(rng):
    cluster = rng.integers(4, size=1000)
    X = embed_in_noise(rng, 6 * np.eye(4)[cluster] + rng.normal(size=(1000, 4)), 100)
    label = np.where(rng.random(1000) < 0.2, rng.integers(4, size=1000), cluster)
    truth = np.log(4) - entr([0.85, 0.05, 0.05, 0.05]).sum()
    assert fit_model(X, label.astype(str)).mi_ == pytest.approx(truth, rel=0.1)


def draw_softmax_labels(rng, row_count, width):
    """Return X, four classes with logits on random directions, and their MI."""
    X = rng.normal(size=(row_count, width)) * np.geomspace(3, 0.3, width)
    X = X @ np.linalg.qr(rng.normal(size=(width, width)))[0]
    logits = X @ rng.normal(size=(width, 4))
    probabilities = softmax(4 * logits / logits.std(axis=0), axis=1)
    mi = entr(probabilities.mean(axis=0)).sum() - entr(probabilities).sum(axis=1).mean()
    return X, rng.multinomial(1, probabilities).argmax(axis=1), mi


def test_logistic_weights_of_full_rank_agree_with_scikit_learn(rng):
    X, labels, _ = draw_softmax_labels(rng, 300, 10)
    weights = fit_logistic_weights(X, labels, np.eye(4), ridge=0.05)
    expected = LogisticRegression(alpha=0.05 * len(X)).fit(X, labels).coef_.T
    assert weights == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("is_swapped", [False, True])
def test_labels_on_dense_directions(rng, is_swapped):
    X, labels, truth = draw_softmax_labels(rng, 800, 150)
    pair = X, labels.astype(str)[:, None]
    model = fit_model(*(pair[::-1] if is_swapped else pair), max_steps=1)
    assert model.mi_ == pytest.approx(truth, rel=0.1)


def test_shuffled_labels_have_no_canonical_pair(rng):
    X, labels, _ = draw_softmax_labels(rng, 800, 150)
    model = fit_model(X, rng.permutation(labels).astype(str), max_steps=1)
    assert model._state.networks[0].start.correlations.size == 0
    assert model.mi_ < 0.005


@given(seed=st.integers(0, 1000), row_count=st.integers(20, 300))
@settings(max_examples=6)
def test_independent_variables_have_an_interval_around_zero(seed, row_count):
    model = fit_model(*draw_factors(np.random.default_rng(seed), row_count, 3, 0.0), 1)
    low, high = model.confidence_interval()
    assert low == 0 <= model.mi_ < high


def test_row_order_and_monotone_maps_do_not_matter(rng):
    X, Y = draw_factors(rng, 300, 2, 1.0, width=70)
    order = rng.permutation(300)
    expected = fit_model(X, Y, 1).mi_
    assert fit_model(np.exp(X[order]), Y[order] ** 3, 1).mi_ == pytest.approx(expected)
