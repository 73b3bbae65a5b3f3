"""A disk cache for downstream scores and the peers' results.

Entries are identified by their key alone. After changing a table, the folds, a peer or
the downstream model, delete ``.selection_cache`` in the repository root.
"""

from pathlib import Path

from joblib import Memory

MEMORY = Memory(Path(__file__).parents[2] / ".selection_cache", verbose=0)


@MEMORY.cache(ignore=["compute"])
def load_or_compute(key, compute):
    """Return the result stored under ``key``, or store and return ``compute()``."""
    return compute()
