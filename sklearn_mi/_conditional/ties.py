"""Repeated values of a numeric column: point masses, and rounding."""

from dataclasses import replace

import numpy as np

from .._data.row_groups import encode_levels
from .._typing import Array
from .config import CONFIG
from .regression import Regression


def find_atoms(values: Array) -> Array:
    """Return (n,) codes from 1 for missing values and point masses, else 0."""
    codes = encode_levels(values)
    counts = np.bincount(codes)
    padded = np.concatenate([[0], counts, [0]])
    # The common levels of a rounded column are no more frequent than their neighbors.
    peaks = CONFIG.atom_ratio * np.maximum(padded[:-2], padded[2:])
    is_atom = counts >= np.maximum(CONFIG.tie_fraction * len(values), peaks)
    is_atom[-1] |= np.isnan(values).any()
    return np.asarray((is_atom.cumsum() * is_atom)[codes])


def is_coarse(codes: Array, is_continuous: Array) -> bool:
    """Return whether the (n,) level codes are too few to be treated as continuous."""
    min_rows = max(CONFIG.tie_fraction * len(codes), CONFIG.min_level_rows)
    common_count = np.sum(np.bincount(codes) >= min_rows)
    min_levels = min(CONFIG.min_continuous_levels, len(codes) / 2)
    return bool(
        np.count_nonzero(np.bincount(codes[is_continuous])) < min_levels
        or common_count > CONFIG.max_common_values
    )


def restore_atoms(residuals: Array, values: Array, atoms: Array) -> Array:
    """Put each point mass outside the residuals, on the side that keeps its order."""
    limit = np.abs(residuals).max() + atoms
    outside = np.where(values < np.median(values[atoms == 0]), -limit, limit)
    outside[np.isnan(values)] = np.nan
    return np.where(atoms == 0, residuals, outside)


def subtract_on_lattice(
    target: Array, mask: Array, mean: Regression
) -> tuple[Array, list[Regression]] | None:
    """Return residuals in levels and their predictors, if rounding is near the noise.

    Ordinary residuals would then lie on a lattice whose offset is a function of Z, and
    would share it with the other variable. That offset becomes a predictor.
    """
    levels = np.unique(target[mask])
    positions = np.interp(mean.fitted, levels, np.arange(len(levels)))
    residuals = levels.searchsorted(target) - positions.round()
    spread = np.abs(residuals[mask]).mean()
    if spread >= CONFIG.min_residual_levels or 2 * len(levels) > mask.sum():
        return None
    offset = positions - positions.round()
    fits = [mean, replace(mean, fitted=offset, tangents=mean.tangents[:0])]
    return residuals, fits[::-1] if spread < 1 else fits
