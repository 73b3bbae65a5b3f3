"""Two suites of named distributions."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from .._typing import Array
from .._validation import StrOptions, validate_keywords
from ._base import Dataset, Seed, create_rng, format_dataset
from ._parametric import make_gaussian, make_sine, make_student

type Pair = tuple[Array, Array]


def _make_additive(n_samples: int, noise: float, random_state: Seed) -> Dataset:
    rng = create_rng(n_samples, random_state)
    x = rng.uniform(size=n_samples)
    mi = noise - np.log(2 * noise) if noise <= 0.5 else 1 / (4 * noise)
    return format_dataset(x, x + rng.uniform(-noise, noise, n_samples), mi)


def _make_dense(n_samples: int, width: float, random_state: Seed) -> Dataset:
    rng = create_rng(n_samples, random_state)
    noise = rng.standard_normal((2, n_samples, int(width)))
    x, y = (noise + rng.standard_normal((n_samples, 1))) / np.sqrt(2)
    return format_dataset(x, y, np.log(width + 1) - np.log(2 * width + 1) / 2)


def _apply_wiggly(x: Array, y: Array) -> Pair:
    sin = np.sin
    return (
        x + 0.4 * sin(x) + 0.2 * sin(1.7 * x + 1) + 0.03 * sin(3.3 * x - 2.5),
        y - 0.4 * sin(0.4 * y) + 0.17 * sin(1.3 * y + 3.5) + 0.02 * sin(4.3 * y - 2.5),
    )


def _map_to_mixture(z: Array, weights: list[float], means: list[float]) -> Array:
    """Map standard normal ``z`` monotonically to a mixture of unit Gaussians."""
    grid = np.linspace(means[0] - 9, means[-1] + 9, 20_000)
    below, above = (ndtr(sign * (grid[:, None] - means)) @ weights for sign in (1, -1))
    z_grid = np.where(below < 0.5, ndtri(below), -ndtri(above))
    return np.asarray(np.interp(z, z_grid, grid))


def _apply_bimodal(x: Array, y: Array) -> Pair:
    x = _map_to_mixture(x, [0.3, 0.7], [0, 5])
    return x, _map_to_mixture(y, [0.5, 0.5], [-1, 3])


def _apply_swiss_roll(x: Array, y: Array) -> Pair:
    angle = 1.5 * np.pi * (1 + 2 * x)
    return angle * np.hstack([np.cos(angle), np.sin(angle)]) / 21, y


def _rotate_plane(z: Array, j: int) -> Array:
    """Rotate the columns ``j`` and ``j + 1`` by an angle of each row's mean square."""
    angle: Array = np.mean(z**2, axis=1)
    plane = (z[:, j] + 1j * z[:, j + 1]) * np.exp(1j * angle)
    return np.column_stack([z[:, :j], plane.real, plane.imag, z[:, j + 2 :]])


_MAPS: dict[str, Callable[[Array, Array], Pair]] = {
    "asinh": lambda x, y: (np.arcsinh(x), np.arcsinh(y)),
    "bimodal": _apply_bimodal,
    "cdf": lambda x, y: (ndtr(x), ndtr(y)),
    "halfcube": lambda x, y: (x * np.sqrt(np.abs(x)), y * np.sqrt(np.abs(y))),
    "spiral": lambda x, y: (_rotate_plane(x, 0), _rotate_plane(y, 1)),
    "swissroll": _apply_swiss_roll,
    "wiggly": _apply_wiggly,
}
_DISTRIBUTIONS: dict[str, Callable[..., Dataset]] = {
    "additive": _make_additive,
    "dense": _make_dense,
    "normal": lambda n, rho, **seed: make_gaussian(n, correlation=rho, **seed),
    "sine": lambda n, noise, **seed: make_sine(n, noise=noise, **seed),
    "sparse": lambda n, d, **seed: make_gaussian(
        n, n_features=int(d), correlation=0.8, n_informative=2, **seed
    ),
    "student": lambda n, d, v, **seed: make_student(n, n_features=int(d), df=v, **seed),
}

