"""Conditional MI and its test on common study designs."""

import numpy as np
import pytest

from sklearn_mi import conditional_mutual_info, independence_test


def test_a_baseline_of_each_subject_does_not_hide_its_treatment(rng):
    subject = np.arange(200).repeat(5)
    baseline, is_treated = (
        rng.normal(size=200)[subject],
        (rng.random(200) < 0.5)[subject],
    )
    y = 2 * is_treated + baseline + rng.normal(size=1000)
    result = independence_test(
        is_treated, y, z=baseline, groups=subject, random_state=0
    )
    assert result.pvalue == 0.001
    assert result.statistic == pytest.approx(0.337, abs=0.1)


def test_a_sorted_factorial_design_keeps_its_effect(rng):
    z, x = divmod(np.sort(rng.integers(6, size=600)), 2)
    result = independence_test(x, z + x + rng.normal(size=600), z=z, random_state=0)
    assert result.pvalue == 0.001
    assert result.statistic == pytest.approx(0.111, abs=0.05)


@pytest.mark.parametrize("row_count", [10, 20, 32])
def test_few_rows_lose_a_linear_confounder(row_count, rng):
    z = rng.normal(size=(10, row_count))
    x, y = z + 0.3 * rng.normal(size=(2, *z.shape))
    assert np.mean(list(map(conditional_mutual_info, x, y, z, strict=True))) < 0.05


def test_a_determined_copy_has_no_normalized_mi(rng):
    z = rng.normal(size=1000)
    assert conditional_mutual_info(z > 0, z > 0, z, units="normalized") == 0
