"""The one input pipeline: from the caller's containers to a ``Sample``."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np

from .._stats.entropy import EntropyBound
from .._stats.hashing import hash_rows
from .._typing import (
    Array,
    ColumnSelection,
    DuplicatePolicy,
    Index,
    MissingPolicy,
    Task,
    UserInput,
)
from .._validation import check_row_counts
from .chunks import Chunks, is_chunked
from .column_kinds import NominalColumnFinder, may_hold_codes, resolve_declared_columns
from .config import CONFIG
from .duplicates import find_observations
from .encoding import ColumnEncoding
from .frames import is_dask_collection
from .groups import encode_groups
from .row_groups import group_identical_rows
from .seen_rows import SeenRows
from .table import Table, check_values, concatenate_columns, read_table
from .targets import check_classes, encode_classes
from .weights import (
    ChunkWeights,
    WeightMoments,
    count_effective_rows,
    interpret_weights,
    read_weight_block,
)

type Encodings = tuple[Sequence[ColumnEncoding], Sequence[ColumnEncoding]]
_ROW_ARRAYS = "index", "weight", "squared_weight", "multiplicity", "groups"
_TOO_FEW_COMPLETE_ROWS = "Too few complete rows are left."
_MAX_MEAN_REPEATS = 8  # larger counts stay weights, to save memory


@dataclass(frozen=True)
class InputPolicy:
    """The public parameters that say how to read the data."""

    discrete_features: ColumnSelection = "auto"
    missing: MissingPolicy = "category"
    duplicates: DuplicatePolicy = "auto"
    task: Task = "regression"
    block_size: float | None = None

    def fill_defaults(self, fallback: InputPolicy) -> InputPolicy:
        """Take each field that has its default value from ``fallback``."""
        values = {field: getattr(self, field.name) for field in fields(self)}
        unset = [
            f.name
            for f, v in values.items()
            if isinstance(v, str | None) and v == f.default
        ]
        return replace(self, **{name: getattr(fallback, name) for name in unset})


@dataclass(frozen=True)
class Sample:
    """Paired rows of X and Y, and of the condition ``z`` if there is one.

    The arrays have an item for each row. ``index`` is its position in the caller's
    data, and ``multiplicity`` the number of duplicates that were merged into it.
    ``weight`` and ``squared_weight`` are as in ``WeightMoments``, or None if all rows
    weigh the same. ``groups`` holds the codes of the caller's groups. ``chunks`` holds
    the whole data if these rows are only a subsample, and ``chunk_weights`` reads its
    weights. Without ``keeps_state`` the caller reads only the estimate, so a fit may
    omit what ``score`` needs.
    """

    x: Table
    y: Table
    index: Array
    policy: InputPolicy
    weight: Array | None = None
    squared_weight: Array | None = None
    multiplicity: Array | None = None
    z: Table | None = None
    chunks: Chunks | None = None
    chunk_weights: ChunkWeights | None = None
    groups: Array | None = None
    keeps_state: bool = True

    @property
    def n_rows(self) -> int:
        return len(self.index)

    @property
    def weight_moments(self) -> WeightMoments | None:
        if self.weight is None or self.squared_weight is None:
            return None
        return WeightMoments(self.weight, self.squared_weight)

    @property
    def design_effect(self) -> float:
        """The rows that are worth one, as far as ``set_block_size`` has recorded it."""
        return self.policy.block_size or 1.0

    @property
    def has_dependent_rows(self) -> bool:
        return self.groups is not None or self.design_effect > 1

    @cached_property
    def entropy_bound(self) -> EntropyBound:
        """The lower of the two variables' entropies, which bounds their MI."""
        bounds = (table.bound_entropy(self.weight) for table in (self.x, self.y))
        return min(bounds, key=lambda bound: bound.plug_in)

    @cached_property
    def row_hashes(self) -> Array:
        return hash_rows(self.x.values, self.y.values)

    @cached_property
    def seen_rows(self) -> SeenRows:
        if not self.keeps_state:
            return SeenRows(np.empty(0, np.uint32), self.n_rows)
        return SeenRows.from_hashes(self.hash_at_both_precisions(), self.multiplicity)

    def hash_at_both_precisions(self) -> Array:
        """Return (2, n_rows) hashes: of the rows as given, and rounded to float32."""
        with np.errstate(over="ignore"):
            x, y = (t.values.astype(np.float32, copy=False) for t in (self.x, self.y))
        return np.array([self.row_hashes, hash_rows(x, y)])

    def count_effective_rows(self) -> float:
        """Return Kish's effective number of observations."""
        moments = self.weight_moments
        return self.n_rows if moments is None else count_effective_rows(*moments)

    def select_rows(self, index: Index) -> Sample:
        parts = {name: getattr(self, name) for name in _ROW_ARRAYS}
        parts = {name: a[index] for name, a in parts.items() if a is not None}
        x, z = self.x.select_rows(index), self.z and self.z.select_rows(index)
        y = x if self.y is self.x else self.y.select_rows(index)
        return replace(self, x=x, y=y, z=z, **parts)

    def set_block_size(self, block_size: float) -> Sample:
        """Return the sample with a known design effect, which is not measured again."""
        if block_size == self.policy.block_size:
            return self
        return replace(self, policy=replace(self.policy, block_size=block_size))

    def drop_incomplete_rows(self, *tables: Table) -> Sample:
        """Return the rows in which ``tables`` have no missing value."""
        # Unlike np.isnan, a product works on sparse tables too.
        sums: Array = np.array([(t.values * 0).sum(axis=1) for t in tables])
        is_incomplete = np.isnan(sums.sum(axis=0))
        return self.select_rows(~is_incomplete) if is_incomplete.any() else self


