"""Quick checks of a pair's ranks, for dependence that only EDGE would measure.

They decide whether EDGE is fitted, and never enter an estimate.
"""

import math

import numpy as np
from scipy.special import chdtrc

from .._stats.levels import Levels
from .config import CONFIG


def estimate_slice_mi(x: Levels, y: Levels) -> float:
    """Return the nats that regressions on thin slices imply, less their noise.

    Each column's ranks are regressed on slices of the other. That finds an oscillation
    that is narrower than the balls of KSG.
    """
    n, best = len(x.doubled_ranks), 0.0
    slice_count = max(2, n // CONFIG.rows_per_slice)
    for predictor, response in (x, y), (y, x):
        slices = (predictor.doubled_ranks * slice_count) // (2 * n)
        centered = response.doubled_ranks - float(n)
        sizes, sums = np.bincount(slices), np.bincount(slices, centered)
        count = int(np.count_nonzero(sizes))
        between = float(sums.dot(sums / np.maximum(sizes, 1)))
        dof = max(n - count, 1)
        residual = max(1 - between / centered.dot(centered), 1e-12) * (n - 1) / dof
        noise = CONFIG.slice_z_score * math.sqrt(2 * count) / dof
        best = max(best, -math.log(residual * (1 + noise)) / 2)
    return best


def compute_quartile_pvalue(x: Levels, y: Levels) -> float:
    """Return the p-value of Pearson's chi-square on the table of quartiles."""
    n = len(x.doubled_ranks)
    cells = 2 * x.doubled_ranks // n * 4 + 2 * y.doubled_ranks // n
    table = np.bincount(cells, minlength=16).reshape(4, 4)
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    ratio = (1 / np.maximum(rows, 1)) @ (table * table) @ (1 / np.maximum(columns, 1))
    dof = (np.count_nonzero(rows) - 1) * (np.count_nonzero(columns) - 1)
    return float(chdtrc(dof, max(0, n * (ratio - 1))))
