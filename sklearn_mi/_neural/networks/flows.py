"""Densities of mixed columns: softmaxes for the codes, and RealNVP for the values.

``values`` and the 0-1 mask ``has_density`` have shape (n_rows, width). ``context`` and
``context_codes`` are the values and the codes that a density is conditioned on.
"""

import math
from typing import NamedTuple, override

import numpy as np
import torch
from torch import Tensor, nn

from ..._typing import Array
from ..encoding import compute_code_offsets
from ..gaussian import fit_triangular_regression
from . import layers
from .layers import MLP, Architecture, make_buffer, make_parameter, make_zero_parameter

# Stored weights depend on these.
_SCALE_LIMITS = (-3, 6)  # on the log inverse scales of the prior's components
_CORRECTION_DIVISOR = 5.0  # least squares is nearly right, so its correction is small


class FlowShape(NamedTuple):
    coupling_count: int
    component_count: int


class Context(NamedTuple):
    """The number of values, and of each code's categories, to condition on."""

    width: int
    counts: list[int]


class AffineCoupling(nn.Module):
    """z1 = x1, z2 = exp(s(x1)) x2 + t(x1), where ``mask`` marks x2 (Dinh et al.)."""

    def __init__(self, mask: Array, architecture: Architecture) -> None:
        super().__init__()
        self.mask = make_buffer(mask)
        sizes, _, gaussian_start, rng = architecture
        self.input_layer = layers.Linear(len(mask), sizes[0], rng)
        self.network = MLP(architecture, 2 * len(mask), float(not gaussian_start))

    @override
    def forward(
        self, values: Tensor, has_density: Tensor, condition: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return z, and each column's term of the log-determinant."""
        mask = self.mask * has_density
        hidden = self.input_layer(values - values * mask) + condition
        log_scale, shift = self.network(hidden).chunk(2, dim=1)
        log_scale = log_scale.tanh() * mask
        return torch.addcmul(shift * mask, values, log_scale.exp()), log_scale


class Whitening(nn.Module):
    """Standardized residuals of a triangular regression, which starts at least squares.

    Radial basis functions of each prediction adjust its column's shift and scale, and
    ``prior_size`` parameters of its prior.
    """

    def __init__(self, context_width: int, width: int, prior_size: int) -> None:
        super().__init__()
        mask = np.vstack([np.ones((context_width, width)), np.tri(width, k=-1).T])
        self.mask, self.weights = make_buffer(mask), make_buffer(np.zeros(mask.shape))
        # The intercept, the residuals' scale, and the predictions' mean and scale.
        self.statistics = make_buffer(np.ones((4, width)))
        self.correction = make_zero_parameter(*mask.shape)
        self.rbf_weights = make_zero_parameter(width, 2 + prior_size, layers.RBF_COUNT)

    def fit_regression(self, context: Array, values: Array) -> int:
        """Set the weights. Return the number of columns that are predicted exactly."""
        fit = fit_triangular_regression(context, values)
        predictions = np.hstack([context, values]) @ fit.weights
        stds = np.maximum(predictions.std(axis=0), fit.scale / 2)
        statistics = np.stack([fit.bias, fit.scale, predictions.mean(axis=0), stds])
        layers.assign_values(self.weights, fit.weights)
        layers.assign_values(self.statistics, statistics)
        return int(fit.is_exact.sum())

    @override
    def forward(self, values: Tensor, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return z, the log-determinant's terms, and the adjustments of the prior."""
        bias, scale, means, stds = self.statistics
        correction = self.correction * self.mask * (scale / _CORRECTION_DIVISOR)
        weights = self.weights + correction
        predictions = torch.cat([context, values], dim=1) @ weights
        basis = layers.compute_rbf_features((predictions - means) / stds)
        terms = torch.bmm(self.rbf_weights, basis.permute(1, 2, 0)).permute(2, 1, 0)
        log_scale = terms[:, 0] - scale.log()
        latent = (values - predictions - bias) * log_scale.exp() + terms[:, 1]
        return latent, log_scale, terms[:, 2:]


class RealNVP(nn.Module):
    """The conditional log density of the values, with a Gaussian mixture prior."""

    def __init__(
        self, width: int, context: Context, architecture: Architecture, shape: FlowShape
    ):
        super().__init__()
        rng, masks = architecture.rng, [np.ones(1, dtype=int)]
        if width > 1:
            halves = [rng.permutation(width) % 2 for _ in range(shape.coupling_count)]
            masks = [m for half in halves for m in (half, 1 - half)][: len(halves)]
        self.couplings = nn.ModuleList(AffineCoupling(m, architecture) for m in masks)
        self.prior, self.whitening, prior_size = None, None, 0
        if shape.component_count > 1:
            components = layers.initialize_mixture(shape.component_count).reshape(-1, 1)
            prior_size = len(components)
            self.prior = MLP(architecture, prior_size * width, gain=0)
            self.components = make_parameter(np.tile(components, width))
        if architecture.gaussian_start:
            self.whitening = Whitening(context.width, width, prior_size)
        size = (len(masks) + 1) * architecture.sizes[0]  # each coupling, and the prior
        self.conditioner = layers.InputLayer(*context, size, rng)

    def transform_values(
        self, values: Tensor, has_density: Tensor, context: Tensor, codes: Tensor
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """Return z, the log-determinant's terms, and the prior's parameters.

        ``codes`` are those of the context.
        """
        hidden = self.conditioner(context, codes)
        *conditions, last = hidden.chunk(len(self.couplings) + 1, dim=1)
        prior, log_det = None, torch.zeros_like(values)
        if self.prior is not None:
            prior = self.prior(last).view(len(values), -1, values.shape[1])
            prior = prior + self.components
        if self.whitening is not None:
            values, log_det, adjustment = self.whitening(values * has_density, context)
            prior = None if prior is None else prior + adjustment
        values = values * has_density
        for coupling, condition in zip(self.couplings, conditions, strict=True):
            values, log_scale = coupling(values, has_density, condition)
            log_det = log_det + log_scale
        return values, log_det * has_density, prior

    @override
    def forward(self, values: Tensor, has_density: Tensor, *context: Tensor) -> Tensor:
        latent, log_det, prior = self.transform_values(values, has_density, *context)
        if prior is None:
            log_prior = -latent.square() / 2
        else:
            log_prior = layers.compute_mixture_density(latent, prior, _SCALE_LIMITS)
        log_prior = (log_prior - math.log(2 * math.pi) / 2) * has_density
        return (log_prior + log_det).sum(dim=1)


class CategoricalModel(nn.Module):
    """The log probability of the codes, given the preceding ones and the context."""

    def __init__(self, counts: list[int], context: Context, architecture: Architecture):
        super().__init__()
        first, last = architecture.sizes[0], architecture.sizes[-1]
        self.category_counts, rng = counts, architecture.rng
        self.input_layer = layers.InputLayer(*context, first, rng)
        self.preceding = make_parameter(rng.normal(0, 0.1, (sum(counts), first)))
        self.network = MLP(architecture, last)
        self.heads = make_zero_parameter(len(counts), first + last, max(counts))
        self.bias = make_zero_parameter(len(counts), 1, max(counts))
        self.offsets = nn.Buffer(torch.tensor(compute_code_offsets(counts)))

    def fit_frequencies(self, codes: Array) -> None:
        bias = np.full(self.bias.shape, -30.0)  # the padding has negligible probability
        for row, column, count in zip(bias, codes.T, self.category_counts, strict=True):
            row[0, :count] = layers.compute_log_frequencies(column, count)
        layers.assign_values(self.bias, bias)

    @override
    def forward(self, codes: Tensor, context: Tensor, context_codes: Tensor) -> Tensor:
        embedded = nn.functional.embedding((codes + self.offsets).T, self.preceding)
        hidden = self.input_layer(context, context_codes)
        hidden = hidden + embedded.cumsum(dim=0) - embedded
        deep = self.network(hidden.flatten(0, 1)).view(*hidden.shape[:2], -1)
        logits = torch.baddbmm(self.bias, torch.cat([hidden, deep], dim=2), self.heads)
        return logits.log_softmax(dim=2).gather(2, codes.T[..., None]).sum(dim=(0, 2))
