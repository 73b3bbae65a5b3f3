"""Forward selection and backward pruning, which estimate the Markov blanket."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._blanket import joint_steps
from .._blanket.backward import BackwardPhase
from .._blanket.config import CONFIG
from .._blanket.covariates import fit_covariates, summarize_columns
from .._blanket.explanation import find_explainers, trace_path
from .._blanket.forward import ForwardPhase
from .._blanket.model import EncodedSample
from .._stats.entropy import bound_entropy
from .._typing import Array
from ._problem import SearchProblem
from ._selection import Selection

# The explanation tests this many dropped columns exactly, or this many of their cells.
_MAX_TESTED_COLUMNS, _MAX_TESTED_CELLS = 50, 5_000_000


class Stage(NamedTuple):
    """The residuals of class targets, as in ``Model``, and the false discovery rate."""

    is_linear: bool
    alpha: float


class BlanketSearch:
    """A ``Search`` that conditions each candidate on all the selected columns.

    The forward phase runs through its stages, from the strictest. If the backward phase
    then removes a column, it starts again. A removed column never returns.
    """

    def __init__(self, problem: SearchProblem, interactions: bool):
        self._problem, count = problem, problem.requested_count
        data = EncodedSample(problem.sample, problem.design_effects)
        self._null = self._base = data.fit_model([])
        if problem.covariates:
            self._base = fit_covariates(data, problem.sample, problem.covariates)
        self._forward = ForwardPhase(
            self._base, problem.level, interactions, count or np.inf
        )
        self._backward = BackwardPhase(self._forward, is_linear=False)
        self._max_count = count - len(problem.covariates) if count else np.inf
        self._stages = [Stage(False, problem.alpha)]
        if data.class_targets:
            self._stages.append(Stage(True, problem.alpha / 2))
        if count:
            self._stages.append(Stage(False, max(problem.alpha, CONFIG.filling_alpha)))
        self._stage_index, self._has_run_linear_stage = 0, False
        self._interactions = self._may_find_pair = interactions
        self._fillers: list[int] = []

    def generate_steps(self) -> Iterator[int]:
        levels, covariate_count = self._forward.levels, len(self._problem.covariates)
        while self._max_count:
            if len(levels) < self._max_count and self._add_columns():
                yield covariate_count + int(min(len(levels), self._max_count))
            elif not (self._prune_columns() or self._swap_columns()):
                break
        if not self._problem.requested_count:
            self._backward.trim_columns()
            self._backward.update_forward_phase()
            if joint_steps.add_likely_columns(
                self._forward, self._problem.is_informative
            ):
                yield covariate_count + len(levels)
            return
        for column in self._generate_fillers():
            self._fillers.append(column)
            yield covariate_count + len(levels) + len(self._fillers)

    def get_selection(self) -> Selection:
        forward, problem = self._forward, self._problem
        forward.set_linear(False)
        count = min(_MAX_TESTED_COLUMNS, _MAX_TESTED_CELLS // problem.sample.n_rows)
        gains, pvalues = summarize_columns(forward.proposals, count)
        path = trace_path(self._base, forward.model)
        for column, result in path.items():
            gains[column] = result.gain
            pvalues[column] = self._backward.results.get(column, result).pvalue
        self._adjust_path_gains(gains, list(path))
        for column in forward.entries.keys() - path.keys():
            result = forward.entries[column]  # the test that removed it
            if result.pvalue > pvalues[column]:
                gains[column] = min(result.gain, gains[column])
                pvalues[column] = result.pvalue
        duplicates = list(forward.originals)
        gains[duplicates], pvalues[duplicates] = 0, 1
        order = [*problem.covariates, *path, *self._fillers][: problem.requested_count]
        return Selection(order, gains, pvalues, self._explain_columns(order))

    def _add_columns(self) -> bool:
        """Add columns in the strictest stage that is not exhausted."""
        while not self._run_stage(*self._stages[self._stage_index]):
            if self._stage_index == len(self._stages) - 1:
                return False
            self._stage_index += 1
        return True

    def _run_stage(self, is_linear: bool, alpha: float) -> bool:
        forward = self._forward
        if is_linear and not forward.levels:  # that would repeat the first test
            return False
        forward.unit_level = alpha / self._problem.test_count
        forward.set_linear(is_linear)
        self._has_run_linear_stage |= is_linear
        if forward.add_columns(self._max_count - len(forward.levels)):
            return True
        if self._stage_index == 0 and (
            self._add_pair()
            or (
                self._interactions
                and joint_steps.add_collinear_group(forward, alpha / 2)
            )
            or joint_steps.add_first_column(forward, alpha / 2)
        ):
            return True
        is_auto = self._problem.requested_count is None
        return is_auto and joint_steps.add_related_group(forward, alpha)

    def _add_pair(self) -> bool:
        """Search all pairs, which is slow, unless an earlier search found none."""
        self._may_find_pair = self._may_find_pair and joint_steps.add_pair(
            self._forward
        )
        return self._may_find_pair

    def _prune_columns(self) -> bool:
        """Run the backward phase, and return whether the forward one must run again."""
        forward, count = self._forward, len(self._forward.levels)
        confirmed = self._backward.results.keys()
        if forward.levels.keys() == confirmed:
            return False
        self._backward = backward = BackwardPhase(forward, self._has_run_linear_stage)
        backward.prune_columns()
        backward.limit_columns(self._max_count)
        if not self._problem.requested_count:
            backward.prune_functions([j for j in forward.levels if j not in confirmed])
            del self._stages[1:]  # their weak columns would only replace each other
        backward.update_forward_phase()
        if is_pruned := len(forward.levels) < min(count, self._max_count):
            self._stage_index = 0
        return is_pruned

    def _swap_columns(self) -> bool:
        """Exceed a full count and prune again. Return whether the selection changed."""
        forward, before = self._forward, set(self._forward.levels)
        if self._stage_index or len(before) < self._max_count:
            return False
        for is_pair in [False] * CONFIG.swap_attempts + [True]:
            if self._add_pair() if is_pair else forward.add_columns(1):
                # Otherwise a proxy could keep the term that belongs to the new column.
                forward.refine_model(CONFIG.swap_refinements)
                self._prune_columns()
                if set(forward.levels) != before:
                    return True
        return False

    def _generate_fillers(self) -> Iterator[int]:
        """Reach the requested count by marginal and conditional evidence together."""
        forward = self._forward
        count = int(self._max_count) - len(forward.levels)
        conditional = forward.proposals.evidence.max(axis=0).clip(min=0)
        evidence = (forward.first_evidence + conditional).round(3)
        order = np.argsort(-evidence, kind="stable")
        order = order[~np.isin(order, forward.model.columns)]
        for allows_duplicates in (False, True):
            for column in order.tolist():
                if len(self._fillers) == count:
                    return
                if (column in forward.originals) == allows_duplicates:
                    forward.exclude_column(column)
                    yield column

    def _adjust_path_gains(self, gains: Array, path: list[int]) -> None:
        """Make ``gains`` agree with the scores and the entropy, in place.

        The first is at least the column's own score, and a pair shares its gain.
        """
        sample, entries = self._problem.sample, self._forward.entries
        if path and not self._problem.covariates:
            gains[path[0]] = max(gains[path[0]], self._problem.scores[path[0]])
        for first, second in pairwise(path):
            if entries[first] is entries[second]:
                gains[[first, second]] = gains[[first, second]].mean()
        is_nominal = bool(sample.y.is_nominal.all())
        entropy = bound_entropy(sample.y.values, is_nominal, sample.weight).plug_in
        gains[path] = np.diff(gains[path].cumsum().clip(max=entropy), prepend=0)

    def _explain_columns(self, order: list[int]) -> list[tuple[int, ...]]:
        """Return the selected columns that make each related column redundant."""
        forward, problem = self._forward, self._problem
        is_related: Array = forward.first_evidence > -np.log(problem.level)
        is_related |= problem.is_informative
        is_related[order] = False
        related = np.flatnonzero(is_related)
        found = find_explainers(forward.model, self._null, related)
        explainers = dict(zip(related.tolist(), found, strict=True))
        for column, original in forward.originals.items():
            if original in order and column not in order:
                explainers[column] = (original,)
        return [explainers.get(column, ()) for column in range(len(is_related))]
