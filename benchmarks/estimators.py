"""Every estimator on the 40 "Beyond Normal" tasks: python -m benchmarks.estimators

The error is the mean absolute error of single estimates. A task is within 10% if its
mean over the seeds is. Each task and seed has its own sample. The slow estimators get
only a subset, which is also shown for the others: one seed of every ``--step``-th task.
"""

import argparse
import warnings

import numpy as np

import sklearn_mi
from sklearn_mi.datasets import BEYOND_NORMAL_TASKS, make_beyond_normal

from ._tools import measure_cpu_time, print_header, print_row

FAST_ESTIMATORS = ["AutoMI", "EDGE", "GaussianCopula", "KSG"]
SLOW_ESTIMATORS = ["EmbeddingMI", "AutoregressiveMI", "CombinedMI", "FlowMI"]
SLOW_ESTIMATORS += ["SMILE", "InfoNCE", "MINE", "DV", "NWJ"]


def make_estimator(name, seed):
    estimator = getattr(sklearn_mi, name)()
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    return estimator


def measure_errors(name, n_rows, n_seeds, step):
    """Return the true MI, the errors and the seconds, each of shape (tasks, seeds)."""
    # Exclude the import of libraries from the times.
    make_estimator(name, 0).fit(*make_beyond_normal(100, task="dense-2")[:2])
    results = []
    for task_index, task in list(enumerate(BEYOND_NORMAL_TASKS))[::step]:
        for seed in range(n_seeds):
            X, Y, truth = make_beyond_normal(
                n_rows, task=task, random_state=1000 * (seed + 1) + task_index
            )
            model, seconds = measure_cpu_time(make_estimator(name, seed).fit, X, Y)
            results.append((truth, model.mi_ - truth, seconds))
    return np.reshape(results, (-1, n_seeds, 3)).transpose(2, 0, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--estimators", nargs="+", default=FAST_ESTIMATORS + SLOW_ESTIMATORS
    )
    parser.add_argument("--in-full", nargs="+", default=FAST_ESTIMATORS)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--step", type=int, default=4)
    parser.add_argument("--tasks", action="store_true", help="also list each task")
    options = parser.parse_args()
    warnings.simplefilter("ignore", sklearn_mi.SaturationWarning)
    print_header(
        *("estimator", "error", "within 10%", "seconds"),
        *("error on the subset", "seconds on the subset"),
    )
    biases, times = {}, {}
    for name in options.estimators:
        if name not in options.in_full:
            _, errors, seconds = measure_errors(name, options.rows, 1, options.step)
            print_row(name, "", "", "", np.abs(errors).mean(), seconds.mean())
            continue
        truths, errors, seconds = measure_errors(name, options.rows, options.seeds, 1)
        biases[name], times[name] = errors.mean(axis=1), seconds.mean()
        accurate_count = np.sum(np.abs(biases[name]) <= 0.1 * truths[:, 0])
        subset_means = np.abs([errors, seconds])[:, :: options.step, 0].mean(axis=1)
        print_row(
            name, np.abs(errors).mean(), accurate_count, times[name], *subset_means
        )
    if {"EDGE", "KSG"} <= times.keys():
        print(f"\nEDGE is {times['KSG'] / times['EDGE']:.1f} times as fast as KSG.")
    if options.tasks:
        print_header("mean error on", *biases)
        for task, *row in zip(BEYOND_NORMAL_TASKS, *biases.values(), strict=False):
            print_row(task, *(f"{bias:+.3f}" for bias in row))


if __name__ == "__main__":
    main()
