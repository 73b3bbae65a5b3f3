"""The score and the p-value of each column against a target, on its own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from ._base import BaseMI, ColumnScorer, RefitScorer, warn_saturated
from ._data.column_kinds import NominalColumnFinder
from ._data.column_pool import find_informative_columns
from ._data.sample import Sample
from ._data.table import Table
from ._edge.chunked import count_columns
from ._histogram.binning import SortedColumns
from ._histogram.coarse_codes import CoarseCodes
from ._histogram.column_scores import HistogramScorer
from ._histogram.contingency import compute_dependence_pvalue
from ._histogram.floors import compute_pvalue_floor
from ._histogram.packed import PackedColumns, find_key_ranges
from ._histogram.sparse import MAX_DENSITY, count_table_cells
from ._parallel import map_jobs, split_for_jobs
from ._serial.dependence import RowDependence, measure_dependence
from ._serial.thinning import estimate_thinned
from ._stats.hashing import encode_rows
from ._stats.ranks import BLOCK_CELLS, convert_to_slice
from ._stats.saturation import compute_rank_ceiling, is_near_ceiling
from ._typing import Array

# Larger than the cache, since each block costs many small calls, which hold the GIL.
_SORTED_BLOCK_CELLS = 1 << 21
_SATURATION_MARGIN = 2.0  # nats below ln n


def score_columns(
    sample: Sample,
    estimator: BaseMI,
    n_jobs: int | None = None,
    dependence: RowDependence | None = None,
    coarse_codes: CoarseCodes | None = None,
) -> Array:
    """Return the MI of each column with all of ``sample.y``, never negative.

    ``dependence`` is ``measure_dependence(sample)``, if the caller has it already.
    ``coarse_codes`` receives the bins of the columns that are sorted on the way.
    """
    if sample.y.n_columns > 1 and estimator.__sklearn_tags__().uses_histograms:
        return _score_several_targets(sample, estimator, n_jobs)
    mapper = ColumnMapper(
        sample, estimator._make_column_scorer, coarse_codes=coarse_codes
    )
    scores = mapper.score_columns(None, n_jobs, dependence).clip(min=0)
    flag_saturation(scores, sample)
    scorer = sample.chunks and estimator._make_column_scorer(sample)
    if isinstance(scorer, HistogramScorer):
        counted = count_columns(sample, scores, scorer.options).clip(min=0)
        dependence = dependence or measure_dependence(sample, runs_tests=False)
        return np.where(dependence.design_effects > 1, scores, counted)
    return scores


def raise_significant_scores(scores: Array, pvalues: Array, sample: Sample) -> Array:
    """Return ``scores``, raised to the floor that each p-value below 0.05 implies.

    Histogram scores already have the floor of the one test that costs them no time. The
    floor counts dependent rows as independent, which can only lower it.
    """
    floor = compute_pvalue_floor(pvalues, sample.count_effective_rows())
    return np.asarray(np.maximum(scores, floor))


def compute_column_pvalues(sample: Sample, n_jobs: int | None = None) -> Array:
    """Return each column's p-value for independence, with Bonferroni over targets."""
    parts = [ColumnMapper(s, _make_pvalue_scorer, 1.0) for s in split_targets(sample)]
    pvalues: Array = np.array([part.map_columns(n_jobs=n_jobs) for part in parts])
    return np.asarray(len(parts) * pvalues.min(axis=0)).clip(max=1)


def compute_saturation_threshold(row_count: int) -> float:
    """Return the score up to which ``flag_saturation`` never warns."""
    return compute_rank_ceiling(row_count) - _SATURATION_MARGIN


def flag_saturation(scores: Array, sample: Sample) -> None:
    """Warn if a continuous column determines the target as finely as ranks can show."""
    ceiling = compute_rank_ceiling(sample.n_rows)
    threshold = compute_saturation_threshold(sample.n_rows)
    for j in np.flatnonzero(scores > threshold).tolist():
        pair = replace(sample, x=sample.x.select_columns([j]).to_dense())
        is_high = is_near_ceiling(scores[j], ceiling, _SATURATION_MARGIN)
        if is_high and np.isinf(pair.entropy_bound.plug_in):
            return warn_saturated(scores[j], sample.x.format_column_name(j, "X"))


def count_effective_rows(
    sample: Sample, dependence: RowDependence | None = None
) -> Array:
    """Return the number of independent rows that each column is worth, with Y."""
    dependence = dependence or measure_dependence(sample, runs_tests=False)
    return sample.count_effective_rows() / dependence.design_effects


def compute_score_stderr(scores: Array, row_count: Array | int) -> Array:
    """Return the standard error of such scores for Gaussian pairs, with a floor."""
    return np.asarray(np.sqrt(-np.expm1(-2 * scores) / row_count + 4 / row_count**2))


