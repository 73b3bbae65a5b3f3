"""The constants of KSG: python -m benchmarks.ablation.ksg [FIELD ...]

The distributions are built here, and were not used to choose the constants.
"""

from functools import partial
from itertools import product

import numpy as np

from sklearn_mi import KSG
from sklearn_mi._ksg.config import CONFIG

from ._runner import run_ablations

VARIANTS = {
    "boundary_bias": [0, 1],
    "saturation_fraction": [0.5, 0.7, 1],
}


def draw_wrapped_band(row_count, rng, *, width, turns=1):
    """Return a uniform band around a line on the torus. Its MI is -ln(width)."""
    x, noise = rng.random((2, row_count))
    return x[:, None], (turns * x + width * noise) % 1, -np.log(width)


def draw_checkerboard(row_count, rng, *, size):
    """Return uniform squares along a permuted diagonal. The MI is ln(size)."""
    cell, (x, y) = rng.integers(size, size=row_count), rng.random((2, row_count))
    return (cell + x)[:, None], rng.permutation(size)[cell] + y, np.log(size)


def draw_exponential_sum(row_count, rng):
    """Return one of two exponential terms, and their sum. The MI is Euler's gamma."""
    x, noise = rng.exponential(size=(2, row_count))
    return x[:, None], x + noise, np.euler_gamma


def draw_folded_normal(row_count, rng, *, mi):
    """Return a Gaussian pair whose X is mapped to (0, 1) and given a random sign."""
    x, noise = rng.normal(size=(2, row_count))
    folded = rng.choice([-1, 1], row_count) / (1 + np.exp(x))
    return folded[:, None], np.sqrt(np.expm1(2 * mi)) * x + noise, mi


DISTRIBUTIONS = {
    "weak": [partial(draw_folded_normal, mi=mi) for mi in (0, 0.1)],
    "smooth": [partial(draw_folded_normal, mi=mi) for mi in (0.7, 1.5)],
    "sharp": [
        partial(draw_wrapped_band, width=0.3),
        partial(draw_checkerboard, size=3),
        draw_exponential_sum,
    ],
}


def measure_metrics():
    """Return the coverage and width of 95% intervals, and the rates of saturation."""
    metrics = {}
    for name, distributions in DISTRIBUTIONS.items():
        results = []
        for draw, row_count, seed in product(distributions, (300, 1500), range(60)):
            X, y, mi = draw(row_count, np.random.default_rng(seed))
            model = KSG().fit(X, y)
            results.append((abs(model.raw_mi_ - mi), 1.96 * model.stderr_))
        errors, margins = np.transpose(results)
        metrics[f"{name}: coverage"] = np.mean(errors <= margins)
        metrics[f"{name}: margin"] = margins.mean()
    flags = {True: [], False: []}
    for row_count, mi in product((100, 500, 2500), np.arange(1, 9, 0.25)):
        X, y, _ = draw_wrapped_band(
            row_count, np.random.default_rng(0), width=np.exp(-mi)
        )
        model = KSG().fit(X, y)
        flags[bool(mi - model.mi_ > 0.5)].append(model.saturated_)
    return metrics | {
        "saturated, if 0.5 nats too low": np.mean(flags[True]),
        "saturated, otherwise": np.mean(flags[False]),
    }


if __name__ == "__main__":
    run_ablations(CONFIG, VARIANTS, measure_metrics)
