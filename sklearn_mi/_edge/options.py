"""The caller's parameters of EDGE, in the form that the kernel takes."""

from dataclasses import dataclass

import numpy as np

from .._histogram.gains import DivergenceFunction
from .._histogram.multiscale import find_scale_index
from .._histogram.pairs import HistogramOptions
from .._typing import Array

_MAX_SCALE_INDEX = 12  # a larger minimum cell size than 4**13 rows is not supported


@dataclass(frozen=True)
class EdgeOptions:
    """See ``EDGE`` for the fields. ``g`` is None for Shannon's MI."""

    method: str = "nested"
    g: DivergenceFunction | None = None
    min_cell_size: int = 4
    n_shifts: int = 4
    bandwidths: int | Array = 10
    order: int | None = 2
    n_projections: int = 128
    rank: bool = True
    seed: int = 0

    def make_histogram_options(self) -> HistogramOptions:
        """Draw the grid shifts: up to half a cell of the first split, which has two."""
        shifts = np.random.default_rng(self.seed).random((self.n_shifts, 2, 2)) / 2
        shifts[0] = 0
        min_scale = min(find_scale_index(self.min_cell_size), _MAX_SCALE_INDEX)
        return HistogramOptions(shifts, min_scale, self.g)
