"""Check a model of the density ratio on mismatched pairs of rows.

For any critic f, MI >= E f(x, y) - ln Z, where Z is the mean of exp f(x_i, y_j) over
independent rows i and j (Donsker and Varadhan). A correct log density ratio has Z = 1.
A sum over pairs of axes that counts shared information twice has Z > 1.
"""

from typing import Protocol

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, ndtri

from .._typing import Array
from .config import CONFIG

MAX_CHECK_ROWS = 1024  # the check takes time and memory in their square
SIGNIFICANCE = CONFIG.significance
OUTLIER_FRACTION = CONFIG.outlier_fraction
_LOG_RATIO_LIMITS = -60, 40  # exp and its square stay finite in float32


class TemperedCritic(Protocol):
    """A product of density ratios, with ``strength`` 1, that flattens to 1 at 0."""

    def compute_log_second_moment(self, strength: float) -> float:
        """Return ln E exp(2 f) on mismatched rows, if the factors are independent."""

    def evaluate_pairs(self, strength: float) -> tuple[Array, float]:
        """Return f(x_i, y_j) as a square matrix, and the MI that this ratio implies."""


def estimate_overlap(
    critic: TemperedCritic, total: float, weight: Array, z_score: float = SIGNIFICANCE
) -> float:
    """Return the nats to subtract from ``total``, the summed MI of a critic's factors.

    m rows measure Z well only for a critic of up to about ln m nats. A sharper one
    still finds repeated rows, and is also tempered to that limit, to find smooth
    dependence. A critic that shows r times less than ``total`` weakens overlap between
    two factors by r, and among three by r squared, so its ln Z is scaled by r squared.

    ``weight``, of shape (m,), weights the rows. An excess under ``z_score`` standard
    errors counts as 0.
    """
    row_count = weight.sum() ** 2 / (weight @ weight)
    limit = np.log1p(row_count**2 / CONFIG.tempered_pairs)

    def compute_moment_excess(strength: float) -> float:
        return critic.compute_log_second_moment(strength) - float(limit)

    strengths = [1.0]
    if compute_moment_excess(1.0) > 0:
        strengths.append(brentq(compute_moment_excess, 1e-6, 1, xtol=1e-3))
    overlap = 0.0
    for strength in strengths:
        scores, gain = critic.evaluate_pairs(strength)
        if excess := measure_matrix_excess(scores, weight, z_score):
            overlap = max(overlap, excess * max(1, total / gain) ** 2)
    return overlap


def measure_matrix_excess(
    scores: Array, weight: Array, z_score: float = SIGNIFICANCE
) -> float:
    """Return ``measure_excess`` for the square matrix ``scores`` of f(x_i, y_j)."""
    weights = (weight / weight.mean()).astype(scores.dtype)
    ratios = np.exp(scores.clip(*_LOG_RATIO_LIMITS))
    ratios *= weights
    ratios *= weights[:, None] / (1 - weights @ weights / len(weights) ** 2)
    np.fill_diagonal(ratios, 0)
    # The pairs (i, j) and (j, i) are correlated.
    return measure_excess(ratios.ravel(), z_score, multiplicity=2)


def measure_excess(
    ratios: Array, z_score: float = SIGNIFICANCE, multiplicity: int = 1
) -> float:
    """Return ln Z, or 0 unless Z is ``z_score`` standard errors above 1.

    Z is the mean of ``ratios``, exp f on mismatched pairs, of which ``multiplicity``
    make one independent pair. The test winsorizes the largest ratios, so that a few
    outliers cannot pass it, and the value winsorizes only the very largest.
    """
    if ratios.mean() <= 1:
        return 0.0
    rank = min(CONFIG.winsorized_pairs * multiplicity, len(ratios) // 4 + 2)
    largest = np.sort(np.partition(ratios, -rank)[-rank:])
    tested = ratios.clip(max=largest[0])
    mean = float(tested.mean())
    stderr = mean * (tested / mean).std() * np.sqrt(multiplicity / len(ratios))
    if mean <= 1 + z_score * stderr:
        return 0.0
    return float(np.log(ratios.clip(max=largest[-min(rank, 2 * multiplicity)]).mean()))


def measure_shifted_excess(log_ratios: Array) -> float:
    """Return ``measure_excess`` for a model's log ratios, of shape (shifts, rows).

    Shift 0 holds the true pairs, and each other shift mismatches them. The excess never
    takes the mean of the true pairs below InfoNCE's bound, which holds for any critic.
    """
    excess = measure_excess(np.exp(log_ratios[1:].clip(*_LOG_RATIO_LIMITS)).ravel())
    normalizers = logsumexp(log_ratios, axis=0) - np.log(len(log_ratios))
    return min(excess, max(float(normalizers.mean()), 0.0))


def compute_tie_variance(counts: Array) -> float:
    """Return the variance that ties remove, over that of the tied normal scores.

    ``counts`` are the sizes of a column's tied groups, in order. The ratio is 0 with no
    ties, and 0.57 for a fair coin.
    """
    counts = counts[counts > 0]
    cuts = ndtri(np.cumulative_sum(counts, include_initial=True) / counts.sum())
    density = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    retained = np.sum(np.diff(density) ** 2 / counts) * counts.sum()
    return float(1 / retained - 1) if len(counts) > 1 else 0.0


def compute_robust_log(ratios: Array, fraction: float = OUTLIER_FRACTION) -> Array:
    """Return the log of density ratios, mixed with a ``fraction`` of independence."""
    return np.asarray(np.log(ratios * (1 - fraction) + fraction))
