"""Each neural estimator and its counterpart in torch-mist.

torch-mist pins NumPy 1, though it runs on 2, so install it without its pins:
``pip install --no-deps torch-mist pyro-ppl pyro-api opt-einsum``.
"""

import argparse
import io
from contextlib import redirect_stdout
from functools import partial
from itertools import product

import numpy as np
import torch
from sklearn.preprocessing import scale
from torch_mist import estimate_mi

from sklearn_mi import MINE, NWJ, SMILE, FlowMI, InfoNCE
from sklearn_mi.datasets import make_gaussian, make_power_spectra, make_student

from ._tools import measure_cpu_time, print_header, print_row

PEERS = {NWJ: "nwj", InfoNCE: "infonce", MINE: "mine", SMILE: "smile", FlowMI: "gm"}
TASKS = {
    "spectra": lambda seed: make_power_spectra(100_000, random_state=seed),
    "gaussian": lambda seed: make_gaussian(n_features=5, random_state=seed),
    "student": lambda seed: make_student(n_features=3, df=3, random_state=seed),
}


def run_sklearn_mi(cls, X, Y, seed, **settings):
    return cls(random_state=seed, **settings).fit(X, Y).mi_


def run_torch_mist(cls, X, Y, seed, **settings):
    """Standardize the columns, and evaluate on held-out rows as sklearn_mi does."""
    torch.manual_seed(seed)
    x, y = (torch.tensor(scale(side), dtype=torch.float32) for side in (X, Y))
    test_count = len(x) // 10
    with redirect_stdout(io.StringIO()):
        return estimate_mi(
            (x[test_count:], y[test_count:]),
            PEERS[cls],
            test_data=(x[:test_count], y[:test_count]),
            verbose=False,
            logger=False,
            **settings,
        )


RUNS = {
    "ours": run_sklearn_mi,
    "torch-mist": run_torch_mist,
    "ours, one epoch": partial(run_sklearn_mi, max_epochs=1),
    "torch-mist, no early stop": partial(run_torch_mist, early_stopping=False),
}


def measure_error_and_time(run, cls, task, n_seeds):
    """Return the mean absolute error and the mean time."""
    results = []
    for seed in range(n_seeds):
        X, Y, truth = TASKS[task](seed)
        value, seconds = measure_cpu_time(run, cls, X, Y, seed)
        results.append((abs(value - truth), seconds))
    return np.mean(results, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    SMILE(max_epochs=1).fit(*make_gaussian(100)[:2])  # torch's lazy imports
    print("Each cell is the absolute error in nats, then the seconds.")
    print_header("task", "estimator", *RUNS)
    for task, cls in product(options.tasks, PEERS):
        results = [
            measure_error_and_time(run, cls, task, options.seeds)
            for run in RUNS.values()
        ]
        print_row(task, cls.__name__, *(f"{e:.3f}, {s:.1f} s" for e, s in results))


if __name__ == "__main__":
    main()
