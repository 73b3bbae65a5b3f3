"""Apply a transformer to Y, which a Pipeline cannot do."""

from collections.abc import Callable
from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import ClassVar, Self, override

from sklearn.base import MetaEstimatorMixin, TransformerMixin, clone
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._base import BaseMI, choose_target
from ._callbacks import create_task, delegate_task, report_fit
from ._data.frames import convert_to_2d
from ._data.sample import Sample
from ._data.table import read_table
from ._edge.estimator import EDGE
from ._typing import (
    UserInput,
)
from ._validation import HasMethods

_RESULTS = (
    "mi_",
    "raw_mi_",
    "stderr_",
    "saturated_",
    "effective_sample_size_",
    "underfitting_",
    "_entropy_bound",
    "n_features_in_",
    "feature_names_in_",
)


@dataclass(repr=False, eq=False)
class TransformedTargetMI(MetaEstimatorMixin, BaseMI):  # type: ignore[misc]
    """The mutual information between X and a transformed Y.

    Parameters
    ----------
    estimator : estimator, optional
        Any estimator of this package. By default, :class:`EDGE`.
    transformer : transformer, optional
        Fitted on Y alone, which it sees as 2-D. It need not be invertible. By default,
        Y is left as it is.
    discrete_features, missing, duplicates, block_size
        Override these parameters of ``estimator``, unless left at their defaults.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone of ``estimator``.
    transformer_ : transformer
        The fitted clone of ``transformer``.
    mi_, raw_mi_, stderr_, saturated_, effective_sample_size_
        Those of ``estimator_``.

    Examples
    --------
    >>> from sklearn_mi import KSG, TransformedTargetMI
    >>> from sklearn_mi.datasets import make_power_spectra
    >>> from sklearn_mi.preprocessing import LogTransformer
    >>> X, Y, _ = make_power_spectra(1000, n_bins=2, mi=1.0, random_state=0)
    >>> logged = TransformedTargetMI(KSG(), transformer=LogTransformer())
    >>> logged.fit(X, Y).mi_ == KSG().fit(X, Y).mi_
    True
    """

    estimator: BaseMI | None = None
    _: KW_ONLY
    transformer: TransformerMixin | None = None

    _parameter_constraints: ClassVar = {
        "estimator": [BaseMI, None],
        "transformer": [HasMethods(["fit", "transform"]), None],
    }

    @override
    def fit(
        self,
        X: UserInput,
        y: UserInput = None,
        *,
        Y: UserInput = None,
        groups: UserInput = None,
    ) -> Self:
        """Fit the transformer on Y, then the estimator on X and the result.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            Passed on unchanged.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Whatever the transformer takes.
        Y : array-like, optional
            Another name for ``y``.
        groups : array-like of shape (n_samples,), optional
            Labels of rows that share a subject or recording; see :doc:`/time-series`.

        Returns
        -------
        self
            With the estimate, in nats, in ``mi_``.
        """
        target = self._transform_target(choose_target(self, y, Y), is_first=True)
        return self._delegate_fit(lambda model: model.fit(X, target, groups=groups))

    @available_if(lambda self: hasattr(self.estimator, "partial_fit"))  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: UserInput, y: UserInput = None, *, Y: UserInput = None
    ) -> Self:
        """Pass on one more batch. The transformer is fitted on the first only.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Passed on unchanged.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Whatever the transformer takes.
        Y : array-like, optional
            Another name for ``y``.

        Returns
        -------
        self
            With the running estimate in ``mi_``.
        """
        is_first = not hasattr(self, "mi_")
        target = self._transform_target(choose_target(self, y, Y), is_first)
        return self._delegate_fit(lambda model: model.partial_fit(X, target))

    @override
    def _score_input(
        self, X: UserInput, y: UserInput, Y: UserInput, sample_weight: UserInput = None
    ) -> float:
        check_is_fitted(self, "mi_")
        if X is None and y is None and Y is None:
            return self.mi_
        return self.estimator_.score(
            X, self._transform_target(choose_target(self, y, Y))
        )

    @override
    def _fit_sample(self, sample: Sample) -> Self:
        sample = self._transform_sample(sample, is_first=True)
        return self._delegate_fit(lambda model: model._fit_sample(sample))

    def _partial_fit_sample(self, sample: Sample, is_first: bool) -> Self:
        sample = self._transform_sample(sample, is_first)
        return self._delegate_fit(
            lambda model: model._partial_fit_sample(sample, is_first)
        )

    @override
    def _score_sample(self, sample: Sample) -> float:
        return self.estimator_._score_sample(self._transform_sample(sample))

    def _transform_target(self, target: UserInput, is_first: bool = False) -> UserInput:
        """Transform the target. If it ``is_first``, make and fit new clones before."""
        target = convert_to_2d(target)
        if is_first:
            self.__dict__.pop("mi_", None)
            self._check_parameters()
            policy = asdict(self._get_input_policy())
            del policy["task"]
            self.estimator_: BaseMI = clone(self.estimator or EDGE()).set_params(
                **policy
            )
            # Not fit_transform: ``score`` recognizes only rows with equal bits.
            transformer = (
                FunctionTransformer() if self.transformer is None else self.transformer
            )
            self.transformer_ = clone(transformer).fit(target)
        return self.transformer_.transform(target)

    def _transform_sample(self, sample: Sample, is_first: bool = False) -> Sample:
        """Transform a prepared target, whose categories are their codes."""
        target = self._transform_target(sample.y.values, is_first)
        if self.transformer is None:
            return sample
        return replace(sample, y=read_table(target, "Y").to_dense())

    def _delegate_fit(self, fit_estimator: Callable[[BaseMI], object]) -> Self:
        with report_fit(self):
            delegate_task(
                create_task(self, "estimator"), self, self.estimator_, fit_estimator
            )
        self.__dict__.pop("feature_names_in_", None)
        fitted = vars(self.estimator_)
        self.__dict__.update(
            {name: fitted[name] for name in _RESULTS if name in fitted}
        )
        return self
