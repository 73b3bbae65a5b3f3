"""What the greedy searches share: covariates, duplicates and the result."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from .._data.duplicate_columns import find_duplicate_columns
from .._typing import Array
from ._problem import SearchProblem
from ._selection import Selection


class GreedySearch(ABC):
    """A ``Search`` that starts from the covariates and never removes a column.

    The arrays have an item for each column. A candidate is neither selected nor a
    duplicate of a selected column. ``originals`` holds the selected column that a
    column duplicates, and ``explainers`` the one that explains its MI, or else -1.
    ``is_related`` marks the columns that are known to be related to the target. A
    subclass may extend ``gains`` and ``pvalues`` with items for groups of columns.
    """

    def __init__(self, problem: SearchProblem) -> None:
        column_count = len(problem.scores)
        self.problem = problem
        self.max_count = problem.requested_count or column_count
        self.order: list[int] = []
        self.gains = problem.scores.copy()
        self.pvalues: Array = np.full(column_count, np.nan)
        if problem.pvalues is not None:
            self.pvalues[:] = problem.pvalues
        self.is_related = problem.is_informative | (self.pvalues < problem.level)
        self.originals, self.explainers = np.full((2, column_count), -1)
        self.is_candidate = np.ones(column_count, dtype=bool)
        for column in problem.covariates:
            self._select_column(column)

    @abstractmethod
    def _select_candidates(self) -> Iterator[int]:
        """Select at most ``max_count`` columns, and yield the count after each step."""

    def generate_steps(self) -> Iterator[int]:
        """Select candidates, and then duplicates if ``requested_count`` needs them."""
        if len(self.order) < self.max_count:
            yield from self._select_candidates()
        if self.problem.requested_count is None:
            return
        duplicates = np.setdiff1d(np.flatnonzero(self.originals >= 0), self.order)
        ranking = np.argsort(-self.problem.scores[duplicates], kind="stable")
        for column in duplicates[ranking[: self.max_count - len(self.order)]].tolist():
            self.order.append(column)
            yield len(self.order)

    def get_selection(self) -> Selection:
        """Return the result so far. A duplicate has a gain of 0 and a p-value of 1."""
        problem, is_duplicate = self.problem, self.originals >= 0
        explainers = np.where(is_duplicate, self.originals, self.explainers)
        is_dropped = np.where(
            is_duplicate, self.is_related[self.originals], self.is_related
        )
        is_dropped[self.order] = False
        is_explained_by_covariates = np.zeros_like(is_dropped)
        if problem.covariates and problem.pvalues is not None:
            is_explained_by_covariates = problem.pvalues >= problem.level
        redundant_with: list[tuple[int, ...]] = [()] * len(explainers)
        for j in np.flatnonzero(is_dropped).tolist():
            if is_explained_by_covariates[j] and not is_duplicate[j]:
                redundant_with[j] = tuple(problem.covariates)
            elif explainers[j] >= 0:
                redundant_with[j] = (int(explainers[j]),)
        gains = np.where(is_duplicate, 0, self.gains[: len(explainers)])
        pvalues = np.where(is_duplicate, 1, self.pvalues[: len(explainers)])
        return Selection(list(self.order), gains, pvalues, redundant_with)

    def _select_column(self, column: int) -> None:
        """Append ``column``, and remove it and its duplicates from the candidates."""
        self.order.append(column)
        self.is_candidate[column] = False
        duplicates = find_duplicate_columns(
            self.problem.sample.x, column, np.flatnonzero(self.is_candidate)
        )
        self.originals[duplicates], self.is_candidate[duplicates] = column, False
