"""The one training loop, around a network that computes its own loss."""

import math
import time
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from sklearn.base import BaseEstimator
from skorch.callbacks import EarlyStopping, LRScheduler
from torch import Tensor
from tqdm.auto import tqdm

from ..._callbacks import create_task
from ..._typing import Array
from ..encoding import Data
from ..state import CallbackState, NetworkState, OptimizerState
from . import base, callbacks
from .base import Batch, Batches, MINetwork, PointwiseEstimates, limit_threads
from .skorch_net import CallbackContext, SkorchNet
from .steps import GradientStep
from .stopping import BestWeights, PlateauCounter, make_divergence_error
from .torch_state import seed_gpu

_MAX_LOSS = 1e12  # a larger loss counts as an overflow
_ROLLBACK_DIVISOR = 10  # of the learning rate


class Schedule(NamedTuple):
    """An epoch is ``epoch_steps`` steps, or one pass if that is None.

    Training stops after ``max_stalled_epochs`` that gain less than ``tolerance``, or at
    the ``deadline`` of ``time.monotonic``.
    """

    batch_size: int
    max_grad_norm: float | None
    max_epochs: int = 1
    epoch_steps: int | None = None
    max_stalled_epochs: int | None = None
    tolerance: float = 0.0
    deadline: float = math.inf


class TrainingResult(NamedTuple):
    """One trained network. ``is_exact`` means that x determines a continuous column."""

    state: NetworkState
    trainer: Trainer
    held_out: PointwiseEstimates
    in_sample: PointwiseEstimates
    is_exact: bool


