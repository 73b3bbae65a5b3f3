import pytest

from sklearn_mi._neural import sequential
from sklearn_mi._neural.config import NeuralConfig
from sklearn_mi._neural.networks import autoregressive, likelihoods


@pytest.fixture
def shorten_check(monkeypatch):
    """Check for overestimation on few mismatched pairs, where that is not tested."""
    monkeypatch.setattr(likelihoods, "_MAX_CHECK_PAIRS", 1024)
    monkeypatch.setattr(autoregressive, "_MAX_CHECK_SHIFTS", 2)


@pytest.fixture
def shorten_epochs(monkeypatch, shorten_check):
    """Also take two steps in an epoch, where the Gaussian start is accurate enough."""
    monkeypatch.setattr(sequential, "CONFIG", NeuralConfig(epoch_steps=(2, 2)))
