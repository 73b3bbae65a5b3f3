"""What each constant of EDGE earns: python -m benchmarks.ablation.edge [FIELD ...]

The distributions are the held-out families and others that are in neither the 40 tasks
nor the tests. Each takes a generator, and returns X, Y and their MI.
"""

from functools import cache, partial
from itertools import product

import numpy as np
from scipy import stats
from scipy.special import entr, expit, logsumexp, softmax

from sklearn_mi import EDGE
from sklearn_mi._edge.config import CONFIG

from .._families import HELD_OUT
from ._runner import run_ablations

ROW_COUNT = 1600
SEED_COUNT = 3
QUANTILES = stats.norm.ppf((np.arange(400) + 0.5) / 400)


def compute_additive_mi(signal, noise):
    """Return I(s; s + noise * N(0, 1)), given many draws of s."""
    means = np.quantile(signal, (np.arange(1000) + 0.5) / 1000)
    grid = np.arange(means[0] - 6 * noise, means[-1] + 6 * noise, noise / 4)
    density = stats.norm.pdf(grid, means[:, None], noise).mean(axis=0)
    return entr(density).sum() * noise / 4 - stats.norm.entropy(scale=noise)


def draw_regression(function, width, noise, rng, row_count=ROW_COUNT):
    X = rng.normal(size=(row_count, width))
    mi = compute_additive_mi(function(rng.normal(size=(20_000, width))), noise)
    return X, function(X) + noise * rng.normal(size=row_count), mi


def draw_pairs(correlations, rng, row_count=ROW_COUNT, is_rotated=False):
    rho = np.array(correlations)
    X, noise = rng.normal(size=(2, row_count, len(rho)))
    variables = X, rho * X + np.sqrt(1 - rho**2) * noise
    if is_rotated:
        rotate = partial(stats.ortho_group.rvs, len(rho), random_state=rng)
        variables = [values @ rotate() for values in variables]
    return *variables, -np.log1p(-(rho**2)).sum() / 2


def draw_classes(compute_logits, width, rng):
    X = rng.normal(size=(20_000, width))
    posterior = softmax(compute_logits(X), axis=1)
    mi = entr(posterior.mean(axis=0)).sum() - entr(posterior).sum(axis=1).mean()
    labels = (posterior.cumsum(axis=1) < rng.random((len(X), 1))).sum(axis=1)
    return X[:ROW_COUNT], labels[:ROW_COUNT].astype(str), mi


def draw_categories(level_count, rng):
    """Return codes of which the second is the first, shifted by 0, 1 or 2."""
    x, shifts = rng.integers(level_count, size=ROW_COUNT), [0.7, 0.2, 0.1]
    y = (x + rng.choice(3, ROW_COUNT, p=shifts)) % level_count
    return x, y, np.log(level_count) - entr(shifts).sum()


def draw_bent_pairs(rng):
    X, Y, mi = draw_pairs([0.9, 0.8, 0], rng)
    X[:, 1] += np.cos(2 * X[:, 0])
    Y[:, 0] += Y[:, 2] ** 2 / 2
    return X, Y, mi


def draw_redundant_pairs(rng):
    X, Y, mi = draw_pairs([0.9] * 3, rng)
    return np.c_[X, np.abs(X), X.sum(axis=1)], np.c_[Y, np.abs(Y), Y.sum(axis=1)], mi


def draw_nominal_effect(rng):
    codes, means = rng.integers(40, size=(ROW_COUNT, 12)), rng.normal(size=40)
    Y = rng.normal(size=(ROW_COUNT, 6))
    Y[:, 3] += means[codes[:, 7]]
    return codes.astype(str), Y, compute_additive_mi(means.repeat(100), 1)


def draw_rotated_bits(rng):
    bits = rng.integers(2, size=(ROW_COUNT, 8))
    rotation = stats.ortho_group.rvs(8, random_state=rng)
    mi = 8 * compute_additive_mi(np.arange(2).repeat(1000), 0.4)
    return bits, rng.normal(bits, 0.4) @ rotation, mi


def draw_test_items(rng):
    """Return two sets of 6 binary items of one latent ability (the Rasch model)."""
    probabilities = expit(2 * rng.normal(size=(ROW_COUNT, 1)))
    X, Y = rng.random((2, ROW_COUNT, 6)) < probabilities
    totals = stats.binom.pmf(np.arange(7), 6, expit(2 * QUANTILES)[:, None])
    joint = totals.T @ totals / len(totals)
    return X * 1, Y * 1, 2 * entr(joint.sum(axis=0)).sum() - entr(joint).sum()


def draw_dummy_codes(rng):
    *codes, mi = draw_categories(14, rng)
    X, Y = (np.c_[np.eye(14)[c, 1:], rng.normal(size=(ROW_COUNT, 2))] for c in codes)
    return X, Y, mi


def draw_probabilities(rng):
    *codes, mi = draw_categories(12, rng)
    logits = (rng.normal(9 * np.eye(12)[code]) for code in codes)
    return *(values - logsumexp(values, 1, keepdims=True) for values in logits), mi


def draw_composite_keys(rng):
    *codes, mi = draw_categories(27, rng)
    digits = np.indices((3, 3, 3)).reshape(3, -1).T
    return *(rng.permutation(digits)[code].astype(str) for code in codes), mi


def draw_sparse_tables(rng):
    x, y, mi = draw_categories(20, rng)
    X, Y = (np.c_[code, rng.integers(15, size=ROW_COUNT)] for code in (x, y))
    return X.astype(str), Y.astype(str), mi


