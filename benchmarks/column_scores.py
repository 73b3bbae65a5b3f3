"""Column scores against scikit-learn's: speed, and error on ten distributions."""

import sys

import numpy as np
from scipy import sparse
from sklearn import feature_selection as reference

from sklearn_mi import feature_selection
from sklearn_mi.datasets import ONE_COLUMN_LAWS, make_one_column

from ._tools import measure_cpu_time, measure_peak_bytes, print_header, print_row

FUNCTIONS = "mutual_info_regression", "mutual_info_classif"


def make_table(n_rows, n_columns, rng):
    """Return X and y. Every fourth column has a correlation of 0.2 to 0.9 with y."""
    y, X = rng.normal(size=n_rows), rng.normal(size=(n_rows, n_columns))
    rho = rng.uniform(0.2, 0.9, X[0, ::4].size)
    X[:, ::4] = rho * y[:, None] + np.sqrt(1 - rho**2) * X[:, ::4]
    return X, y


def make_target(name, y):
    return y if name.endswith("regression") else np.digitize(y, [-0.43, 0.43])


def print_speed():
    rng = np.random.default_rng(0)
    print_header("function", "shape", "scikit-learn, s", "default", "n_neighbors=3")
    for shape in [(500, 500), (10_000, 50), (200_000, 4)]:
        X, y = make_table(*shape, rng)
        for name in FUNCTIONS:
            data = X, make_target(name, y)
            _, baseline = measure_cpu_time(getattr(reference, name), *data, repeat=2)
            _, default = measure_cpu_time(
                getattr(feature_selection, name), *data, repeat=7
            )
            _, ksg = measure_cpu_time(
                getattr(feature_selection, name), *data, n_neighbors=3, repeat=3
            )
            ratios = f"{baseline / default:.0f}x", f"{baseline / ksg:.1f}x"
            print_row(name, "{:,} x {}".format(*shape), baseline, *ratios)


def print_sparse_speed():
    rng = np.random.default_rng(0)
    X = sparse.random_array((10_000, 2_000), density=0.005, format="csr", rng=rng)
    y = rng.normal(size=10_000) + X[:, ::4].sum(axis=1)
    print_header(
        "function", "stored", "scikit-learn, s", "ratio", "peak MB", "dense MB"
    )
    # scikit-learn treats sparse values as labels, and fails when none repeats.
    X.data = np.ceil(X.data * 5)
    for name in FUNCTIONS:
        data = X, make_target(name, y - y.mean())
        _, baseline = measure_cpu_time(getattr(reference, name), *data)
        _, time = measure_cpu_time(getattr(feature_selection, name), *data, repeat=5)
        peak = measure_peak_bytes(getattr(feature_selection, name), *data) / 1e6
        print_row(
            name,
            X.nnz,
            baseline,
            f"{baseline / time:.0f}x",
            peak,
            X.shape[0] * 2_000 * 8 // 10**6,
        )


def print_accuracy():
    """Print the RMSE over seeds. The two weakest distributions have the least MI."""
    print_header(
        "rows", "seeds", "mean RMSE", "scikit-learn", "two weakest", "scikit-learn"
    )
    for n_rows, n_seeds in [(300, 400), (2_000, 100), (20_000, 20)]:
        errors, true_values = [], []
        for name in ONE_COLUMN_LAWS:
            samples = [
                make_one_column(n_rows, law=name, random_state=s)
                for s in range(n_seeds)
            ]
            true_values.append(samples[0][2])
            errors.append(
                [
                    [
                        m.mutual_info_regression(X, y, random_state=0)[0] - mi
                        for m in (feature_selection, reference)
                    ]
                    for X, y, mi in samples
                ]
            )
        rmse = np.sqrt(np.mean(np.square(errors), axis=1))
        weakest = rmse[np.argsort(true_values)[:2]]
        print_row(n_rows, n_seeds, *rmse.mean(axis=0), *weakest.mean(axis=0))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "sparse_speed", "accuracy"]:
        globals()[f"print_{part}"]()
