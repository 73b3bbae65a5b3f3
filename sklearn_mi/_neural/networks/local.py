"""One small network for all the bins of a spectrum, from a local Gaussian start."""

from typing import override

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from ..._typing import Array
from ..encoding import Data
from ..folds import Fold
from ..local import Y_WINDOW_COUNT, LocalStart, compute_residuals, make_windows
from ..local_check import (
    find_hard_negatives,
    is_misfit,
    measure_hard_excess,
    measure_total_correlation,
)
from . import layers
from .base import PointwiseEstimates
from .density import DensityNetwork
from .layers import make_buffer, make_parameter
from .stacked import RidgeLinear

# These limit time, and keep the activations of a block in the cache.
_BLOCK_BINS = 1024
_MAX_CHECK_ROWS = 4096
_QUERY_COUNT = 192
_NEGATIVE_COUNT = 12
_MIN_TRAINED_FRACTION = 0.9  # the gaps of a time series leave some rows out
# Stored weights depend on these.
_COMPONENT_COUNT = 4
_HIDDEN_GAIN = 0.3


class LocalNetwork(DensityNetwork):
    """Each bin of y given the means of windows of x around it, and of y below it.

    The network also takes the bin's position, prediction and residual scale.
    """

    def __init__(self, start: LocalStart, rng: Generator) -> None:
        super().__init__(start)
        x_width, self.y_width = (d.encoding.value_count for d in start.designs)
        self.block_size = max(1, _BLOCK_BINS // self.y_width)
        self.gaussian_start = start.slopes[0], start.scales[0]
        ends, weights = make_windows(x_width, self.y_width)
        self.ends = nn.Buffer(torch.tensor(ends.ravel()))
        self.window_weights = make_buffer(weights[..., None])
        is_visible = np.arange(len(weights)) < np.c_[[len(weights), Y_WINDOW_COUNT]]
        self.is_visible = make_buffer(is_visible[:, None, :, None, None])
        self.slopes = make_buffer(start.slopes.mT[..., None])
        self.scales = make_buffer(start.scales[..., None])
        positions = (np.arange(self.y_width) + 0.5) / self.y_width
        constants = 4 * positions - 2, np.log(positions) + 1, np.log(start.scales)
        self.constants = make_buffer(
            np.stack(np.broadcast_arrays(*constants), 1)[..., None]
        )
        hidden, input_count = start.hidden_size // 2, len(weights) + 1 + len(constants)
        shapes = (hidden, input_count), (hidden, hidden)
        # Equal initial weights make the errors of the two models cancel.
        self.first, self.middle = (
            RidgeLinear(
                np.tile(rng.normal(0, 0.7 / s[1] ** 0.5, s), (len(start.scales), 1, 1))
            )
            for s in shapes
        )
        bias = layers.initialize_mixture(_COMPONENT_COUNT).reshape(-1, 1)
        self.last = RidgeLinear(np.zeros((len(start.scales), len(bias), hidden)))
        self.last.bias = make_parameter(np.tile(bias, (len(start.scales), 1, 1)))

    def _predict_bins(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Return the start's residuals, and the parameters of their mixtures."""
        row_count = y.shape[2]
        sums = nn.functional.pad(torch.cat([y, x], dim=1).cumsum(dim=1), (0, 0, 1, 0))
        ends = sums.index_select(1, self.ends).view(len(y), 2, -1, *y.shape[1:])
        windows = (ends[:, 1] - ends[:, 0]) * self.window_weights
        windows = (windows * self.is_visible).flatten(0, 1)
        means = (windows * self.slopes).sum(dim=1)
        constants = self.constants.expand(-1, -1, -1, row_count)
        inputs = torch.cat([windows, means[:, None], constants], dim=1).flatten(2)
        hidden = self.middle.apply_residual(self.first(inputs)) * _HIDDEN_GAIN
        return ((y.repeat(2, 1, 1) - means) / self.scales).flatten(1), self.last(hidden)

    @override
    def compute_log_densities(self, *batch: Tensor) -> Tensor:
        x, _, y, has_density = batch
        densities = layers.compute_mixture_density(*self._predict_bins(x, y), (-5, 5))
        densities = densities.view(-1, *y.shape[1:]) - self.scales.log()
        return (densities * has_density.repeat(2, 1, 1)).sum(dim=1)

    @override
    def estimate_excess(self, data: Data, rows: Array) -> float:
        """Return the nats of structure in y that q(y) has missed, by two checks.

        If they reject the model, that is all of its estimate.
        """
        rows = rows[: _MAX_CHECK_ROWS // self.fold_count]
        if len(rows) <= _NEGATIVE_COUNT + 1:
            return 0.0
        excess = max(
            self._check_correlations(data, rows), self._check_pairs(data, rows)
        )
        value = self.estimate_pointwise(data, rows).mean if excess else 0.0
        return max(excess, value) if is_misfit(excess, value, self.y_width) else excess

    def _check_correlations(self, data: Data, rows: Array) -> float:
        """Measure the correlations between bins that q(y) leaves."""
        innovations = []
        with self.use_evaluation_mode():
            for block in np.array_split(rows, -(-len(rows) // self.block_size)):
                batch = [t.permute(1, 2, 0) for t in self.convert_rows(data, block)]
                innovations.append(self._compute_innovations(*batch).cpu().numpy())
        by_fold = np.concatenate(innovations, axis=2).mT
        return measure_total_correlation(by_fold.reshape(-1, self.y_width))

    def _check_pairs(self, data: Data, rows: Array) -> float:
        """Score each y with the x of other rows that the Gaussian start likes best.

        They come from other folds, so they are no neighbors in a time series.
        """
        queries, candidates = rows[: _QUERY_COUNT // self.fold_count], rows.ravel()
        x, y = data[0][candidates], data[2][queries.ravel()]
        slopes, scales = self.gaussian_start
        targets = compute_residuals(0 * x[: len(y)], y, slopes).T / scales
        zeros = np.zeros((len(x), self.y_width), dtype=x.dtype)
        predictions = -compute_residuals(x, zeros, slopes).T / scales
        labels = np.arange(len(x)) % (
            self.fold_count if self.fold_count > 1 else len(x)
        )
        is_candidate = labels[: len(y), None] != labels
        negatives = find_hard_negatives(
            targets, predictions, is_candidate, _NEGATIVE_COUNT
        )
        ratios = [
            self.compute_paired_ratios(data, candidates[n], queries)
            for n in negatives.T
        ]
        return measure_hard_excess(np.array(ratios), int(is_candidate[0].sum()))

    @override
    def estimate_in_sample(self, data: Data, fold: Fold) -> PointwiseEstimates:
        """Evaluate each fold on another's test rows, if it has trained on those."""
        rows = np.roll(fold.test, 1, axis=1)
        if np.isin(rows[:, 0], fold.train[:, 0]).mean() < _MIN_TRAINED_FRACTION:
            return super().estimate_in_sample(data, fold)
        return self.estimate_pointwise(data, rows)

    def _compute_innovations(self, *batch: Tensor) -> Tensor:
        """Return (n_folds, n_bins, n_rows) normal scores of y under each q(y)."""
        x, _, y, has_density = batch
        residuals, outputs = (t[self.fold_count :] for t in self._predict_bins(x, y))
        logits, means, log_inverse_scales = outputs.chunk(3, dim=1)
        z = (residuals[:, None] - means) * log_inverse_scales.exp()
        quantiles = (logits.softmax(dim=1) * torch.special.ndtr(z)).sum(dim=1)
        scores: Tensor = torch.special.ndtri(quantiles.clamp(1e-5, 1 - 1e-5))
        return scores.view(y.shape) * has_density
