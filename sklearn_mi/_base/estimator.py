"""The contract that every estimator keeps."""

import math
from copy import copy
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self, override

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import InputTags, Tags, TargetTags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._callbacks import report_fit
from .._data.chunks import is_chunked
from .._data.encoding import ColumnEncoding
from .._data.feature_names import check_feature_names, store_feature_names
from .._data.sample import Encodings, InputPolicy, Sample, prepare_sample
from .._data.seen_rows import SeenRows
from .._migrations import PickledState, VersionedEstimator
from .._serial.dependence import measure_dependence
from .._stats.entropy import EntropyBound
from .._typing import (
    ColumnSelection,
    DuplicatePolicy,
    MissingPolicy,
    UserInput,
)
from .._validation import OPEN_UNIT_INTERVAL, check_parameters, warn_caller
from .estimate import Z_95, Estimate, SaturationWarning, warn_saturated
from .refit import ColumnScorer, RefitScorer
from .thinning import fit_thinned

# Underfitting above both of these is worth a warning: nats, and a part of the estimate.
_MAX_UNDERFITTING = 0.25
_MAX_UNDERFITTING_FRACTION = 0.25
_ENTROPY_MARGIN = 0.05  # nats: this near its entropy, an estimate is not saturated


@dataclass(slots=True)
class MITags(Tags):  # type: ignore[misc]
    """scikit-learn's tags, and what callers need to know about an MI estimator."""

    # Reads Dask collections and large memory maps block by block.
    reads_chunks: bool = False
    # Its column scorer is the histogram kernel, which also reads sparse columns.
    uses_histograms: bool = False
    # Holds the GIL, so parallel fits need processes. It holds out blocks of dependent
    # rows, where other estimators are thinned.
    trains_networks: bool = False


@dataclass(kw_only=True, repr=False, eq=False)
class TableEstimator(CallbackSupportMixin, VersionedEstimator):  # type: ignore[misc]
    """An estimator whose data goes through ``prepare_sample``."""

    discrete_features: ColumnSelection = "auto"
    missing: MissingPolicy = "category"
    duplicates: DuplicatePolicy = "auto"
    block_size: int | None = None

    # Groups that are meant for a splitter must not be refused, and apply here too.
    __metadata_request__fit: ClassVar = {"groups": True}

    def _get_input_policy(self) -> InputPolicy:
        """Return the input options, with ``estimator``'s in place of defaults."""
        policy = InputPolicy(
            self.discrete_features,
            self.missing,
            self.duplicates,
            block_size=self.block_size,
        )
        if (wrapped := getattr(self, "estimator", None)) is None:
            return policy
        return policy.fill_defaults(wrapped._get_input_policy())

    def _prepare_columns(
        self, X: UserInput, y: UserInput, sample_weight: UserInput, groups: UserInput
    ) -> Sample:
        """Read the caller's data for scores of single columns."""
        policy, target = self._get_input_policy(), choose_target(self, y)
        return prepare_sample(
            X,
            target,
            policy,
            mode="columns",
            sample_weight=sample_weight,
            groups=groups,
            allows_1d=False,
        )

    def __sklearn_tags__(self) -> MITags:
        return MITags(
            estimator_type=None,
            target_tags=TargetTags(required=True, multi_output=True),
            input_tags=InputTags(allow_nan=True, sparse=True),
        )


