"""Test whether a term adds information to a model.

The test is a generalised covariance measure (Shah and Peters, 2020). The model's terms
are removed from the target and from the new features, so it is biased only if both
regressions miss the same function of the model's columns.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from .._typing import Array
from .basis import MAX_LEVERAGE, sum_squares
from .column_axes import ColumnAxes
from .config import CONFIG
from .features import Term
from .model import Model, TermResult
from .residuals import Fit, compute_evidence

MAX_RESOLUTION = 3


def evaluate_term(
    model: Model,
    term: Term,
    parent_count: int = 1,
    column_axes: ColumnAxes | None = None,
) -> TermResult:
    """Test the nested leading features of a term, and return the best result.

    The level of a product is shared among ``parent_count`` parents. ``column_axes`` are
    those of the term's column beside the model's basis, if they are at hand.
    """
    key = model.terms, model.is_linear, term, parent_count if term.parent else 1
    if key not in model.test_cache:
        column_axes = column_axes or ColumnAxes(model, term.column)
        model.test_cache[key] = _test_nested_terms(
            model, term, parent_count, column_axes
        )
    return model.test_cache[key]


def _test_nested_terms(
    model: Model, term: Term, parent_count: int, column_axes: ColumnAxes
) -> TermResult:
    """Run the exact tests in the order of the score tests, which bound them."""
    best = TermResult(-np.inf, 0.0, term)
    if not model.contrasts:
        return best
    if term.resolution and model.data.columns.is_wide[term.column]:
        return _evaluate_fixed_effects(model, term.column)
    terms, log_fractions = _list_nested_terms(model, term, parent_count)
    axes = column_axes.get_axes(terms[-1])
    if not len(axes):
        return best
    ends, coefficients = [t.width - 1 for t in terms], axes @ model.vectors.T
    degrees = np.vecdot(axes, axes).cumsum()[ends]
    bounds = model.score_squares((coefficients**2).cumsum(axis=0)[ends], degrees)
    bounds += log_fractions[:, None]
    is_smooth = term.resolution and not model.data.columns.is_nominal[term.column]
    rows_per_feature = CONFIG.rows_per_cosine if is_smooth else 2
    max_degrees = model.basis.free_count / rows_per_feature + 0.5
    bounds[(degrees < 0.5) | (degrees > max_degrees)] = -np.inf
    if term.parent:
        bounds[:, ~model.membership[model.mean_vectors].any(axis=0)] = -np.inf
    for flat_index in np.argsort(-bounds.round(6), None, kind="stable").tolist():
        size, contrast = divmod(flat_index, len(model.contrasts))
        if bounds[size, contrast] <= best.evidence + 0.01:
            break
        used, is_member = axes[: ends[size] + 1], model.membership[:, contrast] > 0
        fitted = coefficients[: len(used), is_member].T @ used
        fit = Fit(fitted, sum_squares(used), float(degrees[size]))
        evidence, _, gain = evaluate_fit(model, [term.column], contrast, fit)
        best = max(best, TermResult(evidence + log_fractions[size], gain, terms[size]))
        if bounds[size, contrast] < 0 or best.evidence > CONFIG.decisive_evidence:
            break
    return best


def evaluate_column(
    model: Model,
    column: int,
    terms: tuple[Term, ...],
    max_evidence: float = np.inf,
    tries_linear: bool = False,
) -> TermResult:
    """Return the best test of ``column``, in the forms that it has among ``terms``.

    The first test to reach ``max_evidence`` ends the search. With ``tries_linear``, the
    column is first tested against the least-squares residuals of the class targets.
    """
    forms, best = {Term(column)}, TermResult(-np.inf, 0.0, Term(column))
    for term in terms:
        others = tuple(sorted(set(term.columns) - {column}))
        if column in term.columns and set(others) <= set(model.columns):
            forms.add(Term(column, others, term.resolution or int(term.is_fine)))
    models = [replace(model, is_linear=True), model] if tries_linear else [model]
    axes, parent_count = ColumnAxes(model, column), max(len(model.columns), 1)
    for variant, form in product(models, sorted(forms)):
        if best.evidence < max_evidence:
            best = max(best, evaluate_term(variant, form, parent_count, axes))
    return best


def _list_nested_terms(
    model: Model, term: Term, parent_count: int
) -> tuple[list[Term], Array]:
    """Return terms of growing width, and the logarithms of their fractions."""
    if term.resolution:
        terms = [Term(term.column, (), r) for r in range(1, term.resolution + 1)]
        widths = map(model.data.columns.count_features, terms)
        terms = [t._replace(width=w) for t, w in zip(terms, widths, strict=True)]
        return terms, np.log([CONFIG.fine_fraction / MAX_RESOLUTION] * len(terms))
    tests = CONFIG.product_fractions if term.parent else CONFIG.coarse_fractions
    fractions = [
        fraction / (parent_count if term.parent else 1) for _, fraction in tests
    ]
    return [term._replace(width=width) for width, _ in tests], np.log(fractions)


def _evaluate_fixed_effects(model: Model, column: int) -> TermResult:
    """Test the means of many levels. The model is not removed from the indicators."""
    effects = model.data.rows.build_effects(model.data.columns.codes[column])
    sums, degrees = effects @ model.vectors.T, effects.shape[0] - 1
    bounds = model.score_squares(np.sum(sums**2, axis=0), np.array(degrees))
    contrast = int(bounds.argmax())
    fitted = (effects.T @ sums[:, model.membership[:, contrast] > 0]).T
    fit = Fit(fitted, effects.data**2, degrees)
    evidence, _, gain = evaluate_fit(model, [column], contrast, fit)
    return TermResult(evidence + np.log(CONFIG.fine_fraction), gain, Term(column))


def evaluate_fit(
    model: Model, columns: Array | list[int], index: int, fit: Fit
) -> tuple[float, float, float]:
    """Test a fit of ``columns`` to the contrast ``index``.

    Return the evidence, the corrected chi-square and the gain.
    """
    residuals, contrast = model.contrasts[index]
    if np.vdot(fit.values, fit.values) < 1e-6:
        return -np.inf, 0.0, 0.0
    statistic, dispersion = residuals.compute_statistic(contrast.vectors, fit)
    degrees, corrected = fit.degrees * len(fit.values), statistic / dispersion
    if corrected > degrees and model.has_dependent_rows:
        direction = np.linalg.eigh(fit.values @ fit.values.T)[1][:, -1]
        pair = direction @ np.array([fit.values, residuals.values[contrast.vectors]])
        corrected = _correct_dependent_rows(model, columns, pair, corrected, degrees)
    evidence = compute_evidence(corrected, degrees) + model.log_fractions[index]
    excess_fraction = 1 - degrees / max(corrected, degrees)
    gain = excess_fraction * statistic / (2 * model.basis.free_count)
    return float(evidence), corrected, gain


def _correct_dependent_rows(
    model: Model,
    columns: Array | list[int],
    pair: Array,
    statistic: float,
    degrees: float,
) -> float:
    """Return the chi-square of a (2, n) fit and residual, corrected for their rows."""
    structure, basis = model.data.structure, model.basis
    effect, is_serial = structure.measure_effect(columns, pair)
    # The model uses up effective rows, which the residuals cannot show themselves.
    used_fraction = basis.width * (effect - 1) / basis.rows.total
    effect /= 1 - min(used_fraction, MAX_LEVERAGE)
    corrected = statistic / effect
    # The prewhitened test is biased by a direction that was fitted to the residuals,
    # and by a function of the model's columns, whose errors the residuals hold.
    is_new_line = degrees < 1.5 and not (
        basis.effects or np.isin(columns, model.columns).any()
    )
    if is_serial and is_new_line and corrected < 2 * CONFIG.decisive_evidence:
        prewhitened = structure.compute_prewhitened_statistic(pair, model.features)
        corrected = max(corrected, min(prewhitened, statistic))
    return corrected
