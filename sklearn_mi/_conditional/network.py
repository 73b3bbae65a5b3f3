"""A network of one tanh layer, whose units are added along likely directions."""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .config import CONFIG
from .least_squares import remove_span
from .training import NetworkData


class Network(NamedTuple):
    """A ``Trainable``: linear coefficients, then the rows of ``weights``."""

    parameters: Array
    kept_inputs: Array
    unit_count: int
    precisions: Array

    @property
    def weights(self) -> Array:
        """The (1 + kept inputs, units) output weights, biases and input weights."""
        shape = 1 + len(self.precisions), self.unit_count
        start = len(self.parameters) - shape[0] * shape[1]
        return self.parameters[start:].reshape(shape)

    def compute_residuals(self, data: NetworkData) -> tuple[Array, Array]:
        weights = self.weights.astype(np.float32)
        hidden = np.tanh(weights[1:].T @ data.inputs[self.kept_inputs])
        residuals = data.target - data.problem.center_values(weights[0] @ hidden)
        coefficients = self.parameters[: len(data.linear)].astype(np.float32)
        return residuals - coefficients @ data.linear, hidden

    def compute_jacobian(self, data: NetworkData, hidden: Array, /) -> Array:
        jacobian = np.empty((len(self.parameters), len(data.target)), np.float32)
        jacobian[: len(data.linear)] = data.linear
        layers = jacobian[len(data.linear) :].reshape(-1, *hidden.shape)
        root_weight = data.problem.root_weight.astype(np.float32)
        np.multiply(hidden, root_weight, out=layers[0])
        slopes = (1 - hidden**2) * self.weights[0, :, None].astype(np.float32)
        inputs = data.inputs[self.kept_inputs] * root_weight
        np.multiply(inputs[:, None], slopes, out=layers[1:])
        data.problem.remove_effects(jacobian[len(data.linear) :])
        return jacobian


def grow_network(
    network: Network | None,
    data: NetworkData,
    unit_count: int,
    input_count: int,
    rng: np.random.Generator,
) -> tuple[Network, float]:
    """Add units up to ``unit_count``, and keep the inputs with the largest weights.

    Also return the chi-square of the best new unit alone, before any training.
    """
    weights = np.zeros((1 + len(data.inputs), 0))
    coefficients, residuals = np.zeros(len(data.linear)), data.target
    if network is not None:
        weights = np.zeros((len(weights), network.unit_count))
        weights[np.append(0, 1 + network.kept_inputs)] = network.weights
        coefficients = network.parameters[: len(coefficients)]
        residuals = network.compute_residuals(data)[0]
    added, statistic = _choose_units(data, residuals, weights[2:], unit_count, rng)
    weights = np.hstack([weights, added])
    relevance = np.append(np.inf, np.sum(weights[2:] ** 2, axis=1))
    kept = np.sort(np.argsort(-relevance, kind="stable")[:input_count])
    weights = weights[np.append(0, 1 + kept)]
    precisions = np.full(len(kept), CONFIG.input_precision)
    precisions[0] = CONFIG.output_precision
    parameters = np.append(coefficients, weights)
    return Network(parameters, kept, unit_count, precisions), statistic