class BaseMI(TableEstimator):
    """Input handling, clipping, scoring and intervals for all MI estimators.

    A subclass is a dataclass of its parameters, and implements ``_fit`` and ``_score``.
    It stores only ``fitted_state`` instances, arrays and public estimators. Estimators
    that are built on others call ``_fit_sample`` and ``_score_sample``.
    """

    _encodings: Encodings
    _seen_rows: SeenRows
    _entropy_bound: EntropyBound
    _is_constant: bool
    _checkpoint_prefix = ""  # keeps the skorch checkpoints of components apart
    # Pipeline.score always routes sample_weight, and fails if no step knows the name.
    __metadata_request__score: ClassVar = {"sample_weight": None, "groups": False}

    def _fit(self, sample: Sample) -> Estimate:
        """Learn from dense, merged rows. Neither variable is constant."""
        raise NotImplementedError

    def _fit_constant(self) -> None:
        """Set the subclass's fitted attributes for a constant variable."""

    def _score(self, sample: Sample) -> float:
        """Return the MI of rows that ``_fit`` has not seen, under what it learnt."""
        raise NotImplementedError

    def _get_entropy_bound(self, sample: Sample) -> EntropyBound:
        return sample.entropy_bound

    def _make_column_scorer(self, sample: Sample) -> ColumnScorer:
        """Return a scorer against ``sample.y``. Override it only for speed."""
        return RefitScorer(self, sample)

    def fit(
        self,
        X: UserInput,
        y: UserInput = None,
        *,
        Y: UserInput = None,
        groups: UserInput = None,
    ) -> Self:
        """Estimate the mutual information between the rows of X and of Y.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            Numbers, dates, labels and missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Numbers or labels.
        Y : array-like, optional
            Another name for ``y``.
        groups : array-like of shape (n_samples,), optional
            Labels of rows that share a subject or recording; see :doc:`/time-series`.

        Returns
        -------
        self
            With the estimate, in nats, in ``mi_``.
        """
        target = choose_target(self, y, Y)
        sample = self._prepare_sample(X, target, reset=True, groups=groups)
        return self._fit_sample(sample)._warn_if_saturated()

    def score(
        self, X: UserInput = None, y: UserInput = None, *, Y: UserInput = None
    ) -> float:
        """Return ``mi_``, or the MI of the given pairs under what ``fit`` learnt.

        Rows that ``fit`` saw count as ``raw_mi_``, so they cannot inflate the score.

        Parameters
        ----------
        X : array, data frame or sparse matrix, optional
            The columns given to ``fit``.
        y : array-like, optional
            The targets of those rows.
        Y : array-like, optional
            Another name for ``y``.

        Returns
        -------
        float
            Nats. With arguments it may be negative.
        """
        return self._score_input(X, y, Y)

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return a normal interval around the estimate, from ``stderr_``.

        Its upper end also allows for ``underfitting_``.

        Parameters
        ----------
        level : float, default=0.95
            The fraction of samples on which the interval should contain the true MI.

        Returns
        -------
        low, high : float
            Nats, never negative. ``high`` is at most the entropy of a discrete
            variable. With no such variable it is infinite when ``saturated_``.
        """
        check_is_fitted(self, "mi_")
        check_parameters(
            "confidence_interval", {"level": level}, {"level": [OPEN_UNIT_INTERVAL]}
        )
        z_score = float(ndtri((1 + level) / 2))
        margin = z_score * self.stderr_
        upper_error = np.hypot(self.stderr_, self.underfitting_ / Z_95)
        high = np.inf if self.saturated_ else self.mi_ + float(z_score * upper_error)
        limit = self._entropy_bound.compute_upper_limit(z_score)
        return max(0.0, self.raw_mi_ - margin), max(self.mi_, min(high, limit))

    def _prepare_sample(
        self,
        X: UserInput,
        y: UserInput,
        *,
        reset: bool,
        mode: Literal["joint", "batch"] = "joint",
        sample_weight: UserInput = None,
        groups: UserInput = None,
        allows_1d: bool = False,
        keeps_state: bool = True,
    ) -> Sample:
        """Read the caller's data: anew if ``reset``, and otherwise as in ``fit``."""
        if reset:  # a fit that fails must not leave the previous estimate
            self.__dict__.pop("mi_", None)
            self._check_parameters()
        else:
            check_feature_names(self, X)
        return prepare_sample(
            X,
            y,
            self._get_input_policy(),
            mode=mode,
            sample_weight=sample_weight,
            groups=groups,
            encodings=None if reset else self._encodings,
            allows_1d=allows_1d,
            keeps_state=keeps_state,
            allows_chunks=is_chunked(X, y) and self.__sklearn_tags__().reads_chunks,
        )

    def _store_columns(self, sample: Sample) -> None:
        """Store the names and the encodings of the columns, without any label."""
        if sample.keeps_state:
            x, y = (
                [e.hash_categories() for e in t.encodings] for t in (sample.x, sample.y)
            )
            self._encodings = x, y
        store_feature_names(self, sample)

    def _fit_sample(self, sample: Sample) -> Self:
        """Fit on a prepared sample, with valid parameters and without warnings."""
        self._store_columns(sample)
        self._is_constant = sample.x.is_constant() or sample.y.is_constant()
        dependence = measure_dependence(sample).combine_columns()
        if (design_effect := dependence.design_effects.item()) == 1:
            sample = sample.set_block_size(1)
        self._seen_rows = sample.seen_rows
        self.effective_sample_size_ = sample.count_effective_rows() / design_effect
        if sample.chunks and design_effect == 1:  # all the rows are counted
            scale = sample.chunks.n_rows / sample.chunks.subsample_size
            self.effective_sample_size_ *= scale
        with report_fit(self):
            if self._is_constant:
                self._fit_constant()
                return self._store_estimate(Estimate(0.0, 0.0))
            # The entropy of a subsample does not bound the MI of all the rows.
            bound = None if sample.chunks else self._get_entropy_bound(sample)
            if design_effect == 1 or self.__sklearn_tags__().trains_networks:
                return self._store_estimate(self._fit(sample), bound)
            estimate = fit_thinned(sample, dependence, self._fit_subsample)
            return self._store_estimate(estimate, bound)

    def _fit_subsample(self, part: Sample, is_surrogate: bool) -> Estimate:
        """Fit on a part of dependent rows. The state is that of the last real part."""
        if part.x.is_constant() or part.y.is_constant():
            return Estimate(0.0, 1 / part.n_rows)
        estimate = (copy(self) if is_surrogate else self)._fit(part)
        limit = self._get_entropy_bound(part).plug_in
        return replace(estimate, value=min(estimate.value, limit))

    def _store_estimate(
        self, estimate: Estimate, bound: EntropyBound | None = None
    ) -> Self:
        """Set the public results, clipped to the entropy ``bound``."""
        self._entropy_bound = bound = bound or EntropyBound()
        self.raw_mi_ = float(min(estimate.value, bound.plug_in))
        self.mi_ = max(0.0, self.raw_mi_)
        # The entropy of a sample lies below that of its distribution.
        clipped = min(estimate.value - self.raw_mi_, bound.bias)
        self.stderr_ = math.hypot(estimate.stderr, clipped)
        is_below_entropy = self.mi_ < bound.plug_in - _ENTROPY_MARGIN
        self.saturated_ = bool(estimate.is_saturated and is_below_entropy)
        headroom = max(0.0, bound.plug_in - self.mi_)
        self.underfitting_ = float(min(estimate.underfitting, headroom))
        return self

    def _warn_if_saturated(self) -> Self:
        name = type(self).__name__
        tolerance = max(_MAX_UNDERFITTING, _MAX_UNDERFITTING_FRACTION * self.mi_)
        if self.saturated_:
            warn_saturated(self.mi_, name)
        elif self.underfitting_ > tolerance:
            warn_caller(
                f"{name}'s estimate of {self.mi_:.3g} nats is still rising with the "
                f"row count; the true MI may be {self.underfitting_:.2g} nats higher.",
                SaturationWarning,
            )
        return self

    def _score_input(
        self, X: UserInput, y: UserInput, Y: UserInput, sample_weight: UserInput = None
    ) -> float:
        check_is_fitted(self, "mi_")
        if X is None and y is None and Y is None:
            return self.mi_
        target = choose_target(self, y, Y)
        sample = self._prepare_sample(
            X, target, reset=False, sample_weight=sample_weight
        )
        if not sample.n_rows:
            raise ValueError("No row is left to score: each has a missing value.")
        return self._score_sample(sample)

    def _score_sample(self, sample: Sample) -> float:
        """Score rows that have the fitted encodings. Seen rows count as ``raw_mi_``."""
        if sample.y.is_constant():
            warn_caller(
                "The scored target is constant, so its MI is 0. If the rows are "
                "sorted by target, shuffle the folds: cv=KFold(shuffle=True)."
            )
            return 0.0
        is_seen = self._seen_rows.find_rows(sample.hash_at_both_precisions())
        if self._is_constant or is_seen.all():
            return self.raw_mi_
        limit = self._entropy_bound.compute_upper_limit(z_score=3)
        held_out = min(self._score(sample.select_rows(~is_seen)), limit)
        seen_fraction = np.average(is_seen, weights=sample.weight)
        return float(held_out + seen_fraction * (self.raw_mi_ - held_out))

    @override
    def _upgrade_from_version_1(self, state: PickledState) -> None:
        if "mi_" in state:
            state["_entropy_bound"] = EntropyBound()
            state["effective_sample_size_"] = np.nan
            state["underfitting_"] = 0.0
        if "_codings" in state:
            variables = state.pop("_codings")
            state["_encodings"] = tuple(
                list(map(_upgrade_encoding, s)) for s in variables
            )
        if "_sample_hash" in state:
            hashes, sample_hash = state["_seen_rows"], state.pop("_sample_hash")
            state["_seen_rows"] = SeenRows(
                hashes, len(hashes), frozenset({sample_hash} - {None})
            )
            state["_is_constant"] = state.pop("_constant")


def _upgrade_encoding(coding: UserInput) -> ColumnEncoding:
    """Convert version 1's list of labels, origin or None."""
    if isinstance(coding, list):
        return ColumnEncoding(categories=coding).hash_categories()
    return ColumnEncoding(coding)


def choose_target(
    estimator: BaseEstimator, y: UserInput, Y: UserInput = None
) -> UserInput:
    if y is not None and Y is not None:
        raise ValueError("Pass the target as y or as Y, not both.")
    if y is None and Y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y "
            "is None."
        )
    return Y if y is None else y


def check_estimator(estimator: BaseMI, sample_weight: UserInput = None) -> BaseMI:
    """Check that a caller's estimator has valid parameters and takes the weights."""
    estimator._check_parameters()
    if sample_weight is not None and not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(
            f"{type(estimator).__name__} does not take sample_weight; EDGE does."
        )
    return estimator
