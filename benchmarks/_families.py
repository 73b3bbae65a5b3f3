"""Distributions with known MI, other than the 40 tasks.

The estimators' settings were chosen on ``TUNING`` and never on ``HELD_OUT``. Each
sampler takes a row count and a generator, and returns ``X, Y, mi``. An MI with no
closed form is a numerical integral of the densities, accurate to about 0.003 nats.
"""

from functools import cache

import numpy as np
from scipy import stats
from scipy.special import entr, softmax

INTEGRATION_DRAWS = 200_000


def _compute_channel_mi(likelihood, step=1.0):
    """Return the MI of a channel, from p(y | x) with one row per equiprobable x."""
    return step * (entr(likelihood.mean(0)).sum() - entr(likelihood).sum(1).mean())


def _make_normal_grid(point_count=2000):
    return stats.norm.ppf((np.arange(point_count) + 0.5) / point_count)[:, None]


@cache
def compute_additive_mi(signal, noise):
    X = np.random.default_rng(0).normal(size=(INTEGRATION_DRAWS, 4))
    means = np.sort(signal(X))[25::50]
    grid = np.arange(means[0] - 6 * noise, means[-1] + 6 * noise, noise / 4)
    return _compute_channel_mi(stats.norm.pdf(grid, means[:, None], noise), noise / 4)


def _make_additive_sampler(signal, noise, width):
    def draw_sample(row_count, rng):
        X = rng.normal(size=(row_count, width))
        y = signal(X) + noise * rng.normal(size=row_count)
        return X[:, rng.permutation(width)], y, compute_additive_mi(signal, noise)

    return draw_sample


@cache
def _draw_class_centers(class_count, width, spread):
    rng = np.random.default_rng(class_count)
    centers = spread * rng.normal(size=(class_count, width))
    label = rng.integers(class_count, size=INTEGRATION_DRAWS)
    X = centers[label] + rng.normal(size=(INTEGRATION_DRAWS, width))
    posterior = softmax(X @ centers.T - (centers**2).sum(1) / 2, axis=1)
    return centers, np.log(class_count) - entr(posterior).sum(1).mean()


def _make_class_sampler(class_count, width, spread):
    def draw_sample(row_count, rng):
        centers, mi = _draw_class_centers(class_count, width, spread)
        label = rng.integers(class_count, size=row_count)
        X = centers[label] + rng.normal(size=(row_count, width))
        return X, label.astype(str), mi

    return draw_sample


def _make_warped_sampler(warp, correlations):
    def draw_sample(row_count, rng):
        rho = np.array(correlations)
        X, noise = rng.normal(size=(2, row_count, len(rho)))
        Y = rho * X + np.sqrt(1 - rho**2) * noise
        return warp(X, rng), warp(Y, rng), -np.log(1 - rho**2).sum() / 2

    return draw_sample


def _rotate_columns(values, rng):
    return values @ stats.ortho_group.rvs(values.shape[1], random_state=rng)


def _apply_couplings(values, rng):
    half = values.shape[1] // 2
    for _ in range(3):
        values = _rotate_columns(values, rng)
        mixing = rng.normal(size=(half, values.shape[1] - half))
        values[:, half:] += np.tanh(values[:, :half] @ mixing + rng.normal())
    return values


def _apply_sinh_arcsinh(values, rng):
    for _ in range(2):
        values = _rotate_columns(values, rng)
        values = np.sinh(np.arcsinh(values) + rng.uniform(-0.6, 0.6, values.shape[1]))
    return _rotate_columns(values, rng)


def draw_changing_scale(row_count, rng):
    X = rng.normal(size=(row_count, 5))
    y = np.exp(0.8 * X.sum(1) / np.sqrt(5)) * rng.normal(size=row_count)
    log_size = np.arange(-20, 7, 0.02) - 0.8 * _make_normal_grid()
    density = 2 * stats.norm.pdf(np.exp(log_size)) * np.exp(log_size)
    return X, y, _compute_channel_mi(density, 0.02)


def draw_poisson_counts(row_count, rng):
    X = rng.normal(size=(row_count, 3))
    likelihood = stats.poisson.pmf(np.arange(120), np.exp(_make_normal_grid() + 0.5))
    return X, rng.poisson(np.exp(X + 0.5)), 3 * _compute_channel_mi(likelihood)


def draw_parity(row_count, rng):
    X = rng.normal(size=(row_count, 8))
    label = (X[:, :3].prod(1) > 0) ^ (rng.random(row_count) < 0.1)
    return X, label, np.log(2) - entr([0.1, 0.9]).sum()


def draw_changing_correlation(row_count, rng):
    X, control, noise = rng.normal(size=(3, row_count, 3))
    rho = 0.9 * np.tanh(control + 0.5)
    Y = rho * X + np.sqrt(1 - rho**2) * noise
    rho_grid = 0.9 * np.tanh(_make_normal_grid() + 0.5)
    mi_per_column = -np.log(1 - rho_grid**2).mean() / 2
    return np.hstack([X, control]), Y, 3 * mi_per_column


def draw_shared_counts(row_count, rng):
    shared = rng.poisson(3, (row_count, 4))
    X, Y = shared + rng.poisson(1, (2, row_count, 4))
    k = np.arange(40)
    given_shared = stats.poisson.pmf(k - k[:, None], 1)
    joint = given_shared.T * stats.poisson.pmf(k, 3) @ given_shared
    return X, Y, 4 * (2 * entr(joint.sum(0)).sum() - entr(joint).sum())


def _square_first_column(X):
    return X[:, 0] ** 2


def draw_hidden_squares(row_count, rng):
    X, Y = rng.normal(size=(2, row_count, 30))
    Y[:, 5:7] = X[:, :2] ** 2 + 0.7 * Y[:, 5:7]
    return X, Y, 2 * compute_additive_mi(_square_first_column, 0.7)


TUNING = {
    "product of 2 in 10 columns": _make_additive_sampler(
        lambda X: X[:, 0] * X[:, 1], 0.5, 10
    ),
    "changing noise scale": draw_changing_scale,
    "Poisson counts": draw_poisson_counts,
    "20 classes": _make_class_sampler(20, 8, 0.8),
    "random couplings": _make_warped_sampler(_apply_couplings, (0.9, 0.7, 0.5, 0)),
    "2 curves in 50 columns": _make_additive_sampler(
        lambda X: np.sin(2 * X[:, 0]) + np.abs(X[:, 1]), 0.4, 50
    ),
}
HELD_OUT = {
    "parity of 3 in 8 columns": draw_parity,
    "changing correlation": draw_changing_correlation,
    "counts in both variables": draw_shared_counts,
    "100 classes": _make_class_sampler(100, 16, 0.7),
    "random rotations and bends": _make_warped_sampler(
        _apply_sinh_arcsinh, (0.95, 0.9, 0.8, 0.6, 0.3, 0)
    ),
    "2 squares in 30 + 30 columns": draw_hidden_squares,
}