def prepare_sample(
    X: UserInput,
    y: UserInput,
    policy: InputPolicy,
    *,
    mode: Literal["joint", "batch", "columns", "pairs"] = "joint",
    z: UserInput = None,
    sample_weight: UserInput = None,
    groups: UserInput = None,
    encodings: Encodings | None = None,
    allows_1d: bool = True,
    allows_chunks: bool = False,
    keeps_state: bool = True,
) -> Sample:
    """Validate, encode, weight and deduplicate the caller's rows.

    Parameters
    ----------
    X, y, z, sample_weight, groups
        The caller's data. Under "pairs", ``y=None`` pairs X with itself.
    policy
        The caller's options.
    mode
        "joint" makes both variables dense and settles the kind of each column. "batch"
        is the same for part of a stream, which shows neither duplicates nor kinds.
        "columns" leaves X sparse, and its missing values and integer codes to the
        scorer of each column. "pairs" does so for ``y`` too.
    encodings
        Those of a fitted sample. New rows are encoded alike, and are not merged.
    allows_1d, allows_chunks
        Whether X may be one-dimensional, and a Dask collection or a large memory map.
    keeps_state
        As in ``Sample``.
    """
    chunks = None
    has_metadata = sample_weight is not None or groups is not None
    is_lazy = is_dask_collection(X) or is_dask_collection(y)
    if allows_chunks and (is_lazy if has_metadata else is_chunked(X, y)):
        chunks = Chunks(X=X, Y=y, sample_weight=sample_weight, groups=groups)
        drawn = chunks.draw_subsample()
        X, y, groups = drawn["X"], drawn["Y"], drawn.get("groups")
        if sample_weight is not None:
            sample_weight = read_weight_block(drawn["sample_weight"])
        # Summed tables cannot allow for groups, so their estimate is the subsample's.
        if chunks.subsample_size == chunks.n_rows or groups is not None:
            chunks = None
    x_encodings, y_encodings = encodings or (None, None)
    declared = "auto" if encodings else policy.discrete_features
    x = read_table(
        X, "X", discrete_features=declared, encodings=x_encodings, allows_1d=allows_1d
    )
    tables = {"X": x.to_dense() if chunks else x}
    is_class = policy.task == "classification" and not encodings
    tables["Y"] = (
        x
        if y is None
        else read_table(y, "Y", discrete_features=is_class, encodings=y_encodings)
    )
    if z is not None:
        tables["Z"] = read_table(z, "Z")
    if encodings:  # a score is a weighted mean, so its weights are never counts
        policy = replace(policy, duplicates="merge")
    x_rows, y_rows = _pair_rows(tables, policy, mode)
    sample = Sample(
        x_rows, y_rows, np.arange(x.n_rows), policy, keeps_state=keeps_state
    )
    if groups is not None:
        sample = replace(sample, groups=encode_groups(groups, sample.n_rows))
    sample, is_count_table = _apply_sample_weight(sample, sample_weight)
    if policy.block_size is None and (is_count_table or _keeps_duplicates(sample)):
        sample = sample.set_block_size(1)  # the order of cells or copies means nothing
    if policy.missing == "drop" and mode != "pairs":
        required = [sample.y] if mode == "columns" else [sample.x, sample.y]
        sample = sample.drop_incomplete_rows(*required)
        if sample.n_rows < 2 and encodings is None:  # name an incomplete column
            for variable, table in reversed(tables.items()):
                check_values(table, np.isnan, variable, _TOO_FEW_COMPLETE_ROWS)
    if encodings is not None:
        return sample
    check_row_count(sample)
    is_partial = mode == "batch" or chunks is not None
    sample = _map_tables(sample, lambda t: resolve_declared_columns(t, is_partial))
    if mode != "pairs":
        counts = sample.weight if is_count_table else None
        if policy.task != "regression":
            sample = replace(sample, y=encode_classes(sample.y, policy.task, counts))
        if not is_count_table:  # where one row may stand for many observations
            check_classes(sample.y)
    if not (is_count_table or mode == "batch"):
        sample = merge_duplicate_rows(sample)
    if mode == "joint" and not is_partial:
        sample = encode_integer_codes(sample)
    if z is not None:
        condition = sample.x.select_columns(slice(x.n_columns, None))
        sample = replace(
            sample, x=sample.x.select_columns(slice(x.n_columns)), z=condition
        )
    if chunks and sample_weight is not None:
        weights = ChunkWeights.from_subsample(sample_weight, is_count_table)
        sample = replace(sample, chunk_weights=weights)
    return replace(sample, chunks=chunks) if chunks else sample


