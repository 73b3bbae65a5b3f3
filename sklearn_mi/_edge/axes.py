"""The axes of a histogram: their names, and the maps from values to bin codes."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np

from .._histogram.binning import bin_by_edges, find_bin_edges
from .._state import fitted_state
from .._typing import Array

# A column index, the whole row as one category, or (projection index, output index).
type AxisName = int | Literal["row"] | tuple[int, int]

_MAX_KNOTS = 1024  # bounds the number of the caller's values in the fitted state


@fitted_state
class AxisBinning:
    """How the values of one axis become codes below ``2**bits``.

    ``missing_code`` is the code of NaN, if any value was missing. ``edges``, of shape
    (2, cells), holds the least value and the code of each occupied cell. If
    ``is_interpolated``, it holds a subset of the cells, with linear codes in between.
    """

    bits: int
    is_discrete: bool
    is_nominal: bool
    n_unique: int
    missing_code: int | None
    edges: Array | None = None
    is_interpolated: bool = False

    def fit_edges(self, values: Array, codes: Array) -> Self:
        """Return a copy with the edges that map ``values`` to ``codes``, both (n,)."""
        edges = find_bin_edges(values, codes)
        if self.is_nominal or edges.shape[1] <= _MAX_KNOTS:
            return replace(self, edges=edges)
        # Keep the cells on both sides of evenly spaced codes. A point mass has unused
        # codes around it, so a heavy one is always kept.
        grid = np.linspace(edges[1, 0], edges[1, -1], _MAX_KNOTS // 2)
        above = edges[1].searchsorted(grid)
        is_kept = np.zeros(edges.shape[1], dtype=bool)
        is_kept[above] = is_kept[(above - 1).clip(min=0)] = True
        return replace(self, edges=edges[:, is_kept], is_interpolated=True)

    def bin_values(self, values: Array) -> Array:
        """Return the codes of (n,) new values. Unseen categories share the last one."""
        assert self.edges is not None
        if not self.is_interpolated:
            unseen_code = 2**self.bits - 1 if self.is_nominal else None
            return bin_by_edges(values, self.edges, unseen_code)
        knots = self.edges[:, np.isfinite(self.edges[0])]
        codes: Array = np.interp(values, knots[0], knots[1])
        codes[np.isnan(values)] = self.edges[1, -1]
        return codes.astype(np.int32)
