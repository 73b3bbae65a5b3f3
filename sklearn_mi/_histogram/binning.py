"""Map each column to integer codes by rank, whose leading bits are coarser bins.

This is the floor hash of EDGE (Noshad, Zeng and Hero, 2019), applied to quantiles and
at all dyadic bandwidths at once. Arrays have the shape (columns, rows) by default.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._data.discreteness import has_few_levels
from .._data.table import Table
from .._data.weights import count_effective_rows
from .._stats.ranks import sort_rows, unsort_rows
from .._typing import Array
from .config import CONFIG

_SHORT_KEY_BITS = 14  # two such codes and a histogram index fit in a 32-bit key
_MAX_DEPTH = 46  # leaves 17 bits of a 64-bit key for the histogram index


class BinnedFeature(NamedTuple):
    """Columns of one kind, as ``codes`` in ``range(2**bits)``.

    The codes of a discrete feature number its levels. Dropping the last bit of an
    ordered feature doubles its bin width, and the first ``split_offset`` rounds of
    splits skip it. With ``has_equal_marginals``, the columns are permutations of each
    other. A feature of one column is broadcast against one of many.
    """

    codes: Array
    bits: int
    is_discrete: bool
    split_offset: int = 0
    has_equal_marginals: bool = False

    def select_marginal_columns(self) -> BinnedFeature:
        """Return the fewest columns that give the marginal counts of every column."""
        return self._replace(codes=self.codes[:1]) if self.has_equal_marginals else self

    def select_columns(self, columns: Array | slice) -> BinnedFeature:
        return self._replace(codes=self.codes[columns]) if len(self.codes) > 1 else self

    def is_sorted(self) -> bool:
        """Return whether the feature is one column, in ascending order."""
        codes = self.codes
        return len(codes) == 1 and bool((codes[0, 1:] >= codes[0, :-1]).all())

    def permute_rows(self, codes: Array) -> BinnedFeature:
        """Return this one column's feature with ``codes``, its permutations."""
        return self._replace(codes=codes, has_equal_marginals=True)

    def narrow_codes(self) -> BinnedFeature:
        """Return the feature with its codes in the smallest dtype."""
        dtype = np.min_scalar_type(2**self.bits - 1)
        return self._replace(codes=self.codes.astype(dtype))

    def drop_unused_bits(self) -> BinnedFeature:
        """Return a discrete feature without its leading zero bits."""
        if not self.is_discrete:
            return self
        largest = self.select_marginal_columns().codes.max()
        return self._replace(bits=max(int(largest).bit_length(), 1))

    def get_leading_bits(self, bits: int) -> Array:
        return self.codes >> self.bits - bits if bits < self.bits else self.codes

    def coarsen_bins(self, bits: int) -> BinnedFeature:
        """Return a discrete feature of at most ``bits`` bits, or itself if discrete."""
        if self.is_discrete:
            return self
        codes, bits = self.get_leading_bits(bits), min(bits, self.bits)
        return BinnedFeature(codes, bits, True, 0, self.has_equal_marginals)


class FeaturePairs(NamedTuple):
    """Pairs of a column of ``x`` and a column of ``y``.

    ``columns``, of shape (2, pairs), lists their indices, sorted by y and then x.
    Without it, a column is paired with the same, or the only, column of the other.
    """

    x: BinnedFeature
    y: BinnedFeature
    columns: Array | None = None

    @property
    def pair_count(self) -> int:
        if self.columns is None:
            return max(len(self.x.codes), len(self.y.codes))
        return len(self.columns[0])

    def restrict_pairs(self, positions: Array) -> FeaturePairs:
        if self.columns is None:
            return self.select_pairs(positions)
        return self._replace(columns=self.columns[:, positions])

    def select_pairs(self, positions: Array | slice) -> FeaturePairs:
        """Return pairs without ``columns``."""
        i, j = (
            (positions, positions)
            if self.columns is None
            else self.columns[:, positions]
        )
        return FeaturePairs(self.x.select_columns(i), self.y.select_columns(j))


