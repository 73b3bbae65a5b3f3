"""The mutual information of two variables, in one call."""

from sklearn.base import clone

from .._auto.estimator import AutoMI
from .._auto.tables import estimate_dense_table
from .._base import BaseMI, check_estimator, choose_target
from .._data.chunks import is_chunked
from .._data.frames import convert_to_2d
from .._edge.estimator import EDGE
from .._typing import (
    ColumnSelection,
    DuplicatePolicy,
    MissingPolicy,
    RandomSeed,
    UserInput,
)
from .._validation import StrOptions, validate_keywords
from .units import convert_estimate, convert_units


@validate_keywords(
    estimator=[BaseMI, None], missing=[StrOptions({"category", "drop"}), None]
)
def mutual_info(
    x: UserInput,
    y: UserInput,
    *,
    estimator: BaseMI | None = None,
    units: str = "nats",
    discrete_features: ColumnSelection = None,
    missing: MissingPolicy | None = None,
    duplicates: DuplicatePolicy = "auto",
    sample_weight: UserInput = None,
    groups: UserInput = None,
    block_size: int | None = None,
    random_state: RandomSeed = None,
) -> float:
    """Estimate the mutual information between the rows of ``x`` and of ``y``.

    Parameters
    ----------
    x : array, series, data frame or sparse matrix
        One or more columns of numbers, dates, labels and missing values.
    y : array, series or data frame
        The same. Missing values need ``missing="drop"``.
    estimator : estimator, optional
        Any estimator of this package; it is cloned. :class:`AutoMI` by default, or
        :class:`EDGE` with ``sample_weight``, Dask arrays or large memory maps.
    units : {"nats", "bits", "correlation", "normalized"}, default="nats"
        "correlation" is sqrt(1 - exp(-2 MI)): from 0 to 1, and ``abs(rho)`` for a
        Gaussian pair. "normalized" is MI divided by the lower entropy: from 0 to 1,
        which a copy scores. The entropy of a continuous variable is taken as about
        ln n, the most MI that n rows can show, so two of them score less as n grows.
    discrete_features, missing, random_state : optional
        Override these parameters of the estimator.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`.
    sample_weight : array-like of shape (n_samples,), optional
        Importance weights or counts; see :doc:`/weights`. Only for EDGE.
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
    >>> from sklearn_mi import mutual_info
    >>> round(mutual_info(["a", "b"] * 500, [0, 1] * 500, units="bits"), 2)
    1.0
    """
    options: dict[str, UserInput] = {
        "discrete_features": discrete_features,
        "missing": missing,
        "duplicates": None if duplicates == "auto" else duplicates,
        "block_size": block_size,
    }
    options = {name: value for name, value in options.items() if value is not None}
    metadata = {"sample_weight": sample_weight, "groups": groups}
    metadata = {name: value for name, value in metadata.items() if value is not None}
    model: BaseMI
    if estimator is None:
        needs_counting = sample_weight is not None or is_chunked(x, y)
        model = (EDGE if needs_counting else AutoMI)(
            random_state=random_state, **options
        )
    else:
        model = clone(check_estimator(estimator, sample_weight))
        if random_state is not None:
            names = (
                name for name in model.get_params() if name.endswith("random_state")
            )
            options |= dict.fromkeys(names, random_state)
        model.set_params(**options)
    y = choose_target(model, y)
    if estimator is not None and units != "normalized":  # it may override ``fit``
        return float(
            convert_units(model.fit(convert_to_2d(x), y, **metadata).mi_, units)
        )
    sample = model._prepare_sample(
        x, y, reset=True, allows_1d=True, keeps_state=False, **metadata
    )
    if units != "normalized":
        nats = estimate_dense_table(sample) if estimator is None else None
        if nats is None:
            nats = model._fit_sample(sample)._warn_if_saturated().mi_
        return float(convert_units(nats, units))
    if estimator is None and sample.x.n_columns == sample.y.n_columns == 1:
        model = EDGE()  # resolves near copies best, and agrees with the matrix
    return convert_estimate(model._fit_sample(sample).mi_, units, sample)
