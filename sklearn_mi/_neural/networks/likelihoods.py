"""MI as a sum of log-likelihoods: eq. 10 of Shin and Kim (2024)."""

from collections.abc import Sequence
from typing import override

import numpy as np
import torch
from torch import Tensor, nn

from ..._stats.contrastive import (
    MAX_CHECK_ROWS,
    OUTLIER_FRACTION,
    measure_shifted_excess,
)
from ..._stats.ranks import split_into_blocks
from ..._typing import Array
from ..encoding import Data, Encodings
from .base import Batch, MINetwork, PointwiseEstimates
from .flows import CategoricalModel, Context, FlowShape, RealNVP
from .layers import Architecture

# The variables of a density's target and of its context: 0 for x, and 1 for y.
type Term = tuple[list[int], list[int]]
_CONDITIONAL_TERMS: list[Term] = [([1], [0]), ([1], [])]
_JOINT_TERMS: list[Term] = [([0, 1], []), ([0], []), ([1], [])]
_MAX_CHECK_PAIRS = 65_536
_MAX_BLOCK_CELLS = 1 << 22


class Density(nn.Module):
    """log q(target | context), for the variables of one ``Term``."""

    def __init__(
        self,
        encodings: Encodings,
        term: Term,
        architecture: Architecture,
        shape: FlowShape,
    ):
        super().__init__()
        self.target, self.context = term
        target, given = ([encodings[k] for k in variables] for variables in term)
        counts = [count for e in target for count in e.category_counts]
        given_counts = [count for e in given for count in e.category_counts]
        context = Context(sum(e.value_count for e in given), given_counts)
        is_continuous = np.concatenate([e.is_continuous for e in target])
        self.continuous, self.discrete = (
            nn.Buffer(torch.tensor(np.flatnonzero(mask)), persistent=False)
            for mask in (is_continuous, ~is_continuous)
        )
        self.categorical = self.flow = None
        if counts:
            self.categorical = CategoricalModel(counts, context, architecture)
        if len(self.continuous):  # it is conditioned on the target's discrete part too
            context = Context(context.width + len(self.discrete), given_counts + counts)
            self.flow = RealNVP(len(self.continuous), context, architecture, shape)

    def _split_batch(self, batch: Sequence[Tensor]) -> tuple[Batch, Batch]:
        """Return the arguments of the categorical model, and those of the flow."""

        def join_tensors(variables: list[int], field: int) -> Tensor:
            tensors = [batch[3 * k + field] for k in variables]
            return torch.cat(tensors, dim=1) if tensors else batch[field][:, :0]

        values, has_density, codes = (join_tensors(self.target, k) for k in range(3))
        context, context_codes = (join_tensors(self.context, k) for k in (0, 2))
        categorical_inputs = codes, context, context_codes
        if len(self.discrete):
            context = torch.cat([context, values[:, self.discrete]], dim=1)
            values = values[:, self.continuous]
            has_density = has_density[:, self.continuous]
        all_codes = torch.cat([context_codes, codes], dim=1)
        return categorical_inputs, (values, has_density, context, all_codes)

    def initialize_weights(self, batch: Sequence[Tensor]) -> int:
        """Return the number of continuous columns that are predicted exactly."""
        (codes, *_), (values, has_density, context, _) = self._split_batch(batch)
        if self.categorical is not None:
            self.categorical.fit_frequencies(codes.numpy())
        if self.flow is None or self.flow.whitening is None:
            return 0
        masked = values * has_density
        return self.flow.whitening.fit_regression(context.numpy(), masked.numpy())

    @override
    def forward(self, *batch: Tensor) -> Tensor:
        models = self.categorical, self.flow
        pairs = zip(models, self._split_batch(batch), strict=True)
        terms = (model(*inputs) for model, inputs in pairs if model is not None)
        return sum(terms, batch[0].new_zeros(len(batch[0])))


class LikelihoodNetwork(MINetwork):
    """The joint density, then the marginal ones. A batch is two ``EncodedVariable``.

    With ``share_marginal``, q(x, y) = q(x) q(y | x), so q(x) cancels and is not built.
    """

    def __init__(
        self,
        encodings: Encodings,
        share_marginal: bool,
        architecture: Architecture,
        shape: FlowShape,
    ):
        super().__init__()
        # With equal initial weights, much of the networks' error cancels in the ratio.
        seed = architecture.rng.integers(2**32)
        self.densities = []
        for term in _CONDITIONAL_TERMS if share_marginal else _JOINT_TERMS:
            seeded = architecture._replace(rng=np.random.default_rng(seed))
            self.densities.append(Density(encodings, term, seeded, shape))
        self.parts = nn.ModuleList(self.densities)
        self.y_width = encodings[1].column_count

    @override
    def get_submodels(self) -> list[nn.Module]:
        return list(self.parts)

    @override
    def initialize_weights(self, data: Data, rows: Array, validation: Array) -> bool:
        batch = self.convert_rows(data, rows)
        joint, *marginals = (d.initialize_weights(batch) for d in self.densities)
        return joint > sum(marginals)

    @override
    def forward(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        losses = -torch.stack([density(*batch) for density in self.densities], dim=1)
        return losses, (losses[:, 1:].sum(dim=1) - losses[:, 0]).detach().mean()

    def _compute_log_ratios(self, data: Data, x_rows: Array, y_rows: Array) -> Array:
        ratios, width = [], sum(array.shape[1] for array in data)
        for block in split_into_blocks(width, len(x_rows), _MAX_BLOCK_CELLS):
            x = self.convert_rows(data[:3], x_rows[block])
            y = self.convert_rows(data[3:], y_rows[block])
            losses = self.compute_losses(x + y)
            marginal_losses: Array = losses[:, 1:].sum(axis=1)
            ratios.append(marginal_losses - losses[:, 0])
        return np.concatenate(ratios)

    @override
    def estimate_pointwise(self, data: Data, rows: Array) -> PointwiseEstimates:
        fraction = min(OUTLIER_FRACTION, 1 / len(rows))
        ratios = self._compute_log_ratios(data, rows, rows) + np.log1p(-fraction)
        return PointwiseEstimates(np.logaddexp(ratios, np.log(fraction)))

    @override
    def estimate_excess(self, data: Data, rows: Array) -> float:
        """Return ln Z on mismatched pairs of the held-out ``rows``, if significant.

        What only the conditional model has learned about y, such as a redundant column,
        would count as MI. It also raises the ratio of mismatched pairs.
        """
        rows = np.array(list(dict.fromkeys(rows.tolist()))[:MAX_CHECK_ROWS])
        # The density of a single column is known, so modeling it cannot overestimate.
        if len(rows) < 2 or self.y_width == 1:
            return 0.0
        shift_count = min(len(rows), _MAX_CHECK_PAIRS // len(rows) + 1)
        y_rows = np.concatenate([np.roll(rows, -shift) for shift in range(shift_count)])
        ratios = self._compute_log_ratios(data, np.tile(rows, shift_count), y_rows)
        return measure_shifted_excess(ratios.reshape(shift_count, -1))
