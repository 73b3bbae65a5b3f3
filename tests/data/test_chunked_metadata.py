"""``sample_weight`` and ``groups`` of rows in chunks."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from sklearn_mi import EDGE, mutual_info, pairwise_mutual_info
from sklearn_mi.feature_selection import mutual_info_classif, mutual_info_regression

ROW_COUNT = 100_000
rng = np.random.default_rng(0)
X = rng.normal(size=(ROW_COUNT, 2))
y = rng.normal(size=ROW_COUNT)
# The density ratio that gives the first column a correlation of 0.5 with y.
WEIGHTS = np.exp(y**2 / 2 - (y - X[:, 0] / 2) ** 2 / 1.5)
WEIGHTED_MI = -np.log(0.75) / 2


@pytest.fixture(autouse=True)
def use_synchronous_scheduler():
    with dask.config.set(scheduler="synchronous"):
        yield


def split_rows(array, chunk_rows=30_000):
    return da.from_array(array, chunks=(chunk_rows, *array.shape[1:]))


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_importance_weights_give_the_mi_of_the_weighted_distribution(scale):
    weights = split_rows(scale * WEIGHTS, 17_000)
    scores = mutual_info_regression(split_rows(X), y, sample_weight=weights)
    np.testing.assert_allclose(scores, [WEIGHTED_MI, 0], atol=0.01)


def test_weighted_fit_agrees_with_the_one_in_memory():
    frame = dd.from_pandas(pd.DataFrame({"x": X[:, 0], "y": y, "w": WEIGHTS}), 3)
    actual = EDGE().fit(frame[["x"]], frame.y, sample_weight=frame.w)
    expected = EDGE().fit(X[:, :1], y, sample_weight=WEIGHTS)
    assert actual.mi_ == pytest.approx(expected.mi_, abs=0.005)
    assert actual.stderr_ == pytest.approx(expected.stderr_, rel=0.5)
    row_count = expected.effective_sample_size_
    assert actual.effective_sample_size_ == pytest.approx(row_count, rel=0.1)


def test_whole_chunks_without_weight_are_ignored():
    is_kept = np.arange(ROW_COUNT) >= 60_000
    target = np.where(is_kept, X[:, 1] + y, X[:, 0])
    scores = mutual_info_regression(split_rows(X), target, sample_weight=is_kept)
    np.testing.assert_allclose(scores, [0, np.log(2) / 2], atol=0.015)


def test_counts_of_a_contingency_table(rng):
    rows, columns = np.indices((300, 300)).reshape(2, -1)
    counts = rng.poisson(np.where(rows // 100 == columns // 100, 80, 20))
    expected = np.log(3) - entropy([4, 1, 1])
    actual = mutual_info(split_rows(rows), columns, sample_weight=split_rows(counts))
    assert actual == pytest.approx(expected, abs=0.005)


def test_weights_with_dropped_values():
    incomplete = np.where(X[:, ::-1] > 1, np.nan, X)
    options = {"sample_weight": WEIGHTS, "missing": "drop"}
    actual = mutual_info_classif(split_rows(incomplete), y > 0, **options)
    expected = mutual_info_classif(incomplete, y > 0, **options)
    np.testing.assert_allclose(actual, expected, atol=0.003)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.append(WEIGHTS[1:], -1), "negative values"),
        (np.append(WEIGHTS[1:], np.nan), "sample_weight contains NaN"),
        (WEIGHTS[1:], "sample_weight has 99999 rows"),
        (1.0 * (y > 2.8), "chunked input needs 1,000"),
    ],
)
def test_invalid_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        mutual_info_regression(split_rows(X), y, sample_weight=split_rows(weights))


def test_scattered_groups_add_no_information(rng):
    groups = rng.integers(200, size=ROW_COUNT)
    centers = rng.normal(size=(200, 2))[groups]
    target = centers[:, 0] + 0.05 * y
    table = split_rows(
        np.column_stack([centers[:, 1] + 0.05 * X[:, 0], target + X[:, 1]])
    )
    assert mutual_info_regression(table, target)[0] > 0.5
    labels = dd.from_pandas(pd.Series(groups).map("subject {}".format), 4)
    scores = mutual_info_regression(table, target, groups=labels)
    np.testing.assert_allclose(scores, [0, np.log1p(target.var()) / 2], atol=0.03)


@pytest.mark.parametrize("keyword", ["sample_weight", "groups"])
@pytest.mark.parametrize(
    "make_lazy",
    [
        lambda values: split_rows(values, 150),
        lambda values: dd.from_pandas(pd.Series(values), 3),
    ],
    ids=["array", "series"],
)
@pytest.mark.parametrize("function", [mutual_info_regression, pairwise_mutual_info])
def test_lazy_metadata_beside_rows_in_memory(function, make_lazy, keyword):
    table, target = X[:400], X[:400, 0] + y[:400]
    values = np.arange(400) // 10 + 0.5
    expected = function(table, target, **{keyword: values})
    actual = function(table, target, **{keyword: make_lazy(values)})
    np.testing.assert_array_equal(actual, expected)
