"""Validate ``sample_weight``, and tell importance weights from observation counts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_array

from .._stats.hashing import encode_rows
from .._typing import Array, DuplicatePolicy, UserInput
from .._validation import warn_caller
from .collisions import estimate_collision_rates
from .config import CONFIG
from .frames import MAX_EXACT_INTEGER, load_lazy_data
from .profiles import count_keys, profile_columns
from .row_groups import group_identical_rows
from .table import Table

_MIN_RELATIVE_WEIGHT = 1e-4  # a lighter row is lost in a running sum of squares
_MIN_SAMPLED_ROWS = 1000  # a row apart, their quantiles resolve 10 bits


class WeightMoments(NamedTuple):
    """For each row, the sum of its observations' weights, and of their squares.

    Both have an integer dtype only in a table of counts, which is faster to count.
    """

    weight: Array
    squared_weight: Array

    def tile_rows(self, count: int) -> WeightMoments:
        return self if count == 1 else WeightMoments(*(np.tile(a, count) for a in self))


class ChunkWeights(NamedTuple):
    """Reads every chunk's weights as those of the subsample were read.

    ``unit`` is the subsample's typical importance weight, or None for counts.
    """

    unit: float | None

    @classmethod
    def from_subsample(cls, weight: Array, are_counts: bool) -> ChunkWeights:
        relative = weight / weight.max()
        if (count := count_effective_rows(relative, relative**2)) < _MIN_SAMPLED_ROWS:
            raise ValueError(
                f"With sample_weight, {len(weight):,} sampled rows are worth "
                f"{count:.0f}; chunked input needs {_MIN_SAMPLED_ROWS:,} to place the "
                "bins. Call .compute(), after dropping any rows of weight 0."
            )
        return cls(None if are_counts else _compute_rms(weight[weight > 0]))

    def read_moments(self, block: UserInput) -> Array:
        """Return the (2, n_rows) fields of ``WeightMoments``."""
        weight = read_weight_block(block)
        if self.unit is None:
            return np.array([weight, weight])
        weight = _zero_negligible_weights(weight, self.unit) / self.unit
        return np.array([weight, weight**2])


def count_effective_rows(weight: Array, squared_weight: Array) -> float:
    """Return Kish's effective size, rounded so that summation order changes nothing."""
    return round(float(weight.sum()) ** 2 / float(squared_weight.sum()), 6)


def interpret_weights(
    x: Table, y: Table, sample_weight: UserInput, duplicates: DuplicatePolicy
) -> Array:
    """Return integer counts, or importance weights as floats in [0, 1]."""
    weight = _check_weights(sample_weight, x.n_rows)
    if not weight.any():
        raise ValueError("sample_weight must have at least one non-zero weight.")
    is_positive = weight > 0
    if (
        duplicates != "merge"
        and 1 < weight.max() < MAX_EXACT_INTEGER / len(weight)
        and np.all(weight == np.rint(weight))
        and (duplicates == "keep" or _is_count_table(x, y, weight, is_positive))
    ):
        return weight.astype(np.int64)
    # Single precision removes the rounding error that a change of unit leaves.
    weight = (weight / weight.max()).astype(np.float32).astype(float)
    return _zero_negligible_weights(weight, _compute_rms(weight[is_positive]))


def read_weight_block(block: UserInput) -> Array:
    """Return the weights of a chunk, which may have the shape of a single column."""
    weight = np.asarray(block)
    return _check_weights(
        weight[:, 0] if weight.shape[1:] == (1,) else weight, len(weight)
    )


def _check_weights(sample_weight: UserInput, row_count: int) -> Array:
    weight: Array = check_array(
        load_lazy_data(sample_weight),
        ensure_2d=False,
        dtype=float,
        input_name="sample_weight",
    )
    if weight.shape != (row_count,):
        raise ValueError(f"sample_weight has shape {weight.shape}, not ({row_count},).")
    if (weight < 0).any():
        raise ValueError("sample_weight has negative values.")
    return weight


def _compute_rms(weight: Array) -> float:
    return float(np.sqrt(np.mean((weight / weight.max()) ** 2)) * weight.max())


def _zero_negligible_weights(weight: Array, rms_weight: float) -> Array:
    return np.where(weight > _MIN_RELATIVE_WEIGHT * rms_weight, weight, 0.0)


def _is_count_table(x: Table, y: Table, weight: Array, is_positive: Array) -> bool:
    """Return whether integer weights count the occurrences of each row.

    They do if the rows were aggregated: all are distinct, although raw rows with these
    columns would have collided.
    """
    tables = [
        replace(t, is_nominal=t.is_nominal | t.prefers_nominal).select_rows(is_positive)
        for t in ((x,) if x is y else (x, y))
    ]
    weight, row_count = weight[is_positive], tables[0].n_rows
    is_small = row_count < CONFIG.min_continuous_rows
    if not is_small and _are_class_weights(tables[-1], weight):
        return False
    if group_identical_rows(tables[0], tables[-1]) is not None:
        return False
    if row_count < CONFIG.min_tested_rows:
        return True
    columns = [column for table in tables for column in profile_columns(table)]
    keys = [column for column in columns if column.is_key]
    if not all(column.is_enumerated for column in keys):
        return False
    # The probability that raw rows have no collision is exp(-expected collisions).
    collision_count = estimate_collision_rates(columns, row_count).sum() / 2
    if np.exp(-collision_count) < CONFIG.significance_level:
        return True
    if count_keys(columns) > 2 + CONFIG.majority:  # more than a key for each variable
        return False
    if is_small and len(keys) in (0, len(columns)):
        return True
    are_counts = bool(keys) and len(columns) <= 2
    warn_caller(
        f"The {row_count:,} rows are distinct and sample_weight holds integers. They "
        f"were treated as {'counts' if are_counts else 'importance weights'}, but "
        "either interpretation fits. Pass duplicates='keep' if they count "
        "observations, or duplicates='merge' if they are importance weights."
    )
    return are_counts


def _are_class_weights(y: Table, weight: Array) -> bool:
    """Return whether the weights are constant, or a function of a target's classes."""
    if np.ptp(weight) == 0 or not isinstance(y.values, np.ndarray):
        return bool(np.ptp(weight) == 0)
    classes = encode_rows(y.values)
    class_weights = np.empty(classes.max() + 1)
    class_weights[classes] = weight
    return 2 * len(class_weights) <= len(weight) and np.array_equal(
        weight, class_weights[classes]
    )
