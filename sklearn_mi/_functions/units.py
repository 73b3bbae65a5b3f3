"""Scales on which to report mutual information."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._data.sample import Sample
from .._data.table import Table
from .._stats.entropy import (
    compute_entropy,
    compute_resolved_entropy,
    is_sample_complete,
)
from .._stats.hashing import encode_rows
from .._typing import Array

# A condition that leaves less of a variable's entropy determines it: the rest comes
# from the strata at its thresholds.
_MIN_ENTROPY_FRACTION = 0.1


def convert_units(nats: Array | float, units: str) -> Array:
    """Convert to one of the units that do not depend on the sample."""
    if units == "correlation":
        return np.asarray(np.sqrt(-np.expm1(-2 * nats)))
    return np.asarray(nats / np.log(2) if units == "bits" else nats)


def convert_estimate(
    nats: float,
    units: str,
    sample: Sample,
    estimate: Callable[[Sample], float] | None = None,
) -> float:
    """Clip the MI of ``sample`` at 0, and convert it as ``convert_matrix`` does.

    A conditional MI passes the ``estimate`` that gave it. The entropy of a variable
    given ``sample.z`` is then its conditional MI with itself.
    """
    entropy = None
    if estimate and units == "normalized" and nats > 0:
        copies = (replace(sample, x=t, y=t) for t in (sample.x, sample.y))
        entropy = min(map(estimate, copies))
        if entropy < _MIN_ENTROPY_FRACTION * sample.entropy_bound.plug_in < np.inf:
            return 0.0
    return float(convert_matrix(np.array([[nats]]), units, sample, entropy)[0, 0])


def convert_matrix(
    nats: Array, units: str, sample: Sample, entropy: float | None = None
) -> Array:
    """Clip a matrix of MI values at 0, and convert it to ``units``.

    The axes are the columns of ``sample.x`` and of ``sample.y``. An axis of length 1
    stands for the whole table. "normalized" divides by ``entropy``, by default the
    lower one of each pair. A copy is recognized by its hash, since its estimate falls
    short of the entropy if many levels are rare.
    """
    nats = nats.clip(min=0)
    if units != "normalized":
        return convert_units(nats, units)
    is_positive = nats > 0
    x_entropies, x_hashes = _describe_variables(sample, sample.x, is_positive.any(1))
    y_entropies, y_hashes = _describe_variables(sample, sample.y, is_positive.any(0))
    lower = np.minimum.outer(x_entropies, y_entropies) if entropy is None else entropy
    result: Array = (nats / np.where(lower > 0, lower, np.inf)).clip(max=1)
    result[is_positive & (x_hashes[:, None] == y_hashes)] = 1
    return result


def _describe_variables(
    sample: Sample, table: Table, is_needed: Array
) -> tuple[Array, Array]:
    """Return the entropies and hashes of the needed columns, or of the whole table.

    Rows of several continuous columns are all distinct, so their entropy is the sum
    over the columns.
    """
    entropies, hashes = np.zeros(len(is_needed)), np.zeros(len(is_needed), np.int64)
    for j in np.flatnonzero(is_needed).tolist():
        dense = (table if len(is_needed) == 1 else table.select_columns([j])).to_dense()
        rows = replace(sample, x=dense, y=dense)
        if sample.policy.missing == "drop":
            rows = rows.drop_incomplete_rows(dense)
        values, codes = rows.x.values, encode_rows(rows.x.values)
        counts = np.bincount(codes)
        hashes[j] = hash((_hash_variable(values, codes, counts), rows.index.tobytes()))
        is_joint = dense.n_columns == 1 or is_sample_complete(counts)
        parts = [codes] if is_joint else map(_rank_levels, values.T)
        entropies[j] = sum(compute_resolved_entropy(c, rows.weight) for c in parts)
    return entropies, hashes


def _hash_variable(values: Array, codes: Array, counts: Array) -> int:
    """Hash (n, p) ``values`` so that their one-to-one recodings have the same hash.

    The distinct rows have the (n,) ``codes``, and occur ``counts`` times. That
    partition identifies a variable if the repeated levels hold most of its entropy. All
    continuous variables have the same partition, so they are identified by the ranks of
    each column, in either direction.
    """
    singleton_entropy = np.sum(counts == 1) / len(codes) * np.log(len(codes))
    if 2 * singleton_entropy <= compute_entropy(counts):
        last_rows = np.empty_like(counts)
        last_rows[codes] = np.arange(len(codes))
        return hash(last_rows[codes].tobytes())
    ranks = ([_rank_levels(v).tobytes() for v in (c, -c)] for c in values.T)
    return hash(frozenset(map(min, ranks)))


def _rank_levels(column: Array) -> Array:
    return np.unique(column, return_inverse=True)[1]
