"""Regress a target on a condition: linear terms, additive splines, then a network.

Each extension is kept only if it lowers the cross-validated error significantly, so
unrelated columns leave the target unchanged, and a linear relation is fitted exactly.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from .._typing import Array
from .config import CONFIG
from .design import BlockKey, Design
from .least_squares import LeastSquares, LinearFit
from .nonlinear import Candidate, add_network


@dataclass(frozen=True)
class Regression:
    """The (n,) ``fitted`` values, which are constant unless ``is_significant``.

    ``held_out`` has the predictions from the other folds. ``tangents`` has shape
    (p, n), and holds the derivatives of the fit by its parameters: to first order, its
    error lies in their span. ``blocks`` are the additive terms that were selected.
    ``is_nonlinear`` is whether they include cosines, or a network extends them.
    """

    fitted: Array
    held_out: Array
    tangents: Array
    blocks: list[BlockKey]
    is_significant: bool
    is_nonlinear: bool = False


def fit_regression(
    design: Design,
    target: Array,
    weight: Array,
    folds: Array,
    allows_depth: bool = True,
) -> Regression:
    """Estimate E[target | Z] from (n,) values, row weights and fold indices.

    The rows must be in random order, since the networks train on the first ones. Rows
    of weight 0 are only predicted. Without ``allows_depth``, the two-layer network,
    which takes most of the time, is not tried.
    """
    problem = LeastSquares(weight.clip(min=1e-10 * weight.mean()), design.levels, folds)
    centered = problem.center_values(target)
    blocks, features, fit = _fit_additive_model(design, problem, centered)
    additive_count, is_nonlinear = len(features), any(r for _, r in blocks)
    # In a few hundred rows, a function of one input shows in the screen of its bins.
    is_screened = design.n_rows < CONFIG.min_deep_rows and not is_nonlinear
    has_network = len(design.linear) > (1 if is_screened else 0)
    if has_network and np.std(fit.residuals) > 1e-7 * np.std(centered):
        additive = Candidate(features, fit)
        features, fit = add_network(design, problem, centered, additive, allows_depth)
    if not (len(features) or _has_fixed_effects(problem, target, centered)):
        mean = np.full(len(target), np.average(target, weights=weight))
        return Regression(mean, mean, features, blocks, False)
    fitted, held_out = (target - residuals / problem.root_weight for residuals in fit)
    tangents = np.divide(features, problem.root_weight, dtype=np.float32)
    is_nonlinear |= len(features) > additive_count
    fitted = fitted[design.first_rows]
    return Regression(fitted, held_out, tangents, blocks, True, is_nonlinear)


def _has_fixed_effects(problem: LeastSquares, target: Array, centered: Array) -> bool:
    """Test the means of the levels by an analysis of variance."""
    if not (count := int(problem.levels.max())):
        return False
    within = centered @ centered
    total = problem.weight @ (target - np.average(target, weights=problem.weight)) ** 2
    critical = chdtri(count, CONFIG.significance_level)
    return bool((total - within) * (len(target) - count) > critical * within)


def _fit_additive_model(
    design: Design, problem: LeastSquares, target: Array
) -> tuple[list[BlockKey], Array, LinearFit]:
    """Return the blocks that forward selection keeps, their features and their fit."""
    max_width = min(design.n_rows * CONFIG.max_linear_fraction, CONFIG.max_width)
    keys: list[BlockKey] = []
    features, fit = design.linear[:0], LinearFit(target, target)

    def try_blocks(added: list[BlockKey]) -> bool:
        nonlocal keys, features, fit
        if not (added and len(block := design.stack_blocks(added))):
            return False
        extended = np.vstack([features, problem.center_values(block)])
        if is_better := (candidate := problem.fit_linear(extended, target)).improves_on(
            fit
        ):
            keys, features, fit = keys + added, extended, candidate
        return is_better

    if len(design.linear) <= max_width:
        try_blocks([(j, 0) for j in design.columns])
    for resolution in CONFIG.resolution_schedule:
        added = _screen_blocks(design, problem, fit.residuals, resolution, keys)
        if not added:
            continue
        widths = np.cumsum([len(design.get_block(key)) for key in added])
        added = added[: np.searchsorted(widths, max_width - len(features), "right")]
        strongest = [key for key in added if key[0] == added[0][0]]
        # Spurious columns may spoil the extension, so also try the strongest alone.
        if not try_blocks(added) and strongest != added:
            try_blocks(strongest)
    return keys, features, fit


def _screen_blocks(
    design: Design,
    problem: LeastSquares,
    residuals: Array,
    resolution: int,
    used: list[BlockKey],
) -> list[BlockKey]:
    """Return unused blocks whose bins differ in mean residual, the strongest first."""
    weighted, found = residuals * problem.root_weight, []
    level = CONFIG.significance_level / max(len(design.columns), 1)
    variance = residuals @ residuals / len(residuals) + 1e-300
    for j in design.columns:
        if (j, resolution) in used or not design.has_block((j, resolution)):
            continue
        bins = design.bin_column(j, CONFIG.bin_counts[resolution])
        totals = np.bincount(bins, problem.weight)
        sums = np.bincount(bins, weighted)
        gain = sums @ (sums / np.maximum(totals, 1e-300))
        critical = chdtri(max(np.count_nonzero(totals) - 1, 1), level)
        if gain > critical * variance:
            found.append((-gain / critical, j))
    keys = [(j, r) for _, j in sorted(found) for r in range(resolution + 1)]
    return [key for key in keys if key not in used]
