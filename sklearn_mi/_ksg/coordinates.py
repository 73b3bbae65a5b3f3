"""Map columns to the coordinates in which neighbors are found.

Coordinates are integers held in floats, so that ties in distance are exact. An ordinal
column lies within ``MAX_DISTANCE / 2`` of zero. Categories are multiples of
``CATEGORY_SPACING``, so no ball contains two of them.
"""

import numpy as np

from .._data.table import Table
from .._state import fitted_state
from .._stats.ranks import map_quantiles
from .._typing import Array

MAX_DISTANCE = 2.0**48
CATEGORY_SPACING = 4 * MAX_DISTANCE
_MAX_COORDINATE = MAX_DISTANCE / 8  # of a value that is not missing


@fitted_state
class RankAxes:
    """Each column's quantile map, and twice the number of fitted rows."""

    maps: list[Array]
    scale: float

    def compute_points(self, table: Table) -> Array:
        quantiles = map_quantiles(table.values, self.maps)
        return _insert_categories(quantiles * self.scale, table)


@fitted_state
class StandardizedAxes:
    """Each column's mean and standard deviation, and the length of one deviation."""

    mean: Array
    std: Array
    scale: float

    def compute_points(self, table: Table) -> Array:
        z_scores = (table.values - self.mean) / self.std
        points = np.clip(z_scores * self.scale, -_MAX_COORDINATE, _MAX_COORDINATE)
        return _insert_categories(np.nan_to_num(points, nan=MAX_DISTANCE / 2), table)


@fitted_state
class NeighborSpace:
    """One variable's axes, and the (n, p) coordinates of the fitted rows."""

    axes: RankAxes | StandardizedAxes
    points: Array


def fit_space(table: Table, rank: bool) -> NeighborSpace:
    if rank:
        points = _insert_categories(2 * table.n_rows * table.compute_quantiles(), table)
        return NeighborSpace(RankAxes(table.quantile_maps, 2 * table.n_rows), points)
    present = np.ma.masked_invalid(table.values.astype(float))
    mean, std = present.mean(axis=0).filled(0), present.std(axis=0).filled(0)
    scale = _MAX_COORDINATE / np.sqrt(table.n_rows)  # no z-score exceeds sqrt(n)
    axes = StandardizedAxes(mean, np.where(std > 0, std, 1), scale)
    return NeighborSpace(axes, axes.compute_points(table))


def _insert_categories(coordinates: Array, table: Table) -> Array:
    """Round ``coordinates``, and replace those of the nominal columns of ``table``."""
    points = np.rint(coordinates)
    if any(table.is_nominal):
        codes = np.nan_to_num(table.values[:, table.is_nominal], nan=-1)
        points[:, table.is_nominal] = codes * CATEGORY_SPACING
    return points
