"""The tail probability of the chi-square distribution, for many statistics at once."""

import numpy as np
from scipy.special import chdtrc, erfc

from .._typing import Array


def compute_chi_square_tail(degrees: Array | float, statistics: Array) -> Array:
    """Return ``chdtrc(degrees, statistics)``, for non-negative ``statistics``.

    One degree of freedom has a closed form, which is tens of times faster.
    """
    is_single = np.equal(degrees, 1)
    # ``chdtrc`` returns at once for a statistic of 0.
    tails = chdtrc(degrees, np.where(is_single, 0, statistics))
    return np.asarray(np.where(is_single, erfc(np.sqrt(statistics / 2)), tails))
