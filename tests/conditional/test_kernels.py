"""The numerical kernels against their direct definitions."""

import numpy as np
import pytest
from scipy.stats import chi2

from sklearn_mi._conditional.chi_square import compute_chi_square_tail
from sklearn_mi._conditional.design import compute_cosines


@pytest.mark.parametrize("max_frequency", [1, 2, 6, 16, 17, 120])
def test_cosine_recurrence_matches_numpy(max_frequency):
    position = np.linspace(0, 1, 501)
    expected = np.cos(np.pi * np.outer(np.arange(max_frequency + 1), position))
    actual = compute_cosines(position, max_frequency)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-11)


def test_chi_square_tail_matches_scipy():
    degrees = np.array([0.5, 1, 1.001, 4])
    statistics = np.array([0, 1e-9, 0.3, 5, 1200])[:, None]
    actual = compute_chi_square_tail(degrees, statistics)
    np.testing.assert_allclose(actual, chi2.sf(statistics, degrees), rtol=1e-10)
