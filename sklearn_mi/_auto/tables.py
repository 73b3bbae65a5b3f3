"""The value of AutoMI on two columns of labels, without fitting an estimator."""

from .._data.discreteness import has_few_levels
from .._data.sample import Sample
from .._edge.table import estimate_table, is_sparse_column
from .._serial.dependence import may_be_serial
from .config import CONFIG
from .selection import compute_null_pvalue


def estimate_dense_table(sample: Sample) -> float | None:
    """Return ``AutoMI().mi_`` where one table of counts settles it, and otherwise None.

    On so few levels, EDGE is the only candidate. Its table is then all the work, but
    takes less time than fitting the two estimators around it.
    """
    x, y, row_count = sample.x, sample.y, sample.n_rows
    if sample.weight is not None or sample.chunks or sample.has_dependent_rows:
        return None
    for table in x, y:
        if table.n_columns > 1 or (level_count := len(table.levels)) < 2:
            return None
        if level_count > 2 and (
            is_sparse_column(table.levels.counts)
            or not has_few_levels(level_count, row_count)
        ):
            return None
    if may_be_serial(sample):
        return None
    estimate = estimate_table(sample)
    if estimate.value <= 0:
        return 0.0
    is_significant = compute_null_pvalue(estimate, row_count) < CONFIG.counting_level
    return estimate.value if is_significant else None
