"""The default neural estimators on the paper's spectra: 100,000 rows, three seeds.

Logarithm, squaring and scaling leave the ranks, and so the networks' input,
unchanged. That is checked for each sample, and the raw run stands for all four.
"""

import argparse
from functools import cache

import numpy as np

from sklearn_mi import CombinedMI
from sklearn_mi.datasets import make_power_spectra

from ._paper import PUBLISHED, TABLE_LEVELS, TRANSFORMS, VARIATIONAL, make_transform
from ._tools import measure_cpu_time, print_header, print_row

N_ROWS, SEEDS = 100_000, range(3)
CLASSES = VARIATIONAL | {"CombinedMI": CombinedMI}


@cache
def fit_estimator(name, n_bins, mi, transform, seed):
    """Return the fitted estimator, and the seconds that it took."""
    X, Y, _ = make_power_spectra(N_ROWS, n_bins=n_bins, mi=mi, random_state=seed)
    transformed = make_transform(transform, n_bins).fit_transform(Y)
    if transform != "raw" and np.array_equal(
        transformed.argsort(axis=0), Y.argsort(axis=0)
    ):
        return fit_estimator(name, n_bins, mi, "raw", seed)
    return measure_cpu_time(CLASSES[name](random_state=seed).fit, X, transformed)


def report_bias(name, n_bins, mi, transforms):
    """Print a row, and return the bias under each transform."""
    runs = [
        [fit_estimator(name, n_bins, mi, t, seed) for seed in SEEDS] for t in transforms
    ]
    errors = np.array([[fitted.mi_ - mi for fitted, _ in row] for row in runs])
    raw, seconds = zip(*runs[0], strict=True)
    published = PUBLISHED.get((name, "raw")) if n_bins == 20 else None
    print_row(
        name,
        mi,
        *(f"{bias:.3f}" for bias in errors.mean(axis=1)),
        published[0][TABLE_LEVELS.index(mi)] if published else "",
        f"{errors[0].std(ddof=1):.3f}",
        f"{np.mean([fitted.stderr_ for fitted in raw]):.3f}",
        np.mean(seconds),
        ", ".join(getattr(fitted, "choice_", "") for fitted in raw).strip(", "),
    )
    return errors.mean(axis=1)


def print_table_header(transforms):
    columns = ("paper, raw", "s.d. of seeds", "stderr_", "seconds", "choice_")
    print_header("estimator", "MI", *transforms, *columns)


def measure_combined():
    print_table_header(TRANSFORMS)
    cells = np.abs(
        [report_bias("CombinedMI", 20, mi, TRANSFORMS) for mi in TABLE_LEVELS]
    )
    print(f"\nMean absolute bias {cells.mean():.3f}; the worst cell {cells.max():.3f}")


def measure_wide():
    print_table_header(["40 bins"])
    for mi in (24, 40):
        report_bias("CombinedMI", 40, mi, ["raw"])


def measure_variational():
    print_table_header(TRANSFORMS)
    for name in VARIATIONAL:
        report_bias(name, 20, 4, TRANSFORMS)


if __name__ == "__main__":
    parts = {
        "combined": measure_combined,
        "wide": measure_wide,
        "variational": measure_variational,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        parts[name]()
