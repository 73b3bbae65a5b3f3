"""The variational bounds, numbered as in Shin and Kim (2024).

``positive`` is the critic's score of each true pair, of shape (n_rows,). ``negatives``
scores each x with other rows' y, (n_rows, n_negatives). ``partition`` is the log mean
exponential of a row's negatives. A bound gives a value for each row: their mean is the
estimate, and their variance gives its standard error.
"""

import math
from typing import override

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ..config import CONFIG

type TensorPair = tuple[Tensor, Tensor]
_MAX_EXPONENT = 15.0  # keeps NWJ's value and gradient finite in float32


def compute_log_mean_exp(scores: Tensor) -> Tensor:
    return scores.logsumexp(dim=-1) - math.log(scores.shape[-1])


class DVBound(nn.Module):
    """Donsker and Varadhan's bound. Subclasses change the value or the objective."""

    offset = 0.0  # the optimal critic is the log density ratio plus this
    # Scaling up a critic that separates a batch always gains, so the estimator takes
    # no gradient from such a batch.
    skips_separated_batches = True

    def compute_values(self, positive: Tensor, partition: Tensor, count: int) -> Tensor:
        """Return eq. 5, from ``count`` negatives a row. The last term has mean 0."""
        total = compute_log_mean_exp(partition)
        return positive - total - (partition - total).detach().expm1()

    def compute_partition(
        self, positive: Tensor, negatives: Tensor, pair_count: int
    ) -> Tensor:
        """Return ``partition``, for rows that have ``pair_count`` negatives in all."""
        return compute_log_mean_exp(negatives)

    def evaluate_batch(self, positive: Tensor, negatives: Tensor) -> Tensor:
        """Return each row's term of the estimate, without a cap."""
        partition = self.compute_partition(positive, negatives, negatives.numel())
        return self.compute_values(positive, partition, negatives.shape[1])

    def compute_objective(self, positive: Tensor, negatives: Tensor) -> TensorPair:
        """Return each row's term of the training objective, and of the estimate."""
        values = self.evaluate_batch(positive, negatives)
        return values, values

    def reduce_scores(
        self, positive: Tensor, negatives: Tensor, pair_count: int
    ) -> TensorPair:
        """Return ``positive`` and ``partition`` of held-out rows, with capped scores.

        A capped critic still gives a lower bound.
        """
        cap = self.compute_cap(positive, pair_count)
        positive, negatives = positive.clamp(max=cap), negatives.clamp(max=cap)
        return positive, self.compute_partition(positive, negatives, pair_count)

    def compute_cap(self, positive: Tensor, pair_count: int) -> Tensor:
        return positive.detach().quantile(CONFIG.score_cap_quantile)

    def compute_ceiling(self, row_count: int, negative_count: int) -> float:
        """Return the log number of negatives (McAllester and Stratos)."""
        return math.log(row_count * negative_count)

    @override
    def forward(self, positive: Tensor, negatives: Tensor) -> TensorPair:
        """Return ``compute_objective``, or in evaluation mode its capped form."""
        if self.training:
            return self.compute_objective(positive, negatives)
        reduced = self.reduce_scores(positive, negatives, negatives.numel())
        values = self.compute_values(*reduced, negatives.shape[1])
        # Otherwise scaling up a critic that separates the pairs counts as progress.
        return values.clamp(max=math.log(negatives.numel()) + 1), values


class NWJBound(DVBound):
    offset = 1.0
    skips_separated_batches = False

    @override
    def compute_values(self, positive: Tensor, partition: Tensor, count: int) -> Tensor:
        """Return eq. 6, with the exponential continued by its tangent."""
        capped = (partition - 1).clamp(max=_MAX_EXPONENT)
        return positive - capped.exp() * (1 + (partition - 1) - capped)

    @override
    def compute_cap(self, positive: Tensor, pair_count: int) -> Tensor:
        limit = math.log(pair_count) + 1  # one negative then costs at most a nat
        return super().compute_cap(positive, pair_count).clamp(max=limit)


