"""The GaussianCopula estimator."""

from dataclasses import dataclass
from typing import override

from .._base import BaseMI, Estimate
from .._data.sample import Sample
from .._migrations import PickledState
from .components import fit_copula
from .migration import convert_state


@dataclass(kw_only=True, repr=False, eq=False)
class GaussianCopula(BaseMI):
    """Mutual information of normal scores, as if they were jointly Gaussian.

    This is a closed form in three log-determinants, each corrected for its bias, so
    independent data gives 0 at any width. It is fast and has a low variance with many
    columns, but detects only monotone dependence and shifts of the mean between labels:
    on other distributions it underestimates. Where the data contradicts the model, as
    with shared clusters or redundant columns, the value is lowered to what the rows
    support. See :doc:`/choosing`.

    Parameters
    ----------
    rank : bool, default=True
        Replace each ordinal column by its normal scores. If False, this is the MI of
        a Gaussian with the data's covariance, as in canonical correlation analysis,
        and the model is not checked.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns of X to treat as labels. Strings, booleans and ``category``
        columns always are.
    missing : {"category", "drop"}, default="category"
        Whether a missing value in X is a value of its own, or its row is left out.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`.
    block_size : int, optional
        Rows this far apart are independent. By default it is estimated; 1 ignores the
        order of the rows. See :doc:`/time-series`.

    Attributes
    ----------
    mi_ : float
        The estimate in nats, never negative.
    raw_mi_ : float
        The estimate before clipping at zero.
    stderr_ : float
        Its sampling error. What the model cannot detect is not included.
    saturated_ : bool
        Whether a correlation is too near 1 to measure, or there were so many columns
        that only their leading ``n_samples / 2`` principal components were used, or
        the model failed its check and the bound that replaces it is near its limit.
    effective_sample_size_ : float
        The number of independent rows that the data is worth.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Notes
    -----
    A column with two values, or a single column with few, is treated as labels. Each
    frequent pattern of missing values gets its own covariance. Duplicates count once.

    Examples
    --------
    >>> from sklearn_mi import GaussianCopula
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, Y, truth = make_gaussian(n_features=16, correlation=0.5, random_state=0)
    >>> print(f"{GaussianCopula().fit(X, Y).mi_:.1f} {truth:.1f}")
    2.3 2.3
    """

    rank: bool = True

    @override
    def _upgrade_from_version_1(self, state: PickledState) -> None:
        super()._upgrade_from_version_1(state)
        if "_parts" in state:
            state["_state"] = convert_state(state)

    @override
    def _fit(self, sample: Sample) -> Estimate:
        self._state, estimate = fit_copula(sample, self.rank)
        return estimate

    @override
    def _score(self, sample: Sample) -> float:
        return self._state.score_sample(sample)
