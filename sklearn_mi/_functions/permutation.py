"""The permutation test of unconditional independence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import chdtrc

from .._base import BaseMI, fit_clone
from .._data.sample import Sample
from .._histogram.binning import BinnedFeature, SortedColumns
from .._histogram.contingency import combine_codes, compute_dependence_pvalue
from .._histogram.contrasts import compute_chi_squares, compute_haar_contrasts
from .._parallel import map_jobs
from .._serial.dependence import measure_dependence, measure_design_effect
from .._serial.thinning import select_independent_rows
from .._stats.ranks import BLOCK_CELLS, split_into_blocks
from .._typing import Array

# From (k, n_rows) orders of y and a design effect, to k statistics.
type Statistic = Callable[[Array, float], Array]
_MAX_JOINT_BITS = 6


@dataclass(frozen=True)
class PermutationTest:
    """Ranks the data among permutations of Y: by histograms, or by ``estimator``."""

    n_permutations: int
    rng: np.random.Generator
    estimator: BaseMI | None = None
    n_jobs: int | None = None

    def permute_rows(self, sample: Sample) -> float:
        """Return the p-value from shuffles, with an allowance for dependent rows.

        Shuffled rows are independent, so the statistic of the data is first divided by
        its design effect. An estimator is tested on rows that are far enough apart.
        """
        if self.estimator is not None:
            return self.permute_blocks(select_independent_rows(sample), 1)
        dependence = measure_dependence(sample).combine_columns()
        pvalue = self.permute_blocks(sample, 1, dependence.design_effects.item())
        combined: float = dependence.combine_pvalues(np.array([pvalue])).item()
        return max(combined, 1 / (self.n_permutations + 1))

    def permute_default_blocks(self, sample: Sample) -> float:
        """Shuffle blocks of sqrt(n) rows, which may break longer runs and seasons.

        Dependent rows therefore get no lower p-value than from ``permute_rows``.
        """
        pvalue = self.permute_blocks(sample, int(np.sqrt(sample.n_rows)))
        if measure_design_effect(sample) == 1:
            return pvalue
        return max(pvalue, self.permute_rows(sample))

    def permute_blocks(
        self, sample: Sample, block_size: int | None, design_effect: float = 1.0
    ) -> float:
        """Return the p-value from shuffles of blocks of rows, or from rotations."""
        # A weight belongs to a pair of x and y, which a permutation separates.
        sample = replace(sample, weight=None, squared_weight=None, groups=None)
        compute_statistics = (
            partial(_refit_estimator, sample.set_block_size(1), self.estimator)
            if self.estimator
            else _make_histogram_statistic(sample)
        )
        seed, row_count = int(self.rng.integers(2**31)), sample.n_rows

        def score_permutations(block: slice) -> Array:
            rng, count = (
                np.random.default_rng([seed, block.start]),
                block.stop - block.start,
            )
            orders = _generate_permutations(count, row_count, block_size, rng)
            return compute_statistics(orders, 1.0)

        (observed,) = compute_statistics(np.arange(row_count)[None], design_effect)
        cells = 1 if self.estimator else BLOCK_CELLS
        blocks = split_into_blocks(row_count, self.n_permutations, cells)
        permuted = np.concatenate(map_jobs(score_permutations, blocks, self.n_jobs))
        extreme_count = np.sum(permuted >= observed - 1e-9 * abs(observed))
        return float((1 + extreme_count) / (1 + self.n_permutations))


def _generate_permutations(
    count: int, row_count: int, block_size: int | None, rng: np.random.Generator
) -> Array:
    """Return (count, row_count) orders: shuffles of blocks of rows, or rotations."""
    if block_size is None:
        return (
            np.arange(row_count) - rng.integers(row_count, size=(count, 1))
        ) % row_count
    starts = rng.permuted(
        np.tile(np.arange(0, row_count, block_size), (count, 1)), axis=1
    )
    rows: Array = starts[:, :, None] + np.arange(block_size)
    return rows[rows < row_count].reshape(count, row_count)


def _refit_estimator(
    sample: Sample, estimator: BaseMI, orders: Array, _: float
) -> Array:
    permuted = (replace(sample, y=sample.y.select_rows(order)) for order in orders)
    return np.array([fit_clone(estimator, part).raw_mi_ for part in permuted])


def _make_histogram_statistic(sample: Sample) -> Statistic:
    """Return the statistic -ln p, by asymptotic tests."""
    x, y = (
        [bins.get_feature(j) for j in range(len(bins.codes))]
        for bins in (SortedColumns(t, None).coarse_bins for t in (sample.x, sample.y))
    )
    joint_x, joint_y = _combine_features(x), _combine_features(y)
    x_contrasts, y_contrasts = (
        compute_haar_contrasts(x, 3),
        compute_haar_contrasts(y, 3),
    )

    def compute_statistics(orders: Array, design_effect: float) -> Array:
        permuted = joint_y._replace(codes=joint_y.codes[0].take(orders))
        pvalues = compute_dependence_pvalue(permuted, joint_x, None, design_effect)
        if len(x) * len(y) > 1:
            by_column = [
                _test_column_pairs(
                    x_contrasts, y_contrasts.take(o, axis=2), design_effect
                )
                for o in orders
            ]
            pvalues = np.minimum(pvalues, by_column)
        return -np.log(pvalues.clip(min=1e-300))

    return compute_statistics


def _combine_features(features: list[BinnedFeature]) -> BinnedFeature:
    """Return a variable's only column, or the joint halves of its first columns."""
    joint = features[0] if len(features) == 1 else features[0].coarsen_bins(1)
    for halves in (feature.coarsen_bins(1) for feature in features[1:]):
        if joint.bits + halves.bits <= _MAX_JOINT_BITS:
            joint = combine_codes(joint, halves)
    return joint


def _test_column_pairs(x: Array, y: Array, design_effect: float) -> float:
    """Return a rough p-value for one strong pair of columns, or for many weak ones."""
    statistics = compute_chi_squares(x, y) / design_effect
    degrees = np.outer(*(variable.any(axis=2).sum(axis=1) for variable in (x, y))).clip(
        min=1
    )
    strongest = chdtrc(degrees, statistics).min() * statistics.size
    return float(min(strongest, chdtrc(degrees.sum(), statistics.sum(dtype=float))))
