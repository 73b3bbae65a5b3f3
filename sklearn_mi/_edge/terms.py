"""Terms of an estimate. Each is the MI between some axes of X and some axes of Y."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._data.weights import WeightMoments
from .._histogram.binning import BinnedFeature, FeaturePairs
from .._histogram.dyadic import DyadicHistogram
from .._histogram.multiscale import (
    MultiscaleEstimate,
    measure_scale_gains,
    shrink_scale_gains,
)
from .._histogram.pairs import HistogramOptions, build_shifted_histograms, score_pairs
from .._typing import Array
from .axes import AxisName
from .variable import BinnedVariable

# Axes of one variable, each with the number of rounds of splits that skip it.
type Axes = tuple[tuple[AxisName, int], ...]
type Term = tuple[Axes, Axes]
# The codes of some rows on the axes of a term.
type TermFeatures = tuple[list[BinnedFeature], list[BinnedFeature]]


def make_term(x: Sequence[AxisName], y: Sequence[AxisName]) -> Term:
    return tuple((name, 0) for name in x), tuple((name, 0) for name in y)


def bin_term(term: Term, variables: Sequence[BinnedVariable]) -> TermFeatures:
    x = [variables[0].get_feature(*axis) for axis in term[0]]
    return x, [variables[1].get_feature(*axis) for axis in term[1]]


@dataclass(frozen=True)
class TermCounter:
    """Counts terms on one set of rows. Given (n,) ``strata``, the MI is conditional."""

    options: HistogramOptions
    weights: WeightMoments | None = None
    strata: Array | None = None

    @property
    def weight(self) -> Array | None:
        return self.weights.weight if self.weights else None

    def select_rows(self, rows: Array, weights: WeightMoments | None) -> TermCounter:
        if self.strata is None:
            return replace(self, weights=weights)
        strata = np.unique(self.strata[rows], return_inverse=True)[1]
        return TermCounter(self.options, weights, strata)

    def build_histogram(self, features: TermFeatures) -> DyadicHistogram:
        count = 1 if self.strata is None else int(self.strata.max()) + 1
        return DyadicHistogram(*features, self.weights, self.strata, count)

    def build_ensemble(
        self, features: TermFeatures, resolution_offset: int, histogram_count: int
    ) -> Iterator[DyadicHistogram]:
        """Yield the histograms that ``measure_term`` averaged, given its choices."""
        if histogram_count == 1 and resolution_offset == 0:
            return iter([self.build_histogram(features)])
        (x,), (y,), shifts = *features, self.options.shifts
        return build_shifted_histograms(x, y, resolution_offset, shifts, self.weights)

    def measure_term(self, features: TermFeatures) -> Measurement:
        """Estimate the MI of one term from the gains of its scales."""
        (x, y), options = features, self.options
        if len(x) == len(y) == 1 and self.strata is None:
            estimate, *fields = score_pairs(
                FeaturePairs(x[0], y[0]), options, self.weights
            )
            return Measurement(features, self, estimate, *(f.item() for f in fields))
        histogram = self.build_histogram(features)
        group_index = np.zeros(histogram.histogram_count, dtype=int)
        gains = measure_scale_gains(
            histogram, min_scale=options.min_scale, group_index=group_index, g=options.g
        )
        # The gains of many axes may stop at any cell size, so they are extrapolated no
        # further than those of two.
        estimate = shrink_scale_gains(gains, min(histogram.n_ordered, 2))
        return Measurement(features, self, estimate)


@dataclass(frozen=True)
class Measurement:
    """The estimate of one term. The last three fields are as in ``PairScores``."""

    features: TermFeatures
    counter: TermCounter
    estimate: MultiscaleEstimate
    resolution_offset: int = 0
    histogram_count: int = 1
    floor: float = -np.inf

    @property
    def value(self) -> float:
        return float(self.estimate.value[0])

    @property
    def variance(self) -> float:
        return float(self.estimate.variance[0])

    @property
    def is_discrete(self) -> bool:
        return all(f.is_discrete for f in self.features[0] + self.features[1])

    def estimate_singleton_bias(self) -> float:
        """Return what a contingency table may overstate: half a nat a singleton."""
        if self.value <= 0 or not self.is_discrete:
            return 0.0
        cells = self.counter.build_histogram(self.features).get_occupied_cells()
        marginal_count = np.minimum(cells.x.row_count, cells.y.row_count)
        is_singleton = (cells.joint.row_count < 1.5) & (marginal_count > 1.5)
        fraction = float(cells.weight[is_singleton].sum() / cells.weight.sum())
        return min(fraction, self.value) / 2
