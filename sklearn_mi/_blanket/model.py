"""A regression of the targets on some terms, which can be added and removed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._data.sample import Sample
from .._typing import Array
from .basis import Basis, RowWeights, invert_cholesky_factor
from .classes import ClassResiduals
from .config import CONFIG
from .dependence import RowStructure
from .features import ColumnFeatures, Term
from .residuals import (
    Contrast,
    IndicatorResiduals,
    NumericResiduals,
    Residuals,
    compute_evidence,
    compute_wilks_statistic,
)
from .targets import encode_targets

_MAX_MEAN_VECTORS = 24  # each costs a pass over the columns for every parent


class TermResult(NamedTuple):
    """-ln of a p-value that allows for all of a column's tests, and the MI in nats."""

    evidence: float
    gain: float
    term: Term

    @property
    def pvalue(self) -> float:
        return float(np.exp(-max(self.evidence, 0)))


# A model's terms and ``is_linear``, the tested term, and the number of its parents.
type TestKey = tuple[tuple[Term, ...], bool, Term, int]


class EncodedSample:
    """The columns and the targets of a sample, as the models use them.

    ``design_effects`` are those of the columns with the target. ``nuisance`` holds
    (k, n) features that every model includes.
    """

    def __init__(self, sample: Sample, design_effects: Array):
        self.rows = RowWeights.from_sample(sample)
        self.columns = ColumnFeatures(sample, self.rows)
        self.structure = RowStructure(sample, design_effects)
        self.nuisance: Array = np.empty((0, sample.n_rows))
        self.class_targets, self.numeric_targets = encode_targets(sample, self.columns)

    def fit_model(self, terms: Iterable[Term]) -> Model:
        terms = tuple(terms)
        levels = [self.columns.codes[term.column] for term in terms if not term.width]
        basis = Basis.from_levels(self.rows, levels)
        return Model(self, terms, basis.add_features(self.stack_features(terms)))

    def stack_features(self, terms: Iterable[Term], has_nuisance: bool = True) -> Array:
        """Return the (q, n) unweighted features of ``terms``, after the nuisance."""
        blocks = [self.columns.build_features(term) for term in terms if term.width]
        return np.vstack([self.nuisance[: None if has_nuisance else 0], *blocks])


