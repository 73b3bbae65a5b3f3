"""Forward steps for columns that no test of a single column finds.

Each returns whether it added a column.
"""

from dataclasses import replace

import numpy as np

from .._histogram.binning import BinnedFeature
from .._histogram.contrasts import find_interacting_pairs
from .._typing import Array
from .config import CONFIG
from .features import Term
from .forward import ForwardPhase
from .joint_tests import (
    compute_global_pvalue,
    eliminate_columns,
    evaluate_group,
    find_collinear_columns,
)
from .model import Model, TermResult
from .significance import evaluate_term

_MAX_PAIRS = 16
_MAX_PAIRED_COLUMNS = 2000


def add_pair(forward: ForwardPhase) -> bool:
    """Add two columns that matter only through their product, as in XOR."""
    model, candidates = forward.model, _list_paired_columns(forward)
    if forward.free_width < 2:
        return False
    results = [
        _evaluate_pair(model, *pair) for pair in _screen_pairs(model, candidates)
    ]
    level = forward.unit_level / len(forward.is_available)
    best = max(results, key=lambda result: round(result.evidence, 3), default=None)
    if best is None or best.evidence < -np.log(level):
        return False
    forward.add_results([best], forward.level)
    return True


def add_collinear_group(forward: ForwardPhase, alpha: float) -> bool:
    """Add collinear columns that matter only through their difference."""
    candidates = find_collinear_columns(forward.model, _list_paired_columns(forward))
    return _add_group(forward, candidates, alpha, is_strict=True)


def add_related_group(forward: ForwardPhase, alpha: float) -> bool:
    """Add columns that are significant alone, and jointly given the model."""
    candidates = _rank_related_columns(forward, forward.is_related)
    return bool(forward.levels) and _add_group(forward, candidates, alpha, False)


def add_likely_columns(forward: ForwardPhase, is_related: Array) -> bool:
    """Extend a selection from few rows, if the rest are jointly significant.

    Such a table has many small gains, which predict better together than the few that
    its rows can prove. So the ``is_related`` columns enter at a lenient level.
    """
    model, count = forward.model, len(forward.levels)
    if not count or model.data.rows.total > CONFIG.max_lenient_rows:
        return False
    kinds = (False, True) if model.data.class_targets else (False,)
    candidates = _rank_related_columns(forward, is_related)
    tests = [evaluate_group(replace(model, is_linear=k), candidates) for k in kinds]
    if max(test.evidence for test in tests) < -np.log(CONFIG.group_level):
        return False
    for is_linear in kinds:
        forward.set_linear(is_linear)
        while len(forward.levels) < CONFIG.max_lenient_growth * count:
            level = (len(forward.levels) + 1) / is_related.sum()
            level = min(level, CONFIG.max_lenient_level)
            if not (
                result := forward.find_term(forward.is_available & is_related, level)
            ):
                break
            forward.add_results([result], level)
    return len(forward.levels) > count


def add_first_column(forward: ForwardPhase, alpha: float) -> bool:
    """Add the best column to an empty model of few rows, if the global test passes."""
    model, data = forward.model, forward.model.data
    if (
        model.terms
        or not model.contrasts
        or len(data.rows.weight) > CONFIG.max_global_rows
    ):
        return False
    is_free = data.structure.is_exempt | (not model.has_dependent_rows)
    is_exchangeable = not (np.ptp(data.rows.weight) or data.structure.is_declared)
    if not is_exchangeable or is_free.mean() < CONFIG.min_exchangeable_fraction:
        return False
    candidates = np.flatnonzero(is_free & forward.is_available)
    if compute_global_pvalue(model, candidates) > alpha:
        return False
    shortlist = forward.rank_candidates()[: CONFIG.shortlist_size]
    best = max(map(forward.proposals.evaluate_column, shortlist))
    forward.add_results([best], CONFIG.group_level)
    return True


def _add_group(
    forward: ForwardPhase, candidates: Array, alpha: float, is_strict: bool
) -> bool:
    """Add the candidates that backward elimination keeps, if all are significant.

    With ``is_strict``, each must be significant alone, given the others.
    """
    test = evaluate_group(forward.model, candidates[: forward.free_width])
    if test.evidence < -np.log(alpha):
        return False
    joint_limit = np.inf if is_strict else -np.log(alpha)
    group = eliminate_columns(test, joint_limit, -np.log(forward.level))
    if len(group):
        terms = map(forward.model.data.columns.get_coarse_term, group)
        level = forward.level if is_strict else CONFIG.group_level
        forward.add_results([TermResult(0.0, 0.0, term) for term in terms], level)
    return len(group) > 0


def _rank_related_columns(forward: ForwardPhase, is_related: Array) -> Array:
    order = np.argsort(-forward.first_evidence.round(3), kind="stable")
    return np.asarray(order[(forward.is_available & is_related)[order]])


def _list_paired_columns(forward: ForwardPhase) -> Array:
    return np.sort(forward.rank_candidates()[:_MAX_PAIRED_COLUMNS])


def _screen_pairs(model: Model, candidates: Array) -> list[tuple[int, int]]:
    codes = model.data.columns.codes
    features = [BinnedFeature(codes[j, None], 0, True) for j in candidates]
    responses = model.vectors[model.mean_vectors] * model.data.rows.root
    responses /= np.sqrt(np.mean(responses**2, axis=1, keepdims=True)).clip(min=1)
    hits = find_interacting_pairs(
        features, responses.astype(np.float32), _MAX_PAIRS, CONFIG.pair_screen_level
    )
    return [(int(candidates[i]), int(candidates[j])) for i, j in hits]


def _evaluate_pair(model: Model, first: int, second: int) -> TermResult:
    """Test the product of two columns, given each of them alone."""
    terms = [model.data.columns.get_coarse_term(j) for j in (first, second)]
    return evaluate_term(model.add_terms(terms), Term(second, (first,)))
