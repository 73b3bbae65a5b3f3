"""Estimators that train one network for each fold in turn, or one on a stream."""

import math
from dataclasses import dataclass, replace
from numbers import Integral
from typing import override

import numpy as np
from numpy.random import Generator

from .._base import Estimate
from .._data.column_kinds import NominalColumnFinder
from .._data.sample import Sample
from .._data.table import Table
from .._migrations import PickledState
from .._stats.seeds import make_rng
from .._typing import Array
from .._validation import (
    NON_NEGATIVE_REAL,
    POSITIVE_INTEGER,
    POSITIVE_REAL,
    StrOptions,
    warn_caller,
)
from .base import (
    AT_LEAST_TWO,
    DECAY_RATE,
    BaseNeuralMI,
    compute_sample_ceiling,
    isolate_torch_state,
)
from .config import CONFIG
from .docs import inherit_docstring
from .encoding import Data, Encodings, Normalization
from .folds import Fold, make_folds
from .held_out import estimate_ceiling_bias
from .migration import upgrade_sequential_state
from .smoothing import compute_moving_average, compute_moving_stderr
from .state import CallbackState, NetworkState, NeuralState, order_variables
from .streaming import StreamingMI
lazy from .networks.layers import Architecture
lazy from .networks.training import Schedule, Trainer

# The underfitting over the optimism. A learning curve that converges as 1 / sqrt(n)
# gives 1.2, and early stopping hides part of the optimism.
_OPTIMISM_MULTIPLE = 2.0


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class SequentialMI(BaseNeuralMI, StreamingMI):
    """Cross-fitting with early stopping on validation rows, and ``partial_fit``.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(64, 64)
        The hidden layers of each network.
    activation : {"silu", "relu", "tanh"}, default="silu"
        Their activation.
    gaussian_start : bool, default=True
        Start from a fitted Gaussian model, and learn only what it misses. It is not
        added to a custom critic.
    batch_size : int, default=256
        Rows in a training step.
    learning_rate : float, default=0.003
        Adam's step size. ``fit`` lowers it when the validation loss plateaus.
    max_epochs : int, default=100
        The most epochs of ``fit``. An epoch is a pass over the training rows, but at
        most 100 steps, and at least 20 unless there are very few rows.
    patience : int or None, default=4
        Stop after this many epochs that gain less than ``tol`` on the validation rows.
    tol : float, default=0.001
        The least gain that counts.
    max_grad_norm : float or None, default=5.0
        Gradients with a larger norm are scaled down to this.
    smoothing : float, default=0.99
        The decay of the moving average in ``smoothed_trace_``.
    cv : int, splitter or iterable of (train, test), optional
        The estimate comes from the test rows of each split. By default, three shuffled
        folds, or fewer once they hold 4,000 rows. Autocorrelated rows are split into
        blocks of time, and ``groups`` are kept whole.
    rank : bool, default=True
        Replace each ordered column by its normal scores.
    standardize : bool, default=True
        When ``rank`` is False, give each column mean 0 and variance 1.
    {parameters}

    Attributes
    ----------
    {attributes}
    ceiling_ : float
        The largest estimate that the number of negatives allows; infinite for a flow.
    trace_, smoothed_trace_ : ndarray of shape (n_steps,)
        The estimate from each training batch, and its moving average. After ``fit``
        they are the first fold's, on its training rows.
    """

    hidden_layer_sizes: tuple[int, ...] = (64, 64)
    activation: str = "silu"
    gaussian_start: bool = True
    batch_size: int = 256
    max_epochs: int = 100
    patience: int | None = 4
    tol: float = 1e-3
    max_grad_norm: float | None = 5.0
    smoothing: float = 0.99
    standardize: bool = True

    _max_columns = 5_000  # the Gaussian start takes their square in memory
    _parameter_constraints = BaseNeuralMI._parameter_constraints | {
        "hidden_layer_sizes": ["array-like"],
        "activation": [StrOptions({"relu", "silu", "tanh"})],
        "gaussian_start": ["boolean"],
        "batch_size": [AT_LEAST_TWO],
        "max_epochs": [POSITIVE_INTEGER],
        "patience": [POSITIVE_INTEGER, None],
        "tol": [NON_NEGATIVE_REAL],
        "max_grad_norm": [POSITIVE_REAL, None],
        "smoothing": [DECAY_RATE],
        "standardize": ["boolean"],
    }

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        sizes = self.hidden_layer_sizes
        if not (len(sizes) and all(isinstance(s, Integral) and s > 0 for s in sizes)):
            raise ValueError(
                f"hidden_layer_sizes must hold positive integers; got {sizes!r}."
            )

    @override
    def _upgrade_from_version_1(self, state: PickledState) -> None:
        super()._upgrade_from_version_1(state)
        upgrade_sequential_state(state)

    def _make_architecture(self, rng: Generator) -> Architecture:
        sizes = self.hidden_layer_sizes
        return Architecture(sizes, self.activation, self.gaussian_start, rng)

    def _should_swap_variables(self, encodings: Encodings) -> bool:
        """Return whether X is the simpler variable, and so the better one to model."""
        x_cost, y_cost = (2 * e.is_continuous.sum() + len(e.atoms) for e in encodings)
        return bool(x_cost < y_cost)

    def _create_state(self, sample: Sample) -> NetworkState | None:
        """Return an untrained network's state, or None if there is nothing to learn."""
        scaling: Normalization = "standard" if self.standardize else None
        encodings = self._fit_encodings(sample, "rank" if self.rank else scaling)
        if not encodings:
            return None
        is_swapped = self._should_swap_variables(encodings)
        return NetworkState(order_variables(encodings, is_swapped), is_swapped)

    @override
    def _encode_sample(
        self, sample: Sample, state: NetworkState, is_fitted: bool = False
    ) -> Data:
        x, y = order_variables((sample.x, sample.y), state.is_swapped)
        first, second = state.encodings
        return first.encode_table(x, is_fitted) + second.encode_table(y, is_fitted)

    @override
    def _fit_constant(self) -> None:
        super()._fit_constant()
        self.ceiling_ = np.inf
        self._store_trace(np.empty(0))

    @override
    def _fit(self, sample: Sample) -> Estimate:
        self._fit_constant()
        is_too_small = sample.n_rows < CONFIG.min_row_count
        if is_too_small or not (state := self._create_state(sample)):
            self._is_constant = True
            return Estimate(0.0, is_too_small * np.log(sample.n_rows))
        rng, results = make_rng(self.random_state), []
        data = self._encode_sample(sample, state, is_fitted=True)
        with self._seed_torch(rng):
            for fold in (folds := make_folds(sample, self.cv, rng)):
                schedule = self._make_schedule(len(fold.train))
                results.append(self._train_network(state, data, fold, schedule, rng))
                if results[-1].trainer.is_stop_requested:
                    break
            self._store_diagnostics(results[0].trainer, data, folds[0])
        tests = [fold.test for fold in folds[: len(results)]]
        fractions = np.array([len(test) for test in tests]) / sum(map(len, tests))
        self._store_networks(results, fractions, sample)
        self.ceiling_ = min(result.held_out.ceiling for result in results)
        value = fractions @ [result.held_out.mean for result in results]
        # A fit loses about as much on new rows as it gains on its own (Akaike).
        optimism = max(0.0, fractions @ [r.in_sample.mean for r in results] - value)
        test_count: float = len(np.unique(np.concatenate(tests)))
        test_count *= self.effective_sample_size_ / sample.n_rows
        ratios = np.concatenate([result.held_out.values for result in results])
        # A network that learned nothing has no variance, yet may miss 2 / n nats.
        biases = optimism / 2, 2 / test_count, self._excess / 2
        stderr = math.hypot(ratios.std() / test_count**0.5, *biases)
        estimate = self._limit_estimate(value - self._excess, stderr, self.ceiling_)
        ceiling_bias = estimate_ceiling_bias(ratios, self.ceiling_)
        estimate = replace(
            estimate,
            is_saturated=estimate.is_saturated or all(r.is_exact for r in results),
            underfitting=_OPTIMISM_MULTIPLE * optimism + 2 * ceiling_bias,
        )
        return self._compare_with_references(estimate, sample)

    def _make_schedule(self, row_count: int) -> Schedule:
        steps = int(np.clip(row_count // self.batch_size, *CONFIG.epoch_steps))
        stopping = self.max_epochs, min(steps, row_count // 4 + 1), self.patience
        return Schedule(self.batch_size, self.max_grad_norm, *stopping, self.tol)

    def _store_diagnostics(self, trainer: Trainer, data: Data, fold: Fold) -> None:
        """Set the public attributes that describe the first fold."""
        self._store_trace(np.array(trainer.trace))

    def _store_trace(self, trace: Array) -> Array:
        """Set the traces. Return the one that is smoothed, with outliers clipped.

        One large negative can lower a batch's estimate by thousands of nats.
        """
        clipped = trace.clip(min=-self.ceiling_)
        self.trace_ = trace
        self.smoothed_trace_ = compute_moving_average(clipped, self.smoothing)
        return clipped

    @override
    def _start_stream(self, sample: Sample) -> None:
        self._fit_constant()
        x, y = _mark_codes(sample.x, sample.y), _mark_codes(sample.y, sample.x)
        if not (state := self._create_state(replace(sample, x=x, y=y))):
            raise ValueError(
                "X or Y is constant, or holds only IDs, in the first call of "
                "partial_fit, which fixes the quantiles and the categories. Start with "
                "more rows, shuffled."
            )
        self._state = NeuralState([state])

    @override
    def _fit_batch(
        self, sample: Sample, rows: Array, is_new: Array, rng: Generator
    ) -> Estimate | None:
        if not is_new.any():
            warn_caller(
                "partial_fit has seen all these rows, so they cannot update the "
                "estimate. For several passes over one sample, use fit."
            )
        state = self._state.networks[0]  # after fit, that of the first fold
        data, new_rows = self._encode_sample(sample, state), rows[is_new]
        schedule = Schedule(self.batch_size, self.max_grad_norm)
        context = self._make_callback_context(state, 0, self._resume_callbacks(state))
        with isolate_torch_state(), self._seed_torch(rng):
            if state.weights:
                network = self._load_network(state)
            else:
                network = self._create_network(state, rng)
                halves = (rows[::2], rows[1::2]) if len(rows) > 3 else (rows, rows)
                network.initialize_weights(data, *halves)
            trainer = Trainer(self, network, schedule, context)
            state = trainer.continue_training(state, data, new_rows, rows[~is_new], rng)
        trace = np.append(self.trace_ if self._stream else [], trainer.trace)
        if trainer.trace:
            batch_size = -(-len(new_rows) // len(trainer.trace))
            self.ceiling_ = network.compute_batch_ceiling(batch_size)
        ceiling = compute_sample_ceiling(sample, self._seen_rows.row_count)
        self._state = NeuralState([replace(state, fraction=1.0, excess=0.0)], ceiling)
        stderr = compute_moving_stderr(self._store_trace(trace), self.smoothing)
        if not len(trace):
            return None
        return self._limit_estimate(self.smoothed_trace_[-1], stderr, self.ceiling_)

    def _resume_callbacks(self, state: NetworkState) -> CallbackState | None:
        """Return the stream's callbacks, or None after ``fit`` or a change of them."""
        saved = state.callbacks if self._stream else None
        if saved is None or saved.templates != tuple(self.callbacks or ()):
            return None
        if saved.is_stopped:
            warn_caller(
                f"EarlyStopping has stopped the training of {type(self).__name__}, so "
                "partial_fit only scores the rows. Set new callbacks to resume it."
            )
        return saved


def _mark_codes(table: Table, other: Table) -> Table:
    """Mark numeric codes as nominal. Their values stay, as in the later batches."""
    is_code = NominalColumnFinder(other).find_columns(table)
    return replace(table, is_nominal=table.is_nominal | is_code)
