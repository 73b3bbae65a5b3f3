"""Intervals for a numeric column against long-tailed classes."""

import numpy as np
import pytest
from scipy import stats

from sklearn_mi import EDGE


def test_the_interval_allows_for_classes_too_rare_to_resolve(rng):
    prior = 1 / np.arange(1, 101)
    prior, means = prior / prior.sum(), rng.normal(0, 5, 100)
    joint = prior * stats.norm.pdf(np.arange(-30, 30, 0.05)[:, None] - means)
    entropies = map(stats.entropy, (prior, joint.sum(axis=1), joint.ravel()))
    truth, covered_count = np.dot([1, 1, -1], list(entropies)), 0
    for classes in rng.choice(100, (10, 2000), p=prior):
        model = EDGE().fit(rng.normal(means[classes])[:, None], classes.astype(str))
        low, high = model.confidence_interval()
        covered_count += low < truth < high < low + 0.25
    assert covered_count >= 8


@pytest.mark.parametrize("kind", ["numbers", "noisy copy"])
def test_classes_of_ten_rows_are_not_saturated(kind, rng):
    """Any warning fails the test."""
    classes = rng.integers(100, size=1000)
    if kind == "numbers":
        x, y = rng.normal(rng.normal(0, 5, 100)[classes]), classes.astype(str)
    else:
        x, y = classes, np.where(rng.random(1000) < 0.6, classes, classes[::-1])
    assert not EDGE().fit(x[:, None], np.char.add("c", y.astype(str))).saturated_


def test_one_larger_class_does_not_hide_the_small_ones(rng):
    classes = rng.permutation(np.append(np.arange(1400) // 7, [200] * 20))
    x = rng.normal(np.append(rng.normal(size=200), 0)[classes])
    labels = np.char.add("c", classes.astype(str))
    assert EDGE().fit(x[:, None], labels).mi_ > 0.15  # of about 0.33
