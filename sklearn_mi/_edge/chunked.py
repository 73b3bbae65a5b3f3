"""Count chunks of rows on bins that a subsample has fixed, and add up the tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .._data.duplicates import estimate_design_effect
from .._data.sample import Encodings, InputPolicy, Sample, prepare_sample
from .._data.weights import ChunkWeights, WeightMoments
from .._histogram.binning import BinnedFeature, make_schedule
from .._histogram.dyadic import MIN_CELL_SIZE
from .._histogram.multiscale import find_scale_index
from .._histogram.pairs import HistogramOptions
from .._histogram.regressions import count_observations
from .._stats.entropy import compute_entropy
from .._typing import Array, Index, UserInput
from .config import CONFIG
from .state import TermBinning
from .terms import Measurement, TermCounter, TermFeatures, make_term
from .variable import BinnedVariable

# Limits on memory: the base 2 logarithm of the number of occupied cells.
_MAX_TABLE_BITS, _MIN_TABLE_BITS, _TOTAL_BITS = 18, 12, 22
_MIN_ORDERED_BITS = 6  # for the ordered axes, beyond the bits of the discrete ones
_DUPLICATE_CHECK_ROWS = 20_000  # kept in memory to estimate the design effect

# Sorted distinct keys, and the number of rows with each, or their two weight moments.
type KeyCounts = tuple[Array, Array]
# A table for each term; and the hashes, counts and values of a subset of the rows.
type BlockCounts = tuple[list[KeyCounts], tuple[Array, Array, Array]]


@dataclass(frozen=True)
class BlockCounter:
    """Counts the cells of each term in a block of the caller's rows.

    ``layouts`` give the bits of each axis in a key. Rows with a hash below
    ``hash_limit`` are kept for the duplicate check, so with all their duplicates.
    ``excluded_rows`` are sorted indices in the whole data.
    """

    binning: TermBinning
    layouts: list[TermFeatures]
    encodings: Encodings
    policy: InputPolicy
    mode: Literal["joint", "columns"]
    hash_limit: int
    excluded_rows: Array
    weights: ChunkWeights | None

    def count_block(
        self, start: int, X: UserInput, y: UserInput, weight: UserInput = None
    ) -> BlockCounts | None:
        policy, encodings = self.policy, self.encodings
        sample = prepare_sample(X, y, policy, mode=self.mode, encodings=encodings)
        sample = replace(sample, x=sample.x.to_dense())
        low, high = self.excluded_rows.ravel().searchsorted([start, start + X.shape[0]])
        if high > low:
            is_excluded = np.isin(sample.index, self.excluded_rows[low:high] - start)
            sample = sample.select_rows(~is_excluded)
        if self.weights:
            moments = self.weights.read_moments(weight)
            sample = sample.select_rows(moments[0, sample.index] > 0)
        if not sample.n_rows:
            return None
        tables: list[KeyCounts] = []
        for index, (x, y) in enumerate(self.binning.bin_rows(sample)):
            keys = np.zeros(sample.n_rows, dtype=np.int64)
            x_layout, y_layout = self.layouts[index]
            for feature, axis in zip(x + y, x_layout + y_layout, strict=True):
                keys <<= axis.bits
                keys |= feature.get_leading_bits(axis.bits)[0]
            kept: Index = slice(None)
            if self.mode == "columns" and policy.missing == "drop":
                kept = ~np.isnan(sample.x.values[:, index])
            if self.weights:
                tables.append(_sum_by_key(keys[kept], moments[:, sample.index[kept]]))
            else:
                tables.append(np.unique(keys[kept], return_counts=True))
        rows = np.flatnonzero(sample.row_hashes < self.hash_limit)
        values = np.hstack([sample.x.values[rows], sample.y.values[rows]])
        subset = sample.row_hashes[rows], np.ones(len(rows)), values
        return tables, _merge_rows([subset])


def count_terms(
    sample: Sample,
    binning: TermBinning,
    guesses: Sequence[float],
    options: HistogramOptions,
    mode: Literal["joint", "columns"],
    training_rows: Array | None = None,
) -> list[Measurement]:
    """Measure the terms on ``sample.chunks``, except on the sample's ``training_rows``.

    ``guesses`` are their values on the subsample. ``mode`` is as in ``prepare_sample``.
    """
    chunks = sample.chunks
    assert chunks is not None
    _check_rare_categories(sample)
    table_bits = _TOTAL_BITS - len(guesses).bit_length()
    table_bits = min(_MAX_TABLE_BITS, max(_MIN_TABLE_BITS, table_bits))
    # A bit of MI leaves half the cells empty, so it affords one more split.
    depths = [table_bits + round(abs(guess) / np.log(2)) for guess in guesses]
    first_row = binning.bin_rows(sample.select_rows(slice(1)))
    layouts = list(map(_make_layout, first_row, depths, strict=True))
    excluded = np.empty(0, dtype=np.intp)
    if training_rows is not None:
        excluded = np.sort(chunks.get_subsample_indices()[sample.index[training_rows]])
    fraction = min(_DUPLICATE_CHECK_ROWS / chunks.n_rows, 0.999)
    encodings, policy = (sample.x.encodings, sample.y.encodings), sample.policy
    hash_limit, weights = int(fraction * 2**64), sample.chunk_weights
    counter = BlockCounter(
        binning, layouts, encodings, policy, mode, hash_limit, excluded, weights
    )
    tables, (_, counts, values) = chunks.map_reduce(counter.count_block, _merge_blocks)
    design_effect = estimate_design_effect(
        sample.x, sample.y, values, counts, policy.duplicates, fraction
    )
    return [
        _measure_table(table, layout, options, design_effect, table_bits)
        for table, layout in zip(tables, layouts, strict=True)
    ]


def count_columns(sample: Sample, guesses: Array, options: HistogramOptions) -> Array:
    """Return each column's unclipped MI with the one target, on ``sample.chunks``."""
    variables = [
        BinnedVariable(table).export_binning(set(range(table.n_columns)))
        for table in (sample.x, sample.y)
    ]
    terms = [make_term([j], [0]) for j in range(sample.x.n_columns)]
    binning = TermBinning(terms, (0, 1), variables)
    measurements = count_terms(sample, binning, guesses.tolist(), options, "columns")
    return np.array([term.value for term in measurements])


