"""The covariance of two residuals that no smooth function of Z can explain.

A few hundred rows reveal a nonlinear confounder long before a regression can learn it.
What the regressions miss is modeled as a Gaussian process, which rows with similar Z
share. Dependence given Z is not shared between rows: it is the covariance that remains
at distance 0, the nugget of geostatistics.

The nugget covariance is positive if the sum of the residuals has a larger nugget
variance than their difference. In the eigenvectors of the process, each is a model with
two variance components, whose ratio is integrated on a grid. At a ratio of 0 the
posterior tail is the p-value of the ordinary partial correlation.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.special import chdtrc, fdtr, logsumexp, softmax

from .._histogram.floors import compute_pvalue_floor
from .._serial.autocorrelation import standardize_series
from .._typing import Array
from .config import CONFIG
from .covariances import (
    compute_additive_covariance,
    compute_matern_covariance,
    measure_relevance,
    remove_linear_trend,
)
from .model import ConditionalModel
from .residual_features import ProjectedFeatures


class NuggetPosterior(NamedTuple):
    """Grid points of some processes, given ``contrast_count`` degrees of freedom.

    ``log_weights`` are their log posterior weights, up to a constant.
    ``ratios`` holds the nugget variance of the difference over that of the sum.
    """

    log_weights: Array
    ratios: Array
    contrast_count: int

    def compute_pvalue(self) -> float:
        """Return twice the probability that the nugget covariance is not positive."""
        tails = fdtr(self.contrast_count, self.contrast_count, self.ratios)
        return min(1.0, 2 * float(softmax(self.log_weights) @ tails))

    def compute_correlation(self) -> float:
        """Return the correlation at the posterior mean of Fisher's z, at least 0."""
        fisher_z = -softmax(self.log_weights) @ np.log(self.ratios) / 2
        return max(0.0, float(np.tanh(fisher_z)))


def is_nugget_needed(model: ConditionalModel) -> bool:
    """Return whether the rows are few and independent, and Z is not discrete."""
    design = model.adjuster.design
    return (
        CONFIG.min_nugget_rows <= design.n_rows < CONFIG.min_deep_rows
        and len(design.linear) > 0
        and design.exact_strata is None
        and model.design_effect <= CONFIG.max_unblocked_effect
    )


