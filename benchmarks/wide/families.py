"""The wide and high-MI distributions on which the estimators were tuned.

Each sampler takes a generator and returns ``X, Y, mi``. Every map of a latent pair is
injective, so it keeps the MI.
"""

from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats
from scipy.linalg import toeplitz
from scipy.special import entr, logsumexp, ndtr, softmax

from sklearn_mi.datasets import make_power_spectra
from sklearn_mi.datasets._spectra import compute_bin_mi

MIXTURE_MEANS = np.array([-0.2, -0.1, 0, 0.3, 0.4])
MIXTURE_CORRELATIONS = np.array([-0.3, 0.5, 0.2, 0.4, 0.9])
INTEGRATION_DRAWS = 200_000


def draw_latent_pair(rng, row_count, rank, mi):
    rho = np.sqrt(1 - np.exp(-2 * mi / rank))
    latent, noise = rng.normal(size=(2, row_count, rank))
    return latent, rho * latent + np.sqrt(1 - rho**2) * noise


def draw_blobs(rng, row_count=2000, mi=3.0, size=16):
    """Images of a Gaussian spot at a latent position (Butakov et al.)."""
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, size)] * 2), axis=-1).reshape(-1, 2)
    X, Y = (
        np.exp(-((ndtr(latent)[:, None] - grid) ** 2).sum(axis=-1) / 0.08)
        for latent in draw_latent_pair(rng, row_count, 2, mi)
    )
    return X, Y, mi


def draw_teacher(rng, row_count=2000, mi=2.77, width=500):
    """Each latent vector through its own random network (Abdelaleem et al.)."""
    X, Y = (
        np.logaddexp(0, latent @ rng.normal(size=(10, 64)) / np.sqrt(10))
        @ rng.normal(size=(64, width))
        for latent in draw_latent_pair(rng, row_count, 10, mi)
    )
    return X, Y, mi


def draw_copies(rng, row_count=2000, mi=0.77):
    """Four columns, 498 copies of them and 498 of noise (Gowri et al.)."""
    X, Y = (
        np.hstack(
            [
                latent,
                latent[:, rng.integers(4, size=498)],
                rng.normal(size=(row_count, 498)),
            ]
        )
        for latent in draw_latent_pair(rng, row_count, 4, mi)
    )
    return X, Y, mi


def _draw_mixture_pair(rng, row_count, width):
    component = rng.integers(len(MIXTURE_MEANS), size=(row_count, 1))
    mean, rho = MIXTURE_MEANS[component], MIXTURE_CORRELATIONS[component]
    X, noise = rng.normal(size=(2, row_count, width))
    return X + mean, rho * X + np.sqrt(1 - rho**2) * noise + mean


@cache
def compute_mixture_mi(width):
    X, Y = _draw_mixture_pair(np.random.default_rng(0), INTEGRATION_DRAWS, width)
    terms = []
    for mean, rho in zip(MIXTURE_MEANS, MIXTURE_CORRELATIONS, strict=True):
        x, y = (stats.norm.logpdf(values - mean).sum(axis=1) for values in (X, Y))
        residuals = Y - mean - rho * (X - mean)
        conditional = stats.norm.logpdf(residuals, scale=np.sqrt(1 - rho**2))
        terms.append([x + conditional.sum(axis=1), x, y])
    joint, x, y = logsumexp(terms, axis=0) - np.log(len(terms))
    return float(np.mean(joint - x - y))


def draw_mixture(rng, row_count=10_000, width=32):
    """Five Gaussians with different paired correlations (Chen et al.)."""
    return *_draw_mixture_pair(rng, row_count, width), compute_mixture_mi(width)


def draw_wrapped(rng, row_count=10_000, width=32):
    """Linear mixtures of bounded and of lognormal sources (Chen et al.)."""
    mi = -width * np.log(1 - 0.7**2) / 2
    a, b = draw_latent_pair(rng, row_count, width, mi)
    mixing = np.tri(width) / np.arange(1, width + 1)[:, None]
    return np.tanh(a) @ mixing, np.exp(b) @ mixing, mi


def _draw_factor_columns(rng, latent, width, nuisance_count=10):
    """Return ``latent`` and nuisance factors, rotated into weak isotropic noise."""
    row_count, rank = latent.shape
    nuisance = 2 * rng.normal(size=(row_count, nuisance_count))
    noise = 0.2 * rng.normal(size=(row_count, width))
    basis = np.linalg.qr(rng.normal(size=(width, rank + nuisance_count)))[0]
    factors = np.hstack([latent, nuisance]) - noise @ basis
    return noise + factors @ basis.T


