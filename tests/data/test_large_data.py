"""Rows in chunks, and jobs on a cluster of worker processes."""

import os
import signal

import dask
import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV

from sklearn_mi import EDGE, KSG, independence_test, mutual_info, pairwise_mutual_info
from sklearn_mi._data import chunks
from sklearn_mi.datasets import make_gaussian
from sklearn_mi.feature_selection import (
    MISelector,
    mutual_info_classif,
    mutual_info_regression,
)

ROW_COUNT = 150_000
rng = np.random.default_rng(0)
y = np.sort(rng.normal(size=ROW_COUNT))  # so each chunk has its own range
noise = rng.normal(size=(6, ROW_COUNT))
X = np.column_stack(
    [
        noise[0],
        y + noise[1],
        y + 0.02 * noise[2],
        (y + noise[3]).round(),
        np.where(noise[0] > 0.5, np.nan, y + noise[4]),
        np.ones(ROW_COUNT),
    ]
)
labels = np.digitize(y, [-0.5, 0, 1])


def make_dask_array(array, chunk_rows=40_000):
    return da.from_array(array, chunks=(chunk_rows, *array.shape[1:]))


@pytest.fixture
def synchronous_scheduler():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.usefixtures("synchronous_scheduler")
@pytest.mark.parametrize(
    ("score", "target", "options"),
    [
        (mutual_info_regression, y, {}),
        (mutual_info_regression, y, {"missing": "drop"}),
        (mutual_info_classif, labels, {}),
        (
            mutual_info_classif,
            np.array(list("abcd"))[labels],
            {"discrete_features": [3]},
        ),
    ],
    ids=["numbers", "drop", "classes", "strings"],
)
def test_sorted_chunks_match_memory(score, target, options):
    chunked = score(make_dask_array(X), make_dask_array(target, 25_000), **options)
    np.testing.assert_allclose(chunked, score(X, target, **options), atol=0.01)
    np.testing.assert_array_equal(
        chunked, score(make_dask_array(X, 70_000), target, **options)
    )


@pytest.mark.usefixtures("synchronous_scheduler")
def test_joint_estimate():
    first, second, truth = make_gaussian(ROW_COUNT, n_features=3, random_state=0)
    value = mutual_info(make_dask_array(first), make_dask_array(second))
    assert value == pytest.approx(EDGE().fit(first, second).mi_, abs=0.01)
    assert value == pytest.approx(truth, abs=0.02)


@pytest.mark.usefixtures("synchronous_scheduler")
def test_duplicates_in_other_chunks_are_found():
    table, target = np.tile(X[::5, :2], (8, 1)), np.tile(y[::5], 8)
    scores = mutual_info_regression(make_dask_array(table), make_dask_array(target))
    np.testing.assert_allclose(scores, [0, np.log(2) / 2], atol=0.015)


@pytest.mark.usefixtures("synchronous_scheduler")
def test_invalid_value_in_any_chunk_is_named():
    table = X.copy()
    table[77_777, 1] = np.inf
    with pytest.raises(ValueError, match="column 1 has 1 infinite"):
        mutual_info_regression(make_dask_array(table), y)


def test_unsupported_chunked_input_raises():
    with pytest.raises(TypeError, match="compute"):
        KSG().fit(make_dask_array(X), y)
    with pytest.raises(ValueError, match="column 1 has too many labels"):
        mutual_info_regression(make_dask_array(X.round(4)), y, discrete_features=[1])


def test_memory_maps_are_read_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "MIN_MEMMAP_ROWS", 100_000)
    monkeypatch.setattr(chunks, "_BLOCK_CELLS", 200_000)
    np.save(tmp_path / "X.npy", X)
    scores = mutual_info_regression(np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    np.testing.assert_array_equal(scores, mutual_info_regression(make_dask_array(X), y))


def test_joblib_on_dask_gives_the_same_results(client):
    table, target = X[::100], y[::100]

    def compute_results(n_jobs):
        search = GridSearchCV(EDGE(), {"min_cell_size": [4, 64]}, n_jobs=n_jobs, cv=2)
        return [
            *mutual_info_regression(table, target, n_jobs=n_jobs),
            *pairwise_mutual_info(table, n_jobs=n_jobs).ravel(),
            *independence_test(table[:, 0], target, random_state=0, n_jobs=n_jobs),
            *MISelector(3, n_jobs=n_jobs).fit(table, target).gains_,
            search.fit(table[:, :2], target).best_score_,
        ]

    with joblib.parallel_config(backend="dask"):
        remote = compute_results(2)
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) >= 10
    np.testing.assert_allclose(remote, compute_results(1), atol=1e-12)


def test_killed_worker_changes_nothing(client, tmp_path):
    def kill_worker_on_second_pass(block, block_id=None):
        if block_id == (2, 0):
            read_count = len(list(tmp_path.iterdir()))
            (tmp_path / str(read_count)).touch()
            if read_count == 1:
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    failing_array = make_dask_array(X).map_blocks(
        kill_worker_on_second_pass, meta=X[:0]
    )
    scores = mutual_info_regression(failing_array, make_dask_array(y))
    assert len(list(tmp_path.iterdir())) >= 3  # the lost chunk was read again
    np.testing.assert_array_equal(
        scores, mutual_info_regression(make_dask_array(X), make_dask_array(y))
    )
