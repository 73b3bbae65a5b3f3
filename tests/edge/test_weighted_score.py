"""``EDGE.score`` with ``sample_weight``."""

import numpy as np
import pytest

from sklearn_mi import EDGE
from sklearn_mi.datasets import make_gaussian

ESTIMATORS = {
    "nested": EDGE(),
    "counts": EDGE(duplicates="keep"),
    "hellinger": EDGE(g="hellinger"),
    "paper": EDGE(method="paper", bandwidths=[0.2, 0.3]),
}


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("kind", ["one column", "two columns", "labels"])
def test_weights_equal_repeated_rows(name, kind):
    X, Y, _ = make_gaussian(
        1500, n_features=1 + (kind == "two columns"), random_state=0
    )
    # The weights make another label the most frequent.
    counts = np.where(X[800:, 0] > 1, 7, np.arange(700) % 3)
    if kind == "labels":
        X, Y = (np.digitize(values, [-0.5, 1]).astype(str) for values in (X, Y))
    model = ESTIMATORS[name].fit(X[:1000], Y[:1000])
    X, Y = X[800:], Y[800:]  # with some rows that the fit has seen
    expected = model.score(X.repeat(counts, axis=0), Y.repeat(counts, axis=0))
    for scale in (1, 100, 0.37):
        score = model.score(X, Y, sample_weight=scale * counts)
        assert score == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["nested", "paper"])
@pytest.mark.parametrize("is_fit_weighted", [False, True])
def test_importance_weights_recover_the_mi(name, is_fit_weighted):
    def draw_weighted_rows(seed):
        X, Y = np.random.default_rng(seed).normal(size=(2, 20_000, 1))
        # The density ratio of a correlation of 0.4 to independence.
        weights = np.exp((0.8 * X * Y - 0.16 * (X**2 + Y**2)) / (2 * 0.84))
        return X, Y, weights.ravel()

    X, Y, truth = make_gaussian(20_000, correlation=0.4, random_state=0)
    X, Y, weights = draw_weighted_rows(0) if is_fit_weighted else (X, Y, None)
    model = ESTIMATORS[name].fit(X, Y, sample_weight=weights)
    X, Y, weights = draw_weighted_rows(1)
    assert model.score(X, Y, sample_weight=weights) == pytest.approx(truth, abs=0.025)
    assert model.score(X, Y) < 0
