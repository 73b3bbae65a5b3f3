"""The constants of the input pipeline, on random tables of 17 kinds of column.

Each metric but the warnings counts wrong decisions.
The rules were simplified on another seed of the same generator.
"""

import warnings
from collections import Counter

import numpy as np

from sklearn_mi._data.config import CONFIG
from sklearn_mi._data.sample import InputPolicy, prepare_sample

from ._runner import run_ablations
from ._tables import draw_cases, draw_levels

VARIANTS = {
    "rows_per_level": [4],
    "max_sparse_density": [0.0],
    "min_rows_per_code": [4],
    "nominal_z_score": [0],
    "ordinal_z_score": [np.inf],
    "min_rough_fraction": [0],
    "min_excess_collisions": [0, np.inf],
    "min_continuous_rows": [0],
    "min_tested_rows": [2],
    "majority": [1.0],
    "lattice_tolerance": [0],
    "lattice_window": [1],
    "min_evidence_count": [1],
    "significance_level": [0.5],
    "isolated_rate": [1],
    "rate_margin": [1],
    "rows_per_category": [45],
    "rows_per_atom": [np.inf],
    "wide_row_keys": [np.inf],
}
TABLES = list(draw_cases(150, seed=1))


def draw_integer_columns(count):
    """Yield (x, y, is declared, is a code): measurements, or the same shuffled."""
    rng = np.random.default_rng(1)
    for _ in range(count):
        row_count = rng.choice([200, 1000])
        level_count = row_count // rng.choice([2, 5, 10])
        latent, noise = rng.normal(size=(2, row_count))
        x, (is_declared, is_code) = (
            draw_levels(latent, level_count),
            rng.random(2) < 0.5,
        )
        y = rng.choice([latent, np.sin(3 * latent)]) + rng.choice([0.05, 0.5]) * noise
        y += rng.choice([0, 0.3]) * rng.normal(size=7)[x % 7]  # like a weekday effect
        yield rng.permutation(level_count)[x] if is_code else x, y, is_declared, is_code


INTEGER_COLUMNS = list(draw_integer_columns(200))


def count_wrong_decisions():
    errors = Counter(dict.fromkeys(["independent", "resampled", "lookup"], 0))
    for treatment, X, y, expected in TABLES:
        with warnings.catch_warnings(record=True, action="always") as caught:
            row_count = prepare_sample(X, y, InputPolicy(), mode="pairs").n_rows
        errors["warnings"] += len(caught)
        errors[treatment] += not 0.8 <= row_count / expected <= 1.25
    for x, y, is_declared, is_code in INTEGER_COLUMNS:
        is_nominal = prepare_sample(x, y, InputPolicy(is_declared)).x.is_nominal[0]
        errors["codes" if is_code else "measurements"] += int(is_nominal != is_code)
    return dict(sorted(errors.items()))


if __name__ == "__main__":
    print(
        dict(Counter(case[0] for case in TABLES)),
        len(INTEGER_COLUMNS),
        "integer columns",
    )
    run_ablations(CONFIG, VARIANTS, count_wrong_decisions)
