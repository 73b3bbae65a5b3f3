"""Time every entry point: python -m benchmarks.sweep [TABLE...] [-s SECTION...]

``-k`` selects entry points by substring. Needs the ``benchmarks`` dependency group.
"""

import argparse
import warnings

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from sklearn import feature_selection as sklearn_selection
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_mi import feature_selection as mi_selection

from ._entry_points import SECTIONS
from ._tools import measure_cpu_time, measure_peak_bytes, print_header, print_row
from .column_scores import make_table

COLUMN_COUNT = 12
MAX_REPEATED_SECONDS = 0.5  # for the repetitions of one call
CONTAINERS = {
    "pandas": lambda a: pd.DataFrame(a) if a.ndim > 1 else pd.Series(a),
    "polars": lambda a: pl.DataFrame(a) if a.ndim > 1 else pl.Series(a),
    "pyarrow": lambda a: (
        pa.table({f"x{j}": c for j, c in enumerate(a.T)}) if a.ndim > 1 else pa.array(a)
    ),
    "lists": np.ndarray.tolist,
    "Dask": lambda a: da.from_array(a, chunks={0: len(a) // 4}),
}


def bin_into_classes(y, class_count=3):
    return y.argsort().argsort() * class_count // len(y)


def draw_table(row_count, column_count=COLUMN_COUNT):
    return make_table(row_count, column_count, np.random.default_rng(row_count))


def measure_seconds(call, arguments, repeat):
    """Return the minimum time of ``repeat`` calls, or of fewer if they are slow."""
    seconds = measure_cpu_time(call, *arguments)[1]
    if count := int(min(repeat - 1, MAX_REPEATED_SECONDS / max(seconds, 1e-6))):
        return min(seconds, measure_cpu_time(call, *arguments, repeat=count)[1])
    return seconds


def format_milliseconds(seconds):
    return f"{seconds * 1e3:,.1f} ms"


def format_growth(section, entry, seconds, inputs):
    """Return the growth of the time and of the memory over the last two ``inputs``."""
    growth = f"{seconds[-1] / seconds[-2]:.1f}x"
    if section.uses_torch:
        return growth
    smaller, larger = (measure_peak_bytes(entry.call, *data) for data in inputs[-2:])
    return f"{growth}, {larger / smaller:.1f}x"


def format_growth_header(section):
    return "time at 10x" if section.uses_torch else "time, memory at 10x"


def measure_rows(section):
    """Print each time, and the ratio of the fastest baseline's time to it."""
    tables = list(map(draw_table, section.repeats))
    headers = [f"{n:,} rows" for n in section.repeats]
    print_header("entry point", "baselines", *headers, format_growth_header(section))
    for name, entry in section.entry_points.items():
        inputs = [entry.select_arguments(*table) for table in tables]
        entry.call(*inputs[0])  # runs the lazy imports
        seconds, cells = [], []
        for data, repeat in zip(inputs, section.repeats.values(), strict=True):
            seconds.append(measure_seconds(entry.call, data, 3 * repeat))
            cells.append(format_milliseconds(seconds[-1]))
            if entry.baselines:
                fastest = entry.baseline_call_count * min(
                    measure_seconds(baseline, data, 3 * repeat)
                    for baseline in entry.baselines.values()
                )
                cells[-1] += f", {fastest / seconds[-1]:.1f}x"
        growth = format_growth(section, entry, seconds, inputs)
        print_row(name, ", ".join(entry.baselines) or "none", *cells, growth)


def count_input_columns(argument):
    """Return the width of an array or of a fitted estimator's input, or a size."""
    if isinstance(argument, np.ndarray):
        return argument[0].size
    if isinstance(argument, int):
        return argument
    return getattr(argument, "n_features_in_", 0)


def measure_columns(section):
    """Time the entry points whose input grows with the width of the table."""
    if not section.column_counts:
        return
    tables = [draw_table(section.wide_row_count, n) for n in section.column_counts]
    headers = [f"{n:,} columns" for n in section.column_counts]
    print_header("entry point", *headers, format_growth_header(section))
    for name, entry in section.entry_points.items():
        inputs = [entry.select_arguments(*table) for table in tables]
        narrow, wide = (sum(map(count_input_columns, data)) for data in inputs)
        if wide > narrow:
            seconds = [measure_seconds(entry.call, data, 3) for data in inputs]
            growth = format_growth(section, entry, seconds, inputs)
            print_row(name, *map(format_milliseconds, seconds), growth)


def measure_containers(section):
    """Print the milliseconds that each container adds to the time on arrays."""
    tiny, usual, _ = section.repeats
    shapes = [(tiny, COLUMN_COUNT), (usual, COLUMN_COUNT)]
    for shape in shapes + [(tiny, count) for count in section.column_counts[-1:]]:
        table, repeat = draw_table(*shape), section.repeats[shape[0]]
        print_header("{:,} x {:,}".format(*shape), "arrays, ms", *CONTAINERS)
        for name, entry in section.entry_points.items():
            arrays = entry.select_arguments(*table)
            if not any(isinstance(argument, np.ndarray) for argument in arrays):
                continue
            if shape == shapes[0]:
                entry.call(*arrays)  # runs the lazy imports
            base, cells = measure_seconds(entry.call, arrays, 3 * repeat), []
            for container, convert in CONTAINERS.items():
                data = [convert(a) if isinstance(a, np.ndarray) else a for a in arrays]
                try:
                    seconds = measure_seconds(entry.call, data, 3 * repeat)
                    cells.append(f"{1e3 * (seconds - base):+.1f}")
                except TypeError:
                    if container != "Dask":
                        raise
                    cells.append("refused")
            print_row(name, f"{1e3 * base:,.1f}", *cells)


def measure_input_formats():
    """Time column scores of 10,000 x 20. scikit-learn gets the values as numbers."""
    X, y = make_table(10_000, 20, np.random.default_rng(1))
    codes, mostly_zeros = np.digitize(X, [-1, 0, 1]), np.ceil(X) * (X > 2)
    strings = pd.DataFrame(np.array(["low", "mid", "high", "top"])[codes])
    classes, as_discrete = bin_into_classes(y), {"discrete_features": True}
    polars_strings, matrix = pl.from_pandas(strings), sparse.csr_matrix(mostly_zeros)
    input_formats = {
        "C order": (X, X, y, {}),
        "F order": (np.asfortranarray(X), X, y, {}),
        "float32": (X.astype(np.float32), X, y, {}),
        "pandas": (pd.DataFrame(X), X, y, {}),
        "polars": (pl.DataFrame(X), X, y, {}),
        "heavy ties": (X.round(1), X.round(1), y, {}),
        "10% missing": (np.where(X[::-1] > 1.28, np.nan, X), X, y, {}),
        "1,000 classes": (X, X, bin_into_classes(y, 1000), {}),
        "pandas strings, 3 classes": (strings, codes, classes, as_discrete),
        "polars strings, 3 classes": (polars_strings, codes, classes, as_discrete),
        "pyarrow strings, 3 classes": (pa.table(strings), codes, classes, as_discrete),
        "integer codes, 3 classes": (codes, codes, classes, as_discrete),
        "sparse, 3 classes": (matrix, matrix, classes, {}),
    }
    print_header("input format", "ms", "scikit-learn takes")
    for name, (table, numbers, target, options) in input_formats.items():
        function_name = (
            "mutual_info_regression" if target is y else "mutual_info_classif"
        )
        _, seconds = measure_cpu_time(
            getattr(mi_selection, function_name), table, target, repeat=7
        )
        _, baseline_seconds = measure_cpu_time(
            getattr(sklearn_selection, function_name),
            numbers,
            target,
            repeat=2,
            **options,
        )
        print_row(name, seconds * 1e3, f"{baseline_seconds / seconds:.1f}x")

    def build_pipeline(module):
        return make_pipeline(
            sklearn_selection.SelectKBest(module.mutual_info_regression), Ridge()
        )

    def build_search(module):
        return GridSearchCV(build_pipeline(module), {"selectkbest__k": [3, 6]}, cv=2)

    for name, build_model in [
        ("Pipeline", build_pipeline),
        ("GridSearchCV", build_search),
    ]:
        _, seconds = measure_cpu_time(build_model(mi_selection).fit, X, y, repeat=5)
        _, baseline_seconds = measure_cpu_time(build_model(sklearn_selection).fit, X, y)
        print_row(name, seconds * 1e3, f"{baseline_seconds / seconds:.1f}x")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=[*TABLES, "input_formats"])
    parser.add_argument("-s", "--sections", nargs="+", choices=SECTIONS)
    parser.add_argument("-k", "--substrings", nargs="+", default=[""])
    return parser.parse_args()


def print_tables(tables, sections, substrings):
    for table in tables:
        if table == "input_formats":
            measure_input_formats()
            continue
        for section in map(SECTIONS.get, sections):
            selected = {
                name: entry
                for name, entry in section.entry_points.items()
                if any(substring in name for substring in substrings)
            }
            if selected:
                TABLES[table](section._replace(entry_points=selected))


TABLES = {
    "rows": measure_rows,
    "columns": measure_columns,
    "containers": measure_containers,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the baselines warn of ties
    options = parse_arguments()
    print_tables(
        options.tables or TABLES, options.sections or SECTIONS, options.substrings
    )
