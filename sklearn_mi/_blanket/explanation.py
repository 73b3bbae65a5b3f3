"""The gain of each selected column, and those that make another one redundant."""

import numpy as np

from .._conditional.least_squares import solve_ridge
from .._typing import Array
from .config import CONFIG
from .features import WIDTH
from .model import Model, TermResult
from .significance import evaluate_column

_RIDGE = 0.01  # stops collinear terms from taking large shares of opposite signs
_MAX_VECTORS = 24


def trace_path(base: Model, final: Model) -> dict[int, TermResult]:
    """Test each column that ``final`` adds to ``base``, given those before it.

    A test understates a large gain, so each is at least the rise in the log likelihood
    of a class target. The late columns of a large selection are tested in batches.
    """
    columns = [column for column in final.columns if column not in base.columns]
    model, class_count = base, len(base.data.class_targets)
    results: dict[int, TermResult] = {}
    while (start := len(results)) < len(columns):
        is_large = start >= CONFIG.min_large_count
        size = int(start * CONFIG.batch_fraction) if is_large else 1
        batch = columns[start : start + size]
        results |= {j: evaluate_column(model, j, final.terms) for j in batch}
        present, used = {*batch, *model.columns}, set(model.terms)
        added = [t for t in final.terms if present >= set(t.columns) and t not in used]
        previous, model = model, model.add_terms(added)
        if size == 1 and class_count:
            pairs = zip(model.residuals[:class_count], previous.residuals, strict=False)
            rise = max(new.information - old.information for new, old in pairs)
            result = results[batch[0]]
            results[batch[0]] = result._replace(gain=max(result.gain, rise))
    return results


def find_explainers(model: Model, null: Model, columns: Array) -> list[tuple[int, ...]]:
    """Return the model's columns that explain each of ``columns``, strongest first.

    A column's features are regressed on the model's terms. Its covariance with the
    target, the residuals of the empty model ``null``, is then a sum over those terms.
    """
    data, targets = model.data, null.vectors[:_MAX_VECTORS]
    if not (model.terms and len(columns)):
        return [()] * len(columns)
    blocks, owners = [], []
    for term in model.terms:
        if term.width:
            blocks.append(data.columns.build_features(term))
        else:  # the fixed effects matter only through the level means of the target
            effects = data.rows.build_effects(data.columns.codes[term.column])
            blocks.append((effects.T @ (effects @ targets.T)).T / data.rows.root)
        shares = np.isin(model.columns, term.columns) / len(term.columns)
        owners += [shares] * len(blocks[-1])
    terms = null.basis.standardize_features(np.vstack(blocks))
    features = data.columns.coarse[columns].reshape(len(columns) * WIDTH, -1)
    loadings = terms.astype(np.float32) @ features.T
    coefficients = solve_ridge(terms @ terms.T, loadings, _RIDGE)
    covariances = features @ targets.astype(np.float32).T
    contributions = coefficients.T * (covariances @ (targets @ terms.T))
    by_column = contributions.reshape(len(columns), WIDTH, -1).sum(axis=1)
    totals = np.sum(covariances.reshape(len(columns), -1) ** 2, axis=1, keepdims=True)
    fractions = by_column @ np.array(owners) / (totals + 1e-9)
    return [_name_explainers(row, model.columns) for row in fractions]


def _name_explainers(fractions: Array, columns: list[int]) -> tuple[int, ...]:
    min_total, min_fraction = CONFIG.redundant_fractions
    if fractions.sum() < min_total:
        return ()
    count = np.sum(fractions >= min(min_fraction, fractions.max() / 2))
    return tuple(columns[k] for k in np.argsort(-fractions, kind="stable")[:count])