class BinnedColumns(NamedTuple):
    """Columns of both kinds. Every field but ``codes`` has the shape (columns,)."""

    codes: Array
    bits: Array
    is_discrete: Array
    n_unique: Array
    is_untied: Array  # ordered, unweighted and without repeated values

    def get_feature(self, columns: Array | int) -> BinnedFeature:
        """Return columns of one kind, padded with leading zero bits to one width."""
        columns = np.atleast_1d(columns)
        is_all = np.array_equal(columns, np.arange(len(self.codes)))
        return BinnedFeature(
            self.codes if is_all else self.codes[columns],
            int(self.bits[columns].max()),
            bool(self.is_discrete[columns[0]]),
            has_equal_marginals=bool(self.is_untied[columns].all()),
        )

    def list_kinds(self, columns: Array) -> list[Array]:
        """Return the indices into ``columns`` of each kind and number of bits."""
        kinds = (4 * self.bits + 2 * self.is_discrete + self.is_untied)[columns]
        return [np.flatnonzero(kinds == kind) for kind in set(kinds.tolist())]

    def group_by_kind(self, columns: Array) -> Iterator[tuple[Array, BinnedFeature]]:
        """Yield each item of ``list_kinds`` with its feature."""
        for group in self.list_kinds(columns):
            yield group, self.get_feature(columns[group])


