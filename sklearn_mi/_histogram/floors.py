"""Floors that keep the score of a significant pair above 0.

``multiscale`` shrinks a gain to 0 unless it exceeds 3 standard errors, but a test at
the 5% level needs only about 2. A floor is the MI that the test statistic implies, less
that of its critical value. So it starts at 0, and rises with the evidence.

Floors are in nats, and are -inf for a pair that is not significant.
"""

import numpy as np
from scipy.special import ndtri

from .._typing import Array
from .config import CONFIG
from .contingency import GTestResult
from .multiscale import ScaleGains

_MIN_TREND_ROWS = 20  # fewer are too far from the chi-square distribution
_MIN_PVALUE = 1e-300  # gives a p-value that underflows to 0 a finite statistic


def compute_trend_floor(correlation: Array, row_count: float, min_scale: int) -> Array:
    """Return the floors for the correlations of codes on ``row_count`` rows.

    The codes are finer than the cells that a positive ``min_scale`` asks for.
    """
    if min_scale:
        return np.full(len(correlation), -np.inf)
    excess = row_count * correlation**2 - CONFIG.trend_threshold
    return _convert_excess_to_nats(excess, row_count, _MIN_TREND_ROWS)


def compute_table_floor(gains: ScaleGains, row_count: float) -> Array:
    """Return the floors for the G-tests of contingency tables, which have one scale."""
    test = GTestResult(gains.gain[:, 0], gains.variance[:, 0], np.asarray(row_count))
    return compute_pvalue_floor(test.compute_pvalue(), row_count)


def compute_pvalue_floor(pvalues: Array, row_count: float) -> Array:
    """Return the floors for any test, from the chi-square(1) of the same p-value."""
    statistics = ndtri(pvalues.clip(min=_MIN_PVALUE) / 2) ** 2
    excess = statistics - ndtri(CONFIG.floor_level / 2) ** 2
    return _convert_excess_to_nats(excess, row_count)


def _convert_excess_to_nats(
    excess: Array, row_count: float, min_rows: int = 0
) -> Array:
    """Use G = 2 n MI, for the ``excess`` of a chi-square over its critical value.

    Only near independence does every test statistic approximate G. That of a trend
    between rare values can be twice as large, so a large excess counts logarithmically.
    """
    damped = CONFIG.floor_range * np.log1p(excess.clip(min=0) / CONFIG.floor_range)
    is_valid = (excess > 0) & (row_count >= min_rows)
    return np.where(is_valid, damped / (2 * max(row_count, 1)), -np.inf)
