"""Confounders that a small sample reveals, but that a regression cannot learn."""

import numpy as np
import pytest
from scipy import stats

from benchmarks import conditional_models as models
from sklearn_mi import conditional_mutual_info, independence_test, transfer_entropy
from sklearn_mi._conditional.linear import find_linear_residuals
from sklearn_mi._conditional.nugget import NuggetPosterior
from sklearn_mi._data.sample import InputPolicy, prepare_sample


def run_tests(make_confounder, correlation, repetitions=8):
    rngs = map(np.random.default_rng, range(repetitions))
    samples = (
        models.draw_confounded(make_confounder, r, 100, correlation) for r in rngs
    )
    options = {"n_permutations": 99, "random_state": 0}
    results = [tuple(independence_test(x, y, z=z, **options)) for x, y, z in samples]
    return np.transpose(results)


@pytest.mark.parametrize(
    "make_confounder",
    [
        models.make_ridge,
        models.make_products,
        models.make_post_nonlinear,
        models.SMALL_DEVELOPMENT["fast sine"],
    ],
)
def test_a_hard_confounder_is_not_taken_for_dependence(make_confounder):
    estimates, pvalues = run_tests(make_confounder, 0)
    assert np.sum(pvalues <= 0.05) <= 2
    assert np.median(estimates) < 0.03


@pytest.mark.parametrize("name", ["linear, 3 in z", "additive, 3 in z"])
def test_an_ordinary_alternative_is_detected(name):
    estimates, pvalues = run_tests(models.ORDINARY[name], 0.6, 20)
    assert pvalues.max() <= 0.05
    assert estimates.mean() == pytest.approx(0.223, abs=0.07)


def test_a_nonlinear_common_cause_transfers_no_entropy(rng):
    z = rng.normal(size=(102, 4))
    mean, (first, second) = (
        z[:, 0] * z[:, 1] + z[:, 2] * z[:, 3],
        rng.normal(size=(2, 102)),
    )
    source, target = mean + 0.3 * first, np.roll(mean, 1) + 0.3 * second
    score, pvalue = transfer_entropy(source, target, z=z, pvalues=True, random_state=0)
    assert score < 0.1
    assert pvalue > 0.05


def test_without_a_process_the_posterior_is_the_test_of_pearson(rng):
    x, y = stats.zscore(rng.normal(size=(2, 30)) + 0.7 * rng.normal(size=30), axis=1)
    ratio = np.var(x - y) / np.var(x + y)
    posterior = NuggetPosterior(np.zeros(1), np.array([ratio]), len(x) - 2)
    expected = stats.pearsonr(x, y)
    assert posterior.compute_pvalue() == pytest.approx(expected.pvalue)
    assert posterior.compute_correlation() == pytest.approx(expected.statistic)


def find_residuals(x, y, z):
    return find_linear_residuals(prepare_sample(x, y, InputPolicy(), z=z))


def test_linear_residuals_are_those_of_least_squares(rng):
    z, noises = rng.normal(size=(200, 2)), rng.normal(size=(200, 2))
    values = 5 + z @ [[1, 2], [3, -1]] + noises
    residuals = find_residuals(*values.T, z)
    basis = np.c_[np.ones(200), z]
    expected = stats.zscore(values - basis @ np.linalg.lstsq(basis, values)[0])
    actual = np.c_[residuals.x.values, residuals.y.values]
    np.testing.assert_allclose(actual, expected, atol=1e-8)


EFFECTS = {
    "mean": lambda a, b, z: (a + z[0] * z[1], b),
    "scale": lambda a, b, z: (a, b * np.exp(z[2] / 2)),
    "correlation": lambda a, b, z: (a, b + a * np.sign(z[1])),
    "diagonal wave": lambda a, b, z: np.sin(2.3 * z.sum(axis=0)) + np.array([a, b]),
}


@pytest.mark.parametrize("name", EFFECTS)
def test_the_linear_screen_rejects_other_effects(name, rng):
    a, b, *z = rng.normal(size=(5, 500))
    assert find_residuals(*EFFECTS[name](a, b, np.array(z)), np.transpose(z)) is None


def test_linear_samples_ignore_units_and_the_order_of_rows(rng):
    x, y, z = models.draw_confounded(models.make_linear(2), rng, 150, 0.6)
    order = rng.permutation(150)
    actual = conditional_mutual_info(1e300 * y[order], 1e6 + x[order], z[order])
    assert actual == pytest.approx(conditional_mutual_info(x, y, z))


def test_many_irrelevant_columns_do_not_hide_a_dependence():
    make_confounder = models.make_additive_noise(40, lambda z: z[0] + z[1] ** 2, 1)
    rngs = map(np.random.default_rng, range(5))
    samples = (models.draw_confounded(make_confounder, r, 250, 0.6) for r in rngs)
    options = {"n_permutations": 99, "random_state": 0}
    pvalues = [independence_test(x, y, z=z, **options).pvalue for x, y, z in samples]
    assert np.median(pvalues) == 0.01


def test_clear_dependence_of_ratings_is_not_estimated_as_zero():
    estimates = []
    for rng in map(np.random.default_rng, range(100, 112)):
        z, (a, b) = rng.normal(size=(100, 2)), rng.normal(size=(2, 100))
        x, y = (z[:, 0] + [a, 0.7 * a + 0.7 * b]).round().clip(-2, 2)
        estimates.append(conditional_mutual_info(x, y, z))
    assert min(estimates) > 0.01  # the truth is about 0.24
