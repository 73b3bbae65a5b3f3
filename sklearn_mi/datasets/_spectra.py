"""Correlated power spectra (Shin and Kim, 2024, eq. 14)."""

from functools import lru_cache
from numbers import Real

import numpy as np
from scipy.integrate import trapezoid
from scipy.optimize import brentq
from scipy.special import i0e, k0e
from sklearn.utils import check_scalar

from ._base import Dataset, Seed, create_rng, format_dataset, validate_options

_MAX_MI_PER_BIN = 5  # beyond it, the integral loses precision


@validate_options
def make_power_spectra(
    n_samples: int = 10_000,
    *,
    n_bins: int = 20,
    mi: float = 4.0,
    random_state: Seed = None,
) -> Dataset:
    """Two power spectra: squared moduli of correlated complex Gaussians.

    Parameters
    ----------
    n_samples : int, default=10000
        The number of frames.
    n_bins : int, default=20
        The number of bins per variable. The bins are independent, with mean 1.
    mi : float, default=4.0
        The total MI, divided equally among the bins; at most 5 nats per bin.
    random_state : int, RandomState or None, default=None
        Seeds the sample.

    Returns
    -------
    X, Y : ndarray of shape (n_samples, n_bins)
        The spectra.
    mi : float
        Their MI, in nats.

    Examples
    --------
    >>> from sklearn_mi.datasets import make_power_spectra
    >>> X, Y, mi = make_power_spectra(100, mi=12, random_state=0)
    >>> X.shape, Y.shape, mi
    ((100, 20), (100, 20), 12.0)
    """
    rng = create_rng(n_samples, random_state)
    check_scalar(mi, "mi", Real, min_val=0, max_val=_MAX_MI_PER_BIN * n_bins)
    r = find_power_correlation(mi / n_bins)
    x_power, y_power = np.zeros((2, n_samples, n_bins))
    for _part in ("real", "imaginary"):
        x, noise = rng.standard_normal((2, n_samples, n_bins))
        x_power += x**2 / 2
        y_power += (np.sqrt(r) * x + np.sqrt(1 - r) * noise) ** 2 / 2
    return format_dataset(x_power, y_power, mi)


def compute_bin_mi(r: float) -> float:
    """Return the MI of two bins whose powers have correlation ``r``."""
    root = np.sqrt(r)
    log_t = np.linspace(-20, np.log(50 / (1 - root)), 2000)
    t = np.exp(log_t)
    density = (1 - r) * t * i0e(root * t) * k0e(t) * np.exp((root - 1) * t)
    log_bessel = trapezoid(t * density * (np.log(i0e(root * t)) + root * t), log_t)
    return float(log_bessel - np.log1p(-r) - 2 * r / (1 - r))


@lru_cache(maxsize=64)
def find_power_correlation(mi: float) -> float:
    """Return the correlation ``r`` at which ``compute_bin_mi(r)`` is ``mi``."""
    if mi < 1e-8:
        return float(np.sqrt(2 * mi))
    return float(brentq(lambda r: compute_bin_mi(r) - mi, 0, 1 - 5e-6, xtol=1e-15))
