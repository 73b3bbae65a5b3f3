"""The bounds, the flow and Algorithm 1, against values computed independently."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import logsumexp

from sklearn_mi._neural.networks.bounds import (
    DVBound,
    InfoNCEBound,
    MINEBound,
    NWJBound,
    SMILEBound,
)
from sklearn_mi._neural.networks.critics import compute_inner_products
from sklearn_mi._neural.networks.flows import (
    CategoricalModel,
    Context,
    FlowShape,
    RealNVP,
)
from sklearn_mi._neural.networks.layers import Architecture
from sklearn_mi._neural.smoothing import (
    compute_flow_weights,
    compute_moving_average,
    compute_moving_stderr,
)

# exp(score) of x_i against y_j. The diagonal's product is 64; the rest has mean 1.5.
RATIOS = np.array([[8, 1, 2], [0.5, 4, 0.5], [1, 4, 2]])
POSITIVE = math.log(4)
EXPECTED_VALUES = [
    (DVBound, (), POSITIVE - math.log(1.5)),
    (MINEBound, (0.9,), POSITIVE - math.log(1.5)),
    (NWJBound, (), POSITIVE - 1.5 / math.e),
    (InfoNCEBound, (), math.log(24 / 11 * 12 / 5 * 6 / 7) / 3),
    (SMILEBound, (math.log(1.25),), POSITIVE - math.log(6.1 / 6)),
    (SMILEBound, (0.0,), POSITIVE),
    (SMILEBound, (math.inf,), POSITIVE - math.log(1.5)),
]


def split_scores(matrix):
    """The diagonal, and the rest of each row, as a separable critic gives them."""
    n = len(matrix)
    return compute_inner_products(matrix, torch.eye(n, dtype=matrix.dtype), n - 1)


@pytest.mark.parametrize(("cls", "arguments", "expected"), EXPECTED_VALUES)
def test_bound_on_a_score_matrix(cls, arguments, expected):
    _, values = cls(*arguments)(*split_scores(torch.tensor(RATIOS).log()))
    assert values.mean().item() == pytest.approx(expected)


def test_smile_trains_on_the_jensen_shannon_loss():
    objective, _ = SMILEBound(None)(*split_scores(torch.tensor(RATIOS).log()))
    true_pairs = math.log(8 / 9 * 4 / 5 * 2 / 3) / 3
    others = math.log(2 * 3 * 1.5 * 1.5 * 2 * 5) / 6
    assert objective.mean().item() == pytest.approx(true_pairs - others)


@pytest.mark.parametrize("is_shift_invariant", [False, True])
def test_mine_divides_its_gradient_by_a_moving_average(is_shift_invariant):
    mine = MINEBound(0.9, is_shift_invariant)
    mine(*split_scores(torch.tensor(3 * RATIOS).log()))
    scores = torch.tensor(np.log(RATIOS), requires_grad=True)
    mine(*split_scores(scores))[0].mean().backward()
    average = 0.9 * 4.5 + 0.1 * 1.5
    weight = 1.5 / average if is_shift_invariant else 1
    expected = np.where(np.eye(3), weight / 3, -RATIOS / 6 / average)
    np.testing.assert_allclose(scores.grad, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("max_excess", "expected"),
    [(math.inf, 0.9 * 1500 + 0.1 * 1.5), (math.log(100), 100 * 1.5)],
)
def test_mine_keeps_its_moving_average_after_a_large_negative(max_excess, expected):
    mine = MINEBound(0.9, max_excess=max_excess)
    mine(*split_scores(torch.tensor(1000 * RATIOS).log()))
    mine(*split_scores(torch.tensor(RATIOS).log()))
    assert mine.log_average.exp().item() == pytest.approx(expected)


@pytest.mark.parametrize("n_negatives", [1, 2, 4])
def test_negatives_are_other_rows(n_negatives):
    matrix = torch.arange(25.0).view(5, 5)
    positive, negatives = compute_inner_products(matrix, torch.eye(5), n_negatives)
    assert positive.tolist() == [0, 6, 12, 18, 24]
    for i, row in enumerate(negatives.tolist()):
        assert len(set(row)) == n_negatives
        assert set(row) <= set(range(5 * i, 5 * i + 5)) - {6 * i}


@pytest.mark.parametrize(("cls", "arguments"), [row[:2] for row in EXPECTED_VALUES])
@pytest.mark.parametrize("index", [(0, 0), (0, 1)])
def test_a_score_of_89_does_not_overflow_float32(cls, arguments, index):
    scores = torch.zeros(3, 3)
    scores[index] = 89
    scores.requires_grad_()
    objective, values = cls(*arguments)(*split_scores(scores))
    objective.mean().backward()
    assert all(part.isfinite().all() for part in (objective, values, scores.grad))


@given(arrays(float, (4, 4), elements=st.floats(-10, 10)))
def test_order_of_the_bounds(scores):
    dv, nwj, nce = (
        cls()(*split_scores(torch.tensor(scores)))[1].mean().item()
        for cls in (DVBound, NWJBound, InfoNCEBound)
    )
    assert nwj <= dv + 1e-9
    assert nce == pytest.approx(
        np.mean(scores.diagonal() - logsumexp(scores, 1, 1 / 4))
    )
    assert nce <= math.log(4) + 1e-12


def perturb_weights(module):
    rng = np.random.default_rng(0)
    for weight in module.double().parameters():
        weight.data += torch.tensor(rng.normal(0, 0.2, weight.shape))
    return module


def make_random_flow(width, n_components=1, gaussian_start=True):
    architecture = Architecture(
        (8, 8), "tanh", gaussian_start, np.random.default_rng(0)
    )
    shape = FlowShape(coupling_count=4, component_count=n_components)
    return perturb_weights(RealNVP(width, Context(2, []), architecture, shape))


def make_context(n_rows):
    values = torch.tensor([[0.3, -1.0]], dtype=torch.float64).expand(n_rows, 2)
    return values, torch.zeros(n_rows, 0, dtype=torch.long)


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("gaussian_start", [False, True])
def test_log_determinant_agrees_with_autograd(width, gaussian_start):
    flow = make_random_flow(width, gaussian_start=gaussian_start)
    x = torch.tensor(np.random.default_rng(1).normal(size=(1, width)))

    def transform_values(x):
        return flow.transform_values(x, torch.ones_like(x), *make_context(1))

    jacobian = torch.autograd.functional.jacobian(lambda x: transform_values(x)[0], x)
    expected = jacobian.view(width, width).slogdet().logabsdet.item()
    assert abs(expected) > 1e-3
    assert transform_values(x)[1].sum().item() == pytest.approx(expected)


def test_density_with_a_mixture_prior_integrates_to_one():
    axis = torch.arange(-20, 20, 0.1, dtype=torch.float64)
    x = torch.cartesian_prod(axis, axis)
    with torch.no_grad():
        density = make_random_flow(2, 3)(
            x, torch.ones_like(x), *make_context(len(x))
        ).exp()
    assert density.sum().item() / 100 == pytest.approx(1, abs=1e-3)


def test_probabilities_of_labels_add_up_to_one():
    architecture = Architecture((8,), "tanh", True, np.random.default_rng(0))
    model = CategoricalModel([2, 3], Context(2, []), architecture)
    model.fit_frequencies(np.array([[0, 1], [1, 2]]))
    codes = torch.cartesian_prod(torch.arange(2), torch.arange(3))
    assert perturb_weights(model)(
        codes, *make_context(6)
    ).exp().sum().item() == pytest.approx(1)


def run_algorithm_1(smile, flow, alpha, t1, t2, t3):
    """The paper's listing, line by line: the branch taken at each step from 2."""
    smile_mean, flow_mean, variance = smile[0], flow[0], 0
    for s, f in zip(smile[1:], flow[1:], strict=True):
        variance = alpha * (variance + (1 - alpha) * (s - smile_mean) ** 2)
        smile_mean = alpha * smile_mean + (1 - alpha) * s
        flow_mean = alpha * flow_mean + (1 - alpha) * f
        if flow_mean - smile_mean < t1 and variance < t2**2:
            yield 0.0
        elif flow_mean - smile_mean >= t1 and variance > t3**2:
            yield 1.0
        else:
            yield 0.5