def draw_missing_values(rng):
    X = rng.normal(size=(ROW_COUNT, 5))
    is_missing = rng.random(X.shape) < 0.3
    X[is_missing] = np.nan
    mi = compute_additive_mi(rng.binomial(5, 0.3, 20_000), 1)
    return X, rng.normal(is_missing.sum(axis=1)), mi


def draw_shared_scale(width, rng):
    """Return independent Gaussian vectors, times a common log-normal scale."""
    log_scale = 0.4 * rng.normal(size=(ROW_COUNT, 1))
    X, Y = np.exp(log_scale) * rng.normal(size=(2, ROW_COUNT, width))
    norms = np.exp(np.arange(-9, 6, 0.05) - 0.4 * QUANTILES[:, None])
    likelihood = 0.05 * norms * stats.chi.pdf(norms, width)
    joint = likelihood.T @ likelihood / len(likelihood)
    return X, Y, 2 * entr(joint.sum(axis=0)).sum() - entr(joint).sum()


def draw_independent(width, level_count, rng):
    return *rng.integers(level_count, size=(2, ROW_COUNT, width)), 0.0


def compute_checkerboard(X):
    return np.sign((np.abs(X[:, 0]) - 0.67) * (np.abs(X[:, 1]) - 0.67))


def compute_tree(X):
    return np.where(X[:, 0] > 0, np.sign(X[:, 1]) * X[:, 3], 2 * X[:, 2] ** 2)


def compute_curves(X):
    return np.cos(3 * X[:, 0]) + X[:, 1] ** 2 / 2 + np.tanh(3 * X[:, 2]) + X[:, 3]


DISTRIBUTIONS = {name: partial(draw, ROW_COUNT) for name, draw in HELD_OUT.items()} | {
    "curves": partial(draw_regression, compute_curves, 7, 0.5),
    "radius": partial(draw_regression, partial(np.linalg.norm, axis=1), 3, 0.25),
    "ridge": partial(draw_regression, lambda X: np.cos(X.sum(axis=1)), 3, 0.3),
    "maximum": partial(draw_regression, lambda X: X[:, :3].max(axis=1), 12, 0.15),
    "tree": partial(draw_regression, compute_tree, 10, 0.3),
    "checkerboard": partial(draw_regression, compute_checkerboard, 14, 0.5),
    "wide": partial(draw_regression, partial(np.mean, axis=1), 90, 0.07, row_count=500),
    "few in wide": partial(draw_regression, lambda X: X[:, :7].sum(axis=1), 150, 1.5),
    "rotated": partial(draw_pairs, [0.9, 0.7, 0.4] + [0] * 6, is_rotated=True),
    "wide rotated": partial(
        draw_pairs, [0.95] * 2 + [0] * 38, row_count=600, is_rotated=True
    ),
    "many factors": partial(
        draw_pairs, [0.7] * 8 + [0] * 22, row_count=500, is_rotated=True
    ),
    "weak pairs": partial(draw_pairs, [0.4] * 18),
    "weak pair in wide": partial(draw_pairs, [0.35] + [0] * 49, row_count=500),
    "few rows": partial(draw_pairs, [0.85, 0.6, 0], row_count=100),
    "two by two": partial(draw_pairs, [0.8, 0.3], is_rotated=True),
    "bent pairs": draw_bent_pairs,
    "redundant pairs": draw_redundant_pairs,
    "two classes": partial(draw_classes, lambda X: X.sum(1)[:, None] * [0, 0.6], 15),
    "five classes": partial(draw_classes, lambda X: X.reshape(-1, 5, 2).sum(2), 10),
    "separable classes": partial(draw_classes, lambda X: 20 * np.abs(X), 2),
    "quadratic classes": partial(draw_classes, lambda X: X[:, :3] * X[:, 1:] * 2, 4),
    "nominal effect": draw_nominal_effect,
    "rotated bits": draw_rotated_bits,
    "test items": draw_test_items,
    "dummy codes": draw_dummy_codes,
    "probabilities": draw_probabilities,
    "composite keys": draw_composite_keys,
    "sparse tables": draw_sparse_tables,
    "shared scale": partial(draw_shared_scale, 4),
    "wide shared scale": partial(draw_shared_scale, 7),
    "missing values": draw_missing_values,
    "independent numbers": partial(draw_independent, 5, 10**9),
    "independent ratings": partial(draw_independent, 3, 5),
}


@cache
def draw_sample(name, seed):
    return DISTRIBUTIONS[name](np.random.default_rng([seed, *name.encode()]))


def measure_metrics():
    errors, stderrs = [], []
    for name, seed in product(DISTRIBUTIONS, range(SEED_COUNT)):
        X, Y, mi = draw_sample(name, seed)
        model = EDGE().fit(X, Y)
        errors.append(model.mi_ - mi)
        stderrs.append(model.stderr_)
    return {
        "mean absolute error": np.abs(errors).mean(),
        "mean overestimate": np.clip(errors, 0, None).mean(),
        "coverage of 95%": np.mean(np.abs(errors) <= 1.96 * np.array(stderrs)),
    }


VARIANTS = {
    "max_axes": [3],
    "min_gain_z_score": [0],
    "added_axis_offset": [0],
    "min_search_rows": [100],
    "cosines_per_column": [0],
    "frequencies_per_feature": [0, 6],
    "rows_per_frequency": [1],
    "max_overlap_fraction": [1],
    "undetected_gain_scale": [0],
    "error_inflation": [1],
    "min_resolved_class_rows": [0],
    "max_unseen_fraction": [],  # only decides whether chunked input raises an error
}

if __name__ == "__main__":
    run_ablations(CONFIG, VARIANTS, measure_metrics)
