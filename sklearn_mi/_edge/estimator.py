"""The public EDGE estimator."""

from dataclasses import dataclass
from numbers import Integral
from typing import ClassVar, Self, override

import numpy as np

from .._base import BaseMI, ColumnScorer, Estimate, MITags, choose_target
from .._data.sample import Sample
from .._histogram.column_scores import HistogramScorer
from .._histogram.gains import DivergenceFunction
from .._migrations import PickledState
from .._stats.entropy import EntropyBound
from .._stats.seeds import resolve_seed
from .._typing import RandomSeed, UserInput
from .._validation import POSITIVE_INTEGER, POSITIVE_REAL, Interval, StrOptions
from .kernel import fit_edge
from .migration import convert_version_1_state
from .options import EdgeOptions

# None selects the bias corrections that are specific to Shannon's MI.
_DIVERGENCES: dict[str, DivergenceFunction | None] = {
    "shannon": None,
    "chi2": lambda ratio: (ratio - 1) ** 2,
    "hellinger": lambda ratio: (np.sqrt(ratio) - 1) ** 2,
}


@dataclass(kw_only=True, repr=False, eq=False)
class EDGE(BaseMI):
    """Ensemble dependence graph estimator of mutual information.

    Rows are hashed into cells, and the counts of cells of X, of Y and of their pairs
    give a base estimate at each bandwidth. A weighted sum of those cancels their bias.
    With several columns, each half of the rows chooses the axes on which the other is
    counted. Time grows almost linearly with the rows. See :doc:`/edge`.

    Parameters
    ----------
    method : {"nested", "paper"}, default="nested"
        "nested" gives each cell its own bandwidth, fits which directions to hash,
        and fits the weights to the data. "paper" is the estimator of Noshad, Zeng and
        Hero (ICASSP 2019): flat grids, plug-in counts and fixed weights.
    g : {"shannon", "chi2", "hellinger"} or callable, default="shannon"
        The estimate is the mean, under independence, of g(density ratio): u ln u,
        (u - 1)**2 or (sqrt(u) - 1)**2. A callable must be convex with g(1) = 0, and
        work on arrays.
    min_cell_size : int, default=4
        The resolution of "nested": smaller cells are not split. It is rounded up to a
        power of 4.
    n_shifts : int, default=4
        For "nested", how many randomly shifted grids are averaged where one leaves
        a pair of axes unresolved.
    bandwidths : int or array-like, default=10
        For "paper", the cell widths, or how many to take as t N^(-1/(2d)) with t from
        0.5 to 1.5.
    order : int or None, default=2
        For "paper", the highest power of the bandwidth that the weights cancel. None
        is the paper's choice, the number of hashed dimensions, whose weights explode
        beyond three or four.
    n_projections : int, default=128
        A variable with more columns is first reduced to this many by a Gaussian
        (2-stable) random projection.
    rank : bool, default=True
        Hash ranks, in (0, 1), so that units and outliers don't matter.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns of X to treat as labels.
    missing : {"category", "drop"}, default="category"
        Whether a missing value in X is a value of its own, or its row is left out.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`.
    block_size : int, optional
        Rows this far apart are independent. By default it is estimated; 1 ignores the
        order of the rows. See :doc:`/time-series`.
    random_state : int, RandomState or Generator, optional
        Seeds shifts, splits and projections. None stands for a fixed seed.

    Attributes
    ----------
    mi_ : float
        The estimate in nats, never negative.
    raw_mi_ : float
        The estimate before clipping at 0.
    stderr_ : float
        Its standard error.
    underfitting_ : float
        The nats that rare classes may hide. It raises the interval's upper end.
    saturated_ : bool
        Whether it is about the most that this many rows can show.
    effective_sample_size_ : float
        The number of independent rows that the data is worth.
    bandwidths_ : ndarray of shape (n_bandwidths,)
        For "paper", cell widths. For "nested", the fraction of rows below which a
        cell is not split.
    base_estimates_ : ndarray of shape (n_bandwidths,)
        The estimate at each bandwidth.
    weights_ : ndarray of shape (n_bandwidths,)
        They sum to 1, and weight the base estimates into the result.
    shifts_ : list of two ndarrays
        The random shifts of X and of Y, a row for each grid. For "paper" a column's
        cell is ``floor(u / bandwidth + shift)``.

    Examples
    --------
    >>> from sklearn_mi import EDGE
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, Y, truth = make_gaussian(10_000, n_features=3, random_state=0)
    >>> print(f"{EDGE().fit(X, Y).score():.1f} {truth:.1f}")
    1.2 1.2
    """

    method: str = "nested"
    g: str | DivergenceFunction = "shannon"
    min_cell_size: int = 4
    n_shifts: int = 4
    bandwidths: UserInput = 10
    order: int | None = 2
    n_projections: int = 128
    rank: bool = True
    random_state: RandomSeed = None

    _auto_request_sample_weight: ClassVar = True
    _parameter_constraints: ClassVar = {
        "method": [StrOptions({"nested", "paper"})],
        "g": [StrOptions(set(_DIVERGENCES)), callable],
        "min_cell_size": [POSITIVE_INTEGER],
        "n_shifts": [POSITIVE_INTEGER],
        "bandwidths": [POSITIVE_REAL, "array-like"],
        "order": [Interval(Integral, 0, None, closed="left"), None],
        "n_projections": [POSITIVE_INTEGER],
    }

    @override
    def fit(
        self,
        X: UserInput,
        y: UserInput = None,
        *,
        Y: UserInput = None,
        sample_weight: UserInput = None,
        groups: UserInput = None,
    ) -> Self:
        """Estimate the mutual information between the rows of X and of Y.

        Parameters
        ----------
        X : array, data frame, sparse matrix or Dask array
            Numbers, dates, labels and missing values, one row per sample.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Numbers or labels.
        Y : array-like, optional
            Another name for ``y``.
        sample_weight : array-like of shape (n_samples,), optional
            Importance weights or counts; see :doc:`/weights`.
        groups : array-like of shape (n_samples,), optional
            Labels of rows that share a subject or recording; see :doc:`/time-series`.

        Returns
        -------
        self
            With the estimate, in nats, in ``mi_``.
        """
        target = choose_target(self, y, Y)
        sample = self._prepare_sample(
            X, target, reset=True, sample_weight=sample_weight, groups=groups
        )
        return self._fit_sample(sample)._warn_if_saturated()

    @override
    def score(
        self,
        X: UserInput = None,
        y: UserInput = None,
        *,
        Y: UserInput = None,
        sample_weight: UserInput = None,
    ) -> float:
        """Return ``mi_``, or the MI of the given pairs under the fitted counts.

        Rows that ``fit`` saw count as ``raw_mi_``, so they cannot inflate the score.

        Parameters
        ----------
        X, y, Y, sample_weight : optional
            As in ``fit``. Of rows in chunks, a subsample is scored.

        Returns
        -------
        float
            Nats. With arguments it may be negative.
        """
        return self._score_input(X, y, Y, sample_weight)

    @override
    def __sklearn_tags__(self) -> MITags:
        tags = super().__sklearn_tags__()
        tags.reads_chunks = self.method == "nested"
        tags.uses_histograms = tags.reads_chunks and bool(self.rank)
        return tags

    @override
    def _make_column_scorer(self, sample: Sample) -> ColumnScorer:
        if sample.y.n_columns > 1 or not self.__sklearn_tags__().uses_histograms:
            return super()._make_column_scorer(sample)
        return HistogramScorer(sample, self._make_options().make_histogram_options())

    @override
    def _upgrade_from_version_1(self, state: PickledState) -> None:
        super()._upgrade_from_version_1(state)
        if "_state" in state:
            state["_state"] = convert_version_1_state(state)

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        if g := self._get_divergence():
            at_zero, at_one = g(np.array([0.0, 1.0]))
            if abs(at_one) > 1e-9 or not np.isfinite(at_zero):
                raise ValueError("g must have g(1) = 0 and a finite limit at 0.")
        widths = np.asarray(self.bandwidths, dtype=float)
        is_positive = np.isfinite(widths) & (widths > 0)
        if widths.ndim > 1 or not widths.size or not is_positive.all():
            raise ValueError(f"bandwidths must be positive; got {self.bandwidths!r}.")

    def _get_divergence(self) -> DivergenceFunction | None:
        if isinstance(g := self.g, str):
            return _DIVERGENCES[g]
        # Take the limit at 0, so that the caller may write u * log(u).
        return lambda ratio: np.asarray(g(np.maximum(ratio, 1e-300)))

    def _make_options(self) -> EdgeOptions:
        seed, widths = resolve_seed(self.random_state), self.bandwidths
        is_count = isinstance(widths, Integral)
        return EdgeOptions(
            self.method,
            self._get_divergence(),
            self.min_cell_size,
            self.n_shifts,
            int(widths) if is_count else np.array(widths, float, ndmin=1),
            self.order,
            self.n_projections,
            self.rank,
            seed,
        )

    @override
    def _get_entropy_bound(self, sample: Sample) -> EntropyBound:
        is_bounded = self.g == "shannon" and self.method == "nested"
        return super()._get_entropy_bound(sample) if is_bounded else EntropyBound()

    @override
    def _fit(self, sample: Sample) -> Estimate:
        state, estimate = fit_edge(sample, self._make_options())
        if state is not None:
            self._state, ensemble = state, state.ensemble
            self.bandwidths_, self.weights_ = ensemble.bandwidths, ensemble.weights
            self.base_estimates_ = ensemble.base_estimates
            self.shifts_ = ensemble.shifts
        return estimate

    @override
    def _fit_constant(self) -> None:
        self.bandwidths_, self.weights_ = np.ones((2, 1))
        self.base_estimates_, self.shifts_ = np.zeros(1), [np.zeros((1, 0))] * 2

    @override
    def _score(self, sample: Sample) -> float:
        return self._state.score_rows(sample, self._get_divergence())
