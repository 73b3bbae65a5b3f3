"""Column scores as an estimator with feature importances."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar, Self, override

from sklearn.utils.validation import check_is_fitted

from .._base import BaseMI, TableEstimator, check_estimator, choose_target, fit_clone
from .._callbacks import report_fit
from .._data.feature_names import check_feature_names, store_feature_names
from .._data.sample import InputPolicy, prepare_sample
from .._edge.estimator import EDGE
from .._serial.dependence import measure_dependence
from .._typing import (
    Task,
    UserInput,
)
from .._univariate import compute_score_stderr, count_effective_rows, score_columns


@dataclass(repr=False, eq=False)
class FeaturewiseMI(TableEstimator):
    """Column scores as ``feature_importances_``, for ``SelectFromModel`` or ``RFE``.

    Parameters
    ----------
    estimator : estimator, optional
        Any estimator of this package. :class:`~sklearn_mi.EDGE` by default.
    task : {"auto", "classification", "regression"}, default="auto"
        Whether numbers in ``y`` are labels, as in :class:`MIScorer`.
    discrete_features, missing, duplicates, block_size, n_jobs
        As in :func:`mutual_info_classif`.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Nats, never negative.
    stderr_ : ndarray of shape (n_features,)
        The standard error that each score would have for a Gaussian pair.
    effective_sample_size_ : ndarray of shape (n_features,)
        The number of independent rows that each column is worth.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectFromModel
    >>> from sklearn_mi.feature_selection import FeaturewiseMI
    >>> SelectFromModel(FeaturewiseMI()).fit(*load_iris(return_X_y=True)).get_support()
    array([False, False,  True,  True])
    """

    estimator: BaseMI | None = None
    _: KW_ONLY
    task: Task = "auto"
    n_jobs: int | None = None

    _auto_request_sample_weight: ClassVar = True
    _parameter_constraints: ClassVar = {"estimator": [BaseMI, None]}

    def fit(
        self,
        X: UserInput,
        y: UserInput,
        sample_weight: UserInput = None,
        groups: UserInput = None,
    ) -> Self:
        """Score each column of X against y.

        Parameters
        ----------
        X, y, sample_weight, groups
            As in :func:`mutual_info_classif`.

        Returns
        -------
        self
        """
        self._check_parameters()
        model = check_estimator(self.estimator or EDGE(), sample_weight)
        sample = self._prepare_columns(X, y, sample_weight, groups)
        store_feature_names(self, sample)
        with report_fit(self):
            dependence = measure_dependence(sample)
            self.feature_importances_ = scores = score_columns(
                sample, model, self.n_jobs, dependence
            )
        self.effective_sample_size_ = count_effective_rows(sample, dependence)
        self.stderr_ = compute_score_stderr(scores, self.effective_sample_size_)
        return self

    def score(
        self, X: UserInput, y: UserInput, sample_weight: UserInput = None
    ) -> float:
        """Estimate the MI of all the columns together, by a new fit.

        Parameters
        ----------
        X, y, sample_weight
            As in ``fit``.

        Returns
        -------
        float
            Nats.
        """
        check_is_fitted(self)
        check_feature_names(self, X)
        model = check_estimator(self.estimator or EDGE(), sample_weight)
        policy, target = self._get_input_policy(), choose_target(self, y)
        sample = prepare_sample(
            X, target, policy, sample_weight=sample_weight, allows_1d=False
        )
        return fit_clone(model, sample)._warn_if_saturated().mi_

    @override
    def _get_input_policy(self) -> InputPolicy:
        return replace(super()._get_input_policy(), task=self.task)
