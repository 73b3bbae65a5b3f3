"""The caller's torch settings neither change a result nor are changed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest
import torch
from sklearn.base import clone

from sklearn_mi import DV, AutoMI
from sklearn_mi._neural.crossfit import StackedMI
from sklearn_mi._neural.networks.training import Schedule
from sklearn_mi.datasets import make_gaussian

from .small_estimators import CLASSES, DropoutCritic, make_small_estimator

pytestmark = pytest.mark.usefixtures("shorten_epochs")
X, Y, _ = make_gaussian(300, n_features=2, random_state=0)


@contextmanager
def use_float64_default():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@contextmanager
def use_meta_default():
    torch.set_default_device("meta")
    try:
        yield
    finally:
        torch.set_default_device(None)


@contextmanager
def use_all_settings():
    with (
        use_float64_default(),
        use_meta_default(),
        torch.inference_mode(),
        torch.autocast("cpu"),
    ):
        yield


def get_torch_state():
    return (
        torch.get_default_dtype(),
        torch.get_default_device(),
        torch.is_grad_enabled(),
        torch.is_inference_mode_enabled(),
        torch.is_autocast_enabled("cpu"),
    )


def compute_results(estimator):
    fitted = clone(estimator).fit(X[:200], Y[:200])
    results = [fitted.raw_mi_, fitted.score(X[200:], Y[200:])]
    if hasattr(estimator, "partial_fit"):
        stream = clone(estimator).partial_fit(X[:200], Y[:200])
        results.append(stream.partial_fit(X[200:], Y[200:]).raw_mi_)
    return results


@pytest.mark.parametrize("cls", CLASSES)
def test_results_do_not_depend_on_torch_settings(cls):
    estimator = make_small_estimator(cls)
    with use_all_settings():
        actual = compute_results(estimator)
    assert actual == compute_results(estimator)


@pytest.mark.parametrize(
    "use_setting",
    [
        use_float64_default,
        use_meta_default,
        partial(torch.device, "meta"),
        torch.inference_mode,
        torch.no_grad,
        partial(torch.autocast, "cpu"),
    ],
)
def test_custom_critic_is_unaffected_and_the_setting_is_restored(use_setting):
    estimator = make_small_estimator(DV, critic=DropoutCritic)
    with use_setting():
        expected_state = get_torch_state()
        actual = compute_results(estimator)
        assert get_torch_state() == expected_state
        with pytest.raises(ValueError, match="device"):
            make_small_estimator(DV, device="abacus").fit(X, Y)
        assert get_torch_state() == expected_state
    assert actual == compute_results(estimator)


def test_float64_critics_are_trained_in_float32():
    module = DropoutCritic(2, 2)
    expected = compute_results(make_small_estimator(DV, critic=module))
    with torch.inference_mode():
        wide = DropoutCritic(2, 2).double()
        wide.load_state_dict(module.state_dict())
        assert compute_results(make_small_estimator(DV, critic=wide)) == expected
    assert wide.weight.dtype == torch.float64
    critics = DropoutCritic, lambda *widths: DropoutCritic(*widths).double()
    first, second = (
        compute_results(make_small_estimator(DV, critic=c)) for c in critics
    )
    assert first == second


def test_concurrent_fits_restore_the_default_dtype():
    estimator = make_small_estimator(DV)
    with use_float64_default(), ThreadPoolExecutor(2) as pool:
        actual = list(pool.map(compute_results, [estimator] * 3))
        assert torch.get_default_dtype() == torch.float64
    assert actual == [compute_results(estimator)] * 3


def test_auto_mi_does_not_depend_on_torch_settings(monkeypatch):
    monkeypatch.setattr(
        StackedMI, "_make_schedule", lambda *_: Schedule(64, None, 1, 5)
    )
    X, Y, _ = make_gaussian(1200, n_features=4, random_state=0)
    with use_all_settings():
        actual = AutoMI().fit(X, Y).estimates_["EmbeddingMI"]
    assert actual["mi"] == AutoMI().fit(X, Y).estimates_["EmbeddingMI"]["mi"]
