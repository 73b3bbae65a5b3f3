"""Targets that are read as classes."""

import numpy as np

from .._typing import Array, Task
from .config import CONFIG
from .discreteness import find_discrete_columns, has_repeated_levels
from .table import Table


def encode_classes(y: Table, task: Task, counts: Array | None) -> Table:
    """Return the dense target with the columns that ``task`` calls classes as nominal.

    ``counts`` are those of the rows of a table of counts.
    """
    if task == "regression" or y.is_nominal.all():
        return y
    is_whole = (y.values == np.rint(y.values)).all(axis=0)
    is_class = ~y.is_nominal
    if task == "auto":
        is_class &= is_whole & find_discrete_columns(y)
    y = y.encode_as_nominal(is_class, counts)
    for j in np.flatnonzero(is_class).tolist():
        sizes = np.bincount(y.values[:, j].astype(np.intp), counts)
        is_sparse = 2 * np.sum(sizes == 1) > sizes.sum()
        is_continuous = not (is_whole[j] or has_repeated_levels(len(sizes), y.n_rows))
        if len(sizes) > CONFIG.rows_per_level and (is_sparse or is_continuous):
            raise ValueError(
                f"Unknown label type: {y.format_column_name(j, 'Y')} has {len(sizes)} "
                f"unique values in {y.n_rows} rows, so it is continuous and not a set "
                "of classes. Use mutual_info_regression, or task='regression'."
            )
    return y


def check_classes(y: Table) -> None:
    """Raise if a nominal column of the target never repeats a label."""
    for j, encoding in enumerate(y.encodings):
        is_suspect = encoding.is_nominal and 2 < y.n_rows <= encoding.category_count
        if is_suspect and len(np.unique(y.values[:, j])) == y.n_rows:
            raise ValueError(
                f"Every label in {y.format_column_name(j, 'Y')} is unique ({y.n_rows} "
                f"classes in {y.n_rows} rows), so nothing can be learnt about it. If "
                "it is a quantity, pass it as numbers, or use mutual_info_regression."
            )
