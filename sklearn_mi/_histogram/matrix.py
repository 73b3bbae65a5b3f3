"""Score many pairs of the columns of two tables, a tile of the matrix at a time.

Within a tile, the regressions of all the pairs are matrix products.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np

from .._data.weights import WeightMoments
from .._parallel import map_jobs, split_for_jobs
from .._typing import Array
from .binning import BinnedColumns, FeaturePairs
from .pairs import HistogramOptions, score_pairs

# The codes of a tile's side, and the limits on its number of columns.
_TILE_CELLS, _TILE_SIZES = 1 << 20, (32, 256)
# Long columns may take more codes, since narrow tiles repeat the work on each column.
_LONG_TILE_CELLS, _LONG_TILE_SIZE = 1 << 23, 64
_MAX_PENDING_TILES = 128  # whose results are held at once


@dataclass(frozen=True)
class MatrixScorer:
    """If ``y`` is ``x``, the matrix is symmetric, and each pair is scored once."""

    x: BinnedColumns
    y: BinnedColumns
    options: HistogramOptions
    weights: WeightMoments | None

    def fill_matrix(self, matrix: Array, mask: Array, n_jobs: int | None) -> None:
        """Set the entries of ``mask``, both of the shape (x columns, y columns)."""

        def score_tile(tile: tuple[Array, Array]) -> tuple[Array, Array, Array]:
            rows, columns = tile
            is_needed = mask[rows[:, None], columns]
            j, i = np.nonzero((np.triu(is_needed) if rows is columns else is_needed).T)
            scores = self._score_tile(*tile, i, j) if i.size else np.empty(0)
            return rows[i], columns[j], scores

        x_sides = list(_split_columns(self.x, mask.any(axis=1)))
        if self.x is self.y:
            tiles = list(combinations_with_replacement(x_sides, 2))
        else:
            y_sides = _split_columns(self.y, mask.any(axis=0))
            tiles = list(product(x_sides, y_sides))
        # The largest first, so that the jobs end together.
        tiles.sort(key=lambda t: -len(t[0]) * len(t[1]) / (1 + (t[0] is t[1])))
        for start in range(0, len(tiles), _MAX_PENDING_TILES):
            part = tiles[start : start + _MAX_PENDING_TILES]
            for i, j, scores in map_jobs(score_tile, part, n_jobs):
                matrix[i, j] = scores
                if self.x is self.y:
                    matrix[j, i] = scores

    def _score_tile(self, rows: Array, columns: Array, i: Array, j: Array) -> Array:
        """Return the score of each pair of ``rows[i]`` and ``columns[j]``."""
        x = self.x.get_feature(rows)
        y = x if rows is columns else self.y.get_feature(columns)
        pairs = FeaturePairs(x, y, np.stack([i, j]))
        return score_pairs(pairs, self.options, self.weights).get_scores()


def _split_columns(bins: BinnedColumns, mask: Array) -> Iterator[Array]:
    """Yield the indices of the sides of the tiles, each of one kind."""
    indices = np.flatnonzero(mask)
    row_count = bins.codes.shape[1]
    size = int(np.clip(_TILE_CELLS // row_count, *_TILE_SIZES))
    size = max(size, min(_LONG_TILE_CELLS // row_count, _LONG_TILE_SIZE))
    for group in bins.list_kinds(indices):
        yield from split_for_jobs(indices[group], size, 1)
