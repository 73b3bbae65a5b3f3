"""A Fourier series of one linear combination of the inputs.

A network of tanh units needs a weight for each input in every half period of an
oscillation. This model needs one weight for each input, so a hundred rows can fit it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from .._typing import Array
from .config import CONFIG
from .network import find_wave_vectors
from .training import NetworkData

_HARMONICS = np.array([0.5, 1, 2], np.float32)[:, None]


class SingleIndex(NamedTuple):
    """A ``Trainable``: linear coefficients, amplitudes, then the index weights."""

    parameters: Array
    precisions: Array

    @property
    def unit_count(self) -> int:
        return 1

    def _split_parameters(self, data: NetworkData) -> list[Array]:
        ends = np.cumsum([len(data.linear), 2 * len(_HARMONICS)])
        return np.split(self.parameters.astype(np.float32), ends)

    def compute_residuals(self, data: NetworkData) -> tuple[Array, Array]:
        coefficients, amplitudes, weights = self._split_parameters(data)
        phases = _HARMONICS * (weights @ data.inputs)
        waves = np.vstack([np.cos(phases), np.sin(phases)])
        predictions = data.problem.center_values(amplitudes @ waves)
        return data.target - predictions - coefficients @ data.linear, waves

    def compute_jacobian(self, data: NetworkData, waves: Array, /) -> Array:
        even, odd = self._split_parameters(data)[1].reshape(2, -1, 1)
        cosines, sines = np.split(waves, 2)
        slopes = np.sum(_HARMONICS * (odd * cosines - even * sines), axis=0)
        layers = data.problem.center_values(np.vstack([waves, data.inputs * slopes]))
        return np.vstack([data.linear, layers], dtype=np.float32)


def initialize_single_index(data: NetworkData) -> SingleIndex | None:
    """Start at the peak of the periodogram, if that is significant."""
    weighted = data.target * data.problem.root_weight
    if (wave := find_significant_wave(data.inputs[1:], weighted)) is None:
        return None
    outputs = np.zeros(len(data.linear) + 2 * len(_HARMONICS) + 1)
    precisions = np.full(len(data.inputs), CONFIG.output_precision)
    return SingleIndex(np.append(outputs, wave), precisions)


def find_significant_wave(inputs: Array, values: Array) -> Array | None:
    """Return the (d,) peak of the periodogram of (n,) residuals over (d, n) inputs."""
    start_count = min(CONFIG.wave_counts[0], 4 ** len(inputs))
    rng = np.random.default_rng(0)
    wave = find_wave_vectors(inputs, values, rng, start_count)[:, 0]
    power = np.abs(np.exp(1j * (wave @ inputs)) @ values) ** 2
    # Each coordinate of the wave counts twice: it is searched for, not only fitted.
    critical = chdtri(2 * len(inputs) + 2, CONFIG.significance_level)
    return wave if 2 * power > critical * (values @ values) else None