def draw_factors(rng, row_count=1000, width=4096, rank=6, mi=2.0):
    pair = draw_latent_pair(rng, row_count, rank, mi)
    return *(_draw_factor_columns(rng, 3 * latent, width) for latent in pair), mi


def draw_folded_factors(rng, row_count=3000, width=512, mi=1.5):
    """The factors of Y have random signs, so that no column correlates with X."""
    a, b = draw_latent_pair(rng, row_count, 2, mi)
    folded = stats.halfnorm.ppf(ndtr(b)) * rng.choice([-1, 1], b.shape)
    return *(_draw_factor_columns(rng, 2 * z, width, 4) for z in (a, folded)), mi


def draw_sparse_columns(rng, row_count=1000, width=1024, mi=1.5):
    """Five informative columns, among columns that share stronger factors."""
    X, Y = (
        np.hstack(
            [
                latent,
                rng.normal(size=(row_count, 8)) @ rng.normal(size=(8, width - 5)) / 3
                + rng.normal(size=(row_count, width - 5)),
            ]
        )[:, rng.permutation(width)]
        for latent in draw_latent_pair(rng, row_count, 5, mi)
    )
    return X, Y, mi


def draw_classes(rng, row_count=2000, width=768, class_count=10, distance=3.0):
    """Class means at the corners of a simplex, rotated into isotropic noise."""
    posterior = softmax(
        distance * rng.normal(size=(INTEGRATION_DRAWS, class_count))
        + distance**2 * np.eye(class_count)[0],
        axis=1,
    )
    mi = np.log(class_count) - entr(posterior).sum(axis=1).mean()
    means = distance * np.linalg.qr(rng.normal(size=(width, class_count)))[0].T
    label = rng.integers(class_count, size=row_count)
    return means[label] + rng.normal(size=(row_count, width)), label.astype(str), mi


def draw_spectra(rng, frame_count=1500, bin_count=257, mi_per_bin=0.2):
    seed, mi = int(rng.integers(2**31)), bin_count * mi_per_bin
    return make_power_spectra(frame_count, n_bins=bin_count, mi=mi, random_state=seed)


def draw_overlapping_spectra(rng, frame_count=3000, bin_count=513):
    """White noise and a noisy copy, in rectangular frames that overlap by 75%.

    The two real bins, at 0 and at the Nyquist frequency, are left out.
    """
    length = 2 * bin_count + 2
    signal, noise = rng.normal(size=(2, (frame_count + 3) * (length // 4)))
    X, Y = (
        abs(np.fft.rfft(sliding_window_view(s, length)[:: length // 4])[:, 1:-1]) ** 2
        for s in (signal, signal + noise)
    )
    return X, Y, bin_count * compute_bin_mi(0.5)


def draw_smooth_spectra(rng, frame_count=1500, bin_count=257):
    """Lognormal spectra with a shared loudness and envelope, and a sloping SNR."""
    lags = np.arange(bin_count)
    signal = 0.5 + toeplitz(0.95**lags) + 0.5 * toeplitz(0.4**lags)
    levels = np.geomspace(0.7, 4, bin_count)
    noise = np.outer(levels, levels) * toeplitz(0.4**lags)
    X, E = (
        rng.normal(size=(frame_count, bin_count)) @ np.linalg.cholesky(covariance).T
        for covariance in (signal, noise)
    )
    mi = (np.linalg.slogdet(signal + noise)[1] - np.linalg.slogdet(noise)[1]) / 2
    return np.exp(X), np.exp(X + E), mi


PUBLISHED = {
    "blobs": draw_blobs,
    "blobs at MI 7": partial(draw_blobs, row_count=10_000, mi=7.0),
    "teacher": draw_teacher,
    "copies": draw_copies,
    "mixture": draw_mixture,
    "wrapped": draw_wrapped,
}
TUNING = {
    "6 factors in 4,096 columns": draw_factors,
    "20 factors at MI 12": partial(
        draw_factors, row_count=3000, width=768, rank=20, mi=12.0
    ),
    "folded factors": draw_folded_factors,
    "5 of 1,024 columns": draw_sparse_columns,
    "10 classes in 768 columns": draw_classes,
}
SPECTRA = {
    "257 bins, 0.04 a bin": partial(draw_spectra, mi_per_bin=0.04),
    "257 bins, 0.2 a bin": draw_spectra,
    "257 bins, 1 a bin": partial(draw_spectra, mi_per_bin=1.0),
    "513 bins, overlapping frames": draw_overlapping_spectra,
    "257 correlated bins": draw_smooth_spectra,
}