def test_algorithm_1_takes_all_three_branches():
    rng = np.random.default_rng(0)
    smile = rng.normal(np.repeat([4, 7, 9, 12], 600), np.repeat([0.3, 0.3, 2, 2], 600))
    flow = rng.normal(np.repeat([3, 8, 8, 20], 600), 0.4)
    weights = compute_flow_weights(smile, flow, 0.99, (0.5, 1, 0.5))
    assert weights[599::600].tolist() == [0, 0.5, 0.5, 1]
    assert weights[1:].tolist() == list(run_algorithm_1(smile, flow, 0.99, 0.5, 1, 0.5))


@given(st.integers(0, 99), st.floats(0.1, 0.99), st.tuples(*[st.floats(0.01, 2)] * 3))
def test_algorithm_1_for_any_constants(seed, alpha, thresholds):
    smile, flow = np.random.default_rng(seed).normal([[0], [0.5]], size=(2, 100))
    expected = list(run_algorithm_1(smile, flow, alpha, *thresholds))
    assert compute_flow_weights(smile, flow, alpha, thresholds)[1:].tolist() == expected


@pytest.mark.parametrize("n_steps", [30, 500])
def test_standard_error_of_the_moving_average(n_steps):
    traces = np.random.default_rng(0).normal(size=(300, n_steps))
    actual = np.std([compute_moving_average(trace, 0.99)[-1] for trace in traces])
    reported = np.mean([compute_moving_stderr(trace, 0.99) for trace in traces])
    assert reported == pytest.approx(actual, rel=0.15)
