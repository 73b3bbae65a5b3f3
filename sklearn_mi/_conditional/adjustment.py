"""Remove from a variable the location and scale that a condition Z predicts.

Given Z, (x - mean(Z)) / scale(Z) is an invertible map of x, so it keeps the conditional
MI whatever the quality of the fit. Labels and coarse values are kept as they are, since
their residuals would encode Z. Their predictions serve to stratify the rows.
"""

from copy import copy
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from .._data.row_groups import encode_levels
from .._data.table import Table
from .._stats.ranks import compute_quantiles
from .._typing import Array
from .config import CONFIG
from .design import Design, is_near_normal, make_indicators, standardize_values
from .logistic import fit_probability
from .regression import Regression, fit_regression
from .ties import find_atoms, is_coarse, restore_atoms, subtract_on_lattice


@dataclass(frozen=True)
class AdjustedColumn:
    """The (n,) adjusted ``values``, and the regressions on Z that were significant.

    ``tangents`` are those of the mean, if it was subtracted from every row.
    """

    values: Array
    regressions: list[Regression]
    tangents: Array = field(default_factory=lambda: np.empty((0, 0)))


@dataclass(frozen=True)
class AdjustedVariable:
    table: Table
    columns: list[AdjustedColumn]

    @property
    def regressions(self) -> list[Regression]:
        return [fit for column in self.columns for fit in column.regressions]

    @property
    def summaries(self) -> list[Array]:
        """The (n,) functions of Z that predict the variable."""
        return [regression.fitted for regression in self.regressions]


@dataclass(frozen=True)
class Adjuster:
    """Adjusts variables for one condition. ``weight`` and ``folds`` have shape (n,)."""

    design: Design
    weight: Array
    folds: Array

    def adjust_variable(self, table: Table) -> AdjustedVariable:
        values = np.asarray(table.values, dtype=float)
        columns = list(map(self.adjust_column, values.T, table.is_nominal, strict=True))
        values = np.array([column.values for column in columns]).T
        return AdjustedVariable(replace(table, values=values), columns)

    def adjust_column(self, values: Array, is_nominal: bool) -> AdjustedColumn:
        """Adjust the continuous part of a column, and predict the rest."""
        codes = encode_levels(values)
        if is_nominal or codes.max() < 2:
            return AdjustedColumn(values, self._fit_classes(codes))
        atoms = find_atoms(values)
        if is_coarse(codes, atoms == 0):
            return self._adjust_coarse(values, codes)
        adjusted = self._adjust_continuous(values, atoms == 0)
        if adjusted.regressions and not atoms.any():
            return adjusted
        if adjusted.regressions:
            values = restore_atoms(adjusted.values, values, atoms)
        return AdjustedColumn(values, self._fit_classes(atoms) + adjusted.regressions)

    def fit_moment(self, target: Array, mask: Array | bool = True) -> list[Regression]:
        """Regress an (n,) function of residuals on Z. Return the fit if significant.

        Small levels get no fixed effect, since their residuals are nearly mirrored.
        """
        design = self.design
        if design.n_rows < CONFIG.min_moment_level_rows * design.levels.max():
            design = copy(design)
            design.levels = np.zeros_like(design.levels)
        fit = fit_regression(design, target, self.weight * mask, self.folds, False)
        return [fit] * fit.is_significant

    def _fit_classes(self, codes: Array) -> list[Regression]:
        indicators = make_indicators(codes, CONFIG.max_predicted_classes)
        fits = (
            fit_probability(self.design, i, self.weight, self.folds) for i in indicators
        )
        return [fit for fit in fits if fit.is_significant]

    def _adjust_coarse(self, values: Array, codes: Array) -> AdjustedColumn:
        """Predict the level and its spread, and subtract only a precise mean."""
        target = standardize_values(codes)
        mean = fit_regression(self.design, target, self.weight, self.folds)
        spreads = self.fit_moment(np.abs(target - mean.fitted))
        if np.var(target - mean.fitted) < CONFIG.max_coarse_residual_variance and (
            snapped := subtract_on_lattice(target, codes >= 0, mean)
        ):
            return AdjustedColumn(snapped[0], snapped[1] + spreads)
        return AdjustedColumn(values, [mean] * mean.is_significant + spreads)

    def _adjust_continuous(self, values: Array, mask: Array) -> AdjustedColumn:
        """Model the masked values or their normal scores, whichever fits better."""
        raw, scores = np.zeros((2, len(values)))
        raw[mask] = standardize_values(values[mask])
        scores[mask] = ndtri(compute_quantiles(values[mask, None])[:, 0])
        targets = [raw] if is_near_normal(raw, scores) else [scores, raw]
        fits = (self._fit_location_and_scale(target, mask) for target in targets)
        return max(fits, key=lambda fit: fit[0])[1]

    def _fit_location_and_scale(
        self, target: Array, mask: Array
    ) -> tuple[float, AdjustedColumn]:
        """Standardize the masked rows of ``target``, by reweighted least squares.

        Also return the entropy that this removes, a lower bound on I(target; Z).
        """
        weight, scale = self.weight * mask, np.ones(len(target))
        for _ in range(CONFIG.reweighting_rounds):
            mean = fit_regression(self.design, target, weight / scale**2, self.folds)
            residuals, means = target - mean.fitted, [mean] * mean.is_significant
            deviations = np.abs(residuals)
            if deviations[mask].max() < CONFIG.exact_fit_tolerance:
                return np.inf, AdjustedColumn(np.zeros(len(target)), means)
            floor = CONFIG.deviation_floor * np.median((deviations / scale)[mask])
            log_deviations = np.log(deviations + floor * scale + 1e-12)
            if not (scales := self.fit_moment(log_deviations, mask)):
                scale = np.ones(len(target))
                break
            log_scale, tail = scales[0].fitted, CONFIG.clipped_scale_fraction
            log_scale = log_scale.clip(*np.quantile(log_scale[mask], [tail, 1 - tail]))
            scale = np.exp(log_scale)
            if np.std(log_scale[mask]) < CONFIG.min_reweighted_spread:
                break
        gain = _compute_gain(target, residuals / scale, mask)
        gain -= np.log(scale[mask]).mean()
        if means and (snapped := subtract_on_lattice(target, mask, mean)):
            return gain, AdjustedColumn(snapped[0], snapped[1] + scales)
        tangents = mean.tangents / scale.astype(np.float32)
        means = [replace(fit, tangents=tangents) for fit in means]
        return gain, AdjustedColumn(residuals / scale, means + scales, tangents)


def _compute_gain(target: Array, residuals: Array, mask: Array) -> float:
    """Return the difference of two differential entropies, from spacings (Vasicek)."""
    ordered = np.sort([target[mask], residuals[mask]])
    step = max(ordered.shape[1] // CONFIG.spacing_count, 1)
    entropies = np.log(ordered[:, step:] - ordered[:, :-step] + 1e-12).mean(axis=1)
    return float(entropies[0] - entropies[1])