def _check_rare_categories(sample: Sample) -> None:
    """Raise unless unseen categories, which share one cell, are rare."""
    limit = CONFIG.max_unseen_fraction
    for variable, table in (("X", sample.x), ("Y", sample.y)):
        for j in np.flatnonzero(table.is_nominal).tolist():
            # Good and Turing: as many rows are unseen as are seen once.
            counts = np.unique(table.values[:, j], return_counts=True)[1]
            if (fraction := np.sum(counts == 1) / table.n_rows) > limit:
                raise ValueError(
                    f"{table.format_column_name(j, variable)} has too many labels: "
                    f"{fraction:.1%} of {table.n_rows:,} sampled rows have a unique "
                    f"category; chunked input allows at most {limit:.0%}. Pass "
                    "that column as an array in memory."
                )


def _make_layout(features: TermFeatures, depth: int) -> TermFeatures:
    """Return the features without codes, with the bits of ``depth`` splits."""
    axes = features[0] + features[1]
    discrete_bits = sum(axis.bits for axis in axes if axis.is_discrete)
    schedule = make_schedule(axes)[: max(depth, discrete_bits + _MIN_ORDERED_BITS)]
    for k, axis in enumerate(axes):
        axes[k] = axis._replace(codes=np.empty(0), bits=schedule.count(k))
    return axes[: len(features[0])], axes[len(features[0]) :]


def _measure_table(
    table: KeyCounts,
    layout: TermFeatures,
    options: HistogramOptions,
    design_effect: float,
    table_bits: int,
) -> Measurement:
    """Measure one term from counts in which ``design_effect`` rows count as one."""
    # The table is empty if every row had a missing value.
    keys, counts = table if len(table[0]) else (np.zeros(1, int), np.ones(1, int))
    weights = WeightMoments(*np.broadcast_to(counts, (2, len(keys))).copy())
    if design_effect != 1:
        weights = WeightMoments(weights[0].astype(float), weights[1] * design_effect)
    axes: list[BinnedFeature] = []
    for axis in reversed(layout[0] + layout[1]):
        axes.insert(0, axis._replace(codes=keys[None] & (2**axis.bits - 1)))
        keys = keys >> axis.bits
    # Stop above the table's own cells, so that the gains inside them are extrapolated.
    # They hide nothing of two ordered axes, or if ties leave most of them empty.
    if sum(not a.is_discrete for a in axes) > 2 and len(keys) > 2 ** (table_bits - 4):
        sizes = np.asarray(count_observations(weights))
        median = float(np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf"))
        scale = find_scale_index(2 * median) if median > MIN_CELL_SIZE else 0
        options = options._replace(min_scale=max(options.min_scale, scale))
    features = axes[: len(layout[0])], axes[len(layout[0]) :]
    term = TermCounter(options, weights).measure_term(features)
    for first, *others in () if options.g else features:
        if first.is_discrete and not others:
            entropy = compute_entropy(np.bincount(first.codes[0], weights.weight))
            term.estimate.value[0] = min(term.value, entropy)
    return term


def _merge_blocks(blocks: list[BlockCounts]) -> BlockCounts:
    tables, subsets = zip(*blocks, strict=True)
    return list(map(_merge_tables, zip(*tables, strict=True))), _merge_rows(subsets)


def _merge_tables(tables: Sequence[KeyCounts]) -> KeyCounts:
    return _sum_by_key(*map(np.hstack, zip(*tables, strict=True)))


def _sum_by_key(keys: Array, counts: Array) -> KeyCounts:
    order = keys.argsort(kind="stable")  # merges the sorted runs
    keys = keys[order]
    starts: Array = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[starts], np.add.reduceat(counts[..., order], starts, axis=-1)


def _merge_rows(subsets: Sequence[tuple[Array, ...]]) -> tuple[Array, Array, Array]:
    hashes, counts, values = map(np.concatenate, zip(*subsets, strict=True))
    hashes, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return hashes, np.bincount(inverse, counts), values[first]
