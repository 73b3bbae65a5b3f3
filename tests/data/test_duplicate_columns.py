"""The detection of columns that duplicate another column."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sklearn_mi._data.duplicate_columns import find_duplicate_columns
from sklearn_mi._data.table import read_table

ROW_COUNT = 3000
rng = np.random.default_rng(0)
x, noise = rng.normal(size=(2, ROW_COUNT))
minutes = 180 + 54 * x
codes = rng.integers(5, size=ROW_COUNT)
subjects = rng.integers(200, size=ROW_COUNT)
is_stored = rng.random(ROW_COUNT) < 0.02
incomplete = np.where(noise > 1, np.nan, x)


def format_labels(values):
    return [f"label {value}" for value in values]


DUPLICATES = {
    "copy": (x, x),
    "monotone map": (x, np.exp(3 * x)),
    "decreasing map with missing values": (incomplete, -incomplete),
    "single precision": (x, (1.8 * x + 32).astype(np.float32)),
    "minutes and charge": (minutes.round(1), (0.045 * minutes.round(1)).round(2)),
    "independently rounded": (minutes.round(1), (0.17 * minutes).round(2)),
    "one decimal": (x, x.round(1)),
    "negated flag": (x > 0, x <= 0),
    "rare flag": (is_stored, 3.0 * is_stored),
    "permuted codes": (codes, 3 * codes % 5),
    "relabelled categories": (format_labels(codes), format_labels(3 * codes % 5)),
    "labels and codes": (format_labels(subjects), rng.permutation(200)[subjects]),
    "many permuted codes": (subjects, rng.permutation(200)[subjects]),
    "zero-inflated": (is_stored * np.exp(x), is_stored * np.exp(2 * x)),
    "constants": (np.zeros(ROW_COUNT), np.ones(ROW_COUNT)),
}
DISTINCT = {
    "independent": (x, noise),
    "5% noise": (x, x + 0.05 * noise),
    "square": (x, x**2),
    "sign": (x, x > 0),
    "other missing values": (x, incomplete),
    "shared zeros": (is_stored * np.exp(x), is_stored * np.exp(noise)),
    "shared zeros of counts": (is_stored * (1 + codes), is_stored * (1 + subjects % 5)),
    "shared missing values": np.where(is_stored, [x, noise], np.nan),
    "nested categories": (format_labels(subjects), format_labels(subjects // 2)),
    "attributes of subjects": rng.integers(10**9, size=(2, 200))[:, subjects],
    "row numbers": (np.arange(ROW_COUNT), rng.permutation(ROW_COUNT)),
    "constant": (np.zeros(ROW_COUNT), is_stored),
}


@pytest.mark.parametrize("name", DUPLICATES | DISTINCT)
def test_duplicates_are_found_in_both_directions(name):
    first, second = (DUPLICATES | DISTINCT)[name]
    frame = pd.DataFrame({"first": first, "second": second})
    containers = [frame]
    if not isinstance(first[0], str):
        containers.append(sparse.csr_array(frame.to_numpy(dtype=float)))
    for container in containers:
        table = read_table(container, "X")
        for column in (0, 1):
            expected = [1 - column] if name in DUPLICATES else []
            assert find_duplicate_columns(table, column).tolist() == expected


@pytest.mark.parametrize("row_count", [10, 20, ROW_COUNT])
def test_only_candidates_are_checked(row_count):
    table = read_table(np.column_stack([x, noise, -x, 2 * x])[:row_count], "X")
    assert find_duplicate_columns(table, 0).tolist() == [2, 3]
    assert find_duplicate_columns(table, 0, np.array([0, 1, 3])).tolist() == [3]
