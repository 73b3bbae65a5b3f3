"""Parametric distributions whose MI is a formula or a one-dimensional integral."""

import numpy as np
from scipy.integrate import trapezoid
from scipy.special import digamma, entr, gammaln, ndtr

from .._typing import Array
from ._base import Dataset, Seed, create_rng, format_dataset, validate_options

_NORMAL_ENTROPY = 0.5 * np.log(2 * np.pi * np.e)


@validate_options
def make_gaussian(
    n_samples: int = 10_000,
    *,
    n_features: int = 1,
    correlation: float = 0.75,
    n_informative: int | None = None,
    g: str = "shannon",
    random_state: Seed = None,
) -> Dataset:
    """Standard normal columns, each correlated with one of the other variable.

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows.
    n_features : int, default=1
        The number of columns per variable.
    correlation : float, default=0.75
        The correlation within each informative pair.
    n_informative : int, optional
        How many of the first pairs are correlated. By default all are.
    g : {"shannon", "chi2", "hellinger"}, default="shannon"
        Which general MI to return: that of u ln u, (u - 1)^2 or (sqrt(u) - 1)^2.
    random_state : int, RandomState or None, default=None
        Seeds the sample.

    Returns
    -------
    X, Y : ndarray
        The paired rows.
    mi : float
        Their MI, in nats.

    Examples
    --------
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, y, mi = make_gaussian(100, correlation=0.8, random_state=0)
    >>> X.shape, y.shape, round(mi, 3)
    ((100, 1), (100,), 0.511)
    """
    pair_count = n_features if n_informative is None else n_informative
    rng = create_rng(n_samples, random_state)
    if pair_count > n_features:
        raise ValueError(f"n_informative={pair_count} exceeds n_features={n_features}.")
    unexplained = 1 - correlation**2
    if g == "chi2":
        mi = unexplained**-pair_count - 1
    elif g == "hellinger":
        mi = 2 - 2 * (unexplained**0.25 / np.sqrt(1 - correlation**2 / 4)) ** pair_count
    else:
        mi = pair_count / 2 * np.log(1 / unexplained)
    x, y = rng.standard_normal((2, n_samples, n_features))
    y[:, :pair_count] *= np.sqrt(unexplained)
    y[:, :pair_count] += correlation * x[:, :pair_count]
    return format_dataset(x, y, mi)


@validate_options
def make_student(
    n_samples: int = 10_000,
    *,
    n_features: int = 1,
    df: float = 1.0,
    random_state: Seed = None,
) -> Dataset:
    """Uncorrelated Student columns: X and Y have only a row's scale in common.

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows.
    n_features : int, default=1
        The number of columns per variable.
    df : float, default=1.0
        The degrees of freedom. Fewer give heavier tails and more MI.
    random_state : int, RandomState or None, default=None
        Seeds the sample.

    Returns
    -------
    X, Y : ndarray
        The paired rows.
    mi : float
        Their MI, in nats.

    Examples
    --------
    >>> from sklearn_mi.datasets import make_student
    >>> round(make_student(100, n_features=2, df=1)[2], 3)
    0.432
    """
    rng = create_rng(n_samples, random_state)
    x, y = rng.standard_normal((2, n_samples, n_features))
    scale = np.sqrt(df / rng.chisquare(df, (n_samples, 1)))
    half_dofs = (df + n_features * np.arange(3)) / 2
    mi = (gammaln(half_dofs) - half_dofs * digamma(half_dofs)) @ [1, -2, 1]
    return format_dataset(x * scale, y * scale, mi)


@validate_options
def make_sine(
    n_samples: int = 10_000, *, noise: float = 0.1, random_state: Seed = None
) -> Dataset:
    """X uniform on (0, 1), and Y = sin(4 pi X) plus Gaussian noise.

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows.
    noise : float, default=0.1
        The standard deviation of the noise; above 0.001.
    random_state : int, RandomState or None, default=None
        Seeds the sample.

    Returns
    -------
    X, Y : ndarray
        The paired rows.
    mi : float
        Their MI, in nats.

    Examples
    --------
    >>> from sklearn_mi.datasets import make_sine
    >>> round(make_sine(100, noise=0.5)[2], 4)
    0.5297
    """
    rng = create_rng(n_samples, random_state)
    x = rng.uniform(size=n_samples)
    y = np.sin(4 * np.pi * x) + noise * rng.standard_normal(n_samples)
    count = int(20 + 3 / noise)
    means = np.cos(np.pi * (np.arange(count) + 0.5) / count)
    return format_dataset(x, y, _compute_mixture_mi(means / noise))


@validate_options
def make_shifted_classes(
    n_samples: int = 10_000, *, n_features: int = 4, random_state: Seed = None
) -> Dataset:
    """X uniform on {1, 2, 3, 4}, and Y standard normal about (X/2, 0, ..., 0).

    This is an experiment of the EDGE paper (Noshad, Zeng and Hero, 2019).

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows.
    n_features : int, default=4
        The number of columns of Y.
    random_state : int, RandomState or None, default=None
        Seeds the sample.

    Returns
    -------
    X, Y : ndarray
        The paired rows.
    mi : float
        Their MI, in nats.

    Examples
    --------
    >>> from sklearn_mi.datasets import make_shifted_classes
    >>> X, Y, mi = make_shifted_classes(100)
    >>> X.shape, Y.shape, round(mi, 5)
    ((100, 1), (100, 4), 0.13583)
    """
    rng = create_rng(n_samples, random_state)
    x = rng.randint(1, 5, n_samples)
    y = rng.standard_normal((n_samples, n_features))
    y[:, 0] += x / 2
    return format_dataset(x, y, _compute_mixture_mi(np.arange(1, 5) / 2))


@validate_options
def make_uniform_noise(
    n_samples: int = 10_000,
    *,
    n_features: int = 2,
    width: float = 1.0,
    random_state: Seed = None,
) -> Dataset:
    """X standard normal, and Y = X plus noise that is uniform on (0, width).

    This is an experiment of the EDGE paper (Noshad, Zeng and Hero, 2019).

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows.
    n_features : int, default=2
        The number of columns per variable.
    width : float, default=1.0
        The range of the noise.
    random_state : int, RandomState or None, default=None
        Seeds the sample.

    Returns
    -------
    X, Y : ndarray
        The paired rows.
    mi : float
        Their MI, in nats.

    Examples
    --------
    >>> from sklearn_mi.datasets import make_uniform_noise
    >>> round(make_uniform_noise(100, width=0.5)[2], 4)
    4.2448
    """
    rng = create_rng(n_samples, random_state)
    x = rng.standard_normal((n_samples, n_features))
    y = x + rng.uniform(0, width, x.shape)
    # The density of Y is symmetric, and flat beyond 10 from either end.
    grid = np.linspace(-10, min(width / 2, 10), 2000)
    mi = 2 * trapezoid(entr(ndtr(grid) - ndtr(grid - width)), grid) / width
    return format_dataset(x, y, n_features * mi)


def _compute_mixture_mi(means: Array) -> float:
    """Return the MI between a uniform choice of ``means`` and it plus N(0, 1)."""
    grid = np.arange(means.min() - 9, means.max() + 9, 0.1)
    density = sum(np.exp(-0.5 * (grid - mean) ** 2) for mean in means)
    density = density / (len(means) * np.sqrt(2 * np.pi))
    return float(trapezoid(entr(density), grid) - _NORMAL_ENTROPY)
