"""Train a small network beside linear terms, by Levenberg-Marquardt.

Second-order training reaches the noise level in tens of steps, even where the noise is
small. Each input has its own weight decay, set by MacKay's evidence approximation
(automatic relevance determination).
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from .._typing import Array
from .config import CONFIG
from .least_squares import LeastSquares, solve_ridge


@dataclass(frozen=True)
class NetworkData:
    """Single-precision rows of a regression.

    ``inputs`` has shape (d, n), and its first row is 1. The (p, n) ``linear`` terms and
    the (n,) ``target`` come from ``problem.center_values``.
    """

    inputs: Array
    linear: Array
    target: Array
    problem: LeastSquares

    def select_rows(self, rows: Array) -> NetworkData:
        problem = self.problem.select_rows(rows)
        arrays = self.linear.take(rows, axis=1), self.target[rows]
        linear, target = map(problem.remove_effects, arrays)
        return NetworkData(self.inputs.take(rows, axis=1), linear, target, problem)


class Trainable(Protocol):
    """``parameters`` starts with the linear coefficients, and ends with a first layer.

    That has shape (kept inputs, units), and ``precisions`` has the prior precision of
    each of its rows.
    """

    @property
    def parameters(self) -> Array: ...
    @property
    def precisions(self) -> Array: ...
    @property
    def unit_count(self) -> int: ...
    def _replace(self, *, parameters: Array = ..., precisions: Array = ...) -> Self: ...

    def compute_residuals(self, data: NetworkData) -> tuple[Array, Array]:
        """Return the (n,) weighted residuals, and the (units, n) state of the units."""

    def compute_jacobian(self, data: NetworkData, state: Array, /) -> Array:
        """Return the (parameters, n) derivatives of the weighted predictions."""


def compute_ridge(network: Trainable, data: NetworkData, variance: float) -> Array:
    """Return each parameter's penalty on the scale of squared errors of a variance."""
    precisions = np.full(len(network.parameters), CONFIG.output_precision)
    precisions[: len(data.linear)] = CONFIG.linear_precision
    first_layer = network.precisions.repeat(network.unit_count)
    precisions[-len(first_layer) :] = first_layer
    return np.asarray(variance * precisions)


def train_network[T: Trainable](network: T, data: NetworkData, max_steps: int) -> T:
    """Minimize the penalized squared error, until a step gains little likelihood."""
    residuals, state = network.compute_residuals(data)
    row_count, damping, slow_steps = len(residuals), 1e-3, 0
    for step in range(1, max_steps + 1):
        jacobian = network.compute_jacobian(data, state)
        gram, error = jacobian @ jacobian.T, float(residuals @ residuals)
        variance = max(error / row_count, 1e-10)
        # Earlier, the evidence would prune inputs whose effect is not yet found.
        if step % CONFIG.steps_per_decay_update == 0 and 7 * step > max_steps:
            ridge = compute_ridge(network, data, variance)
            network = network._replace(
                precisions=_update_precisions(network, gram, ridge)
            )
        ridge, parameters = compute_ridge(network, data, variance), network.parameters
        gradient = jacobian @ residuals.astype(np.float32) - ridge * parameters
        loss = error + ridge @ parameters**2
        for _ in range(8):
            change = solve_ridge(gram, gradient, ridge + damping * row_count)
            trial = network._replace(parameters=parameters + change)
            outputs = trial.compute_residuals(data)
            gain = loss - outputs[0] @ outputs[0] - ridge @ trial.parameters**2
            if gain > 0:
                break
            damping *= 5
        else:
            break
        network, (residuals, state), damping = trial, outputs, max(damping / 5, 1e-8)
        slow_steps = slow_steps + 1 if gain < CONFIG.min_step_gain * variance else 0
        if slow_steps == 2:
            break
    return network


def _update_precisions(network: Trainable, gram: Array, ridge: Array) -> Array:
    """Return each input's effective parameters over the squared norm of its weights."""
    ridge = ridge + 1e-7 * gram.diagonal().max()
    covariance = solve_ridge(gram, np.eye(len(gram)), ridge)
    terms = np.array([1 - ridge * covariance.diagonal(), network.parameters**2])
    shape = len(network.precisions), network.unit_count
    counts, norms = terms[:, -shape[0] * shape[1] :].reshape(2, *shape).sum(axis=2)
    precisions = (counts.clip(min=1e-3) / (norms + 1e-8)).clip(*CONFIG.precision_range)
    return np.append(network.precisions[0], precisions[1:])  # the first input is 1
