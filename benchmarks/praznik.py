"""Speed and error beside R's praznik and scikit-learn: python -m benchmarks.praznik

It needs ``Rscript`` on the path, with r-praznik from conda-forge. praznik is timed
inside R, on a data frame that is already in memory, and bins the numbers itself.
"""

import argparse
import subprocess
import tempfile
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np
from scipy.special import entr, expit
from sklearn import feature_selection as reference

from sklearn_mi import feature_selection, pairwise_mutual_info

from ._pairs import PAIRS
from ._tools import measure_cpu_time, print_header, print_row

SHAPES = (10_000, 500), (2_000, 2_000), (100_000, 100)
SELECTED_COUNT, MATRIX_COLUMNS, INFORMATIVE_COUNT = 20, 200, 20
# The two sides take turns, since the speed of a shared machine drifts within seconds.
ROUND_COUNT, REPEAT_COUNT = 5, 3

# Arguments: a directory with X and y, the row count, and R expressions. Each result
# is written to a file named by its index, followed by its least CPU time.
SCRIPT = f"""
arguments <- commandArgs(TRUE)
setwd(arguments[1])
read_values <- function(name) readBin(name, "double", file.size(name) / 8)
X <- as.data.frame(matrix(read_values("X"), as.integer(arguments[2])))
y <- read_values("y")
library(praznik)
for (index in seq_along(arguments[-(1:2)])) {{
  call <- parse(text = arguments[index + 2])
  times <- replicate({REPEAT_COUNT}, sum(system.time(result <<- eval(call))[1:2]))
  writeBin(c(as.double(result), min(times)), as.character(index))
}}
"""


def run_praznik(X, y, expressions):
    """Return the flat result and the seconds of each R expression on X and y."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        X.T.astype(float).tofile(directory / "X")
        y.astype(float).tofile(directory / "y")
        (directory / "script.R").write_text(SCRIPT)
        command = ["Rscript", directory / "script.R", name, str(len(X)), *expressions]
        subprocess.run(command, check=True)
        outputs = [np.fromfile(directory / str(k + 1)) for k in range(len(expressions))]
    return [(output[:-1], output[-1]) for output in outputs]


def make_table(row_count, column_count, rng):
    """Return normal columns, a numeric target, and each column's correlation with it.

    The informative columns are noisy copies of the target, at random positions.
    """
    correlations = np.zeros(column_count)
    informative = rng.choice(column_count, INFORMATIVE_COUNT, replace=False)
    correlations[informative] = np.linspace(0.2, 0.8, INFORMATIVE_COUNT)
    y, noise = rng.normal(size=row_count), rng.normal(size=(row_count, column_count))
    return (
        correlations * y[:, None] + np.sqrt(1 - correlations**2) * noise,
        y,
        correlations,
    )


def compute_label_mi(correlations):
    """Return the MI of each column with a label of probability expit(3 y)."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    weights /= weights.sum()
    r = correlations[:, None, None]
    p = expit(3 * (r * nodes[:, None] + np.sqrt(1 - r**2) * nodes)) @ weights
    return np.log(2) - (entr(p) + entr(1 - p)) @ weights


def select_columns(criterion, X, y):
    selector = feature_selection.MISelector(
        SELECTED_COUNT, criterion=criterion, interactions=False
    )
    return selector.fit(X, y).order_


def format_rmse(truth, estimates):
    """Return the error over the entries of ``truth`` that are finite."""
    errors = (np.ravel(estimates) - truth.ravel())[np.isfinite(truth.ravel())]
    return f"{np.sqrt(np.mean(errors**2)):.4f}"


def format_noise_count(correlations, selection):
    return f"{np.count_nonzero(correlations[np.asarray(selection, int)] == 0)} noise"


