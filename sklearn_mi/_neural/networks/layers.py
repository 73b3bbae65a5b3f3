"""Layers that draw their initial weights from a NumPy generator, not from torch's."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, override

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from ..._typing import Array
from ..encoding import compute_code_offsets

# Stored weights depend on these.
RBF_COUNT = 6
RBF_RANGE = (-2.5, 2.5)  # of the centers, in standard deviations
_INPUT_GAIN = 4.0
_COSINE_COUNT = 12


def make_parameter(values: Array) -> nn.Parameter:
    return nn.Parameter(torch.tensor(values, dtype=torch.float32))


def make_zero_parameter(*shape: int) -> nn.Parameter:
    return make_parameter(np.zeros(shape))


def make_buffer(values: Array) -> Tensor:
    """Return a float32 tensor that its module stores and moves, but does not train."""
    return nn.Buffer(torch.tensor(values, dtype=torch.float32))


def assign_values(tensor: Tensor, values: Array | float) -> None:
    tensor.data.copy_(torch.as_tensor(values))


class Linear(nn.Module):
    """``nn.Linear``, with its usual initial weights times ``gain``."""

    def __init__(self, n_in: int, n_out: int, rng: Generator, gain: float = 1.0):
        super().__init__()
        limit = gain / np.sqrt(max(1, n_in))
        self.weight = make_parameter(rng.uniform(-limit, limit, (n_in, n_out)))
        self.bias = make_parameter(rng.uniform(-limit, limit, n_out))

    @override
    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias, inputs, self.weight)


class Architecture(NamedTuple):
    """The hidden layers of each network, and the generator of their initial weights."""

    sizes: Sequence[int]
    activation: str
    gaussian_start: bool
    rng: Generator


class MLP(nn.Module):
    """The layers that follow the first, each after an activation, times ``gain``."""

    def __init__(self, architecture: Architecture, n_out: int, gain: float = 1.0):
        super().__init__()
        sizes, activation, _, rng = architecture
        layers = [Linear(*shape, rng) for shape in pairwise(sizes)]
        self.layers = nn.ModuleList([*layers, Linear(sizes[-1], n_out, rng, gain)])
        self.activation = getattr(nn.functional, activation)

    @override
    def forward(self, hidden: Tensor) -> Tensor:
        for layer in self.layers:
            hidden = layer(self.activation(hidden))
        return hidden


class InputLayer(nn.Module):
    """A linear layer on ``n_values`` numbers and codes of ``counts`` categories."""

    def __init__(
        self, n_values: int, counts: Sequence[int], n_out: int, rng: Generator
    ) -> None:
        super().__init__()
        width = max(1, n_values + len(counts))
        # A few columns need high-frequency features, and many need small weights.
        self.gain = max(1.0, _INPUT_GAIN / width)
        self.linear = Linear(n_values, n_out, rng)
        self.cosine_weights = self.table = None
        if 0 < n_values <= _COSINE_COUNT // 3:
            # A cosine series offsets the bias of networks toward low frequencies.
            count = _COSINE_COUNT // n_values * n_values
            self.cosine_weights = make_zero_parameter(count, n_out)
        self.offsets = nn.Buffer(torch.tensor(compute_code_offsets(counts)))
        if counts:
            table = rng.normal(0, 0.5 / width, (sum(counts), n_out))
            self.table = make_parameter(table)

    @override
    def forward(self, values: Tensor, codes: Tensor) -> Tensor:
        result: Tensor = self.linear(values)
        if self.cosine_weights is not None:
            count = len(self.cosine_weights) // values.shape[1]
            orders = torch.arange(1, count + 1, device=values.device)
            angles = torch.special.ndtr(values)[..., None] * (orders * np.pi)
            cosines = angles.cos().flatten(1)
            result = result.addmm(cosines, self.cosine_weights, alpha=1 / self.gain)
        if self.table is not None:
            bag = embedding_bag(codes + self.offsets, self.table, mode="sum")
            result = result + bag / codes.shape[1] ** 0.5
        return result * self.gain


def compute_rbf_features(values: Tensor) -> Tensor:
    """Return radial basis functions of standardized values, on a new last axis."""
    centers = torch.linspace(*RBF_RANGE, RBF_COUNT, device=values.device)
    return torch.exp(-(values.clamp(-3, 3).unsqueeze(-1) - centers).square())


def compute_log_frequencies(codes: Array, category_count: int) -> Array:
    """Return the log probability of each category, under Jeffreys' prior."""
    counts = np.bincount(codes, minlength=category_count) + 0.5
    return np.asarray(np.log(counts / counts.sum()))


def initialize_mixture(component_count: int) -> Array:
    """Return (3, component_count) logits, means and log inverse scales, of variance 1.

    The means differ, because equal components would get equal gradients.
    """
    means = np.linspace(-0.5, 0.5, component_count)
    return np.stack(np.broadcast_arrays(0.0, means, -np.log1p(-means.var()) / 2))


def compute_mixture_density(
    values: Tensor, parameters: Tensor, limits: tuple[int, int]
) -> Tensor:
    """Return the log density of a Gaussian mixture, without the constant -ln(2 pi) / 2.

    ``values`` is (a, b). ``parameters`` is (a, 3 n_components, b), with the rows of
    ``initialize_mixture``. The log inverse scales are clamped to ``limits``.
    """
    logits, means, log_inverse_scales = parameters.chunk(3, dim=1)
    log_inverse_scales = log_inverse_scales.clamp(*limits)
    z = (values[:, None] - means) * log_inverse_scales.exp()
    log_weights = logits.log_softmax(dim=1) + log_inverse_scales
    terms = torch.addcmul(log_weights, z, z, value=-0.5)
    # This is faster than logsumexp, and avoids denormal numbers.
    peak = terms.detach().amax(dim=1)
    return (terms - peak[:, None]).clamp(min=-30).exp().sum(dim=1).log() + peak
