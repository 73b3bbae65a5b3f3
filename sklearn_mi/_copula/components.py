"""One checked Gaussian model for each frequent pattern of missing values.

By the chain rule, I(X; Y) is the MI of the pattern with Y, plus the mean over patterns
of I(X; Y | pattern).
"""

import numpy as np

from .._base import Estimate
from .._data.sample import Sample
from .._data.table import Table
from .._state import fitted_state
from .._stats.hashing import hash_rows
from .._typing import Array
from .check import check_estimate
from .config import CONFIG
from .encoding import CopulaEncoder, find_keys, fit_column_encoder, fit_encoder
from .model import VARIANCE_TOLERANCE, LocationModel, fit_model
from .pair import estimate_class_pair, fit_pair_model, is_class_pair, is_numeric_column

_MAX_PATTERNS = 50  # limits time: each takes a fit and a check


@fitted_state
class CopulaComponent:
    """The model of some rows, and the nats by which its check lowered their MI."""

    x_encoder: CopulaEncoder
    y_encoder: CopulaEncoder
    model: LocationModel
    excess: float

    def sum_log_ratios(self, x: Table, y: Table) -> float:
        u = self.x_encoder.encode_values(x.values)
        v = self.y_encoder.encode_values(y.values)
        ratios = self.model.compute_log_ratios(u, v)
        return float(np.sum(ratios.clip(min=CONFIG.min_log_ratio) - self.excess))


@fitted_state
class CopulaState:
    """The sorted hashes of the frequent patterns, and the component for each index.

    The key -1 stands for all the rare patterns, and None for the pattern against Y.
    """

    patterns: Array
    components: dict[int | None, CopulaComponent]

    def score_sample(self, sample: Sample) -> float:
        parts = _split_by_pattern(sample, self.patterns)
        known = [key for key in parts if key in self.components]
        total = sum(self.components[key].sum_log_ratios(*parts[key]) for key in known)
        return total / sample.n_rows


def fit_copula(sample: Sample, rank: bool) -> tuple[CopulaState, Estimate]:
    if rank and is_numeric_column(sample.x) and is_numeric_column(sample.y):
        return _fit_pair(sample)
    for pair in (sample.x, sample.y), (sample.y, sample.x):
        if rank and is_class_pair(*pair):
            state = CopulaState(np.zeros(1, dtype=np.uint64), {})
            if sample.keeps_state:
                state = _fit_patterns(sample, rank)[0]
            return state, estimate_class_pair(*pair, _compute_rank_floor(sample.n_rows))
    return _fit_patterns(sample, rank)


def _fit_patterns(sample: Sample, rank: bool) -> tuple[CopulaState, Estimate]:
    n = sample.n_rows
    patterns, counts = np.unique_counts(_hash_missing_patterns(sample.x))
    min_rows = max(CONFIG.min_pattern_rows, n / _MAX_PATTERNS)
    state = CopulaState(patterns[counts >= min(min_rows, int(counts.max()))], {})
    value = variance = 0.0
    is_saturated, fractions, conditional_mis = False, [], []
    for key, (x, y) in _split_by_pattern(sample, state.patterns).items():
        state.components[key], estimate = _fit_component(x, y, rank)
        fraction = x.n_rows / n
        value += fraction * estimate.value
        variance += (fraction * estimate.stderr) ** 2
        is_saturated |= estimate.is_saturated and fraction > CONFIG.max_ignored_fraction
        if key is not None:
            fractions.append(fraction)
            conditional_mis.append(estimate.value)
    # The fractions are random too.
    variance += float(np.cov(conditional_mis, aweights=fractions, ddof=0)) / n
    return state, Estimate(value, np.sqrt(variance), is_saturated)


def _fit_pair(sample: Sample) -> tuple[CopulaState, Estimate]:
    x, y, state = sample.x, sample.y, CopulaState(np.zeros(1, dtype=np.uint64), {})
    model, estimate, checked = fit_pair_model(x, y, _compute_rank_floor(x.n_rows))
    if sample.keeps_state:
        encoders = fit_column_encoder(x), fit_column_encoder(y)
        excess = float(estimate.value - checked.value)
        state.components[0] = CopulaComponent(*encoders, model, excess)
    return state, checked


def _compute_rank_floor(row_count: int) -> float:
    return min((CONFIG.rank_resolution / row_count) ** 2, CONFIG.max_variance_floor)


def _fit_component(x: Table, y: Table, rank: bool) -> tuple[CopulaComponent, Estimate]:
    (x_encoder, u), (y_encoder, v) = fit_encoder(x, rank), fit_encoder(y, rank)
    min_variance = _compute_rank_floor(x.n_rows) if rank else VARIANCE_TOLERANCE
    model, estimate = fit_model(u, v, min_variance)
    checked = check_estimate(model, estimate, u, v, min_variance) if rank else estimate
    excess = float(estimate.value - checked.value)
    return CopulaComponent(x_encoder, y_encoder, model, excess), checked


def _split_by_pattern(
    sample: Sample, patterns: Array
) -> dict[int | None, tuple[Table, Table]]:
    """Return the data of each component, by its key in ``CopulaState``."""
    x, y = sample.x, sample.y
    index = find_keys(patterns, _hash_missing_patterns(x))
    if len(patterns) == 1 and not index.any():
        return {0: (x, y)}
    return {None: (Table.from_array(index[:, None].astype(float), True), y)} | {
        key: (x.select_rows(index == key), y.select_rows(index == key))
        for key in np.unique(index).tolist()
    }


def _hash_missing_patterns(x: Table) -> Array:
    """Return a hash of which ordinal columns each row lacks, or 0 if it lacks none."""
    is_missing = np.isnan(x.values) & ~x.is_nominal
    hashes, is_incomplete = np.zeros(x.n_rows, dtype=np.uint64), is_missing.any(axis=1)
    if is_incomplete.any():
        hashes[is_incomplete] = hash_rows(is_missing[is_incomplete])
    return hashes
