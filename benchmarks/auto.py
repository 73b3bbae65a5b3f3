"""AutoMI beyond the 40 tasks: python -m benchmarks.auto families|spectra|independent"""

import argparse
from collections import Counter
from itertools import product

import numpy as np

from sklearn_mi import AutoMI
from sklearn_mi.datasets import make_power_spectra

from ._families import HELD_OUT, TUNING
from ._tools import measure_cpu_time, print_header, print_row

SEEDS = range(3)
CANDIDATES = ["EDGE", "GaussianCopula", "EmbeddingMI", "AutoregressiveMI"]


def report_errors(title, samples):
    """Print the bias of AutoMI and of its candidates. Return its absolute errors."""
    errors, candidate_errors, chosen, times = (
        [],
        {name: [] for name in CANDIDATES},
        Counter(),
        [],
    )
    for X, Y, truth in samples:
        model, seconds = measure_cpu_time(AutoMI().fit, X, Y)
        errors.append(model.mi_ - truth)
        times.append(seconds)
        chosen[type(model.best_estimator_).__name__] += 1
        for name, row in model.estimates_.items():
            candidate_errors[name].append(row["mi"] - truth)
    biases = [
        f"{np.mean(e):+.3f}" if e else "" for e in (errors, *candidate_errors.values())
    ]
    print_row(title, float(truth), *biases, chosen.most_common(1)[0][0], np.mean(times))
    return np.abs(errors)


def study_families():
    for split, distributions in (("tuning", TUNING), ("held-out", HELD_OUT)):
        print_header(split, "MI", "AutoMI", *CANDIDATES, "chosen most", "seconds")
        errors = [
            report_errors(
                title, (draw(10_000, np.random.default_rng(s)) for s in SEEDS)
            )
            for title, draw in distributions.items()
        ]
        print(f"\nMean absolute error: {np.mean(errors):.3f}")


def study_spectra():
    print_header("bins", "MI", "AutoMI", *CANDIDATES, "chosen most", "seconds")
    for n_bins, mi in product((20, 40), (4, 12, 20)):
        options = {"n_bins": n_bins, "mi": mi}
        report_errors(
            n_bins,
            (make_power_spectra(100_000, **options, random_state=s) for s in SEEDS),
        )


def study_independence():
    def draw_variable(tails, shape, rng):
        values = rng.normal(size=shape)
        # Cauchy tails, with one scale for a whole row, tie a values's columns together.
        return (
            values / abs(rng.normal(size=(shape[0], 1))) if tails == "heavy" else values
        )

    print_header("rows", "samples", "exactly 0", "largest", "0 inside the interval")
    for n_rows in (200, 500, 2000, 10_000):
        models = []
        for width, tails, seed in product((1, 3, 10, 50), ("light", "heavy"), range(4)):
            rng = np.random.default_rng([n_rows, width, len(models), seed])
            X, Y = (draw_variable(tails, (n_rows, width), rng) for _ in "XY")
            models.append(measure_cpu_time(AutoMI().fit, X, Y)[0])
        values = np.array([model.mi_ for model in models])
        inside = sum(model.confidence_interval()[0] == 0 for model in models)
        print_row(n_rows, len(models), np.sum(values == 0), values.max(), inside)


if __name__ == "__main__":
    studies = {
        "families": study_families,
        "spectra": study_spectra,
        "independent": study_independence,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    studies[parser.parse_args().study]()
