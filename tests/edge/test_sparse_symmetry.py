"""A column that is mostly one value scores the same as X and as the target."""

import numpy as np
import pytest

from sklearn_mi import EDGE, pairwise_mutual_info


def make_sparse_column(latent, stored_count, rng):
    column = np.zeros(len(latent))
    rows = np.argsort(latent + 0.1 * rng.normal(size=len(latent)))[:stored_count]
    column[rows] = 1 + rng.random(stored_count)
    return column


@pytest.mark.parametrize("kind", ["continuous", "classes", "sparse"])
def test_five_distinct_values_among_zeros(kind, rng):
    latent = rng.normal(size=500)
    x = make_sparse_column(latent, 5, rng)
    y = {
        "continuous": latent,
        "classes": np.digitize(latent, [-2, 0, 1]),
        "sparse": make_sparse_column(latent, 20, rng),
    }[kind]
    values = []
    for a, b in (x, y), (y, x):
        values += [pairwise_mutual_info(a, b)[0, 0], EDGE().fit(a[:, None], b).mi_]
    assert values == pytest.approx([values[0]] * 4)
    assert 0.02 < values[0] < 0.073  # the entropy of x