@dataclass(frozen=True)
class Model:
    """The ``basis`` spans the ``terms``.

    With ``is_linear``, only the class targets count, by their least-squares residuals.
    Models that derive from each other share ``test_cache``, since the backward phase
    and the explanation repeat tests of the forward phase.
    """

    data: EncodedSample
    terms: tuple[Term, ...]
    basis: Basis
    is_linear: bool = False
    test_cache: dict[TestKey, TermResult] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[int]:
        return list(dict.fromkeys(term.column for term in self.terms))

    @cached_property
    def residuals(self) -> list[Residuals]:
        """Those of each target."""
        data, basis = self.data, self.basis
        if self.is_linear:
            return [IndicatorResiduals(target, basis) for target in data.class_targets]
        return [
            *(ClassResiduals(target, basis) for target in data.class_targets),
            *(NumericResiduals(target, basis) for target in data.numeric_targets),
        ]

    @cached_property
    def contrasts(self) -> list[tuple[Residuals, Contrast]]:
        return [(part, c) for part in self.residuals for c in part.contrasts]

    @cached_property
    def vectors(self) -> Array:
        """The (k, n) residuals of all the targets."""
        return np.vstack([part.values for part in self.residuals])

    @cached_property
    def mean_vectors(self) -> Array:
        """The indices of the ``vectors`` that are tested for interactions."""
        masks = [np.arange(len(r.values)) < r.mean_count for r in self.residuals]
        return np.flatnonzero(np.concatenate(masks))[:_MAX_MEAN_VECTORS]

    @cached_property
    def membership(self) -> Array:
        """The (k, contrasts) indicators of the ``vectors`` in each contrast."""
        membership = np.zeros((len(self.vectors), len(self.contrasts)))
        start = index = 0
        for part in self.residuals:
            for contrast in part.contrasts:
                membership[start:][contrast.vectors, index] = 1
                index += 1
            start += len(part.values)
        return membership

    @cached_property
    def log_fractions(self) -> Array:
        """The logarithm of each contrast's fraction of the level."""
        fractions = [contrast.fraction for _, contrast in self.contrasts]
        return np.log(np.divide(fractions, len(self.residuals)))

    @cached_property
    def has_dependent_rows(self) -> bool:
        return self.data.structure.may_be_dependent(self.vectors)

    def score_squares(self, squares: Array, degrees: Array) -> Array:
        """Return the (..., contrasts) evidence of (..., k) scores of the vectors."""
        sizes, degrees = self.membership.sum(axis=0), degrees[..., None]
        scores = squares @ self.membership
        wilks = compute_wilks_statistic(scores, degrees, self.basis)
        evidence = compute_evidence(
            np.where(sizes == 1, wilks, scores), degrees * sizes
        )
        return np.asarray(evidence + self.log_fractions)

    def add_terms(self, terms: list[Term]) -> Model:
        if not all(term.width for term in terms):
            return self.refit_terms([*self.terms, *terms])
        basis = self.basis.add_features(self.data.stack_features(terms, False))
        return replace(self, terms=(*self.terms, *terms), basis=basis)

    def refit_terms(self, terms: Iterable[Term]) -> Model:
        model = self.data.fit_model(terms)
        return replace(self, terms=model.terms, basis=model.basis)

    def add_nuisance(self, features: Array) -> Model:
        """Return a model whose basis also spans (k, n) ``features`` of no term."""
        return replace(self, basis=self.basis.add_features(features), test_cache={})

    def remove_column(self, column: int) -> Model:
        """Return the model without the terms of ``column``, by a downdate."""
        kept = tuple(term for term in self.terms if column not in term.columns)
        if Term(column) in self.terms:  # fixed effects
            return self.refit_terms(kept)
        directions = np.linalg.qr(self._whitener[:, self._find_features(column)])[0]
        axes = directions.T @ self._whitener @ self.features
        return replace(self, terms=kept, basis=self.basis.add_axes(axes, sign=-1))

    def discard_column(self, column: int) -> Model:
        """Return ``remove_column``, prepared for the removal of further columns."""
        reduced, is_kept = self.remove_column(column), ~self._find_features(column)
        if Term(column) not in self.terms:
            gram = self._gram[is_kept][:, is_kept]
            vars(reduced).update(features=self.features[is_kept], _gram=gram)
        return reduced

    def find_isolated_columns(self) -> list[int]:
        """Return the columns whose features are nearly unrelated to all the others."""
        free_fractions = 1 / np.sum(self._whitener**2, axis=0)
        expected = self.basis.free_count / self.data.rows.total
        is_related = free_fractions < CONFIG.min_isolated_fraction * expected
        is_related &= self._gram.diagonal() > 0
        return [j for j in self.columns if not is_related[self._find_features(j)].any()]

    def _find_features(self, column: int) -> Array:
        """Return a mask of the ``features`` that involve ``column``."""
        is_member = [False, *(column in term.columns for term in self.terms)]
        widths = [len(self.data.nuisance), *(term.width for term in self.terms)]
        return np.repeat(is_member, widths)

    @cached_property
    def features(self) -> Array:
        """The (q, n) weighted features of the terms, given the fixed effects."""
        features = self.basis.standardize_features(self.data.stack_features(self.terms))
        return self.basis.remove_effects(features)

    @cached_property
    def _gram(self) -> Array:
        return np.asarray(self.features @ self.features.T)

    @cached_property
    def _whitener(self) -> Array:
        """The matrix that maps the ``features`` to orthonormal axes."""
        return invert_cholesky_factor(self._gram, CONFIG.min_variance)
