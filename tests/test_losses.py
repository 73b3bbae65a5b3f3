"""The losses, against the textbook formulas on a whole score matrix."""

import copy
import math
import pickle

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from sklearn_mi.losses import DVLoss, InfoNCELoss, MINELoss, NWJLoss, SMILELoss

CLASSES = [DVLoss, NWJLoss, InfoNCELoss, MINELoss, SMILELoss]
each_class = pytest.mark.parametrize("cls", CLASSES)


def make_scores(size=6, seed=0, dtype=torch.float64):
    scores = np.random.default_rng(seed).normal(size=(size, size)) + 2 * np.eye(size)
    return torch.tensor(scores, dtype=dtype, requires_grad=True)


def get_negatives(scores):
    return scores[~torch.eye(len(scores), dtype=torch.bool)]


def compute_gradient(loss, scores):
    return torch.autograd.grad(loss(scores), scores)[0]


def compute_dv(scores, tau=math.inf):
    return (
        scores.diag().mean() - get_negatives(scores).clip(-tau, tau).exp().mean().log()
    )


def compute_nwj(scores):
    return scores.diag().mean() - (get_negatives(scores) - 1).exp().mean()


def compute_infonce(scores):
    return math.log(len(scores)) - cross_entropy(scores, torch.arange(len(scores)))


def compute_jensen_shannon(scores):
    return -sum(
        binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))
        for logits, label in [(scores.diag(), 1), (get_negatives(scores), 0)]
    )


@pytest.mark.parametrize("size", [2, 6])
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("cls", "compute_objective", "compute_estimate"),
    [
        (DVLoss, compute_dv, compute_dv),
        (NWJLoss, compute_nwj, compute_nwj),
        (InfoNCELoss, compute_infonce, compute_infonce),
        (MINELoss, compute_dv, compute_dv),
        (SMILELoss, compute_jensen_shannon, compute_dv),
    ],
)
def test_value_and_gradient(cls, compute_objective, compute_estimate, training, size):
    loss, scores = cls().train(training), make_scores(size).T  # not contiguous
    torch.testing.assert_close(loss(scores), -compute_objective(scores))
    expected = -compute_gradient(compute_objective, scores)
    torch.testing.assert_close(compute_gradient(loss, scores), expected)
    estimate = loss.estimate_mi(scores)
    torch.testing.assert_close(estimate, compute_estimate(scores))
    assert not estimate.requires_grad


@pytest.mark.parametrize(("tau", "expected_tau"), [(0, 0), (1.5, 1.5), (None, 5)])
def test_smile_clips_the_negatives_of_its_estimate(tau, expected_tau):
    scores = 4 * make_scores()
    expected = compute_dv(scores, expected_tau)
    assert expected > compute_dv(scores) + 0.1
    torch.testing.assert_close(SMILELoss(tau=tau).estimate_mi(scores), expected)


@pytest.mark.parametrize("decay", [0, 0.5, 0.99])
def test_mine_has_the_dv_value_and_a_gradient_over_the_moving_average(decay):
    loss, average = MINELoss(ema_decay=decay).double(), None
    for seed, shift in enumerate([0, 6, -3, 0]):
        scores = make_scores(seed=seed) + shift
        mean = get_negatives(scores).exp().mean()
        average = decay * (average or mean.item()) + (1 - decay) * mean.item()
        value, surrogate = loss(scores), mean / average - scores.diag().mean()
        torch.testing.assert_close(value, -compute_dv(scores))
        gradients = (torch.autograd.grad(term, scores) for term in (value, surrogate))
        torch.testing.assert_close(*gradients)


def test_mine_updates_its_average_only_in_a_training_call():
    loss = MINELoss()
    loss(make_scores())
    expected = copy.deepcopy(loss.state_dict())
    loss.estimate_mi(make_scores(seed=1))
    loss.eval()(make_scores(seed=1))
    torch.testing.assert_close(loss.state_dict(), expected)


def test_mine_resumes_from_a_state_dict_or_a_pickle():
    loss, restored, scores = MINELoss(), MINELoss(), make_scores(seed=1)
    loss(make_scores() + 3)
    restored.load_state_dict(loss.state_dict())
    unpickled = pickle.loads(pickle.dumps(loss))
    expected = compute_gradient(loss, scores)
    torch.testing.assert_close(compute_gradient(restored, scores), expected)
    torch.testing.assert_close(compute_gradient(unpickled, scores), expected)
    assert not compute_gradient(MINELoss(), scores).allclose(expected)


