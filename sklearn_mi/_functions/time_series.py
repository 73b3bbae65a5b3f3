"""Lagged mutual information and transfer entropy."""

import numpy as np

from .._auto.estimator import AutoMI
from .._base import BaseMI, check_estimator, fit_clone
from .._data.frames import is_frame, label_matrix
from .._data.sample import InputPolicy
from .._edge.estimator import EDGE
from .._parallel import map_jobs
from .._stats.seeds import make_rng
from .._typing import (
    Array,
    ColumnSelection,
    DuplicatePolicy,
    MissingPolicy,
    RandomSeed,
    UserInput,
)
from .._univariate import compute_column_pvalues, score_columns
from .._validation import POSITIVE_INTEGER, validate_keywords
from .conditional import compute_conditional_score
from .independence import compute_independence_pvalue
from .lags import TimeSeries, check_lags
from .units import convert_estimate, convert_matrix


@validate_keywords(
    joint=["boolean"],
    pvalues=["boolean"],
    estimator=[BaseMI, None],
    n_permutations=[POSITIVE_INTEGER],
)
def lagged_mutual_info(
    x: UserInput,
    y: UserInput,
    lags: UserInput,
    *,
    joint: bool = False,
    pvalues: bool = False,
    estimator: BaseMI | None = None,
    units: str = "nats",
    discrete_features: ColumnSelection = "auto",
    missing: MissingPolicy = "category",
    duplicates: DuplicatePolicy = "auto",
    groups: UserInput = None,
    block_size: int | None = None,
    n_permutations: int = 999,
    random_state: RandomSeed = None,
    n_jobs: int | None = None,
) -> UserInput:
    """Estimate I(x[t - lag]; y[t]) for each lag and each column of ``x``.

    At a positive lag ``x`` leads ``y``, and at a negative lag it follows. Rows are
    equal time steps, oldest first: mark a gap with rows of missing values.

    Parameters
    ----------
    x : array, series, data frame or sparse matrix
        One or more columns of numbers, dates, labels and missing values.
    y : array, series or data frame
        Several columns are one joint target. Missing values need ``missing="drop"``.
    lags : int or sequence of int
        Shifts in rows, such as ``range(-12, 13)``. An integer is one lag.
    joint : bool, default=False
        Treat the columns of ``x`` as one variable, as :func:`mutual_info` does.
    pvalues : bool, default=False
        Also return p-values for independence. Those of each column are adjusted for the
        number of lags by Holm's method, but not for the number of columns.
    estimator : estimator, optional
        Any estimator of this package. :class:`EDGE` by default, or :class:`AutoMI` if
        ``joint``.
    units : {"nats", "bits", "correlation", "normalized"}, default="nats"
        As in :func:`mutual_info`.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns of ``x`` to treat as labels.
    missing : {"category", "drop"}, default="category"
        Whether a missing value is a value of its own, or its pairs are left out after
        the shift.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        As in :func:`mutual_info`, for the shifted pairs.
    groups : array-like of shape (n_samples,), optional
        Labels of rows that share a subject or recording; see :doc:`/time-series`. Lags
        count the rows of one group, which need not be adjacent.
    block_size : int, optional
        Rows this far apart are independent. By default it is estimated; 1 turns off
        the allowance for autocorrelation.
    n_permutations : int, default=999
        For the p-values of a ``joint`` estimate, which are then at least
        ``n_lags / (n_permutations + 1)``. Those of single columns have no least value.
    random_state : int, RandomState or Generator, optional
        Seeds the permutations.
    n_jobs : int, optional
        How many lags to compute at once.

    Returns
    -------
    scores : ndarray or data frame of shape (n_lags, n_features) or (n_lags,)
        Never negative. One-dimensional if ``x`` is, or if ``joint``. Otherwise a frame
        if ``x`` is one; a pandas frame has the lags as its index.
    pvalues : like ``scores``
        Only if ``pvalues``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_mi import lagged_mutual_info
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    >>> y = 0.8 * np.roll(x, 2) + 0.6 * noise  # x leads y by 2 rows
    >>> lagged_mutual_info(x, y, range(4)).round(1)
    array([0. , 0. , 0.5, 0. ])
    """
    lags = check_lags(lags, "lags")
    model = check_estimator(estimator or (AutoMI() if joint else EDGE()))
    policy = InputPolicy(discrete_features, missing, duplicates, block_size=block_size)
    series = TimeSeries(
        x, y, None, policy.fill_defaults(model._get_input_policy()), groups
    )
    rngs = make_rng(random_state).spawn(len(lags)) if joint and pvalues else []

    def score_columns_at(index: int) -> tuple[Array, Array]:
        sample = series.shift_columns(lags[index])
        nats = score_columns(sample, model)[:, None]
        scores = convert_matrix(nats, units, sample)[:, 0]
        return scores, compute_column_pvalues(sample) if pvalues else scores

    def score_jointly_at(index: int) -> tuple[float, float]:
        sample = series.shift_jointly(lags[index])
        nats = fit_clone(model, sample)._warn_if_saturated().mi_
        score = convert_estimate(nats, units, sample)
        if not pvalues:
            return score, score
        return score, compute_independence_pvalue(sample, n_permutations, rngs[index])

    score_lag = score_jointly_at if joint else score_columns_at
    results = np.array(map_jobs(score_lag, range(len(lags)), n_jobs))
    outputs = [results[:, 0], _adjust_pvalues(results[:, 1])][: 1 + bool(pvalues)]
    table = series.sample.x
    if not joint:
        is_1d = table.n_columns == 1 and not is_frame(x) and np.ndim(x) == 1
        outputs = [
            values[:, 0] if is_1d else label_matrix(values, [x], lags, table.names)
            for values in outputs
        ]
    return tuple(outputs) if pvalues else outputs[0]


