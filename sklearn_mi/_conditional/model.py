"""A sample whose two variables are adjusted for its condition."""

from dataclasses import dataclass, replace

import numpy as np

from .._data.row_groups import encode_levels
from .._data.row_order import CodedColumn, sort_rows_by_hash
from .._data.sample import Sample
from .._data.table import Table
from .._serial.dependence import RowDependence, measure_dependence, order_rows
from .._typing import Array
from .adjustment import AdjustedVariable, Adjuster
from .config import CONFIG
from .design import Design, number_by_occurrence


@dataclass(frozen=True)
class ConditionalModel:
    """The regressions that an estimate and a test share.

    The rows of ``sample`` are the caller's, in the order of their hashes.
    ``dependence`` is that between the adjusted rows.
    """

    sample: Sample
    adjuster: Adjuster
    x: AdjustedVariable
    y: AdjustedVariable
    dependence: RowDependence

    @property
    def design_effect(self) -> float:
        return float(self.dependence.design_effects[0])


def fit_conditional_model(sample: Sample) -> ConditionalModel:
    """Adjust x and y for ``sample.z``, with blocked folds if the residuals need them.

    Only the residuals show whether rows are dependent: the past of a series may whiten
    it, and a confounder of independent values may hide autocorrelated noise.
    """
    assert sample.z is not None
    if sample.z.n_columns > CONFIG.max_columns:
        raise ValueError(
            f"z has {sample.z.n_columns:,} columns, over the limit of "
            f"{CONFIG.max_columns:,}. Select or reduce its columns first."
        )
    x, y, z = map(_encode_columns, (sample.x, sample.y, sample.z))
    order = sort_rows_by_hash(x + z, y + z, sample.weight)
    groups = None if sample.groups is None else sample.groups[order]
    design = Design(sample.z.select_rows(order), groups)
    # A row that is alone in its level says nothing about dependence within levels.
    is_paired = np.bincount(design.levels)[design.levels] > 1
    if is_paired.any() and not is_paired.all():
        return fit_conditional_model(sample.select_rows(np.sort(order[is_paired])))
    sample = sample.select_rows(order)
    # The rows of a level share a fixed effect, and so must share a fold.
    blocks = design.levels if design.levels.any() else np.arange(sample.n_rows)
    model = _adjust_sample(sample, design, blocks)
    if model.design_effect > CONFIG.max_unblocked_effect and (
        model.x.regressions or model.y.regressions
    ):
        length = CONFIG.fold_block_factor * model.design_effect
        return _adjust_sample(sample, design, assign_blocks(sample, length))
    return model


def assign_blocks(sample: Sample, length: float) -> Array:
    """Return (n,) indices of the groups, or of runs of ``length`` rows in time order.

    There are enough blocks for two in each fold, so few groups are cut into runs.
    """
    min_count = 2 * CONFIG.fold_count
    if sample.groups is not None and len(np.unique(sample.groups)) >= min_count:
        return number_by_occurrence(sample.groups)
    length = max(1, min(length, sample.n_rows / min_count))
    return np.asarray(order_rows(sample).argsort() / length).astype(np.intp)


def _adjust_sample(sample: Sample, design: Design, blocks: Array) -> ConditionalModel:
    """Fit the regressions, holding out the rows of each of the ``blocks`` together."""
    weight = np.ones(sample.n_rows) if sample.weight is None else sample.weight
    adjuster = Adjuster(design, weight, blocks % CONFIG.fold_count)
    x, y = adjuster.adjust_variable(sample.x), adjuster.adjust_variable(sample.y)
    adjusted = replace(sample, x=x.table, y=y.table, z=None)
    dependence = measure_dependence(adjusted.select_rows(sample.index.argsort()))
    return ConditionalModel(sample, adjuster, x, y, dependence.combine_columns())


def _encode_columns(table: Table) -> list[CodedColumn]:
    columns = map(encode_levels, np.asarray(table.values).T)
    return list(zip(columns, table.is_nominal, strict=True))
