"""A critic and a variational bound, as one network."""

import math
from collections.abc import Sequence
from typing import NamedTuple, override

import numpy as np
import torch
from torch import Tensor

from ..._typing import Array
from ..config import CONFIG
from ..encoding import Data
from ..gaussian import fit_triangular_regression
from . import critics
from .base import EVALUATION_BATCH_SIZE, Batches, MINetwork, PointwiseEstimates
from .bounds import DVBound, TensorPair
from .layers import assign_values, make_parameter

_MAX_INTERCEPT_ROWS = 256
# A narrower square, once expanded, is lost to float32 rounding.
_MIN_RESIDUAL_SCALE = 3e-3


class Negatives(NamedTuple):
    """The negatives for each row, where None is the rest of the batch."""

    in_training: int | None
    in_evaluation: int
    block_size: int  # the rows that are evaluated together


class VariationalNetwork(MINetwork):
    """Scores with ``critic`` plus ``quadratic``. A batch is two ``EncodedVariable``."""

    def __init__(
        self,
        critic: critics.Critic,
        quadratic: critics.QuadraticCritic | None,
        bound: DVBound,
        negatives: Negatives,
    ) -> None:
        super().__init__()
        self.critic, self.quadratic = critic, quadratic
        self.bound, self.negatives = bound, negatives
        self.intercept = make_parameter(np.array(bound.offset))

    def compute_scores(
        self, batch: Sequence[Tensor], negative_count: int | None
    ) -> TensorPair:
        """Return the scores of the true pairs, and ``negative_count`` more a row."""
        x, y, row_count = (batch[0], batch[2]), (batch[3], batch[5]), len(batch[0])
        count = max(1, min(row_count - 1, negative_count or row_count))
        factors = [] if self.quadratic is None else [self.quadratic(x[0], y[0])]
        terms = []
        if isinstance(self.critic, critics.SeparableCritic):
            factors.append(self.critic(x, y))
        else:
            terms.append(self.critic(x, y, count))
        if factors:
            left, right = (torch.cat(part, 1) for part in zip(*factors, strict=True))
            terms.append(critics.compute_inner_products(left, right, count))
        positive, negatives = (sum(t, self.intercept) for t in zip(*terms, strict=True))
        return positive, negatives

    @override
    def forward(self, *batch: Tensor) -> TensorPair:
        positive, negatives = self.compute_scores(batch, self.negatives.in_training)
        objective, values = self.bound(positive, negatives)
        estimate = values.detach().mean()
        if self.bound.skips_separated_batches:
            is_separated = estimate > 2 * math.log(negatives.numel() + 1)
            objective = objective.detach().where(is_separated, objective)
        return -objective, estimate

    @override
    def initialize_weights(self, data: Data, rows: Array, validation: Array) -> bool:
        if isinstance(self.critic, critics.SoftmaxCritic):
            self.critic.fit_prior(data[5][rows, 0])
        with self.use_evaluation_mode():
            # A custom critic may start far from 0, where the exponential overflows.
            batch = self.convert_rows(data, rows[:_MAX_INTERCEPT_ROWS])
            negatives = self.compute_scores(batch, self.negatives.in_training)[1]
        assign_values(self.intercept, 2 * self.bound.offset - negatives.median().item())
        if self.quadratic is None:
            return False
        x, y = data[0][rows], data[3][rows]
        conditional = fit_triangular_regression(x, y, _MIN_RESIDUAL_SCALE)
        marginal = fit_triangular_regression(x[:, :0], y, _MIN_RESIDUAL_SCALE)
        tensors = self.convert_rows(data, validation[:EVALUATION_BATCH_SIZE])
        losses = []
        for strength in CONFIG.start_strengths:
            self.quadratic.set_regressions(conditional, marginal, strength)
            losses.append(self.compute_losses(tensors).mean())
        strength = CONFIG.start_strengths[np.nan_to_num(losses, nan=np.inf).argmin()]
        self.quadratic.set_regressions(conditional, marginal, strength)
        is_exact = conditional.is_exact & ~marginal.is_exact
        return bool(is_exact[self.quadratic.is_continuous].any())

    @override
    def estimate_pointwise(self, data: Data, rows: Array) -> PointwiseEstimates:
        """Pair rows within blocks, and pool the blocks in one bound."""
        blocks = Batches(self.convert_rows(data, rows), self.negatives.block_size)
        block_size = len(rows) // blocks.step_count
        count = max(1, min(self.negatives.in_evaluation, block_size - 1))
        with self.use_evaluation_mode():
            scores = (self.compute_scores(block, count) for block in blocks)
            reduced = [self.bound.reduce_scores(*s, len(rows) * count) for s in scores]
        parts = zip(*reduced, strict=True)
        positive, partition = (torch.cat(part).cpu().double() for part in parts)
        values = self.bound.compute_values(positive, partition, count).numpy()
        return PointwiseEstimates(values, self.bound.compute_ceiling(len(rows), count))

    @override
    def compute_batch_ceiling(self, batch_size: int) -> float:
        count = min(batch_size - 1, self.negatives.in_training or batch_size)
        return self.bound.compute_ceiling(batch_size, count)
