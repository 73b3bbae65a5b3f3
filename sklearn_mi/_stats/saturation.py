"""When an estimate is near the most that the sample can show."""

import math


def compute_rank_ceiling(row_count: float, width: float = 1) -> float:
    """Return the most MI that ranks resolve: ln n for each of ``width`` pairs."""
    return width * math.log(row_count)


def is_near_ceiling(value: float, ceiling: float, margin: float) -> bool:
    """Return whether ``value`` is within ``margin`` nats of an estimator's ``ceiling``.

    On a few rows that is true of any value, so it must also exceed 1 nat and half of
    the ceiling.
    """
    return bool(value > max(ceiling - margin, ceiling / 2, 1))


def has_unresolved_gain(finest_gain: float) -> bool:
    """Return whether a histogram's finest scale still gains half the most possible.

    A scale divides the cell size by 4, which gains ln 4 nats on a noiseless curve.
    """
    return bool(finest_gain > math.log(4) / 2)
