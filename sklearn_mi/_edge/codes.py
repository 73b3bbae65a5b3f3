"""The interval of two columns of integers that may be measurements or codes."""

from dataclasses import replace

from .._base import Z_95, Estimate
from .._data.code_collisions import may_be_code_pair
from .._data.sample import Sample
from .table import estimate_table


def allow_for_codes(estimate: Estimate, sample: Sample) -> Estimate:
    """Raise ``underfitting`` to cover the MI that the columns would have as labels.

    Duplicate records imitate a sparse table of codes, so the value stays that of
    ordered columns.
    """
    if sample.weight is not None or not may_be_code_pair(sample.x, sample.y):
        return estimate
    table = estimate_table(sample)
    shortfall = table.value + Z_95 * table.stderr - estimate.value
    if shortfall <= estimate.underfitting or table.value <= estimate.value:
        return estimate
    return replace(estimate, underfitting=shortfall)
