"""Networks for all folds at once: a step then costs little more than for one fold.

Activations have shape (n_networks, n_features, n_rows), and weights (n_networks, n_out,
n_in). Arrays of row indices have shape (n_rows, n_folds).
"""

from math import inf
from typing import override

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import silu

from ..._typing import Array
from ..config import CONFIG
from ..encoding import Data
from ..folds import Fold
from ..state import StackedStart
from .base import MINetwork, PointwiseEstimates
from .layers import make_buffer, make_parameter, make_zero_parameter


class StackedNetwork(MINetwork):
    """Adds penalties to the loss. A batch is (n_rows, n_folds, n_features)."""

    block_size: int  # the rows that are evaluated together

    def __init__(self, start: StackedStart) -> None:
        super().__init__()
        self.start, self.fold_count = start, len(start.correlations)
        self.step_count = 0

    def compute_batch_losses(self, *batch: Tensor) -> Tensor:
        """Return each row's loss, averaged over the folds."""
        raise NotImplementedError

    def compute_batch_ratios(self, *batch: Tensor) -> Tensor:
        """Return the log density ratios, of shape (n_folds, n_rows)."""
        raise NotImplementedError

    @override
    def forward(self, *batch: Tensor) -> tuple[Tensor, None]:
        losses = self.compute_batch_losses(*(t.permute(1, 2, 0) for t in batch))
        if not self.training:
            return losses, None
        self.step_count += 1
        layers = (m for m in self.modules() if isinstance(m, PenalizedLayer))
        penalty = sum(layer.compute_penalty(self.start.ridge) for layer in layers)
        warmup = min(1, self.step_count / CONFIG.warmup_steps)
        return losses + self.start.penalty * warmup / self.fold_count * penalty, None

    def compute_log_ratios(self, data: Data, rows: Array, limit: float = inf) -> Array:
        """Return the log density ratio of each of ``rows``, with their shape.

        A block has about ``block_size`` rows, or ``limit`` if that is smaller.
        """
        ratios, block_size = [], min(self.block_size, limit)
        with self.use_evaluation_mode():
            for block in np.array_split(rows, max(1, round(len(rows) / block_size))):
                batch = (t.permute(1, 2, 0) for t in self.convert_rows(data, block))
                ratios.append(self.compute_batch_ratios(*batch).T.cpu().numpy())
        return np.vstack(ratios, dtype=float)

    @override
    def estimate_pointwise(self, data: Data, rows: Array) -> PointwiseEstimates:
        """Every fold's network evaluates all of one-dimensional ``rows``."""
        stacked = rows if rows.ndim == 2 else np.tile(rows[:, None], self.fold_count)
        return PointwiseEstimates(self.compute_log_ratios(data, stacked))

    @override
    def estimate_in_sample(self, data: Data, fold: Fold) -> PointwiseEstimates:
        """Use all the training rows, whose sampling noise the test rows share."""
        ratios = self.compute_log_ratios(data, fold.train, limit=len(fold.test))
        return PointwiseEstimates(ratios)


class PenalizedLayer(nn.Module):
    def compute_penalty(self, ridge: float) -> Tensor:
        """Return the penalty on this module's own weights, without its children's."""
        raise NotImplementedError


class RidgeLinear(PenalizedLayer):
    """A layer with a ridge penalty. ``mask`` marks the inputs of each output."""

    def __init__(self, weight: Array, mask: Array | None = None) -> None:
        super().__init__()
        self.weight = make_parameter(weight if mask is None else weight * mask)
        self.bias = make_zero_parameter(*weight.shape[:2], 1)
        self.mask = None if mask is None else make_buffer(mask)

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        weight = self.weight if self.mask is None else self.weight * self.mask
        return torch.baddbmm(self.bias, weight, inputs)

    def apply_residual(self, hidden: Tensor) -> Tensor:
        """Apply this layer between two activations, with a skip connection."""
        hidden = silu(hidden)
        return hidden + silu(self(hidden))

    @override
    def compute_penalty(self, ridge: float) -> Tensor:
        return ridge * self.weight.square().sum()


class GroupLassoLinear(RidgeLinear):
    """A first layer whose group-lasso penalty drops irrelevant inputs (Yuan and Lin).

    The inputs are features with the standard deviations ``stds``, then
    ``summary_count`` without a penalty. ``is_correlated``, (n_networks, n_features),
    lowers the penalty. Those features and the summaries get half the initial variance.
    """

    def __init__(
        self,
        size: int,
        stds: Array,
        is_correlated: Array,
        summary_count: int,
        rng: Generator,
        mask: Array | None = None,
    ) -> None:
        padding, count = [(0, 0), (0, summary_count)], len(is_correlated)
        is_favored = np.pad(is_correlated, padding, constant_values=True)
        variances = np.append(stds**2, np.ones(summary_count))
        favored = (is_favored @ variances)[:, None] + 1
        others = (~is_favored @ variances)[:, None] + 1
        scale = 1 / np.sqrt(2 * np.where(is_favored, favored, others))[:, None]
        weight = rng.standard_normal((count, size, len(variances)))
        super().__init__(weight * scale, mask)
        self.bias = make_parameter(rng.standard_normal((count, size, 1)) / 2)
        factors = np.where(is_correlated, CONFIG.correlated_penalty, 1)
        self.penalty_weights = make_buffer(np.pad(factors * stds, padding))

    @override
    def compute_penalty(self, ridge: float) -> Tensor:
        norms = (self.weight.square().sum(dim=1) + 1e-12).sqrt()
        return (norms * self.penalty_weights).sum()
