"""Critics, which score a batch's true pairs and each x with other rows' y.

``x`` and ``y`` are each the values and the codes of a variable. A factorized critic
returns two embeddings, whose inner products are the scores. Any other returns the
scores of the true pairs, (n_rows,), and of the negatives, (n_rows, negative_count).
"""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import override

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from ..._typing import Array, UserInput
from ..encoding import Encodings, VariableEncoding
from ..gaussian import Regression
from . import layers
from .bounds import TensorPair
from .layers import MLP, RBF_COUNT, Architecture, InputLayer, assign_values

type Critic = SeparableCritic | SoftmaxCritic | JointCritic | CustomCritic
_GENERATOR_LOCK = threading.RLock()
# Stored weights depend on these.
_EMBEDDING_SIZE = 32
# With this factor the quadratic critic trains before the network overfits.
_CORRECTION_SCALE = 0.25


def compute_inner_products(
    left: Tensor, right: Tensor, negative_count: int
) -> TensorPair:
    return (left * right).sum(dim=1), _select_negatives(left @ right.T, negative_count)


def split_score_matrix(scores: Tensor, negative_count: int) -> TensorPair:
    """Return the diagonal of square ``scores``, and ``negative_count`` more a row."""
    return scores.diagonal(), _select_negatives(scores, negative_count)


def _make_pair_indices(rows: Tensor, negative_count: int) -> Tensor:
    """Return, for each row i, the indices i to i + ``negative_count``, cyclically."""
    indices = torch.arange(len(rows), device=rows.device)
    shifts = torch.arange(negative_count + 1, device=rows.device)
    return (indices[:, None] + shifts) % len(rows)


def _select_negatives(scores: Tensor, negative_count: int) -> Tensor:
    size = len(scores)
    if negative_count == size - 1:  # all but the diagonal, without an index
        return scores.flatten()[1:].view(size - 1, size + 1)[:, :-1].reshape(size, -1)
    return scores.gather(1, _make_pair_indices(scores, negative_count)[:, 1:])


def _make_input_layers(
    encodings: Encodings, architecture: Architecture
) -> list[InputLayer]:
    size, rng = architecture.sizes[0], architecture.rng
    return [InputLayer(e.value_count, e.category_counts, size, rng) for e in encodings]


class SeparableCritic(nn.Module):
    """h(x) . g(y), which scores all pairs with one pass of each network."""

    def __init__(self, encodings: Encodings, architecture: Architecture) -> None:
        super().__init__()
        self.input_layers = nn.ModuleList(_make_input_layers(encodings, architecture))
        gain = float(not architecture.gaussian_start)
        towers = (MLP(architecture, _EMBEDDING_SIZE, g) for g in (gain, 1.0))
        self.towers = nn.ModuleList(towers)
        self.scale = gain or _CORRECTION_SCALE

    @override
    def forward(self, x: TensorPair, y: TensorPair) -> TensorPair:
        left, right = self.input_layers[0](*x), self.input_layers[1](*y)
        return self.scale * self.towers[0](left), self.towers[1](right)


class SoftmaxCritic(nn.Module):
    """log q(label | x) - log q(label), for all pairs from one pass.

    It is normalized for each x, which an unconstrained critic needs many rows to learn.
    """

    def __init__(self, encodings: Encodings, architecture: Architecture) -> None:
        super().__init__()
        sizes, rng = architecture.sizes, architecture.rng
        (class_count,) = encodings[1].category_counts
        (self.input_layer,) = _make_input_layers(encodings[:1], architecture)
        self.network = MLP(architecture, sizes[-1])
        self.head = layers.Linear(sizes[0] + sizes[-1], class_count, rng, gain=0)
        self.log_prior = layers.make_buffer(np.zeros(class_count))

    def fit_prior(self, codes: Array) -> None:
        log_prior = layers.compute_log_frequencies(codes, len(self.log_prior))
        assign_values(self.log_prior, log_prior)

    @override
    def forward(self, x: TensorPair, y: TensorPair, negative_count: int) -> TensorPair:
        hidden = self.input_layer(*x)
        logits = self.head(torch.cat([hidden, self.network(hidden)], dim=1))
        ratios = (logits + self.log_prior).log_softmax(dim=1) - self.log_prior
        scores = ratios.gather(1, y[1].T.expand(len(ratios), -1))
        return split_score_matrix(scores, negative_count)


class JointCritic(nn.Module):
    """One network on (x, y). Its first layer is applied before the pairing."""

    def __init__(self, encodings: Encodings, architecture: Architecture) -> None:
        super().__init__()
        self.input_layers = nn.ModuleList(_make_input_layers(encodings, architecture))
        self.network = MLP(architecture, 1, float(not architecture.gaussian_start))

    @override
    def forward(self, x: TensorPair, y: TensorPair, negative_count: int) -> TensorPair:
        left, right = self.input_layers[0](*x), self.input_layers[1](*y)
        if negative_count == len(left) - 1:  # all pairs need no copy of right
            scores = self.network((left[:, None] + right).flatten(0, 1))
            return split_score_matrix(scores.view(len(left), -1), negative_count)
        indices = _make_pair_indices(left, negative_count)
        hidden = left[:, None] + nn.functional.embedding(indices, right)
        scores = self.network(hidden.flatten(0, 1)).view(indices.shape)
        return scores[:, 0], scores[:, 1:]


