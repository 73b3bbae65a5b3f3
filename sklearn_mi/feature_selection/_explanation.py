"""The table of ``MISelector.explanation_``."""

from typing import TypedDict

import numpy as np

from .._typing import Array
from ._selection import Selection


class Explanation(TypedDict):
    """The columns of a table that has one row for each column of X."""

    feature: Array
    selected: Array
    score: Array
    gain: Array
    pvalue: Array
    redundant_with: list[list[str]]


def build_explanation(
    names: Array | None, scores: Array, selection: Selection, pool: Array
) -> Explanation:
    """Return the table for a ``selection`` among the columns of X at indices ``pool``.

    ``names`` and ``scores`` cover all of X. Columns outside the pool get NaN.
    """
    column_count = len(scores)
    if names is None:
        names = np.array([f"x{j}" for j in range(column_count)], dtype=object)
    is_selected = np.zeros(column_count, dtype=bool)
    is_selected[pool[selection.order]] = True
    gains, pvalues = np.full((2, column_count), np.nan)
    gains[pool], pvalues[pool] = selection.gains, selection.pvalues
    redundant_with: list[list[str]] = [[] for _ in range(column_count)]
    for column, explainers in zip(pool.tolist(), selection.redundant_with, strict=True):
        redundant_with[column].extend(names[pool[j]] for j in explainers)
    return Explanation(
        feature=names.copy(),
        selected=is_selected,
        score=scores.copy(),
        gain=gains,
        pvalue=pvalues,
        redundant_with=redundant_with,
    )
