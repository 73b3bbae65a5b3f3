"""Which gradient MINE takes in ``fit`` and in ``partial_fit``."""

import math

import numpy as np
import pytest
from skorch.callbacks import Callback

from sklearn_mi import MINE
from sklearn_mi.datasets import make_gaussian


def record_gradients(estimator, method, seed=0):
    """Return each step's gradient of the intercept, and the norm of all gradients."""
    X, Y, _ = make_gaussian(1000, n_features=10, correlation=0.99, random_state=seed)
    records = []

    class GradientRecorder(Callback):
        def on_grad_computed(self, net, named_parameters, **kwargs):
            gradients = (weight.grad for _, weight in named_parameters)
            norm = math.hypot(*(g.norm().item() for g in gradients if g is not None))
            records.append((net.module_.intercept.grad.item(), norm))

    estimator.set_params(callbacks=[GradientRecorder()], random_state=0)
    getattr(estimator, method)(X, Y)
    return np.transpose(records)


@pytest.mark.parametrize("gaussian_start", [False, True])
def test_only_the_papers_gradient_shifts_all_scores(gaussian_start):
    estimator = MINE(batch_size=50, max_epochs=1, max_grad_norm=None, cv=2)
    estimator.set_params(gaussian_start=gaussian_start)
    for seed, method in enumerate(2 * ["partial_fit", "fit"]):
        largest = np.abs(record_gradients(estimator, method, seed)[0]).max()
        assert (largest > 1e-3) == (method == "partial_fit" and not gaussian_start)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_separated_batch_has_a_gradient(method):
    estimator = MINE(batch_size=50, max_epochs=1, n_negatives=1, cv=2)
    norms = record_gradients(estimator, method)[1]
    assert estimator.trace_[0] > 2 * math.log(50 + 1)
    assert norms[0] > 0.1
