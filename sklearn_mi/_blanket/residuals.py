"""What a basis leaves unexplained of a target, and the statistic of a further fit."""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln, ndtr, ndtri

from .._conditional.chi_square import compute_chi_square_tail
from .._conditional.design import standardize_values
from .._conditional.residual_features import compute_position
from .._stats.linalg import compute_whitener
from .._stats.ranks import compute_quantiles, count_levels
from .._typing import Array
from .basis import MAX_LEVERAGE, Basis, RowWeights, sum_squares
from .config import CONFIG

_HISTOGRAM_BINS = 24
_TILTS = 2.0 ** np.arange(-4, 0.5, 0.5)  # 1 is optimal for a normal distribution
_MIN_RESIDUAL_VARIANCE = 1e-7  # of a target, below which the basis determines it
_MAX_TAIL_LEVERAGE = 0.3  # a larger correction would give normal errors heavy tails
_ROWS_PER_LINK_FEATURE = 30


class Contrast(NamedTuple):
    """The residual ``vectors`` that are tested together, at a fraction of the level."""

    vectors: slice
    fraction: float


class Fit(NamedTuple):
    """The (k, n) projection of residuals on some features, and its (n,) leverages."""

    values: Array
    leverages: Array
    degrees: float


class Residuals:
    """(k, n) weighted ``values`` of variance 1, orthogonal to the basis.

    The first ``mean_count`` are tested for interactions too. If the basis determines
    the target, k is 0. ``information`` is the leave-one-out gain in log likelihood
    per row, over a constant.
    """

    basis: Basis
    values: Array
    contrasts: list[Contrast]
    mean_count: int
    information = 0.0

    def compute_statistic(self, vectors: slice, fit: Fit) -> tuple[float, float]:
        """Return a chi-square that holds in the tail, and its dispersion.

        That is the larger of the sandwich variance and the pooled one.
        """
        rows, residuals, fitted = self.basis.rows, self.values[vectors], fit.values
        scores, directions = np.linalg.eigh(fitted @ fitted.T)
        leading = directions[:, -1]
        errors = self.basis.inflate_residuals(
            leading.dot(residuals), _MAX_TAIL_LEVERAGE
        )
        scores *= _compute_tail_ratio(leading.dot(fitted), errors, rows)
        statistic = compute_wilks_statistic(scores, fit.degrees, self.basis).sum()
        squares = sum_squares(residuals - fitted) + 1e-100
        variances = squares * rows.dispersion
        mean_square = squares.sum() / max(self.basis.free_count - fit.degrees, 1)
        free_fractions = 1 - fit.leverages.clip(max=MAX_LEVERAGE)
        # Averaged over the features, and along the fit, where it may be far larger.
        inflated = variances / free_fractions
        sandwich = max(
            fit.leverages @ inflated / fit.degrees,
            sum_squares(fitted) @ inflated / np.vdot(fitted, fitted),
        )
        dispersion = max(variances.sum() / squares.sum(), sandwich / mean_square, 1)
        return float(statistic), float(dispersion)


def compute_evidence(statistics: Array | float, degrees: Array | float) -> Array:
    """Return -ln of the chi-square tail, continued past underflow by its series."""
    shape, x = np.maximum(degrees, 0.5) / 2, np.maximum(statistics, 1e-9) / 2
    tails = compute_chi_square_tail(2 * shape, 2 * x)
    evidence = np.asarray(-np.log(tails + 1e-305))
    if (is_resolved := tails > 1e-300).all():
        return evidence
    asymptotic = x - shape * np.log(x) + gammaln(shape) + np.log(abs(x - shape) + 1)
    return np.where(is_resolved, evidence, asymptotic)


def compute_wilks_statistic(
    scores: Array, degrees: Array | float, basis: Basis
) -> Array:
    """Return the Gaussian likelihood ratio of a score, with Bartlett's correction."""
    free_count, degrees = basis.free_count, np.maximum(degrees, 0.5)
    remaining = (free_count - degrees).clip(min=1e-3)
    null_mean = digamma(free_count / 2) - digamma(remaining / 2)
    ratios = -np.log1p(-(scores / free_count).clip(max=1 - 1e-9))
    return np.asarray(ratios * degrees / null_mean)


def _compute_tail_ratio(fitted: Array, residuals: Array, rows: RowWeights) -> float:
    """Return Chernoff's exponent for the score over the normal one, at most 1.

    The residuals are drawn from their own distribution. Rare values in both vectors
    make the tail of the sum of products far heavier than normal.
    """
    (a, counts), (b, weights) = (_compress_values(v, rows) for v in (fitted, residuals))
    b = b * np.sqrt(rows.total / (weights @ b**2))
    exponents = _TILTS[:, None, None] * np.multiply.outer(a, b)
    cumulants = np.log(np.exp(exponents.clip(max=600)) @ weights / rows.total) @ counts
    return float(np.clip(2 * np.max(_TILTS - cumulants / (counts @ a**2)), 0, 1))