#: The names that :func:`make_one_column` takes.
ONE_COLUMN_LAWS = (
    *(f"normal-{rho}" for rho in (0, 0.3, 0.75, 0.95, 0.995)),
    *("additive-0.1", "additive-0.75", "student-1-1", "sine-0.1", "sine-0.5"),
)

#: The names that :func:`make_beyond_normal` takes.
BEYOND_NORMAL_TASKS = (
    "normal-0.75",
    *(f"normal-0.75+{m}" for m in ("cdf", "halfcube", "wiggly", "bimodal")),
    "normal-0.75+cdf+swissroll",
    *("additive-0.1", "additive-0.75"),
    *(f"dense-{d}" for d in (2, 3, 5, 25, 50)),
    *(f"sparse-{d}" for d in (2, 3, 5, 25)),
    *(
        f"sparse-{d}+{maps}"
        for maps in ("cdf", "halfcube", "spiral", "cdf+spiral")
        for d in (3, 5, 25)
    ),
    *(f"student-{dv}" for dv in ("1-1", "2-1", "2-2", "3-2", "3-3", "5-2", "5-3")),
    *(f"student-{dv}+asinh" for dv in ("1-1", "2-1", "3-2", "5-2")),
)


def _make_named(name: str, n_samples: int, seed: Seed) -> Dataset:
    base_name, *map_names = name.split("+")
    family, *numbers = base_name.split("-")
    make_dataset = _DISTRIBUTIONS[family]
    x, y, mi = make_dataset(n_samples, *map(float, numbers), random_state=seed)
    for map_name in map_names:
        x, y = _MAPS[map_name](x, y)
    return format_dataset(x, y, mi)


@validate_keywords(law=[StrOptions(set(ONE_COLUMN_LAWS))])
def make_one_column(
    n_samples: int = 10_000, *, law: str = "normal-0.75", random_state: Seed = None
) -> Dataset:
    """One of ten univariate pairs, from independent to nearly deterministic.

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows.
    law : str, default="normal-0.75"
        One of ``ONE_COLUMN_LAWS``: ``normal-<correlation>``, ``sine-<noise>``,
        ``additive-<e>`` (X uniform on (0, 1) plus noise uniform on (-e, e)), or
        ``student-1-1``.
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
    >>> from sklearn_mi.datasets import make_one_column
    >>> round(make_one_column(100, law="additive-0.75")[2], 4)
    0.3333
    """
    return _make_named(law, n_samples, random_state)


@validate_keywords(task=[StrOptions(set(BEYOND_NORMAL_TASKS))])
def make_beyond_normal(
    n_samples: int = 10_000, *, task: str = "normal-0.75", random_state: Seed = None
) -> Dataset:
    """One of the 40 tasks of "Beyond Normal" (Czyz et al., NeurIPS 2023).

    Parameters
    ----------
    n_samples : int, default=10000
        The number of rows.
    task : str, default="normal-0.75"
        One of ``BEYOND_NORMAL_TASKS``. A name is a base distribution, then the
        invertible maps applied to it, joined by ``+``. The distributions are
        ``normal-<correlation>``, ``additive-<noise>``, ``dense-<d>`` (all correlations
        1/2), ``sparse-<d>`` (two pairs with correlation 0.8) and ``student-<d>-<df>``,
        for d columns per variable.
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
    >>> from sklearn_mi.datasets import BEYOND_NORMAL_TASKS, make_beyond_normal
    >>> len(BEYOND_NORMAL_TASKS)
    40
    >>> X, Y, mi = make_beyond_normal(100, task="sparse-5+spiral")
    >>> X.shape, Y.shape, round(mi, 4)
    ((100, 5), (100, 5), 1.0217)
    """
    return _make_named(task, n_samples, random_state)
