"""Surrogates: rows in time order, with Y moved so that it is independent of X.

Each variable keeps its own autocorrelation.
"""

from dataclasses import replace

import numpy as np

from .._data.sample import Sample
from .._data.table import Table
from .._stats.ranks import compute_quantiles
from .._typing import Array
from .autocorrelation import compute_autocorrelations, compute_features
from .config import CONFIG


def is_seasonal(y: Table) -> bool:
    """Return whether ``y`` is far more autocorrelated at some lag than at lag 1."""
    ranks = compute_features(y.to_dense().compute_quantiles())[:, 0]
    strengths = np.abs(compute_autocorrelations(ranks)).mean(axis=0)
    return bool(
        strengths.max(initial=0) > max(2 * strengths[:1].sum(), CONFIG.min_season)
    )


def reverse_time(sample: Sample, rng: np.random.Generator) -> Sample:
    """Reverse and rotate Y, which keeps its autocorrelation at every lag."""
    return _move_target(
        sample, np.roll(np.arange(sample.n_rows)[::-1], rng.integers(sample.n_rows))
    )


def exchange_segments(sample: Sample, rng: np.random.Generator) -> Sample:
    """Exchange segments of Y of nearly equal length, so that it jumps at the same rows.

    Groups make X and Y jump together, which inflates an estimate more than
    autocorrelation alone. The segments are short enough to break a trend or a cycle.
    """
    positions, y = np.arange(sample.n_rows), sample.y.to_dense()
    if sample.groups is None:
        steps = np.abs(np.diff(compute_quantiles(y.values), axis=0))
        steps = np.where(y.is_nominal, steps > 0, steps)
        is_jump = steps.mean(axis=1) > CONFIG.min_jump
    else:
        is_jump = np.diff(sample.groups) != 0
    run_starts = np.maximum.accumulate(positions * np.append(True, is_jump))
    max_size = max(2, sample.n_rows // CONFIG.min_segments)
    starts = np.flatnonzero((positions - run_starts) % max_size == 0)
    sizes = np.diff(starts, append=sample.n_rows)
    by_size = np.lexsort((rng.random(len(sizes)), sizes))
    partners = np.empty_like(by_size)
    partners[by_size] = np.append(by_size, by_size[-2:][0])[np.arange(len(sizes)) ^ 1]
    segment = np.arange(len(sizes)).repeat(sizes)
    offsets = (positions - starts[segment]) * sizes[partners][segment] // sizes[segment]
    return _move_target(sample, starts[partners][segment] + offsets)


def _move_target(sample: Sample, rows: Array) -> Sample:
    # A weight belongs to a pair of x and y, which the move separates.
    y = sample.y.select_rows(rows)
    return replace(sample, y=y, weight=None, squared_weight=None)
