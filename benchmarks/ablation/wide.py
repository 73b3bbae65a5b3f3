"""The effect of each constant of the compression and of the mixture.

A cell is one estimate's error in nats, on a distribution that was used in tuning.
"""

from functools import partial

import numpy as np

from sklearn_mi import EmbeddingMI
from sklearn_mi._compression.config import CONFIG as COMPRESSION_CONFIG
from sklearn_mi._mixture import MixtureMI
from sklearn_mi._mixture.config import CONFIG as MIXTURE_CONFIG

from ..wide import families
from ._runner import run_ablations

COMPRESSION_VARIANTS = {
    "max_narrow_width": [np.inf],
    "max_factor_count": [0],
    "noise_edge_ratio": [1.0],
    "min_rows_per_axis": [2],
    "rows_per_input": [20],
    "pair_z_score": [0.0],
    "gaussian_weight": [0.0],
    "ridge_handicap": [0.0],
    "calibration_z_score": [np.inf],
    "min_gain": [np.inf],
}
MIXTURE_VARIANTS = {
    "prior_rows": [64.0],
    "tolerance": [1e-3],
    "rank_resolution": [1],
    "tie_factor": [0.0],
    "z_score": [1.0],
    "max_misfit": [np.inf],
    "unseen_misfit_ratio": [],  # sets only the interval
    "max_gaussian_misfit": [np.inf],
    "ceiling_margin": [],  # sets only the flag
    "min_log_ratio": [-np.inf],
}
COMPRESSION_CASES = {
    "blobs": families.draw_blobs,
    "factors": partial(families.draw_factors, width=512),
    "folded factors": families.draw_folded_factors,
    "sparse columns": families.draw_sparse_columns,
    "classes": families.draw_classes,
}
MIXTURE_CASES = {
    "mixture": families.draw_mixture,
    "wrapped": families.draw_wrapped,
    "blobs at MI 10": partial(families.draw_blobs, mi=10.0),
}


def measure_errors(estimator, cases):
    samples = {name: draw(np.random.default_rng(0)) for name, draw in cases.items()}
    return {name: estimator.fit(X, Y).mi_ - mi for name, (X, Y, mi) in samples.items()}


if __name__ == "__main__":
    measure = partial(measure_errors, EmbeddingMI(random_state=0), COMPRESSION_CASES)
    run_ablations(COMPRESSION_CONFIG, COMPRESSION_VARIANTS, measure)
    measure = partial(measure_errors, MixtureMI(random_state=0), MIXTURE_CASES)
    run_ablations(MIXTURE_CONFIG, MIXTURE_VARIANTS, measure)
