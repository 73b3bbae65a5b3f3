"""Tell a series that drifts through sorted classes from one that the classes shift.

The class means of a slow series differ by chance. They are evidence of dependence only
if the series forgets its past within a class, or jumps where the class changes.
"""

import numpy as np
from scipy import fft
from scipy.special import fdtrc

from .._typing import Array
from .config import CONFIG


def drifts_across_runs(ranks: Array, label: Array, is_drifting: Array) -> Array:
    """Return a mask of the (columns, rows) ``ranks`` that drift, and do not jump.

    ``label`` has the shape (rows,), and at least two runs of equal values. A few runs
    are too little evidence alone, so a column then also needs ``is_drifting``.
    """
    starts = np.flatnonzero(np.diff(label, prepend=np.nan))
    sizes = np.diff(starts, append=len(label))
    batch_count = min(CONFIG.batches_per_run, int(np.median(sizes)))
    is_long = sizes >= batch_count
    if batch_count < CONFIG.min_segment_rows or np.count_nonzero(is_long) < 2:
        return np.zeros(len(ranks), dtype=bool)
    offsets = sizes[is_long, None] * np.arange(batch_count + 1) // batch_count
    edges = starts[is_long, None] + offsets
    sums = np.cumulative_sum(ranks, axis=1, dtype=float, include_initial=True)
    means = np.diff(sums[:, edges]) / np.diff(edges)
    mask = is_drifting | (len(starts) > CONFIG.max_steps + 1)
    has_jumps = _has_jumps(means[:, 1:, 0] - means[:, :-1, -1], np.diff(means))
    return np.asarray(mask & _is_persistent(means) & ~has_jumps)


def jumps_between_runs(ranks: Array, label: Array) -> Array:
    """Return a mask of the ``ranks`` whose steps are larger where ``label`` changes."""
    steps, is_change = np.diff(ranks), np.diff(label) != 0
    if is_change.all() or not is_change.any():
        return np.zeros(len(ranks), dtype=bool)
    return _has_jumps(steps[:, is_change], steps[:, ~is_change])


def _is_persistent(means: Array) -> Array:
    """Return whether (columns, runs, batches) ``means`` may be a random walk.

    Whittle's likelihood compares its spectrum, 1 / frequency**2, with a flat one, on
    the slowest cosines of each run.
    """
    cosines = fft.dct(means, norm="ortho")[..., 1 : 1 + CONFIG.slow_cosines]
    power = np.square(cosines).sum(axis=1) + 1e-30  # a constant has a flat spectrum
    gains = np.arange(1, power.shape[1] + 1) ** 2
    ratio = power @ gains / power.sum(axis=1)
    deviance = cosines[0].size * (np.log(ratio) - np.log(gains).mean())
    return np.asarray(deviance < CONFIG.min_flat_deviance)


def _has_jumps(between: Array, within: Array) -> Array:
    """Test, for each column on axis 0, that steps between runs exceed those within."""
    jump, step = (np.mean(s.reshape(len(s), -1) ** 2, 1) for s in (between, within))
    pvalues = fdtrc(between[0].size, within[0].size, jump / step.clip(min=1e-12))
    return np.asarray(pvalues <= CONFIG.jump_level)