class SortedColumns:
    """The columns of a dense table, sorted once for every use.

    ``order`` sorts each column, and ``starts`` marks its runs of equal sorted values.
    """

    def __init__(self, table: Table, weight: Array | None):
        self.table, self.weight = table, weight
        self.values, self.is_nominal = table.values, table.is_nominal
        self.order, self.starts = sort_rows(table.values.T)
        self.n_unique = np.bitwise_count(np.packbits(self.starts, axis=1)).sum(1, int)
        # A table of counts gets bins as fine as the rows that it represents would.
        self.n_rows = table.n_rows
        if weight is not None and weight.dtype.kind == "i":
            self.n_rows = max(self.n_rows, min(int(weight.sum()), 2**_SHORT_KEY_BITS))

    @cached_property
    def sorted_fine_bins(self) -> BinnedColumns:
        """``fine_bins`` in each column's sorted order, in the smallest dtype."""
        is_discrete = self.is_nominal | has_few_levels(self.n_unique, self.n_rows)
        return self._assign_codes(is_discrete)

    @cached_property
    def sorted_coarse_bins(self) -> BinnedColumns:
        """``coarse_bins`` in each column's sorted order, in the smallest dtype."""
        is_discrete = self.is_nominal | (self.n_unique <= 2)
        if np.array_equal(is_discrete, self.sorted_fine_bins.is_discrete):
            return self.sorted_fine_bins
        return self._assign_codes(is_discrete)

    @cached_property
    def fine_bins(self) -> BinnedColumns:
        """Codes for dyadic histograms, in which a column of few levels is discrete."""
        return self.unsort_bins(self.sorted_fine_bins, np.intp)

    @cached_property
    def coarse_bins(self) -> BinnedColumns:
        """Codes for flat tables, in which adjacent numbers can share a cell."""
        return self.unsort_bins(self.sorted_coarse_bins, np.intp)

    def unsort_bins(
        self, bins: BinnedColumns, dtype: DTypeLike | None = None
    ) -> BinnedColumns:
        codes = unsort_rows(bins.codes, self.order)
        return bins._replace(codes=np.asarray(codes, dtype))

    def coarsen_columns(
        self, columns: Array, bits: int
    ) -> Iterator[tuple[Array, BinnedFeature]]:
        """Yield indices into ``columns``, and ``coarse_bins`` of at most ``bits``."""
        for group, feature in self.sorted_coarse_bins.group_by_kind(columns):
            coarse = feature.select_marginal_columns().coarsen_bins(bits)
            codes = coarse.narrow_codes().codes
            order = self._get_order(columns[group])
            codes = unsort_rows(np.broadcast_to(codes, order.shape), order)
            yield group, coarse._replace(codes=codes, is_discrete=feature.is_discrete)

    def pair_with_target(
        self, columns: Array, target: BinnedFeature
    ) -> Iterator[tuple[Array, BinnedFeature, BinnedFeature]]:
        """Yield indices into ``columns``, their fine bins, and the target's rows.

        Unweighted rows come in each column's sorted order. Gathering the target is
        faster than scattering the codes, and untied columns then share their codes.
        """
        if self.weight is not None:
            for group, feature in self.fine_bins.group_by_kind(columns):
                yield group, feature, target
            return
        (codes,) = target.narrow_codes().codes
        for group, feature in self.sorted_fine_bins.group_by_kind(columns):
            permuted = codes.take(self._get_order(columns[group]))
            shared = feature.select_marginal_columns()
            yield group, shared, target.permute_rows(permuted)

    def _get_order(self, columns: Array) -> Array:
        """Return the order of ascending ``columns``, without a needless copy."""
        return self.order if len(columns) == len(self.order) else self.order[columns]

    def has_missing(self, columns: Array) -> Array:
        largest: Array = self.values[self.order[columns, -1], columns]
        return np.asarray(np.isnan(largest))

    def _assign_codes(self, is_discrete: Array) -> BinnedColumns:
        """Number the levels of discrete columns, and bin the others by mid-rank."""
        n_unique, row_count = self.n_unique, self.table.n_rows
        depth = choose_bit_depth(self.n_rows)
        is_untied = (n_unique == row_count) & ~is_discrete & (self.weight is None)
        bits = np.where(is_discrete, count_bits(n_unique), depth)
        codes = np.broadcast_to(bin_ranks(row_count), self.order.shape)
        if not is_untied.all():
            codes = codes.astype(np.min_scalar_type(2 ** int(bits.max()) - 1), "C")
            if (binned := np.flatnonzero(~is_untied & ~is_discrete)).size:
                codes[binned] = self._bin_runs(binned, depth)
            if (numbered := np.flatnonzero(is_discrete)).size:
                starts = self.starts[numbered]
                starts[:, 0] = False
                codes[numbered] = starts.cumsum(axis=1, dtype=codes.dtype)
        return BinnedColumns(codes, bits, is_discrete, n_unique, is_untied)

    def _bin_runs(self, columns: Array, depth: int) -> Array:
        """Return the sorted codes of ``columns``: one code for each run of ties."""
        starts = self.starts[columns]
        if self.weight is None:
            return bin_sorted_runs(starts)
        first = np.flatnonzero(starts)
        sizes = np.diff(first, append=starts.size)
        fractions = (self.weight / self.weight.sum())[self.order[columns]]
        quantiles = self._compute_quantiles(self.weight, fractions, first, sizes)
        run_codes = bin_quantiles(quantiles.clip(0, 1), depth)
        return run_codes.repeat(sizes).reshape(starts.shape)

    def _compute_quantiles(
        self, weight: Array, fractions: Array, first: Array, sizes: Array
    ) -> Array:
        """Return each run's mid-quantile, from the sorted rows' fractions of weight.

        Importance weights determine only the ends of segments of
        ``CONFIG.rows_per_segment`` rows. The rows within one are spaced evenly.
        """
        column = first // len(weight)
        run_weight = np.add.reduceat(fractions.ravel(), first)
        quantiles: Array = run_weight.cumsum() - run_weight / 2 - column
        if weight.dtype.kind == "i":
            return quantiles
        row_count = count_effective_rows(weight, weight**2)
        count = max(1, int(row_count / CONFIG.rows_per_segment))
        segment = (quantiles * count + 1e-6).astype(np.intp).clip(max=count - 1)
        segment += column * count
        segment_sizes = np.bincount(segment, sizes).clip(min=1)
        run_weight = (np.bincount(segment, run_weight) / segment_sizes)[segment] * sizes
        quantiles = run_weight.cumsum() - run_weight / 2 - column
        # Rounded, so that summation order cannot move a value across a bin edge.
        return np.asarray(quantiles.round(9))


def bin_columns(
    values: Array, is_nominal: Array | bool, weight: Array | None = None
) -> BinnedColumns:
    """Return the fine bins of ``values``, of shape (rows, columns)."""
    return SortedColumns(Table.from_array(values, is_nominal), weight).fine_bins


def choose_bit_depth(row_count: int) -> int:
    """Return the bits of an ordered column: a bin per row, or per 4 rows if many."""
    bits = (row_count - 1).bit_length()
    return max(4, min(bits, _SHORT_KEY_BITS), bits - 2)


def count_bits(level_count: Array | np.integer) -> Array:
    max_code = np.maximum(level_count - 1, 1)
    return np.asarray(np.frexp(max_code)[1])


def _stretch_tails(quantiles: Array) -> Array:
    """Average the uniform and arcsine CDFs: narrower bins where copulas are steep."""
    angles: Array = np.arcsin(np.sqrt(quantiles))
    return np.asarray(quantiles / 2 + angles / np.pi)


