"""Score functions for scikit-learn's univariate selectors."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from .._base import BaseMI, check_estimator, choose_target
from .._blanket.covariates import score_given_covariates
from .._data.column_indices import resolve_column_indices
from .._data.sample import InputPolicy, prepare_sample
from .._edge.estimator import EDGE
from .._ksg.estimator import KSG
from .._migrations import VersionedEstimator
from .._typing import (
    Array,
    ColumnSelection,
    Covariates,
    DuplicatePolicy,
    MissingPolicy,
    RandomSeed,
    Task,
    UserInput,
)
from .._univariate import (
    compute_column_pvalues,
    raise_significant_scores,
    score_columns,
)
from .._validation import POSITIVE_INTEGER, Constraints, validate_keywords

_CONSTRAINTS: Constraints = {
    "copy": ["boolean"],
    "estimator": [BaseMI, None],
    "n_neighbors": [POSITIVE_INTEGER, None],
    "pvalues": ["boolean"],
}


@validate_keywords(**_CONSTRAINTS)
def mutual_info_classif(
    X: UserInput,
    y: UserInput,
    *,
    discrete_features: ColumnSelection = "auto",
    n_neighbors: int | None = None,
    copy: bool = True,
    random_state: RandomSeed = None,
    n_jobs: int | None = None,
    estimator: BaseMI | None = None,
    missing: MissingPolicy = "category",
    duplicates: DuplicatePolicy = "auto",
    block_size: int | None = None,
    sample_weight: UserInput = None,
    groups: UserInput = None,
) -> Array:
    """Estimate the mutual information between each column and a class label.

    A replacement for :func:`sklearn.feature_selection.mutual_info_classif`.

    Parameters
    ----------
    X : array, data frame, sparse matrix or Dask array
        Numbers, dates, labels and missing values, one row per sample.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        Labels. Several targets are scored jointly.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns to treat as labels. Strings, booleans and categories always
        are. Ties in the other columns are handled as ties.
    n_neighbors : int, optional
        Use :class:`~sklearn_mi.KSG` with this many neighbours.
    copy : bool, default=True
        Accepted as in scikit-learn. The input is never changed.
    random_state : int or RandomState, optional
        Seeds the default estimator. Scores are repeatable without it.
    n_jobs : int, optional
        How many groups of columns to score at once.
    estimator : estimator, optional
        Any estimator of this package. :class:`~sklearn_mi.EDGE` by default.
    missing : {"category", "drop"}, default="category"
        Whether a missing value is a value of its own, or each column is scored on the
        rows where it is present.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`.
    block_size : int, optional
        Rows this far apart are independent. By default it is estimated; 1 ignores the
        order of the rows. See :doc:`/time-series`.
    sample_weight : array-like of shape (n_samples,), optional
        Importance weights or counts; see :doc:`/weights`. Only for EDGE.
    groups : array-like of shape (n_samples,), optional
        Labels of rows that share a subject or recording; see :doc:`/time-series`.

    Returns
    -------
    ndarray of shape (n_features,)
        Nats, never negative.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_mi.feature_selection import mutual_info_classif
    >>> mutual_info_classif(*load_iris(return_X_y=True)).round(1)
    array([0.5, 0.3, 0.9, 1. ])
    """
    policy = InputPolicy(
        discrete_features, missing, duplicates, "classification", block_size
    )
    model = _choose_estimator(estimator, n_neighbors, random_state, sample_weight)
    return _score_table(X, y, policy, model, sample_weight, groups, n_jobs)


@validate_keywords(**_CONSTRAINTS)
def mutual_info_regression(
    X: UserInput,
    y: UserInput,
    *,
    discrete_features: ColumnSelection = "auto",
    n_neighbors: int | None = None,
    copy: bool = True,
    random_state: RandomSeed = None,
    n_jobs: int | None = None,
    estimator: BaseMI | None = None,
    missing: MissingPolicy = "category",
    duplicates: DuplicatePolicy = "auto",
    block_size: int | None = None,
    sample_weight: UserInput = None,
    groups: UserInput = None,
) -> Array:
    """Estimate the mutual information between each column and a numeric target.

    A replacement for :func:`sklearn.feature_selection.mutual_info_regression`. It has
    the parameters of :func:`mutual_info_classif`, but numbers in ``y`` are ordered.

    Returns
    -------
    ndarray of shape (n_features,)
        Nats, never negative.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_mi.feature_selection import mutual_info_regression
    >>> X, y = make_friedman1(2000, n_features=8, random_state=0)
    >>> mutual_info_regression(X, y) > 0.02
    array([ True,  True,  True,  True,  True, False, False, False])
    """
    policy = InputPolicy(
        discrete_features, missing, duplicates, "regression", block_size
    )
    model = _choose_estimator(estimator, n_neighbors, random_state, sample_weight)
    return _score_table(X, y, policy, model, sample_weight, groups, n_jobs)


@dataclass(repr=False, eq=False)
class MIScorer(VersionedEstimator):
    """Column scores as a ``score_func`` whose parameters a grid search can reach.

    Parameters
    ----------
    estimator : estimator, optional
        Any estimator of this package. :class:`~sklearn_mi.EDGE` by default.
    task : {"auto", "classification", "regression"}, default="auto"
        Whether numbers in ``y`` are labels. "auto" says so of whole numbers with at
        most 2 sqrt(n) values.
    pvalues : bool, default=False
        Also return p-values, for ``SelectFdr``, ``SelectFwe`` and ``SelectFpr``. They
        come from the distribution of the cell counts, so they have no smallest value.
        A score is then at least the MI that a p-value below 0.05 implies, and not 0.
    covariates : str, int, list of str or int, or mask, optional
        Columns of ``X`` that the scores and p-values are conditioned on, such as a
        batch or a site. They score 0, with a p-value of 1. scikit-learn's selectors
        pass ``X`` on as an array of numbers, so give indices there.
    n_neighbors, discrete_features, missing, duplicates, block_size
        As in :func:`mutual_info_classif`.
    random_state, n_jobs
        As in :func:`mutual_info_classif`.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.feature_selection import SelectFwe
    >>> from sklearn_mi.feature_selection import MIScorer
    >>> X, y = make_friedman1(2000, n_features=1000, random_state=0)
    >>> SelectFwe(MIScorer(pvalues=True)).fit(X, y).get_support(indices=True)
    array([0, 1, 2, 3, 4])
    """

    estimator: BaseMI | None = None
    _: KW_ONLY
    task: Task = "auto"
    pvalues: bool = False
    covariates: Covariates = None
    n_neighbors: int | None = None
    discrete_features: ColumnSelection = "auto"
    missing: MissingPolicy = "category"
    duplicates: DuplicatePolicy = "auto"
    block_size: int | None = None
    random_state: RandomSeed = None
    n_jobs: int | None = None

    _parameter_constraints: ClassVar = _CONSTRAINTS

    def __call__(
        self, X: UserInput, y: UserInput, groups: UserInput = None
    ) -> Array | tuple[Array, Array]:
        """Return the scores, or ``(scores, pvalues)``, for rows in ``groups``."""
        self._check_parameters()
        if self.covariates is not None and (self.estimator or self.n_neighbors):
            raise ValueError(
                "Scores given covariates come from a regression. Pass covariates, or "
                "estimator or n_neighbors, not both."
            )
        policy = InputPolicy(
            self.discrete_features,
            self.missing,
            self.duplicates,
            self.task,
            self.block_size,
        )
        model = _choose_estimator(self.estimator, self.n_neighbors, self.random_state)
        if not self.pvalues and self.covariates is None:
            return _score_table(X, y, policy, model, None, groups, self.n_jobs)
        policy = policy.fill_defaults(model._get_input_policy())
        sample = prepare_sample(
            X, choose_target(self, y), policy, mode="columns", groups=groups
        )
        covariates = resolve_column_indices(
            self.covariates, sample.x.names, sample.x.n_columns, "covariates"
        )
        if covariates:
            scores, pvalues = score_given_covariates(sample, covariates)
        elif self.pvalues:
            scores = score_columns(sample, model, self.n_jobs)
            pvalues = compute_column_pvalues(sample, self.n_jobs)
        else:
            return score_columns(sample, model, self.n_jobs)
        scores = raise_significant_scores(scores, pvalues, sample)
        return (scores, pvalues) if self.pvalues else scores


def _choose_estimator(
    estimator: BaseMI | None,
    n_neighbors: int | None,
    random_state: RandomSeed,
    sample_weight: UserInput = None,
) -> BaseMI:
    if n_neighbors is not None:
        if estimator is not None:
            raise ValueError("Pass n_neighbors or estimator, not both.")
        estimator = KSG(n_neighbors=n_neighbors)
    return check_estimator(estimator or EDGE(random_state=random_state), sample_weight)


def _score_table(
    X: UserInput,
    y: UserInput,
    policy: InputPolicy,
    estimator: BaseMI,
    sample_weight: UserInput,
    groups: UserInput,
    n_jobs: int | None,
) -> Array:
    sample = prepare_sample(
        X,
        choose_target(estimator, y),
        policy.fill_defaults(estimator._get_input_policy()),
        mode="columns",
        sample_weight=sample_weight,
        groups=groups,
        allows_chunks=estimator.__sklearn_tags__().uses_histograms,
    )
    return score_columns(sample, estimator, n_jobs)
