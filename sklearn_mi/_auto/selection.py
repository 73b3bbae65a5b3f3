"""Choose among several estimates of one MI, without selecting for noise."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from scipy.special import chdtrc

from .._base import Z_95, Estimate
from .._stats.contrastive import SIGNIFICANCE
from .config import CONFIG


def compute_null_pvalue(estimate: Estimate, row_count: float) -> float:
    """Return the probability of so high an estimate from independent data.

    Near independence, 2 n MI is a centered chi-square (Wilks). The variance of an
    estimate is 2 MI / n more than under the null, which gives the degrees of freedom.
    """
    value = estimate.value
    null_variance = estimate.stderr**2 - 2 * value / row_count
    dof = max(1, 2 * row_count**2 * null_variance)
    return float(chdtrc(dof, max(0, 2 * row_count * value + dof)))


def compute_normal_pvalue(estimate: Estimate) -> float:
    """Return the same for an estimate whose noise is normal, as that of KSG is."""
    z_score = estimate.value / estimate.stderr if estimate.stderr else 0.0
    return math.erfc(z_score / math.sqrt(2)) / 2


def compute_lower_limit(estimate: Estimate) -> float:
    """Return the lower end of the estimate's 95% interval."""
    return estimate.value - Z_95 * estimate.stderr


def select_estimate(
    estimates: Mapping[str, Estimate],
    is_significant: Callable[[str], bool],
    margins: Mapping[str, float] = frozendict(),
) -> tuple[str, Estimate | None]:
    """Return the significant estimate with the highest lower limit, and its name.

    A far more precise estimate replaces it, if it is within its noise. The result's
    error is widened by its distance below the highest significant estimate, and its
    underfitting reaches as far as that of any. If none is significant, return the first
    name in that order, and None. ``is_significant`` is slow, and is called only where
    the result depends on it. ``margins`` are nats to subtract from some lower limits.
    """
    names = sorted(
        estimates, key=lambda n: margins.get(n, 0) - compute_lower_limit(estimates[n])
    )
    if (best := next(filter(is_significant, names), None)) is None:
        return names[0], None
    precise = [n for n in names if _is_as_high(estimates[n], noisy=estimates[best])]
    best = next(filter(is_significant, precise), best)
    chosen = estimates[best]
    distinct = [n for n in names if not _is_as_high(chosen, noisy=estimates[n])]
    higher = [name for name in distinct if estimates[name].value > chosen.value]
    values = [estimates[name].value for name in filter(is_significant, higher)]
    shortfall = max(values, default=chosen.value) - chosen.value
    rising = [name for name in names if estimates[name].underfitting]
    rivals = (estimates[name] for name in filter(is_significant, rising))
    limits = [chosen.value, *(e.value + e.underfitting for e in rivals)]
    # While the estimate rises, a model too uncertain to be selected shows how far.
    if max(limits) > chosen.value + Z_95 * chosen.stderr:
        uncertain = (estimates[name] for name in names if name not in distinct)
        limits += [
            e.value + min(e.value - chosen.value, e.stderr)
            for e in uncertain
            if e.value > e.stderr
        ]
    limit = max(limits)
    stderr = math.hypot(chosen.stderr, shortfall)
    return best, replace(chosen, stderr=stderr, underfitting=limit - chosen.value)


def _is_as_high(estimate: Estimate, *, noisy: Estimate) -> bool:
    """Return whether ``estimate`` is far more precise, and lower only within noise.

    A lower limit is too high once in 40 samples, and with a large error far too high.
    """
    # A saturated estimate had too few rows for its model, so it gets less credit.
    ratio = CONFIG.precision_ratio / (2 if noisy.is_saturated else 1)
    min_stderr = max(CONFIG.min_noisy_stderr, ratio * estimate.stderr)
    is_within_noise = noisy.value - estimate.value < SIGNIFICANCE * noisy.stderr
    return noisy.stderr > min_stderr and is_within_noise


def make_zero_estimate(estimates: Iterable[Estimate]) -> Estimate:
    """Return 0, with a 95% interval that reaches as high as any of ``estimates``."""
    return Estimate(0.0, max(e.stderr + max(0.0, e.value) / Z_95 for e in estimates))


def describe_agreement(estimate: Estimate, chosen: Estimate) -> str:
    is_lower = chosen.value - estimate.value > max(chosen.stderr, estimate.stderr)
    return "lower than" if is_lower else "agrees with"
