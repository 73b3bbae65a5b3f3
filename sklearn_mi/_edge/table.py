"""The estimate of two discrete columns, which needs only their table of counts."""

import math

import numpy as np

from .._base import Estimate
from .._data.discreteness import has_few_levels
from .._data.sample import Sample
from .._data.table import Table
from .._histogram.counts import CellCounts
from .._histogram.dyadic import OccupiedCells
from .._histogram.floors import compute_table_floor
from .._histogram.gains import compute_cell_gain, compute_shannon_g
from .._histogram.multiscale import ScaleGains, shrink_scale_gains
from .._histogram.sparse import MAX_DENSITY, pools_stored_values
from .._stats.sparse_tables import count_cells
from .._typing import Array
from .errors import estimate_table_error
from .options import EdgeOptions


def is_sparse_column(counts: Array) -> bool:
    """Return whether a column with these level ``counts`` is mostly one value."""
    return bool(round(1 - counts.max() / counts.sum(), 12) <= MAX_DENSITY)


def is_plain_table(sample: Sample, options: EdgeOptions) -> bool:
    """Return whether ``estimate_table`` applies."""
    is_default = options.method == "nested" and options.g is None and options.rank
    is_counted = sample.weight is None and sample.chunks is None
    return is_default and is_counted and all(map(_is_discrete, (sample.x, sample.y)))


def _is_discrete(table: Table) -> bool:
    if table.n_columns > 1:
        return False
    counts, row_count = table.levels.counts, table.n_rows
    if is_sparse_column(counts):
        return not pools_stored_values(len(counts), row_count - counts.max(), row_count)
    return bool(table.is_nominal[0] or has_few_levels(len(counts), row_count))


def estimate_table(sample: Sample) -> Estimate:
    """Return what ``fit_splits`` would, without sorting or binning the rows."""
    n = sample.n_rows
    joint, x, y = count_cells(sample.x.levels.codes, sample.y.levels.codes)
    index = np.zeros(len(joint), dtype=np.intp)
    counts = (CellCounts(count, count) for count in (joint, x, y, index + n))
    cells = OccupiedCells(index, joint, *counts)
    gain, variance = (terms.sum().reshape(1, 1) for terms in compute_cell_gain(cells))
    gains = ScaleGains(gain / n, variance / n**2, *np.zeros((2, 1, 1)))
    estimate = shrink_scale_gains(gains, 0)
    value = max(estimate.value[0], compute_table_floor(gains, n)[0])
    value = min(float(value), sample.entropy_bound.plug_in)
    error_variance, bias = estimate_table_error(
        cells, estimate, gains.variance[0, 0], compute_shannon_g, n
    )
    adjustment = (value - estimate.value[0]) / 2  # as uncertain as ``Split.overlap``
    return Estimate(value, math.sqrt(error_variance + bias**2 + adjustment**2))
