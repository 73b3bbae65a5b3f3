"""Pairs of one feature and one target with known MI, by the shape of the dependence.

Each function takes (row_count, rng), and returns x, y and their MI in nats.
"""

from functools import partial

import numpy as np
from scipy.special import entr, expit
from scipy.stats import norm

from sklearn_mi.datasets import make_one_column

GRID = (np.arange(100_000) + 0.5) / 100_000


def draw_law(law, row_count, rng):
    X, y, mi = make_one_column(row_count, law=law, random_state=rng.integers(2**31))
    return X[:, 0], y.ravel(), mi


def draw_labels(get_probability, row_count, rng):
    """A binary label, whose probability is a function of a uniform x."""
    x, probability = rng.random(row_count), get_probability(GRID)
    mi = sum(entr(p.mean()) - entr(p).mean() for p in (probability, 1 - probability))
    return x, (rng.random(row_count) < get_probability(x)).astype(int), mi


def draw_staircase(step_count, row_count, rng):
    x, noise = rng.random((2, row_count))
    return x, np.floor(step_count * x) + noise, np.log(step_count)


def draw_checkerboard(size, row_count, rng):
    x, noise = rng.random((2, row_count))
    rows = 2 * rng.integers(size // 2, size=row_count) + np.floor(size * x) % 2
    return x, rows + noise, np.log(2)


def draw_noisy_step(row_count, rng):
    """y is normal noise, plus 3 where x is above its 0.3 quantile."""
    x, (grid, step) = rng.random(row_count), np.linspace(-9, 12, 4000, retstep=True)
    density = 0.3 * norm.pdf(grid) + 0.7 * norm.pdf(grid - 3)
    mi = entr(density).sum() * step - norm.entropy()
    return x, 3 * (x > 0.3) + rng.normal(size=row_count), mi


def draw_triangle(row_count, rng):
    return *np.sort(rng.random((2, row_count)), axis=0), 1 - np.log(2)


def draw_disc(row_count, rng):
    radius, angle = rng.random(row_count) ** 0.5, 2 * np.pi * rng.random(row_count)
    return radius * np.cos(angle), radius * np.sin(angle), np.log(np.pi) - 1


def draw_wrapped_band(turn_count, width, row_count, rng):
    x, noise = rng.random((2, row_count))
    return x, (turn_count * x + width * noise) % 1, -np.log(width)


def draw_intervals(class_count, row_count, rng):
    x = rng.random(row_count)
    return x, (class_count * x).astype(int), np.log(class_count)


def draw_sine(period_count, row_count, rng):
    """A sine of amplitude 1 with normal noise of standard deviation 0.5."""
    x, (grid, step) = rng.random(row_count), np.linspace(-6, 6, 1000, retstep=True)
    density = norm.pdf(grid[:, None], np.sin(2 * np.pi * GRID[::97]), 0.5).mean(axis=1)
    mi = entr(density).sum() * step - norm.entropy(scale=0.5)
    return x, np.sin(2 * np.pi * period_count * x) + rng.normal(0, 0.5, row_count), mi


def get_stripe_probability(count, x):
    return 0.1 + 0.8 * (np.floor(count * x) % 2)


PAIRS = {
    "smooth": {
        **{
            law: partial(draw_law, law)
            for law in [f"normal-{rho}" for rho in (0, 0.3, 0.75, 0.95, 0.995)]
        },
        "Student": partial(draw_law, "student-1-1"),
        "logistic label": partial(draw_labels, lambda x: expit(1.5 * norm.ppf(x))),
        "rare label": partial(draw_labels, lambda x: expit(norm.ppf(x) - 4)),
    },
    "oscillating": {
        "sine-0.1": partial(draw_law, "sine-0.1"),
        "sine-0.5": partial(draw_law, "sine-0.5"),
        "7 periods": partial(draw_sine, 7),
        "30 periods": partial(draw_sine, 30),
        "periodic label": partial(draw_labels, lambda x: expit(2 * np.sin(70 * x))),
    },
    "sharp": {
        "additive-0.1": partial(draw_law, "additive-0.1"),
        "additive-0.75": partial(draw_law, "additive-0.75"),
        "3 steps": partial(draw_staircase, 3),
        "10 steps": partial(draw_staircase, 10),
        "checkerboard": partial(draw_checkerboard, 6),
        "noisy step": draw_noisy_step,
        "triangle": draw_triangle,
        "disc": draw_disc,
        "wrapped band": partial(draw_wrapped_band, 3, 0.4),
        "threshold label": partial(draw_labels, lambda x: 1.0 * (x > 0.3)),
        "noisy threshold": partial(draw_labels, lambda x: 0.1 + 0.8 * (x > 0.3)),
        "striped label": partial(draw_labels, partial(get_stripe_probability, 11)),
        "5 intervals": partial(draw_intervals, 5),
    },
}
