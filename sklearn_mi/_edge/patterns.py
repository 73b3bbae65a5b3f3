"""Nominal axes for columns that together encode one category."""

import numpy as np

from .axes import AxisName
from .basis import Basis
from .projections import ArgmaxProjection, PatternProjection
from .variable import BinnedVariable

_MAX_COLUMNS = 1024  # bounds the memory of the features
_FIXED_POINT_ITERATIONS = 8


def fit_pattern_axes(variable: BinnedVariable, columns: list[int]) -> list[AxisName]:
    """Give ``variable`` up to two axes over these columns, and return them.

    One is the combination of the discrete columns, which inverts dummy coding. The
    other is the index of the most extreme ordered column (a cross-polytope hash), which
    inverts a noisy one-hot code, such as class probabilities.
    """
    if len(columns) > _MAX_COLUMNS:
        return []
    axes = []
    codes: Basis = [(j, "code", 0) for j in columns if variable.binnings[j].is_discrete]
    if len(codes) > 1:
        axes += variable.add_projection(PatternProjection(codes))
    ordered = [j for j in columns if not variable.binnings[j].is_discrete]
    tails: Basis = [(j, "tail", 0) for j in ordered]
    if len(tails) > 2:
        # A column that is hot in a fraction p of the rows has a tail score above -ln p
        # in just those rows. So its offset is ln p, which is found by iteration.
        scores, offsets = variable.compute_features(tails), np.zeros(len(tails))
        for _ in range(_FIXED_POINT_ITERATIONS):
            winners = (scores + offsets).argmax(axis=1)
            offsets = np.log(np.bincount(winners, minlength=len(tails)) + 0.5)
        axes += variable.add_projection(ArgmaxProjection(tails, offsets), scores)
    return axes
