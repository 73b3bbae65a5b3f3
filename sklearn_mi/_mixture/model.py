"""A mixture of Gaussians, fitted by EM and grown by splitting components."""

import time

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp, softmax

from .._state import fitted_state
from .._typing import Array
from .config import CONFIG

# These limit time.
_COMPONENT_COUNTS = (2, 3, 4, 5, 6, 8, 11, 15, 20)
_MAX_ITERATIONS = 60
_MIN_ITERATIONS = 8  # a split gains little at first
_MAX_STALLED_SIZES = 2


@fitted_state
class Mixture:
    """``weights`` is (k,), ``means`` (k, d) and ``covariances`` (k, d, d)."""

    weights: Array
    means: Array
    covariances: Array

    def select_marginal(self, columns: slice) -> Mixture:
        covariances = self.covariances[:, columns, columns]
        return Mixture(self.weights, self.means[:, columns], covariances)

    def compute_log_terms(self, points: Array) -> Array:
        """Return (k, n_rows) weighted log densities, without the Gaussian constant."""
        factors = np.linalg.cholesky(self.covariances)
        whiteners = np.linalg.inv(factors).mT.astype(points.dtype)
        terms = np.empty((len(factors), len(points)))
        for index, mean in enumerate(self.means.astype(points.dtype)):
            white = (points - mean) @ whiteners[index]
            terms[index] = np.einsum("ij,ij->i", white, white) / -2
        offsets = np.log(self.weights) - np.log(factors.diagonal(0, 1, 2)).sum(axis=1)
        return np.asarray(terms + offsets[:, None])

    def compute_log_density(self, points: Array) -> Array:
        return np.asarray(logsumexp(self.compute_log_terms(points), axis=0))

    def compute_posteriors(self, points: Array) -> Array:
        return np.asarray(softmax(self.compute_log_terms(points), axis=0))

    def compute_log_ratios(self, points: Array, x_width: int) -> Array:
        """Return ln q(x, y) / (q(x) q(y)), where x is the first ``x_width`` columns."""
        ratios = self.compute_log_density(points)
        for columns in (slice(x_width), slice(x_width, None)):
            ratios -= self.select_marginal(columns).compute_log_density(
                points[:, columns]
            )
        return ratios

    def draw_points(self, count: int, rng: Generator) -> Array:
        sizes = rng.multinomial(count, self.weights)
        parts = zip(self.means, self.covariances, sizes, strict=True)
        return np.vstack(
            [rng.multivariate_normal(*p, method="cholesky") for p in parts]
        )


def fit_mixture(points: Array, posteriors: Array, ridge: Array) -> Mixture:
    """Run EM from (k, n_rows) ``posteriors``. ``ridge`` is added to each variance."""
    prior = CONFIG.prior_rows * np.cov(points.T)
    previous = -np.inf
    for iteration in range(_MAX_ITERATIONS if len(posteriors) > 1 else 1):
        counts = posteriors.sum(axis=1) + CONFIG.prior_rows
        means = posteriors @ points / counts[:, None]
        covariances = np.empty((len(counts), *prior.shape))
        for index, posterior in enumerate(posteriors):
            rows = np.flatnonzero(posterior > 1e-6)
            residuals = points[rows] - means[index].astype(points.dtype)
            residuals *= np.sqrt(posterior[rows, None])
            covariances[index] = (residuals.T @ residuals + prior) / counts[index]
        model = Mixture(counts / counts.sum(), means, covariances + np.diag(ridge))
        terms = model.compute_log_terms(points)
        densities = logsumexp(terms, axis=0)
        posteriors, gain = np.exp(terms - densities), densities.mean() - previous
        if iteration >= _MIN_ITERATIONS and gain < CONFIG.tolerance * len(ridge):
            break
        previous = densities.mean()
    return model


def grow_mixture(train: Array, test: Array, ridge: Array, deadline: float) -> Mixture:
    """Return the mixture of ``train`` whose size gives ``test`` the most likelihood."""
    best = model = fit_mixture(train, np.ones((1, len(train))), ridge)
    best_densities, stalled_count = best.compute_log_density(test), 0
    for count in _COMPONENT_COUNTS:
        if stalled_count == _MAX_STALLED_SIZES or time.monotonic() > deadline:
            break
        model = fit_mixture(train, _split_components(model, train, count), ridge)
        gains = model.compute_log_density(test) - best_densities
        stalled_count += 1
        if gains.mean() > gains.std() / np.sqrt(len(test)):
            best, best_densities, stalled_count = model, best_densities + gains, 0
    return best


def _split_components(model: Mixture, points: Array, count: int) -> Array:
    """Return ``count`` posteriors: the heaviest components are each cut in two."""
    posteriors = model.compute_posteriors(points)
    halves = []
    for index in np.argsort(-model.weights)[: count - len(posteriors)]:
        axis = np.linalg.eigh(model.covariances[index])[1][:, -1]
        halves.append(posteriors[index] * ((points - model.means[index]) @ axis > 0))
        posteriors[index] -= halves[-1]
    return np.vstack([posteriors, *halves])
