"""Score blocks of columns against one target."""

import numpy as np
from scipy import sparse
from scipy.special import entr

from .._data.sample import Sample
from .._data.table import Table
from .._stats.ranks import split_into_blocks, unsort_rows
from .._typing import Array
from .binning import (
    BinnedFeature,
    FeaturePairs,
    SortedColumns,
    bin_sorted_runs,
    choose_bit_depth,
)
from .config import CONFIG
from .counts import sum_by_code
from .packed import PackedColumns
from .pairs import HistogramOptions, score_pairs
from .sparse import (
    MAX_DENSITY,
    count_sparse_levels,
    encode_sparse_levels,
    find_overlaps,
    pools_stored_values,
    score_sparse,
)


class HistogramScorer:
    """Bins a sample's one target once, and then scores columns of the same rows.

    Shannon's MI is clipped to ``bound_entropy`` of both variables, as in ``BaseMI``.
    Scores may be negative.
    """

    def __init__(self, sample: Sample, options: HistogramOptions):
        self.options, self.weights = options, sample.weight_moments
        y = sample.y
        target = SortedColumns(y, sample.weight)
        self.target = target.fine_bins.get_feature(0)
        self._sparse_target = None
        self._is_nominal = y.is_nominal
        if options.g is None and target.n_unique[0] > 2:
            matrix = extract_sparse_columns(target, np.array([0]))[1]
            if matrix is not None and _find_pooled_columns(matrix)[0]:
                self._sparse_target = matrix
        self._entropy = y.bound_entropy(sample.weight).plug_in

    def __call__(self, columns: SortedColumns, indices: Array) -> Array:
        """Return the score of each of the ``indices`` into ``columns``."""
        scores, min_scale = np.zeros(len(indices)), self.options.min_scale
        is_dense = columns.n_unique[indices] > 1
        if self.options.g is None:
            # A dense array gets the same scores as the equivalent sparse matrix.
            found, matrix = extract_sparse_columns(columns, indices)
            if found.size:
                is_nominal = columns.is_nominal[indices[found]]
                scores[found] = self.score_sparse_columns(matrix, is_nominal)
                is_dense[found] = False
        dense = np.flatnonzero(is_dense)
        if self._sparse_target is None:
            for group, *pair in columns.pair_with_target(indices[dense], self.target):
                scores[dense[group]] = self._score_pairs(*pair)
        else:
            # The chain rule on a zero-inflated target halves the error.
            target = self._sparse_target, self._is_nominal
            for k in dense.tolist():
                feature = columns.fine_bins.get_feature(indices[k])
                (scores[k],) = score_sparse(*target, feature, min_scale, self.weights)
        if self.options.g is None:
            scores = np.minimum(scores, self._entropy)
            clip_to_entropy(scores, columns, indices)
        return scores

    def score_packed_columns(self, columns: PackedColumns) -> Array:
        """Return Shannon's MI of columns that were sorted with the target, or NaN."""
        scores, row_count = (
            np.full(len(columns.labels), np.nan),
            columns.labels.shape[1],
        )
        is_untied = columns.starts.all(axis=1)
        for is_shared in set(is_untied[columns.is_valid].tolist()):
            mask = columns.is_valid & (is_untied == is_shared)
            starts = (
                columns.starts[np.argmax(mask), None]
                if is_shared
                else columns.starts[mask]
            )
            x = BinnedFeature(
                bin_sorted_runs(starts), choose_bit_depth(row_count), False
            )
            labels = columns.labels if mask.all() else columns.labels[mask]
            scores[mask] = self._score_pairs(x, self.target.permute_rows(labels))
        return scores.clip(max=self._entropy)

    def _score_pairs(self, x: BinnedFeature, y: BinnedFeature) -> Array:
        pairs = score_pairs(FeaturePairs(x, y), self.options, self.weights)
        return pairs.estimate.value if self.options.g else pairs.get_scores()

    def score_sparse_columns(
        self, matrix: sparse.csc_array, is_nominal: Array
    ) -> Array:
        """Return the scores of columns with at most ``MAX_DENSITY`` stored values.

        The chain rule of ``score_sparse`` bins the target coarsely, so it only screens
        columns of few levels. Those that show dependence are recounted on all the rows,
        as they are in ``fit`` and as a target.
        """
        min_scale = self.options.min_scale
        scores = score_sparse(matrix, is_nominal, self.target, min_scale, self.weights)
        scores = scores.clip(max=self._entropy)
        if self._sparse_target is not None:
            return self._score_both_ways(matrix, is_nominal, scores)
        if self.target.is_discrete:
            return scores
        row_count, weight = matrix.shape[0], self.weights and self.weights.weight
        found = np.flatnonzero(2 * row_count * scores > CONFIG.significance**2)
        if found.size:
            found = found[~_find_pooled_columns(matrix[:, found])]
        for block in split_into_blocks(row_count, len(found)):
            feature = encode_sparse_levels(matrix[:, found[block]])
            entropy = _compute_code_entropies(feature, weight).clip(max=self._entropy)
            scores[found[block]] = self._score_pairs(feature, self.target).clip(
                max=entropy
            )
        return scores

    def _score_both_ways(
        self, matrix: sparse.csc_array, is_nominal: Array, scores: Array
    ) -> Array:
        """Apply the chain rule to the sparse target too, which makes the MI symmetric.

        ``scores`` are those of the chain rule on the columns. Only the columns that
        show dependence, there or in where they are stored, are made dense.
        """
        target, weight = self._sparse_target, self.weights and self.weights.weight
        assert target is not None
        options = self.options.min_scale, self.weights
        is_found = 2 * matrix.shape[0] * scores > CONFIG.significance**2
        for j in np.flatnonzero(is_found | find_overlaps(matrix, target)).tolist():
            column = matrix[:, [j]]
            codes = encode_sparse_levels(column).codes.T.astype(float)
            table = Table.from_array(codes, is_nominal[j])
            feature = SortedColumns(table, weight).fine_bins.get_feature(0)
            (swapped,) = score_sparse(target, self._is_nominal, feature, *options)
            swapped = min(swapped, table.bound_entropy(weight).plug_in)
            is_pooled = _find_pooled_columns(column)[0]
            scores[j] = max(scores[j], swapped) if is_pooled else swapped
        return scores.clip(max=self._entropy)


