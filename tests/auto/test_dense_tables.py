"""``mutual_info`` reads a dense table directly, and must agree with ``AutoMI``."""

import numpy as np
import pytest

from sklearn_mi import AutoMI, mutual_info
from sklearn_mi._stats.levels import Levels


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("level_count", [2, 3, 6])
@pytest.mark.parametrize("row_count", [12, 100, 3000])
def test_labels_score_as_in_a_fit(level_count, row_count, rng):
    for copied_fraction, concentration, run_length in np.ndindex(3, 2, 2):
        prior = rng.dirichlet(np.full(level_count, 0.3 + 5 * concentration))
        x, y = rng.choice(level_count, (2, row_count), p=prior)
        y = np.where(rng.random(row_count) < 0.2 * copied_fraction**2, x, y)
        rows = np.arange(row_count) // (1 + 9 * run_length)
        for labels in np.arange(6), np.array(list("abcdef")), np.arange(6) % 2 > 0:
            a, b = labels[x[rows]], labels[y[rows]]
            assert mutual_info(a, b) == pytest.approx(AutoMI().fit(a[:, None], b).mi_)


@pytest.mark.parametrize(
    "column", [[True, False, True], [True, True], [False], [1, 0, 1], [0, 0.5, 1]]
)
def test_levels_between_0_and_1(column):
    levels, expected = Levels(np.array(column)), np.unique_all(column)
    np.testing.assert_array_equal(levels.values, expected.values, strict=True)
    np.testing.assert_array_equal(levels.counts, expected.counts)
    np.testing.assert_array_equal(levels.codes, expected.inverse_indices)
