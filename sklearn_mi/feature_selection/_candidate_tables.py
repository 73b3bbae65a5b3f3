"""G-tests of any subset of a search's candidates against one feature."""

from functools import partial

import numpy as np
from joblib import effective_n_jobs

from .._data.weights import WeightMoments
from .._histogram.binning import BinnedFeature
from .._histogram.contingency import (
    GTestResult,
    run_nested_g_tests,
    run_nested_table_tests,
)
from .._histogram.indicators import LevelIndicators, RowSelector
from .._histogram.tables import can_count_densely
from .._parallel import map_jobs, split_for_jobs
from .._stats.ranks import BLOCK_CELLS
from .._typing import Array

# Of a block of dense tables, in codes and in cells. Other tables take 8-byte keys.
_MAX_BLOCK_CODES, _MAX_BLOCK_CELLS = 1 << 23, 1 << 17
_MAX_SPAN_RATIO = 1.1  # testing a few more columns is faster than copying the others
_MIN_PARALLEL_CODES = 1 << 23  # fewer take less time than starting the threads
# Indicators take three bytes a code, and several passes over most columns to repay.
_INDICATOR_CODE_RANGE = range(1 << 18, 1 << 26)
_MIN_INDICATOR_COLUMNS, _MIN_INDICATOR_FRACTION = 32, 0.5
_MAX_INDICATOR_BITS, _MAX_SELECTOR_BITS = 2, 6
_PASSES_BEFORE_INDICATORS = 2


class CandidateTables:
    """Stacks the candidates of each width, so that no wide one widens every table.

    ``groups`` holds the indices of candidates with their discrete feature.
    """

    def __init__(
        self,
        groups: list[tuple[Array, BinnedFeature]],
        weights: WeightMoments | None,
        n_jobs: int | None,
    ) -> None:
        self.weights, self.n_jobs = weights, effective_n_jobs(n_jobs)
        count = sum(len(indices) for indices, _ in groups)
        self.bits, self.positions = np.empty((2, count), dtype=np.intp)
        for indices, feature in groups:
            self.bits[indices] = feature.bits
        self.stacks: dict[int, BinnedFeature] = {}
        for bits in set(self.bits.tolist()):
            members = np.flatnonzero(self.bits == bits)
            self.positions[members] = np.arange(len(members))
            shape = len(members), groups[0][1].codes.shape[1]
            codes = np.empty(shape, dtype=np.min_scalar_type(2**bits - 1))
            self.stacks[bits] = BinnedFeature(codes, bits, True)
        for indices, feature in groups:
            self.stacks[feature.bits].codes[self.positions[indices]] = feature.codes
        self.pass_counts = dict.fromkeys(self.stacks, 0)
        self.indicators: dict[int, LevelIndicators] = {}

    def run_tests(
        self, indices: Array, other: BinnedFeature, other_bits: list[int]
    ) -> list[GTestResult]:
        """Test the candidates at ``indices`` against each number of ``other_bits``."""
        results = np.empty((len(other_bits), len(GTestResult._fields), len(indices)))
        row_count, blocks = other.codes.shape[1], []
        n_jobs = self.n_jobs if len(indices) * row_count >= _MIN_PARALLEL_CODES else 1
        for bits, stack in self.stacks.items():
            if not (members := np.flatnonzero(self.bits[indices] == bits)).size:
                continue
            size = 2 * BLOCK_CELLS // row_count
            if can_count_densely(stack, other, self.weights):
                if indicators := self._find_indicators(stack, len(members), other):
                    positions = self.positions[indices[members]]
                    tables = indicators.count_tables(RowSelector(other))[:, :, 0]
                    tables = tables.take(positions, axis=2).astype(np.intp)
                    results[..., members] = run_nested_table_tests(tables, other_bits)
                    continue
                cell_limit = _MAX_BLOCK_CELLS >> bits + other.bits
                size = min(_MAX_BLOCK_CODES // row_count, cell_limit)
            blocks += split_for_jobs(members, size, n_jobs)
        test_block = partial(self._test_block, other, other_bits)
        parts = map_jobs(test_block, [indices[block] for block in blocks], n_jobs)
        for block, part in zip(blocks, parts, strict=True):
            results[..., block] = part
        return [GTestResult(*fields) for fields in results]

    def _find_indicators(
        self, stack: BinnedFeature, tested_count: int, other: BinnedFeature
    ) -> LevelIndicators | None:
        """Return the indicators of ``stack``, if they are the faster way to count."""
        bits, minimum = stack.bits, _MIN_INDICATOR_FRACTION * len(stack.codes)
        is_narrow = bits <= _MAX_INDICATOR_BITS and other.bits <= _MAX_SELECTOR_BITS
        is_large = tested_count >= max(minimum, _MIN_INDICATOR_COLUMNS)
        is_large &= stack.codes.size in _INDICATOR_CODE_RANGE
        if self.weights or not (is_narrow and is_large):
            return None
        if self.pass_counts[bits] == _PASSES_BEFORE_INDICATORS:
            self.indicators[bits] = LevelIndicators(stack)
        self.pass_counts[bits] += 1
        return self.indicators.get(bits)

    def _test_block(
        self, other: BinnedFeature, other_bits: list[int], indices: Array
    ) -> list[GTestResult]:
        stack = self.stacks[self.bits[indices[0]]]
        positions = self.positions[indices]
        first, stop = positions[0], positions[-1] + 1
        if stop - first > _MAX_SPAN_RATIO * len(positions):
            features = stack.select_columns(positions)
            return run_nested_g_tests(features, other, other_bits, self.weights)
        features = stack.select_columns(slice(first, stop))
        results = run_nested_g_tests(features, other, other_bits, self.weights)
        return [GTestResult(*(f[positions - first] for f in r)) for r in results]
