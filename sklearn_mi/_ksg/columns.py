"""KSG on the ranks of single columns, against one target."""

import numpy as np

from .._data.row_groups import encode_levels
from .._data.sample import Sample
from .._data.table import Table
from .._histogram.binning import SortedColumns
from .._stats.entropy import bound_entropy, compute_entropy
from .._stats.levels import Levels
from .._stats.ranks import split_into_blocks
from .._typing import Array
from .neighbors import compute_pair_terms
from .ross import compute_ross_terms
from .terms import compute_label_terms


def compute_column_terms(x: Table, y: Table, k: int) -> Array:
    """Return the (n_columns, n_rows) terms of each column of ``x`` with ``y``'s one."""
    terms, is_ordinal = np.empty((x.n_columns, x.n_rows)), ~x.is_nominal
    if y.is_nominal[0]:
        labels = y.levels.codes
        for j in np.flatnonzero(x.is_nominal).tolist():
            terms[j] = compute_label_terms(encode_levels(x.values[:, j]), labels)
        if is_ordinal.any():
            terms[is_ordinal] = compute_ross_terms(x.values.T[is_ordinal], labels, k)
        return terms
    for j in range(x.n_columns):
        levels = x.levels if x.n_columns == 1 else Levels(x.values[:, j])
        terms[j] = (
            compute_pair_terms(levels, y.levels, k)
            if is_ordinal[j]
            else compute_ross_terms(y.values.T, levels.codes, k)
        )
    return terms


def score_columns(
    sample: Sample, k: int, columns: SortedColumns, indices: Array
) -> Array:
    """Return ``KSG(n_neighbors=k).fit(column, sample.y).raw_mi_`` of each column."""
    y, weight, scores = sample.y, sample.weight, np.zeros(len(indices))
    for block in split_into_blocks(4 * y.n_rows, len(indices)):
        x = columns.table.select_columns(indices[block])
        scores[block] = compute_column_terms(x, y, k).mean(axis=1)
    # No estimate exceeds the entropy of a discrete variable. An untied one has none.
    n_unique, is_nominal = columns.n_unique[indices], columns.is_nominal[indices]
    for j in np.flatnonzero((is_nominal | (n_unique < y.n_rows)) & (scores > 0)):
        run_starts = np.flatnonzero(columns.starts[indices[j]])
        counts = np.diff(run_starts, append=y.n_rows)
        if weight is not None or scores[j] > compute_entropy(counts):  # saves time
            values = columns.values[:, indices[j], None]
            bound = bound_entropy(values, is_nominal[j], weight)
            scores[j] = min(scores[j], bound.plug_in)
    scores = scores.clip(max=bound_entropy(y.values, y.is_nominal[0], weight).plug_in)
    return np.where((n_unique == 1) | y.is_constant(), 0.0, scores)
