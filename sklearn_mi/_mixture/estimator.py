"""The candidate of AutoMI for high MI in continuous data."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, override

import numpy as np
from numpy.random import Generator

from .._base import BaseMI, Estimate, MITags
from .._data.sample import Sample
from .._neural.folds import Fold, split_stacked_sample
from .._neural.held_out import correct_optimism_bias
from .._serial.dependence import measure_design_effect
from .._state import fitted_state
from .._stats.saturation import compute_rank_ceiling, is_near_ceiling
from .._stats.seeds import make_rng
from .._typing import Array, RandomSeed
from .config import CONFIG
from .coordinates import CoordinateMap, VariateMap, fit_coordinates
from .folds import FoldPoints
from .model import Mixture

# These limit time and memory.
_MAX_ROWS = 30_000
_MAX_CELLS = 50_000_000


@fitted_state
class MixtureState:
    """The maps of x and y, each fold's mixture, and the nats that the check removed."""

    maps: Sequence[CoordinateMap] = ()
    mixtures: Sequence[Mixture] = ()
    excess: float = 0.0


@dataclass(kw_only=True, repr=False, eq=False)
class MixtureMI(BaseMI):
    """The mean of ln q(x, y) / (q(x) q(y)), where q is a mixture of Gaussians.

    Its coordinates are the normal scores of the columns or of their independent
    components, or the canonical variates of wide variables. The estimate is 0 if they
    have no density, or if the model fails its check.
    """

    max_time: float | None = None
    random_state: RandomSeed = None

    @override
    def __sklearn_tags__(self) -> MITags:
        return replace(super().__sklearn_tags__(), trains_networks=True)

    @override
    def _fit_sample(self, sample: Sample) -> Self:
        return super()._fit_sample(sample.set_block_size(measure_design_effect(sample)))

    @override
    def _fit(self, sample: Sample) -> Estimate:
        deadline = time.monotonic() + (self.max_time or np.inf)
        rng = make_rng(self.random_state)
        width = sample.x.n_columns + sample.y.n_columns
        max_rows = min(_MAX_ROWS, _MAX_CELLS // width)
        sample, fold = split_stacked_sample(sample, None, max_rows, rng)
        self._state = MixtureState()
        maps, coordinates = fit_coordinates(sample, fold)
        fit_points = partial(self._fit_points, sample, fold, rng, deadline)
        if maps and (estimate := fit_points(maps, coordinates)):
            return estimate
        if wide_maps := [m for m in maps if isinstance(m, VariateMap)]:
            # Later pairs may be functions of earlier ones, yet hold more MI too.
            count = _count_independent_pairs(coordinates, fold, rng)
            maps = [replace(m, axes=m.axes[:, :count]) for m in wide_maps]
            if estimate := fit_points(maps, [c[..., :count] for c in coordinates]):
                return replace(estimate, is_saturated=True)
        return Estimate(0.0, 1 / sample.n_rows)

    def _fit_points(
        self,
        sample: Sample,
        fold: Fold,
        rng: Generator,
        deadline: float,
        maps: Sequence[CoordinateMap],
        coordinates: list[Array],
    ) -> Estimate | None:
        """Fit and store the mixtures. Return None if they fail their check."""
        points = FoldPoints.join_coordinates(coordinates, fold.train.shape[1])
        mixtures = points.fit_mixtures(fold, deadline)
        marginals = points.measure_marginals(mixtures, fold, rng)
        excess = min(divergence.significant_value for divergence in marginals)
        if excess > CONFIG.max_misfit:
            return None
        self._state = MixtureState(maps, mixtures, excess)
        ratios = points.compute_log_ratios(mixtures)
        held_out, in_sample = (
            np.take_along_axis(ratios, rows, axis=0) for rows in (fold.test, fold.train)
        )
        estimate = correct_optimism_bias(held_out, in_sample, fold, sample)
        # The estimate falls short by D(x, y) - D(x) - D(y), so by at most D(x, y).
        joint = points.measure_divergence(mixtures, fold, rng, slice(None))
        unseen = CONFIG.unseen_misfit_ratio * joint.significant_value
        underfitting = max(estimate.underfitting, joint.value + joint.stderr + unseen)
        width = min(variable.shape[2] for variable in coordinates)
        ceiling = compute_rank_ceiling(sample.n_rows / CONFIG.rank_resolution, width)
        is_saturated = is_near_ceiling(estimate.value, ceiling, CONFIG.ceiling_margin)
        stderr = math.hypot(estimate.stderr, excess)
        return Estimate(estimate.value - excess, stderr, is_saturated, underfitting)

    @override
    def _score(self, sample: Sample) -> float:
        state = self._state
        if not state.maps:
            return 0.0
        tables = zip(state.maps, (sample.x, sample.y), strict=True)
        coordinates = [m.map_table(table) for m, table in tables]
        points = FoldPoints.join_coordinates(coordinates, len(state.mixtures))
        ratios = points.compute_log_ratios(state.mixtures).mean(axis=1)
        return float(np.average(ratios, weights=sample.weight)) - state.excess


def _count_independent_pairs(
    coordinates: list[Array], fold: Fold, rng: Generator
) -> int:
    """Return how many leading pairs come before one that puts both on a manifold."""
    for count in range(2, coordinates[0].shape[2] + 1):
        leading = [variates[..., :count] for variates in coordinates]
        points = FoldPoints.join_coordinates(leading, fold.train.shape[1])
        gaussians = points.fit_mixtures(fold, deadline=0.0)
        marginals = points.measure_marginals(gaussians, fold, rng)
        if min(d.significant_value for d in marginals) > CONFIG.max_gaussian_misfit:
            return count - 1
    return coordinates[0].shape[2]
