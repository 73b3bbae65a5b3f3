"""Importance weights change neither the scale of a split nor the mean of its gain."""

import numpy as np
import pytest

from sklearn_mi import EDGE


@pytest.mark.parametrize("fraction", [0.03, 0.1])
def test_held_out_score_with_balanced_classes(rng, fraction):
    y = rng.random(40_000) < fraction
    X = rng.normal(2 * y, 1)[:, None]
    weights = np.where(y, 1 / fraction - 1, 1)
    model = EDGE().fit(X[::2], y[::2], sample_weight=weights[::2])
    score = model.score(X[1::2], y[1::2], sample_weight=weights[1::2])
    assert score == pytest.approx(0.337, abs=0.03)  # by quadrature


def test_independent_weights_add_no_information(rng):
    x, noise = rng.normal(size=(2, 120_000))
    weights = rng.exponential(size=len(x))
    model = EDGE().fit(x[:, None], 0.8 * x + 0.6 * noise, sample_weight=weights)
    low, high = model.confidence_interval()
    assert -np.log(0.6) - 0.03 < low < -np.log(0.6) < high
    assert model.mi_ == pytest.approx(-np.log(0.6), abs=0.01)
