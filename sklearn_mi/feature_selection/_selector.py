"""A selector that allows for redundancy and interactions, with a stopping rule."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral, Real
from typing import ClassVar, Self, override

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import TransformerTags
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from .._base import MITags, TableEstimator
from .._callbacks import create_task, report_fit
from .._data.column_indices import resolve_column_indices
from .._data.column_pool import MAX_POOL_SIZE
from .._data.feature_names import check_feature_names, store_feature_names
from .._data.frames import (
    convert_to_array,
    get_column_names,
    is_frame,
    select_frame_columns,
)
from .._data.sample import InputPolicy, Sample, keep_complete_rows
from .._edge.estimator import EDGE
from .._histogram.coarse_codes import CoarseCodes
from .._migrations import PickledState
from .._serial.dependence import measure_dependence
from .._typing import Array, Covariates, Task, UserInput
from .._univariate import compute_score_stderr, count_effective_rows, score_columns
from .._validation import (
    OPEN_UNIT_INTERVAL,
    POSITIVE_INTEGER,
    Interval,
    StrOptions,
    warn_caller,
)
from ._blanket_search import BlanketSearch
from ._explanation import build_explanation
from ._problem import create_problem
from ._ranking import RankingSearch
from ._search import ForwardSearch, create_coarse_codes
from ._selection import Search, Selection

# The search holds 20 bytes for each cell of its columns.
_MAX_BLANKET_CELLS = 200_000_000
_MIN_COMPLETE_FRACTION = 0.2  # of the rows, below which dropping the rest warns


@dataclass(repr=False, eq=False)
class MISelector(SelectorMixin, TableEstimator):  # type: ignore[misc]
    """Select the smallest set of columns that holds the information about the target.

    Takes raw frames, with strings, categories, dates and missing values, and gives the
    kept columns back unchanged. See :doc:`/feature-selection`.

    Parameters
    ----------
    n_features_to_select : "auto", int or float, default="auto"
        A count, a fraction of the columns, or "auto": until no column is left that adds
        significant information to the chosen ones.
    criterion : {"blanket", "cmim", "jmi", "mrmr", "ranking"}, default="blanket"
        How a candidate x is scored against the set S of chosen columns s. "blanket":
        I(x; y | S), and a chosen column that the others make redundant is removed
        again. "cmim": the least of I(x; y) and each I(x; y | s). "jmi": the mean of
        I(x; y | s). "mrmr": I(x; y) less the mean of I(x; s). "ranking": I(x; y) alone.
        Each skips a duplicate of a chosen column, such as a change of unit or a
        relabelling, unless no other column is left to reach ``n_features_to_select``.
    covariates : str, int, list of str or int, or mask, optional
        Columns of ``X`` that are always kept, and that the candidates are conditioned
        on. They come first in ``order_``, with a gain of 0, and count towards
        ``n_features_to_select``.
    alpha : float, default=0.01
        For "blanket", the expected fraction of useless columns among the chosen ones.
        Otherwise the chance of accepting any useless column. It applies to each search:
        for single columns, and for columns that matter only together.
    interactions : bool, default=True
        Look for pairs of columns that matter only together, and for columns that change
        the effect of a chosen one. Not for "ranking".
    task : {"auto", "classification", "regression"}, default="auto"
        Whether numbers in ``y`` are labels, as in :class:`MIScorer`.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns to treat as labels.
    missing : {"category", "drop"}, default="category"
        Whether a missing value is a value of its own, or its row is left out.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`.
    block_size : int, optional
        Rows this far apart are independent. By default it is estimated; 1 ignores the
        order of the rows. See :doc:`/time-series`.
    n_jobs : int, optional
        How many groups of columns to score at once.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    order_ : ndarray of shape (n_selected,)
        The chosen columns' indices, in the order of selection.
    gains_ : ndarray of shape (n_selected,)
        The criterion's value for each, given those before it, in nats. The two columns
        of a pair each get half of the pair's.
    scores_, stderr_ : ndarray of shape (n_features,)
        Each column's own MI with the target, and its approximate standard error.
    effective_sample_size_ : ndarray of shape (n_features,)
        The number of independent rows that each column is worth.
    support_ : ndarray of shape (n_features,)
        The mask of chosen columns.
    explanation_ : dict of sequences of length n_features
        A table with a row for each column of ``X``, for ``pandas.DataFrame`` or
        ``polars.DataFrame``. Its keys are:

        - "feature", "selected", "score": the name, ``support_`` and ``scores_``.
        - "gain": ``gains_`` for a chosen column, and otherwise what it would add to the
          chosen ones. It is 0 for a duplicate.
        - "pvalue": that of the column given the other chosen ones, not corrected for
          the number of columns. It is 1 for a covariate or a duplicate.
        - "redundant_with": a list of the names of the chosen columns that explain it.
          It is empty for a chosen column, and for one that is unrelated to ``y``.

        "gain" and "pvalue" are NaN for a column of a wide table that was not searched.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_mi.feature_selection import MISelector
    >>> X = np.random.default_rng(0).normal(size=(2000, 100))
    >>> y = (X[:, 3] > 0) ^ (X[:, 70] > 0)
    >>> MISelector().fit(X, y).get_support(indices=True)
    array([ 3, 70])
    """

    n_features_to_select: int | float | str = "auto"
    _: KW_ONLY
    criterion: str = "blanket"
    covariates: Covariates = None
    alpha: float = 0.01
    interactions: bool = True
    task: Task = "auto"
    n_jobs: int | None = None
    verbose: bool = False

    _auto_request_sample_weight: ClassVar = True
    _parameter_constraints: ClassVar = {
        "n_features_to_select": [
            StrOptions({"auto"}),
            POSITIVE_INTEGER,
            Interval(Real, 0, 1, closed="right"),
        ],
        "criterion": [StrOptions({"blanket", "ranking", "mrmr", "jmi", "cmim"})],
        "alpha": [OPEN_UNIT_INTERVAL],
        "interactions": ["boolean"],
    }

    def fit(
        self,
        X: UserInput,
        y: UserInput,
        sample_weight: UserInput = None,
        groups: UserInput = None,
    ) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            Numbers, dates, labels and missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Labels or numbers.
        sample_weight : array-like of shape (n_samples,), optional
            Importance weights or counts; see :doc:`/weights`.
        groups : array-like of shape (n_samples,), optional
            Labels of rows that share a subject or recording; see :doc:`/time-series`.

        Returns
        -------
        self
        """
        self._check_parameters()
        sample = self._prepare_columns(X, y, sample_weight, groups)
        if self.missing == "drop":  # columns are compared, so they must share rows
            row_count, sample = sample.n_rows, keep_complete_rows(sample, sample.x)
            if sample.n_rows < _MIN_COMPLETE_FRACTION * row_count:
                warn_caller(
                    f"missing='drop' leaves the {sample.n_rows:,} of {row_count:,} "
                    "rows that are complete in every column. missing='category' uses "
                    "them all."
                )
        store_feature_names(self, sample)
        self._fitted_on_frame = get_column_names(X) is not None
        column_count = sample.x.n_columns
        covariates = resolve_column_indices(
            self.covariates, sample.x.names, column_count, "covariates"
        )
        requested_count = self._count_requested_columns(column_count)
        if requested_count is not None and requested_count < len(covariates):
            raise ValueError(
                f"n_features_to_select={self.n_features_to_select} selects "
                f"{requested_count} column(s), fewer than the {len(covariates)} "
                "covariates, which count towards it."
            )
        with report_fit(self):
            dependence = measure_dependence(sample)
            is_forward = self.criterion not in ("blanket", "ranking")
            is_plain = bool(requested_count) and not self.interactions
            codes = create_coarse_codes(sample, is_plain) if is_forward else None
            self.scores_ = score_columns(sample, EDGE(), self.n_jobs, dependence, codes)
            row_counts = count_effective_rows(sample, dependence)
            self.effective_sample_size_ = row_counts
            self.stderr_ = compute_score_stderr(self.scores_, row_counts)
            search, pool = self._create_search(
                sample, codes, covariates, requested_count
            )
            self._run_search(search, len(covariates), requested_count)
            self._store_selection(search.get_selection(), pool)
        return self

    @override
    def _get_input_policy(self) -> InputPolicy:
        return replace(super()._get_input_policy(), task=self.task)

    def _count_requested_columns(self, n_columns: int) -> int | None:
        """Return ``n_features_to_select`` as a count, or None for "auto"."""
        requested = self.n_features_to_select
        if isinstance(requested, str):
            return None
        if not isinstance(requested, Integral):
            return max(1, int(requested * n_columns + 1e-9))
        if requested > n_columns:
            warn_caller(
                f"n_features_to_select={requested} is more than the {n_columns} "
                "columns, so all are kept."
            )
        return min(int(requested), n_columns)

    def _create_search(
        self,
        sample: Sample,
        codes: CoarseCodes | None,
        covariates: list[int],
        requested_count: int | None,
    ) -> tuple[Search, Array]:
        """Return the search for ``criterion``, and the indices of its columns in X."""
        is_blanket, max_pool_size = self.criterion == "blanket", MAX_POOL_SIZE
        if is_blanket:
            max_pool_size = max(_MAX_BLANKET_CELLS // sample.n_rows, 1)
        elif codes is None and requested_count is None:
            max_pool_size = sample.x.n_columns
        problem, pool = create_problem(
            sample,
            self.scores_,
            self.effective_sample_size_,
            covariates=covariates,
            requested_count=requested_count,
            max_pool_size=max_pool_size,
            alpha=self.alpha,
            n_jobs=self.n_jobs,
            runs_tests=not is_blanket,
        )
        if is_blanket:
            return BlanketSearch(problem, self.interactions), pool
        if codes is None:
            return RankingSearch(problem), pool
        search = ForwardSearch(problem, codes, pool, self.criterion, self.interactions)
        return search, pool

    def _run_search(
        self, search: Search, initial_count: int, requested_count: int | None
    ) -> None:
        """Report each step to the progress bar and the callbacks, which may stop it."""
        with tqdm(
            total=requested_count,
            initial=initial_count,
            disable=not self.verbose,
            unit="column",
        ) as progress:
            for selected_count in search.generate_steps():
                task = create_task(self, "step").call_on_fit_task_begin(estimator=self)
                progress.update(selected_count - progress.n)
                if task.call_on_fit_task_end(estimator=self):
                    break

    def _store_selection(self, selection: Selection, pool: Array) -> None:
        """Set the fitted attributes from a search over the columns at ``pool``."""
        self.order_ = pool[selection.order]
        self.gains_ = selection.gains[selection.order]
        names = getattr(self, "feature_names_in_", None)
        self.explanation_ = build_explanation(names, self.scores_, selection, pool)
        self.support_ = self.explanation_["selected"].copy()

    @override
    def _upgrade_from_version_1(self, state: PickledState) -> None:
        if "order_" in state:
            pool, count = state["order_"], len(state["order_"])
            selection = Selection(
                list(range(count)),
                state["gains_"],
                np.full(count, np.nan),
                [()] * count,
            )
            state["explanation_"] = build_explanation(
                state.get("feature_names_in_"), state["scores_"], selection, pool
            )

    def transform(self, X: UserInput) -> UserInput:
        """Keep the chosen columns, in their order in X. A frame stays a frame.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            The columns given to ``fit``.

        Returns
        -------
        array, data frame or sparse matrix of shape (n_samples, n_selected)
        """
        check_is_fitted(self)
        if not (get_column_names(X) and self._fitted_on_frame):
            return super().transform(X if is_frame(X) else convert_to_array(X))
        check_feature_names(self, X)
        if not self.support_.any():
            warn_caller("No features were selected: none was significant.")
        return select_frame_columns(X, self.get_support(indices=True))

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    @override
    def __sklearn_tags__(self) -> MITags:
        tags = TableEstimator.__sklearn_tags__(self)
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags
