"""The base class of the estimators that train networks."""

import sys
import time
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral, Real
from typing import ClassVar, Self, override

import numpy as np
from numpy.random import Generator

from .._base import BaseMI, Estimate, MITags
from .._data.sample import Sample
from .._serial.dependence import measure_design_effect
from .._stats.saturation import compute_rank_ceiling, is_near_ceiling
from .._typing import Array, RandomSeed, UserInput
from .._validation import POSITIVE_REAL, Constraints, HasMethods, Interval
from .config import CONFIG
from .encoding import Data, Encodings, Normalization, fit_variable_encoding
from .folds import Fold, repeat_duplicates, shuffle_rows
from .references import compare_with_references
from .state import CallbackState, NetworkState, NeuralState
lazy from .networks.base import MINetwork, import_arrays
lazy from .networks.skorch_net import CallbackContext
lazy from .networks.torch_state import use_torch_defaults
lazy from .networks.training import Schedule, Trainer, TrainingResult

# If X determines Y the loss falls indefinitely, though the estimate is at its limit.
_MAX_EXACT_EPOCHS = 10
AT_LEAST_TWO: Interval = Interval(Integral, 2, None, closed="left")
DECAY_RATE = Interval(Real, 0, 1, closed="left")
# The parameters that CombinedMI also has.
TRAINING_CONSTRAINTS: Constraints = {
    "cv": ["cv_object", HasMethods("split")],
    "callbacks": [list, tuple, None],
}


