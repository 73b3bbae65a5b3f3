"""The coarse bins of each column, kept from its score for the feature search."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .._data.column_kinds import NominalColumnFinder
from .._data.sample import Sample
from .._stats.ranks import split_into_blocks
from .._typing import Array
from .binning import BinnedFeature, SortedColumns
from .packed import PackedColumns


class CoarseCodes:
    """Each column of a sample as one discrete feature, in the smallest dtype.

    An ordered column has at most ``bits`` bits. Whoever sorts columns stores them here,
    so that ``group_features`` sorts only the others. A weak column, whose score is not
    clearly above 0, may be stored with only ``weak_bits``.
    """

    def __init__(self, sample: Sample, bits: int, weak_bits: int) -> None:
        self.sample, self.bits, self.weak_bits = sample, bits, weak_bits
        self._blocks: dict[int, BinnedFeature] = {}
        # For each column: its block, its position in that, and the bits that it serves.
        self._locations = np.zeros((3, sample.x.n_columns), dtype=np.intp)

    def store_columns(
        self, indices: Array, columns: SortedColumns, positions: Array
    ) -> None:
        """Keep ``columns`` at ``positions``: the sample's columns at ``indices``."""
        for group, feature in columns.coarsen_columns(positions, self.bits):
            self._store_block(indices[group], feature, self.bits)

    def store_packed_columns(
        self, indices: Array, columns: PackedColumns, is_weak: Array
    ) -> None:
        """Keep the valid ``columns``, which are the sample's columns at ``indices``."""
        for mask, bits in (is_weak, self.weak_bits), (~is_weak, self.bits):
            if (group := np.flatnonzero(mask & columns.is_valid)).size:
                feature = BinnedFeature(columns.compute_codes(group, bits), bits, False)
                self._store_block(indices[group], feature, bits)

    def group_features(
        self, indices: Array, bits: int
    ) -> Iterator[tuple[Array, BinnedFeature]]:
        """Yield positions in ``indices``, and their columns in at most ``bits`` bits.

        A feature ``is_discrete`` if it has no order, and then keeps all its bits.
        """
        self._sort_columns(indices[self._locations[2, indices] < bits])
        keys, positions, _ = self._locations[:, indices]
        for key in dict.fromkeys(keys.tolist()):
            group, block = np.flatnonzero(keys == key), self._blocks[key]
            feature = block._replace(codes=block.codes[positions[group]])
            coarse = feature.coarsen_bins(bits)
            yield group, coarse._replace(is_discrete=block.is_discrete)

    def get_features(self, indices: Array) -> list[BinnedFeature]:
        """Return a feature of ``bits`` bits for each column."""
        self._sort_columns(indices[self._locations[2, indices] < self.bits])
        return [
            self._blocks[key].select_columns(slice(position, position + 1))
            for key, position, _ in self._locations[:, indices].T.tolist()
        ]

    def _store_block(self, indices: Array, feature: BinnedFeature, bits: int) -> None:
        key = id(feature)  # unique without a lock
        self._blocks[key] = feature
        keys, positions, served_bits = self._locations
        keys[indices], served_bits[indices] = key, bits
        positions[indices] = np.arange(len(indices))

    def _sort_columns(self, indices: Array) -> None:
        if not indices.size:
            return
        sample, finder = self.sample, NominalColumnFinder(self.sample.y)
        for block in split_into_blocks(sample.n_rows, len(indices)):
            table = sample.x.select_columns(indices[block]).to_dense()
            columns = SortedColumns(table, sample.weight)
            positions = np.arange(table.n_columns)
            is_nominal = finder.find_in_sorted(
                table, columns.order, columns.starts, columns.n_unique, positions
            )
            if is_nominal.any():
                table = replace(table, is_nominal=table.is_nominal | is_nominal)
                columns = SortedColumns(table, sample.weight)
            self.store_columns(indices[block], columns, positions)