def split_targets(sample: Sample) -> Iterator[Sample]:
    """Yield the sample with each target alone, then with the joint bin of several."""
    y = sample.y
    for j in range(y.n_columns):
        yield replace(sample, y=y.select_columns([j]))
    if y.n_columns > 1:
        bins = SortedColumns(y, None).coarse_bins
        halves = [bins.get_feature(j).coarsen_bins(1).codes for j in range(y.n_columns)]
        joint = encode_rows(np.vstack(halves).T)[:, None].astype(float)
        yield replace(sample, y=Table.from_array(joint, True))


@dataclass(frozen=True)
class ColumnMapper:
    """Applies a scorer to blocks of columns, each on the rows that count for it.

    ``default`` is the result without variation. ``sorted_columns`` holds the whole
    table, if the caller has sorted it already.
    """

    sample: Sample
    make_scorer: Callable[[Sample], ColumnScorer]
    default: float = 0.0
    sorted_columns: SortedColumns | None = None
    coarse_codes: CoarseCodes | None = None

    def score_columns(
        self,
        indices: Array | None = None,
        n_jobs: int | None = None,
        dependence: RowDependence | None = None,
    ) -> Array:
        """Return ``map_columns`` of a scorer of MI, with dependent rows thinned.

        ``dependence`` is that of the columns ``indices``, if it has been measured.
        """
        indices = np.arange(self.sample.x.n_columns) if indices is None else indices
        scorer = self.make_scorer(self.sample)
        if isinstance(scorer, RefitScorer):  # each fit allows for dependent rows
            return self.map_columns(indices, n_jobs, scorer)
        dependence = dependence or measure_dependence(self.sample, indices)
        scores, is_dependent = np.empty(len(indices)), dependence.design_effects > 1
        scores[~is_dependent] = self.map_columns(indices[~is_dependent], n_jobs, scorer)

        def estimate_rows(part: Sample, is_active: Array, _: bool) -> Array:
            mapper = ColumnMapper(part, self.make_scorer)
            return mapper.map_columns(indices[is_dependent][is_active], n_jobs)

        if is_dependent.any():
            dependence = dependence.select_columns(is_dependent)
            thinned = estimate_thinned(self.sample, dependence, estimate_rows)
            scores[is_dependent] = thinned.value
        return scores

    def map_columns(
        self,
        indices: Array | None = None,
        n_jobs: int | None = None,
        scorer: ColumnScorer | None = None,
    ) -> Array:
        """Return a result for each of the ascending ``indices``, by default all."""
        sample, x = self.sample, self.sample.x
        indices = dense = np.arange(x.n_columns) if indices is None else indices
        result = np.full(x.n_columns, self.default)
        if sample.n_rows < 2 or sample.y.is_constant():
            return result[indices]
        scorer = scorer or self.make_scorer(sample)
        if isinstance(scorer, HistogramScorer) and not scorer.options.g:
            if sparse.issparse(x.values):
                dense = self._map_sparse(scorer, indices, result)
            elif self.sorted_columns is None:
                dense = self._map_packed(scorer, indices, result, n_jobs)
        # A fit can take long, and a running job cannot be interrupted.
        cells = 1 if isinstance(scorer, RefitScorer) else _SORTED_BLOCK_CELLS
        blocks = split_for_jobs(dense, cells // sample.n_rows, n_jobs)
        map_block = partial(self._map_block, scorer, NominalColumnFinder(sample.y))
        values = map_jobs(map_block, blocks, n_jobs)
        result[dense] = np.concatenate([[], *values])
        return result[indices]

    def _map_block(
        self, scorer: ColumnScorer, finder: NominalColumnFinder, indices: Array
    ) -> Array:
        sample, columns, local = self.sample, self.sorted_columns, indices
        if columns is None:
            table = sample.x.select_columns(convert_to_slice(indices))
            columns = SortedColumns(table.to_dense(), sample.weight)
            local = np.arange(len(indices))
        result = np.empty(len(indices))
        is_incomplete = columns.has_missing(local) & (sample.policy.missing == "drop")
        for k in np.flatnonzero(is_incomplete).tolist():
            part = replace(sample, x=columns.table.select_columns(local[[k]]))
            part = part.drop_incomplete_rows(part.x)
            (result[k],) = ColumnMapper(
                part, self.make_scorer, self.default
            ).map_columns()
        is_nominal = finder.find_in_sorted(
            columns.table, columns.order, columns.starts, columns.n_unique, local
        )
        if (is_code := is_nominal & ~is_incomplete).any():
            table = columns.table.select_columns(local[is_code])
            labels = SortedColumns(
                table.encode_as_nominal(~table.is_nominal), sample.weight
            )
            result[is_code] = scorer(labels, np.arange(table.n_columns))
            positions = np.flatnonzero(is_code & ~sample.y.is_nominal.all())
            for j, k in enumerate(positions.tolist()):
                # The target may act as a code too, as a price does for its key.
                column = table.select_columns([j])
                if (
                    is_class := NominalColumnFinder(column).find_columns(sample.y)
                ).any():
                    part = replace(sample, y=sample.y.encode_as_nominal(is_class))
                    (result[k],) = self.make_scorer(part)(labels, np.array([j]))
        if (is_plain := ~(is_nominal | is_incomplete)).any():
            result[is_plain] = scorer(columns, local[is_plain])
            if self.coarse_codes:
                self.coarse_codes.store_columns(
                    indices[is_plain], columns, local[is_plain]
                )
        return result

    def _map_packed(
        self, scorer: HistogramScorer, indices: Array, result: Array, n_jobs: int | None
    ) -> Array:
        """Score the continuous columns into ``result``, and return the others."""
        sample, x = self.sample, self.sample.x
        if sample.weight is not None or sample.policy.missing == "drop":
            return indices
        bounds = find_key_ranges(x.values, scorer.target)
        is_done = ~(np.isnan(bounds[0]) | x.is_nominal | x.prefers_nominal)
        bits = self.coarse_codes.bits if self.coarse_codes else 0

        def score_block(block: Array) -> Array:
            values = x.values[:, convert_to_slice(block)].T
            columns = PackedColumns(values, bounds[:, block], scorer.target, bits)
            scores = scorer.score_packed_columns(columns)
            if self.coarse_codes:
                stderr = compute_score_stderr(scores.clip(min=0), x.n_rows)
                is_weak = ~find_informative_columns(scores, stderr)
                self.coarse_codes.store_packed_columns(block, columns, is_weak)
            return scores

        chosen = indices[is_done[indices]]
        blocks = split_for_jobs(chosen, _SORTED_BLOCK_CELLS // x.n_rows, n_jobs)
        result[chosen] = np.concatenate([[], *map_jobs(score_block, blocks, n_jobs)])
        is_done[chosen] = ~np.isnan(result[chosen])
        return indices.compress(~is_done[indices])

    def _map_sparse(
        self, scorer: HistogramScorer, indices: Array, result: Array
    ) -> Array:
        """Score the sparse columns into ``result``, and return the others."""
        x = self.sample.x
        stored_counts = x.count_stored_values()
        is_done = stored_counts <= MAX_DENSITY * x.n_rows
        chosen = indices[(is_done & (stored_counts > 0))[indices]]
        costs = (stored_counts[chosen] + count_table_cells(scorer.target)).cumsum()
        ends = np.flatnonzero(np.diff(costs // BLOCK_CELLS)) + 1
        for block in filter(len, np.split(chosen, ends)):
            matrix = x.values[:, block]
            result[block] = scorer.score_sparse_columns(matrix, x.is_nominal[block])
            if self.sample.policy.missing == "drop":
                is_done[block[np.isnan(matrix.sum(axis=0))]] = False
        return indices.compress(~is_done[indices])


def _make_pvalue_scorer(sample: Sample) -> ColumnScorer:
    target = SortedColumns(sample.y, sample.weight).coarse_bins.get_feature(0)

    def compute_pvalues(columns: SortedColumns, indices: Array) -> Array:
        result = np.ones(len(indices))
        dependence = measure_dependence(replace(sample, x=columns.table), indices)
        effects = dependence.design_effects
        for positions, feature in columns.coarse_bins.group_by_kind(indices):
            result[positions] = compute_dependence_pvalue(
                feature, target, sample.weight_moments, effects[positions]
            )
        return dependence.combine_pvalues(result)

    return compute_pvalues


def _score_several_targets(
    sample: Sample, estimator: BaseMI, n_jobs: int | None
) -> Array:
    """Each target gives a lower bound. Only columns that show any get a joint fit."""
    if sample.chunks:
        raise ValueError(
            "Rows in chunks are scored against one target at a time; got "
            f"{sample.y.n_columns}."
        )
    bounds = [score_columns(part, estimator, n_jobs) for part in split_targets(sample)]
    scores: Array = np.stack(bounds).max(axis=0)
    relevant = np.flatnonzero(scores > 0)
    if not sample.y.is_nominal.all():
        mapper = ColumnMapper(sample, estimator._make_column_scorer)
        scores[relevant] = scores[relevant].clip(
            min=mapper.score_columns(relevant, n_jobs)
        )
    return scores
