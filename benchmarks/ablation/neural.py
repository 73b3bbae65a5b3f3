"""The effect of each neural constant, on distributions that it was not tuned on.

A cell is the mean absolute error in nats over ten distributions of 2,000 rows, on two
folds or one split. A row takes about 90 seconds, so name the fields to run.
"""

import numpy as np

from sklearn_mi import MINE, SMILE, AutoregressiveMI, EmbeddingMI, FlowMI
from sklearn_mi._neural.config import CONFIG

from .._families import HELD_OUT, compute_additive_mi
from ._runner import run_ablations

ROW_COUNT = 2000
ONE_SPLIT = [(np.arange(1200), np.arange(1200, ROW_COUNT))]
ESTIMATORS = [
    AutoregressiveMI(cv=2),
    EmbeddingMI(cv=2),
    *(cls(cv=ONE_SPLIT) for cls in (SMILE, MINE, FlowMI)),
]
VARIANTS = {
    "min_category_count": [1],
    "min_atom_fraction": [1.0],
    "max_discrete_levels": [16],
    "min_row_count": [4],
    "validation_fraction": [0.25],
    "plateau_factor": [1.0],
    "divergence_margin": [np.inf],
    "epoch_steps": [(1, 100)],
    "ceiling_margin": [0.0],
    "rank_margin": [0.0],
    "score_cap_quantile": [1.0],
    "min_tau": [0.0],
    "max_average_excess": [np.inf],
    "start_strengths": [(0.0, 1.0)],
    "ridge_rows": [0],
    "min_ridge": [0.0],
    "warmup_steps": [1],
    "correlated_penalty": [1.0],
    "direction_z_score": [np.inf],
}


def compute_gaussian_mi(correlation):
    return -np.log1p(-(correlation**2)) / 2


def draw_gaussian_pairs(row_count, rng, correlations):
    X, noise = rng.normal(size=(2, row_count, len(correlations)))
    return X, correlations * X + np.sqrt(1 - correlations**2) * noise


def compute_oscillation(X):
    return np.cos(5 * X[:, 0])


def draw_oscillation(row_count, rng):
    X = rng.normal(size=(row_count, 4))
    y = compute_oscillation(X) + 0.5 * rng.normal(size=row_count)
    return X, y, compute_additive_mi(compute_oscillation, 0.5)


def draw_redundant_columns(row_count, rng):
    X, Y = (
        np.hstack([np.cos(2 * z) + z / 3, np.sin(2 * z), np.abs(z)])
        for z in draw_gaussian_pairs(row_count, rng, np.array([0.7]))
    )
    return X, Y, compute_gaussian_mi(0.7)


def draw_sparse_gaussian(row_count, rng):
    correlations = np.repeat([0.8, 0], [5, 35])
    return *draw_gaussian_pairs(row_count, rng, correlations), 5 * compute_gaussian_mi(
        0.8
    )


def draw_point_masses(row_count, rng):
    X, Y = draw_gaussian_pairs(row_count, rng, np.full(2, 0.85))
    X = np.where(rng.random(X.shape) < [0.3, 0.1], [0, np.nan], X)
    return X, Y, 1.6 * compute_gaussian_mi(0.85)


SAMPLERS = [
    *HELD_OUT.values(),
    draw_oscillation,
    draw_redundant_columns,
    draw_sparse_gaussian,
    draw_point_masses,
]


def measure_errors(estimator, seed=0, row_count=ROW_COUNT):
    estimator.set_params(random_state=seed)
    samples = (draw(row_count, np.random.default_rng(seed)) for draw in SAMPLERS)
    return np.array([estimator.fit(X, Y).raw_mi_ - mi for X, Y, mi in samples])


def measure_metrics():
    return {type(e).__name__: np.abs(measure_errors(e)).mean() for e in ESTIMATORS}


if __name__ == "__main__":
    run_ablations(CONFIG, VARIANTS, measure_metrics)
