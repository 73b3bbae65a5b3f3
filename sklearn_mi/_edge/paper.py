"""EDGE as published by Noshad, Zeng and Hero (ICASSP 2019).

It uses flat grids, plug-in counts, and ensemble weights that cancel the bias.
"""

from collections.abc import Sequence

import numpy as np

from .._base import Estimate
from .._data.sample import Sample
from .._data.table import Table
from .._histogram.binning import BinnedFeature
from .._histogram.dyadic import DyadicHistogram
from .._histogram.gains import (
    DivergenceFunction,
    compute_density_ratio,
    compute_plug_in_sum,
    compute_shannon_g,
    differentiate_g,
)
from .._state import fitted_state
from .._stats.hashing import hash_rows
from .._stats.ranks import compute_quantiles, fit_quantile_maps, map_quantiles
from .._typing import Array
from .options import EdgeOptions
from .state import BandwidthEnsemble


@fitted_state
class GridCoordinates:
    """Optional rank maps and random projection of a variable's p ordered columns."""

    quantile_maps: list[Array] | None
    projection: Array | None

    def transform_table(self, table: Table, quantiles: Array | None = None) -> Array:
        """Return (n, d) points. ``quantiles`` are those of the fitted rows."""
        values = scaled = table.values[:, ~table.is_nominal]
        if quantiles is not None:
            scaled = quantiles
        elif self.quantile_maps:
            scaled = map_quantiles(values, self.quantile_maps)
        if self.projection is None:
            return np.where(np.isnan(values), np.nan, scaled)
        return np.asarray(np.nan_to_num(scaled) @ self.projection)


@fitted_state
class GridCounts:
    """The sorted hashes of the cells of X and of Y, and the counts of their pairs.

    A key is the index of the cell of Y, followed by the bits of that of X.
    """

    cells: list[Array]
    keys: Array
    counts: Array

    def score_rows(
        self, hashes: list[Array], weight: Array | None, g: DivergenceFunction
    ) -> float:
        """Return the Nguyen-Wainwright-Jordan bound on new rows with these cell hashes.

        That is E g'(r) on the pairs, less E [r g'(r) - g(r)] on the product of the
        marginals. The density ratio r has Witten-Bell smoothing.
        """
        x_size, y_size = map(len, self.cells)
        x_bits, total = x_size.bit_length(), self.counts.sum()
        x_fitted, y_fitted = self.keys & (2**x_bits - 1), self.keys >> x_bits
        x_counts = np.bincount(x_fitted, self.counts, x_size + 1)
        y_fractions = np.bincount(y_fitted, self.counts, y_size + 1) / total
        prior = np.bincount(x_fitted, minlength=x_size + 1) + 1

        def compute_ratio(counts: Array, x: Array, y: Array) -> Array:
            numerator: Array = counts / y_fractions[y].clip(min=1e-300) + prior[x]
            ratio: Array = numerator / (x_counts[x] + prior[x])
            return np.where(y_fractions[y] > 0, ratio, 1)

        def compute_conjugate(ratio: Array) -> Array:
            return np.asarray(ratio * differentiate_g(g, ratio) - g(ratio))

        if_empty = compute_conjugate(prior / (x_counts + prior))
        if_occupied = compute_conjugate(compute_ratio(self.counts, x_fitted, y_fitted))
        product = x_counts[x_fitted] * y_fractions[y_fitted]
        penalty = x_counts @ if_empty + product @ (if_occupied - if_empty[x_fitted])
        x, y = map(_find_indices, self.cells, hashes, strict=True)
        counts = np.append(self.counts, 0)[_find_indices(self.keys, y << x_bits | x)]
        slopes = differentiate_g(g, compute_ratio(counts, x, y))
        return float(np.average(slopes, weights=weight) - penalty / total)


@fitted_state
class PaperEdgeState:
    """The coordinates of X and of Y, and a grid for each bandwidth."""

    ensemble: BandwidthEnsemble
    coordinates: Sequence[GridCoordinates]
    grids: Sequence[GridCounts]

    def score_rows(self, sample: Sample, g: DivergenceFunction | None) -> float:
        """Return the mean of the grids' bounds, which negative weights would break."""
        x, y = self.coordinates
        points = x.transform_table(sample.x), y.transform_table(sample.y)
        total, bandwidths, shifts = 0.0, self.ensemble.bandwidths, self.ensemble.shifts
        for k, grid in enumerate(self.grids):
            hashes = _hash_cells(sample, points, bandwidths, shifts, k)
            total += grid.score_rows(hashes, sample.weight, g or compute_shannon_g)
        return total / len(self.grids)


