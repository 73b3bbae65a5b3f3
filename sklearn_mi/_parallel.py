"""Run independent jobs through joblib."""

from collections.abc import Callable, Iterable

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from ._typing import Array


def map_jobs[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
    holds_gil: bool = False,
) -> list[Result]:
    """Apply ``function`` to each item, in threads unless it ``holds_gil``.

    A thread cannot be interrupted: keep each job short, so that Ctrl-C stops the work.
    """
    if effective_n_jobs(n_jobs) == 1:
        return [function(item) for item in items]
    prefer = "processes" if holds_gil else "threads"
    return list(Parallel(n_jobs, prefer=prefer)(map(delayed(function), items)))


def split_for_jobs(indices: Array, max_size: int, n_jobs: int | None) -> list[Array]:
    """Return equal blocks of ``indices``: the same number for each job, if possible."""
    job_count = effective_n_jobs(n_jobs)
    round_count = -(-len(indices) // (max(max_size, 1) * job_count))
    block_count = min(round_count * job_count, len(indices))
    return np.array_split(indices, block_count) if block_count else []
