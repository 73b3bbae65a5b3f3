"""A model of the targets given covariates, and each column's score beside it."""

from dataclasses import replace

import numpy as np
from scipy.sparse import issparse

from .._conditional.model import fit_conditional_model
from .._conditional.residual_features import stack_basis
from .._data.sample import Sample, keep_complete_rows
from .._data.table import Table
from .._serial.dependence import measure_dependence
from .._stats.ranks import split_into_blocks
from .._typing import Array
from .config import CONFIG
from .features import Term
from .forward import ForwardPhase
from .model import EncodedSample, Model
from .proposals import Proposals

_BLOCK_CELLS = 1 << 22
_MAX_SPARSE_CELLS = 2_000_000_000  # a few minutes
_TESTED_LEVEL = 0.05  # a screened p-value below it is replaced by the exact test's


def fit_covariates(data: EncodedSample, sample: Sample, covariates: list[int]) -> Model:
    """Return a model with all the significant terms of the columns ``covariates``.

    It starts too rich: a confounder that is too weak to be selected biases a test,
    whereas a spare feature costs one row.
    """
    columns, terms = data.columns, []
    is_smooth = data.rows.total > CONFIG.rows_per_smooth_covariate * len(covariates)
    for j in covariates:
        terms.append(columns.get_coarse_term(j))
        if columns.is_wide[j]:
            terms.append(Term(j))
        elif is_smooth or columns.is_nominal[j]:
            width = columns.count_features(Term(j, (), 1))
            terms += [Term(j, (), 1, width)] * (width > 0)
    if len(covariates) > 1:
        data.nuisance = _fit_tangents(sample, covariates)
    forward = ForwardPhase(data.fit_model(terms), 1.0, interactions=True)
    forward.refine_model()
    return forward.model


def _fit_tangents(sample: Sample, covariates: list[int]) -> Array:
    """Return (k, n) features that span a nonlinear regression of y on covariates."""
    z = sample.x.select_columns(covariates).to_dense()
    y = sample.y.select_columns(slice(CONFIG.max_network_targets))
    constant = Table.from_array(np.zeros((sample.n_rows, 1)))
    rows = np.arange(sample.n_rows)
    model = fit_conditional_model(replace(sample, x=constant, y=y, z=z, index=rows))
    blocks = [
        block for r in model.y.regressions for block in (r.fitted[None], r.tangents)
    ]
    basis = stack_basis(blocks, model.sample.n_rows)
    features = np.zeros((len(basis), sample.n_rows))
    features[:, model.sample.index] = basis
    return features


def score_given_covariates(
    sample: Sample, covariates: list[int]
) -> tuple[Array, Array]:
    """Return each column's conditional MI and p-value: 0 and 1 for the covariates.

    A score is 0 unless the p-value is below 0.05.
    """
    if (
        issparse(sample.x.values)
        and sample.n_rows * sample.x.n_columns > _MAX_SPARSE_CELLS
    ):
        raise ValueError(
            "Scores given covariates read every cell of this "
            f"{sample.n_rows:,} x {sample.x.n_columns:,} sparse matrix, over the limit "
            f"of {_MAX_SPARSE_CELLS:,}. Drop its rarest columns, or use MISelector."
        )
    scores, pvalues = np.zeros(sample.x.n_columns), np.ones(sample.x.n_columns)
    candidates = np.setdiff1d(np.arange(sample.x.n_columns), covariates)
    groups = [candidates]
    if sample.policy.missing == "drop":  # each column has its own complete rows
        sample = keep_complete_rows(sample, sample.x.select_columns(covariates))
        is_incomplete = np.isnan((sample.x.values * 0).sum(axis=0))[candidates]
        groups = [candidates[~is_incomplete], *candidates[is_incomplete, None]]
    for group in filter(len, groups):
        part = replace(sample, x=sample.x.select_columns([*covariates, *group]))
        if sample.policy.missing == "drop":
            part = part.drop_incomplete_rows(part.x)
        if part.n_rows > 1:
            scores[group], pvalues[group] = _score_blocks(part, len(covariates))
    return scores, pvalues


def _score_blocks(sample: Sample, covariate_count: int) -> Array:
    """Return (2, columns) scores and p-values of the columns after the covariates."""
    covariates, results, model = list(range(covariate_count)), [], None
    candidates = np.arange(covariate_count, sample.x.n_columns)
    for block in split_into_blocks(sample.n_rows, len(candidates), _BLOCK_CELLS):
        x = sample.x.select_columns([*covariates, *candidates[block]])
        part = replace(sample, x=x)
        effects = measure_dependence(part, runs_tests=False).design_effects
        data = EncodedSample(part, effects)
        if model is None:
            model = fit_covariates(data, part, covariates)
        else:
            data.nuisance = model.data.nuisance
            model = data.fit_model(model.terms)
        results.append(summarize_columns(Proposals(model, True))[:, covariate_count:])
    return np.hstack(results)


def summarize_columns(proposals: Proposals, max_tested: int | None = None) -> Array:
    """Return the (2, columns) gains and p-values of the columns outside the model.

    Past the ``max_tested`` strongest columns, both come from the screen.
    """
    if not proposals.is_current:
        proposals.rescreen_terms()
    model, evidence = proposals.model, proposals.evidence.max(axis=0)
    evidence[model.columns] = 0
    order = np.argsort(-evidence, kind="stable")
    tested = order[: np.sum(evidence > -np.log(_TESTED_LEVEL))][:max_tested]
    gains = evidence / model.basis.free_count
    for result in map(proposals.evaluate_column, tested):
        evidence[result.term.column], gains[result.term.column] = result[:2]
    pvalues = np.exp(-evidence.clip(min=0))
    return np.array([np.where(pvalues < _TESTED_LEVEL, gains, 0), pvalues])
