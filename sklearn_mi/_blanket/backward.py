"""The backward phase: test each column of a model given all the others."""

from dataclasses import replace

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from .._conditional.design import make_indicators
from .._typing import Array
from .config import CONFIG
from .forward import ForwardPhase
from .model import Model, TermResult
from .significance import evaluate_column

_MAX_TREE_ROWS = 20_000
_MIN_SPLIT_CHI_SQUARE = 25


class BackwardPhase:
    """Removes the weakest columns that a forward phase has added.

    A column must reach the level at which it entered, or the current one. ``results``
    holds each column's last test. With ``is_linear``, it may pass by either residuals
    of a class target.
    """

    def __init__(self, forward: ForwardPhase, is_linear: bool):
        self._forward, self._is_linear = forward, is_linear
        self._min_level, self.model = (
            forward.level,
            replace(forward.model, is_linear=False),
        )
        self.results = {column: forward.entries[column] for column in forward.levels}
        self._isolated: set[int] = set()
        if len(self.results) > CONFIG.min_large_count:
            isolated = self.results.keys() & self.model.find_isolated_columns()
            self._isolated = {j for j in isolated if self._compute_margin(j) > 0}
        self._current: set[int] = set()  # tested since the last removal
        self._update_results([j for j in self.results if j not in self._isolated])

    def update_forward_phase(self) -> None:
        """Hand the pruned model back."""
        if self.model.terms != (model := self._forward.model).terms:
            self._forward.proposals.set_model(model.refit_terms(self.model.terms))

    def prune_columns(self) -> None:
        """Remove every column that is not significant, the weakest first."""
        while self.results:
            column = min(reversed(self.results), key=self._compute_margin)
            is_weak = self._compute_margin(column) <= 0
            if is_weak and column in self._current:
                self._remove_column(column)
            elif is_weak:
                self._update_results([column])
            elif stale := self._list_stale_columns():
                self._update_results(stale)
            else:
                return

    def limit_columns(self, max_count: float) -> None:
        """Remove the columns without which the model predicts best, down to a count."""

        def measure_information(column: int) -> float:
            parts = self.model.remove_column(column).residuals
            return round(sum(part.information for part in parts), 6)

        while len(self.results) > max_count:
            self._remove_column(max(reversed(self.results), key=measure_information))

    def prune_functions(self, columns: list[int]) -> None:
        """Remove those of ``columns`` whose gain is a function of the other columns.

        Smooth features miss a step, such as that of a threshold or a rounded copy. So
        each column is tested again beside the leaves of a tree that predicts it.
        """
        for column in sorted(set(columns) - self._isolated, key=self._compute_margin):
            if len(leaves := _fit_leaves(self.model, column)):
                self.results[column] = self._retest_column(column, leaves)
                if self._compute_margin(column) <= 0:
                    self._remove_column(column)

    def trim_columns(self) -> None:
        """Remove the columns that hold a negligible part of the information."""
        max_gain, budget = self._forward.information * np.array(
            CONFIG.negligible_fractions
        )
        for column in sorted(self.results, key=lambda j: self.results[j].gain):
            is_small = self.results[column].gain < min(max_gain, budget)
            if not is_small or len(self.results) <= CONFIG.min_trimmed_count:
                return
            gain = self._retest_column(column, max_evidence=np.inf).gain
            if gain < min(max_gain, budget):
                budget -= gain
                self._remove_column(column)

    def _list_stale_columns(self) -> list[int]:
        """Return the columns that the removals since their test may have made weak.

        A large selection gets one pass, since each would cost as much as the search.
        """
        if len(self.results) > CONFIG.min_large_count:
            return []
        untested = self.results.keys() - self._current - self._isolated
        return [j for j in untested if self._compute_margin(j) < CONFIG.stable_margin]

    def _compute_margin(self, column: int) -> float:
        level = max(self._forward.levels[column], self._min_level)
        return float(round(self.results[column].evidence + np.log(level), 3))

    def _update_results(self, columns: list[int]) -> None:
        self.results |= {column: self._retest_column(column) for column in columns}
        self._current.update(columns)

    def _remove_column(self, column: int) -> None:
        del self._forward.levels[column]
        self._forward.entries[column] = self.results.pop(column)
        self.model, self._current = self.model.discard_column(column), set()

    def _retest_column(
        self,
        column: int,
        nuisance: Array | None = None,
        max_evidence: float = CONFIG.decisive_evidence,
    ) -> TermResult:
        reduced, terms = self.model.remove_column(column), self.model.terms
        if nuisance is not None:
            reduced = reduced.add_nuisance(nuisance)
        return evaluate_column(reduced, column, terms, max_evidence, self._is_linear)


def _fit_leaves(model: Model, column: int) -> Array:
    """Return the (k, n) leaves of a tree that predicts a column from related ones."""
    columns, rows = model.data.columns, model.data.rows
    others = np.array([j for j in model.columns if j != column], dtype=np.intp)
    similarity = np.sum(
        (columns.coarse[others] @ columns.coarse[column].T) ** 2, (1, 2)
    )
    leaf_count = min(CONFIG.leaf_count, int(rows.total) // CONFIG.rows_per_leaf)
    if leaf_count < 2 or similarity.max(initial=0) < CONFIG.min_tree_similarity:
        return np.empty((0, len(rows.weight)))
    inputs = others[np.argsort(-similarity, kind="stable")[: CONFIG.tree_input_count]]
    scores = (columns.coarse[inputs, 0] / rows.root * np.sqrt(rows.total)).round(4)
    X = np.where(columns.is_nominal[inputs, None], columns.codes[inputs], scores).T
    target = columns.build_parent((column,)).T
    used = slice(None, None, -(-len(X) // _MAX_TREE_ROWS))
    tree = DecisionTreeRegressor(
        max_leaf_nodes=leaf_count,
        min_impurity_decrease=_MIN_SPLIT_CHI_SQUARE / target[used].size,
        random_state=0,
    ).fit(X[used], target[used], rows.weight[used])
    return make_indicators(tree.apply(X), leaf_count)
