"""CPU time of ``MISelector()`` as the table grows."""

import numpy as np

from sklearn_mi.feature_selection import MISelector

from .._tools import measure_cpu_time, print_header, print_row

SHAPES = (2000, 50), (20_000, 50), (2000, 500)


def draw_table(row_count, column_count):
    """Return columns with correlations of 0.5, and a function of five of them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, column_count)) + rng.normal(size=(row_count, 1))
    a, b, c, d, e = X[:, :5].T
    return X, a + 2 * np.sin(b) + abs(c) + d * e / 2 + rng.normal(size=row_count)


def measure_scaling():
    """Print the time at ten times the rows and at ten times the columns."""
    print_header("target", "rows", "columns", "selected", "time, s", "ratio")
    for target_name in ("continuous", "binary"):
        times = []
        for shape in SHAPES:
            X, y = draw_table(*shape)
            if target_name == "binary":
                y = y > np.median(y)
            selector, cpu_seconds = measure_cpu_time(MISelector().fit, X, y, repeat=2)
            times.append(cpu_seconds)
            ratio = f"{cpu_seconds / times[0]:.1f}x"
            print_row(target_name, *shape, selector.support_.sum(), cpu_seconds, ratio)
