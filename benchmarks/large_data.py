"""Scaling in rows and jobs. Times are wall-clock, so the machine must be idle."""

import sys
import tempfile
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_limits

from sklearn_mi import EDGE
from sklearn_mi.datasets import make_gaussian
from sklearn_mi.feature_selection import mutual_info_regression

from ._tools import measure_cpu_time, measure_peak_bytes, print_header, print_row
from .column_scores import make_table

CORRELATIONS = np.linspace(0, 0.9, 10)
CHUNK_ROWS = 500_000


def draw_chunk(block_id=None):
    """Return ten columns with ``CORRELATIONS`` to an eleventh."""
    table = np.random.default_rng(block_id).standard_normal((CHUNK_ROWS, 11))
    table[:, :10] = (
        CORRELATIONS * table[:, 10:] + np.sqrt(1 - CORRELATIONS**2) * table[:, :10]
    )
    return table


def measure_from_disk(n_rows=50_000_000):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        tempfile.TemporaryDirectory() as data_directory,
        LocalCluster(n_workers=2, memory_limit="1GB", **options) as cluster,
        Client(cluster) as client,
    ):
        chunks = (CHUNK_ROWS,) * (n_rows // CHUNK_ROWS), (11,)
        da.to_npy_stack(
            data_directory, da.map_blocks(draw_chunk, chunks=chunks, dtype=float)
        )
        table = da.from_npy_stack(data_directory)
        X, y = table[:, :10], table[:, 10]
        jobs = {
            "mutual_info_regression": (
                lambda: mutual_info_regression(X, y),
                -np.log1p(-(CORRELATIONS**2)) / 2,
            ),
            "EDGE.fit": (
                lambda: EDGE().fit(X, y).mi_,
                np.log1p(np.sum(CORRELATIONS**2 / (1 - CORRELATIONS**2))) / 2,
            ),
        }
        print_header(f"{n_rows:,} x 10", "seconds", "largest error", "worker peak, MB")
        for name, (job, truth) in jobs.items():
            start = time.perf_counter()
            error = np.abs(job() - truth).max()
            seconds = time.perf_counter() - start
            print_row(
                name, seconds, error, max(client.run(get_peak_megabytes).values())
            )


def get_peak_megabytes():
    """Return the peak resident memory of this process. Linux only."""
    return (
        int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1000
    )


def measure_row_scaling():
    print_header("EDGE, 4 + 4 columns", "seconds", "peak memory over input")
    for n_rows in (100_000, 1_000_000):
        X, Y, _ = make_gaussian(n_rows, n_features=4, random_state=0)
        _, seconds = measure_cpu_time(EDGE().fit, X, Y, repeat=3)
        memory = measure_peak_bytes(EDGE().fit, X, Y) / (X.nbytes + Y.nbytes)
        print_row(f"{n_rows:,} rows", seconds, f"{memory:.1f}x")


def measure_parallel_speedup():
    """Time one and two jobs in turn, beside plain sorts, which never hold the GIL."""

    def sort_in_threads(blocks, n_jobs):
        with ThreadPoolExecutor(n_jobs) as pool:
            for _ in pool.map(np.sort, blocks):
                pass

    rng = np.random.default_rng(0)
    calls = {
        "mutual_info_regression, {:,} x {:,}".format(*shape): partial(
            mutual_info_regression, *make_table(*shape, rng)
        )
        for shape in [(10_000, 2_000), (200_000, 100)]
    }
    calls["numpy.sort"] = partial(sort_in_threads, rng.random((20, 200, 10_000)))
    print_header("call", "one job, s", "n_jobs=2")
    for name, call in calls.items():
        with threadpool_limits(1):
            seconds = [
                [timeit.timeit(partial(call, n_jobs=n), number=1) for n in (1, 2)]
                for _ in range(7)
            ]
        serial_seconds, parallel_seconds = np.min(seconds, axis=0)
        print_row(name, serial_seconds, f"{serial_seconds / parallel_seconds:.2f}x")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["from_disk", "row_scaling", "parallel_speedup"]:
        globals()[f"measure_{name}"]()
