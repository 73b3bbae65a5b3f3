"""The EDGE kernel: from a ``Sample`` to the fitted state and the estimate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._base import Estimate
from .._data.sample import Sample
from .._histogram.binning import SortedColumns
from .._histogram.column_scores import HistogramScorer
from .._histogram.dyadic import MIN_CELL_SIZE
from .._histogram.sparse import pools_stored_values
from .._stats.saturation import has_unresolved_gain
from .._typing import Array
from .chunked import count_terms
from .codes import allow_for_codes
from .cross_fitting import Split, fit_splits
from .errors import estimate_stderr, estimate_underfitting
from .options import EdgeOptions
from .paper import PaperEdgeState, fit_grids
from .state import BandwidthEnsemble, NestedEdgeState, export_split
from .table import estimate_table, is_plain_table, is_sparse_column

type EdgeState = NestedEdgeState | PaperEdgeState


def fit_edge(
    sample: Sample,
    options: EdgeOptions,
    strata: Array | None = None,
    *,
    has_stderr: bool = True,
) -> tuple[EdgeState | None, Estimate]:
    """Estimate the MI of ``sample.x`` and ``sample.y``.

    Given the (n,) stratum index of each row, the nested method estimates the MI within
    strata, without a standard error. Of rows in chunks, the subsample chooses one
    structure, which is counted on all the rows that did not choose it. The state
    may be None unless the sample ``keeps_state``. Without ``has_stderr``, the standard
    error may be NaN.
    """
    if options.method == "paper":
        return fit_grids(sample, options)
    estimate = None
    if strata is None and is_plain_table(sample, options):
        estimate = estimate_table(sample)
        if not sample.keeps_state:
            return None, estimate
    splits, fitted = fit_splits(sample, options, strata), []
    if sample.chunks:
        splits = [max(splits, key=lambda split: split.value)]
    if sample.keeps_state or sample.chunks:
        fitted = [export_split(split, sample, 1 / len(splits)) for split in splits]
    histogram_options = splits[0].measurements[0].counter.options
    if sample.chunks:
        binning, rows = fitted[0].binning, splits[0].training_rows
        guesses = [term.value for term in splits[0].measurements]
        terms = count_terms(sample, binning, guesses, histogram_options, "joint", rows)
        splits = [replace(splits[0], measurements=terms)]
    elif strata is None and options.g is None and options.rank:
        splits = [_match_column_score(split, sample) for split in splits]
    has_stderr &= strata is None
    estimate = estimate or _average_splits(splits, options, has_stderr)
    # The entropy of a discrete variable bounds the MI, and ``underfitting`` its loss.
    if estimate.is_saturated and np.isfinite(sample.entropy_bound.plug_in):
        estimate = replace(estimate, is_saturated=False)
    if has_stderr and options.g is None:
        estimate = allow_for_codes(estimate, sample)
    if not sample.keeps_state:
        return None, estimate
    shifts, row_count = histogram_options.shifts, (sample.chunks or sample).n_rows
    ensemble = _compute_ensemble(splits, row_count, shifts)
    state = NestedEdgeState(ensemble, fitted, shifts, histogram_options.min_scale)
    return state, estimate


def _average_splits(
    splits: Sequence[Split], options: EdgeOptions, has_stderr: bool
) -> Estimate:
    is_saturated = options.g is None and any(
        has_unresolved_gain(term.estimate.finest_gain[0]) and not term.is_discrete
        for split in splits
        for term in split.measurements
    )
    value = sum(split.value for split in splits) / len(splits)
    stderr = estimate_stderr(splits) if has_stderr else np.nan
    return Estimate(value, stderr, is_saturated, estimate_underfitting(splits))


def _match_column_score(split: Split, sample: Sample) -> Split:
    """Give one column against one column the value of ``HistogramScorer``.

    Both count the same histograms, and have the same floor and entropy bound. The
    scorer is called only for its chain rule, on a column that is mostly one value, and
    whose other values seldom repeat.
    """
    if any(len(variable.columns) > 1 for variable in split.variables):
        return split
    score = max(split.value, split.measurements[0].floor)
    score = min(score, sample.entropy_bound.plug_in)
    for variable, other in (split.variables, split.variables[::-1]):
        feature = variable.get_feature(variable.columns[0])
        counts = np.bincount(feature.codes[0])
        level_count = variable.binnings[variable.columns[0]].n_unique
        if is_sparse_column(counts) and pools_stored_values(
            level_count, sample.n_rows - int(counts.max()), sample.n_rows
        ):
            x, y = (v.table.select_columns(v.columns) for v in (variable, other))
            options = split.measurements[0].counter.options
            scorer = HistogramScorer(replace(sample, y=y), options)
            (score,) = scorer(SortedColumns(x, sample.weight), np.array([0]))
            break
    return replace(split, overlap=split.value - score)


def _compute_ensemble(
    splits: Sequence[Split], row_count: int, shifts: Array
) -> BandwidthEnsemble:
    """Rewrite the weighted gains of the scales as weighted base estimates.

    A base estimate is the sum of the gains down to its bandwidth, so its weight is the
    difference of adjacent scale weights (summation by parts). The last has one cell.
    """
    estimates = [term.estimate for split in splits for term in split.measurements]
    gains: Array = np.sum([e.gain[0] for e in estimates], axis=0)
    weighted: Array = np.sum([e.gain[0] * e.weights[0] for e in estimates], axis=0)
    scales = np.flatnonzero(gains)
    cell_fractions = MIN_CELL_SIZE * 4.0**scales * len(splits) / row_count
    totals = np.cumulative_sum(gains[scales][::-1], include_initial=True)[::-1]
    return BandwidthEnsemble(
        np.append(cell_fractions.clip(max=1), 1),
        (totals - sum(split.overlap for split in splits)) / len(splits),
        np.diff(weighted[scales] / gains[scales], prepend=0, append=1),
        list(shifts.swapaxes(0, 1).copy()),
    )
