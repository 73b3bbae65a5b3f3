"""Entropy: estimates, and the bound that it puts on the MI of a discrete variable."""

import math
from dataclasses import astuple

import numpy as np
from scipy.integrate import quad
from scipy.special import digamma, entr

from .._state import fitted_state
from .._typing import Array
from .config import CONFIG
from .hashing import hash_rows
from .levels import Levels


@fitted_state
class EntropyBound:
    """A variable's entropy in nats. The defaults stand for a continuous variable.

    ``plug_in`` is the entropy of the sample, and lies about ``bias`` below that of the
    distribution. ``maximum`` is the log of the number of levels, if all were observed.
    """

    plug_in: float = np.inf
    bias: float = 0.0
    stderr: float = 0.0
    maximum: float = np.inf

    def compute_upper_limit(self, z_score: float) -> float:
        """Return the upper confidence limit of the distribution's entropy."""
        return min(self.maximum, self.plug_in + self.bias + z_score * self.stderr)


def compute_entropy(totals: Array) -> float:
    """Return the plug-in entropy of the total weights of some levels."""
    return float(entr(totals / totals.sum()).sum())


def compute_resolved_entropy(codes: Array, weight: Array | None) -> float:
    """Return about the most MI that the (n,) ``codes`` of some levels can show.

    It is the plug-in entropy with digamma(k + 1) in place of each ln k, as in a
    corrected MI: nearly the same for frequent levels, and ln n - 0.42 without ties.
    """
    totals = np.bincount(codes, weight)
    is_count_table = weight is not None and weight.dtype.kind == "i"
    counts = totals if is_count_table else np.bincount(codes)
    losses, total_loss = (digamma(k + 1) - np.log(k) for k in (counts, counts.sum()))
    return compute_entropy(totals) - float(totals @ losses / totals.sum() - total_loss)


def is_sample_complete(counts: Array) -> bool:
    """Return whether the unseen levels have little probability (Good and Turing)."""
    singleton_count = np.count_nonzero(counts == 1)
    return bool(singleton_count <= CONFIG.max_unseen_fraction * counts.sum())


def bound_entropy(
    values: Array,
    is_nominal: bool,
    weight: Array | None = None,
    levels: Levels | None = None,
) -> EntropyBound:
    """Bound the entropy of the whole rows of ``values``, if they are discrete.

    The bias is twice Miller and Madow's, which covers its second-order term. The
    levels not yet observed hold about as much probability as those observed once (Good
    and Turing), and each adds up to ln n nats for a unit of it. Several columns can
    hold far more than ln n, so if many rows are unique their entropies are summed.
    ``levels`` are those of a single column, if the caller has them.
    """
    may_be_continuous = not is_nominal and weight is None
    if levels is None:
        # Rows that repeat in the whole sample also repeat in 30 sqrt(n) of them.
        step = int(len(values) ** 0.5 / 30)
        is_screened = may_be_continuous and step > 1
        if is_screened and _find_row_levels(values[::step]).is_untied:
            return EntropyBound()
        levels = _find_row_levels(values)
    if may_be_continuous and levels.is_untied:
        return EntropyBound()
    counts = levels.counts
    totals = counts if weight is None else np.bincount(levels.codes, weight)
    if weight is not None and weight.dtype.kind == "i":  # a table of counts
        counts = totals.astype(np.intp)
    singleton_count = np.count_nonzero(counts == 1)
    if singleton_count and not is_sample_complete(counts):
        if not is_nominal:
            return EntropyBound()
        if values.shape[1] > 1:
            bounds = (
                bound_entropy(column[:, None], True, weight) for column in values.T
            )
            return EntropyBound(*np.sum([astuple(b) for b in bounds], axis=0).tolist())
    row_count = int(counts.sum())
    fractions = totals / totals.sum()
    terms = entr(fractions)
    plug_in = float(terms.sum())
    deviations = terms - plug_in * fractions
    stderr = math.sqrt(deviations @ (deviations / counts))
    bias = (len(totals) - 1 + singleton_count * math.log(row_count)) / row_count
    maximum = np.inf if singleton_count else math.log(len(totals))
    return EntropyBound(plug_in, float(bias), stderr, maximum)


def _find_row_levels(values: Array) -> Levels:
    return Levels(values[:, 0] if values.shape[1] == 1 else hash_rows(values))


def estimate_discrete_entropy(totals: Array, counts: Array) -> float:
    """Return the entropy of a distribution, with the levels that were not observed.

    This is the estimator of Chao, Wang and Jost (2013). Each level has a total weight
    in ``totals``, from an effective number of observations in ``counts``.
    """
    fractions = totals / totals.sum()
    row_count = 1 / np.sum(fractions**2 / counts)  # Kish's effective size
    bias = fractions @ _compute_log_bias(counts) - _compute_log_bias(row_count)
    value = compute_entropy(totals) + float(bias)
    is_singleton = np.rint(counts) == 1
    singleton_count = np.count_nonzero(is_singleton)
    if singleton_count < 2:  # no evidence of unobserved levels
        return min(value, float(np.log(len(totals))))
    # The mean probability of a singleton is 1 / (1 + odds) (Good and Turing).
    doubleton_count = np.count_nonzero(np.rint(counts) == 2)
    odds = (row_count - 1) / 2 * (singleton_count - (doubleton_count == 0))
    odds /= max(doubleton_count, 1)
    # The sum over j >= 1 of q**j / (n - 1 + j), q = odds / (1 + odds), as an integral.
    tail, _ = quad(
        lambda t: np.exp(-t) * odds / (1 - odds * np.expm1(-t / row_count)), 0, np.inf
    )
    return value + float(fractions[is_singleton].sum() * tail / row_count)


def estimate_spacing_entropy(levels: Array, totals: Array, counts: Array) -> float:
    """Return the differential entropy of two or more ascending ``levels``.

    ``totals`` and ``counts`` are as in ``estimate_discrete_entropy``. The density is
    constant between knots about n**(1/4) rows apart, with the digamma correction for
    such spacings (Beirlant et al., 1997). A knot lies at the middle of its level's
    probability, so rounded values estimate the density before rounding.
    """
    quantiles = (totals.cumsum() - totals / 2) / totals.sum()
    ranks = counts.cumsum() - counts / 2
    spacing = round(len(levels) ** 0.25)
    positions = np.linspace(0, len(levels) - 1, len(levels) // spacing + 1)
    knots = np.unique(positions.round().astype(np.intp))
    widths, fractions, sizes = (np.diff(a[knots]) for a in (levels, quantiles, ranks))
    terms = np.log(widths / fractions) + _compute_log_bias(sizes)
    return float(np.average(terms, weights=fractions))


def _compute_log_bias(counts: Array | float) -> Array:
    """Return ln(k) - E ln(G), where G has a gamma distribution with shape k."""
    return np.asarray(np.log(counts) - digamma(counts))
