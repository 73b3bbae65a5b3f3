"""Search training rows for the axes that show the most MI between two variables.

Nothing here is reported: the chosen structure is measured again on held-out rows. A
mistake in the search can therefore lower the estimate, but cannot inflate it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .additivity import select_additive_pairs
from .axes import AxisName
from .column_screen import find_interactions, screen_columns
from .config import CONFIG
from .directions import (
    AxisNames,
    DesignMatrix,
    fit_canonical_axes,
    fit_discriminant_axes,
    fit_regression_axes,
    quantize_variates,
)
from .patterns import fit_pattern_axes
from .projections import AffineProjection
from .terms import Measurement, Term, TermCounter, bin_term, make_term
from .variable import BinnedVariable

# Limits on the time of the search.
_FIRST_PAIRS = 12
_MAX_ADDITIVE_COLUMNS = 24
_MAX_KERNEL_FEATURES = 8
_MAX_FREQUENCIES = 48
_MAX_CLASSES = 1024

type ModelKind = Literal["linear", "additive", "kernel", "pattern"]
type Candidate = tuple[AxisNames, ModelKind]
# The axes of X and of Y that may be added to a term.
type Pools = list[list[AxisName]]
# The indices of some columns of X, and of some columns of Y.
type Columns = Sequence[list[int]]


@dataclass(frozen=True)
class Structure:
    """A sum of terms, less ``overlap`` nats, with its value on the training rows."""

    terms: list[Term]
    value: float = 0.0
    variance: float = 0.0
    overlap: float = 0.0

    @property
    def lower_confidence_bound(self) -> float:
        return self.value - math.sqrt(self.variance)

    def is_better_than(self, other: Structure) -> bool:
        margin = CONFIG.min_gain_z_score * math.sqrt(self.variance)
        return self.value - margin > other.value


def _select_best(structures: Iterable[Structure]) -> Structure:
    return max(structures, key=lambda structure: structure.lower_confidence_bound)


def list_affine_projections(
    terms: list[Term], variables: Sequence[BinnedVariable]
) -> list[AffineProjection]:
    """Return the projection of each axis that has fitted coefficients."""
    projections = (
        variable.projections[name[0]]
        for term in terms
        for axes, variable in zip(term, variables, strict=True)
        for name, _ in axes
        if isinstance(name, tuple)
    )
    return [p for p in projections if isinstance(p, AffineProjection)]


class StructureSearch:
    """A greedy search over raw columns, fitted projections and sums of pairs.

    ``variables`` hold the training rows in random order.
    """

    def __init__(
        self,
        variables: Sequence[BinnedVariable],
        counter: TermCounter,
        n_projections: int,
        rng: np.random.Generator,
    ):
        self.variables, self.n_projections, self.rng = variables, n_projections, rng
        # Shannon's MI chooses the terms for any g, but only it adds up over pairs.
        self.is_additive = counter.options.g is None
        self.counter = replace(counter, options=counter.options._replace(g=None))
        self._cache: dict[Term, tuple[Structure, Measurement]] = {}

    def find_structure(self) -> Structure:
        """Return the best single term or sum of pairs."""
        x, y = ({j: v.get_feature(j) for j in v.columns} for v in self.variables)
        ranked, pairs = screen_columns(x, y, self.counter.weights)
        seeds = [([i], [j]) for i, j in zip(*pairs, strict=True)][:1]
        seeds = seeds + find_interactions(x, y) or [([min(x)], [min(y)])]
        best = _select_best(self._measure_term(make_term(*seed)) for seed in seeds)
        # Each candidate costs a histogram a round, and a term has room for this many.
        limit = CONFIG.max_axes - 2
        pools: Pools = [list(columns[:limit]) for columns in ranked]
        sums = self._sum_pairs(pairs)
        for axes, kind in self._fit_projections(ranked):
            ends = (make_term([axes[0][k]], [axes[1][k]]) for k in (0, -1))
            projected = _select_best(map(self._measure_term, ends))
            if is_better := projected.is_better_than(best):
                for pool, names in zip(pools, axes, strict=True):
                    pool += dict.fromkeys([*names[:limit], names[-1]])
            is_canonical = kind in ("linear", "kernel") and min(map(len, axes)) > 1
            if is_canonical and (is_better or kind == "linear"):
                sums += self._sum_pairs(quantize_variates(self.variables, axes))
            best = _select_best([best, projected])
        # A term of a few axes does not resolve what a sum of pairs shows.
        if all(total.value < best.value for total in sums):
            best = self._grow_term(best, pools)
        return _select_best([best, *sums])

    def _measure_term(self, term: Term) -> Structure:
        if term not in self._cache:
            measured = self.counter.measure_term(bin_term(term, self.variables))
            projections = list_affine_projections([term], self.variables)
            # Akaike's penalty, for the axes whose one map was fitted to these rows.
            sizes = (p.degrees_of_freedom for p in projections if len(p.matrices) == 1)
            bias = sum(sizes) / self.variables[0].n_rows
            if not projections:
                bias = measured.estimate_singleton_bias()
            structure = Structure([term], measured.value - bias, measured.variance)
            self._cache[term] = structure, measured
        return self._cache[term][0]

    def _make_design(
        self, index: int, columns: list[int], kind: ModelKind
    ) -> DesignMatrix | None:
        """Return a design matrix of one variable, unless the model does not suit it."""
        variable, count = self.variables[index], 0
        if kind == "additive" and len(columns) > _MAX_ADDITIVE_COLUMNS:
            return None
        basis = variable.make_basis(columns, is_nonlinear=kind == "additive")
        if kind == "kernel":
            count = min(CONFIG.frequencies_per_feature * len(basis), _MAX_FREQUENCIES)
            count = min(count, variable.n_rows // CONFIG.rows_per_frequency)
            if len(basis) > min(count / 2, _MAX_KERNEL_FEATURES):
                return None
        if not basis or variable.n_rows < CONFIG.min_search_rows:
            return None
        return DesignMatrix(variable, basis, count, self.n_projections, self.rng)

    def _fit_projections(self, ranked: Columns) -> Iterator[Candidate]:
        """Yield axes fitted on all the columns, and on those that passed the screen."""
        every = [variable.columns for variable in self.variables]
        screened = [sorted(ranked[k]) or every[k] for k in (0, 1)]
        is_reduced = any(len(screened[k]) <= len(every[k]) / 2 for k in (0, 1))
        for columns in [every, screened] if is_reduced else [every]:
            if min(map(len, columns)) > 1:
                for kind in ("linear", "kernel"):
                    x, y = (self._make_design(k, columns[k], kind) for k in (0, 1))
                    if x and y:
                        yield fit_canonical_axes(x, y), kind
            elif max(map(len, columns)) > 1:
                yield from self._fit_predictors(columns)
            x_axes, y_axes = map(fit_pattern_axes, self.variables, columns, strict=True)
            if x_axes or y_axes:
                yield (x_axes or screened[0][:1], y_axes or screened[1][:1]), "pattern"

    def _fit_predictors(self, columns: Columns) -> Iterator[Candidate]:
        """Yield axes that predict a single column, as a quantity and as classes."""
        index = int(len(columns[0]) == 1)
        target, (j,) = self.variables[1 - index], columns[1 - index]
        is_discrete = target.binnings[j].is_discrete
        labels = np.unique(target.get_codes(j), return_inverse=True)[1]
        moments = target.compute_features([(j, "trend", 0), (j, "square", 0)])
        for kind in ("linear", "additive", "kernel"):
            design, found = self._make_design(index, columns[index], kind), []
            if design and not is_discrete:
                found = [fit_regression_axes(design, moments)]
            elif design and 0 < labels.max() < _MAX_CLASSES:
                first, second, margin, *logits = fit_discriminant_axes(design, labels)
                classes = [first, margin, second]
                found = [logits, classes] if labels.max() > 1 else [logits]
            for axes in found:
                yield (([j], axes) if index else (axes, [j])), kind

    def _grow_term(self, best: Structure, pools: Pools) -> Structure:
        """Add axes from ``pools`` to one term, while one helps significantly."""

        def measure_extension(k: int, name: AxisName, offset: int) -> Structure:
            ((x, y),), feature = best.terms, self.variables[k].get_feature(name)
            axis = name, 0 if feature.is_discrete else offset
            return self._measure_term((x, (*y, axis)) if k else ((*x, axis), y))

        while best.value > 0 and sum(map(len, term := best.terms[0])) < CONFIG.max_axes:
            axes = [(k, n) for k in (0, 1) for n in pools[k] if n not in dict(term[k])]
            if not axes:
                break
            trials = [measure_extension(*a, CONFIG.added_axis_offset) for a in axes]
            # The best axis is also tried at the resolution of the others.
            axis = axes[trials.index(_select_best(trials))]
            extended = _select_best([measure_extension(*axis, 0), *trials])
            if not extended.is_better_than(best):
                break
            best = extended
        return best

    def _sum_pairs(self, axes: AxisNames) -> list[Structure]:
        """Sum the first pairs of axes, and the rest unless those were redundant."""
        terms = [make_term([x], [y]) for x, y in zip(*axes, strict=False)]
        sums = self._sum_terms(terms[:_FIRST_PAIRS]) if self.is_additive else []
        if len(terms) > _FIRST_PAIRS and any(
            len(s.terms) > _FIRST_PAIRS / 4 for s in sums
        ):
            return self._sum_terms(terms)
        return sums

    def _sum_terms(self, terms: list[Term]) -> list[Structure]:
        """Return the sum of the terms whose MIs add up, if several do."""
        measured = map(self._measure_term, terms)
        pairs = [pair for pair in measured if pair.lower_confidence_bound > 0]
        if len(pairs) < 2:
            return []
        pairs.sort(key=lambda pair: -pair.value)
        gains, variances = np.transpose([(p.value, p.variance) for p in pairs])
        measurements = [self._cache[pair.terms[0]][1] for pair in pairs]
        indices, overlap = select_additive_pairs(measurements, gains)
        value, variance = gains[indices].sum() - overlap, variances[indices].sum()
        terms = [pairs[k].terms[0] for k in indices]
        return [Structure(terms, value, variance, overlap)] if len(terms) > 1 else []
