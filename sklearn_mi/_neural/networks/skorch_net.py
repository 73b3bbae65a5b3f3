"""A network as the ``net`` that skorch's callbacks receive."""

import io
from collections.abc import Callable
from typing import NamedTuple, override

import numpy as np
import torch
from sklearn.base import BaseEstimator
from skorch import NeuralNet
from skorch.callbacks import EpochScoring
from skorch.history import History
from torch import Tensor, nn

from ..._typing import Array, UserInput
from ..encoding import Data
from ..state import CallbackState
from . import callbacks
from .base import Batch, Batches, MINetwork, PointwiseEstimates
from .torch_state import use_torch_defaults

# A stream's validation rows are its new rows, which are held out only before the epoch.
_SWAPPED_HOOKS = {"on_epoch_begin": "on_epoch_end", "on_epoch_end": "on_epoch_begin"}


class CallbackContext(NamedTuple):
    """What the callbacks of one training run need.

    ``file_prefix`` keeps its checkpoints apart from those of other runs.
    ``encode_input(X, y)`` returns a network's data and rows for the caller's input.
    ``resumed`` is the state after the previous call of ``partial_fit``.
    """

    file_prefix: str = ""
    encode_input: Callable[[UserInput, UserInput], tuple[Data, Array]] | None = None
    resumed: CallbackState | None = None


class SkorchNet(NeuralNet):  # type: ignore[misc]
    """Has copies of the callbacks of ``estimator``, its device and its learning rate.

    ``is_stopped`` tells whether an ``EarlyStopping`` callback has ended the training.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        network: MINetwork,
        batch_size: int,
        max_epochs: int,
        context: CallbackContext,
    ) -> None:
        resumed = context.resumed
        templates = [] if resumed else list(estimator.callbacks or ())
        super().__init__(
            network,
            criterion=nn.Identity,
            optimizer=torch.optim.Adam,
            optimizer__fused=True,
            lr=estimator.learning_rate,
            max_epochs=max_epochs,
            batch_size=batch_size,
            train_split=None,
            callbacks=callbacks.copy_callbacks(templates, context.file_prefix),
            device=_resolve_device(estimator.device),
            verbose=estimator.verbose,
            use_caching=False,
        )
        self.initialize()
        self.encode_input, self.is_stopped = context.encode_input, False
        self.is_stream = False
        self.row_ndim = 1  # the leading axes of a batch that index rows
        self.resume_states = {} if resumed is None else resumed.resume_states
        if resumed is not None:  # copies, so that an interrupted call changes nothing
            self.callbacks_ = [*callbacks.copy_callbacks(resumed.callbacks).items()]
            self.history = History(resumed.history)
        callbacks.check_scorers(self.callbacks_)

    def has_callback(self, callback_class: type) -> bool:
        return any(isinstance(c, callback_class) for _, c in self.callbacks_)

    def report_validation(self, batch: Batch, loss: float) -> None:
        self.notify("on_batch_begin", batch=(batch, None), training=False)
        self.end_batch(batch, False, torch.tensor(loss, dtype=torch.float64))

    def report_gradients(self, batch: Batch) -> None:
        named = list(self.module_.named_parameters())
        self.notify(
            "on_grad_computed",
            named_parameters=named,
            batch=(batch, None),
            training=True,
        )

    def end_batch(
        self, batch: Batch, training: bool, loss: Tensor, estimate: Tensor | None = None
    ) -> None:
        """Record ``batch``. Callbacks get it as ``(X, None)``: it has no target."""
        prefix = "train" if training else "valid"
        self.history.record_batch(f"{prefix}_loss", loss.item())
        self.history.record_batch(f"{prefix}_batch_size", len(batch[0]))
        step = {"loss": loss, "y_pred": estimate}
        self.notify("on_batch_end", batch=(batch, None), training=training, **step)

    def predict(self, X: Batches | Batch) -> Array:
        """Return the pointwise MI of each row of a dataset or a batch, in nats."""
        return self._estimate_pointwise(X, None).values

    def score(self, X: UserInput, y: UserInput = None) -> float:
        """Return the MI of a dataset, a batch, or ``X`` and ``y`` as ``fit`` takes."""
        return self._estimate_pointwise(X, y).mean

    def _estimate_pointwise(self, X: UserInput, y: UserInput) -> PointwiseEstimates:
        data: Data
        if y is None:
            tensors = X.tensors if isinstance(X, Batches) else X
            data = [t.flatten(0, self.row_ndim - 1).cpu().numpy() for t in tensors]
            rows = np.arange(len(data[0])).reshape(tensors[0].shape[: self.row_ndim])
        else:
            assert self.encode_input is not None
            data, rows = self.encode_input(X, y)
        network: MINetwork = self.module_
        with use_torch_defaults():
            return network.estimate_pointwise(data, rows)

    # The remaining methods override skorch's.

    def get_default_callbacks(self) -> list[object]:
        return []

    def notify(self, method_name: str, **kwargs: object) -> None:
        getattr(self, method_name)(self, **kwargs)
        for name, callback in self.callbacks_:
            hook = method_name
            if self.is_stream and isinstance(callback, EpochScoring):
                hook = hook if callback.on_train else _SWAPPED_HOOKS.get(hook, hook)
            if hook == "on_train_begin" and name in self.resume_states:
                callbacks.resume_callback(callback, self.resume_states[name], self)
            elif callbacks.call_hook(callback, hook, self, **kwargs):
                self.is_stopped = True

    @override
    def __getstate__(self) -> dict[str, bytes]:
        """Omit the callbacks. skorch's own format does not load with torch 2.16."""
        state: dict[str, object] = dict(self.__dict__)
        state |= {"callbacks": [], "callbacks_": [], "resume_states": {}}
        torch.save(state, buffer := io.BytesIO())
        return {"archive": buffer.getvalue()}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        archive = io.BytesIO(state["archive"])
        attributes = torch.load(archive, map_location="cpu", weights_only=False)
        self.__dict__.update(attributes)
        self.device = torch.device("cpu")


def _resolve_device(device: UserInput) -> torch.device:
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=device).device
    except (AssertionError, RuntimeError, TypeError) as error:
        raise ValueError(f"device={device!r} cannot be used: {error}") from error
