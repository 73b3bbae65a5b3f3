"""Training on a CUDA GPU. These tests are skipped without one."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sklearn.base import clone
from skorch.callbacks import Checkpoint, EarlyStopping, EpochScoring, LRScheduler

from sklearn_mi import DV, NWJ, AutoMI, CombinedMI, FlowMI
from sklearn_mi.datasets import make_gaussian, make_power_spectra

from .small_estimators import (
    CLASSES,
    STACKED_CLASSES,
    STREAMING_CLASSES,
    DropoutCritic,
    list_components,
    make_small_estimator,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
X, Y, TRUTH = make_gaussian(1500, n_features=2, random_state=0)
INPUTS = {
    "numbers": (X, Y),
    "labels": (X, np.array(["a", "b", "c"])[np.digitize(Y[:, 0], [-0.5, 0.5])]),
    "mixed": (
        np.column_stack([np.where(X[:, 0] > 1, np.nan, X[:, 0]), X[:, 1].round()]),
        np.column_stack([Y[:, 0].clip(min=0), Y[:, 1]]),
    ),
}


def make_estimator(cls, **params):
    length = {"max_steps": 50} if cls in STACKED_CLASSES else {}
    return make_small_estimator(cls, **{"device": "cuda"} | length | params)


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("cls", CLASSES)
def test_fit_agrees_with_the_cpu(cls, kind):
    X, y = INPUTS[kind]
    gpu, cpu = (
        make_estimator(cls, device=device).fit(X[:1000], y[:1000])
        for device in ("cuda", "cpu")
    )
    assert gpu.raw_mi_ == pytest.approx(cpu.raw_mi_, abs=0.005)
    new_rows = X[1000:], y[1000:]
    assert gpu.score(*new_rows) == pytest.approx(cpu.score(*new_rows), abs=0.005)
    assert b"torch" not in pickle.dumps(gpu)


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("cls", STREAMING_CLASSES)
def test_stream_agrees_with_the_cpu_and_continues_there(cls, kind):
    X, y = INPUTS[kind]
    traces = []
    for device in ("cuda", "cpu"):
        estimator = make_estimator(cls, device=device)
        estimator.partial_fit(X[:700], y[:700]).partial_fit(X[700:1300], y[700:1300])
        estimator.set_params(device="cpu").partial_fit(X[1300:], y[1300:])
        traces.append(estimator.trace_)
    np.testing.assert_allclose(*traces, atol=0.005)


@pytest.mark.parametrize("cls", [NWJ, FlowMI])
def test_a_diverging_fit_recovers(cls):
    estimator = make_estimator(cls, learning_rate=100, max_grad_norm=None).fit(X, Y)
    assert estimator.mi_ == pytest.approx(TRUTH, abs=0.1)
    assert np.isfinite(estimator.trace_).all()


def test_joint_critic_agrees_with_the_cpu():
    gpu, cpu = (make_estimator(DV, critic="joint", device=d) for d in ("cuda", "cpu"))
    assert gpu.fit(X, Y).raw_mi_ == pytest.approx(cpu.fit(X, Y).raw_mi_, abs=0.005)


@pytest.mark.parametrize("critic_device", ["cpu", "cuda"])
def test_custom_critic_is_seeded_and_leaves_the_generator(critic_device):
    critic = DropoutCritic(2, 2).to(critic_device)
    estimator = make_estimator(DV, critic=critic, learning_rate=0.05)
    expected = clone(estimator).fit(X[:1000], Y[:1000]).score(X[1000:], Y[1000:])
    torch.rand(1, device="cuda")
    state = torch.cuda.get_rng_state()
    assert estimator.fit(X[:1000], Y[:1000]).score(X[1000:], Y[1000:]) == expected > 0.2
    assert torch.equal(torch.cuda.get_rng_state(), state)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_cuda_defaults_and_autocast_do_not_change_the_result(device):
    estimator = make_estimator(CombinedMI, device=device)
    with torch.device("cuda"), torch.autocast("cuda"), torch.inference_mode():
        actual = clone(estimator).fit(X, Y).raw_mi_
        assert torch.is_autocast_enabled("cuda")
    assert actual == estimator.fit(X, Y).raw_mi_


def test_concurrent_fits_give_the_same_result():
    def fit_estimator(_):
        return make_estimator(CombinedMI).fit(X, Y).raw_mi_

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fit_estimator, range(3))) == [fit_estimator(0)] * 3


def test_auto_mi_trains_on_the_gpu():
    X, Y, truth = make_gaussian(3000, n_features=4, random_state=0)
    estimate = AutoMI(device="auto").fit(X, Y).estimates_["EmbeddingMI"]
    assert estimate["mi"] == pytest.approx(truth, abs=0.15)


def test_pickles_with_callbacks_load_without_a_gpu(tmp_path):
    estimators = []
    for cls in CLASSES:
        callbacks = [
            EpochScoring(None, lower_is_better=False),
            LRScheduler(),
            EarlyStopping(load_best=True),
            Checkpoint(dirname=tmp_path, f_pickle="net.pickle", load_best=True),
        ]
        estimator = make_estimator(cls, callbacks=callbacks)
        estimators.append(clone(estimator).fit(X[:1000], Y[:1000]))
        if cls in STREAMING_CLASSES:
            estimator.partial_fit(X[:500], Y[:500]).partial_fit(
                X[500:1000], Y[500:1000]
            )
            assert len(list_components(estimator)[0].history_[0]) == 2
            estimators.append(estimator)
    new_rows = X[1000:], Y[1000:]
    (tmp_path / "all.pickle").write_bytes(pickle.dumps((estimators, new_rows)))
    code = """
import pathlib, pickle, sys
load = lambda name: pickle.loads(pathlib.Path(sys.argv[1], name).read_bytes())
estimators, new_rows = load("all.pickle")
print(*(e.score(*new_rows) for e in [*estimators, load("net.pickle")]))
"""
    output = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        text=True,
    )
    *scores, net_score = map(float, output.split())
    assert scores == pytest.approx([e.score(*new_rows) for e in estimators])
    assert net_score == pytest.approx(TRUTH, abs=0.2)


@pytest.mark.parametrize("cls", STACKED_CLASSES)
def test_wide_variables_agree_with_the_cpu(cls):
    """EmbeddingMI compresses these, and AutoregressiveMI uses its local network."""
    X, Y, _ = make_power_spectra(600, n_bins=65, mi=26, random_state=0)
    gpu, cpu = (make_estimator(cls, device=d).fit(X, Y) for d in ("cuda", "cpu"))
    assert gpu.raw_mi_ == pytest.approx(cpu.raw_mi_, rel=0.01)
