"""The matrix of column scores of a prepared sample, in nats.

Most pairs need only the histogram kernel, and are scored together. The others are
scored a target at a time, as column scores are.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from .._base import BaseMI
from .._data.column_kinds import choose_nominal, compute_probes, find_ambiguous_columns
from .._data.sample import Sample
from .._data.table import Table
from .._histogram.binning import SortedColumns
from .._histogram.column_scores import (
    HistogramScorer,
    clip_to_entropy,
    extract_sparse_columns,
)
from .._histogram.matrix import MatrixScorer
from .._parallel import map_jobs
from .._serial.screening import find_serial_columns
from .._stats.ranks import sort_rows, split_into_blocks
from .._typing import Array
from .._univariate import ColumnMapper, compute_saturation_threshold, flag_saturation


def score_matrix(sample: Sample, estimator: BaseMI, n_jobs: int | None) -> Array:
    """Return the matrix. A table against itself scores each pair once."""
    x, y, is_symmetric = sample.x, sample.y, sample.x is sample.y
    matrix = np.zeros((x.n_columns, y.n_columns))
    is_pending: Array = np.ones(matrix.shape, dtype=bool)
    columns = None if sparse.issparse(x.values) else SortedColumns(x, sample.weight)
    probes = None
    if columns and not sparse.issparse(y.values):
        targets = columns if is_symmetric else SortedColumns(y, sample.weight)
        if find_ambiguous_columns(y, targets.n_unique).any():
            probes = compute_probes(x)
        first = replace(sample, y=y.select_columns([0]))
        scorer = estimator._make_column_scorer(first)
        if isinstance(scorer, HistogramScorer) and not scorer.options.g:
            sides = columns, targets
            is_pending = _fill_plain_pairs(
                matrix, sample, sides, probes, scorer, n_jobs
            )
    if is_symmetric:
        precedence = _rank_by_mode_size(x, columns)
        is_pending &= precedence[:, None] >= precedence

    def score_target(index: int) -> Array:
        scores = matrix[:, index].copy()
        part = replace(sample, y=y.select_columns([index]).to_dense())
        if sample.policy.missing == "drop":
            part = part.drop_incomplete_rows(part.y)
            if part.n_rows < 2:
                return scores
        partners = np.flatnonzero(is_pending[:, index])
        shared = columns if part.n_rows == sample.n_rows else None
        for target, group in _split_by_target_kind(
            part, partners, probes if shared else None
        ):
            mapper = ColumnMapper(
                replace(part, y=target), estimator._make_column_scorer, 0.0, shared
            )
            scores[group] = mapper.score_columns(group)
        is_off_diagonal = (np.arange(x.n_columns) != index) | (not is_symmetric)
        flag_saturation(scores * is_off_diagonal, part)
        return scores

    may_be_saturated = matrix > compute_saturation_threshold(sample.n_rows)
    if is_symmetric:
        np.fill_diagonal(may_be_saturated, False)
    indices = np.flatnonzero((is_pending | may_be_saturated).any(axis=0))
    results = map_jobs(score_target, indices.tolist(), n_jobs)
    for index, scores in zip(indices.tolist(), results, strict=True):
        matrix[:, index] = scores
    matrix.clip(min=0, out=matrix)
    return np.maximum(matrix, matrix.T) if is_symmetric else matrix


def _fill_plain_pairs(
    matrix: Array,
    sample: Sample,
    sides: tuple[SortedColumns, SortedColumns],
    probes: Array | None,
    scorer: HistogramScorer,
    n_jobs: int | None,
) -> Array:
    """Score the pairs that need only the kernel. Return a mask of the others."""
    x, y = sides
    mask = _find_plain_pairs(sample, x, y, probes)
    is_scored = mask.copy()
    x_bins = x.unsort_bins(x.sorted_fine_bins)
    y_bins = x_bins if y is x else y.unsort_bins(y.sorted_fine_bins)
    # Untied columns all have the same ranks, and so the same MI with themselves.
    untied = np.flatnonzero(x_bins.is_untied & mask.diagonal() if y is x else False)
    is_scored[untied[1:], untied[1:]] = False
    weights = sample.weight_moments
    MatrixScorer(x_bins, y_bins, scorer.options, weights).fill_matrix(
        matrix, is_scored, n_jobs
    )
    matrix[untied, untied] = matrix[untied[:1], untied[:1]]
    for columns, scores in (x, matrix), (y, matrix.T):
        limits = scores.max(axis=1)
        clip_to_entropy(limits, columns, np.arange(len(limits)))
        np.minimum(scores, limits[:, None], out=scores)
    return ~mask


def _find_plain_pairs(
    sample: Sample, x: SortedColumns, y: SortedColumns, probes: Array | None
) -> Array:
    """Return a mask of the pairs with independent, complete rows, and no hidden codes.

    Neither of their columns is constant, or mostly one value.
    """
    x_plain = _find_plain_columns(sample, x)
    y_plain = x_plain if y is x else _find_plain_columns(sample, y)
    mask = x_plain[:, None] & y_plain & (not sample.has_dependent_rows)
    if not mask.any():
        return np.asarray(mask)
    if (y_serial := find_serial_columns(sample, y.table)).any():
        x_serial = y_serial if y is x else find_serial_columns(sample, x.table)
        mask &= ~(x_serial[:, None] & y_serial)
    y_codes = _find_codes(y, x.table, probes)
    x_codes = y_codes if y is x else _find_codes(x, y.table, None)
    return np.asarray(mask & ~y_codes & ~x_codes.T)


def _find_plain_columns(sample: Sample, columns: SortedColumns) -> Array:
    indices, mask = np.arange(len(columns.order)), columns.n_unique > 1
    if sample.policy.missing == "drop":
        mask &= ~columns.has_missing(indices)
    mask[extract_sparse_columns(columns, indices)[0]] = False
    return mask


def _find_codes(columns: SortedColumns, other: Table, probes: Array | None) -> Array:
    """Return an (other, columns) mask: the column acts as codes against the other."""
    mask = np.zeros((other.n_columns, len(columns.order)), dtype=bool)
    indices = np.flatnonzero(find_ambiguous_columns(columns.table, columns.n_unique))
    if indices.size and probes is None:
        probes = compute_probes(other)
    for block in split_into_blocks(other.n_rows, len(indices)):
        assert probes is not None
        chosen = indices[block]
        table = columns.table.select_columns(chosen)
        order, starts = columns.order[chosen], columns.starts[chosen]
        mask[:, chosen] = choose_nominal(table, order, starts, probes)
    return mask


def _rank_by_mode_size(table: Table, columns: SortedColumns | None) -> Array:
    """Rank the columns by their rows at one value. Of a pair, the higher acts as X.

    A column that is mostly one value then gets the same score as in a sparse matrix.
    """
    if columns is None:
        sizes = -table.count_stored_values()
    else:
        codes = columns.sorted_fine_bins.codes
        sizes = (codes == codes[:, table.n_rows // 2, None]).sum(axis=1)
    return sizes.argsort(kind="stable").argsort()


def _split_by_target_kind(
    sample: Sample, indices: Array, all_probes: Array | None
) -> Iterator[tuple[Table, Array]]:
    """Yield the one target as numbers and as categories, with the columns for each.

    ``all_probes`` are those of every column, if they were computed in advance.
    """
    if not indices.size:
        return
    y, is_nominal = sample.y, np.zeros(len(indices), dtype=bool)
    order, starts = sort_rows(y.values.T)
    if find_ambiguous_columns(y, starts.sum(axis=1))[0]:
        for block in split_into_blocks(sample.n_rows, len(indices)):
            if all_probes is None:
                probes = compute_probes(
                    sample.x.select_columns(indices[block]).to_dense()
                )
            else:
                probes = all_probes[:, indices[block]]
            is_nominal[block] = choose_nominal(y, order, starts, probes)[:, 0]
    if not is_nominal.all():
        yield y, indices[~is_nominal]
    if is_nominal.any():
        yield y.encode_as_nominal(~y.is_nominal), indices[is_nominal]
