"""GaussianCopula against its formulas. See also tests/ksg/test_known_mi.py."""

from itertools import product

import numpy as np
import pytest
from scipy.special import digamma

from sklearn_mi import GaussianCopula
from sklearn_mi._copula.encoding import fit_encoder
from sklearn_mi._copula.model import fit_model
from sklearn_mi._data.table import Table

ROW_COUNT = 2000
rng = np.random.default_rng(0)
x, z = rng.normal(size=(2, ROW_COUNT))
y = 0.8 * x + 0.6 * z


def test_copula_without_ranks_is_the_debiased_log_determinant():
    bias = (digamma((ROW_COUNT - 1) / 2) - digamma((ROW_COUNT - 2) / 2)) / 2
    expected = -np.log(1 - np.corrcoef(x, y)[0, 1] ** 2) / 2 - bias
    assert GaussianCopula(rank=False).fit(x[:, None], y).mi_ == pytest.approx(expected)


def test_copula_is_unbiased_with_few_rows_per_column():
    values = [
        GaussianCopula().fit(*np.random.default_rng(seed).random((2, 120, 20))).raw_mi_
        for seed in range(30)
    ]
    assert abs(np.mean(values)) < 0.06  # the plain formula gives 2


def test_pair_ratios_match_those_of_single_rows():
    rng = np.random.default_rng(0)
    tables = (np.c_[rng.normal(size=(60, 2)), rng.integers(2, size=60)] for _ in "xy")
    u, v = (fit_encoder(Table.from_array(table), rank=True)[1] for table in tables)
    model, _ = fit_model(u, v, 1e-6)
    u.groups[0] = v.groups[1] = -1  # unseen groups
    i, j = np.indices((60, 60)).reshape(2, -1)
    expected = model.compute_log_ratios(u.select_rows(i), v.select_rows(j))
    actual = model.compute_pair_log_ratios(u, v)
    np.testing.assert_allclose(actual.ravel(), expected, atol=1e-4)


@pytest.mark.parametrize("row_count", [2, 3, 4, 5, 7, 12])
def test_a_few_rows_give_a_finite_estimate(row_count):
    rng = np.random.default_rng(row_count)
    for width, scale in product((1, 3), [1, 2, 1000] * 4):
        X = (scale * rng.normal(size=(row_count, width))).round()
        model = GaussianCopula(duplicates="keep").fit(
            X, X + rng.integers(2, size=X.shape)
        )
        assert np.isfinite([model.raw_mi_, model.stderr_]).all()


def test_invalid_rank():
    with pytest.raises((TypeError, ValueError), match="rank"):
        GaussianCopula(rank=None).fit(x[:, None], y)


def test_shared_clusters_in_nearly_as_many_columns_as_rows(rng):
    first = rng.integers(10, size=800)
    second = np.where(rng.random(800) < 0.15, rng.integers(10, size=800), first)
    X, Y = (
        0.5 * rng.normal(size=(10, 200))[cluster] + rng.normal(size=(800, 200))
        for cluster in (first, second)
    )
    assert 0.5 < GaussianCopula().fit(X, Y).mi_ < np.log(10)
