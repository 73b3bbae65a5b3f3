"""Encode one variable as normal scores and a single group label."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._data.discreteness import has_few_levels
from .._data.table import Table
from .._state import fitted_state
from .._stats.hashing import hash_rows
from .._stats.ranks import (
    compute_quantiles,
    count_levels,
    fit_quantile_maps,
    map_quantiles,
)
from .._typing import Array
from .config import CONFIG

_MAX_INDICATORS = 32  # for one column; limits the size of the covariance
_ONE_GROUP = hash_rows(np.zeros((1, 1)))  # ``group_hashes`` without any label


class GroupedScores(NamedTuple):
    """(n, p) ``scores``, and (n,) ``groups``: 0, 1, ..., or -1 for an unseen one."""

    scores: Array
    groups: Array

    def select_rows(self, rows: Array) -> GroupedScores:
        return GroupedScores(self.scores[rows], self.groups[rows])


@fitted_state
class CopulaEncoder:
    """Which columns are labels, and the marginal distributions of the others.

    The numeric columns are mapped to normal scores by ``maps``, fitted on ``row_count``
    rows, or else only centered at ``mean``. ``levels`` holds the repeated values of
    each label, the most frequent first. ``group_hashes`` identifies their combinations,
    and is None if there are so many that each level gets an indicator column instead.
    """

    is_label: Array
    missing_fractions: Array
    levels: list[Array]
    group_hashes: Array | None
    maps: list[Array] | None = None
    row_count: int = 0
    mean: Array | None = None

    def encode_values(
        self, values: Array, quantiles: Array | None = None
    ) -> GroupedScores:
        """Encode (n, p) ``values``. The fitted rows bring their exact ``quantiles``."""
        numbers = values[:, ~self.is_label].astype(float)
        if self.maps is None:
            scores = numbers - self.mean
        else:
            if quantiles is None:
                quantiles = map_quantiles(numbers, self.maps)
            tail = 0.5 / self.row_count
            present = quantiles / (1 - self.missing_fractions)
            scores = ndtri(present.clip(tail, 1 - tail))
        scores[np.isnan(numbers)] = 0
        codes = self.encode_levels(values)
        if self.group_hashes is not None:
            return GroupedScores(scores, find_keys(self.group_hashes, hash_rows(codes)))
        indicators = [
            column[:, None] == np.arange(min(len(levels), _MAX_INDICATORS))
            for column, levels in zip(codes.T, self.levels, strict=True)
        ]
        groups = np.zeros(len(values), int)
        return GroupedScores(np.hstack([scores, *indicators]), groups)

    def extract_labels(self, values: Array) -> Array:
        """Return the label columns, then a missing indicator per incomplete one."""
        incomplete = np.flatnonzero(~self.is_label)[self.missing_fractions > 0]
        labels = np.hstack([values[:, self.is_label], np.isnan(values[:, incomplete])])
        return np.where(np.isnan(labels), np.inf, labels)

    def encode_levels(self, values: Array) -> Array:
        """Return each label's index in ``levels``, or -1 if it is not there."""
        labels = self.extract_labels(values)
        # Without labels, one column of zeros makes one group.
        codes = np.zeros((len(labels), max(1, len(self.levels))))
        for j, levels in enumerate(self.levels):
            order = levels.argsort()
            codes[:, j] = np.append(order, -1)[find_keys(levels[order], labels[:, j])]
        return codes


def fit_encoder(table: Table, rank: bool) -> tuple[CopulaEncoder, GroupedScores]:
    """Return the encoder of ``table``, and its rows under that encoder."""
    n, values = table.n_rows, table.values
    n_unique = count_levels(values)
    # A single column with few values may hold class numbers, which have no order.
    is_discrete = has_few_levels(n_unique, n) if table.n_columns == 1 else n_unique <= 2
    is_label = table.is_nominal | is_discrete
    numbers = values[:, ~is_label].astype(float)
    encoder = CopulaEncoder(is_label, np.isnan(numbers).mean(axis=0), [], None)
    levels = list(map(_find_repeated_levels, encoder.extract_labels(values).T))
    encoder = replace(encoder, levels=levels)
    hashes = np.unique(hash_rows(encoder.encode_levels(values)))
    max_groups = max(2, np.sqrt(n / CONFIG.min_rows_per_cell), sum(map(len, levels)))
    if len(levels) <= 1 or len(hashes) <= max_groups:
        encoder = replace(encoder, group_hashes=hashes)
    if rank:
        encoder = replace(encoder, maps=fit_quantile_maps(numbers), row_count=n)
        return encoder, encoder.encode_values(values, compute_quantiles(numbers))
    encoder = replace(encoder, mean=np.nanmean(numbers, axis=0))
    return encoder, encoder.encode_values(values)


def fit_column_encoder(table: Table) -> CopulaEncoder:
    """Return the encoder of ``fit_encoder`` for one complete column of numbers."""
    is_label, maps = np.zeros(1, dtype=bool), table.quantile_maps
    return CopulaEncoder(is_label, np.zeros(1), [], _ONE_GROUP, maps, table.n_rows)


def find_keys(sorted_keys: Array, keys: Array) -> Array:
    """Return the index of each of ``keys`` in ``sorted_keys``, or -1."""
    index = sorted_keys.ravel().searchsorted(keys).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[index] == keys, index, -1)


def _find_repeated_levels(column: Array) -> Array:
    """Return the levels with more than one row, which leave a residual."""
    levels, counts = np.unique(column, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    repeated = levels[order[: np.sum(counts > 1)]]
    return repeated if repeated.size else np.array([-np.inf])  # which no row has