def _choose_units(
    data: NetworkData,
    residuals: Array,
    directions: Array,
    unit_count: int,
    rng: np.random.Generator,
) -> tuple[Array, float]:
    """Return the weights of new units from a random pool, and the first's chi-square.

    The pool lies along the (d - 1, units) ``directions`` in use, the principal Hessian
    directions of the residuals (Li, 1992), their strongest waves, and some axes.
    """
    inputs, weighted = data.inputs[1:], residuals * data.problem.root_weight
    hessian = (inputs * weighted.astype(np.float32)) @ inputs.T
    curvatures, axes = np.linalg.eigh(hessian)
    principal = axes[:, np.argsort(-np.abs(curvatures))[:4]]
    start_count = min(CONFIG.wave_counts[0], len(residuals) // 4 + 1)
    waves = find_wave_vectors(inputs, weighted, rng, start_count)
    strongest = np.argsort(-np.abs(hessian).max(axis=0))[:4]
    axes = np.eye(len(inputs))[:, [*strongest, -1]]
    pool = np.hstack([directions, principal, waves, axes])
    pool = pool[:, np.arange(CONFIG.pool_size) % pool.shape[1]].astype(np.float32)
    projections = pool.T @ inputs
    gains = rng.uniform(0.5, 2.5, len(projections)) / (projections.std(axis=1) + 1e-6)
    rows = rng.integers(len(residuals), size=len(gains))
    biases = -gains * projections[np.arange(len(gains)), rows]
    projections *= gains.astype(np.float32)[:, None]
    projections += biases.astype(np.float32)[:, None]
    hidden = np.tanh(projections, out=projections)
    hidden *= data.problem.root_weight.astype(np.float32)
    hidden = data.problem.remove_effects(hidden)
    hidden = remove_span(np.vstack([hidden, residuals], dtype=np.float32), data.linear)
    count = unit_count - directions.shape[1]
    chosen, statistic = _run_matching_pursuit(hidden[:-1], hidden[-1], count)
    weights = np.zeros(count), biases[chosen], pool[:, chosen] * gains[chosen]
    return np.vstack(weights), statistic


def _run_matching_pursuit(
    features: Array, target: Array, count: int
) -> tuple[list[int], float]:
    """Return the indices of ``count`` of the (k, n) ``features``, chosen greedily.

    Also return the chi-square of the first for the (n,) ``target``. ``factor`` is a
    partial Cholesky factor, so only the chosen rows of the Gram matrix are computed.
    """
    squares = np.vecdot(features, features).astype(float)
    covariances = (features @ target).astype(float)
    factor, chosen, reductions = np.zeros((count, len(features))), [], []
    for row in factor:
        variances = np.maximum(squares, 0) + 1e-3 * len(target)
        scores = covariances**2 / variances
        chosen.append(k := int(scores.argmax()))
        reductions.append(scores[k])
        deviation = np.sqrt(variances[k])
        row[:] = (features @ features[k] - factor[:, k] @ factor) / deviation
        squares -= row**2
        covariances -= row * (covariances[k] / deviation)
    variance = max(float(target @ target - reductions[0]), 1e-30) / len(target)
    return chosen, float(reductions[0] / variance)


def find_wave_vectors(
    inputs: Array, values: Array, rng: np.random.Generator, start_count: int
) -> Array:
    """Return (d, 4) local maxima of the periodogram of (n,) values over (d, n) inputs.

    An oscillation has no trend or curvature to reveal its direction. For normal inputs
    a peak is Gaussian, so the gradient of its logarithm is the step to its center.
    """
    inputs = inputs[:, : CONFIG.periodogram_rows]
    values = values[: inputs.shape[1]].astype(np.float32)
    shape = start_count, len(inputs)
    support_sizes = rng.choice([2, 3, len(inputs)], size=(shape[0], 1))
    waves = rng.normal(size=shape) * (rng.random(shape).argsort() < support_sizes)
    lengths = rng.uniform(*CONFIG.wave_numbers, size=(shape[0], 1))
    waves *= lengths / np.linalg.norm(waves, axis=1, keepdims=True)
    moments = np.vstack([values, inputs * values]).T
    for count in CONFIG.wave_counts[1:]:
        phases = waves.astype(np.float32) @ inputs
        sums = np.cos(phases) @ moments + 1j * (np.sin(phases, out=phases) @ moments)
        best = np.argsort(-np.abs(sums[:, 0]))[:count]
        sums = sums[best]
        steps = -(sums[:, 1:] / (sums[:, :1] + 1e-20)).imag
        norms = np.sqrt((steps**2).sum(axis=1, keepdims=True))
        waves = waves[best] + steps / np.maximum(norms, 1)
    return waves.T
