"""A network of two layers, for kinks and for functions of nonlinear combinations.

Its activation is sqrt(1 + t**2) - 1: a square for small weights, and an absolute value
for large ones. Both layers feed the output.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .config import CONFIG
from .training import NetworkData


class DeepNetwork(NamedTuple):
    """A ``Trainable``: linear coefficients, output weights, second and first layers."""

    parameters: Array
    kept_inputs: Array
    precisions: Array

    @classmethod
    def initialize_weights(
        cls, data: NetworkData, kept_inputs: Array, rng: np.random.Generator
    ) -> DeepNetwork:
        width, depth_width = CONFIG.deep_unit_counts
        input_count = len(kept_inputs)
        parts = (
            np.zeros(len(data.linear) + width),
            0.1 * rng.normal(size=depth_width),
            rng.normal(size=depth_width * (width + 1)) / np.sqrt(width),
            2 * rng.normal(size=input_count * width) / np.sqrt(input_count),
        )
        precisions = np.full(input_count, CONFIG.deep_precision)
        return cls(np.concatenate(parts), kept_inputs, precisions)

    @property
    def unit_count(self) -> int:
        return CONFIG.deep_unit_counts[0]

    def _split_parameters(self, data: NetworkData) -> list[Array]:
        width, depth_width = CONFIG.deep_unit_counts
        sizes = len(data.linear), width + depth_width, depth_width * (width + 1)
        *vectors, second, first = np.split(
            self.parameters.astype(np.float32), np.cumsum(sizes)
        )
        return [*vectors, second.reshape(depth_width, -1), first.reshape(-1, width)]

    def compute_residuals(self, data: NetworkData) -> tuple[Array, Array]:
        coefficients, outputs, second, first = self._split_parameters(data)
        sums = first.T @ data.inputs[self.kept_inputs]
        deep_sums = second[:, :1] + second[:, 1:] @ (np.sqrt(1 + sums**2) - 1)
        sums = np.vstack([sums, deep_sums])
        predictions = data.problem.center_values(outputs @ np.sqrt(1 + sums**2))
        return data.target - predictions - coefficients @ data.linear, sums

    def compute_jacobian(self, data: NetworkData, sums: Array, /) -> Array:
        _, outputs, second, _ = self._split_parameters(data)
        width, row_count = self.unit_count, len(data.target)
        root_weight = data.problem.root_weight.astype(np.float32)
        roots = np.sqrt(1 + sums**2)
        slopes = sums / roots * root_weight
        deep_slopes = slopes[width:] * outputs[width:, None]
        slopes = slopes[:width] * (
            second[:, 1:].T @ (deep_slopes / root_weight) + outputs[:width, None]
        )
        hidden = np.vstack([data.inputs[0], roots[:width] - 1])
        parts = (
            data.linear,
            roots * root_weight,
            (deep_slopes[:, None] * hidden).reshape(-1, row_count),
            (data.inputs[self.kept_inputs, None] * slopes).reshape(-1, row_count),
        )
        return data.problem.remove_effects(np.vstack(parts))