def _compute_code_entropies(feature: BinnedFeature, weight: Array | None) -> Array:
    """Return the plug-in entropy of each column's codes."""
    totals = sum_by_code(feature, feature.bits, weight)
    return np.asarray(entr(totals / totals[0].sum()).sum(axis=1))


def _find_pooled_columns(matrix: sparse.csc_array) -> Array:
    """Return a mask of the columns whose stored values must be pooled."""
    counts = count_sparse_levels(matrix), np.diff(matrix.indptr)
    return pools_stored_values(*counts, matrix.shape[0])


def extract_sparse_columns(
    columns: SortedColumns, indices: Array
) -> tuple[Array, sparse.csc_array | None]:
    """Return which ``indices`` are mostly one value, and their other values or None."""
    row_count, n_unique = columns.table.n_rows, columns.n_unique[indices]
    limit = int(MAX_DENSITY * row_count)
    # Such a column is constant over the middle ranks.
    found = np.flatnonzero((n_unique > 1) & (n_unique <= limit + 1))
    middle_starts = columns.starts[indices[found], limit + 2 : row_count - limit - 1]
    found = found[~middle_starts.any(axis=1)]
    if not found.size:
        return found, None
    codes = columns.sorted_fine_bins.codes[indices[found]]
    is_stored = codes != codes[:, row_count // 2, None]
    is_stored = unsort_rows(is_stored, columns.order[indices[found]])
    is_sparse = np.count_nonzero(is_stored, axis=1) <= limit
    found, (column, row) = found[is_sparse], np.nonzero(is_stored[is_sparse])
    indptr = column.searchsorted(np.arange(len(found) + 1))
    entries = columns.values[row, indices[found][column]], row, indptr
    shape = row_count, len(found)
    return found, sparse.csc_array(entries, shape=shape) if found.size else None


def clip_to_entropy(scores: Array, columns: SortedColumns, indices: Array) -> None:
    """Clip ``scores``, in place, to the entropy bounds of their columns."""
    weight = columns.weight
    bins = columns.sorted_fine_bins if weight is None else columns.fine_bins
    tied = np.flatnonzero((scores > 0) & ~bins.is_untied[indices])
    for group, feature in bins.group_by_kind(indices[tied]):
        # Binning only lowers the entropy, so few columns need the exact bound.
        entropy = _compute_code_entropies(feature, weight)
        members: Array = tied[group]
        for k in members[scores[members] > entropy]:
            column = columns.table.select_columns([indices[k]])
            scores[k] = min(scores[k], column.bound_entropy(weight).plug_in)
