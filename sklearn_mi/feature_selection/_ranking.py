"""Selection by each column's own score."""

from collections.abc import Iterator
from typing import override

import numpy as np

from ._greedy import GreedySearch


class RankingSearch(GreedySearch):
    """Selects by descending score; without a count, only the significant columns."""

    @override
    def _select_candidates(self) -> Iterator[int]:
        if self.problem.requested_count is None:
            self.is_candidate &= self.pvalues < self.problem.level
        for column in np.argsort(-self.problem.scores, kind="stable").tolist():
            if len(self.order) == self.max_count:
                return
            if self.is_candidate[column]:
                self._select_column(column)
                yield len(self.order)
