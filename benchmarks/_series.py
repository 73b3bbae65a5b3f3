"""Generators of dependent rows. Each returns (rows, columns) standard normal values."""

from functools import partial

import numpy as np
from scipy.signal import lfilter

_BURN_IN = 5000


def make_filtered(rng, shape, numerator=(1,), denominator=(1,)):
    """Return ARMA series of variance 1."""
    impulse = lfilter(numerator, denominator, np.arange(_BURN_IN) == 0)
    noise = rng.normal(size=(shape[0] + _BURN_IN, shape[1]))
    series = lfilter(numerator, denominator, noise, axis=0)[_BURN_IN:]
    return series / np.linalg.norm(impulse)


def make_autoregressive(rng, shape, coefficient, period=1):
    return make_filtered(rng, shape, denominator=[1, *[0] * (period - 1), -coefficient])


def make_groups(row_count, size, spread=0.0):
    """Return the labels of contiguous groups, with lognormal sizes of a fixed seed."""
    sizes = size * np.exp(spread * np.random.default_rng(0).normal(size=row_count))
    return np.arange(row_count).repeat(sizes.round().astype(int))[:row_count]


def make_grouped(rng, shape, size, correlation=1.0, spread=0.0):
    groups = make_groups(shape[0], size, spread)
    effects = rng.normal(size=(groups.max() + 1, shape[1]))[groups]
    noise = rng.normal(size=shape)
    return np.sqrt(correlation) * effects + np.sqrt(1 - correlation) * noise


def make_noisy(rng, shape, coefficient):
    series = make_autoregressive(rng, shape, coefficient)
    return (series + rng.normal(size=shape)) / np.sqrt(2)


def make_volatile(rng, shape):
    """Return uncorrelated values with a persistent scale. They are not normal."""
    return rng.normal(size=shape) * np.exp(make_autoregressive(rng, shape, 0.97))


PROCESSES = {
    **{
        f"AR({c})": partial(make_autoregressive, coefficient=c)
        for c in (0.5, 0.9, 0.99)
    },
    "AR(0.99) + noise": partial(make_noisy, coefficient=0.99),
    "AR(-0.9)": partial(make_autoregressive, coefficient=-0.9),
    "AR(2), cyclic": partial(make_filtered, denominator=[1, -1.8, 0.95]),
    "MA(20)": partial(make_filtered, numerator=np.ones(20)),
    "seasonal AR(0.8), period 12": partial(
        make_autoregressive, coefficient=0.8, period=12
    ),
    "seasonal AR(0.9), period 24": partial(
        make_autoregressive, coefficient=0.9, period=24
    ),
    "groups of 15": partial(make_grouped, size=15, correlation=0.99),
    "groups of 15, ICC 0.3": partial(make_grouped, size=15, correlation=0.3),
    "unequal groups": partial(make_grouped, size=8, correlation=0.9, spread=1),
    "volatility clusters": make_volatile,
    "random walk": lambda rng, shape: rng.normal(size=shape).cumsum(axis=0),
}
