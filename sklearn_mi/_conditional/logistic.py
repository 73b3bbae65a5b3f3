"""Predict an indicator from a condition, on the scale of its log odds."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri, entr, expit, log_expit

from .._typing import Array
from .config import CONFIG
from .design import Design
from .least_squares import solve_ridge
from .regression import Regression, fit_regression


def fit_probability(
    design: Design, indicator: Array, weight: Array, folds: Array
) -> Regression:
    """Estimate the probability of an (n,) boolean, as ``fit_regression`` does a mean.

    Least squares cannot locate a rare event or a sharp boundary. So a logistic
    regression on its held-out predictions and the linear terms replaces it, if that
    passes a likelihood-ratio test.
    """
    target, weight = indicator.astype(float), weight * weight.sum() / (weight @ weight)
    first = fit_regression(design, target, weight, folds)
    if len(design.linear) > CONFIG.max_linear_fraction * len(target):
        return first
    rate = np.average(target, weights=weight)
    predictions = (np.array([first.held_out, first.fitted]) - rate) / np.std(target)
    features = np.vstack([np.ones(len(target)), design.linear, predictions[0]])
    coefficients, ridge = np.zeros(len(features)), CONFIG.logistic_precision
    for _ in range(CONFIG.logistic_steps):
        probability = expit(coefficients @ features)
        gradient = features @ (weight * (target - probability)) - ridge * coefficients
        slopes = features * (probability * (1 - probability))
        coefficients += solve_ridge(slopes * weight @ features.T, gradient, ridge)
    log_likelihoods = log_expit((2 * target - 1) * (coefficients @ features))
    gain = weight @ (log_likelihoods + entr(rate) + entr(1 - rate))
    if 2 * gain < chdtri(len(features), CONFIG.significance_level):
        return first
    features[-1] = predictions[1]  # which, unlike the held-out ones, depend on Z alone
    tangents = np.vstack([slopes, first.tangents], dtype=np.float32)
    fitted = expit(coefficients @ features)[design.first_rows]
    return replace(first, fitted=fitted, tangents=tangents, is_significant=True)
