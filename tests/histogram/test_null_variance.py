"""The null variance of a table's gain, against its exact value."""

import numpy as np
import pytest

from sklearn_mi._histogram.binning import BinnedFeature
from sklearn_mi._histogram.contingency import run_g_test


def test_levels_of_two_rows_against_a_coin(rng):
    """A level gains 2 ln 2 if its rows agree, and loses as much otherwise."""
    x = BinnedFeature(np.arange(1024)[None] // 2, 9, True)
    y = BinnedFeature(rng.permutation(1024)[None] % 2, 1, True)
    expected = 512 * (2 * np.log(2) / 1024) ** 2
    assert run_g_test(x, y).variance[0] == pytest.approx(expected, rel=0.05)
