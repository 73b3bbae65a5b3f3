"""Dependent rows with standard normal values."""

import numpy as np
from scipy.signal import lfilter


def make_autoregressive(rng, shape, coefficient, period=1):
    denominator = [1, *[0] * (period - 1), -coefficient]
    noise = rng.normal(size=(shape[0] + 2000, shape[1]))
    return lfilter([np.sqrt(1 - coefficient**2)], denominator, noise, axis=0)[2000:]


def make_moving_average(rng, shape, length):
    noise = rng.normal(size=(shape[0] + length, shape[1]))
    return lfilter(np.ones(length) / np.sqrt(length), [1], noise, axis=0)[length:]


def make_grouped(rng, groups, column_count, noise=0.1):
    effects = rng.normal(size=(groups.max() + 1, column_count))[groups]
    return np.sqrt(1 - noise**2) * effects + noise * rng.normal(size=effects.shape)


PROCESSES = {
    "AR(0.5)": lambda rng, shape: make_autoregressive(rng, shape, 0.5),
    "AR(0.95)": lambda rng, shape: make_autoregressive(rng, shape, 0.95),
    "MA(10)": lambda rng, shape: make_moving_average(rng, shape, 10),
    "seasonal": lambda rng, shape: make_autoregressive(rng, shape, 0.8, period=12),
    "groups": lambda rng, shape: make_grouped(rng, np.arange(shape[0]) // 10, shape[1]),
}
