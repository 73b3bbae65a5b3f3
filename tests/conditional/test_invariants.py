"""Properties of conditional MI and its test that hold for any data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_mi import conditional_mutual_info, independence_test

COLUMN_KINDS = {
    "continuous": lambda values: values,
    "skewed": lambda values: np.exp(3 * values),
    "huge": lambda values: 1e300 * values,
    "rounded": np.round,
    "binary": lambda values: 1.0 * (values > 0),
    "point mass": lambda values: values.clip(min=0),
    "constant": np.zeros_like,
    "missing": lambda values: np.where(values > 0.5, np.nan, values),
}


@st.composite
def draw_variables(draw):
    """Return x, y and z of one to three columns, which share a latent variable."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    latent = rng.normal(size=draw(st.sampled_from([2, 3, 7, 30, 150])))
    variables = []
    for kinds in (COLUMN_KINDS, list(COLUMN_KINDS)[:-1], COLUMN_KINDS):
        chosen = draw(st.lists(st.sampled_from(list(kinds)), min_size=1, max_size=3))
        noisy = latent + 0.5 * rng.normal(size=(len(chosen), len(latent)))
        columns = [COLUMN_KINDS[k](v) for k, v in zip(chosen, noisy, strict=True)]
        variables.append(np.transpose(columns))
    return variables


def run_test(x, y, z):
    options = {"n_permutations": 19, "duplicates": "keep", "block_size": 1}
    return tuple(independence_test(x, y, z=z, random_state=0, **options))


@settings(max_examples=30)
@given(draw_variables())
def test_results_are_valid_and_ignore_the_row_order(variables):
    originals = [values.copy() for values in variables]
    statistic, pvalue = run_test(*variables)
    assert 0 <= statistic < np.inf
    assert 0 < pvalue <= 1
    for values, original in zip(variables, originals, strict=True):
        np.testing.assert_array_equal(values, original)
    order = np.random.default_rng(0).permutation(len(originals[0]))
    shuffled = run_test(*(values[order] for values in variables))
    assert shuffled == pytest.approx((statistic, pvalue), abs=1e-6)


@pytest.fixture(scope="module")
def variables():
    rng = np.random.default_rng(0)
    z, (first, second) = rng.normal(size=(1500, 2)), rng.normal(size=(2, 1500))
    mean = np.sin(z.sum(axis=1))
    return mean + 0.5 * first, mean + 0.3 * first + 0.4 * second, z


def test_container_and_argument_order_change_nothing(variables):
    x, y, z = variables
    value = conditional_mutual_info(x, y, z)
    assert conditional_mutual_info(list(x), pd.Series(y), pd.DataFrame(z)) == value
    assert conditional_mutual_info(y, x, z) == pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize(
    ("transform", "tolerance"),
    [
        (lambda values: 1e9 + 1e3 * values, 0.005),
        (lambda values: np.exp(3 * values), 0.05),
        (lambda values: -(values**3), 0.05),
    ],
)
def test_monotone_maps_change_little(variables, transform, tolerance):
    value = conditional_mutual_info(*map(transform, variables))
    assert value == pytest.approx(conditional_mutual_info(*variables), abs=tolerance)
