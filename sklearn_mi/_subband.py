"""The sum of the MI of disjoint bands, for spectra too wide to estimate at once."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, partial
from numbers import Integral
from operator import call, methodcaller
from typing import ClassVar, Self, override

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils.metaestimators import available_if
from threadpoolctl import ThreadpoolController

from ._base import BaseMI, Estimate, check_estimator, choose_target, clone_with_seed
from ._callbacks import create_task, delegate_task, report_fit
from ._data.sample import InputPolicy, Sample, check_row_count
from ._data.table import Table
from ._edge.estimator import EDGE
from ._parallel import map_jobs
from ._stats.seeds import resolve_seed
from ._typing import (
    Array,
    RandomSeed,
    UserInput,
)
from ._validation import POSITIVE_INTEGER

type Band = tuple[Array, Array]


@dataclass(repr=False, eq=False)
class SubbandMI(MetaEstimatorMixin, BaseMI):  # type: ignore[misc]
    """The sum, over disjoint bands of columns, of the MI between X's band and Y's.

    The sum is the MI of X and Y only when the bands are independent of each other.
    What several bands share, such as a frame's loudness, is counted once in each, and
    what a band of X says about another band of Y is missed.

    Parameters
    ----------
    estimator : estimator, optional
        Any estimator of this package, fitted on each band. By default, :class:`EDGE`.
    bands : int or list, optional
        A number cuts each variable into that many runs of adjacent columns, or into as
        many as the narrower one has columns, which is the default. A list gives each
        band as a slice, indices, a mask or names of X's columns; Y's band is in the
        same positions. Columns in no band are ignored.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns of X to treat as categories.
    missing : {"category", "drop"}, default="category"
        Keep a missing value in X as a value of its own, or use complete rows only.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`.
    block_size : int, optional
        Rows this far apart are independent. By default it is estimated; 1 ignores the
        order of the rows. See :doc:`/time-series`.
    n_jobs : int, optional
        Bands to fit at once, each on one thread. It does not change the result.
    random_state : int, RandomState or Generator, optional
        Seeds the bands, if ``estimator`` has no seed of its own.

    Attributes
    ----------
    mi_, raw_mi_ : float
        The sum of the unclipped estimates, in nats, with and without a floor at 0.
    stderr_ : float
        Its standard error, if the bands are independent.
    saturated_ : bool
        Whether any band's estimate is about the most that it can be.
    effective_sample_size_ : float
        The number of independent rows that the data is worth.
    band_mi_, band_stderr_ : ndarray of shape (n_bands,)
        Each band's unclipped estimate, and its standard error.
    bands_ : list of (ndarray, ndarray)
        Each band's positions in X and in Y.
    estimators_ : list of estimators
        Each band's fitted clone of ``estimator``.

    Examples
    --------
    >>> from sklearn_mi import KSG, SubbandMI
    >>> from sklearn_mi.datasets import make_power_spectra
    >>> X, Y, truth = make_power_spectra(2000, n_bins=20, mi=12, random_state=0)
    >>> estimator = SubbandMI(KSG(), bands=20).fit(X, Y)
    >>> round(estimator.mi_), estimator.band_mi_.shape
    (12, (20,))
    """

    estimator: BaseMI | None = None
    bands: UserInput = None
    _: KW_ONLY
    n_jobs: int | None = None
    random_state: RandomSeed = None

    _parameter_constraints: ClassVar = {
        "estimator": [BaseMI, None],
        "bands": [POSITIVE_INTEGER, "array-like", None],
    }

    @override
    def _get_input_policy(self) -> InputPolicy:
        # The estimator's own missing="drop" applies to each band.
        return replace(super()._get_input_policy(), missing=self.missing)

    @override
    def _fit_sample(self, sample: Sample) -> Self:
        self._start_bands(sample)
        return self._fit_bands(sample, "_fit_sample")

    @available_if(lambda self: hasattr(self.estimator, "partial_fit"))  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: UserInput, y: UserInput = None, *, Y: UserInput = None
    ) -> Self:
        """Pass each band of these rows to its estimator's ``partial_fit``.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            The next rows.
        y : array-like of shape (n_samples, n_targets)
            The other variable.
        Y : array-like, optional
            Another name for ``y``.

        Returns
        -------
        self
            With the sum of the running estimates in ``mi_``.
        """
        is_first = not hasattr(self, "mi_")
        sample = self._prepare_sample(
            X, choose_target(self, y, Y), reset=is_first, mode="batch"
        )
        return self._partial_fit_sample(sample, is_first)._warn_if_saturated()

    def _partial_fit_sample(self, sample: Sample, is_first: bool) -> Self:
        if is_first:
            self._start_bands(sample)
        return self._fit_bands(sample, "_partial_fit_sample", is_first)

    @override
    def _score_sample(self, sample: Sample) -> float:
        pairs = zip(self.estimators_, self._split_bands(sample), strict=True)
        return sum(model._score_sample(band) for model, band in pairs)

    def _start_bands(self, sample: Sample) -> None:
        """Resolve ``bands``, and make an unfitted estimator for each."""
        estimator = check_estimator(self.estimator or EDGE())
        if not isinstance(estimator.discrete_features, str):
            raise ValueError(
                "Set discrete_features on SubbandMI, not on its estimator."
            )
        self._store_columns(sample)
        self.bands_ = _resolve_bands(self.bands, sample.x, sample.y)
        if self.random_state is not None:
            estimator = clone_with_seed(estimator, resolve_seed(self.random_state))
        self.estimators_: list[BaseMI] = [clone(estimator) for _ in self.bands_]
        for index, model in enumerate(self.estimators_):
            model._checkpoint_prefix = f"{self._checkpoint_prefix}band{index}_"

    def _split_bands(self, sample: Sample) -> Iterator[Sample]:
        drops_missing = self.estimators_[0]._get_input_policy().missing == "drop"
        for in_x, in_y in self.bands_:
            x, y = sample.x.select_columns(in_x), sample.y.select_columns(in_y)
            band = replace(sample, x=x, y=y)
            if drops_missing:
                check_row_count(band := band.drop_incomplete_rows(x))
            yield band

    def _fit_bands(self, sample: Sample, method: str, *arguments: bool) -> Self:
        """Call ``method(band, *arguments)`` of each band's estimator, and sum."""
        is_neural = self.estimators_[0].__sklearn_tags__().trains_networks
        # A worker process gets a clone, without the other bands' results.
        owner = clone(self) if is_neural else self
        fits = (methodcaller(method, b, *arguments) for b in self._split_bands(sample))
        with report_fit(self), _find_blas_libraries().limit(limits=1):
            jobs = (
                partial(delegate_task, create_task(self, "band"), owner, model, fit)
                for model, fit in zip(self.estimators_, fits, strict=True)
            )
            results = map_jobs(call, jobs, self.n_jobs, holds_gil=is_neural)
        self.estimators_ = [model for model, _ in results]
        self.band_mi_ = np.array([band.raw_mi_ for band in self.estimators_])
        self.band_stderr_ = np.array([band.stderr_ for band in self.estimators_])
        self.effective_sample_size_ = min(
            band.effective_sample_size_ for band in self.estimators_
        )
        is_saturated = any(band.saturated_ for band in self.estimators_)
        stderr = float(np.linalg.norm(self.band_stderr_))
        underfitting = sum(band.underfitting_ for band in self.estimators_)
        total = Estimate(self.band_mi_.sum(), stderr, is_saturated, underfitting)
        return self._store_estimate(total)


@cache
def _find_blas_libraries() -> ThreadpoolController:
    """Search the loaded libraries once, which takes longer than the fit of a band."""
    return ThreadpoolController().select(user_api="blas")


def _resolve_bands(bands: UserInput, x: Table, y: Table) -> list[Band]:
    if bands is None or isinstance(bands, Integral):
        count = min(x.n_columns, y.n_columns, int(bands or x.n_columns))
        runs = (
            np.array_split(np.arange(variable.n_columns), count) for variable in (x, y)
        )
        return list(zip(*runs, strict=True))
    if x.n_columns != y.n_columns:
        raise ValueError(
            "A list of bands needs the same columns in both variables, but X has "
            f"{x.n_columns} and Y has {y.n_columns}. Give a number of bands."
        )
    positions = [_resolve_band(band, x) for band in bands]
    if not positions:
        raise ValueError("bands is empty.")
    repeated = np.flatnonzero(np.bincount(np.concatenate(positions)) > 1).tolist()
    if repeated:
        name = x.format_column_name(repeated[0], "X")
        raise ValueError(f"The bands must be disjoint, but {name} is in two.")
    return [(band, band) for band in positions]


def _resolve_band(band: UserInput, x: Table) -> Array:
    index = band
    if not isinstance(band, slice):
        if np.ndim(band) != 1:
            raise ValueError(
                "Each band must be a slice or a list of columns, as in "
                f"bands=[slice(0, 2), [2, 3]]; got {band!r}."
            )
        indices = {name: j for j, name in enumerate(x.names or [])}
        index = [indices.get(c, c) if isinstance(c, str) else c for c in band]
    try:
        positions = np.arange(x.n_columns)[index]
    except (IndexError, TypeError) as error:
        raise ValueError(
            f"The band {band!r} does not fit the {x.n_columns} columns of X."
        ) from error
    if not len(positions):
        raise ValueError(f"The band {band!r} has no columns.")
    return positions
