"""Adapt the caller's skorch callbacks to several runs, streams and negative losses."""

import copy
import math
import os
from collections.abc import Sequence

from skorch import NeuralNet
from skorch.callbacks import (
    Callback,
    Checkpoint,
    EarlyStopping,
    LRScheduler,
    TrainEndCheckpoint,
)
from skorch.callbacks.scoring import ScoringBase
from skorch.history import History
from torch.optim.lr_scheduler import OneCycleLR, ReduceLROnPlateau

from ..._typing import UserInput
from .base import export_tensors, import_arrays

type NamedCallbacks = Sequence[tuple[str, Callback]]


def copy_callbacks(item: UserInput, file_prefix: str = "") -> UserInput:
    """Copy the callbacks in ``item``, with the lists, sets and dicts that they hold.

    Other attributes, such as writers and open files, are shared. ``file_prefix`` is
    added to the file names of checkpoints.
    """
    if type(item) in (list, tuple, set):
        return type(item)(copy_callbacks(element, file_prefix) for element in item)
    if type(item) is dict:
        return {key: copy_callbacks(value, file_prefix) for key, value in item.items()}
    if isinstance(item, type) and issubclass(item, Callback):
        item = item()  # skorch also accepts a class
    if not isinstance(item, Callback):
        return item
    callback = copy.copy(item)
    vars(callback).update(copy_callbacks(vars(item), file_prefix))
    if isinstance(callback, Checkpoint | TrainEndCheckpoint):
        for name, path in vars(item).items():
            if name.startswith("f_") and isinstance(path, str | os.PathLike):
                directory, file_name = os.path.split(path)
                prefixed = os.path.join(directory, file_prefix + file_name)
                setattr(callback, name, prefixed)
        callback.initialize()  # LoadInitState does not initialize the one that it holds
    return callback


def check_scorers(callbacks: NamedCallbacks) -> None:
    """Raise on a scikit-learn metric, which needs predictions of y."""
    for name, callback in callbacks:
        scorer = callback.scoring_ if isinstance(callback, ScoringBase) else None
        if isinstance(scorer, str) or hasattr(scorer, "_score_func"):
            raise ValueError(
                f"callbacks: {name} has scoring={callback.scoring!r}, but an MI "
                "estimator does not predict y. Use scoring=None for the MI estimate, "
                "or a function of (net, X, y)."
            )


def call_hook(callback: Callback, hook: str, net: NeuralNet, **kwargs: object) -> bool:
    """Call the method named ``hook``. Return whether ``callback`` stops the training.

    ``EarlyStopping`` stops by raising ``KeyboardInterrupt``. Any other one is Ctrl-C.
    """
    may_stop = isinstance(callback, EarlyStopping) and hook == "on_epoch_end"
    try:
        getattr(callback, hook)(net, **kwargs)
    except KeyboardInterrupt:
        if may_stop and callback.misses_ == callback.patience:
            return True
        raise
    if may_stop:
        _correct_relative_threshold(callback, net.history)
    elif isinstance(callback, LRScheduler):
        _correct_scheduler(callback.lr_scheduler_)
    return False


def _correct_relative_threshold(callback: EarlyStopping, history: History) -> None:
    """skorch scales the threshold by the signed score, so a worse loss could pass."""
    score = history[-1, callback.monitor]
    if callback.threshold_mode == "rel" and callback.misses_ == 0 and score < 0:
        callback.dynamic_threshold_ = 2 * score - callback.dynamic_threshold_


def _correct_scheduler(scheduler: UserInput) -> None:
    if isinstance(scheduler, ReduceLROnPlateau) and scheduler.threshold_mode == "rel":
        # torch also scales the threshold by the signed score.
        scheduler.threshold = math.copysign(scheduler.threshold, scheduler.best)
    elif isinstance(scheduler, OneCycleLR):
        # Hold the last rate: torch raises on steps beyond total_steps.
        scheduler.last_epoch = min(scheduler.last_epoch, scheduler.total_steps - 2)
    for group in scheduler.optimizer.param_groups:
        group["lr"] = float(group["lr"])  # torch.load rejects NumPy scalars


def export_resume_states(callbacks: NamedCallbacks) -> dict[str, UserInput]:
    """Return, by callback name, what ``resume_callback`` needs. It has no tensors."""
    states: dict[str, UserInput] = {}
    for name, callback in callbacks:
        if isinstance(callback, LRScheduler):
            (group,) = callback.lr_scheduler_.optimizer.param_groups
            options = {k: v for k, v in group.items() if k != "params"}
            states[name] = callback.lr_scheduler_.state_dict(), options
        elif isinstance(callback, EarlyStopping):
            states[name] = export_tensors(callback.best_model_weights_ or {})
    return states


def detach_callbacks(callbacks: NamedCallbacks) -> dict[str, Callback]:
    """Return the callbacks by name, without their tensors, which may be on a GPU."""
    for _, callback in callbacks:
        if isinstance(callback, LRScheduler):
            callback.lr_scheduler_ = None
        elif isinstance(callback, EarlyStopping):
            callback.best_model_weights_ = None
    return dict(callbacks)


def resume_callback(callback: Callback, state: UserInput, net: NeuralNet) -> None:
    """Replace ``on_train_begin``, which would reset the position or the counts."""
    if isinstance(callback, LRScheduler):
        scheduler_state, options = copy.deepcopy(state)
        callback.lr_scheduler_ = callback.policy_(net.optimizer_, **callback.kwargs)
        callback.lr_scheduler_.load_state_dict(scheduler_state)
        net.optimizer_.param_groups[0].update(options)
    else:
        callback.best_model_weights_ = import_arrays(state) or None


def record_epoch_losses(history: History, has_diverged: bool) -> None:
    """Record the last epoch's mean losses, and whether each is the lowest so far.

    A loss is NaN if the epoch has no such batch, or was rolled back.
    """
    for prefix in ("train", "valid"):
        name, size = f"{prefix}_loss", f"{prefix}_batch_size"
        batches = [batch for batch in history[-1]["batches"] if name in batch]
        loss = math.nan
        if batches and not has_diverged:
            total = sum(batch[name] * batch[size] for batch in batches)
            loss = total / sum(batch[size] for batch in batches)
        lowest = (row[name] for row in reversed(history) if row.get(f"{name}_best"))
        history.record(f"{name}_best", loss < next(lowest, math.inf))
        history.record(name, loss)
        history.record(f"{prefix}_batch_count", len(batches))
