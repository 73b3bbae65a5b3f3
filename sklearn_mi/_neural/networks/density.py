"""Stacked pairs of densities, q(y | x) and q(y), whose log ratio estimates the MI."""

from typing import override

import numpy as np
from torch import Tensor

from ..._typing import Array
from ..encoding import Data
from .stacked import StackedNetwork


class DensityNetwork(StackedNetwork):
    """The stack holds each fold's q(y | x), then each q(y), which gets zeros for x.

    The first two input arrays describe x, and the others y, of ``y_width`` columns.
    """

    y_width: int

    def compute_log_densities(self, *batch: Tensor) -> Tensor:
        """Return (2 n_folds, n_rows) log densities, without the Gaussian constant."""
        raise NotImplementedError

    @override
    def compute_batch_losses(self, *batch: Tensor) -> Tensor:
        return -self.compute_log_densities(*batch).sum(dim=0) / self.fold_count

    @override
    def compute_batch_ratios(self, *batch: Tensor) -> Tensor:
        conditional, marginal = self.compute_log_densities(*batch).chunk(2)
        return conditional - marginal

    def compute_paired_ratios(self, data: Data, x_rows: Array, y_rows: Array) -> Array:
        """Return flat log ratios of x and y from different rows.

        ``y_rows`` has a column for each fold, and ``x_rows`` as many items.
        """
        x = [array[x_rows.ravel()] for array in data[:2]]
        y = [array[y_rows.ravel()] for array in data[2:]]
        indices = np.arange(y_rows.size).reshape(y_rows.shape)
        return self.compute_log_ratios(x + y, indices).ravel()
