"""Weights that predict labels, by a multinomial logistic regression of reduced rank.

Canonical correlation analysis fits labels by least squares, which gives a row far from
the class boundaries as much weight as one near them. The likelihood needs fewer rows
for the same accuracy.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from .._stats.hashing import encode_rows
from .._typing import Array
from .basis import is_wide
from .config import CONFIG
from .pairs import CanonicalFit, evaluate_weights

# These limit time.
_MAX_RIDGE_COUNT = 5
_MAX_ITERATIONS = 50
_TOLERANCE = 1e-5  # nats a row


def refit_for_labels(
    fit: CanonicalFit,
    features: Sequence[Array],
    held_out: Sequence[Array],
    train: Array,
    ridges: Sequence[float],
    test_count: float,
) -> CanonicalFit:
    """Return ``fit``, or a logistic regression if that scores higher on ``held_out``.

    It is tried if one variable needed a ridge, and the other has few distinct rows,
    whose variates stay fixed. The ridge is halved while the score rises.
    """
    # The score ranks the second variable given the first, as the regression does.
    order = slice(None, None, -1 if ridges[1] else 1)
    (wide, narrow), held_out, (ridge, _) = (
        features[order],
        held_out[order],
        ridges[order],
    )
    if not (ridge and fit.correlations.size) or is_wide(narrow.shape[1]):
        return fit
    labels = encode_rows(narrow)
    class_rows = np.unique(labels, return_index=True)[1]
    if is_wide(len(class_rows)):
        return fit
    label_weights = fit.weights[order][1]
    folds = list(zip(train.T, narrow[class_rows] @ label_weights, strict=True))
    best = CanonicalFit(-np.inf, [], fit.correlations)
    for penalty in ridge / 2 ** np.arange(_MAX_RIDGE_COUNT):
        fits = [fit_logistic_weights(wide[r], labels[r], v, penalty) for r, v in folds]
        weights = np.stack(fits), label_weights
        refit = evaluate_weights(held_out, weights, test_count, is_logit=True)
        if refit.score < best.score + CONFIG.min_gain:
            break
        best = refit
    baseline = evaluate_weights(held_out, fit.weights[order], test_count)
    is_better = best.score > baseline.score + CONFIG.min_gain
    return best._replace(weights=best.weights[order]) if is_better else fit


def fit_logistic_weights(
    features: Array, labels: Array, class_variates: Array, ridge: float
) -> Array:
    """Return the (n_features, n_pairs) weights W that maximize the likelihood.

    The logits are ``features @ W @ class_variates.T`` plus intercepts. The penalty on
    the mean log loss is ``ridge`` |W|^2 / 2. If the (n_classes, n_pairs) variates are
    white, the first Newton step is their least-squares fit with that ridge.
    """
    class_count, pair_count = class_variates.shape
    indicators = np.eye(class_count)[labels]

    def compute_loss(parameters: Array) -> tuple[float, Array]:
        intercepts, weights = np.split(parameters, [class_count])
        variates = features @ weights.reshape(-1, pair_count).astype(features.dtype)
        log_probabilities = log_softmax(variates @ class_variates.T + intercepts, 1)
        loss = -np.vdot(log_probabilities, indicators) / len(features)
        residuals = (np.exp(log_probabilities) - indicators) / len(features)
        gradient = features.T @ (residuals @ class_variates).astype(features.dtype)
        return (
            float(loss + ridge * (weights @ weights) / 2),
            np.append(residuals.sum(axis=0), gradient.ravel() + ridge * weights),
        )

    # Half a row keeps the intercept finite for a class without training rows.
    log_counts = np.log(indicators.sum(axis=0) + 0.5)
    result = minimize(
        compute_loss,
        np.append(log_counts, np.zeros(features.shape[1] * pair_count)),
        method="L-BFGS-B",
        jac=True,
        options={"maxiter": _MAX_ITERATIONS, "ftol": _TOLERANCE},
    )
    return np.asarray(result.x[class_count:].reshape(-1, pair_count))
