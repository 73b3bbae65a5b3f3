"""Error and time against the number of rows, on the distributions of the EDGE paper.

python -m benchmarks.edge_study [--repeats 20] [--figure PATH]
"""

import argparse
import warnings
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import cdist

from sklearn_mi import EDGE, KSG, SaturationWarning
from sklearn_mi._edge.paper import compute_default_bandwidths, compute_ensemble_weights
from sklearn_mi._stats.ranks import compute_quantiles
from sklearn_mi.datasets import make_shifted_classes, make_uniform_noise

from ._tools import measure_cpu_time, print_header, print_row

SIZES = np.array([250, 1000, 4000, 16_000])
MAX_KDE_ROWS = 4000  # its time grows with their square
# Tuned on these distributions, which favors the two methods that use them.
TUNED_SCALE, TUNED_ORDER = 1.5, 3
SHIFTS = np.random.RandomState(0)  # the paper draws new grids for each sample
DISTRIBUTIONS = {
    "four classes": make_shifted_classes,
    "noise 1": partial(make_uniform_noise, width=1.0),
    "noise 0.5": partial(make_uniform_noise, width=0.5),
    "noise 0.2": partial(make_uniform_noise, width=0.2),
}


def has_labels(X):
    return X.dtype.kind == "i"


def compute_tuned_widths(X, Y):
    dimensions = Y.shape[1] + (0 if has_labels(X) else X.shape[1])
    return TUNED_SCALE * compute_default_bandwidths(10, len(X), dimensions)


def estimate_ensemble_kde(X, Y):
    """Leave-one-out box kernels on ranks, with the weights of the EDGE paper."""
    n, widths = len(X), compute_tuned_widths(X, Y)
    x, y = (X if has_labels(X) else compute_quantiles(X)), compute_quantiles(Y)
    total = np.zeros(len(widths))
    for rows in np.array_split(np.arange(n), n // 100):
        dx, dy = (cdist(side[rows], side, "chebyshev") for side in (x, y))
        in_x, in_y, in_both = (
            np.array([np.count_nonzero(d <= w / 2, axis=1) - 1 for w in widths]).clip(1)
            for d in (dx, dy, np.maximum(dx, dy))
        )
        total += np.log(in_both * (n - 1) / (in_x * in_y)).sum(axis=1)
    return max(0.0, compute_ensemble_weights(widths, TUNED_ORDER) @ total / n)


def make_estimate_function(cls, **parameters):
    return lambda X, Y: cls(discrete_features=has_labels(X), **parameters).fit(X, Y).mi_


def estimate_paper(X, Y, **parameters):
    return make_estimate_function(
        EDGE, method="paper", random_state=SHIFTS, **parameters
    )(X, Y)


def estimate_tuned_paper(X, Y):
    return estimate_paper(
        X, Y, bandwidths=compute_tuned_widths(X, Y), order=TUNED_ORDER
    )


METHODS = {
    "EDGE": make_estimate_function(EDGE),
    "EDGE, paper": partial(estimate_paper, order=None),
    "EDGE, paper, tuned": estimate_tuned_paper,
    "KSG": make_estimate_function(KSG),
    "ensemble KDE": estimate_ensemble_kde,
}


def measure_errors(make_data, method, sizes, repeats):
    """Return squared errors of shape (sizes, repeats), and the median times."""
    squared_errors, seconds = np.empty((2, len(sizes), repeats))
    for i, seed in np.ndindex(squared_errors.shape):
        X, Y, truth = make_data(int(sizes[i]), random_state=1000 * i + seed)
        value, seconds[i, seed] = measure_cpu_time(method, X, Y)
        squared_errors[i, seed] = (value - truth) ** 2
    return squared_errors, np.median(seconds, axis=1)


def format_slope(sizes, squared_errors):
    """Return the slope of log MSE against log N, with a bootstrap standard error."""
    draws = np.random.default_rng(0).choice(
        squared_errors, (500, squared_errors.shape[1]), axis=1
    )
    fits = np.polyfit(np.log(sizes), np.log(draws.mean(axis=2)), 1)[0]
    value = np.polyfit(np.log(sizes), np.log(squared_errors.mean(axis=1)), 1)[0]
    return f"{value:.2f} ± {fits.std():.2f}"


def run_study():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--figure", default="edge_study.png")
    options = parser.parse_args()
    warnings.simplefilter("ignore", SaturationWarning)
    figure, axes = plt.subplots(
        2,
        len(DISTRIBUTIONS),
        figsize=(12, 6),
        sharex=True,
        sharey="row",
        layout="constrained",
    )
    rmse = [f"RMSE, {n:,}" for n in SIZES]
    print_header(
        "distribution", "method", *rmse, "slope of MSE", f"seconds, {MAX_KDE_ROWS:,}"
    )
    for (distribution, make_data), (error_ax, time_ax) in zip(
        DISTRIBUTIONS.items(), axes.T, strict=True
    ):
        for name, method in METHODS.items():
            sizes = (
                SIZES[SIZES <= MAX_KDE_ROWS]
                if method is estimate_ensemble_kde
                else SIZES
            )
            squared_errors, seconds = measure_errors(
                make_data, method, sizes, options.repeats
            )
            mse = squared_errors.mean(axis=1)
            cells = [f"{e:.2g}" for e in np.sqrt(mse)] + [""] * (len(SIZES) - len(mse))
            time = seconds[sizes == MAX_KDE_ROWS].item()
            print_row(
                distribution,
                name,
                *cells,
                format_slope(sizes, squared_errors),
                f"{time:.2g}",
            )
            error_ax.loglog(sizes, mse, "o-", label=name)
            time_ax.loglog(sizes, seconds, "o-")
        error_ax.loglog(SIZES, 1 / SIZES, "k:", label="1 / N")
        error_ax.set_title(distribution)
        time_ax.set_xlabel("Rows")
    axes[0, 0].set_ylabel("Mean squared error")
    axes[1, 0].set_ylabel("Seconds")
    entries = axes[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=6)
    figure.savefig(options.figure, dpi=90)


if __name__ == "__main__":
    run_study()
