"""Rows that share a subject, a customer or a recording."""

import numpy as np

from .._stats.hashing import encode_rows
from .._typing import Array, UserInput
from .._validation import check_row_counts
from .frames import load_lazy_data
from .table import check_values, read_table


def encode_groups(groups: UserInput, row_count: int) -> Array:
    """Return a code for each row. Several columns form a composite label."""
    groups = load_lazy_data(groups)
    table = read_table(groups, "groups", discrete_features=True).to_dense()
    check_row_counts({"X": row_count, "groups": table.n_rows})
    check_values(table, np.isnan, "groups", "Give each such row a label of its own.")
    return encode_rows(table.values)
