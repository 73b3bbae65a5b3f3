"""Distributions of (x, y, z) with a known conditional mutual information.

A confounder returns ``z`` and a function from standard normal noise to a variable,
which is invertible given ``z``. Both variables go through the same function, the worst
case for an adjustment, so I(x; y | z) is the MI of their noises.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def make_ridge(rng, row_count):
    z = rng.normal(size=(row_count, 10))
    return z, lambda noise: 2 * np.sin(2 * z.sum(axis=1) / np.sqrt(10)) + 0.5 * noise


def make_skewed_sum(rng, row_count):
    z = rng.exponential(size=(row_count, 10))
    return z, lambda noise: z.sum(axis=1) + 0.1 * noise


def make_products(rng, row_count):
    z = rng.normal(size=(row_count, 10))
    return z, lambda noise: z[:, 0] * z[:, 1] + z[:, 2] * z[:, 3] + 0.3 * noise


def make_multiplicative(rng, row_count):
    z = rng.normal(size=(row_count, 5))
    return z, lambda noise: np.exp(z.sum(axis=1) / np.sqrt(5)) * noise


def make_mixed_types(rng, row_count):
    labels, numbers = rng.integers(6, size=row_count), rng.normal(size=(row_count, 3))
    is_missing = rng.random(row_count) < 0.2
    mean = np.cos(2 * labels) * numbers[:, 0] + labels % 3
    mean += np.where(is_missing, 2, np.abs(numbers[:, 1]))
    numbers[is_missing, 1] = np.nan
    z = pd.DataFrame(numbers).assign(label=np.array(list("abcdef"))[labels])
    return z.rename(columns=str), lambda noise: mean + 0.3 * noise


def make_post_nonlinear(rng, row_count):
    z = rng.normal(size=(row_count, 6))
    mean = np.sin(2 * z).sum(axis=1) / 2
    return z, lambda noise: (mean + 0.3 * noise) ** 3


def make_radial(rng, row_count):
    z = rng.normal(size=(row_count, 6))
    return z, lambda noise: 2 * np.cos(2 * np.linalg.norm(z, axis=1)) + 0.5 * noise


def make_friedman(rng, row_count):
    z = rng.random((row_count, 10))
    a, b, c, d, e = z.T[:5]
    mean = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return z, lambda noise: mean + 0.5 * noise


def make_maximum(rng, row_count):
    z = rng.normal(size=(row_count, 5))
    return z, lambda noise: z.max(axis=1) + 0.3 * noise


def make_relu_network(rng, row_count):
    z = hidden = rng.normal(size=(row_count, 10))
    for width in (8, 8):
        hidden = np.maximum(hidden @ rng.normal(size=(hidden.shape[1], width)), 0)
    mean = hidden @ rng.normal(size=8)
    return z, lambda noise: mean / mean.std() + 0.4 * noise


def make_decision_tree(rng, row_count):
    z = rng.normal(size=(row_count, 8))
    mean = np.where(z[:, 0] > 0.3, 2.0 * (z[:, 1] > -0.5), -1.0 * (z[:, 2] > 0.7))
    return z, lambda noise: mean + 0.5 * noise


def make_heavy_tails(rng, row_count):
    z = rng.standard_t(3, size=(row_count, 4)) + rng.standard_t(3, size=(row_count, 1))
    mean, scale = np.log1p((z[:, 0] - z[:, 1]) ** 2), 0.2 + 0.2 * np.abs(z[:, 2])
    return z, lambda noise: mean + scale * noise


def make_clusters(rng, row_count):
    labels = rng.integers(12, size=row_count)
    z = 3 * rng.normal(size=(12, 8))[labels] + rng.normal(size=(row_count, 8)) / 2
    mean, scale = rng.normal(size=12)[labels], rng.uniform(0.2, 0.8, 12)[labels]
    return z, lambda noise: mean + scale * noise


def make_ratio(rng, row_count):
    z = rng.lognormal(0, 0.5, size=(row_count, 6))
    mean = (z[:, 0] + z[:, 1]) / (z[:, 2] + z[:, 3])
    return z, lambda noise: mean * np.exp(0.2 * noise)


def make_bumps(rng, row_count):
    z, centers = rng.normal(size=(row_count, 8)), rng.normal(size=(5, 1, 3))
    mean = np.exp(-np.sum((z[:, :3] - centers) ** 2, axis=2) / 2).sum(axis=0)
    return z, lambda noise: mean + 0.2 * noise


def make_impedance(rng, row_count):
    z = rng.uniform([0, 40 * np.pi, 0, 1], [100, 560 * np.pi, 1, 11], (row_count, 4))
    mean = np.hypot(z[:, 0], z[:, 1] * z[:, 2] - 1 / (z[:, 1] * z[:, 3]))
    return z, lambda noise: mean + 30 * noise


def make_gate(rng, row_count):
    z = rng.normal(size=(row_count, 10))
    gate = 1 / (1 + np.exp(-3 * (z[:, 0] + z[:, 1])))
    mean = gate * z[:, 2] + (1 - gate) * np.abs(z[:, 3])
    return z, lambda noise: mean + 0.3 * noise


def make_swiss_roll(rng, row_count):
    angle, height = rng.uniform([1.5 * np.pi, 0], [4.5 * np.pi, 20], (row_count, 2)).T
    z = np.c_[angle * np.cos(angle), height, angle * np.sin(angle)]
    return z @ rng.normal(size=(3, 7)), lambda noise: angle + height / 10 + 0.5 * noise


def make_ratings(rng, row_count):
    latent = rng.normal(size=(row_count, 10)) + rng.normal(size=(row_count, 1))
    z = np.digitize(latent, [-1.5, -0.5, 0.5, 1.5])
    mean = z[:, :5].mean(axis=1) * (z[:, 5] > 2) + np.minimum(z[:, 6], z[:, 7]) / 2
    return z, lambda noise: mean + 0.5 * noise


def make_additive_noise(column_count, compute_mean, deviation):
    """Return a confounder of normal columns, whose (columns, rows) give the mean."""

    def make_confounder(rng, row_count):
        z = rng.normal(size=(row_count, column_count))
        return z, lambda noise: compute_mean(z.T) + deviation * noise

    return make_confounder


def make_linear(column_count):
    return make_additive_noise(column_count, lambda z: z.sum(0) / len(z) ** 0.5, 1)


def make_ishigami(rng, row_count):
    z = rng.uniform(-np.pi, np.pi, (row_count, 3))
    a, b, c = z.T
    mean = np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)
    return z, lambda noise: mean + noise


def make_friedman_3(rng, row_count):
    z = rng.uniform([0, 40 * np.pi, 0, 1], [100, 560 * np.pi, 1, 11], (row_count, 4))
    mean = np.arctan2(z[:, 1] * z[:, 2] - 1 / (z[:, 1] * z[:, 3]), z[:, 0])
    return z, lambda noise: mean + 0.1 * noise


def make_doppler(rng, row_count):
    z = rng.random((row_count, 1))
    mean = np.sqrt(z * (1 - z)) * np.sin(2.1 * np.pi / (z + 0.05))
    return z, lambda noise: mean[:, 0] + 0.15 * noise


def make_random_field(rng, row_count):
    z = rng.normal(size=(row_count, 4))
    phases = z @ rng.normal(size=(4, 50)) + rng.uniform(0, 2 * np.pi, 50)
    return z, lambda noise: np.cos(phases).sum(axis=1) / 5 + 0.5 * noise


def make_tanh_network(rng, row_count):
    z = rng.normal(size=(row_count, 6))
    mean = np.tanh(z @ rng.normal(size=(6, 5)) + rng.normal(size=5)).sum(axis=1)
    return z, lambda noise: mean + 0.5 * noise


def make_varying_scale(rng, row_count):
    z = rng.normal(size=(row_count, 4))
    mean, scale = z[:, 0] * np.tanh(z[:, 1]), np.exp(np.sin(2 * z[:, 2]) + z[:, 3] / 2)
    return z, lambda noise: mean + 0.5 * scale * noise


def make_correlated_product(rng, row_count):
    z = 0.7 * (rng.normal(size=(row_count, 5)) + rng.normal(size=(row_count, 1)))
    return z, lambda noise: z[:, :3].prod(axis=1) + 0.5 * noise


def make_label_slopes(rng, row_count):
    labels, numbers = rng.integers(4, size=row_count), rng.normal(size=(row_count, 2))
    mean = np.sin(2 * numbers[:, 0] + labels) + (labels - 1.5) * numbers[:, 1] / 2
    z = pd.DataFrame(numbers).assign(label=np.array(list("abcd"))[labels])
    return z.rename(columns=str), lambda noise: mean + 0.5 * noise


DEVELOPMENT = {
    "sine of a sum": make_ridge,
    "skewed sum, low noise": make_skewed_sum,
    "products": make_products,
    "multiplicative": make_multiplicative,
    "labels and missing values": make_mixed_types,
    "cube of an additive model": make_post_nonlinear,
}
# The first four of these motivated the two-layer network and the tree.
VALIDATION = {
    "radial": make_radial,
    "Friedman 1": make_friedman,
    "maximum": make_maximum,
    "ReLU network": make_relu_network,
    "decision tree": make_decision_tree,
    "heavy tails": make_heavy_tails,
    "clusters": make_clusters,
}
# Not used to design or tune the estimate. The last three checked the test's allowance
# for bias.
HELD_OUT = {
    "ratio of sums": make_ratio,
    "Gaussian bumps": make_bumps,
    "Friedman 2": make_impedance,
    "gated mixture": make_gate,
    "Swiss roll": make_swiss_roll,
    "ratings": make_ratings,
}
# All of the above, and these, were used to design and tune the small-sample methods.
SMALL_DEVELOPMENT = {
    "fast sine": make_additive_noise(1, lambda z: np.sin(15 * z[0]), 0.3),
    "square wave": make_additive_noise(1, lambda z: np.floor(2 * z[0]) % 2, 0.1),
    "product of sines": make_additive_noise(
        2, lambda z: 2 * np.sin(2 * z).prod(0), 0.5
    ),
}
# Written after those methods. The errors on Ishigami, Doppler and the tanh network were
# inspected, but no constant was fitted to any.
SMALL_HELD_OUT = {
    "Ishigami": make_ishigami,
    "Friedman 3": make_friedman_3,
    "Doppler": make_doppler,
    "random field": make_random_field,
    "tanh network": make_tanh_network,
    "varying scale": make_varying_scale,
    "correlated triple product": make_correlated_product,
    "slopes by label": make_label_slopes,
    "distance of two points": make_additive_noise(
        4, lambda z: np.hypot(z[0] - z[1], z[2] - z[3]), 0.4
    ),
    "soft XOR": make_additive_noise(5, lambda z: np.tanh(3 * z[:2]).prod(0), 0.5),
}
# Confounders that the regressions learn, on which power should be kept. Used to tune.
ORDINARY = {
    **{f"linear, {count} in z": make_linear(count) for count in (1, 3, 10)},
    "additive, 3 in z": make_additive_noise(3, lambda z: z[0] + np.sin(2 * z[1]), 1),
    "additive, 8 in z": make_additive_noise(
        8, lambda z: z[0] + z[1] ** 2 + np.tanh(2 * z[2]), 1
    ),
}


def draw_confounded(make_confounder, rng, row_count, correlation=0.0):
    """Return x, y and z. A ``correlation`` of 0.6 gives 0.223 nats."""
    z, transform = make_confounder(rng, row_count)
    first, second = rng.normal(size=(2, row_count))
    second = correlation * first + np.sqrt(1 - correlation**2) * second
    return transform(first), transform(second), z


def draw_cosine(rng, row_count, effect=0.0):
    """Return the cosine model of Mukherjee, Asnani and Kannan (CCMI, 2019)."""
    z, directions = rng.normal(1, size=(row_count, 5)), rng.random((2, 5))
    a, b = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    x = np.cos(z @ a + 0.5 * rng.normal(size=row_count))
    return x, np.cos(effect * x + z @ b + 0.5 * rng.normal(size=row_count)), z


def draw_linear(rng, row_count, column_count=100):
    """Return the linear task of CCMI, which has 2.31 nats."""
    z, weights = rng.normal(size=(row_count, column_count)), rng.random(column_count)
    x, noise = rng.normal(size=(2, row_count))
    return x, x + z @ weights / np.linalg.norm(weights) + 0.1 * noise, z


def draw_switching(rng, row_count, pair_count):
    """Return a source and a target, with 0.415 nats of transfer entropy a pair."""
    source, target = rng.normal(size=(2, row_count + 1, pair_count))
    for t in range(1, row_count + 1):
        coupled = 0.9 * source[t - 1] + np.sqrt(0.19) * target[t]
        target[t] = np.where(target[t - 1] < 0, target[t], coupled)
    return source, target


def draw_autoregressive(rng, shape, coefficient):
    """Return stationary AR(1) series of unit variance along the first axis."""
    noise = rng.normal(size=(shape[0] + 2000, *shape[1:]))
    gain = np.sqrt(1 - coefficient**2)
    return lfilter([gain], [1, -coefficient], noise, axis=0)[2000:]


def draw_serial(rng, row_count, correlation, coefficient, column_count=3):
    """Return x, y, z and no groups. The noises and ``z`` are all AR(1) series."""
    series = draw_autoregressive(rng, (row_count, 2 + column_count), coefficient)
    return *_add_confounder(series[:, :2].T, series[:, 2:], correlation), None


def draw_seasonal(rng, row_count, correlation):
    """Return the same, for noises with a coefficient of 0.9 at lag 24."""
    noises = draw_autoregressive(rng, (row_count // 24 + 1, 24, 2), 0.9).reshape(-1, 2)
    z = rng.normal(size=(row_count, 3))
    return *_add_confounder(noises[:row_count].T, z, correlation), None


def draw_grouped(rng, row_count, correlation, group_count, is_declared=True):
    """Return x, y, z and groups, which explain 80% of the noises and most of ``z``.

    Undeclared groups are contiguous.
    """
    groups = np.sort(rng.integers(group_count, size=row_count))
    shared = rng.normal(size=(group_count, 5))[groups] * [0.8**0.5, 0.8**0.5, 2, 2, 2]
    values = shared + rng.normal(size=(row_count, 5)) * [0.2**0.5, 0.2**0.5, 1, 1, 1]
    variables = _add_confounder(values[:, :2].T, values[:, 2:], correlation)
    return *variables, groups if is_declared else None


def _add_confounder(noises, z, correlation):
    mean = z[:, 0] + np.sin(2 * z[:, 1])
    second = correlation * noises[0] + np.sqrt(1 - correlation**2) * noises[1]
    return mean + noises[0], mean + second, z
