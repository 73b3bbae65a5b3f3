"""Adjust two columns for a few columns of Z in one step, if they are linear in them.

The general adjustment tests one extension after another, which on a small sample takes
ten times as long as the estimate. Here one score test covers them all: Neyman's smooth
test, on products of cosines of the ranks of Z.
"""

from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs
from scipy.special import betainccinv, ndtri

from .._data.sample import Sample
from .._data.table import Table
from .._serial.autocorrelation import standardize_series
from .._typing import Array
from .config import CONFIG
from .design import compute_cosines
from .least_squares import remove_span
from .single_index import find_significant_wave


def find_linear_residuals(sample: Sample) -> Sample | None:
    """Return the residuals of x and y on z, or None unless z has no other effect.

    The other effects are on the mean, on the scale, and on the correlation.
    """
    if (tables := _split_columns(sample)) is None:
        return None
    quantiles = np.array([t.levels.doubled_ranks for t in tables]) / (2 * sample.n_rows)
    columns = _choose_encodings(tables, quantiles)
    linear = columns[2:]
    residuals = remove_span(columns[:2], linear)
    variances = np.vecdot(residuals, residuals) / sample.n_rows
    if variances.min() < CONFIG.min_linear_variance:
        return None
    residuals /= np.sqrt(variances)[:, None]
    if not _is_unrelated(residuals, linear, _build_cosines(quantiles[2:])):
        return None
    # The cosines of several columns leave out the fast diagonal waves.
    if len(linear) > 1:
        total = residuals[0] + np.copysign(1, np.vecdot(*residuals)) * residuals[1]
        if find_significant_wave(linear.astype(np.float32), total) is not None:
            return None
    x, y = (Table.from_array(values[:, None]) for values in residuals)
    return replace(sample, x=x, y=y, z=None, keeps_state=False)


def _split_columns(sample: Sample) -> list[Table] | None:
    """Return x, y and each column of z, if they are few, continuous and unweighted."""
    x, y, z = sample.x, sample.y, sample.z
    assert z is not None
    if not (
        x.n_columns == y.n_columns == 1
        and z.n_columns <= CONFIG.max_screened_columns
        and CONFIG.min_screened_rows <= sample.n_rows <= CONFIG.max_screened_rows
        and sample.weight is None
        and not sample.has_dependent_rows
    ):
        return None
    tables = [x, y, *(z.select_columns(slice(j, j + 1)) for j in range(z.n_columns))]
    max_ties = CONFIG.tie_fraction * sample.n_rows
    is_continuous = all(
        not (table.is_nominal[0] or table.levels.has_missing)
        and 2 * len(table.levels) > sample.n_rows
        and table.levels.counts.max() < max_ties
        for table in tables
    )
    return tables if is_continuous else None


def _choose_encodings(tables: list[Table], quantiles: Array) -> Array:
    """Return (k, n) standardized values, or normal scores where those differ much."""
    scores = ndtri(quantiles)
    values = np.array([table.values[:, 0] for table in tables], dtype=float)
    values = values / 2 - values[:, :1] / 2  # so that differences cannot overflow
    values /= np.abs(values).max(axis=1, keepdims=True)
    values, scores = standardize_series(np.array([values, scores]))
    is_normal = np.vecdot(values, scores) >= CONFIG.normal_correlation * scores.shape[1]
    return np.asarray(np.where(is_normal[:, None], values, scores))


@cache
def _list_frequencies(column_count: int) -> Array:
    """Return (column_count, k) frequencies, by the product of each plus 1.

    That order, the hyperbolic cross, puts fast waves of one column beside slow waves of
    several.
    """
    grid = np.indices([CONFIG.max_screen_width + 1] * column_count, np.int32)
    grid = grid.reshape(column_count, -1)
    order = np.argsort((grid + 1).prod(axis=0), kind="stable")
    return np.asarray(grid[:, order[1 : CONFIG.max_screen_width + 1]])


def _build_cosines(quantiles: Array) -> Array:
    """Return (k, n) centered products of cosines of (d, n) ``quantiles``."""
    width = int(quantiles.shape[1] * CONFIG.max_linear_fraction) - len(quantiles)
    frequencies = _list_frequencies(len(quantiles))[:, :width]
    products: Array = np.ones(1)
    for position, indices in zip(quantiles, frequencies, strict=True):
        products = products * compute_cosines(position, int(indices.max()))[indices]
    return np.asarray(products - products.sum(axis=1)[:, None] / quantiles.shape[1])


def _is_unrelated(residuals: Array, linear: Array, cosines: Array) -> bool:
    """Test moments of (2, n) residuals of variance 1 on 2, 4, 8, ... ``cosines``."""
    bounded = np.tanh(residuals)
    moments = np.concatenate([np.abs(bounded), bounded[:1] * bounded[1:]])
    targets = np.concatenate([residuals, standardize_series(moments)])
    basis, row_count = np.concatenate([linear, cosines]), targets.shape[1]
    gram = basis @ basis.T
    gram.ravel()[:: len(gram) + 1] += 1e-9 * row_count
    # The Cholesky factor orthonormalizes in order, so nested fits are partial sums.
    components = dtrtrs(dpotrf(gram.T)[0], basis @ targets.T, trans=1)[0]
    widths, limits = _compute_critical_values(row_count, len(linear), len(cosines))
    return bool((np.square(components).cumsum(axis=0)[widths - 1] < limits).all())


@lru_cache(maxsize=256)
def _compute_critical_values(
    row_count: int, linear_count: int, cosine_count: int
) -> tuple[Array, Array]:
    """Return (k,) counts of regressors, and (k, 5) critical sums of squares.

    They are those of F-tests with Bonferroni's correction. The first two targets have
    no component along the linear terms.
    """
    counts = 2 ** np.arange(1, (cosine_count - 1).bit_length() + 1)
    widths = linear_count + counts.clip(max=cosine_count)[:, None]
    degrees = widths - linear_count * np.array([1, 1, 0, 0, 0])
    level = CONFIG.screen_level / degrees.size
    fractions = betainccinv(degrees / 2, (row_count - 1 - widths) / 2, level)
    return widths[:, 0], row_count * fractions