@validate_keywords(
    history=[POSITIVE_INTEGER], pvalues=["boolean"], n_permutations=[POSITIVE_INTEGER]
)
def transfer_entropy(
    source: UserInput,
    target: UserInput,
    *,
    lag: UserInput = 1,
    history: int = 1,
    z: UserInput = None,
    pvalues: bool = False,
    units: str = "nats",
    discrete_features: ColumnSelection = "auto",
    missing: MissingPolicy = "category",
    duplicates: DuplicatePolicy = "auto",
    groups: UserInput = None,
    block_size: int | None = None,
    n_permutations: int = 999,
    random_state: RandomSeed = None,
) -> UserInput:
    """Estimate what the past of ``source`` adds to the past of ``target``.

    This is I(source[t - lag]; target[t] | target[t - 1], ..., target[t - history])
    (Schreiber, 2000), by :func:`conditional_mutual_info`. Rows are equal time steps,
    oldest first: mark a gap with rows of missing values.

    Parameters
    ----------
    source, target : array, series or data frame
        Each one or more columns of numbers, dates or labels, taken jointly. Missing
        values in ``target`` need ``missing="drop"``.
    lag : int or sequence of int, default=1
        The rows by which ``source`` leads, at least 1. A sequence gives an array.
    history : int, default=1
        How many past rows of ``target`` to condition on. Too few can leave the source
        with information that the target's own past holds.
    z : array, series or data frame, optional
        Other series, such as common causes. Their last ``history`` rows are conditioned
        on too, and so is z[t - lag].
    pvalues : bool, default=False
        Also return the p-value of :func:`independence_test`. Those of several lags are
        adjusted for their number by Holm's method.
    units : {"nats", "bits", "correlation", "normalized"}, default="nats"
        As in :func:`conditional_mutual_info`.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns of ``source`` to treat as labels.
    missing : {"category", "drop"}, default="category"
        Whether a missing value is a value of its own, or each time step that needs it
        is left out.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        As in :func:`mutual_info`, for the shifted pairs.
    groups : array-like of shape (n_samples,), optional
        Labels of rows that share a subject or recording; see :doc:`/time-series`. Lags
        count the rows of one group, which need not be adjacent.
    block_size : int, optional
        Rows this far apart are independent. By default it is estimated; 1 turns off
        the allowance for autocorrelation.
    n_permutations : int, default=999
        As in :func:`independence_test`.
    random_state : int, RandomState or Generator, optional
        Seeds the permutations.

    Returns
    -------
    score : float or ndarray of shape (n_lags,)
        Never negative.
    pvalue : like ``score``
        Only if ``pvalues``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_mi import transfer_entropy
    >>> x = np.random.default_rng(0).integers(2, size=3000)
    >>> y = np.roll(x.cumsum() % 2, 1)  # y[t] is y[t - 1] XOR x[t - 1]
    >>> round(transfer_entropy(x, y, units="bits"), 1)
    1.0
    """
    lags = check_lags(lag, "lag")
    if min(lags) < 1:
        raise ValueError(
            f"lag must be at least 1; got {min(lags)}. For the other direction, swap "
            "source and target."
        )
    policy = InputPolicy(discrete_features, missing, duplicates, block_size=block_size)
    series = TimeSeries(source, target, z, policy, groups)
    if history >= series.sample.n_rows:
        raise ValueError(
            f"history={history} needs more than {series.sample.n_rows} rows."
        )
    rngs = make_rng(random_state).spawn(len(lags)) if pvalues else []
    scores, raw_pvalues = np.zeros((2, len(lags)))
    past = range(1, history + 1)
    for index, shift in enumerate(lags):
        conditions = [(series.sample.y, k) for k in past]
        if series.sample.z is not None:
            conditions += [(series.sample.z, k) for k in sorted({*past, shift})]
        sample = series.shift_jointly(shift, conditions)
        scores[index] = compute_conditional_score(sample, units, "transfer_entropy")
        if pvalues:
            raw_pvalues[index] = compute_independence_pvalue(
                sample, n_permutations, rngs[index]
            )
    outputs = [
        values if np.ndim(lag) else float(values[0])
        for values in (scores, _adjust_pvalues(raw_pvalues))
    ]
    return tuple(outputs) if pvalues else outputs[0]


def _adjust_pvalues(pvalues: Array) -> Array:
    """Apply Holm's step-down method along the first axis, which has the lags."""
    order = pvalues.argsort(axis=0)
    ascending = np.take_along_axis(pvalues, order, axis=0)
    scaled: Array = (ascending.T * np.arange(len(pvalues), 0, -1)).T
    adjusted = np.maximum.accumulate(scaled.clip(max=1))
    return np.take_along_axis(adjusted, order.argsort(axis=0), axis=0)
