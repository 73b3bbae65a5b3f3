"""The level and the power of the conditional independence test."""

import numpy as np
import pytest

from benchmarks import conditional_models as models
from sklearn_mi import independence_test


def compute_pvalues(draw, repetitions):
    samples = (draw(np.random.default_rng(seed)) for seed in range(repetitions))
    options = {"n_permutations": 199, "random_state": 0}
    return np.array(
        [independence_test(x, y, z=z, **options).pvalue for x, y, z in samples]
    )


def draw_labels(rng):
    z = rng.integers(3, size=(200, 2))
    return *(rng.random((2, 200)) < (1 + z[:, 0] * z[:, 1]) / 6), z


def draw_rare_events(rng):
    z = rng.normal(size=(500, 3))
    return *(z.sum(axis=1) + rng.normal(size=(2, 500)) > 3.5), z


@pytest.mark.parametrize(
    "draw", [lambda rng: models.draw_cosine(rng, 300), draw_labels, draw_rare_events]
)
def test_null_pvalues_are_near_uniform(draw):
    pvalues = compute_pvalues(draw, 20)
    assert np.sum(pvalues <= 0.05) <= 4
    assert 0.3 < pvalues.mean() < 0.7


def test_cosine_model_is_rejected():
    pvalues = compute_pvalues(lambda rng: models.draw_cosine(rng, 500, 0.5), 5)
    assert pvalues.max() <= 0.05


EFFECTS = {
    "mean": lambda a, b, z: b + 0.3 * a,
    "scale": lambda a, b, z: b * np.exp(0.3 * a),
    "shape": lambda a, b, z: np.where(a > 0, b, np.sign(b) * 0.95 + 0.3 * b[::-1]),
    "oscillation": lambda a, b, z: b + np.sin(3 * a),
    "sign that varies with z": lambda a, b, z: b + 0.5 * a * z[:, 1],
}


@pytest.mark.parametrize("name", EFFECTS)
def test_dependence_is_detected(name):
    rng = np.random.default_rng(0)
    (a, b), z = rng.normal(size=(2, 600)), rng.normal(size=(600, 3))
    x, y = np.sin(z[:, 0]) + np.array([a, EFFECTS[name](a, b, z)])
    assert independence_test(x, y, z=z, random_state=0).pvalue < 0.01


def test_parity_of_discrete_columns_is_detected():
    x, *z = np.random.default_rng(0).integers(2, size=(4, 200))
    result = independence_test(x, x ^ z[0] ^ z[1] ^ z[2], z=np.transpose(z))
    assert result.pvalue == 0.001


def test_discrete_condition_gives_the_exact_pvalue():
    # Each stratum has 2 of 4 rows in each class, and 1 of 6 arrangements is a copy.
    # So 2 of the 36 arrangements have the sign of a copy, or of its opposite, in both.
    x, z = np.tile([0, 0, 1, 1], 2), np.repeat([0, 1], 4)
    options = {"n_permutations": 999, "duplicates": "keep", "random_state": 0}
    pvalue = independence_test(x, x, z=z, **options).pvalue
    assert pvalue == pytest.approx(2 / 36, abs=0.02)


def test_variable_that_the_condition_determines_is_independent():
    z, noise = np.random.default_rng(0).normal(size=(2, 300))
    assert tuple(independence_test(2 * z, z + noise, z=z)) == (0, 1)