def keep_complete_rows(sample: Sample, x: Table) -> Sample:
    """Drop the rows in which ``x`` misses a value. Raise if fewer than 2 are left."""
    complete = sample.drop_incomplete_rows(x)
    if complete.n_rows < 2:
        check_values(x, np.isnan, "X", _TOO_FEW_COMPLETE_ROWS)
    return complete


def check_row_count(sample: Sample) -> None:
    if sample.n_rows < 2:
        raise ValueError(
            f"Mutual information needs at least 2 rows; got {sample.n_rows} sample(s) "
            "that count."
        )


def _pair_rows(
    tables: dict[str, Table], policy: InputPolicy, mode: str
) -> tuple[Table, Table]:
    """Check that the variables belong together. Z joins X, for the whole-row steps."""
    check_row_counts({name: table.n_rows for name, table in tables.items()})
    x, y, *conditions = tables.values()
    if mode == "pairs":
        return x, y
    x, y = x if mode == "columns" else x.to_dense(), y.to_dense()
    for condition in conditions:
        x = concatenate_columns(x, condition.to_dense())
    if policy.missing != "drop":
        check_values(y, np.isnan, "Y", "Drop or replace them, or pass missing='drop'.")
    return x, y


def _apply_sample_weight(
    sample: Sample, sample_weight: UserInput
) -> tuple[Sample, bool]:
    """Attach the weights, and drop rows without any. Return whether they are counts."""
    if sample_weight is None:
        return sample, False
    weight = interpret_weights(
        sample.x, sample.y, sample_weight, sample.policy.duplicates
    )
    if not weight.all():
        sample, weight = sample.select_rows(weight > 0), weight[weight > 0]
    if weight.dtype.kind == "f":
        return _set_importance_weights(sample, weight), False
    sample = _map_tables(sample, lambda table: table.reorder_categories(weight))
    if weight.sum() <= _MAX_MEAN_REPEATS * sample.n_rows:
        return sample.select_rows(np.arange(sample.n_rows).repeat(weight)), True
    return replace(sample, weight=weight, squared_weight=weight), True


def _set_importance_weights(sample: Sample, weight: Array) -> Sample:
    if np.ptp(weight) == 0:
        return replace(sample, weight=None, squared_weight=None)
    return replace(sample, weight=weight, squared_weight=weight**2)


def _keeps_duplicates(sample: Sample) -> bool:
    """Return whether many rows repeat, and the caller declared them independent."""
    if sample.policy.duplicates != "keep":
        return False
    codes = group_identical_rows(sample.x, sample.y)
    return codes is not None and codes.max() < CONFIG.majority * sample.n_rows


def merge_duplicate_rows(sample: Sample) -> Sample:
    """Return one row per independent observation, with the weight of its duplicates."""
    found = find_observations(
        sample.x, sample.y, sample.weight, sample.policy.duplicates
    )
    if found is None:
        return sample
    rows, multiplicity, weight = found
    # Codes in order of the duplicated frequencies would reveal which rows repeat.
    merged = _map_tables(sample.select_rows(rows), Table.reorder_categories)
    return _set_importance_weights(replace(merged, multiplicity=multiplicity), weight)


def encode_integer_codes(sample: Sample) -> Sample:
    """Make nominal the columns of numbers that act as codes for the other variable."""
    if not (may_hold_codes(sample.x) or may_hold_codes(sample.y)):
        return sample
    x, y = sample.x, sample.y
    # Adjacent rows with one value count once, so the rows of a group are made adjacent.
    if sample.groups is not None:
        rows = sample.groups.argsort(kind="stable")
        x, y = x.select_rows(rows), y.select_rows(rows)
    return replace(
        sample,
        x=sample.x.encode_as_nominal(NominalColumnFinder(y).find_columns(x)),
        y=sample.y.encode_as_nominal(NominalColumnFinder(x).find_columns(y)),
    )


def _map_tables(sample: Sample, transform: Callable[[Table], Table]) -> Sample:
    x = transform(sample.x)
    y = x if sample.y is sample.x else transform(sample.y)
    return sample if x is sample.x and y is sample.y else replace(sample, x=x, y=y)
