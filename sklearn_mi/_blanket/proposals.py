"""The screened evidence of all terms, and exact tests of the most promising ones."""

import numpy as np

from .._typing import Array
from .config import CONFIG
from .features import Term
from .model import Model, TermResult
from .screen import Screen
from .significance import MAX_RESOLUTION, evaluate_term

_COARSE, _FINE, _PRODUCT = range(3)


class Proposals:
    """The (3, columns) approximate ``evidence`` for coarse, fine and product terms.

    The coarse screen follows every change of the model. The others cost more, and keep
    their values until a rescreen or a test replaces them. ``is_current`` says whether
    they are those of ``model``. A model of more than ``max_count`` columns must be
    pruned before another enters, so only its own columns are screened.
    """

    def __init__(self, model: Model, interactions: bool, max_count: float = np.inf):
        self._interactions, count = interactions, len(model.data.columns)
        self._max_count = max_count
        self._full_screen = Screen(model, np.arange(count))
        self._coarse: Array = np.full(count, -np.inf)
        self.evidence: Array = np.full((3, count), -np.inf)
        self._parents: list[tuple[int, ...]] = []
        self._parent_indices: Array = np.zeros(count, dtype=np.intp)
        self._rescreen_count = 0.0
        # The coarse screen's evidence and the test's, when each column was last tested.
        self._last_tested: Array = np.ones((2, count))
        self.set_model(model)

    def set_model(self, model: Model, is_extension: bool = False) -> None:
        """Screen for a new model. ``is_extension``: it only has further terms."""
        self.model, self.is_current = model, False
        self._results: dict[tuple[int, int], TermResult] = {}
        if len(model.columns) > self._max_count:
            self._screen = Screen(model, np.sort(model.columns))
        else:
            self._screen = self._full_screen
            self._screen.set_model(model, is_extension)
        self._coarse[self._screen.columns] = self._screen.coarse_evidence
        if not is_extension:
            self._last_tested[:] = 1
        # A rare value or a dependent row misleads the screen in the same way again.
        screened, tested = self._last_tested
        self.evidence[_COARSE] = np.maximum(
            self._coarse - (screened - tested),
            self._coarse.clip(min=0) * tested / screened,
        ).clip(max=self._coarse)
        if not is_extension or len(model.terms) >= self._rescreen_count:
            self.rescreen_terms()

    def add_terms(self, terms: list[Term]) -> None:
        for term in terms:
            kind = _PRODUCT if term.parent else _FINE if term.is_fine else _COARSE
            self.evidence[kind, term.column] = -np.inf
        self.set_model(self.model.add_terms(terms), is_extension=True)

    def rescreen_terms(self) -> None:
        model, self.is_current = self.model, True
        self._rescreen_count = CONFIG.rescreen_factor * len(model.terms)
        screen, columns = self._screen, self._screen.columns
        self.evidence[_FINE, columns] = screen.fine_evidence
        self.evidence[_PRODUCT] = -np.inf
        self._results = {k: r for k, r in self._results.items() if k[0] != _PRODUCT}
        if self._interactions and model.terms:
            self._parents = screen.list_parents()
            self.evidence[_PRODUCT, columns] = screen.product_evidence.max(axis=1)
            self._parent_indices[columns] = screen.product_evidence.argmax(axis=1)

    def find_best(self, log_levels: Array) -> TermResult | None:
        """Return the term whose evidence most exceeds its column's level, if any does.

        Values are rounded, so that summation order cannot break a tie.
        """
        priorities = (self.evidence + log_levels).round(3).ravel()
        order = np.argsort(-priorities, kind="stable")
        best, best_priority = None, 0.0
        fraction, margin = CONFIG.shortlist_margin
        for count, index in enumerate(order.tolist()):
            is_listed = count < CONFIG.shortlist_size
            limit = (
                fraction * best_priority - margin if is_listed else 2 * best_priority
            )
            if priorities[index] <= limit:
                break
            kind, column = divmod(index, len(log_levels))
            if self._is_superseded(kind, column):
                continue
            result = self._evaluate_proposal(kind, column)
            priority = round(result.evidence + log_levels[column], 3)
            if priority > best_priority:
                best, best_priority = result, priority
        return best

    def evaluate_column(self, column: int) -> TermResult:
        """Test a column's terms, until the screen promises no more evidence."""
        column = int(column)
        while True:
            kind = int(self.evidence[:, column].argmax())
            result = self._evaluate_proposal(kind, column)
            if result.evidence >= self.evidence[:, column].max():
                return result

    def _is_superseded(self, kind: int, column: int) -> bool:
        """Return whether a column's coarse test is decisive, and screens higher.

        The column then enters in any case, and its other terms can follow it.
        """
        coarse = self._results.get((_COARSE, column))
        if kind == _COARSE or not coarse or coarse.evidence < CONFIG.decisive_evidence:
            return False
        return bool(self._coarse[column] > self.evidence[kind, column])

    def _evaluate_proposal(self, kind: int, column: int) -> TermResult:
        if (kind, column) not in self._results:
            term = Term(column, (), MAX_RESOLUTION * (kind == _FINE))
            if kind == _PRODUCT:
                term = Term(column, self._parents[self._parent_indices[column]])
            found = evaluate_term(self.model, term, len(self._parents))
            self._results[kind, column] = found
        result = self._results[kind, column]
        if kind == _COARSE and self._coarse[column] > 1:
            self._last_tested[:, column] = self._coarse[column], max(result.evidence, 0)
        self.evidence[kind, column] = result.evidence
        return result