class InfoNCEBound(DVBound):
    skips_separated_batches = False

    @override
    def compute_values(self, positive: Tensor, partition: Tensor, count: int) -> Tensor:
        """Return eq. 7, with N = ``count`` + 1."""
        return math.log(count + 1) - softplus(partition + math.log(count) - positive)

    @override
    def compute_cap(self, positive: Tensor, pair_count: int) -> Tensor:
        return positive.new_full((), math.inf)  # a negative affects only its own row

    @override
    def compute_ceiling(self, row_count: int, negative_count: int) -> float:
        return math.log(negative_count + 1)


class MINEBound(DVBound):
    """Has the value of eq. 5, and the gradient of eq. 8 over a moving average.

    The average must keep its memory of large negatives. A batch that has none would
    otherwise get the gradient of eq. 5, under which the critic's scale diverges.

    Eq. 8 weights the negatives by the batch's mean exponential over that average. At
    high MI the weight is usually far below 1, so all scores drift upward. With
    ``is_shift_invariant`` the true pairs get the same weight, which cancels the drift.
    The average stays within ``max_excess`` nats above each batch's value.
    """

    skips_separated_batches = False

    def __init__(
        self,
        decay: float,
        is_shift_invariant: bool = False,
        max_excess: float = math.inf,
    ) -> None:
        super().__init__()
        self.decay, self.max_excess = decay, max_excess
        self.is_shift_invariant = is_shift_invariant
        self.log_average = nn.Buffer(torch.tensor(math.nan, dtype=torch.float32))

    def update_average(self, log_mean: Tensor) -> Tensor:
        """Add a batch's log mean exponential to ``log_average``, and return that."""
        if self.decay:
            decayed = self.log_average.to(log_mean) + math.log(self.decay)
            average = torch.logaddexp(decayed, log_mean + math.log1p(-self.decay))
            average = average.minimum(log_mean + self.max_excess)
            # The average is NaN before the first batch, and may have overflowed since.
            log_mean = average.where(decayed.isfinite(), log_mean)
        self.log_average.copy_(log_mean)
        return log_mean

    @override
    def compute_objective(self, positive: Tensor, negatives: Tensor) -> TensorPair:
        if not self.training:
            return super().compute_objective(positive, negatives)
        partition = compute_log_mean_exp(negatives)
        log_mean = compute_log_mean_exp(partition.detach())
        log_average = self.update_average(log_mean)
        weight = torch.exp(log_mean - log_average) if self.is_shift_invariant else 1.0
        surrogate = weight * positive - torch.exp(partition - log_average)
        values = self.compute_values(positive, partition, negatives.shape[1]).detach()
        return values + (surrogate - surrogate.detach()), values


class SMILEBound(DVBound):
    """Eq. 9, which has no maximum, so the objective is the Jensen-Shannon bound."""

    skips_separated_batches = False

    def __init__(self, tau: float | None) -> None:
        super().__init__()
        self.tau = tau

    @override
    def compute_partition(
        self, positive: Tensor, negatives: Tensor, pair_count: int
    ) -> Tensor:
        if self.tau is not None:
            return compute_log_mean_exp(negatives.clamp(-self.tau, self.tau))
        cap = self.compute_cap(positive, pair_count).clamp(max=math.log(pair_count))
        tau = cap.clamp(min=CONFIG.min_tau)
        return compute_log_mean_exp(negatives.clamp(-tau, tau))

    @override
    def compute_objective(self, positive: Tensor, negatives: Tensor) -> TensorPair:
        objective = -softplus(-positive) - softplus(negatives).mean(dim=1)
        return objective, self.evaluate_batch(positive.detach(), negatives.detach())

    @override
    def reduce_scores(
        self, positive: Tensor, negatives: Tensor, pair_count: int
    ) -> TensorPair:
        return positive, self.compute_partition(positive, negatives, pair_count)

    @override
    def compute_ceiling(self, row_count: int, negative_count: int) -> float:
        ceiling = super().compute_ceiling(row_count, negative_count)
        # With a tight clip the value does not depend on the number of negatives.
        return math.inf if self.tau is not None and self.tau < ceiling / 2 else ceiling

    @override
    def forward(self, positive: Tensor, negatives: Tensor) -> TensorPair:
        return self.compute_objective(positive, negatives)