def measure_shape(shape, seed, includes_sklearn):
    rng = np.random.default_rng(seed)
    X, y, correlations = make_table(*shape, rng)
    labels = (rng.random(len(y)) < expit(3 * y)).astype(int)
    width = min(shape[1], MATRIX_COLUMNS)
    products = np.outer(correlations[:width], correlations[:width])
    np.fill_diagonal(products, np.nan)
    label_error = partial(format_rmse, compute_label_mi(correlations))
    # For each task: our call, praznik's, and the error of a result.
    tasks = {
        "column scores": (
            partial(feature_selection.mutual_info_classif, X, labels),
            "miScores(X, y > 0, threads = 1)",
            label_error,
        ),
        **{
            name: (
                partial(select_columns, name.lower(), X, labels),
                f"{name.upper()}(X, y > 0, {SELECTED_COUNT}, threads=1)$selection - 1",
                partial(format_noise_count, correlations),
            )
            for name in ("JMI", "mRMR", "CMIM")
        },
        f"matrix of {width} columns": (
            partial(pairwise_mutual_info, X[:, :width]),
            f"miMatrix(X[1:{width}], threads = 1)",
            partial(format_rmse, -np.log1p(-(products**2)) / 2),
        ),
    }
    title = "{:,} x {:,}".format(*shape)

    def print_task(name, function, peer, run_peer, format_error, round_count):
        outcomes = [
            (run_peer(), measure_cpu_time(function, repeat=REPEAT_COUNT))
            for _ in range(round_count)
        ]
        (peer_result, peer_seconds), (result, seconds) = (
            min(side, key=itemgetter(1)) for side in zip(*outcomes, strict=True)
        )
        cells = f"{1e3 * seconds:,.0f}", format_error(result), peer
        cells += f"{1e3 * peer_seconds:,.0f}", format_error(peer_result)
        print_row(name, title, *cells, f"{peer_seconds / seconds:.3g}x")

    def run_expression(expression):
        return run_praznik(X, labels, [expression])[0]

    for name, (function, expression, format_error) in tasks.items():
        run_peer = partial(run_expression, expression)
        print_task(name, function, "praznik", run_peer, format_error, ROUND_COUNT)
    numeric_error = partial(format_rmse, -np.log1p(-(correlations**2)) / 2)
    for name, target, format_error in [
        ("mutual_info_classif", labels, label_error),
        ("mutual_info_regression", y, numeric_error),
    ] * includes_sklearn:
        peer = partial(getattr(reference, name), X, target, random_state=0)
        function = partial(getattr(feature_selection, name), X, target)
        run_peer = partial(measure_cpu_time, peer)
        print_task(name, function, "scikit-learn", run_peer, format_error, 1)


def measure_errors(row_count, sample_count, seed):
    """Print the mean RMSE over each family of ``PAIRS``, in millinats."""
    for family, pairs in PAIRS.items():
        errors = []
        for draw_pair in pairs.values():
            rng = np.random.default_rng(seed)
            *samples, truth = zip(
                *(draw_pair(row_count, rng) for _ in range(sample_count)), strict=True
            )
            X, Y = map(np.transpose, samples)
            kind = "classif" if Y.dtype.kind == "i" else "regression"
            estimates = [
                [
                    getattr(module, f"mutual_info_{kind}")(
                        x[:, None], y, random_state=0
                    )
                    for x, y in zip(*samples, strict=True)
                ]
                for module in (feature_selection, reference)
            ]
            columns = f"X[[j]], X[[j + {sample_count}]]"
            call = f"sapply(1:{sample_count}, function(j) miScores({columns}))"
            ((peer, _),) = run_praznik(np.hstack([X, Y]), Y[:, 0], [call])
            estimates = np.vstack([np.squeeze(estimates), peer])
            errors.append(np.sqrt(np.mean((estimates - truth[0]) ** 2, axis=1)))
        ours, theirs, _ = means = 1e3 * np.mean(errors, axis=0)
        print_row(family, f"{row_count:,}", *means, f"{ours / theirs:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "errors"])
    parser.add_argument("--shape", nargs=2, type=int, help="rows and columns")
    parser.add_argument("--no-sklearn", action="store_true", help="skip its timings")
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    if "speed" in options.parts:
        print_header("task", "shape", "ms", "error", "peer", "ms", "error", "speed")
        for shape in [options.shape] if options.shape else SHAPES:
            measure_shape(shape, options.seed, not options.no_sklearn)
    if "errors" in options.parts:
        print_header("family", "rows", "sklearn_mi", "scikit-learn", "praznik", "ratio")
        for row_count, sample_count in (100, 60), (300, 60), (2_000, 30), (10_000, 12):
            measure_errors(row_count, sample_count, options.seed)


if __name__ == "__main__":
    main()