@dataclass(kw_only=True, repr=False, eq=False)
class BaseNeuralMI(BaseMI):
    """Encodings, stored networks, scoring and saturation.

    There are two ways to train, each with its own parameters: ``SequentialMI`` has a
    network for each fold, and ``StackedMI`` trains those of all folds as one model.

    Parameters
    ----------
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns of X to treat as categories.
    missing : {"category", "drop"}, default="category"
        Keep a missing value in X as a value of its own, or use complete rows only.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`.
    block_size : int, optional
        Rows this far apart are independent. By default it is estimated; 1 ignores the
        order of the rows. See :doc:`/time-series`.
    device : str or torch.device, default="cpu"
        Where to train. ``"auto"`` is CUDA if it is available.
    callbacks : list of skorch callbacks, optional
        Each training run has its own copies; see :doc:`/torch`. Pass scikit-learn's
        callbacks to ``set_callbacks``: each epoch is a task.
    verbose : int, default=0
        Show a progress bar.
    random_state : int, RandomState or Generator, optional
        Seeds the splits, the weights and the batches.

    Attributes
    ----------
    mi_ : float
        The estimate in nats, never negative.
    raw_mi_ : float
        The estimate before it is clipped at 0.
    stderr_ : float
        The sampling error, with an allowance for overfitting.
    underfitting_ : float
        The nats that more rows would plausibly add. It raises the interval's upper end.
    saturated_ : bool
        Whether the estimate is near its upper limit, so the true MI may be higher.
    effective_sample_size_ : float
        The number of independent rows that the data is worth.
    validation_losses_ : list of ndarray
        For each training run, the validation loss after each epoch.
    history_ : list of skorch.history.History
        For each training run, what ``callbacks`` saw and recorded. Empty without them.
    callbacks_ : list of dict
        For each training run, its copies of ``callbacks``, by name.
    """

    cv: UserInput = None
    learning_rate: float = 3e-3
    rank: bool = True
    device: UserInput = "cpu"
    callbacks: list[UserInput] | None = None
    verbose: int = 0
    random_state: RandomSeed = None

    _state: NeuralState = field(init=False)
    _uses_references = True  # unset by an estimator that fits those itself
    _is_reference: ClassVar = False  # whether it is one of the references
    _max_columns: ClassVar[int]
    _parameter_constraints: ClassVar[Constraints] = TRAINING_CONSTRAINTS | {
        "learning_rate": [POSITIVE_REAL]
    }

    @property
    def history_(self) -> list[UserInput]:
        return [n.callbacks.history for n in self._state.networks if n.callbacks]

    @property
    def callbacks_(self) -> list[dict[str, UserInput]]:
        return [n.callbacks.callbacks for n in self._state.networks if n.callbacks]

    def _build_network(self, state: NetworkState, rng: Generator) -> MINetwork:
        """Return the untrained network that ``state`` describes."""
        raise NotImplementedError

    def _encode_sample(self, sample: Sample, state: NetworkState) -> Data:
        """Return the arrays that a network takes, each with one row per sample row."""
        raise NotImplementedError

    def _seed_torch(self, rng: Generator) -> AbstractContextManager[None]:
        """Return a context that seeds torch's generator, for a custom critic."""
        return nullcontext()

    def _is_near_ceiling(self, value: float, ceiling: float) -> bool:
        return is_near_ceiling(value, ceiling, CONFIG.ceiling_margin)

    @override
    def __sklearn_tags__(self) -> MITags:
        return replace(super().__sklearn_tags__(), trains_networks=True)

    @override
    def _fit_sample(self, sample: Sample) -> Self:
        # The folds need the design effect after the rows have been shuffled.
        sample = sample.set_block_size(measure_design_effect(sample))
        with isolate_torch_state():
            return super()._fit_sample(sample)

    @override
    def _score_sample(self, sample: Sample) -> float:
        with isolate_torch_state():
            return super()._score_sample(sample)

    @property
    def _excess(self) -> float:
        """The nats by which the networks' mean log ratio is known to overestimate."""
        return sum(state.fraction * state.excess for state in self._state.networks)

    @override
    def _fit_constant(self) -> None:
        self._state = NeuralState()
        self.validation_losses_: list[Array] = []
        # The rows of all training batches, which a reference may match. An
        # interrupted run leaves it none.
        self._example_count = 0

    def _fit_encodings(self, sample: Sample, normalization: Normalization) -> Encodings:
        """Return the encodings of X and Y, or none if one has nothing to learn from."""
        tables = sample.x, sample.y
        if (width := sample.x.n_columns + sample.y.n_columns) > self._max_columns:
            raise ValueError(
                f"{type(self).__name__} takes at most {self._max_columns:,} columns in "
                f"all; got {width:,}. Select or reduce them first, or use SubbandMI."
            )
        encodings = [fit_variable_encoding(table, normalization) for table in tables]
        is_informative = all(e.is_continuous.any() or e.atoms for e in encodings)
        return encodings if is_informative else []

    def _train_network(
        self,
        state: NetworkState,
        data: Data,
        fold: Fold,
        schedule: Schedule,
        rng: Generator,
    ) -> TrainingResult:
        """Build the network of ``state``, train it on ``fold``, and evaluate it."""
        network = self._create_network(state, rng)
        if is_exact := network.initialize_weights(data, fold.train, fold.validation):
            epochs = min(schedule.max_epochs, _MAX_EXACT_EPOCHS)
            schedule = schedule._replace(max_epochs=epochs)
        context = self._make_callback_context(state, len(self.validation_losses_))
        trainer = Trainer(self, network, schedule, context)
        trainer.train_network(data, fold.train, fold.validation, rng)
        self.validation_losses_.append(trainer.validation_losses)
        step_count = trainer.epoch_count * trainer.parts[0].step_count
        self._example_count += step_count * schedule.batch_size
        if trainer.is_stop_requested or time.monotonic() > schedule.deadline:
            self._example_count = 0
        held_out = network.estimate_pointwise(data, fold.test)
        in_sample = network.estimate_in_sample(data, fold)
        excess = network.estimate_excess(data, fold.test)
        state = replace(trainer.export_state(state), excess=excess)
        return TrainingResult(state, trainer, held_out, in_sample, is_exact)

    def _make_callback_context(
        self, state: NetworkState, run_index: int, resumed: CallbackState | None = None
    ) -> CallbackContext:
        if not self.callbacks:
            return CallbackContext()
        # Checkpoint pickles the encoder, so it omits what may not be picklable.
        encoder = copy(self)
        encoder.callbacks, encoder.cv, encoder._state = None, None, NeuralState()
        encode_input = partial(encoder._encode_input, replace(state, callbacks=None))
        prefix = self._checkpoint_prefix + (f"run{run_index}_" if run_index else "")
        return CallbackContext(prefix, encode_input, resumed)

    def _encode_input(
        self, state: NetworkState, X: UserInput, y: UserInput
    ) -> tuple[Data, Array]:
        """Return a network's data for the caller's input, and the rows to score."""
        sample = self._prepare_sample(X, y, reset=False)
        rows = _draw_scored_rows(sample, np.random.default_rng(0))
        return self._encode_sample(sample, state), rows

    def _store_networks(
        self, results: list[TrainingResult], fractions: Array, sample: Sample
    ) -> None:
        pairs = zip(results, fractions.tolist(), strict=True)
        networks = [replace(r.state, fraction=fraction) for r, fraction in pairs]
        self._state = NeuralState(networks, compute_sample_ceiling(sample))

    def _create_network(self, state: NetworkState, rng: Generator) -> MINetwork:
        """Build a network on the CPU, whatever a custom critic's device and dtype."""
        return self._build_network(state, rng).cpu().float()

    def _load_network(self, state: NetworkState) -> MINetwork:
        network = self._create_network(state, np.random.default_rng(0))
        network.load_state_dict(import_arrays(state.weights or {}))
        return network

    def _limit_estimate(self, value: float, stderr: float, ceiling: float) -> Estimate:
        """Clip ``value`` to ``ceiling`` and the rank ceiling, and flag saturation."""
        rank_ceiling = self._state.rank_ceiling
        is_saturated = self._is_near_ceiling(value, ceiling)
        is_saturated |= is_near_ceiling(value, rank_ceiling, CONFIG.rank_margin)
        limit = min(ceiling, rank_ceiling)
        return Estimate(float(np.clip(value, -limit, limit)), stderr, is_saturated)

    def _compare_with_references(self, estimate: Estimate, sample: Sample) -> Estimate:
        if not self._uses_references:
            return estimate
        example_count = 0 if self._is_reference else self._example_count
        return compare_with_references(estimate, sample, example_count)

    @override
    def _score(self, sample: Sample) -> float:
        rng, value = np.random.default_rng(0), -self._excess
        rows = _draw_scored_rows(sample, rng)
        directions = {state.is_swapped: state for state in self._state.networks}
        data = {k: self._encode_sample(sample, s) for k, s in directions.items()}
        with self._seed_torch(rng):
            for state in self._state.networks:
                network = self._load_network(state)
                estimates = network.estimate_pointwise(data[state.is_swapped], rows)
                value += state.fraction * estimates.mean
        limit = self._state.rank_ceiling
        return float(np.clip(value, -limit, limit))


def isolate_torch_state() -> AbstractContextManager[None]:
    """Return a context with torch's default settings, without importing torch."""
    return use_torch_defaults() if "torch" in sys.modules else nullcontext()


def _draw_scored_rows(sample: Sample, rng: Generator) -> Array:
    return repeat_duplicates(sample, shuffle_rows(sample, rng), rng)


def compute_sample_ceiling(sample: Sample, earlier_row_count: int = 0) -> float:
    """Return the most MI that ``sample`` and that many earlier rows can resolve."""
    width = min(sample.x.n_columns, sample.y.n_columns)
    return compute_rank_ceiling(earlier_row_count + sample.n_rows, width)
