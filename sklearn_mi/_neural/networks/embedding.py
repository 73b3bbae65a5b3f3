"""A separable critic that starts from the canonical correlations."""

from typing import override

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..._compression import Calibration
from ..._stats.contrastive import OUTLIER_FRACTION
from ..compressed import CompressedStart
from ..design import NORM_COUNT
from ..state import StackedStart
from .layers import make_buffer, make_parameter
from .stacked import GroupLassoLinear, RidgeLinear, StackedNetwork

_MAX_CORRELATION = 0.9999  # keeps the critic finite
_VALIDATION_ROWS = 256  # in a block
_SINKHORN_STEPS = 4
_EXTRA_DIMENSIONS = 12  # beyond the canonical pairs; stored weights depend on it


class EmbeddingNetwork(StackedNetwork):
    """The critic f(x) . g(y) + b(y). The stack holds each fold's f, then each g."""

    block_size = 2500

    def __init__(self, start: StackedStart, rng: Generator) -> None:
        super().__init__(start)
        folds, pairs = start.correlations.shape
        hidden, size = start.hidden_size, pairs + _EXTRA_DIMENSIONS
        stds, axes = [spec.stds for spec in start.designs], start.axes
        self.calibration = Calibration()
        if isinstance(start, CompressedStart):
            self.calibration = start.calibration
            stds, axes = start.describe_inputs()
        self.x_axes, self.y_axes = map(make_buffer, axes)
        self.x_width, self.y_width = map(len, stds)
        self.x_layer, self.y_layer = (
            GroupLassoLinear(hidden, scales, mask, pairs + NORM_COUNT, rng)
            for scales, mask in zip(stds, start.is_correlated, strict=True)
        )
        scale = hidden**-0.5
        self.middle = RidgeLinear(rng.normal(0, scale, (2 * folds, hidden, hidden)))
        last_weight = rng.normal(0, scale / 10, (2 * folds, size + 1, hidden))
        self.last = RidgeLinear(last_weight)
        # A Gaussian pair's log ratio is (uv - rho (u^2 + v^2) / 2) rho / (1 - rho^2).
        rho = start.correlations.clip(max=_MAX_CORRELATION)
        slopes = self.calibration.sharpness * rho / (1 - rho**2)
        gains = np.sqrt(slopes)[:, None] * np.eye(size, pairs)
        self.linear = make_parameter(np.vstack([gains, gains]))
        rho = np.pad(rho, [(0, 0), (0, size - pairs)])[:, None]
        # The higher a correlation, the less its curvature may move in one step.
        step_scale = np.minimum(1, 20 * (1 - rho**2))
        self.curvature = make_parameter(rho / step_scale)
        self.curvature_scale = make_buffer(step_scale)

    def compute_embeddings(
        self, x: Tensor, x_norms: Tensor, y: Tensor, y_norms: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return b, f and g, such that b + f @ g scores all pairs in each fold."""
        u, v = self.x_axes @ x, self.y_axes @ y
        x_hidden = self.x_layer(torch.cat([x[:, : self.x_width], u, x_norms], dim=1))
        y_hidden = self.y_layer(torch.cat([y[:, : self.y_width], v, y_norms], dim=1))
        hidden = self.middle.apply_residual(torch.cat([x_hidden, y_hidden]))
        offset, output = (self.last(hidden) / 2).tensor_split([1], dim=1)
        f, g = torch.baddbmm(output, self.linear, torch.cat([u, v])).chunk(2)
        quadratic = (self.curvature * self.curvature_scale) @ g.square() / 2
        return offset[self.fold_count :] - quadratic, f.mT, g

    @override
    def compute_batch_losses(self, *batch: Tensor) -> Tensor:
        """Return the InfoNCE loss, without its constant in training."""
        count = 1 if self.training else max(1, batch[0].shape[2] // _VALIDATION_ROWS)
        losses = []
        for block in zip(*(t.tensor_split(count, dim=2) for t in batch), strict=True):
            scores = torch.baddbmm(*self.compute_embeddings(*block))
            positive = scores.log_softmax(dim=2).diagonal(0, 1, 2)
            if (
                not self.training
                or self.calibration.outlier_fraction > OUTLIER_FRACTION
            ):
                positive = self._compute_robust_log(positive.exp() * positive.shape[1])
            losses.append(-positive.mean(dim=0))
        return torch.cat(losses)

    @override
    def compute_batch_ratios(self, *batch: Tensor) -> Tensor:
        """Sinkhorn's scaling fits the critic's terms in x or y alone."""
        ratios = []
        for offset, f, g in zip(*self.compute_embeddings(*batch), strict=True):
            scores = torch.addmm(offset, f, g)
            # The floor avoids denormal numbers, which are very slow.
            kernel = scores.sub_(scores.amax(dim=1, keepdim=True)).clamp_(-40).exp_()
            row_scales = 1 / kernel.sum(dim=1)
            for _ in range(_SINKHORN_STEPS):
                column_scales = 1 / (row_scales @ kernel + 1e-6)
                row_scales = 1 / (kernel @ column_scales)
            ratios.append(kernel.diagonal() * row_scales * column_scales * len(kernel))
        return self._compute_robust_log(torch.stack(ratios))

    def _compute_robust_log(self, ratios: Tensor) -> Tensor:
        """Return the log of density ratios that are mixed with independence."""
        fraction = self.calibration.outlier_fraction
        return (ratios * (1 - fraction) + fraction).log()
