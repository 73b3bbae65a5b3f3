"""Canonical pairs: their weights on training rows, and their number on test rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._state import fitted_state
from .._stats.contrastive import OUTLIER_FRACTION, compute_robust_log
from .._stats.linalg import compute_canonical_pairs, compute_triangular_whitener
from .._typing import Array
from .config import CONFIG

DIMENSIONS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_MAX_CANDIDATE_ROWS = 512  # among which a test row's partner is ranked; limits time
_JITTER = 1e-7  # a relative ridge: screened columns may lie in the span of the axes
_MAX_CORRELATION = 0.99999  # keeps the critic finite
_SHARPNESSES = (1.0, 1.4, 2.0, 3.0)
_OUTLIER_FRACTIONS = (0.01, 0.03, 0.1, 0.2, 0.4)


@fitted_state
class Calibration:
    """A factor on the critic, and the weight of independence in its density ratio."""

    sharpness: float = 1.0
    outlier_fraction: float = OUTLIER_FRACTION


class CanonicalFit(NamedTuple):
    """``weights`` has (n_folds, n_inputs, n_pairs) arrays, for x and for y.

    ``sharpness`` is the factor on the Gaussian critic of the pairs.
    """

    score: float
    weights: Sequence[Array]
    correlations: Array
    sharpness: float = 1.0


def fit_ridge_pairs(
    moments: Array, blocks: list[Array], ridges: list[float], count: int
) -> list[Array]:
    """Return the weights of ``count`` canonical pairs, on two ``blocks`` of indices."""
    whiteners = []
    for block, ridge in zip(blocks, ridges, strict=True):
        covariance = moments[block[:, None], block]
        penalty = ridge + _JITTER * (covariance.diagonal() + covariance.max())
        whiteners.append(compute_triangular_whitener(covariance + np.diag(penalty)))
    cross_covariance = moments[blocks[0][:, None], blocks[1]]
    pairs = compute_canonical_pairs(whiteners[0], whiteners[1], cross_covariance)
    return [weights[:, :count] for weights in pairs[:2]]


def evaluate_weights(
    held_out: Sequence[Array],
    weights: Sequence[Array],
    row_count: float,
    *,
    is_logit: bool = False,
) -> CanonicalFit:
    """Keep the pairs that predict best, scaled to variance 1 on held-out rows.

    ``held_out`` has the (n_folds, n_rows, n_inputs) inputs of x and of y, which are
    worth ``row_count`` rows. If the product of the variates ``is_logit`` of a fitted
    model, the sharpness restores its scale.
    """
    variates = list(map(np.matmul, held_out, weights, strict=True))
    scales = [np.sqrt(np.mean(z**2, axis=(0, 1))) + 1e-12 for z in variates]
    u, v = map(np.divide, variates, scales, strict=True)
    rho = np.mean(u * v, axis=(0, 1)).clip(0, _MAX_CORRELATION)
    is_significant = rho > CONFIG.pair_z_score / np.sqrt(row_count)
    rho = rho[np.logical_and.accumulate(is_significant)]
    sharpness = 1.0
    if is_logit and rho.size:
        slopes = (scales[0] * scales[1])[: len(rho)]
        sharpness = float(slopes.sum() / np.sum(rho / (1 - rho**2)))
    score, count = _select_pair_count(u, v, rho, sharpness)
    kept = [(w / s)[..., :count] for w, s in zip(weights, scales, strict=True)]
    return CanonicalFit(score, kept, rho[:count], sharpness)


def _select_pair_count(
    u: Array, v: Array, rho: Array, sharpness: float
) -> tuple[float, int]:
    """Return the score and the number of the leading pairs that predict best.

    ``u`` and ``v`` are held-out variates of variance 1, (n_folds, n_rows, n_pairs).
    The score is the InfoNCE bound of their Gaussian critic, which falls when a pair
    repeats what earlier ones hold. A small multiple of the Gaussian MI is added, which
    decides where the bound is saturated.
    """
    bonuses = -CONFIG.gaussian_weight * np.log1p(-(rho**2)).cumsum() / 2
    best_score, best_count = 0.0, 0
    for count in sorted({min(c, len(rho)) for c in DIMENSIONS} - {0}):
        ratios = _compute_ratios(u, v, rho[:count], sharpness)
        score = compute_robust_log(ratios).mean() + bonuses[count - 1]
        if score > best_score:
            best_score, best_count = score, count
        elif count >= 2 * best_count:
            break
    return float(best_score), best_count


def calibrate_critic(held_out: Sequence[Array], fit: CanonicalFit) -> Calibration:
    """Return what best corrects the Gaussian critic, for noisy labels or pairings."""
    u, v = map(np.matmul, held_out, fit.weights, strict=True)
    rho = fit.correlations
    baseline = compute_robust_log(_compute_ratios(u, v, rho, fit.sharpness))
    best, best_gain = Calibration(fit.sharpness), 0.0
    for sharpness in (fit.sharpness * factor for factor in _SHARPNESSES):
        ratios = _compute_ratios(u, v, rho, sharpness)
        for fraction in _OUTLIER_FRACTIONS:
            gains = compute_robust_log(ratios, fraction) - baseline
            gain = (
                gains.mean()
                - CONFIG.calibration_z_score * gains.std() / gains.size**0.5
            )
            if gain > best_gain:
                best, best_gain = Calibration(sharpness, fraction), gain
    return best


def _compute_ratios(u: Array, v: Array, rho: Array, sharpness: float) -> Array:
    """Return InfoNCE's density ratio of each true pair, on ``len(rho)`` variates."""
    u, v = (z[:, :_MAX_CANDIDATE_ROWS, : len(rho)].astype(np.float32) for z in (u, v))
    slope = sharpness * rho / (1 - rho**2)
    scores = (u * slope.astype(u.dtype)) @ v.mT
    scores -= (v**2 @ (rho * slope / 2).astype(u.dtype))[:, None]
    scores -= scores.max(axis=2, keepdims=True)
    # The floor avoids denormal numbers, which are very slow.
    np.exp(scores.clip(min=-40, out=scores), out=scores)
    return np.asarray(scores.diagonal(0, 1, 2) / scores.mean(axis=2), dtype=float)