def compute_default_bandwidths(count: int, row_count: int, dimension: int) -> Array:
    """Return t N^(-1/(2d)), with t spread evenly over [1/2, 3/2]."""
    return np.linspace(0.5, 1.5, count) * float(row_count ** (-1 / (2 * dimension)))


def compute_ensemble_weights(bandwidths: Array, order: int) -> Array:
    """Return the least-norm weights with sum 1 that cancel powers 1 to ``order``."""
    powers = np.arange(min(order, len(np.unique(bandwidths)) - 1) + 1)
    constraints: Array = (bandwidths / bandwidths.mean()) ** powers[:, None]
    return np.asarray(np.linalg.pinv(constraints)[:, 0])


def fit_grids(sample: Sample, options: EdgeOptions) -> tuple[PaperEdgeState, Estimate]:
    """Count a randomly shifted grid at each bandwidth, and weight the estimates."""
    rng, g = np.random.default_rng(options.seed), options.g or compute_shannon_g
    tables = sample.x, sample.y
    fits = [_fit_coordinates(table, sample.weight, options, rng) for table in tables]
    coordinates, points = zip(*fits, strict=True)
    dimension, bandwidths = max(1, sum(p.shape[1] for p in points)), options.bandwidths
    if isinstance(bandwidths, int):
        bandwidths = compute_default_bandwidths(bandwidths, sample.n_rows, dimension)
    order = dimension if options.order is None else options.order
    weights = compute_ensemble_weights(bandwidths, order)
    shifts = [rng.random((len(bandwidths), p.shape[1])) for p in points]
    grids, influence = [], np.zeros(sample.n_rows)
    estimates, singleton_fractions = np.empty((2, len(bandwidths)))
    for k in range(len(bandwidths)):
        hashes = _hash_cells(sample, points, bandwidths, shifts, k)
        (x_cells, x), (y_cells, y) = (np.unique(h, return_inverse=True) for h in hashes)
        x_bits, y_bits = len(x_cells).bit_length(), len(y_cells).bit_length()
        x_feature = BinnedFeature(x[None], x_bits, True)
        y_feature = BinnedFeature(y[None], y_bits, True)
        histogram = DyadicHistogram([x_feature], [y_feature], sample.weight_moments)
        cells = histogram.get_occupied_cells()
        keys = histogram.joint.list_occupied_keys()
        estimates[k] = compute_plug_in_sum(g, cells)
        slopes = differentiate_g(g, compute_density_ratio(cells))
        influence += weights[k] * slopes[keys.ravel().searchsorted(y << x_bits | x)]
        fractions = cells.weight / cells.weight.sum()
        singleton_fractions[k] = fractions[cells.joint.row_count < 1.5].sum()
        counts = fractions * cells.total.row_count[0]
        grids.append(GridCounts([x_cells, y_cells], keys, counts))
    ensemble = BandwidthEnsemble(bandwidths, estimates, weights, shifts)
    stderr = float(influence.std() / np.sqrt(sample.n_rows))
    is_saturated = bool(np.median(singleton_fractions) > 0.5)
    estimate = Estimate(float(weights @ estimates), stderr, is_saturated)
    return PaperEdgeState(ensemble, coordinates, grids), estimate


def _fit_coordinates(
    table: Table, weight: Array | None, options: EdgeOptions, rng: np.random.Generator
) -> tuple[GridCoordinates, Array]:
    """Return the coordinates of a variable, and the (n, d) points of its own rows."""
    values = table.values[:, ~table.is_nominal]
    width, projection, maps, quantiles = values.shape[1], None, None, None
    if width > options.n_projections:
        # Gaussian, so 2-stable: distances are kept up to a common factor.
        projection = rng.standard_normal((width, options.n_projections)) / width**0.5
    if options.rank and width:
        maps = fit_quantile_maps(values, weight)
        quantiles = compute_quantiles(values, weight)
    coordinates = GridCoordinates(maps, projection)
    return coordinates, coordinates.transform_table(table, quantiles)


def _hash_cells(
    sample: Sample, points: Sequence[Array], widths: Array, shifts: list[Array], k: int
) -> list[Array]:
    """Hash floor(point / width + shift) and the nominal columns, on grid ``k``."""
    return [
        hash_rows(np.floor(p / widths[k] + shift[k]), t.values[:, t.is_nominal])
        for t, p, shift in zip((sample.x, sample.y), points, shifts, strict=True)
    ]


def _find_indices(known: Array, values: Array) -> Array:
    """Return each value's index in the sorted ``known``, or its length if absent."""
    index = known.ravel().searchsorted(values).clip(max=len(known) - 1)
    return np.where(known[index] == values, index, len(known))
