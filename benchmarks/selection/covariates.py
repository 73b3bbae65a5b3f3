"""False discoveries and power when the target and the columns share covariates."""

import numpy as np
from sklearn.feature_selection import SelectFdr

from sklearn_mi.feature_selection import MIScorer, MISelector

from .._tools import print_header, print_row

ROW_COUNT = 1000
CANDIDATE_COUNT = 50
CONFOUNDED_COUNT = 30
# The coefficient of the first candidate's noise in the target, in the power runs.
EFFECT_SIZE = 0.3


def draw_linear_effects(rng, count):
    """Return covariates (rows, 3) and ``count`` functions of them (rows, count)."""
    covariates = rng.normal(size=(ROW_COUNT, 3))
    return covariates, covariates @ rng.normal(size=(3, count))


def draw_nonlinear_effects(rng, count):
    covariates = rng.normal(size=(ROW_COUNT, 2))
    a, b = covariates.T
    terms = np.column_stack([np.sin(2 * a), a**2 / 2, abs(b), np.tanh(a * b)])
    return covariates, terms @ rng.normal(size=(4, count))


def draw_batch_effects(rng, count):
    batches = rng.integers(10, size=ROW_COUNT)
    return batches[:, None], rng.normal(size=(10, count))[batches]


DESIGNS = {
    "linear": draw_linear_effects,
    "nonlinear": draw_nonlinear_effects,
    "batch": draw_batch_effects,
}


def draw_table(design_name, seed, effect_size):
    """Return (X, y, covariate count). The covariates are the first columns of X."""
    rng = np.random.default_rng(seed)
    covariates, effects = DESIGNS[design_name](rng, CONFOUNDED_COUNT + 1)
    effects = effects / effects.std(axis=0)
    candidates = rng.normal(size=(ROW_COUNT, CANDIDATE_COUNT))
    y = (
        1.5 * effects[:, -1]
        + effect_size * candidates[:, 0]
        + rng.normal(size=ROW_COUNT)
    )
    candidates[:, :CONFOUNDED_COUNT] += effects[:, :-1]
    return np.hstack([covariates, candidates]), y, covariates.shape[1]


def create_fdr_selector(**parameters):
    return SelectFdr(MIScorer(pvalues=True, **parameters), alpha=0.05)


SELECTORS = {"MISelector": MISelector, "SelectFdr(0.05)": create_fdr_selector}


def select_candidates(create_selector, design_name, seed, effect_size):
    """Return the support mask without the covariates."""
    X, y, covariate_count = draw_table(design_name, seed, effect_size)
    selector = create_selector(
        covariates=list(range(covariate_count)),
        discrete_features=[0] if design_name == "batch" else "auto",
    )
    return selector.fit(X, y).get_support()[covariate_count:]


def measure_covariates(seeds):
    """Print the fraction of null runs with a discovery, and the power on one column."""
    print_header("covariates", "selector", "null runs with a discovery", "power")
    for design_name in DESIGNS:
        for selector_name, create_selector in SELECTORS.items():
            false_discoveries = [
                select_candidates(create_selector, design_name, seed, 0).any()
                for seed in seeds
            ]
            detections = [
                select_candidates(create_selector, design_name, seed, EFFECT_SIZE)[0]
                for seed in seeds
            ]
            print_row(
                design_name,
                selector_name,
                f"{np.mean(false_discoveries):.1%}",
                f"{np.mean(detections):.1%}",
            )
