"""The mutual information of every pair of columns."""

from .._base import BaseMI, check_estimator
from .._data.frames import label_matrix
from .._data.sample import (
    InputPolicy,
    prepare_sample,
)
from .._edge.estimator import EDGE
from .._typing import (
    ColumnSelection,
    DuplicatePolicy,
    MissingPolicy,
    UserInput,
)
from .._validation import validate_keywords
from .pair_matrix import score_matrix
from .units import convert_matrix

MAX_PAIRS = 400_000_000


@validate_keywords(estimator=[BaseMI, None])
def pairwise_mutual_info(
    X: UserInput,
    Y: UserInput = None,
    *,
    estimator: BaseMI | None = None,
    units: str = "nats",
    discrete_features: ColumnSelection = "auto",
    missing: MissingPolicy = "category",
    duplicates: DuplicatePolicy = "auto",
    sample_weight: UserInput = None,
    groups: UserInput = None,
    block_size: int | None = None,
    n_jobs: int | None = None,
) -> UserInput:
    """Estimate the mutual information between each column of X and each of Y.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_samples, n_features)
        Numbers, dates, labels and missing values.
    Y : array, data frame or sparse matrix, optional
        By default X itself. The diagonal then holds the entropy of a discrete column,
        and for a continuous one the most that this many rows can show.
    estimator : estimator, optional
        Any estimator of this package. :class:`EDGE` by default.
    units : {"nats", "bits", "correlation", "normalized"}, default="nats"
        As in :func:`mutual_info`.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns of X to treat as labels.
    missing : {"category", "drop"}, default="category"
        Whether a missing value is a value of its own, or each pair is scored on the
        rows where both are present.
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
    n_jobs : int, optional
        The number of threads.

    Returns
    -------
    ndarray or data frame of shape (n_features, n_features of Y)
        A labelled frame if X or Y is one. At most 400,000,000 entries.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_mi import pairwise_mutual_info
    >>> X = load_diabetes(as_frame=True).data
    >>> pairwise_mutual_info(X, units="correlation").loc["s1", "s2"].round(1).item()
    0.9
    """
    estimator = check_estimator(
        EDGE() if estimator is None else estimator, sample_weight
    )
    widths = [
        (*getattr(table, "shape", ()), 1, 1)[1] for table in (X, X if Y is None else Y)
    ]
    if widths[0] * widths[1] > MAX_PAIRS:
        raise ValueError(
            f"{widths[0]:,} x {widths[1]:,} pairs of columns are over the limit of "
            f"{MAX_PAIRS:,} entries (3.2 GB). Pass a part of the columns as Y."
        )
    policy = InputPolicy(discrete_features, missing, duplicates, block_size=block_size)
    policy = policy.fill_defaults(estimator._get_input_policy())
    sample = prepare_sample(
        X, Y, policy, mode="pairs", sample_weight=sample_weight, groups=groups
    )
    matrix = score_matrix(sample, estimator, n_jobs)
    matrix = convert_matrix(matrix, units, sample)
    return label_matrix(matrix, (X, Y), sample.x.names, sample.y.names)
