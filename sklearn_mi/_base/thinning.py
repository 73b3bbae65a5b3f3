"""One ``Estimate`` from the fits on thinned subsamples of dependent rows."""

from collections.abc import Callable

import numpy as np

from .._data.sample import Sample
from .._serial.dependence import RowDependence
from .._serial.thinning import estimate_thinned
from .._typing import Array
from .estimate import Estimate


def fit_thinned(
    sample: Sample,
    dependence: RowDependence,
    fit_subsample: Callable[[Sample, bool], Estimate],
) -> Estimate:
    """Average ``fit_subsample(part, is_surrogate)`` over parts of dependent rows.

    ``dependence`` is that of all the columns together.
    """
    estimates: list[Estimate] = []

    def estimate_rows(part: Sample, _: Array, is_surrogate: bool) -> Array:
        estimate = fit_subsample(part, is_surrogate)
        if not is_surrogate:
            estimates.append(estimate)
        return np.array([estimate.value])

    thinned = estimate_thinned(sample, dependence, estimate_rows)
    stderr = thinned.compute_stderr(estimates[-1].stderr)
    return Estimate(thinned.value.item(), stderr.item(), estimates[-1].is_saturated)
