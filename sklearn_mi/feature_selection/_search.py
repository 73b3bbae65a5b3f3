"""Greedy forward selection (mRMR, JMI or CMIM) on coarse tables of counts."""

from collections.abc import Iterator
from typing import override

import numpy as np

from .._data.sample import Sample
from .._histogram import config as histogram_config
from .._histogram.binning import BinnedFeature, SortedColumns
from .._histogram.coarse_codes import CoarseCodes
from .._histogram.contingency import (
    GTestResult,
    combine_codes,
    run_g_test,
)
from .._histogram.contrasts import compute_haar_contrasts, find_interacting_pairs
from .._typing import Array
from .._univariate import split_targets
from ._candidate_tables import CandidateTables
from ._config import CONFIG
from ._greedy import GreedySearch
from ._problem import SearchProblem

_MAX_PAIRS = 32
_LEADER_GROWTH = 4  # new leaders need a pass for each selected column, so add many
_MAX_BITS = 4  # of an ordered feature, which limits the size of the tables


class ForwardSearch(GreedySearch):
    """The candidates are the columns of the problem, and then pairs that interact.

    ``members``, ``tables`` and the arrays of ``_initialize_statistics`` have an
    item for each candidate, whose index is that of its column unless it is a pair.
    ``pool`` holds the index in ``codes`` of each column of the problem.

    Given a count and no interactions, two things save time. A weak candidate, whose
    score is not clearly above 0, is tested on fewer bins. And a gain of CMIM or mRMR
    that omits some selected columns is an upper bound, so a candidate is updated only
    if it could be the best (Fleuret, 2004), or if it is related and still unexplained.

    A test given one selected column, or a test of a pair, ignores the covariates. So if
    there are any, only the problem's p-values can make a candidate significant.
    """

    def __init__(
        self,
        problem: SearchProblem,
        codes: CoarseCodes,
        pool: Array,
        criterion: str,
        interactions: bool,
    ) -> None:
        super().__init__(problem)
        sample, self.codes, self.pool = codes.sample, codes, pool
        self.criterion, self.interactions = criterion, interactions
        is_plain = bool(problem.requested_count) and not interactions
        self.is_lazy = is_plain and criterion != "jmi"
        self.weights = sample.weight_moments
        # Divide the bits that the rows can fill: target, candidate and selected column.
        cell_count = max(sample.count_effective_rows() / CONFIG.rows_per_cell, 8)
        free_bits = round(np.log2(cell_count))
        target = SortedColumns(sample.y, sample.weight).coarse_bins.get_feature(0)
        self.target = target.coarsen_bins(min(free_bits // 3, _MAX_BITS))
        free_bits -= round(np.log2(len(np.unique(self.target.codes))))
        bits = int(np.clip(free_bits // 2, 1, _MAX_BITS - 1))
        self.selected_bits = int(np.clip(free_bits - bits, bits, _MAX_BITS))
        self.members: list[tuple[int, ...]] = [(j,) for j in range(len(pool))]
        self.is_weak = is_plain & ~problem.is_informative
        weak_bits, groups = min(bits, CONFIG.weak_bits), []
        for mask, width in (self.is_weak, weak_bits), (~self.is_weak, bits):
            indices = np.flatnonzero(mask)
            for positions, feature in codes.group_features(pool[indices], width):
                groups.append((indices[positions], feature))
        self._measure_relevance(groups)
        if interactions and (problem.requested_count or not problem.covariates):
            self._add_pairs(groups)
        self._initialize_statistics()

    def _add_pairs(self, groups: list[tuple[Array, BinnedFeature]]) -> None:
        """Add the significant pairs of columns that are not significant alone."""
        alpha, effects = self.problem.alpha, self.problem.design_effects
        weak = np.flatnonzero(
            self.relevance.compute_pvalue(effects) > self.problem.level
        )
        features = self.codes.get_features(self.pool[weak])
        level, screen_level = alpha / max(len(weak), 1) ** 2, CONFIG.screen_level
        contrasts = compute_haar_contrasts([self.target], 3)[0]
        responses = contrasts[contrasts.any(axis=1)]
        hits = find_interacting_pairs(features, responses, _MAX_PAIRS, screen_level)
        for i, j in hits:
            best_mi = CONFIG.min_pair_ratio * self.relevance.value[weak[[i, j]]].sum()
            best, effect = None, effects[weak[[i, j]]].max()
            for bits in (1, 2):
                pair = combine_codes(*(features[k].coarsen_bins(bits) for k in (i, j)))
                result = run_g_test(pair, self.target, self.weights)
                if (
                    result.compute_pvalue(effect)[0] < level
                    and result.value[0] > best_mi
                ):
                    best, best_mi = pair, result.value[0]
            if best is not None:
                groups.append((np.array([len(self.members)]), best))
                self.members.append((int(weak[i]), int(weak[j])))
        if len(self.members) > len(self.pool):
            self._measure_relevance(groups)

    def _initialize_statistics(self) -> None:
        """Set each candidate's statistics to their values before any selection."""
        problem, relevance = self.problem, self.relevance.value
        column_count = len(self.pool)
        # Of shape (candidates, 2). A single column is listed twice.
        self.member_indices = np.array([(m[0], m[-1]) for m in self.members])
        self.sizes = np.array([len(members) for members in self.members])
        self.effects = problem.design_effects[self.member_indices].max(axis=1)
        # The scores, which are the MI at full resolution, determine the first step.
        self.gains = np.append(problem.scores, relevance[column_count:])
        self.pvalues = self.relevance.compute_pvalue(self.effects)
        self.is_related |= self.pvalues[:column_count] < problem.level
        if problem.pvalues is not None:
            self.pvalues[:column_count] = problem.pvalues
        # The p-value of the test given a selected column that admitted a candidate.
        self.admission_pvalues = np.full(len(relevance), np.nan)
        self.is_significant = (self.pvalues < problem.level) | (self.sizes > 1)
        self.is_available = np.ones(len(relevance), dtype=bool)
        # The number of selected columns that each candidate has been tested against.
        self.conditioned_counts = np.zeros(len(relevance), dtype=int)
        self.is_leader = np.zeros(len(relevance), dtype=bool)
        self.is_leader[self._rank_candidates(self.max_count)] = True
        self.redundancy_sum, self.conditional_sum, self.synergy = np.zeros(
            (3, len(relevance))
        )
        # Only the scores allow for covariates, and for dependent rows, which inflate a
        # table's MI.
        self.base_gains = self.gains.copy() if problem.covariates else relevance
        self.minimum = np.where(
            self.effects > 1, np.minimum(relevance, self.gains), self.base_gains
        )

    @override
    def _select_candidates(self) -> Iterator[int]:
        has_count = bool(self.problem.requested_count)
        while len(self.order) < self.max_count:
            self.is_available &= self.is_candidate[self.member_indices].all(axis=1)
            self.is_available &= self.sizes <= self.max_count - len(self.order)
            if self.is_lazy:
                self._update_leading_candidates()
            else:
                self._update_candidates()
            ranking = self._rank_candidates(1, self.is_significant | has_count)
            if not ranking.size:
                return
            self._select_members(ranking[0])
            yield len(self.order)

    def _rank_candidates(self, count: int, mask: Array | bool = True) -> Array:
        """Return up to ``count`` available candidates of ``mask``, the best first."""
        eligible = np.flatnonzero(self.is_available & mask)
        # Rounded, so that summation order cannot break a tie: the first index does.
        keys = np.round([self.relevance.value, self.gains / self.sizes], 10)
        if count < len(eligible):
            gains = keys[1, eligible]
            eligible = eligible[gains >= np.partition(gains, -count)[-count]]
        return np.asarray(eligible[np.lexsort(-keys[:, eligible])[:count]])

    def _update_leading_candidates(self) -> None:
        """Update the leaders, and add more until the best candidate is up to date."""
        while True:
            self._update_candidates(self.is_leader | self._find_unexplained())
            if not self._find_outdated()[self._rank_candidates(1)].any():
                return
            leader_count = max(int(self.is_leader.sum()), self.max_count)
            self.is_leader[self._rank_candidates(_LEADER_GROWTH * leader_count)] = True

    def _find_unexplained(self) -> Array:
        return np.asarray(self.is_related & (self.explainers < 0))

    def _find_outdated(self) -> Array:
        """Return a mask of the candidates that a further test may affect."""
        is_outdated = self.is_available & (self.conditioned_counts < len(self.order))
        if self.is_lazy and self.criterion == "cmim":
            is_tested = self.conditioned_counts > len(self.problem.covariates)
            is_outdated &= (self.minimum > 0) | ~is_tested | self._find_unexplained()
        return np.asarray(is_outdated)

    def _update_candidates(self, mask: Array | bool = True) -> None:
        """Test the candidates of ``mask`` against the selected columns they lack."""
        counts = self.conditioned_counts
        while (indices := np.flatnonzero(self._find_outdated() & mask)).size:
            position = int(counts[indices].min())
            indices = indices[counts[indices] == position]
            self._condition_on_selected(indices, position)
            counts[indices] += 1
        self._evaluate_criterion()

    def _select_members(self, candidate: int) -> None:
        """Select the columns of ``candidate``, which share its gain and its p-value."""
        gain = self.gains[candidate] / self.sizes[candidate]
        pvalue = np.fmin(self.pvalues[candidate], self.admission_pvalues[candidate])
        for column in self.members[candidate]:
            if self.is_candidate[column]:  # a pair may consist of duplicates
                self.gains[column], self.pvalues[column] = gain, pvalue
                self.is_related[column] |= self.is_significant[candidate]
                self._select_column(column)

    def _condition_on_selected(self, rest: Array, position: int) -> None:
        """Update the candidates ``rest`` for the column ``order[position]``."""
        problem, column, count = self.problem, self.order[position], position + 1
        (feature,) = self.codes.get_features(self.pool[[column]])
        redundancy, conditional = self._test_given_selected(rest, feature)
        relevance, effects = self.relevance.value[rest], self.effects[rest]
        self.redundancy_sum[rest] += redundancy.value.clip(min=0)
        self.conditional_sum[rest] += conditional.value
        np.minimum.at(self.minimum, rest, conditional.value)
        # The levels after 1, 2, ... selected columns sum to problem.level.
        level = problem.level / (count * (count + 1))
        if self.interactions:
            synergy = _measure_synergy(relevance, conditional, effects, level)
            np.maximum.at(self.synergy, rest, synergy)
        if count <= len(problem.covariates):
            return  # the scores and the p-values are conditional on all the covariates
        pvalues = conditional.compute_pvalue(effects)
        np.maximum.at(self.pvalues, rest, pvalues)
        if not problem.covariates:
            is_admitted = (pvalues < level) & ~self.is_significant[rest]
            self.admission_pvalues[rest[is_admitted]] = pvalues[is_admitted]
            self.is_significant[rest[is_admitted]] = True
            self.is_related |= self.is_significant[: len(self.pool)]
        redundant = rest[_is_redundant(relevance, conditional)]
        self.is_available[redundant] = bool(problem.requested_count)
        redundant = redundant[self.sizes[redundant] == 1]
        self.explainers[redundant[self.explainers[redundant] < 0]] = column

    def _test_given_selected(
        self, indices: Array, column: BinnedFeature
    ) -> tuple[GTestResult, GTestResult]:
        """Return the MI with ``column``, and with the target given it."""
        results = np.empty((2, len(GTestResult._fields), len(indices)))
        is_weak = self.is_weak[self.member_indices[indices, 0]]
        for mask, bits in (is_weak, CONFIG.weak_bits), (~is_weak, _MAX_BITS):
            if mask.any():
                selected = column.coarsen_bins(min(bits, self.selected_bits))
                both = combine_codes(selected, self.target)
                widths = [selected.bits, both.bits]
                results[..., mask] = self.tables.run_tests(indices[mask], both, widths)
        redundancy, joint = (GTestResult(*fields) for fields in results)
        return redundancy, joint.subtract_nested_model(redundancy)  # the chain rule

    def _evaluate_criterion(self) -> None:
        """Set the gains of the unselected candidates, from their tests so far."""
        if (count := len(self.order)) <= len(self.problem.covariates):
            return
        is_open = self.is_candidate[self.member_indices].all(axis=1)
        # A candidate that was found redundant keeps the gain that it had then.
        counts = np.where(self.is_available, count, self.conditioned_counts.clip(min=1))
        if self.criterion == "jmi":
            gains = self.conditional_sum / counts
        elif self.criterion == "cmim":
            gains = self.minimum.clip(min=0) + self.synergy
        else:
            gains = self.base_gains - self.redundancy_sum / counts + self.synergy
        self.gains[is_open] = gains[is_open]

    def _measure_relevance(self, groups: list[tuple[Array, BinnedFeature]]) -> None:
        self.tables = CandidateTables(groups, self.weights, self.problem.n_jobs)
        indices, target = np.arange(len(self.members)), self.target
        (self.relevance,) = self.tables.run_tests(indices, target, [target.bits])


def create_coarse_codes(sample: Sample, is_plain: bool) -> CoarseCodes | None:
    """Return None if the joint label of several targets has too few rows per level.

    Every table is then almost empty, and every candidate seems to be redundant.
    ``is_plain`` means a search with a count and without interactions.
    """
    *_, joint = split_targets(sample)
    if sample.y.n_columns > 1:
        level_count = len(np.unique(joint.y.values))
        if level_count * CONFIG.rows_per_cell > sample.count_effective_rows():
            return None
    return CoarseCodes(joint, _MAX_BITS, CONFIG.weak_bits if is_plain else _MAX_BITS)


def _measure_synergy(
    relevance: Array, conditional: GTestResult, design_effects: Array, level: float
) -> Array:
    """Return the conditional MI less ``relevance`` if large and significant, or 0."""
    excess = conditional._replace(value=conditional.value - relevance)
    is_large = excess.value > CONFIG.min_synergy_ratio * relevance
    is_significant = excess.compute_pvalue(design_effects) < level
    return np.where(is_large & is_significant, excess.value, 0)


def _is_redundant(relevance: Array, conditional: GTestResult) -> Array:
    """Return a mask of the candidates whose MI a selected column explains."""
    stderr = np.sqrt(conditional.variance)
    low, high = CONFIG.redundant_fractions
    limit: Array = np.clip(2 * stderr, low * relevance, high * relevance)
    is_small = conditional.value < limit
    # A weak candidate's conditional MI is all noise, so the drop must be significant.
    min_drop = histogram_config.CONFIG.significance * stderr
    return np.asarray(is_small & (relevance - conditional.value > min_drop))