def bin_quantiles(quantiles: Array, bits: int) -> Array:
    codes: Array = (_stretch_tails(quantiles) * 2**bits).astype(np.intp)
    return codes.clip(max=2**bits - 1)


def bin_ranks(
    row_count: int, bits: int | None = None, doubled_ranks: Array | None = None
) -> Array:
    """Return the leading ``bits`` of the codes of ranks, by default of all, untied."""
    index = slice(1, None, 2) if doubled_ranks is None else doubled_ranks
    depth = choose_bit_depth(row_count)
    shift = 0 if bits is None else max(depth - bits, 0)
    return np.asarray(_tabulate_rank_codes(row_count)[index] >> shift)


def bin_sorted_runs(starts: Array) -> Array:
    """Return the codes of unweighted, sorted columns, from the starts of their runs."""
    row_count, is_start = starts.shape[1], np.append(starts, True)
    # Only runs of several rows differ from the codes of an untied column.
    codes = np.tile(bin_ranks(row_count), len(starts))
    first, last = np.flatnonzero(is_start[1:] != is_start[:-1]).reshape(-1, 2).T
    sizes = last - first + 1
    run_codes = bin_ranks(row_count, doubled_ranks=2 * (first % row_count) + sizes)
    codes[~(is_start[1:] & is_start[:-1])] = run_codes.repeat(sizes)
    return codes.reshape(starts.shape)


@lru_cache(maxsize=4)
def _tabulate_rank_codes(row_count: int) -> Array:
    """Return the code of each doubled mid-rank, in ``range(2 * row_count)``."""
    quantiles = np.arange(2 * row_count) / (2 * row_count)
    bits = choose_bit_depth(row_count)
    return bin_quantiles(quantiles, bits).astype(np.min_scalar_type(2**bits - 1))


@lru_cache(maxsize=4)
def compute_bin_quantiles(bits: int) -> Array:
    """Return the quantile at the center of each bin, inverting ``bin_quantiles``."""
    grid = np.sin(np.linspace(0, np.pi / 2, 4097)) ** 2
    centers = (np.arange(2**bits) + 0.5) / 2**bits
    return np.asarray(np.interp(centers, _stretch_tails(grid), grid))


def find_bin_edges(column: Array, codes: Array) -> Array:
    """Return the minimum and the code of each occupied bin, in shape (2, bins)."""
    minima = np.full(codes.max() + 1, np.nan)
    np.fmin.at(minima, codes, np.where(np.isnan(column), np.inf, column))
    occupied = np.flatnonzero(~np.isnan(minima))
    return np.stack([minima[occupied], occupied])


def bin_by_edges(column: Array, edges: Array, unseen_code: int | None) -> Array:
    """Return the codes of a 1-D ``column``, with ``unseen_code`` for a new label."""
    order, _ = sort_rows(column[None])
    values = column.take(order[0])
    values[np.isnan(values)] = np.inf
    # Searching for the edges among the sorted values is faster than the reverse.
    ends = np.append(values.searchsorted(edges[0, 1:]), len(column))
    minima, codes = np.repeat(edges, np.diff(ends, prepend=0), axis=1)
    if unseen_code is not None:
        codes[minima != values] = unseen_code
    return unsort_rows(codes.astype(np.int32), order).ravel()


def shift_bins(feature: BinnedFeature, before: float, after: float) -> BinnedFeature:
    """Move the bin edges by padding the range with these fractions of it."""
    if feature.is_discrete or before == after == 0:
        return feature
    size = 2**feature.bits
    shifted = (np.arange(size) + 0.5 + before * size) / (1 + before + after)
    return feature._replace(codes=shifted.astype(np.intp)[feature.codes])


def make_schedule(features: list[BinnedFeature]) -> list[int]:
    """Return the index of the feature that each level of a histogram splits.

    Discrete features come first, each with all its bits, since their codes have no
    order. Ordered features then alternate, starting from the last.
    """
    steps = sorted(
        (-np.inf if feature.is_discrete else feature.split_offset + bit, -index)
        for index, feature in enumerate(features)
        for bit in range(feature.bits)
    )
    return [-index for _, index in steps[:_MAX_DEPTH]]
