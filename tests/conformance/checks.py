"""The checks. Each takes an entry point and a case, and returns an Outcome."""

import zlib
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import stats

from .columns import (
    DISCRETE_KINDS,
    ENCODERS,
    KINDS,
    TARGET_KINDS,
    compute_exact_mi,
    draw_latents,
    encode_latents,
    expand_kind,
    label_rows,
    make_frame,
)

NULL_LIMIT = 0.05  # nats, on independent data
CORRELATION = 0.8
ROW_COUNTS = (500, 4000)


class Case(NamedTuple):
    """The widths count latents: a one-hot latent makes four columns."""

    x_kind: str
    y_kind: str
    x_width: int
    y_width: int
    row_count: int
    seed: int = 0

    def make_rng(self):
        return np.random.default_rng(zlib.crc32(repr(self).encode()))


class Outcome(NamedTuple):
    """``value`` is expected in [low, high]. ``covered`` is None with no interval."""

    value: float
    low: float
    high: float
    covered: bool | None = None

    @property
    def passed(self):
        return self.low <= self.value <= self.high


def draw_independent(case):
    rng = case.make_rng()
    return (
        encode_latents(kind, rng.normal(size=(width, case.row_count)))
        for kind, width in ((case.x_kind, case.x_width), (case.y_kind, case.y_width))
    )


def draw_dependent(case):
    """Return X, Y and their MI. The first min(x_width, y_width) latents are paired."""
    width = max(case.x_width, case.y_width)
    x, y = draw_latents(case.make_rng(), width, case.row_count, CORRELATION)
    encoders = (
        expand_kind(case.x_kind, case.x_width),
        expand_kind(case.y_kind, case.y_width),
    )
    truth = sum(
        compute_exact_mi(*pair, CORRELATION) for pair in zip(*encoders, strict=False)
    )
    X = encode_latents(case.x_kind, x[: case.x_width])
    return X, encode_latents(case.y_kind, y[: case.y_width]), truth


def get_stderr(result, case):
    """For a function: a Gaussian pair's log density ratio has a variance under 1."""
    if result.stderr is not None:
        return result.stderr
    return np.sqrt(min(case.x_width, case.y_width) / case.row_count)


def is_covered(result, truth):
    return result.interval and result.interval[0] <= truth <= result.interval[1]


def check_independence(entry, case):
    """Independent data gives about 0."""
    return Outcome(entry.estimate_mi(*draw_independent(case)).value, 0, NULL_LIMIT)


def check_redundancy(entry, case):
    """Re-encodings, mixtures and a constant add no information to the latents."""
    rng, width = case.make_rng(), min(case.x_width, case.y_width)
    variables = []
    for latents, kind in zip(
        draw_latents(rng, width, case.row_count, CORRELATION), case[:2], strict=True
    ):
        derived = [
            *latents,
            *np.sqrt(1 / width) * rng.choice([-1, 1], (2, width)) @ latents,
        ]
        derived.append(stats.norm.ppf(stats.chi2.cdf(latents[0] ** 2, 1)))
        pairs = zip(expand_kind(kind, len(derived)), derived, strict=True)
        blocks = [ENCODERS[name](latent) for name, latent in pairs]
        variables.append(make_frame([*latents, *blocks, np.ones(case.row_count)]))
    result = entry.estimate_mi(*variables)
    truth = -width * np.log1p(-(CORRELATION**2)) / 2
    return Outcome(result.value, 0, 1.1 * truth + 2 * get_stderr(result, case))


def check_exact_mi(entry, case):
    """The estimate is near the exact MI, and at most a discrete variable's entropy."""
    X, Y, truth = draw_dependent(case)
    result = entry.estimate_mi(X, Y)
    margin = 0.1 * truth + 3 * get_stderr(result, case)
    high = truth + margin
    for variable, kind in ((X, case.x_kind), (Y, case.y_kind)):
        counts = np.bincount(label_rows(variable))
        if kind in DISCRETE_KINDS and counts.min() > 1 and not entry.is_sum:
            high = min(high, stats.entropy(counts) + 1e-9)
    if not (entry.is_joint and entry.is_consistent):
        return Outcome(result.value, 0, high)
    return Outcome(result.value, truth - margin, high, is_covered(result, truth))


def check_repeated_rows(entry, case):
    """Three duplicates of each independent row create no dependence."""
    index = np.tile(np.arange(case.row_count), 3)
    X, Y = (
        variable.iloc[index].reset_index(drop=True)
        for variable in draw_independent(case)
    )
    return Outcome(entry.estimate_mi(X, Y).value, 0, NULL_LIMIT)


def check_scaled_weights(entry, case):
    """Integer weights give the same estimate, about 0, after they are rescaled."""
    X, Y = draw_independent(case)
    amounts = np.random.default_rng(case.seed).integers(1000, 3000, case.row_count)
    first, second = (
        entry.estimate_mi(X, Y, sample_weight=amounts * scale).value
        for scale in (1, 1e-4)
    )
    return Outcome(first, second - 1e-6, min(second + 1e-6, NULL_LIMIT))


def check_target_weights(entry, case):
    """Weights that depend only on Y create no dependence."""
    X, Y = draw_independent(case)
    column = Y.iloc[:, 0]
    is_upweighted = column >= column.sort_values().iloc[int(0.9 * len(column))]
    weights = np.where(is_upweighted, 1 / is_upweighted.mean(), 1.1)
    return Outcome(entry.estimate_mi(X, Y, sample_weight=weights).value, 0, NULL_LIMIT)


WIDTHS = ((1, 1), (4, 1), (1, 3), (3, 3))
CHECKS = {
    check_independence: WIDTHS,
    check_redundancy: ((1, 1), (3, 3)),
    check_exact_mi: ((1, 1), (3, 1), (2, 2)),
    check_repeated_rows: WIDTHS,
    check_scaled_weights: WIDTHS,
    check_target_weights: WIDTHS,
}


def list_cases(entry, check, limit=None, seed=0, row_counts=ROW_COUNTS):
    """Return the cases of a check that apply to an entry point, or a random subset."""
    if (
        check in (check_scaled_weights, check_target_weights)
        and not entry.takes_weights
    ):
        return []
    if check is check_redundancy and entry.is_sum:
        return []
    cases = [
        Case(x_kind, y_kind, *widths, row_count, seed)
        for x_kind, y_kind, widths, row_count in product(
            KINDS, TARGET_KINDS, CHECKS[check], row_counts
        )
    ]
    order = np.random.default_rng([seed, len(check.__name__)]).permutation(len(cases))
    return [cases[index] for index in order[:limit]]
