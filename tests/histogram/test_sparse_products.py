"""Counts by bit sets and by indicators equal direct counts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_mi._histogram import bit_sets
from sklearn_mi._histogram.binning import BinnedFeature, FeaturePairs
from sklearn_mi._histogram.contingency import run_nested_g_tests
from sklearn_mi._histogram.regressions import regress_pairs
from sklearn_mi._histogram.tables import count_table_blocks, count_tables
from sklearn_mi.feature_selection._candidate_tables import CandidateTables

seeds = st.integers(0, 2**32 - 1)


def draw_feature(rng, bits, shape):
    """Return skewed codes, so that one level overflows a byte."""
    codes = rng.integers(2**bits, size=shape) * (rng.random(shape) < rng.random())
    return BinnedFeature((2**bits - 1 - codes).astype(np.uint8), bits, True)


@given(seeds, st.integers(1, 3000), st.sampled_from([1, 5, 2000]))
def test_flags_between_edges_equal_direct_counts(seed, row_count, range_count):
    rng = np.random.default_rng(seed)
    flags = draw_feature(rng, 1, (3, row_count)).codes
    inner = np.sort(rng.integers(row_count + 1, size=range_count - 1))
    edges = np.concatenate([[0], inner, [row_count]])
    totals = np.pad(flags.cumsum(axis=1, dtype=int), ((0, 0), (1, 0)))
    counts = bit_sets.count_between_edges(flags, edges)
    np.testing.assert_array_equal(counts.T, np.diff(totals[:, edges]))


@pytest.mark.parametrize("bits", [1, 2, 3])
def test_sorted_column_gives_the_same_results_without_bit_sets(bits, monkeypatch):
    rng = np.random.default_rng(bits)
    x = BinnedFeature(
        np.sort(rng.integers(900, size=(1, 5000))).clip(min=90), 10, False
    )
    y = draw_feature(rng, bits, (20, 5000))
    assert bit_sets.can_count_bit_sets(x, y)
    tables, regressions = count_tables(x, y), regress_pairs(FeaturePairs(x, y), None)
    monkeypatch.setattr(bit_sets, "_MIN_CELLS", np.inf)
    np.testing.assert_array_equal(tables, count_tables(x, y))
    np.testing.assert_array_equal(regressions, regress_pairs(FeaturePairs(x, y), None))


@settings(max_examples=15)
@given(seeds, st.integers(1, 700), st.integers(1, 4), st.integers(1, 4))
def test_tables_of_listed_pairs_equal_direct_counts(seed, row_count, x_bits, y_bits):
    rng = np.random.default_rng(seed)
    x = draw_feature(rng, x_bits, (rng.integers(8, 45), row_count))
    y = draw_feature(rng, y_bits, (11, row_count))
    j, i = np.nonzero(rng.random((len(y.codes), len(x.codes))) < 0.7)
    blocks = count_table_blocks(FeaturePairs(x, y, np.stack([i, j])), None)
    expected = np.zeros((2**y_bits, 2**x_bits, len(i)), dtype=int)
    np.add.at(expected, (y.codes[j], x.codes[i], np.arange(len(i))[:, None]), 1)
    np.testing.assert_array_equal(np.concatenate(list(blocks), axis=2), expected)


def test_repeated_tests_of_candidates_equal_single_tests():
    rng = np.random.default_rng(0)
    feature, indices = draw_feature(rng, 2, (201, 1500)), np.arange(3, 190)
    tables = CandidateTables([(np.arange(201), feature)], None, None)
    for _ in range(4):
        other = draw_feature(rng, 3, (1, 1500))
        expected = run_nested_g_tests(
            feature.select_columns(indices), other, [2, 3], None
        )
        np.testing.assert_array_equal(
            tables.run_tests(indices, other, [2, 3]), expected
        )
    assert tables.indicators