def _compress_values(weighted: Array, rows: RowWeights) -> tuple[Array, Array]:
    """Return the means and the total weights of the bins of a weighted vector."""
    values = weighted / rows.root
    offsets = values - values.min()
    offsets *= _HISTOGRAM_BINS / (offsets.max() + 1e-300)
    bins = offsets.astype(np.intp)
    totals = np.bincount(bins, rows.weight)
    sums, is_filled = np.bincount(bins, values * rows.weight), totals > 0
    return sums[is_filled] / totals[is_filled], totals[is_filled]


class NumericTarget(NamedTuple):
    """(2, n) normal scores and standardized values. ``is_tied``: most values repeat."""

    encodings: Array
    is_tied: bool

    @classmethod
    def from_values(cls, values: Array, weight: Array | None) -> NumericTarget:
        scores = ndtri(compute_quantiles(values[:, None], weight)[:, 0])
        encodings = np.array([scores, standardize_values(values)])
        return cls(encodings, _is_mostly_tied(values))


def _is_mostly_tied(values: Array) -> bool:
    return bool(2 * count_levels(values[:, None])[0] <= len(values))


class NumericResiduals(Residuals):
    """Functions of the residuals of a number: their location, scale and shape.

    The mean is that of the values or of their normal scores, whichever fits better. A
    function of the prediction is removed too, as a link function would.
    """

    def __init__(self, target: NumericTarget, basis: Basis):
        self.basis, rows = basis, basis.rows
        encodings = basis.standardize_features(target.encodings)
        residuals = basis.compute_residuals(encodings)
        variances = np.vecdot(residuals, residuals)
        best = int(variances[1] < variances[0] - 1e-9)
        held_out = basis.inflate_residuals(residuals[best])
        self.information = -np.log(held_out @ held_out + _MIN_RESIDUAL_VARIANCE) / 2
        link = build_link_features(encodings[best], residuals[best], basis)
        link = basis.orthonormalize_features(link)
        errors = residuals[best] - (link @ residuals[best]) @ link
        deviation = np.sqrt(np.pi / 2) * np.abs(errors) @ rows.root / rows.total
        z = errors / (rows.root * deviation + 1e-300)
        # A nonlinear map of the residuals at a point mass would encode the prediction.
        moments = [z if target.is_tied else np.arcsinh(z / 2), np.log1p(z**2)]
        if not target.is_tied:
            moments += [*_compute_single_cosines(np.array([3, 4]), ndtr(z))]
        values = basis.compute_residuals(basis.standardize_features(np.array(moments)))
        values -= (values @ link.T) @ link
        squares = np.vecdot(values, values)
        is_kept = np.minimum(squares, variances[best]) > _MIN_RESIDUAL_VARIANCE
        scales = np.sqrt(basis.free_count / squares[is_kept])
        self.values = scales[:, None] * values[is_kept]
        self.mean_count = int(is_kept[0])
        fractions = np.compress(is_kept, CONFIG.moment_fractions).tolist()
        self.contrasts = [Contrast(slice(k, k + 1), f) for k, f in enumerate(fractions)]


def build_link_features(
    values: Array, residuals: Array, basis: Basis, count_factor: int = 1
) -> Array:
    """Return (k, n) cosines of the prediction of ``values``, if it is continuous.

    The prediction is in sample. One that left out each row would, beside the basis,
    span the residuals themselves.
    """
    fitted = ((values - residuals) / basis.rows.root).round(12)
    count = count_factor * CONFIG.link_frequency_count
    count = min(count, int(basis.free_count) // _ROWS_PER_LINK_FEATURE)
    if not count or _is_mostly_tied(fitted):
        return np.empty((0, len(values)))
    position = compute_position(fitted)
    return _compute_single_cosines(np.arange(2, count + 2), position)


def _compute_single_cosines(frequencies: Array, position: Array) -> Array:
    """Return the (k, n) cos(pi ``frequencies`` ``position``), in single precision."""
    phases = np.empty((len(frequencies), len(position)), dtype=np.float32)
    np.multiply.outer(np.pi * frequencies, position, out=phases)
    return np.cos(phases, out=phases)


class IndicatorResiduals(Residuals):
    """The least-squares residuals of classes, as in stepwise discriminant analysis.

    They show a difference between the classes in rows that are already classified
    correctly, where ``ClassResiduals`` vanish.
    """

    def __init__(self, indicators: Array, basis: Basis):
        errors = basis.compute_residuals(basis.standardize_features(indicators[:-1]))
        whitener = compute_whitener(
            errors @ errors.T, min_variance=_MIN_RESIDUAL_VARIANCE
        )
        self.values = np.sqrt(basis.free_count) * whitener.T @ errors
        self.basis, self.mean_count, count = basis, 0, len(self.values)
        self.contrasts = [Contrast(slice(0, count), 1.0)] * (count > 0)
