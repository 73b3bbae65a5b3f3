"""Tests of independence, and of conditional independence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from .._base import BaseMI, check_estimator, choose_target, fit_clone
from .._conditional.estimate import estimate_conditional_mi
from .._conditional.model import fit_conditional_model
from .._conditional.pvalue import compute_conditional_pvalue
from .._data.sample import InputPolicy, Sample, prepare_sample
from .._edge.estimator import EDGE
from .._stats.seeds import make_rng
from .._typing import (
    ColumnSelection,
    DuplicatePolicy,
    MissingPolicy,
    RandomSeed,
    UserInput,
)
from .._validation import POSITIVE_INTEGER, StrOptions, validate_keywords
from .conditional import estimate_linear_mi
from .permutation import PermutationTest


@dataclass(frozen=True)
class IndependenceResult:
    """The mutual information in nats, and its p-value. Unpacks as a pair."""

    statistic: float
    pvalue: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.statistic, self.pvalue))


@validate_keywords(
    n_permutations=[POSITIVE_INTEGER],
    method=[StrOptions({"auto", "shuffle", "block", "circular"})],
    estimator=[BaseMI, None],
)
def independence_test(
    x: UserInput,
    y: UserInput,
    *,
    z: UserInput = None,
    groups: UserInput = None,
    n_permutations: int = 999,
    method: str = "auto",
    block_size: int | None = None,
    estimator: BaseMI | None = None,
    discrete_features: ColumnSelection = "auto",
    missing: MissingPolicy = "category",
    duplicates: DuplicatePolicy = "auto",
    random_state: RandomSeed = None,
    n_jobs: int | None = None,
) -> IndependenceResult:
    """Test whether ``x`` and ``y`` are independent, or independent given ``z``.

    Without ``z``, permutations of ``y`` are ranked by their most significant MI over
    several resolutions, which finds weak and fine dependence alike. For the test given
    ``z``, see :doc:`/conditional`.

    Parameters
    ----------
    x, y : array, series or data frame
        As in :func:`mutual_info`.
    z : array, series or data frame, optional
        The condition, as in :func:`conditional_mutual_info`.
    groups : array-like of shape (n_samples,), optional
        Labels of rows that share a subject or recording; see :doc:`/time-series`.
    n_permutations : int, default=999
        The least possible p-value is ``1 / (n_permutations + 1)``.
    method : {"auto", "shuffle", "block", "circular"}, default="auto"
        "auto" allows for autocorrelation if there is any, and "shuffle" ignores it.
        "block" shuffles runs of rows, and "circular" rotates ``y`` by a random lag.
    block_size : int, optional
        The rows in a run, which should exceed the correlation time. Giving it selects
        "block". By default runs have sqrt(n) rows, and the p-value is at least that of
        "auto".
    estimator : estimator, optional
        Refit this on every permutation, and rank them by its estimate. Much slower.
    discrete_features, missing, duplicates
        As in :class:`EDGE`.
    random_state : int, RandomState or Generator, optional
        Seeds the permutations.
    n_jobs : int, optional
        How many groups of permutations to score at once.

    Returns
    -------
    result
        With ``statistic``, the estimate of (conditional) MI in nats, and ``pvalue``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_mi import independence_test
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 300))
    >>> independence_test(x, x**2 + noise, random_state=0).pvalue
    0.001
    """
    model = EDGE() if estimator is None else check_estimator(estimator)
    policy = InputPolicy(discrete_features, missing, duplicates, block_size=block_size)
    policy = policy.fill_defaults(model._get_input_policy())
    if method == "circular" and block_size is not None:
        raise ValueError("block_size applies to method='block', not 'circular'.")
    if method == "shuffle" and block_size is None:
        policy = replace(policy, block_size=1)
    for name, value in ("z", z), ("groups", groups):
        if value is not None and method in ("block", "circular"):
            raise ValueError(f"method={method!r} does not take {name}; use 'auto'.")
    if z is not None and estimator is not None:
        raise ValueError(
            "Pass z or estimator, not both: a conditional test has its own."
        )
    sample = prepare_sample(x, choose_target(model, y), policy, z=z, groups=groups)
    rng = make_rng(random_state)
    if z is not None:
        sample = replace(sample, keeps_state=False)
        fitted = fit_conditional_model(sample)
        estimate = estimate_linear_mi(sample) or estimate_conditional_mi(sample, fitted)
        pvalue = compute_conditional_pvalue(sample, n_permutations, rng, fitted)
        return IndependenceResult(max(0.0, float(estimate.value)), pvalue)
    if block_size is not None:
        check_scalar(block_size, "block_size", Integral, max_val=sample.n_rows // 2)
    statistic = fit_clone(model, sample)._warn_if_saturated().mi_
    test = PermutationTest(n_permutations, rng, estimator, n_jobs)
    if method == "circular":
        pvalue = test.permute_blocks(sample, None)
    elif groups is None and block_size is not None:
        pvalue = test.permute_blocks(sample, block_size)
    elif method == "block":
        pvalue = test.permute_default_blocks(sample)
    else:
        pvalue = test.permute_rows(sample)
    return IndependenceResult(statistic, pvalue)


def compute_independence_pvalue(
    sample: Sample, n_permutations: int, rng: np.random.Generator
) -> float:
    """Return the p-value of the default test, which is conditional on ``sample.z``."""
    if sample.z is None:
        return PermutationTest(n_permutations, rng).permute_rows(sample)
    return compute_conditional_pvalue(sample, n_permutations, rng)
