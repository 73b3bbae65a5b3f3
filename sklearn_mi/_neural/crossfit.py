"""Cross-fitting with the networks of all folds trained as one stacked model."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import override

import numpy as np

from .._base import Z_95, Estimate
from .._data.sample import Sample
from .._migrations import PickledState
from .._stats.seeds import make_rng
from .._typing import Array
from .._validation import NON_NEGATIVE_REAL, POSITIVE_INTEGER, POSITIVE_REAL
from .base import AT_LEAST_TWO, BaseNeuralMI
from .config import CONFIG
from .design import MAX_INDICATORS, DesignMatrix, fit_design_matrices
from .docs import inherit_docstring
from .encoding import Data
from .features import find_correlated_features
from .folds import Fold, split_stacked_sample
from .gaussian import fit_significant_pairs
from .held_out import (
    compute_direction_weights,
    correct_optimism_bias,
    estimate_ceiling_bias,
)
from .migration import upgrade_stacked_state
from .state import NetworkState, StackedStart, order_variables
lazy from .networks.training import Schedule

type Matrices = Sequence[DesignMatrix]  # of two variables
# These limit time and memory.
MAX_COLUMNS = 20_000
_MAX_ROWS = 200_000
_MAX_CELLS = 50_000_000
_CELLS_PER_SECOND = 300_000  # so that encoding and evaluation fit within max_time
# The counterparts of SequentialMI's parameters.
BATCH_SIZE = 256
_EPOCH_STEPS = (25, 50)
_MAX_STALLED_EPOCHS = 5
_TOLERANCE = 2e-3


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class StackedMI(BaseNeuralMI):
    """The estimate from held-out and training rows, in one or both directions.

    Arrays of row indices have a column for each fold. The test rows also select
    one stopping epoch for all folds.

    Parameters
    ----------
    cv : int, splitter or iterable of (train, test), optional
        The networks of all splits train together, and each is evaluated on its test
        rows. By default, four shuffled folds, or the first of them past 30,000 rows.
        Autocorrelated rows are split into blocks of time, and ``groups`` stay whole.
    hidden_size : int, default=64
        The units in each of two hidden layers.
    penalty : float, default=1.0
        Scales the penalties that drop irrelevant columns and shrink the weights.
    learning_rate : float, default=0.02
        Adam's first step size. It falls when the validation loss plateaus.
    max_steps : int, default=2000
        The most training steps. Training usually stops earlier.
    max_time : float, optional
        Seconds after which training stops. A short time also limits the rows used.
    rank : bool, default=True
        Replace each ordered column by its normal scores. If False, standardize it.
    {parameters}

    Attributes
    ----------
    {attributes}
    held_out_mi_ : float
        The estimate from held-out rows alone, which is biased downward. ``mi_`` is
        midway between it and the estimate from training rows, if it is significant.

    Notes
    -----
    It takes at most 20,000 columns. With shuffled folds it uses a random 200,000 rows
    at most, and fewer where they would hold over 50 million values.
    """

    hidden_size: int = 64
    penalty: float = 1.0
    learning_rate: float = 0.02
    max_steps: int = 2000
    max_time: float | None = None

    _max_columns = MAX_COLUMNS
    _parameter_constraints = BaseNeuralMI._parameter_constraints | {
        "hidden_size": [AT_LEAST_TWO],
        "penalty": [NON_NEGATIVE_REAL],
        "max_steps": [POSITIVE_INTEGER],
        "max_time": [POSITIVE_REAL, None],
    }

    def _compute_ceiling(self, matrices: Matrices, fold: Fold) -> float:
        """Return the largest estimate that the network can give."""
        raise NotImplementedError

    def _fit_starts(
        self, sample: Sample, matrices: Matrices, fold: Fold
    ) -> dict[bool, StackedStart]:
        """Return each network's start by ``is_swapped``, the most important first."""
        return {False: self._fit_start(matrices, fold, sample.design_effect)}

    def _select_inputs(self, matrices: Matrices, start: StackedStart) -> Data:
        """Return the input of a network that models the second of ``matrices``."""
        raise NotImplementedError

    def _fit_start(
        self, matrices: Matrices, fold: Fold, design_effect: float
    ) -> StackedStart:
        """Fit the initial model of the second of ``matrices``, given the first."""
        x, y = (matrix.features for matrix in matrices)
        row_count = len(fold.train) / design_effect
        pairs = fit_significant_pairs(x, y, fold.train, row_count)
        masks = find_correlated_features(x, y, fold.train)
        return self._make_start(matrices, pairs, masks, row_count)

    def _make_start(
        self,
        matrices: Matrices,
        pairs: Sequence[Array],
        is_correlated: Sequence[Array],
        row_count: float,
    ) -> StackedStart:
        """Add the penalties to ``pairs``: the axes of x and y, and the correlations."""
        return StackedStart(
            [matrix.spec for matrix in matrices],
            pairs[:2],
            pairs[2],
            is_correlated,
            self.hidden_size,
            self.penalty / math.sqrt(row_count),
            max(CONFIG.ridge_rows / row_count, CONFIG.min_ridge),
        )

    @override
    def _upgrade_from_version_1(self, state: PickledState) -> None:
        super()._upgrade_from_version_1(state)
        upgrade_stacked_state(state)

    @override
    def _encode_sample(self, sample: Sample, state: NetworkState) -> Data:
        assert state.start is not None
        tables = order_variables((sample.x, sample.y), state.is_swapped)
        pairs = zip(state.start.designs, tables, strict=True)
        matrices = [s.build_matrix(s.encoding.encode_table(t)) for s, t in pairs]
        return self._select_inputs(matrices, state.start)

    @override
    def _fit_constant(self) -> None:
        super()._fit_constant()
        self.held_out_mi_ = 0.0

    @override
    def _fit(self, sample: Sample) -> Estimate:
        deadline = time.monotonic() + (self.max_time or np.inf)
        rng = make_rng(self.random_state)
        self._fit_constant()
        max_rows = self._limit_row_count(sample)
        sample, fold = split_stacked_sample(sample, self.cv, max_rows, rng)
        encodings = self._fit_encodings(sample, "rank" if self.rank else "standard")
        if not encodings:
            return Estimate(0.0, 1 / sample.n_rows)
        matrices, results = fit_design_matrices(sample, encodings), []
        starts = self._fit_starts(sample, matrices, fold)
        for index, (is_swapped, start) in enumerate(starts.items()):
            seconds = (deadline - time.monotonic()) / (len(starts) - index)
            schedule = self._make_schedule(start, fold, time.monotonic() + seconds)
            pair = order_variables(matrices, is_swapped)
            data = self._select_inputs(pair, start)
            state = NetworkState([m.spec.encoding for m in pair], is_swapped, start)
            results.append(self._train_network(state, data, fold, schedule, rng))
            if results[-1].trainer.is_stop_requested or time.monotonic() > deadline:
                break
        held_out = [r.held_out.values - r.state.excess for r in results]
        in_sample = [r.in_sample.values - r.state.excess for r in results]
        fractions = compute_direction_weights(held_out)
        self._store_networks(results, fractions, sample)
        test, train = (np.tensordot(fractions, r, 1) for r in (held_out, in_sample))
        self.held_out_mi_ = float(test.mean())
        estimate = correct_optimism_bias(test, train, fold, sample)
        resolution = _compute_resolution(sample, estimate)
        stderr = math.hypot(estimate.stderr, resolution, self._excess / 2)
        ceiling = self._compute_ceiling(matrices, fold)
        bias = estimate_ceiling_bias(test, ceiling)
        limited = self._limit_estimate(estimate.value + bias, stderr, ceiling)
        limited = replace(limited, underfitting=estimate.underfitting + bias)
        return self._compare_with_references(limited, sample)

    def _limit_row_count(self, sample: Sample) -> int:
        encodings = [*sample.x.encodings, *sample.y.encodings]
        category_count = sum(e.category_count for e in encodings if e.is_nominal)
        width = len(encodings) + min(category_count, 2 * MAX_INDICATORS)
        # The hidden layers cost as much as 30 columns, and 1,000 rows take no time.
        time_limit = _CELLS_PER_SECOND * (self.max_time or np.inf) / (width + 30)
        return int(min(_MAX_ROWS, _MAX_CELLS / width, max(time_limit, 1000)))

    def _make_schedule(
        self, start: StackedStart, fold: Fold, deadline: float
    ) -> Schedule:
        row_count, fold_count = fold.train.shape
        batch_size = BATCH_SIZE * (2 if fold_count == 1 else 1)
        steps = int(np.clip(2 * row_count / batch_size, *_EPOCH_STEPS))
        epochs, steps = max(1, self.max_steps // steps), min(steps, self.max_steps)
        return Schedule(
            batch_size, None, epochs, steps, _MAX_STALLED_EPOCHS, _TOLERANCE, deadline
        )


def _compute_resolution(sample: Sample, estimate: Estimate) -> float:
    """Return the standard error from dependence that is too weak to be found.

    It is lost in the selection of columns. If nothing was found, it may also be a
    canonical correlation under the noise of two wide variables.
    """
    x_width, y_width = sample.x.n_columns, sample.y.n_columns
    dof = math.sqrt(x_width + y_width)
    if estimate.value < Z_95 * estimate.stderr:
        dof = max(dof, math.sqrt(x_width * y_width) / (2 * Z_95))
    return dof * sample.design_effect / sample.n_rows
