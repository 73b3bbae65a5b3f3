"""The fitted state of the nested method, and the scores of new rows under it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._data.sample import Sample
from .._data.weights import WeightMoments
from .._histogram.gains import DivergenceFunction
from .._histogram.multiscale import average_scale_gains, measure_scale_gains
from .._histogram.pairs import HistogramOptions
from .._state import fitted_state
from .._typing import Array
from .axes import AxisName
from .cross_fitting import Split
from .terms import Term, TermCounter, TermFeatures, bin_term
from .variable import BinnedVariable, VariableBinning


@fitted_state
class BandwidthEnsemble:
    """The public attributes of ``EDGE`` with these names."""

    bandwidths: Array
    base_estimates: Array
    weights: Array
    shifts: list[Array]


@fitted_state
class TermBinning:
    """Bins new rows on ``terms``. Each variable reads X (table index 0) or Y (1)."""

    terms: list[Term]
    table_indices: Sequence[int]
    variables: Sequence[VariableBinning]

    def bin_rows(self, sample: Sample) -> list[TermFeatures]:
        variables = [
            BinnedVariable((sample.x, sample.y)[index], fitted=fitted)
            for index, fitted in zip(self.table_indices, self.variables, strict=True)
        ]
        for variable in variables:
            # Format version 1 kept a map for each fold, and assigned rows by hash.
            if variable.projections:
                variable.fold_keys = sample.row_hashes >> np.uint64(32)
        return [bin_term(term, variables) for term in self.terms]


@fitted_state
class TermEnsemble:
    """The histograms that were averaged for a term, and the weights of their scales."""

    resolution_offset: int
    histogram_count: int
    scale_weights: Array


@fitted_state
class FittedSplit:
    """Adds ``coefficient`` times (the sum of the terms, less ``overlap``) to a score.

    ``codes`` holds, for each variable and axis, the (n,) codes of the counted rows, and
    ``row_weights`` their ``WeightMoments``, or nothing. Format version 1 was fitted
    without ``DyadicHistogram.limits_counts``.
    """

    coefficient: float
    overlap: float
    binning: TermBinning
    ensembles: list[TermEnsemble]
    codes: list[dict[AxisName, Array]]
    row_weights: list[Array]
    limits_counts: bool = True

    def score_rows(self, sample: Sample, options: HistogramOptions) -> float:
        """Return the mean log density ratio of new rows, by the fitted counts."""
        weights = WeightMoments(*self.row_weights) if self.row_weights else None
        counter = TermCounter(options, weights)
        new_counter = replace(counter, weights=sample.weight_moments)
        total = -self.overlap
        for index, new in enumerate(self.binning.bin_rows(sample)):
            fitted, ensemble = self._restore_features(index, new), self.ensembles[index]
            choices = ensemble.resolution_offset, ensemble.histogram_count
            gains = []
            for counts, rows in zip(
                counter.build_ensemble(fitted, *choices),
                new_counter.build_ensemble(new, *choices),
                strict=True,
            ):
                counts.limits_counts = self.limits_counts
                gains.append(
                    measure_scale_gains(
                        counts, min_scale=options.min_scale, g=options.g, held_out=rows
                    )
                )
            total += float(average_scale_gains(gains).gain[0] @ ensemble.scale_weights)
        return self.coefficient * total

    def _restore_features(self, index: int, new: TermFeatures) -> TermFeatures:
        """Return the features ``new`` of a term, with the codes of the counted rows."""
        term = self.binning.terms[index]
        x, y = (
            [
                feature._replace(codes=self.codes[k][name][None])
                for (name, _), feature in zip(term[k], new[k], strict=True)
            ]
            for k in (0, 1)
        )
        return x, y


@fitted_state
class NestedEdgeState:
    """``shifts`` and ``min_scale`` are as in ``HistogramOptions``."""

    ensemble: BandwidthEnsemble
    splits: list[FittedSplit]
    shifts: Array
    min_scale: int

    def score_rows(self, sample: Sample, g: DivergenceFunction | None) -> float:
        options = HistogramOptions(self.shifts, self.min_scale, g)
        return sum(split.score_rows(sample, options) for split in self.splits)


def export_split(split: Split, sample: Sample, coefficient: float) -> FittedSplit:
    """Return what scoring needs of a split of ``sample``."""
    variables, codes = [], []
    for k, variable in enumerate(split.variables):
        names = {name for term in split.terms for name, _ in term[k]}
        variables.append(variable.export_binning(names))
        codes.append({name: variable.export_codes(name) for name in names})
    table_indices = (0, 1) if split.variables[0].table is sample.x else (1, 0)
    binning = TermBinning(split.terms, table_indices, variables)
    ensembles = [
        TermEnsemble(m.resolution_offset, m.histogram_count, m.estimate.weights[0])
        for m in split.measurements
    ]
    weights = list(split.measurements[0].counter.weights or ())
    return FittedSplit(coefficient, split.overlap, binning, ensembles, codes, weights)
