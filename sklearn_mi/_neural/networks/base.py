"""The interface between the estimators, the training loop and the networks."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple, override

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from ..._typing import Array, Index
from ..encoding import Data
from ..folds import Fold
from ..state import Weights

type Batch = tuple[Tensor, ...]
EVALUATION_BATCH_SIZE = 1024
_MAX_IN_SAMPLE_ROWS = 4096


class PointwiseEstimates(NamedTuple):
    """A value for each row, whose mean is the estimate, and the most that it can be."""

    values: Array
    ceiling: float = math.inf

    @property
    def mean(self) -> float:
        return float(np.clip(self.values.mean(), -self.ceiling, self.ceiling))


class Batches(torch.utils.data.Dataset[Batch]):
    """Slices of tensors, at a third of the cost of a ``DataLoader``.

    Each iteration yields the next ``step_count`` batches of an endless series of
    passes, by default one pass. With ``rng``, each pass is shuffled.
    """

    def __init__(
        self,
        tensors: list[Tensor],
        batch_size: int,
        step_count: int | None = None,
        rng: Generator | None = None,
    ) -> None:
        self.tensors, self.rng = tensors, rng
        self.steps_per_pass = max(1, round(len(self) / batch_size))
        self.step_count = step_count or self.steps_per_pass
        self.stream = self._generate_batches()

    def __len__(self) -> int:
        return len(self.tensors[0])

    @override
    def __getitem__(self, index: Tensor) -> Batch:
        return tuple(tensor[index] for tensor in self.tensors)

    def __iter__(self) -> Iterator[Batch]:
        return islice(self.stream, self.step_count)

    def _generate_batches(self) -> Iterator[Batch]:
        while True:
            shuffled = tuple(self.tensors)
            if self.rng is not None:
                order = torch.from_numpy(self.rng.permutation(len(self)))
                shuffled = self[order.to(self.tensors[0].device)]
            pieces = (t.tensor_split(self.steps_per_pass) for t in shuffled)
            yield from zip(*pieces, strict=True)


class MINetwork(nn.Module):
    """A model of the density ratio. ``rows`` index the input arrays in ``data``.

    ``forward(*batch)`` returns each row's loss, and the batch's MI estimate or None.
    The losses have a column for each of ``get_submodels()``, if there are several.
    """

    def estimate_pointwise(self, data: Data, rows: Array) -> PointwiseEstimates:
        raise NotImplementedError

    def estimate_in_sample(self, data: Data, fold: Fold) -> PointwiseEstimates:
        """Evaluate training rows, with as many negatives as the test rows have."""
        rows = fold.train[: min(len(fold.test), _MAX_IN_SAMPLE_ROWS)]
        return self.estimate_pointwise(data, rows)

    def initialize_weights(self, data: Data, rows: Array, validation: Array) -> bool:
        """Fit the start. Return whether x determines a continuous column of y."""
        return False

    def estimate_excess(self, data: Data, rows: Array) -> float:
        """Return the nats by which held-out ``rows`` overestimate the MI."""
        return 0.0

    def compute_batch_ceiling(self, batch_size: int) -> float:
        """Return the largest meaningful estimate from one training batch."""
        return math.inf

    def get_submodels(self) -> list[nn.Module]:
        """Return the independent modules, each of which keeps its own best weights."""
        return [self]

    def convert_rows(self, data: Data, rows: Index) -> list[Tensor]:
        """Return copies of ``rows`` of the float32 and int64 arrays, on this device."""
        device = next(self.parameters()).device
        arrays = (np.ascontiguousarray(array[rows]) for array in data)
        return [torch.tensor(array, device=device) for array in arrays]

    @contextmanager
    def use_evaluation_mode(self) -> Iterator[None]:
        """Switch to evaluation mode. The body runs without gradients, on one thread."""
        self.eval()
        with torch.no_grad(), limit_threads():
            yield

    def compute_losses(
        self, tensors: list[Tensor], batch_size: int = EVALUATION_BATCH_SIZE
    ) -> Array:
        """Return the losses of all the rows in evaluation mode, as float64."""
        with self.use_evaluation_mode():
            losses = torch.cat([self(*b)[0] for b in Batches(tensors, batch_size)])
        return losses.cpu().double().numpy()


def export_weights(module: nn.Module) -> Weights:
    return export_tensors(module.state_dict())


def export_tensors(tensors: dict[str, Tensor]) -> Weights:
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


def import_arrays(arrays: Weights) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


@contextmanager
def limit_threads() -> Iterator[None]:
    """Use one thread: small networks gain little from more, and sums would vary."""
    if (thread_count := torch.get_num_threads()) == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
