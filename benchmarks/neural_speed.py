"""SMILE's time to reach the paper's bias, and time and memory at ten times the rows."""

import argparse
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from sklearn_mi import SMILE, FlowMI, SubbandMI
from sklearn_mi.datasets import make_power_spectra

from ._paper import PUBLISHED, make_paper_estimator
from ._tools import measure_cpu_time, print_header, print_row

MI, PAPER_STEPS, STEPS_PER_CALL = 4, 5000, 50
TARGET = PUBLISHED["SMILE", "raw"][0][0]


def load_torch(cls):
    """Leave torch's lazy imports out of what is measured."""
    cls().fit(*make_power_spectra(20, n_bins=2, mi=0, random_state=0)[:2])


def measure_time_to_bias():
    """The paper's set-up stops as soon as its moving average reaches that bias."""
    load_torch(SMILE)
    print_header("set-up", "steps", "bias", "seconds")
    times = []
    for seed in range(3):
        X, Y, _ = make_power_spectra(100_000, mi=MI, random_state=seed)
        fitted, seconds = measure_cpu_time(SMILE(random_state=seed).fit, X, Y)
        print_row(f"default, seed {seed}", len(fitted.trace_), fitted.mi_ - MI, seconds)
        times.append(seconds)
    paper, total, rng = make_paper_estimator("SMILE"), 0.0, np.random.RandomState(0)
    for _ in range(PAPER_STEPS // STEPS_PER_CALL):
        X, Y, _ = make_power_spectra(128 * STEPS_PER_CALL, mi=MI, random_state=rng)
        total += measure_cpu_time(paper.partial_fit, X, Y)[1]
        if paper.smoothed_trace_.max() - MI >= TARGET:
            break
    print_row("paper's", len(paper.trace_), paper.smoothed_trace_.max() - MI, total)
    print(f"\nThe default takes {total / np.mean(times):.0f} times less time.")


def read_resident_mib(field):
    """Read Linux's record, since ``getrusage`` would inherit the parent's peak."""
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


def measure_fit(cls, n_rows):
    """Return the bias, the seconds, the rise in peak memory and the input's size."""
    load_torch(cls)
    X, Y = np.empty((2, n_rows, 20))
    for seed, rows in enumerate(np.arange(n_rows).reshape(-1, 1000)):
        X[rows], Y[rows], _ = make_power_spectra(1000, mi=MI, random_state=seed)
    before = read_resident_mib("VmRSS")
    fitted, seconds = measure_cpu_time(cls(random_state=0).fit, X, Y)
    extra = read_resident_mib("VmHWM") - before
    return fitted.mi_ - MI, seconds, round(extra), round(2 * X.nbytes / 2**20)


def measure_scaling():
    print_header("estimator", "rows", "bias", "seconds", "extra MiB", "input MiB")
    for cls in (SMILE, FlowMI, SubbandMI):
        for n_rows in (10_000, 100_000, 1_000_000):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                results = pool.submit(measure_fit, cls, n_rows).result()
            print_row(cls.__name__, f"{n_rows:,}", *results)


if __name__ == "__main__":
    parts = {"race": measure_time_to_bias, "scaling": measure_scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        parts[name]()