@pytest.mark.parametrize("value", [math.inf, math.nan])
def test_mine_recovers_from_a_batch_that_overflowed(value):
    loss, scores = MINELoss(), make_scores()
    loss(torch.full((3, 3), value))
    expected = compute_gradient(DVLoss(), scores)
    torch.testing.assert_close(compute_gradient(loss, scores), expected)


def test_mine_average_decays_in_a_module_cast_to_bfloat16():
    loss = MINELoss().bfloat16()
    for score in [100] + 10 * [0]:
        loss(torch.full((3, 3), score, dtype=torch.bfloat16))
    expected = 100 + 10 * math.log(0.9)
    assert loss.bound.log_average.item() == pytest.approx(expected, abs=1e-3)


@each_class
def test_loss_follows_the_device_without_reading_values(cls):
    loss, scores = cls().to("meta"), make_scores().to("meta")
    assert compute_gradient(loss, scores).is_meta
    assert loss.estimate_mi(scores).is_meta


@each_class
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("use_autocast", [False, True])
def test_loss_is_computed_in_at_least_float32(cls, dtype, use_autocast):
    loss, scores = cls().to(dtype), make_scores(64, dtype=dtype)
    with torch.autocast("cpu", enabled=use_autocast):
        value, estimate = loss(scores), loss.estimate_mi(scores)
    torch.testing.assert_close(value, cls()(scores.double()).float())
    torch.testing.assert_close(estimate, cls().estimate_mi(scores.double()).float())
    expected = compute_gradient(cls(), scores.double()).to(dtype)
    torch.testing.assert_close(torch.autograd.grad(value, scores)[0], expected)


@each_class
@pytest.mark.parametrize("scale", [100, -1e4, 1e8, 1e20])
def test_large_scores_give_finite_results(cls, scale):
    loss, scores = cls(), scale * make_scores(dtype=torch.float32)
    loss(torch.zeros(6, 6))
    results = loss(scores), loss.estimate_mi(scores), compute_gradient(loss, scores)
    assert all(result.isfinite().all() for result in results)


@each_class
def test_minimizing_the_loss_recovers_the_mi_of_gaussians(cls):
    """The critic is a quadratic form, so it can be the log density ratio."""
    rng, loss = np.random.default_rng(0), cls()
    weights = torch.zeros(4, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.SGD([weights], lr=0.1, momentum=0.5)

    def draw_scores(size):
        x, noise = torch.tensor(rng.normal(size=(2, size)))
        x, y = x[:, None], 0.6 * x + 0.8 * noise
        return weights[0] * x * y + weights[1] * x**2 + weights[2] * y**2 + weights[3]

    for _ in range(60):
        optimizer.zero_grad()
        loss(draw_scores(128)).backward()
        optimizer.step()
    estimate = loss.estimate_mi(draw_scores(1000)).item()
    assert estimate == pytest.approx(-math.log(0.8), abs=0.06)


@pytest.mark.parametrize("method", ["forward", "estimate_mi"])
@pytest.mark.parametrize(
    ("scores", "error", "message"),
    [
        (torch.zeros(4), ValueError, r"got shape \(4,\)"),
        (torch.zeros(3, 4), ValueError, r"got shape \(3, 4\)"),
        (torch.zeros(1, 1), ValueError, r"n >= 2.*got shape \(1, 1\)"),
        (torch.zeros(2, 2, 2), ValueError, r"got shape \(2, 2, 2\)"),
        (torch.zeros(3, 3, dtype=torch.long), TypeError, "got torch.int64"),
        (np.zeros((3, 3)), TypeError, "got ndarray"),
    ],
)
def test_error_describes_the_invalid_scores(method, scores, error, message):
    with pytest.raises(error, match=message):
        getattr(InfoNCELoss(), method)(scores)


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [(MINELoss, "ema_decay", 1), (SMILELoss, "tau", -1), (SMILELoss, "tau", math.nan)],
)
def test_error_names_the_invalid_parameter(cls, name, value):
    with pytest.raises(ValueError, match=f"'{name}' parameter of {cls.__name__}"):
        cls(**{name: value})
