"""The KSG estimator."""

import math
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, override

import numpy as np
from scipy.special import zeta

from .._base import BaseMI, ColumnScorer, Estimate
from .._data.discreteness import count_continuous_columns
from .._data.sample import Sample
from .._migrations import PickledState
from .._stats.hashing import encode_rows
from .._stats.saturation import compute_rank_ceiling, is_near_ceiling
from .._stats.sparse_tables import count_cells, estimate_table_bias
from .._typing import Array
from .._validation import POSITIVE_INTEGER
from .columns import compute_column_terms, score_columns
from .config import CONFIG
from .coordinates import fit_space
from .migration import convert_spaces
from .neighbors import compute_neighbor_terms, compute_pair_terms


@dataclass(kw_only=True, repr=False, eq=False)
class KSG(BaseMI):
    """Mutual information from the distances to nearest neighbors.

    This is the first estimator of Kraskov, Stögbauer and Grassberger (2004), with
    Ross's form for labels. Ties and point masses are counted as they are, without
    noise. It is accurate up to about three columns per variable. Beyond that it
    underestimates, and its time nears the square of the number of rows.

    Parameters
    ----------
    n_neighbors : int, default=3
        More neighbors give less noise, and more bias on sharp dependence.
    rank : bool, default=True
        Replace each ordinal column by its ranks. If False, only standardize it.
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
        Its sampling error, widened by an allowance for the bias of wide balls.
    saturated_ : bool
        Whether one variable determines the other as finely as the rows can show.
    effective_sample_size_ : float
        The number of independent rows that the data is worth.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Notes
    -----
    Duplicate rows count once. The fitted estimator keeps the ranks of its rows, among
    which ``score`` finds the neighbors of new ones.

    Examples
    --------
    >>> from sklearn_mi import KSG
    >>> from sklearn_mi.datasets import make_sine
    >>> X, y, truth = make_sine(5000, noise=0.5, random_state=0)
    >>> low, high = KSG().fit(X, y).confidence_interval()
    >>> low < truth < high
    True
    """

    n_neighbors: int = 3
    rank: bool = True

    _parameter_constraints: ClassVar = {"n_neighbors": [POSITIVE_INTEGER]}

    @override
    def _upgrade_from_version_1(self, state: PickledState) -> None:
        super()._upgrade_from_version_1(state)
        if "_axes" in state:
            state["_state"] = convert_spaces(state)

    @override
    def _make_column_scorer(self, sample: Sample) -> ColumnScorer:
        if sample.y.n_columns > 1 or not self.rank:
            return super()._make_column_scorer(sample)
        return partial(score_columns, sample, self.n_neighbors)

    @override
    def _fit(self, sample: Sample) -> Estimate:
        x, y, k = sample.x, sample.y, self.n_neighbors
        # Single columns need no coordinates, unless they are standardized.
        is_pair = x.n_columns == y.n_columns == 1
        is_pair = is_pair and (self.rank or (x.is_nominal[0] and y.is_nominal[0]))
        if sample.keeps_state or not is_pair:
            self._state = fit_space(x, self.rank), fit_space(y, self.rank)
        if is_pair and not (x.is_nominal[0] or y.is_nominal[0]):
            terms = compute_pair_terms(x.levels, y.levels, k)
        elif is_pair:
            terms = compute_column_terms(x, y, k)[0]
        else:
            terms = compute_neighbor_terms(
                self._state[0].points, self._state[1].points, k
            )
        value = float(terms.sum()) / len(terms)
        # A ball of k rows in d columns spans (k / n) ** (1 / d) of each.
        narrow, wide = sorted([x.n_columns, y.n_columns])
        ceiling = compute_rank_ceiling(sample.n_rows / k, narrow / wide)
        margin = (1 - CONFIG.saturation_fraction) * ceiling
        is_continuous = sample.entropy_bound.plug_in == np.inf
        is_saturated = is_continuous and is_near_ceiling(value, ceiling, margin)
        return Estimate(value, _estimate_stderr(terms, value, sample, k), is_saturated)

    @override
    def _score(self, sample: Sample) -> float:
        x, y = self._state
        points = x.axes.compute_points(sample.x), y.axes.compute_points(sample.y)
        queries = np.hstack(points)
        terms = compute_neighbor_terms(x.points, y.points, self.n_neighbors, queries)
        return float(terms.mean())


def _estimate_stderr(terms: Array, value: float, sample: Sample, k: int) -> float:
    """Return the standard error of ``value``, the mean of ``terms``, with its bias."""
    n, deviations = sample.n_rows, terms - value
    variance = float(deviations.dot(deviations)) / n
    dimension = sum(map(count_continuous_columns, (sample.x, sample.y)))
    if dimension:
        # Nearby rows have neighbors in common, and so their counting noise.
        variance += min(float(zeta(2, k)), variance)
        # Curvature gives a bias of a ball's squared width. On a plane, edges give more.
        volume = min(1, k / n)
        boundary_bias = CONFIG.boundary_bias * math.sqrt(volume)
        bias = value * max(volume ** (2 / dimension), boundary_bias)
    else:
        cells = count_cells(encode_rows(sample.x.values), encode_rows(sample.y.values))
        bias = estimate_table_bias(*cells, value)
    return math.sqrt(variance / n + bias**2)