class NuggetModel:
    """Splits the strongest covariance of the features into confounding and a nugget."""

    def __init__(self, model: ConditionalModel, features: ProjectedFeatures) -> None:
        self._model, projector = model, features.projector
        weighted = projector.project_rows(features.compute_weighted())
        x, y = np.vstack([features.x.values, weighted]), features.y.values
        correlations = standardize_series(x) @ y.T / y.shape[1]
        i, j = np.unravel_index(np.abs(correlations).argmax(), correlations.shape)
        self.correlation = abs(float(correlations[i, j]))
        self._pair_count = correlations.size
        first = standardize_series(x[i, None])[0] * np.sign(correlations[i, j])
        self._contrasts = np.array([first + y[j], first - y[j]], np.float32)
        self._linear = model.adjuster.design.linear
        self._inputs = self._linear.clip(-CONFIG.max_input, CONFIG.max_input)
        identity = projector.project_rows(np.eye(y.shape[1]))
        self._identity = identity.astype(np.float32)
        self._contrast_count = max(1, round(float(self._identity.trace())))

    def compute_pvalue(self) -> float:
        """Return the p-value of the nugget, or 0 if nothing suggests a process."""
        posteriors = self._detect_process(), self._detect_remainder()
        pvalues = (p.compute_pvalue() for p in posteriors if p is not None)
        return max(pvalues, default=0.0)

    def raise_to_floor(self, nats: float) -> float:
        """Keep a significant nugget's estimate above 0, where sparse strata hide it."""
        statistic = self._contrast_count * self.correlation**2
        pvalue = min(1.0, self._pair_count * float(chdtrc(1, statistic)))
        if self._convert_to_floor(pvalue) <= max(nats, 0):
            return nats
        return max(nats, self._convert_to_floor(max(pvalue, self.compute_pvalue())))

    def _convert_to_floor(self, pvalue: float) -> float:
        return float(compute_pvalue_floor(np.array(pvalue), self._contrast_count))

    def remove_confounding(self, nats: float) -> float:
        """Scale an estimate by the nugget's fraction of the covariance's Gaussian MI.

        The loss is bounded, since other features may hold most of the estimate.
        """
        if (posterior := self._detect_process()) is None:
            return nats
        correlations = np.array([posterior.compute_correlation(), self.correlation])
        nugget, total = -np.log1p(-(correlations**2).clip(1e-12, 1 - 1e-12)) / 2
        ratio = min(nats / total, CONFIG.max_confounding_ratio)
        return float(nats - ratio * max(0, total - nugget))

    @cached_property
    def _summaries(self) -> Array:
        summaries = self._model.x.summaries + self._model.y.summaries
        return standardize_series(np.reshape(summaries, (-1, self._linear.shape[1])))

    def _detect_process(self) -> NuggetPosterior | None:
        """Look for a function of all the inputs, of each, or of those in the fits."""
        inputs = self._inputs
        covariances = [compute_matern_covariance(inputs, np.ones(len(inputs)))]
        if 1 < len(inputs) <= CONFIG.max_additive_inputs:
            covariances.append(compute_additive_covariance(inputs))
        if len(inputs) > 1 and len(self._summaries):
            relevance = measure_relevance(inputs, self._summaries)
            covariances.append(compute_matern_covariance(inputs, relevance))
        matrices = list(map(self._project_matrix, covariances))
        if max(map(self._compute_score, matrices)) < CONFIG.min_process_score:
            return None
        return self._average_processes(matrices, CONFIG.min_evidence)

    def _detect_remainder(self) -> NuggetPosterior | None:
        """Look for the error of nonlinear fits, in the inputs along which they bend."""
        variables = self._model.x, self._model.y
        count = sum(any(r.is_nonlinear for r in v.regressions) for v in variables)
        if not count:
            return None
        curves = remove_linear_trend(self._summaries, self._linear)
        relevance = measure_relevance(self._inputs, curves)
        covariance = compute_matern_covariance(self._inputs, relevance)
        min_evidence = CONFIG.min_remainder_evidence[count - 1]
        return self._average_processes([self._project_matrix(covariance)], min_evidence)

    def _average_processes(
        self, covariances: list[Array], min_evidence: float
    ) -> NuggetPosterior | None:
        """Return their joint posterior, unless its Bayes factor is too low."""
        log_weights, ratios = np.hstack(list(map(self._integrate_ratios, covariances)))
        if logsumexp(log_weights) < np.log(min_evidence * len(covariances)):
            return None
        return NuggetPosterior(log_weights, ratios, self._contrast_count)

    def _project_matrix(self, covariance: Array) -> Array:
        """Return the covariance of a process's residuals, with mean eigenvalue 1."""
        projected = self._identity @ covariance @ self._identity
        scale = self._contrast_count / max(projected.trace(), 1e-3)
        return np.asarray(scale * projected)

    def _compute_score(self, covariance: Array) -> float:
        """Return the z-score for a process in the sum, which needs no eigenvectors."""
        excess, total = covariance - self._identity, self._contrasts[0]
        variance = total @ total / self._contrast_count
        scale = np.sqrt(2) * variance * np.linalg.norm(excess)
        return float(total @ excess @ total / (scale + 1e-12))

    def _integrate_ratios(self, covariance: Array) -> Array:
        """Return the (2, grid points) log weights and ratios of one process."""
        eigenvalues, axes = eigh(covariance + self._identity, driver="evd")
        # The basis of the regressions has the eigenvalue 0, and the rest at least 1.
        free = slice(-(count := self._contrast_count), None)
        squares = np.square(self._contrasts @ axes[:, free], dtype=float)
        grid = np.append(0, CONFIG.signal_ratios)
        precisions = 1 / (1 + grid[:, None] * _limit_white_part(eigenvalues[free] - 1))
        variances = squares @ precisions.T + 1e-12
        likelihoods = np.log(precisions).sum(axis=1) - count * np.log(variances)
        likelihoods = (likelihoods - likelihoods[:, :1]) / 2
        # The sum has a process. The difference has none in half of the prior, as if
        # one function acted on both variables, and otherwise one that is no stronger.
        prior = np.tri(len(grid))[1:]
        prior[:, 0] = len(prior)
        prior /= prior.sum(axis=1, keepdims=True) * len(prior)
        i, j = prior.nonzero()
        log_weights = likelihoods[0, i + 1] + likelihoods[1, j] + np.log(prior[i, j])
        nuggets = variances / (1 + CONFIG.rough_fraction * grid)
        return np.array([log_weights, nuggets[1, j] / nuggets[0, i + 1]])


def _limit_white_part(spectrum: Array) -> Array:
    """Stretch eigenvalues of mean 1, if the least is above ``max_white_fraction``."""
    stretch = (1 - CONFIG.max_white_fraction) / max(1 - spectrum.min(), 1e-3)
    return np.asarray(1 + (spectrum - 1) * max(stretch, 1)).clip(min=0)
