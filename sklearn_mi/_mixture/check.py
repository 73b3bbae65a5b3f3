"""Check the marginals of a mixture on held-out rows.

With q's own marginals, E ln q(x, y) / (q(x) q(y)) is MI + D(x) + D(y) - D(x, y), where
D is the Kullback-Leibler divergence of q from the data. D(x, y) is at least D(x) and at
least D(y), so the estimate exceeds the MI by at most the smaller of those two.
"""

import numpy as np
from numpy.random import Generator
from sklearn.metrics import pairwise_distances_argmin_min

from .._stats.linalg import compute_whitener
from .._typing import Array
from .model import Mixture

# These limit time.
_MAX_QUERY_ROWS = 1024
_MAX_REFERENCE_ROWS = 2048
_MIN_DISTANCE = 1e-9


def estimate_divergences(
    model: Mixture, train: Array, test: Array, rng: Generator
) -> Array:
    """Return a value for each test row, whose mean estimates the divergence of q.

    It compares the distances to the nearest of the training rows and of as many draws
    from q (Wang, Kulkarni and Verdu, 2009). Its mean is 0 if q is right.
    """
    train, test = train[:_MAX_REFERENCE_ROWS], test[:_MAX_QUERY_ROWS]
    covariance = np.tensordot(model.weights, model.covariances, 1)
    whitener = compute_whitener(covariance)
    to_data, to_model = (
        pairwise_distances_argmin_min(test @ whitener, points @ whitener)[1]
        for points in (train, model.draw_points(len(train), rng))
    )
    ratios = (to_model + _MIN_DISTANCE) / (to_data + _MIN_DISTANCE)
    return np.asarray(test.shape[1] * np.log(ratios))
