"""What one repeated row adds to the time of column scores on integer columns."""

import numpy as np

from sklearn_mi.feature_selection import mutual_info_classif

from ._tools import measure_cpu_time, print_header, print_row


def main():
    rng = np.random.default_rng(0)
    print_header("shape", "distinct rows, s", "one repeated row, s", "ratio")
    for column_count in (250, 1000, 4000):
        X, y = rng.integers(100, size=(1000, column_count)), rng.integers(2, size=1000)
        index = np.append(np.arange(999), 0)
        tables = (X, y), (X[index], y[index])
        times = [
            [measure_cpu_time(mutual_info_classif, *t)[1] for t in tables]
            for _ in range(5)
        ]
        distinct, repeated = np.min(times, axis=0)
        shape = f"1,000 x {column_count:,}"
        print_row(shape, distinct, repeated, f"{repeated / distinct:.2f}x")


if __name__ == "__main__":
    main()