class Trainer:
    """One training run, with the device, callbacks and learning rate of ``estimator``.

    Afterwards ``trace`` has the estimate from each step on new rows, and
    ``is_stop_requested`` tells whether one of the estimator's ``sklearn.callback``
    callbacks asked to stop. skorch's history is recorded only for skorch callbacks.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        network: MINetwork,
        schedule: Schedule,
        context: CallbackContext | None = None,
    ) -> None:
        self.estimator, self.module_, self.schedule = estimator, network, schedule
        self.context = context or CallbackContext()
        sizes = schedule.batch_size, schedule.max_epochs
        self.net = SkorchNet(estimator, network, *sizes, self.context)
        self.optimizer: torch.optim.Optimizer = self.net.optimizer_
        trained = (weight for weight in network.parameters() if weight.requires_grad)
        self.weights: list[Tensor] = list(trained)
        self.trace: list[float] = []
        self.validation_losses: Array = np.empty(0)
        self.callback_state: CallbackState | None = None
        self.is_stop_requested, self.rate_divisor = False, 1.0

    def train_network(
        self, data: Data, rows: Array, validation: Array | None, rng: Generator
    ) -> None:
        """Train on ``rows``, and leave the weights that were best on ``validation``.

        Each epoch then ends on the mean of its iterates (Polyak averaging). Without
        validation rows the last weights stay, and a training batch detects divergence.
        """
        self._load_rows(data, rows, rows[:0], validation, rng)
        self._run_epochs()
        self._end_training()

    def continue_training(
        self,
        state: NetworkState,
        data: Data,
        new_rows: Array,
        seen_rows: Array,
        rng: Generator,
    ) -> NetworkState:
        """Run one epoch of a stream from ``state``, and return the next state."""
        self._load_rows(data, new_rows, seen_rows, None, rng)
        resumed, self.net.is_stream = self.context.resumed, True
        if resumed is not None and resumed.is_stopped:  # only score the batches
            self.net.callbacks_, self.optimizer.param_groups[0]["lr"] = [], 0.0
            self._run_epochs()
            return state
        if resumed is not None and resumed.latest_weights is not None:
            self.module_.load_state_dict(base.import_arrays(resumed.latest_weights))
        if (saved := state.optimizer) is not None:
            tensors = {k: base.import_arrays(a) for k, a in saved.moments.items()}
            initial = self.optimizer.state_dict()
            self.optimizer.load_state_dict(initial | {"state": tensors})
            self.rate_divisor = saved.rate_divisor
        self._run_epochs()
        tensors = self.optimizer.state_dict()["state"]
        moments = {k: base.export_tensors(t) for k, t in tensors.items()}
        self._end_training()
        optimizer = OptimizerState(moments, self.rate_divisor)
        return replace(self.export_state(state), optimizer=optimizer)

    def export_state(self, state: NetworkState) -> NetworkState:
        """Return ``state`` with the trained weights and the state of the callbacks."""
        weights = base.export_weights(self.module_)
        return replace(state, weights=weights, callbacks=self.callback_state)

    def _load_rows(
        self,
        data: Data,
        new_rows: Array,
        seen_rows: Array,
        validation: Array | None,
        rng: Generator,
    ) -> None:
        """Copy the rows to the device, as ``parts`` to train on in turn.

        A part needs two rows. The first ``scored_count`` steps are on ``new_rows``.
        """
        convert_rows, batch_size = self.module_.convert_rows, self.schedule.batch_size
        parts = [rows for rows in (new_rows, seen_rows) if len(rows) > 1]
        parts = parts or [np.concatenate([new_rows, seen_rows])]
        options = batch_size, self.schedule.epoch_steps, rng
        self.parts = [Batches(convert_rows(data, rows), *options) for rows in parts]
        self.scored_count = self.parts[0].step_count if parts[0] is new_rows else 0
        self.has_validation, self.net.row_ndim = validation is not None, new_rows.ndim
        monitored = parts[0][:batch_size] if validation is None else validation
        self.monitored = convert_rows(data, monitored)

    def _run_epochs(self) -> None:
        net, schedule = self.net, self.schedule
        step_count = schedule.max_epochs * sum(part.step_count for part in self.parts)
        self.step, self.epoch_count = self._create_step(), 0
        with limit_threads(), torch.enable_grad(), ExitStack() as stack:
            if callable(getattr(self.estimator, "critic", None)):
                stack.enter_context(seed_gpu(net.device))
            bar = tqdm(total=step_count, unit="step") if net.verbose else nullcontext()
            self.progress_bar = stack.enter_context(bar)
            net.notify("on_train_begin", X=self.parts[0], y=None)  # it may load weights
            losses = self._compute_losses(self.monitored)
            self.best = BestWeights(self.module_.get_submodels(), losses)
            self.plateau = PlateauCounter(self.best.losses.sum(), schedule.tolerance)
            self._run_reported_epoch()
            while not self._is_finished():
                self._run_reported_epoch()
        if np.isinf(self.best.losses).any():
            raise make_divergence_error(net.lr)

    def _run_reported_epoch(self) -> None:
        """Run an epoch between the hooks of scikit-learn's and skorch's callbacks."""
        train = valid = self.parts[0]
        if self.has_validation:
            valid = Batches(self.monitored, self.schedule.batch_size)
        task = create_task(self.estimator, "epoch")
        task.call_on_fit_task_begin(estimator=self.estimator)
        self.net.notify("on_epoch_begin", dataset_train=train, dataset_valid=valid)
        self._run_epoch()
        self.net.notify("on_epoch_end", dataset_train=train, dataset_valid=valid)
        self.is_stop_requested = task.call_on_fit_task_end(estimator=self.estimator)

    def _create_step(self) -> GradientStep:
        on_gradients = self.net.report_gradients if self.net.callbacks_ else None
        max_norm = self.schedule.max_grad_norm
        return GradientStep(self.module_, self.optimizer, max_norm, on_gradients)

    def _is_finished(self) -> bool:
        max_stalled = self.schedule.max_stalled_epochs
        if max_stalled is None or self.net.has_callback(EarlyStopping):
            has_stalled = self.net.is_stopped
        else:
            has_stalled = self.plateau.stalled_count >= max_stalled
        is_complete = self.epoch_count == self.schedule.max_epochs
        is_late = time.monotonic() > self.schedule.deadline
        return bool(has_stalled or is_complete or is_late or self.is_stop_requested)

    def _run_epoch(self) -> None:
        """Train and validate. Then keep the epoch, or roll it back if it diverged."""
        outputs = self._train_batches()
        losses = self._compute_losses(self.monitored)
        if self.has_validation:
            self.validation_losses = np.append(self.validation_losses, losses.sum())
        is_finite = (abs(outputs[:, 0]) < _MAX_LOSS).all()
        has_diverged = not is_finite or self.best.has_diverged(losses)
        if self.net.callbacks_:
            if self.has_validation:
                self.net.report_validation(tuple(self.monitored), losses.sum())
            callbacks.record_epoch_losses(self.net.history, has_diverged)
        if self.progress_bar is not None:
            self.progress_bar.set_postfix(loss=outputs[:, 0].mean(), refresh=False)
        if has_diverged:
            self.best.roll_back_weights(self.net.lr)
            self.optimizer.state.clear()
            self.rate_divisor *= _ROLLBACK_DIVISOR
            return
        self.epoch_count += 1
        self.trace += outputs[: self.scored_count, 1:].ravel().tolist()
        self.best.keep_weights(losses, is_forced=not self.has_validation)
        if self.schedule.max_stalled_epochs is not None:
            factor = self.plateau.count_epoch(self.best.losses.sum())
            if not self.net.has_callback(LRScheduler):
                self.optimizer.param_groups[0]["lr"] *= factor

    def _train_batches(self) -> Array:
        """Take an epoch's steps. Return their outputs, of shape (n_steps, 1 or 2)."""
        averages = [weight.detach().clone() for weight in self.weights]
        has_callbacks = bool(self.net.callbacks_)
        # One buffer: a small tensor kept from each step would fragment the heap.
        step_count = sum(part.step_count for part in self.parts)
        outputs = self.weights[0].new_empty((step_count, 2))
        # Reading a loss waits for a GPU, so an overflow is found after the epoch.
        reads_losses = has_callbacks or self.net.device.type == "cpu"
        self.module_.train()
        for index, batch in enumerate(chain(*self.parts)):
            if has_callbacks:
                is_held_out = not self.has_validation and index < self.scored_count
                output = self._take_reported_step(batch, is_held_out)
            else:
                output = self.step(batch, self.rate_divisor)
            outputs[index] = output
            if reads_losses and not abs(output.tolist()[0]) < _MAX_LOSS:
                break
            if self.has_validation:
                with torch.no_grad():
                    torch.foreach.lerp_(averages, self.weights, 1 / (index + 1))
            if self.progress_bar is not None:
                self.progress_bar.update()
            if time.monotonic() > self.schedule.deadline:
                break
        if self.has_validation:
            with torch.no_grad():
                torch.foreach.copy_(self.weights, averages)
        return outputs[: index + 1, : len(output)].cpu().double().numpy()

    def _compute_losses(self, tensors: list[Tensor]) -> Array:
        """Return the mean loss of each submodel in evaluation mode, or NaN."""
        losses = self.module_.compute_losses(tensors, 4 * self.schedule.batch_size)
        losses[~(abs(losses) < _MAX_LOSS)] = np.nan
        return np.array(losses.mean(axis=0), ndmin=1)

    def _take_reported_step(self, batch: Batch, is_held_out: bool) -> Tensor:
        """A stream's new batch is a validation batch before it is trained on."""
        if is_held_out:
            self.net.report_validation(batch, self._compute_losses([*batch]).sum())
        self.net.notify("on_batch_begin", batch=(batch, None), training=True)
        self.module_.train()  # validation and scorers leave it in evaluation mode
        output = self.step(batch, self.rate_divisor)
        self.net.end_batch(batch, True, *output)
        return output

    def _end_training(self) -> None:
        """Restore the best weights, unless a callback with ``load_best`` does."""
        net, history = self.net, self.net.history
        loads_best = any(getattr(c, "load_best", False) for _, c in net.callbacks_)
        if not loads_best:
            self.best.restore_weights()
        if not net.callbacks_:
            return
        is_resumable = loads_best and not self.has_validation
        latest_weights = base.export_weights(self.module_) if is_resumable else None
        # Checkpoint replaces the history and the optimizer's options when it loads.
        resume_states = callbacks.export_resume_states(net.callbacks_)
        with limit_threads():
            net.notify("on_train_end", X=self.parts[0], y=None)
        self.callback_state = CallbackState(
            tuple(self.estimator.callbacks),
            callbacks.detach_callbacks(net.callbacks_),
            history,
            resume_states,
            latest_weights,
            net.is_stopped,
        )
