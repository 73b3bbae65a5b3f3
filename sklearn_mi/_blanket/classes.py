"""Class probabilities from a basis, and the likelihood ratio of a further fit."""

from typing import override

import numpy as np

from .._typing import Array
from .basis import Basis, invert_cholesky_factor, sum_squares
from .residuals import Contrast, Fit, Residuals, compute_wilks_statistic

_NEWTON_STEPS = 8
_CALIBRATION_ROUNDS = 2
_PRIOR_ROWS = 0.1  # keep the residuals of separated classes near 0 when whitened
_MAX_LOGIT = 60  # within the range of single precision


class ClassResiduals(Residuals):
    """Indicators less their probabilities, from a discriminant analysis of the basis.

    The discriminant scores leave out the row's own label. They are ordered by strength,
    and the first is also tested alone, which suits classes that have an order.
    """

    def __init__(self, indicators: Array, basis: Basis):
        self.basis, self._indicators, rows = basis, indicators, basis.rows
        class_scores, logits = _fit_discriminants(indicators, basis)
        self._probabilities = _calibrate_logits(logits, indicators, rows.weight)
        priors = indicators @ rows.weight / rows.total
        ratios = np.sum(indicators * self._probabilities / priors[:, None], axis=0)
        self.information = np.log(ratios) @ rows.weight / rows.total
        errors = class_scores.T @ (indicators - self._probabilities) * rows.root
        errors = basis.compute_residuals(errors)
        self.mean_count = count = len(errors)
        whitener = invert_cholesky_factor(errors @ errors.T, _PRIOR_ROWS)
        whitener *= np.sqrt(basis.free_count)
        self.values, self._class_scores = whitener @ errors, class_scores @ whitener.T
        self.contrasts = [Contrast(slice(0, count), 1.0)] * (count > 0)
        if count > 2 and basis.width > 1.5:
            self.contrasts = [Contrast(slice(0, k), 0.5) for k in (count, 1)]

    @override
    def compute_statistic(self, vectors: slice, fit: Fit) -> tuple[float, float]:
        """Take the smaller of the score and the likelihood ratio in its direction.

        The first is too large for rare events, and the second for sparse tables.
        """
        rows, score = self.basis.rows, np.vdot(fit.values, fit.values)
        direction = self._class_scores[:, vectors] @ (fit.values / rows.root)
        direction -= np.sum(direction * self._indicators, axis=0)
        gain, _ = _maximize_likelihood(self._probabilities, direction, rows.weight)
        if len(fit.values) == 1:
            score = compute_wilks_statistic(score, fit.degrees, self.basis)
        squares = sum_squares(self.values[vectors]) + 1e-100
        dispersion = max(
            rows.dispersion @ weights / weights.sum()
            for weights in (squares, squares * fit.leverages)
        )
        return float(min(score, 2 * gain)), float(max(dispersion, 1))


def _fit_discriminants(indicators: Array, basis: Basis) -> tuple[Array, Array]:
    """Return (K, K - 1) optimal scores of the classes, and (K, n) log likelihoods.

    This is Hastie, Tibshirani and Buja's flexible discriminant analysis. Each direction
    is shrunk by the slope of its leave-one-out predictions.
    """
    rows = basis.rows
    roots = np.sqrt(indicators @ rows.weight / rows.total)[:, None]
    scores = np.linalg.qr(roots, mode="complete")[0][:, 1:] / roots
    values = scores.T @ indicators * rows.root
    residuals = basis.compute_residuals(values)
    rotation = np.linalg.eigh(residuals @ residuals.T)[1]
    scores, values = scores @ rotation, rotation.T @ values
    predicted = basis.predict_held_out(values, rotation.T @ residuals)
    covariances = np.vecdot(predicted * rows.root, values) / rows.total
    variances = predicted**2 @ rows.weight / rows.total
    slopes = (covariances / (variances + 1e-12)).clip(0, 1)
    explained = (slopes * covariances).clip(max=1 - 1 / max(rows.total, 2))
    coefficients = scores / (1 - explained)
    offsets = (coefficients * scores) @ explained / 2
    return scores, (coefficients * slopes) @ predicted - offsets[:, None]


def _calibrate_logits(logits: Array, indicators: Array, weight: Array) -> Array:
    """Return (K, n) probabilities, after fitting a temperature and the intercepts."""
    totals = (indicators @ weight)[:, None]
    logits = (logits - logits.max(axis=0)).clip(min=-_MAX_LOGIT)
    direction = logits - np.sum(logits * indicators, axis=0)
    probabilities = np.exp(logits) * totals
    for _ in range(_CALIBRATION_ROUNDS):
        probabilities /= probabilities.sum(axis=0)
        _, probabilities = _maximize_likelihood(probabilities, direction, weight)
        probabilities += 1e-3 * totals / totals.sum() ** 2
        sums: Array = probabilities @ weight
        probabilities *= totals / sums[:, None]
    return np.asarray(probabilities / probabilities.sum(axis=0))


def _maximize_likelihood(
    probabilities: Array, direction: Array, weight: Array
) -> tuple[float, Array]:
    """Return the largest gain in log likelihood along a line, and its probabilities.

    ``direction`` is a (K, n) change of the logits, and is 0 at each row's class. The
    search is Newton's, and shortens a step that loses.
    """
    probabilities, direction = (
        a.astype(np.float32) for a in (probabilities, direction)
    )
    position = gain = step = 0.0
    best, is_better = probabilities, True
    for _ in range(_NEWTON_STEPS):
        if is_better:
            means = np.einsum("kn,kn->n", best, direction)
            squares = np.einsum("kn,kn,kn->n", best, direction, direction)
            curvature = float((squares - means**2) @ weight)
            step = -float(means @ weight) / max(curvature, 1e-12)
            if step**2 * curvature < 0.02 + 0.01 * gain:  # twice the expected gain
                break
        tilted = np.clip((position + step) * direction, -_MAX_LOGIT, _MAX_LOGIT)
        tilted = np.multiply(np.exp(tilted, out=tilted), probabilities, out=tilted)
        sums = tilted.sum(axis=0)
        if is_better := (new_gain := -float(np.log(sums + 1e-37) @ weight)) > gain:
            position, gain, best = position + step, new_gain, tilted / sums
        step /= 4
    return gain, best.astype(float)
