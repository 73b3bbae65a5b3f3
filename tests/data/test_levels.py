"""The levels of one column, and the readers that share them, against NumPy."""

import numpy as np
import pytest
from scipy.stats import rankdata

from sklearn_mi._data import frames
from sklearn_mi._data.table import Table, read_table
from sklearn_mi._stats.levels import Levels
from sklearn_mi._stats.ranks import fit_quantile_maps

rng = np.random.default_rng(0)
normal = rng.normal(size=300)
COLUMNS = {
    "untied": normal,
    "float32": normal.astype(np.float32),
    "many ties": normal.round(1),
    "missing": np.where(normal > 1, np.nan, normal.round(1)),
    "missing integers": np.where(normal > 1, np.nan, normal.round()),
    "negative integers": (40 * normal).astype(np.int8),
    "large integers": rng.integers(3, size=300) * 2**62,
    "booleans": normal > 0,
    "constant": np.full(300, 0.5),
    "long": rng.normal(size=5000).round(3),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_levels_match_numpy(column):
    levels = Levels(column)
    values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    np.testing.assert_array_equal(levels.values, values, strict=True)
    np.testing.assert_array_equal(levels.codes, codes)
    np.testing.assert_array_equal(levels.counts, counts)
    np.testing.assert_array_equal(levels.doubled_ranks, 2 * rankdata(codes) - 1)
    floats = column[:, None].astype(float)
    np.testing.assert_array_equal(
        Table.from_array(floats).quantile_maps, fit_quantile_maps(floats)
    )


@pytest.mark.parametrize("dtype", ["U1", "U7", ">U7", "S7"])
@pytest.mark.parametrize("do_hashes_collide", [False, True])
def test_many_strings_are_factorized_exactly(monkeypatch, dtype, do_hashes_collide):
    if do_hashes_collide:  # anagrams then have one hash
        monkeypatch.setattr(frames, "tabulate_salts", np.ones)
    column = rng.choice(np.array(["", "ab", "ba", "abc"], dtype), 2000)[::2]
    codes, levels, *_ = frames.factorize_array(column)
    assert [levels[code] for code in codes] == column.tolist()
    assert len(levels) == len(set(levels))


@pytest.mark.parametrize("offset", [0, 2**24, -(2**24)])
def test_large_integer_matrix_is_read_exactly(offset):
    X = np.arange(1_200_000).reshape(-1, 4) % 1001 + offset
    np.testing.assert_array_equal(read_table(X, "X").values, X)


@pytest.mark.parametrize("step", [1, 2])
def test_huge_values_pass_and_infinite_ones_do_not(step):
    X = np.full((4, 4), 1e300)
    assert read_table(X[::step], "X").n_rows == 4 // step
    X[0, :2] = np.nan, -np.inf
    with pytest.raises(ValueError, match="column 1 has 1 infinite"):
        read_table(X[::step], "X")
