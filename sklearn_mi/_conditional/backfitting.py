"""Sharpen the adjustment of a variable that depends strongly on the other.

A regression of y on Z alone takes the effect of x for noise. Its estimation error may
then exceed the true noise of y, and hide most of a high MI. The partially linear model
y = f(Z) + g(x) estimates f at the true noise level. Only f is subtracted, and it is
cross-fitted, so it cannot add dependence.
"""

from dataclasses import replace

import numpy as np

from .._data.table import Table
from .._typing import Array
from .adjustment import AdjustedColumn, AdjustedVariable, Adjuster
from .config import CONFIG
from .design import Design
from .least_squares import LeastSquares, LinearFit
from .regression import fit_regression


def backfit_variable(
    variable: AdjustedVariable, other: Table, adjuster: Adjuster
) -> Table:
    """Return the adjusted table, with its means refitted beside the ``other`` table."""
    if not any(len(column.tangents) for column in variable.columns):
        return variable.table
    design = Design(other)
    columns = [_backfit_column(c, design, adjuster) for c in variable.columns]
    return replace(variable.table, values=np.array(columns).T)


def _backfit_column(column: AdjustedColumn, other: Design, adjuster: Adjuster) -> Array:
    """Alternate between g and f, while the held-out error falls significantly."""
    values, weight, folds = column.values, adjuster.weight, adjuster.folds
    problem = LeastSquares(weight, np.zeros_like(folds), folds)
    if not len(column.tangents):
        return values
    features = problem.center_values(column.tangents).astype(np.float32)
    for _ in range(CONFIG.backfitting_rounds):
        effect = fit_regression(other, values, weight, folds, False).fitted
        residuals = problem.center_values(values - effect)
        target = problem.center_values(column.values - effect)
        fit = problem.fit_linear(features, target)
        if not fit.improves_on(LinearFit(residuals, residuals)):
            break
        values = effect + fit.held_out_residuals / problem.root_weight
    return values
