"""Conditional MI and its test on time series and on groups."""

from functools import partial

import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks import conditional_models as models
from sklearn_mi import conditional_mutual_info, independence_test

DISTRIBUTIONS = {
    "autoregressive": partial(models.draw_serial, coefficient=0.95),
    "seasonal": models.draw_seasonal,
    "grouped": partial(models.draw_grouped, group_count=60),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_unrelated_noises_are_independent(name):
    results = []
    for seed in range(6):
        x, y, z, groups = DISTRIBUTIONS[name](np.random.default_rng(seed), 800, 0)
        options = {"groups": groups, "n_permutations": 99, "random_state": 0}
        results.append(tuple(independence_test(x, y, z=z, **options)))
    statistics, pvalues = np.transpose(results)
    assert statistics.mean() < 0.03
    assert np.sum(pvalues <= 0.05) <= 1


def test_related_series_keep_their_mi():
    x, y, z, _ = models.draw_serial(np.random.default_rng(0), 4000, 0.6, 0.7)
    assert conditional_mutual_info(x, y, z) == pytest.approx(0.223, abs=0.05)


def test_autocorrelation_behind_a_white_confounder_is_found():
    rng = np.random.default_rng(0)
    z = rng.normal(size=2000)
    x, y = 100 * z + models.draw_autoregressive(rng, (2000, 2), 0.995).T
    assert conditional_mutual_info(x, y, z) < 0.05
    assert conditional_mutual_info(x, y, z, block_size=1) > 0.1


def test_shuffled_groups_need_their_labels():
    rng = np.random.default_rng(0)
    groups, z = rng.integers(60, size=2000), rng.normal(size=2000)
    x, y = z + rng.normal(size=(2, 60))[:, groups] + 0.05 * rng.normal(size=(2, 2000))
    assert conditional_mutual_info(x, y, z) > 0.5
    assert conditional_mutual_info(x, y, z, groups=groups) < 0.05


def test_whitened_residuals_lose_no_power():
    rng = np.random.default_rng(0)
    source = models.draw_autoregressive(rng, (2001,), 0.9)
    target = lfilter([1], [1, -0.9], rng.normal(size=2001) + 0.1 * np.roll(source, 1))
    pvalues = [
        independence_test(
            source[:-1], target[1:], z=target[:-1], block_size=size, random_state=0
        ).pvalue
        for size in (None, 1)
    ]
    assert pvalues[0] == pvalues[1] < 0.01
