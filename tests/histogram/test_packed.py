"""The 32-bit sort with labels agrees with an exact sort, whatever keys collide."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config

from sklearn_mi import EDGE
from sklearn_mi._data.table import Table
from sklearn_mi._histogram.binning import BinnedFeature, SortedColumns
from sklearn_mi._histogram.packed import PackedColumns, find_key_ranges
from sklearn_mi.feature_selection import mutual_info_classif


def draw_columns(rng, row_count):
    """Return columns whose sampled rows are untied, but whose keys collide."""
    values = rng.normal(size=(8, row_count))
    rows = rng.choice(np.arange(1, row_count, row_count // 128), 40, replace=False)
    values[1, rows] = rng.integers(3, size=40) / 7  # ties
    values[2, rows] = 0.3 + 1e-13 * rng.normal(size=40)  # within one key
    values[3, rows] = rng.choice([-1e300, 1e300], 40) * rng.random(40)  # clipped
    values[4, rows] = rng.choice([np.nan, 1e9, 0.0, -0.0], 40)
    values[5] = np.median(values[5]) + 1e-13 * np.sinh(9 * values[5])  # at an edge
    values[6] = 1e9 + values[6]
    values[7] = values[7].astype(np.float32)
    return values


@settings(max_examples=20)
@given(st.integers(0, 2**32 - 1), st.integers(512, 3000), st.integers(1, 8))
def test_labels_ties_and_codes_match_an_exact_sort(seed, row_count, bits):
    rng = np.random.default_rng(seed)
    values = draw_columns(rng, row_count)
    target = BinnedFeature(rng.integers(2**bits, size=(1, row_count)), bits, True)
    bounds = find_key_ranges(values.T, target)
    values, bounds = (a[..., ~np.isnan(bounds[0])] for a in (values.T, bounds))
    original = values.copy()
    packed = PackedColumns(values.T, bounds, target, 3)
    exact = SortedColumns(Table.from_array(values), None)
    assert packed.is_valid.sum() >= 6
    for j in np.flatnonzero(packed.is_valid):
        np.testing.assert_array_equal(packed.starts[j], exact.starts[j])
        runs = exact.starts[j].cumsum() << bits
        expected = runs + target.codes[0, exact.order[j]]
        np.testing.assert_array_equal(
            np.sort(runs + packed.labels[j]), np.sort(expected)
        )
        for code_bits in (2, 3):
            coarse = exact.coarse_bins.get_feature(j).coarsen_bins(code_bits)
            codes = packed.compute_codes(np.array([j]), code_bits)
            np.testing.assert_array_equal(codes, coarse.codes)
    np.testing.assert_array_equal(values, original)


@pytest.mark.parametrize("class_count", [2, 5, 40])
def test_scores_equal_the_estimator_on_each_column(class_count):
    rng = np.random.default_rng(0)
    X = draw_columns(rng, 2000).T
    latent = np.nan_to_num(X).argsort(axis=0).argsort(axis=0).sum(axis=1)
    y = latent.argsort().argsort() * class_count // len(X)
    # Only the rows that are not sampled have ties.
    X[:, 0] = np.where(np.arange(2000) % 15, X[:, 0].round(), X[:, 0])
    expected = [EDGE().fit(X[:, [j]], y.astype(str)).mi_ for j in range(8)]
    assert np.count_nonzero(expected) > 5
    np.testing.assert_allclose(
        mutual_info_classif(X, y.astype(str)), expected, atol=1e-12
    )


def test_worker_processes_return_the_scores():
    X = np.random.default_rng(0).normal(size=(600, 4))
    y = X.sum(axis=1) > 0
    with parallel_config(backend="loky"):
        scores = mutual_info_classif(X, y, n_jobs=2)
    np.testing.assert_array_equal(scores, mutual_info_classif(X, y))
    assert scores.all()
