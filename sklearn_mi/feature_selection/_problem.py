"""The input of a search: a pool of columns, with their scores and p-values."""

from dataclasses import dataclass, replace

import numpy as np

from .._blanket.covariates import score_given_covariates
from .._data.column_pool import choose_column_pool, find_informative_columns
from .._data.sample import Sample
from .._typing import Array
from .._univariate import compute_column_pvalues, compute_score_stderr


@dataclass(frozen=True)
class SearchProblem:
    """The columns to search. Each array has an item for each column of ``sample``.

    ``scores`` and ``pvalues`` are conditional on all the ``covariates``. ``pvalues`` is
    None if the search does not depend on them. ``is_informative`` marks the columns
    whose own MI is clearly above 0. ``requested_count`` includes the covariates, and is
    None for "auto". ``alpha`` is the family-wise level over ``test_count`` columns.
    """

    sample: Sample
    scores: Array
    pvalues: Array | None
    is_informative: Array
    design_effects: Array
    covariates: list[int]
    requested_count: int | None
    alpha: float
    test_count: int
    n_jobs: int | None

    @property
    def level(self) -> float:
        """The significance level for one column, by Bonferroni's correction."""
        return self.alpha / self.test_count


def create_problem(
    sample: Sample,
    scores: Array,
    effective_row_counts: Array,
    *,
    covariates: list[int],
    requested_count: int | None,
    max_pool_size: int,
    alpha: float,
    n_jobs: int | None,
    runs_tests: bool,
) -> tuple[SearchProblem, Array]:
    """Return the problem, and the indices of its columns in ``sample``.

    ``scores`` holds the marginal MI of each column of ``sample``. Without
    ``runs_tests`` they stay marginal, and there are no p-values.
    """
    column_count = sample.x.n_columns
    pvalues: Array | None = None
    stderr = compute_score_stderr(scores, effective_row_counts)
    is_informative = find_informative_columns(scores, stderr)
    if covariates and runs_tests:
        # Before max_pool_size applies, or proxies of a covariate could fill the pool.
        pool = choose_column_pool(
            sample.x, scores, stderr, covariates, requested_count, column_count
        )
        conditional = score_given_covariates(
            select_pool(sample, pool), list(map(pool.tolist().index, covariates))
        )
        scores, pvalues = np.zeros(column_count), np.ones(column_count)
        scores[pool], pvalues[pool] = conditional
        stderr = compute_score_stderr(scores, effective_row_counts)
    pool = choose_column_pool(
        sample.x, scores, stderr, covariates, requested_count, max_pool_size
    )
    sample = select_pool(sample, pool)
    if pvalues is not None:
        pvalues = pvalues[pool]
    elif runs_tests and requested_count is None:
        pvalues = compute_column_pvalues(sample, n_jobs=n_jobs)
    problem = SearchProblem(
        sample=sample,
        scores=scores[pool],
        pvalues=pvalues,
        is_informative=is_informative[pool],
        design_effects=sample.count_effective_rows() / effective_row_counts[pool],
        covariates=list(map(pool.tolist().index, covariates)),
        requested_count=requested_count,
        alpha=alpha,
        test_count=column_count,
        n_jobs=n_jobs,
    )
    return problem, pool


def select_pool(sample: Sample, pool: Array) -> Sample:
    """Return the columns at the ascending indices ``pool``, without a needless copy."""
    if len(pool) == sample.x.n_columns:
        return sample
    return replace(sample, x=sample.x.select_columns(pool))
