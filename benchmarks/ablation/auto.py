"""The constants of AutoMI: python -m benchmarks.ablation.auto [FIELD ...]

No distribution here was used to choose the constants. The columns are mean absolute
errors in nats or, for independent data, the rate of false positives.
"""

from functools import partial
from itertools import product

import numpy as np

from sklearn_mi import AutoMI, EmbeddingMI
from sklearn_mi._auto.config import CONFIG

from .._families import HELD_OUT, draw_parity
from ._runner import run_ablations
from .copula import draw_pairs
from .ksg import draw_checkerboard, draw_folded_normal, draw_wrapped_band

VARIANTS = {
    "counting_level": [CONFIG.network_level],
    "network_level": [CONFIG.counting_level],
    "max_contrastive_mi": [np.inf, 1],
    "max_compressed_mi": [],  # no distribution here is that wide
    "precision_ratio": [np.inf],
    "min_noisy_stderr": [0.0],
    "n_neighbors": [],  # no distribution here has weights or dependent rows
    "neighbor_exponent": [0.2, 0.4],
    "min_sharp_mi": [np.inf],
    "neighbor_margin": [0.0],
    "max_neighbor_margin": [np.inf],
    "rows_per_slice": [8],
    "slice_z_score": [2.0],
    "min_slice_fraction": [0.0, 2.0],
    "quartile_level": [0.0, 1.0],
    "retry_penalty": [EmbeddingMI.penalty],
    "retry_learning_rate": [EmbeddingMI.learning_rate],
}
PAIR_ROW_COUNTS = 30, 200, 1000
WEAK_PAIRS = [
    partial(draw, mi=mi)
    for draw in (draw_pairs, draw_folded_normal)
    for mi in (0.02, 0.1)
]
STRONG_PAIRS = [
    partial(draw_pairs, mi=1),
    partial(draw_wrapped_band, width=0.3),
    partial(draw_checkerboard, size=3),
]
# For each group: the distributions, the numbers of rows, and the number of seeds.
GROUPS = {
    "independent pair": ([partial(draw_pairs, mi=0)], PAIR_ROW_COUNTS, 50),
    "weak pair": (WEAK_PAIRS, PAIR_ROW_COUNTS, 10),
    "strong pair": (STRONG_PAIRS, PAIR_ROW_COUNTS, 10),
    "independent, wide": ([partial(draw_pairs, width=20, mi=0)], [300], 4),
    "parity": ([draw_parity], [3000, 6000], 2),
    "high MI": ([HELD_OUT["random rotations and bends"]], [5000], 1),
}


def measure_metrics():
    metrics, is_covered = {}, []
    for name, (distributions, row_counts, seed_count) in GROUPS.items():
        errors = []
        for draw, row_count, seed in product(
            distributions, row_counts, range(seed_count)
        ):
            X, Y, mi = draw(row_count, np.random.default_rng(seed))
            model = AutoMI().fit(X, Y)
            low, high = model.confidence_interval()
            errors.append(abs(model.mi_ - mi) if mi else model.mi_ > 0)
            is_covered.append(low <= mi <= high)
        metrics[name] = np.mean(errors)
    return metrics | {"coverage": np.mean(is_covered)}


if __name__ == "__main__":
    run_ablations(CONFIG, VARIANTS, measure_metrics)
