"""Column scores for an estimator that has no kernel for many columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._data.sample import Sample
from .._histogram.binning import SortedColumns
from .._typing import Array
from .clones import fit_clone
lazy from .estimator import BaseMI

# Returns the unclipped MI of the target with each of the indexed columns.
type ColumnScorer = Callable[[SortedColumns, Array], Array]


@dataclass(frozen=True)
class RefitScorer:
    """The ``ColumnScorer`` that fits a clone of ``estimator`` on each column."""

    estimator: BaseMI
    sample: Sample

    def __call__(self, columns: SortedColumns, indices: Array) -> Array:
        tables = (columns.table.select_columns([j]) for j in indices)
        parts = (replace(self.sample, x=table) for table in tables)
        return np.array([fit_clone(self.estimator, part).raw_mi_ for part in parts])
