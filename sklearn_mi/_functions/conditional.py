"""Conditional mutual information, for any types of columns."""

from .._auto.candidates import get_estimate
from .._auto.estimator import AutoMI
from .._base import Estimate, warn_saturated
from .._conditional.estimate import estimate_conditional_mi
from .._conditional.linear import find_linear_residuals
from .._copula import GaussianCopula
from .._data.sample import InputPolicy, Sample, prepare_sample
from .._serial.dependence import measure_design_effect
from .._typing import (
    DuplicatePolicy,
    MissingPolicy,
    UserInput,
)
from .._validation import validate_keywords
from .units import convert_estimate


@validate_keywords()
def conditional_mutual_info(
    x: UserInput,
    y: UserInput,
    z: UserInput,
    *,
    units: str = "nats",
    missing: MissingPolicy = "category",
    duplicates: DuplicatePolicy = "auto",
    sample_weight: UserInput = None,
    groups: UserInput = None,
    block_size: int | None = None,
) -> float:
    """Estimate I(x; y | z): what ``x`` tells about ``y`` once ``z`` is known.

    The location and scale that ``z`` predicts are removed from continuous columns,
    which keeps the value. The rows are then grouped by whatever of ``z`` still matters,
    and :class:`EDGE` is averaged over the groups. If a small sample is linear in ``z``,
    :class:`AutoMI` measures the residuals. See :doc:`/conditional`.

    Parameters
    ----------
    x, y, z : array, series or data frame
        Each one or more columns of numbers, dates or labels. ``x`` and ``z`` may have
        missing values. Give integer labels with many levels the category dtype. ``z``
        may have up to 1,000 columns.
    units : {"nats", "bits", "correlation", "normalized"}, default="nats"
        As in :func:`mutual_info`. "correlation" is the absolute partial correlation
        for Gaussian data. "normalized" divides by the lower entropy given ``z``.
    missing : {"category", "drop"}, default="category"
        Whether a missing value is a value of its own, or its row is left out.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`.
    sample_weight : array-like of shape (n_samples,), optional
        Importance weights or counts; see :doc:`/weights`.
    groups : array-like of shape (n_samples,), optional
        Labels of rows that share a subject or recording; see :doc:`/time-series`.
    block_size : int, optional
        Rows this far apart are independent. By default it is estimated; 1 ignores the
        order of the rows.

    Returns
    -------
    float
        Never negative.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_mi import conditional_mutual_info
    >>> a, b = np.random.default_rng(0).integers(2, size=(2, 2000))
    >>> round(conditional_mutual_info(a, a ^ b, b, units="bits"), 2)
    1.0
    """
    if y is None or z is None:
        raise ValueError("conditional_mutual_info requires x, y and z; got None.")
    policy = InputPolicy("auto", missing, duplicates, block_size=block_size)
    sample = prepare_sample(
        x, y, policy, z=z, sample_weight=sample_weight, groups=groups, keeps_state=False
    )
    return compute_conditional_score(sample, units, "conditional_mutual_info")


def compute_conditional_score(sample: Sample, units: str, name: str) -> float:
    """Return I(x; y | z) in ``units``, and warn under ``name`` if it is saturated."""
    # The entropies that normalize are EDGE's, so the MI must be too.
    is_normalized = units == "normalized"
    estimate = None if is_normalized else estimate_linear_mi(sample)
    estimate = estimate or estimate_conditional_mi(sample)
    if estimate.is_saturated:
        warn_saturated(estimate.value, name)
    return convert_estimate(
        estimate.value, units, sample, lambda part: estimate_conditional_mi(part).value
    )


def estimate_linear_mi(sample: Sample) -> Estimate | None:
    """Return AutoMI of the residuals, if the rows are white and all is linear."""
    if (residuals := find_linear_residuals(sample)) is None:
        return None
    if measure_design_effect(residuals) > 1:
        return None
    model = AutoMI()._fit_sample(residuals.set_block_size(1))
    # The errors of the two fits cancel in a linear relation, but blur any other.
    is_linear = model.mi_ == 0 or isinstance(model.best_estimator_, GaussianCopula)
    return get_estimate(model) if is_linear else None
