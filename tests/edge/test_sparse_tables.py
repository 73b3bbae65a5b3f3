"""Tables with few rows in each cell, against their exact MI."""

import numpy as np
import pytest
from scipy.stats import entropy

from sklearn_mi import EDGE, KSG, AutoMI, mutual_info

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_mi.SaturationWarning")


def make_block_table(class_count, block_size, copied_fraction):
    """Return probabilities that are raised within blocks along the diagonal."""
    blocks = np.arange(class_count) // block_size
    is_inside = blocks[:, None] == blocks
    uniform = (1 - copied_fraction) / class_count**2
    return copied_fraction * is_inside / is_inside.sum() + uniform


def fit_samples(estimator, table, row_count, dtypes, rng):
    """Return the mean error of 8 fits, and how many of their intervals cover."""
    truth = entropy(table.sum(0)) + entropy(table.sum(1)) - entropy(table.ravel())
    errors, covered_count = [], 0
    for _ in range(8):
        x, y = np.divmod(rng.choice(table.size, row_count, p=table.ravel()), len(table))
        model = estimator().fit(x.astype(dtypes[0])[:, None], y.astype(dtypes[1]))
        low, high = model.confidence_interval()
        errors.append(model.mi_ - truth)
        covered_count += low <= truth <= high
    return np.mean(errors), covered_count


@pytest.mark.parametrize(("estimator", "dtype"), [(EDGE, int), (EDGE, str), (KSG, str)])
@pytest.mark.parametrize(
    ("row_count", "class_count", "copied_fraction"),
    [(300, 50, 0.6), (1000, 100, 0.6), (1000, 100, 0.9), (1000, 200, 0.6)],
)
def test_noisy_copy_of_many_classes(
    estimator, dtype, row_count, class_count, copied_fraction, rng
):
    table = make_block_table(class_count, 1, copied_fraction)
    error, covered_count = fit_samples(estimator, table, row_count, (dtype, dtype), rng)
    assert -0.2 < error < 0.1
    assert covered_count >= 6


@pytest.mark.parametrize("estimator", [EDGE, KSG])
def test_intervals_cover_blocks_of_many_labels(estimator, rng):
    table = make_block_table(120, 5, 1)
    assert fit_samples(estimator, table, 1200, (str, str), rng)[1] >= 7


def test_integer_codes_of_a_sparse_table_score_as_strings_do(rng):
    table = rng.gamma(0.3, size=(20, 20)).ravel()
    for cells in rng.choice(400, (4, 300), p=table / table.sum()):
        x, y = np.divmod(cells, 20)
        expected = mutual_info(*(np.char.add("c", c.astype(str)) for c in (x, y)))
        assert mutual_info(x, y) == pytest.approx(expected)


@pytest.mark.parametrize("estimator", [AutoMI, EDGE])
def test_intervals_cover_integers_that_may_be_codes(estimator, rng):
    table = rng.gamma(0.3, size=(100, 100))
    assert fit_samples(estimator, table / table.sum(), 1000, (int, int), rng)[1] >= 7


def test_duplicate_records_do_not_make_integers_codes(rng):
    rows = rng.permutation(1100) % 1000
    assert mutual_info(*rng.integers(300, size=(2, 1000))[:, rows]) < 0.1


@pytest.mark.parametrize("block_size", [4, 10])
def test_numbers_against_many_small_classes(block_size, rng):
    table = make_block_table(100, block_size, 1)
    error, covered_count = fit_samples(EDGE, table, 1000, (int, str), rng)
    assert -0.2 < error < 0.1
    assert covered_count >= 6