class CustomCritic(nn.Module):
    """The caller's module, which gets paired rows with one number for each column."""

    def __init__(self, encodings: Encodings, critic: UserInput) -> None:
        super().__init__()
        self.encodings = encodings
        if isinstance(critic, nn.Module):
            self.network = copy.deepcopy(critic).float()
        else:
            self.network = critic(*(encoding.column_count for encoding in encodings))

    @override
    def forward(self, x: TensorPair, y: TensorPair, negative_count: int) -> TensorPair:
        left, right = map(_restore_columns, (x, y), self.encodings, strict=True)
        indices = _make_pair_indices(left, negative_count)
        left = left.repeat_interleave(negative_count + 1, dim=0)
        scores = self.network(left, right[indices.flatten()])
        if scores.numel() != len(left):
            raise ValueError(
                f"critic(x, y) must return one score for each of its {len(left)} rows; "
                f"got shape {tuple(scores.shape)}."
            )
        scores = scores.reshape(indices.shape)
        return scores[:, 0], scores[:, 1:]


def _restore_columns(variable: TensorPair, encoding: VariableEncoding) -> Tensor:
    values, codes = variable
    columns = values.new_zeros(len(values), encoding.column_count)
    columns[:, encoding.code_columns.tolist()] = codes.float()
    columns[:, encoding.value_columns.tolist()] = values
    return columns


@contextmanager
def seed_torch(rng: Generator) -> Iterator[None]:
    """Seed torch's generator, which custom layers use, and restore it afterwards."""
    with _GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**32)))
        yield


class QuadraticCritic(nn.Module):
    """log q(y | x) - log q(y) of a Gaussian model, after a learned columnwise map."""

    def __init__(self, encodings: Encodings) -> None:
        super().__init__()
        x_width, y_width = (encoding.value_count for encoding in encodings)
        self.x_width, self.is_continuous = x_width, encodings[1].is_continuous
        self.rbf_weights = layers.make_zero_parameter(x_width + y_width, RBF_COUNT)
        self.offsets = layers.make_zero_parameter((x_width + y_width) * RBF_COUNT)
        # Least squares is efficient for these, so Adam's steps would only add noise.
        self.slopes = layers.make_buffer(np.zeros((x_width, y_width)))
        self.whitener = layers.make_buffer(np.zeros((y_width, 2 * y_width)))
        self.log_gains = layers.make_zero_parameter(2, y_width)
        self.bias = layers.make_zero_parameter(2 * y_width)
        self.constant = layers.make_zero_parameter()

    def set_regressions(
        self, conditional: Regression, marginal: Regression, strength: float
    ) -> None:
        """Set the critic to ``strength`` times the log ratio of the two models."""
        root, identity = strength**0.5, np.eye(len(marginal.scale))
        x_weights, y_weights = np.split(conditional.weights, [self.x_width])
        gains = root / np.append(conditional.scale, marginal.scale)
        residuals = np.hstack([identity - y_weights, identity - marginal.weights])
        assign_values(self.slopes, root * x_weights / conditional.scale)
        assign_values(self.whitener, residuals * gains)
        assign_values(self.bias, -np.append(conditional.bias, marginal.bias) * gains)
        gaussian_mi = np.log(marginal.scale / conditional.scale).sum()
        assign_values(self.constant, strength * gaussian_mi)

    @override
    def forward(self, x: Tensor, y: Tensor) -> TensorPair:
        """Factorize the squared residuals: two columns hold the terms in x or y."""
        values = torch.cat([x, y], dim=1)
        basis = layers.compute_rbf_features(values)
        values = values + (basis * self.rbf_weights).sum(dim=2)
        basis, split = basis.flatten(1), self.x_width * RBF_COUNT
        whitened = torch.addmm(self.bias, values[:, self.x_width :], self.whitener)
        right, marginal = whitened.tensor_split(2, dim=1)
        gains = self.log_gains.exp()
        left = values[:, : self.x_width] @ self.slopes * gains[0]
        right = right * gains[1]
        x_term = basis[:, :split] @ self.offsets[:split] - left.square().sum(dim=1) / 2
        y_term = basis[:, split:] @ self.offsets[split:] + self.constant
        y_term = y_term + (marginal.square() - right.square()).sum(dim=1) / 2
        ones = torch.ones_like(x_term)
        left = torch.column_stack([left, x_term, ones])
        return left, torch.column_stack([right, ones, y_term])
