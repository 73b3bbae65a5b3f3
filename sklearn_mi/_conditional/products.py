"""The statistic of the conditional test: studentized sums of residual products."""

import numpy as np
from scipy.special import chdtrc

from .._typing import Array
from .chi_square import compute_chi_square_tail
from .config import CONFIG
from .residual_features import ProjectedFeatures


class ResidualProducts:
    """Scores the sums of products of (a, n) features of x and (b, n) features of y.

    The rows are stored in the ``order`` that sorts their ``strata``. The attribute
    ``x`` also holds the leading features of x times each of the (q, n) ``weights``.
    ``variance`` is the (a, b) variance of the sums over permutations within strata.
    """

    def __init__(self, features: ProjectedFeatures):
        x, y, strata = features.x, features.y, features.strata
        self.order = order = strata.argsort(kind="stable")
        x_count, y_count = x.leading_count, y.leading_count
        weighted = features.compute_weighted()
        self.x: Array = np.vstack([x.values, weighted], dtype=np.float32).take(order, 1)
        self.y: Array = y.values.astype(np.float32).take(order, 1)
        self._x_squares: Array = self.x**2
        x_degrees = np.append(x.degrees, [np.inf] * len(weighted))
        degrees = np.maximum.outer(x_degrees, y.degrees)
        is_weighted = np.isinf(degrees) & (np.arange(len(self.y)) < y_count)
        families = degrees <= 1, degrees <= 2, degrees < np.inf, is_weighted
        self._families: Array = np.reshape(families, (len(families), -1))
        self._starts = np.flatnonzero(np.diff(strata[order], prepend=-1))
        x_squares, y_squares = (self._sum_strata(f**2) for f in (self.x, self.y))
        x_squares /= (np.bincount(strata) - 1).clip(min=1)
        self.variance: Array = x_squares @ y_squares.T
        self._stratum_variance = x_squares[:x_count, None] * y_squares[:y_count]

    def measure_shrinkage(self, leverages: Array) -> Array:
        """Return the (a, b) factors by which in-sample residuals understate variances.

        A squared product shrinks by (1 - h)**2 at a row of leverage h, and the variance
        of the sum by only 1 - h.
        """
        factors = 1 / (1 - leverages[self.order].clip(max=CONFIG.max_leverage))
        x, y = self._x_squares, self.y.T**2
        return np.asarray((x * factors @ y + 1e-6) / (x @ y + 1e-6))

    def score_orders(self, orders: Array, inflation: Array) -> Array:
        """Return -ln of a rough p-value for each of the (k, n) orders of y.

        Each sum is divided by the larger of two standard errors: the empirical one,
        which allows for heteroscedasticity, and that of the permutations, which allows
        for rare events. ``inflation`` multiplies their (a, b) variances.
        """
        permuted = self.y.take(orders, axis=1)
        pvalues = [self._test_strata(permuted.swapaxes(0, 1), inflation)]
        rows, shape = permuted.reshape(-1, orders.shape[1]), (*permuted.shape[:2], -1)
        sums = (rows @ self.x.T).reshape(shape).transpose(1, 2, 0)
        variance = np.square(rows, out=rows) @ self._x_squares.T
        variance = variance.reshape(shape).transpose(1, 2, 0)
        variance = variance.clip(min=self.variance) * inflation + 1e-6
        squares = (sums**2 / variance).reshape(len(orders), -1)
        sizes, is_used = self._families.sum(axis=1), self._families.any(axis=0)
        totals = squares @ self._families.T
        leading, *others = compute_chi_square_tail(sizes.clip(min=1), totals).T
        largest = squares[:, is_used].max(axis=1)
        pvalues += [*others, compute_chi_square_tail(1, largest) * is_used.sum()]
        best = np.minimum(leading, CONFIG.secondary_penalty * np.min(pvalues, axis=0))
        return np.asarray(-np.log(best + 1e-300))

    def _test_strata(self, permuted: Array, inflation: Array) -> Array:
        """Test the leading products in each stratum, where their signs may differ."""
        x_count, y_count, _ = self._stratum_variance.shape
        products = self.x[:x_count, None] * permuted[:, None, :y_count]
        squares = np.sum(self._sum_strata(products) ** 2, axis=(1, 2, 3))
        variance = self._sum_strata(products**2).clip(min=self._stratum_variance)
        variance = variance * inflation[:x_count, :y_count, None] + 1e-6
        # Satterthwaite's approximation, which weighs each stratum by its variance.
        total, squared = (np.sum(variance**k, axis=(1, 2, 3)) for k in (1, 2))
        return np.asarray(chdtrc(total**2 / squared, squares * total / squared))

    def _sum_strata(self, values: Array) -> Array:
        return np.asarray(np.add.reduceat(values, self._starts, axis=-1))
