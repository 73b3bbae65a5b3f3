"""The constants of GaussianCopula: python -m benchmarks.ablation.copula [FIELD ...]

The distributions are built here, and were not used to choose the constants. A column
named after a group of them is the mean absolute error in nats.
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import entr
from scipy.stats import norm

from sklearn_mi import GaussianCopula
from sklearn_mi._copula.config import CONFIG

from ._runner import run_ablations

VARIANTS = {
    "min_rows_per_cell": [np.inf, 0.25],
    "min_pattern_rows": [np.inf, 0],
    "max_ignored_fraction": [0],
    "rank_resolution": [1e-4, 1, 10],
    "max_variance_floor": [np.inf],
    "saturation_margin": [0, 2],
    "min_log_ratio": [-np.inf],
}


def draw_pairs(row_count, rng, *, width=1, mi=0.5, missing=0.0):
    """Return log-normal pairs of ``mi`` nats each, with X missing at random."""
    X, noise = rng.normal(size=(2, row_count, width))
    Y = np.sqrt(np.expm1(2 * mi)) * X + noise
    X[rng.random(X.shape) < missing] = np.nan
    return np.exp(X), Y, width * mi * (1 - missing)


def draw_classes(row_count, rng, *, count, decay=0.0, dtype=str):
    """Return class codes with power-law frequencies, and their noisy random means."""
    frequencies = np.arange(1, count + 1) ** -decay
    frequencies /= frequencies.sum()
    means, codes = rng.normal(size=count), rng.choice(count, row_count, p=frequencies)
    density = norm.pdf(np.arange(-9, 9, 0.1)[:, None] - means) @ frequencies
    y = means[codes] + rng.normal(size=row_count)
    return codes[:, None].astype(dtype), y, entr(density).sum() / 10 - norm.entropy()


def draw_clusters(row_count, rng, *, count, width=3):
    """Return variables that have only a well-separated cluster in common."""
    centers = 30 * rng.normal(size=(2, count, width))
    X, Y = centers[:, rng.integers(count, size=row_count)]
    return X + rng.normal(size=X.shape), Y + rng.normal(size=Y.shape), np.log(count)


def draw_redundant(row_count, rng, *, mi):
    """Return one Gaussian pair, with a function of each column beside it."""
    x, y, _ = draw_pairs(row_count, rng, mi=mi)
    return np.c_[x, abs(x - 1)], np.c_[y, abs(y)], mi


def draw_rounded(row_count, rng, *, width, step):
    """Return Gaussian pairs of 1 nat, rounded down to multiples of ``step``."""
    X, Y, _ = draw_pairs(row_count, rng, width=width, mi=1)
    grid, edges = np.arange(-5.9975, 6, 0.005), np.arange(-20, 20.1, step)
    channel = np.diff(norm.cdf(edges - np.sqrt(np.expm1(2)) * grid[:, None]))
    channel *= 0.005 * norm.pdf(grid[:, None])
    joint = np.add.reduceat(channel, np.unique(grid // step, return_index=True)[1])
    mi = entr(joint.sum(0)).sum() + entr(joint.sum(1)).sum() - entr(joint).sum()
    return np.log(X) // step, Y // step, width * mi


def draw_parity(row_count, rng, *, width):
    """Return random bits, and a number that reveals their parity."""
    bits = rng.integers(2, size=(row_count, width))
    return bits, 8 * (bits.sum(axis=1) % 2) + rng.normal(size=row_count), np.log(2)


def draw_beside_label(row_count, rng, *, rows_per_level):
    """Return a Gaussian pair, with an independent label of many levels in X."""
    x, y, mi = draw_pairs(row_count, rng)
    labels = rng.permutation(row_count) // rows_per_level
    return pd.DataFrame({"x": x[:, 0], "label": labels.astype(str)}), y, mi


def list_cases(draw, row_counts, **grid):
    """Return (distribution, number of rows) for each combination of ``grid``."""
    options = (
        dict(zip(grid, values, strict=True)) for values in product(*grid.values())
    )
    return list(product([partial(draw, **each) for each in options], row_counts))


GROUPS = {
    "rare levels": list_cases(draw_classes, [500], count=[400], decay=[0.5, 1.2]),
    "class numbers": list_cases(draw_classes, [800], count=[5, 20], dtype=[float]),
    "independent label": list_cases(draw_beside_label, [500], rows_per_level=[1, 2]),
    "parity": list_cases(draw_parity, [100, 1000], width=[3, 4]),
    "rounded": list_cases(draw_rounded, [200], width=[1, 3], step=[0.25, 1]),
    "missing": list_cases(draw_pairs, [100, 2000], width=[4], missing=[0.01, 0.15]),
    "nearly exact": list_cases(draw_pairs, [25, 400], mi=[2, 4, 6]),
    "clusters": list_cases(draw_clusters, [12, 300], count=[3]),
    "redundant": list_cases(draw_redundant, [12, 300], mi=[1, 4]),
}


def measure_metrics():
    metrics, outcomes = {}, []
    for name, cases in GROUPS.items():
        errors = []
        for (draw, row_count), seed in product(cases, range(6)):
            X, Y, mi = draw(row_count + 300, np.random.default_rng(seed))
            model = GaussianCopula().fit(X[300:], Y[300:])
            low, high = model.confidence_interval()
            errors.append(abs(model.raw_mi_ - mi))
            score_error = abs(model.score(X[:300], Y[:300]) - mi)
            outcomes.append((low > mi, high < mi, model.saturated_, score_error))
        metrics[name] = np.mean(errors)
    names = "interval too high", "interval too low", "saturated", "error of score"
    return metrics | dict(zip(names, np.mean(outcomes, axis=0), strict=True))


if __name__ == "__main__":
    run_ablations(CONFIG, VARIANTS, measure_metrics)
