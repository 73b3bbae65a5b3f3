"""The forward phase: add the most significant term, again and again."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .._data.duplicate_columns import find_duplicate_columns
from .._typing import Array
from .config import CONFIG
from .features import Term
from .model import Model, TermResult
from .proposals import Proposals


class ForwardPhase:
    """Grows a model, whose first columns are covariates.

    ``levels`` maps each added column to the level at which it entered, and ``entries``
    each that has ever entered to its last test. ``unit_level`` is alpha over the number
    of columns. ``is_available`` marks the columns that have never entered and duplicate
    none that has. ``originals`` maps such duplicates to their column. ``information``
    sums the gains of all the added terms, and ``first_evidence`` is each column's
    before any was added. ``max_count`` is as in ``Proposals``.
    """

    def __init__(
        self,
        model: Model,
        unit_level: float,
        interactions: bool,
        max_count: float = np.inf,
    ):
        self.proposals = Proposals(model, interactions, max_count)
        self.unit_level = unit_level
        self.first_evidence: Array = self.proposals.evidence.max(axis=0)
        self.levels: dict[int, float] = {}
        self.entries: dict[int, TermResult] = {}
        self.originals: dict[int, int] = {}
        self._duplicates: dict[int, Array] = {}
        self.information = 0.0
        self.is_available: Array = np.ones(len(model.data.columns), dtype=bool)
        for column in model.columns:
            self.exclude_column(column)

    @property
    def model(self) -> Model:
        return self.proposals.model

    @property
    def free_width(self) -> int:
        """The number of features that the model may still take."""
        return max(int(self._max_width + 1 - self.model.basis.dense_width), 0)

    @property
    def _max_width(self) -> float:
        basis = self.model.basis
        row_count = basis.free_count + basis.dense_width
        return min(CONFIG.max_width_fraction * row_count, CONFIG.max_width)

    @property
    def level(self) -> float:
        """The next column's level, which controls the false discovery rate.

        To first order, this is Benjamini and Gavrilov's multiple-stage rule (2009).
        """
        return self.unit_level * (1 + len(self.levels))

    @property
    def is_related(self) -> Array:
        """A mask of the columns that were significant before any was added."""
        return np.asarray(self.first_evidence > -np.log(self.level))

    @property
    def is_candidate(self) -> Array:
        """A mask of the columns that the next step may add.

        Beside separated classes, one that only corrects another column adds nothing.
        """
        is_allowed = self.is_related | (not self.model.is_linear)
        return np.asarray(self.is_available & is_allowed)

    def set_linear(self, is_linear: bool) -> None:
        """Choose the residuals of the class targets, as in ``Model``."""
        if is_linear != self.model.is_linear:
            self.proposals.set_model(replace(self.model, is_linear=is_linear))

    def exclude_column(self, column: int) -> None:
        """Make ``column`` and its duplicates unavailable."""
        self.is_available[column] = False
        duplicates = self._find_duplicates(column)
        self.is_available[duplicates] = False
        self.originals |= dict.fromkeys(duplicates.tolist(), column)

    def rank_candidates(self) -> Array:
        """Return the candidates, by descending evidence."""
        best: Array = self.proposals.evidence.max(axis=0)
        order = (-best.round(3)).argsort(kind="stable")
        return np.asarray(order[self.is_candidate[order]])

    def refine_model(self, max_count: int = CONFIG.max_width) -> None:
        """Add up to ``max_count`` significant terms of the model's own columns."""
        for _ in range(max_count):
            if not (result := self.find_term(np.zeros_like(self.is_available), 1)):
                return
            self.add_results([result], self.level)

    def add_columns(self, max_count: float) -> bool:
        """Add terms until one brings a new column, and return whether one did.

        A large model takes up to ``max_count`` unrelated columns in one step.
        """
        while result := self.find_term(self.is_candidate, self.level):
            if self.is_available[result.term.column]:
                self._add_batch(result, self.rank_candidates(), self.level, max_count)
                return True
            self.add_results([result], self.level)
        return bool(self.free_width) and self._add_collective_discovery(max_count)

    def find_term(self, is_candidate: Array, level: float) -> TermResult | None:
        """Return the best significant term of a candidate or of the model's columns."""
        model, proposals = self.model, self.proposals
        if not self.free_width:
            return None
        log_levels = np.where(is_candidate, np.log(level), -np.inf)
        if model.basis.dense_width < CONFIG.refinement_width_fraction * self._max_width:
            own_level = CONFIG.refinement_level / max(len(model.columns), 1)
            min_gain = CONFIG.min_refinement_fraction * self.information
            min_evidence = min_gain * model.data.rows.total
            log_levels[model.columns] = min(np.log(own_level), -min_evidence)
        if (result := proposals.find_best(log_levels)) or proposals.is_current:
            return result
        proposals.rescreen_terms()
        return proposals.find_best(log_levels)

    def add_results(self, results: Iterable[TermResult], level: float) -> None:
        """Add the terms of ``results``, whose new columns enter at ``level``."""
        terms: list[Term] = []
        for result in results:
            if result.term.column not in self.originals:
                terms += self._admit_term(result, level)
                self.information += result.gain
        self.proposals.add_terms(terms)

    def _admit_term(self, result: TermResult, level: float) -> list[Term]:
        """Return a term after the coarse features of the columns that it brings."""
        model, term = self.model, self._choose_finest_copy(result.term)
        spare_width = model.data.rows.total / CONFIG.rows_per_spare_feature
        has_spare = model.basis.dense_width < min(spare_width, CONFIG.max_spare_width)
        terms = []
        for column in sorted(filter(self.is_available.item, term.columns)):
            self.levels[column], self.entries[column] = level, result
            self.exclude_column(column)
            coarse = model.data.columns.get_coarse_term(column)
            terms.append(coarse if has_spare else Term(column, width=1))
        if terms and term.is_coarse:
            return [max(terms[0], min(term, coarse))]
        return [*terms, term]

    def _choose_finest_copy(self, term: Term) -> Term:
        """Replace a new, rounded column by its duplicate with the most values."""
        if term.parent or not self.is_available[term.column]:
            return term
        columns = self.model.data.columns
        copies = np.append(term.column, self._find_duplicates(term.column))
        finest = int(copies[columns.n_unique[copies].argmax()])
        return term if finest == term.column else columns.get_coarse_term(finest)

    def _find_duplicates(self, column: int) -> Array:
        """Return the available duplicates of ``column``, other than itself."""
        if column not in self._duplicates:  # no column becomes available again
            table = self.model.data.columns.table
            self._duplicates[column] = find_duplicate_columns(
                table, column, np.flatnonzero(self.is_available), allows_noise=False
            )
        duplicates = self._duplicates[column]
        return np.asarray(duplicates[self.is_available[duplicates]])

    def _add_collective_discovery(self, max_count: float) -> bool:
        """Add the best column if many are nearly significant (Simes's test)."""
        order = self.rank_candidates()
        levels = self.level + self.unit_level * np.arange(len(order))
        count = _count_discoveries(self.proposals.evidence.max(axis=0)[order], levels)
        results = sorted(
            map(self.proposals.evaluate_column, order[:count]), reverse=True
        )
        count = _count_discoveries(np.array([r.evidence for r in results]), levels)
        if count:
            others = np.array([r.term.column for r in results[1:]], dtype=np.intp)
            self._add_batch(results[0], others, levels[count - 1], max_count)
        return count > 0

    def _add_batch(
        self, best: TermResult, others: Array, level: float, max_count: float
    ) -> None:
        """Add ``best``, and some of the leading columns ``others`` to a large model.

        Those must be hardly correlated with each other, and significant in the screen
        and in the exact test.
        """
        batch, features = [best], self.model.data.columns.coarse[:, 0]
        size = min(len(self.levels) * CONFIG.batch_fraction, max_count, self.free_width)
        if len(self.levels) >= CONFIG.min_large_count:
            others = others[: int(2 * size)]
            screened = self.proposals.evidence[:, others].max(axis=0)
            for column in others[screened > -np.log(level)]:
                chosen = [entry.term.column for entry in batch]
                correlations = np.abs(features[chosen] @ features[column])
                is_unrelated = correlations.max() < CONFIG.max_batch_correlation
                if is_unrelated and len(batch) + 1 <= size:
                    result = self.proposals.evaluate_column(column)
                    if result.evidence > -np.log(level):
                        batch.append(result)
        self.add_results(batch, level)


def _count_discoveries(evidence: Array, levels: Array) -> int:
    """Apply Benjamini and Hochberg's step-up rule to descending ``evidence``."""
    is_significant = evidence > -np.log(levels[: len(evidence)].clip(max=0.5))
    return int(np.max(np.flatnonzero(is_significant) + 1, initial=0))
