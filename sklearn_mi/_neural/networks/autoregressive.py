"""Masked networks (MADE) for q(y | x) and q(y), from a Gaussian start."""

from typing import override

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import silu

from ..._stats.contrastive import measure_shifted_excess
from ..._typing import Array
from ..design import NORM_COUNT
from ..encoding import Data
from ..state import AutoregressiveStart
from . import layers
from .base import Batch
from .density import DensityNetwork
from .layers import RBF_RANGE, make_buffer, make_parameter
from .stacked import GroupLassoLinear, PenalizedLayer, RidgeLinear

# These limit the time of the check on mismatched pairs.
_MAX_CHECK_ROWS = 2048
_MAX_CHECK_CELLS = 100_000
_MAX_CHECK_SHIFTS = 64
# Stored weights depend on these.
_COMPONENT_COUNT = 4
_RBF_COUNT = 7
_FEATURE_COUNT = _RBF_COUNT + 3
_MAP_SIZE = 32
_MAP_GAIN = 0.4
_HIDDEN_GAIN = 0.3


class AutoregressiveNetwork(DensityNetwork):
    """Each column of y given all of x and the columns before it.

    A column's parameters come from a masked MLP, and from a basis expansion of its own
    least-squares prediction. The two models of a fold start from the same weights, so
    that their errors cancel where x adds nothing.
    """

    block_size = 1024

    def __init__(self, start: AutoregressiveStart, rng: Generator) -> None:
        super().__init__(start)
        designs, encoding = start.designs, start.designs[1].encoding
        (folds, pairs), hidden = start.correlations.shape, start.hidden_size
        sources, width = designs[1].source_columns, encoding.value_count
        x_stds, y_stds = designs[0].stds, designs[1].stds[: len(sources)]
        self.axes, self.slopes = make_buffer(start.axes[0]), make_buffer(start.slopes)
        self.scales = make_buffer(start.scales[..., None])
        self.stds = make_buffer(y_stds[:width, None] + 1e-3)
        self.centers = make_buffer(np.linspace(*RBF_RANGE, _RBF_COUNT)[:, None])
        self.preceding = make_buffer(np.tri(width, k=-1))

        # A hidden unit uses the columns of y before its degree; half use x alone.
        columns = np.unique(sources)
        self.y_width, last = len(columns), len(columns) - 1
        indices = np.linspace(last, min(1, last), hidden - hidden // 2).round()
        degrees = columns[np.pad(indices.astype(int), (hidden // 2, 0))]
        padding = [(0, 0), (0, len(x_stds) + pairs + NORM_COUNT)]
        mask = np.pad(sources < degrees[:, None], padding, constant_values=1)
        x_correlated, y_correlated = start.is_correlated
        is_correlated = np.hstack([y_correlated[:, : len(sources)], x_correlated])
        inputs = np.append(y_stds, x_stds), is_correlated, pairs + NORM_COUNT
        self.first = GroupLassoLinear(hidden, *inputs, rng, mask)
        weight = rng.normal(0, hidden**-0.5, (folds, hidden, hidden))
        self.middle = RidgeLinear(weight, degrees <= degrees[:, None])
        self.first.penalty_weights = self.first.penalty_weights.repeat(2, 1)
        for parameter in self.parameters():
            parameter.data = parameter.data.repeat(2, 1, 1)
        self.invertible_map = self.mixtures = self.categorical = None
        if start.is_mapped.sum() > 1:
            self.invertible_map = InvertibleMap(folds, start.is_mapped, rng)
        if encoding.is_continuous.any():
            self.mixtures = MixtureHead(2 * folds, sources[:width], degrees)
        if encoding.atoms:
            self.categorical = CategoricalHead(start, degrees)

    @override
    def compute_log_densities(self, *batch: Tensor) -> Tensor:
        x, x_norms, y, has_density, codes = batch
        width = len(self.stds)
        if self.invertible_map is not None:
            y = torch.cat([self.invertible_map(y[:, :width]), y[:, width:]], dim=1)
        context = torch.cat([x, self.axes @ x, x_norms], dim=1)
        context, y = torch.cat([context, torch.zeros_like(context)]), y.repeat(2, 1, 1)
        hidden = self.first(torch.cat([y, context], dim=1))
        hidden = self.middle.apply_residual(hidden) * _HIDDEN_GAIN
        _, variates, norms = context.tensor_split([x.shape[1], -NORM_COUNT], dim=1)
        values, total = y[:, :width], x.new_zeros(1)
        means = self.slopes @ torch.cat([variates, values], dim=1)
        features = self._expand_predictions(means / self.stds, values, norms[:, :1])
        if self.mixtures is not None:
            densities = self.mixtures((values - means) / self.scales, hidden, features)
            densities = (densities - self.scales.log()) * has_density.repeat(2, 1, 1)
            total = densities.sum(dim=1)
        if self.categorical is not None:
            codes, gaussian = codes.repeat(2, 1, 1), (means, self.scales, self.stds)
            total = total + self.categorical(codes, hidden, features, gaussian)
        return total

    def _expand_predictions(
        self, means: Tensor, values: Tensor, x_norm: Tensor
    ) -> Tensor:
        """Return (n_networks, width, _FEATURE_COUNT, n_rows) features of each column.

        They are radial basis functions of its prediction, the prediction, the log mean
        square of the preceding values, and the norm of x.
        """
        basis = (-(means[:, :, None] - self.centers).square().clamp(max=30)).exp()
        counts = self.preceding.sum(dim=1, keepdim=True)
        squares = (self.preceding @ values.square() + 1) / (counts + 1)
        others = [means / 2, squares.log(), x_norm.expand_as(means) / 4]
        return torch.cat([basis, torch.stack(others, dim=2)], dim=2)

    @override
    def estimate_excess(self, data: Data, rows: Array) -> float:
        """Return ln Z on mismatched pairs of the held-out ``rows``, if significant.

        What only the conditional model has learned about y would count as MI. A pair's
        x comes from another fold, so it is no neighbor in a time series.
        """
        row_count = min(_MAX_CHECK_ROWS, _MAX_CHECK_CELLS // self.y_width)
        rows = rows[: row_count // self.fold_count]
        if self.y_width == 1 or len(rows) <= _MAX_CHECK_SHIFTS // 4:
            return 0.0
        shifts = range(min(_MAX_CHECK_SHIFTS + 1, len(rows)))
        x_rows = (
            np.roll(rows, (shift, min(shift, 1)), axis=(0, 1)) for shift in shifts
        )
        ratios = [self.compute_paired_ratios(data, shifted, rows) for shifted in x_rows]
        return measure_shifted_excess(np.array(ratios))


class InvertibleMap(nn.Module):
    """Shifts each ``is_mapped`` column by a function of the later ones.

    The density models run in the opposite order, so together they can represent any
    linear map. It preserves volume, and both models share it.
    """

    def __init__(self, fold_count: int, is_mapped: Array, rng: Generator):
        super().__init__()
        indices = np.arange(len(is_mapped))
        degrees = np.resize(indices[is_mapped][1:], _MAP_SIZE)
        mask = (indices >= degrees[:, None]) & is_mapped
        weight = rng.standard_normal((fold_count, *mask.shape))
        self.first = RidgeLinear(weight / np.sqrt(mask.sum(axis=1))[:, None], mask)
        self.first.bias = make_parameter(rng.normal(size=(fold_count, _MAP_SIZE, 1)))
        last_mask = (~mask & is_mapped).T
        self.last = RidgeLinear(np.zeros((fold_count, *last_mask.shape)), last_mask)

    @override
    def forward(self, values: Tensor) -> Tensor:
        shift: Tensor = self.last(silu(self.first(values))) - self.last.bias
        return values + shift * _MAP_GAIN


class OutputHead(PenalizedLayer):
    """A masked layer on the hidden units, and a ``table`` of feature weights."""

    def __init__(self, bias: Array, mask: Array, table_shape: tuple[int, ...]) -> None:
        super().__init__()
        self.last = RidgeLinear(np.zeros((len(bias), *mask.shape)), mask)
        self.last.bias = make_parameter(bias[..., None])
        self.table = layers.make_zero_parameter(*table_shape)

    @override
    def compute_penalty(self, ridge: float) -> Tensor:
        return ridge * self.table.square().sum()


class MixtureHead(OutputHead):
    """The log density of each standardized residual, under a Gaussian mixture."""

    def __init__(self, network_count: int, columns: Array, degrees: Array) -> None:
        start = layers.initialize_mixture(_COMPONENT_COUNT).ravel()
        bias = np.tile(start, (network_count, len(columns)))
        mask = degrees <= columns.repeat(len(start))[:, None]
        table_shape = network_count * len(columns), len(start), _FEATURE_COUNT
        super().__init__(bias, mask, table_shape)

    @override
    def forward(self, residuals: Tensor, hidden: Tensor, features: Tensor) -> Tensor:
        row_count = residuals.shape[2]
        outputs = self.last(hidden).view(len(self.table), -1, row_count)
        outputs = torch.baddbmm(outputs, self.table, features.flatten(0, 1))
        values = residuals.view(-1, row_count)
        densities = layers.compute_mixture_density(values, outputs, (-5, 5))
        return densities.view(residuals.shape)


class CategoricalHead(OutputHead):
    """The log probability of all the codes of a row.

    A category whose column also has a value gets the Gaussian model's log ratio there.
    """

    def __init__(self, start: AutoregressiveStart, degrees: Array) -> None:
        encoding, sizes = start.designs[1].encoding, start.designs[1].category_sizes
        columns, count = encoding.category_columns, len(start.scales)
        ordinal = np.flatnonzero(np.isin(columns, encoding.value_columns))
        frequencies = (sizes + 0.1) / (sizes.sum() / len(encoding.atoms))
        bias = np.tile(np.log(frequencies), (count, 1))
        table_shape = count, len(ordinal), _FEATURE_COUNT, 1
        super().__init__(bias, degrees <= columns[:, None], table_shape)
        self.value = make_buffer(start.category_means[ordinal, None])
        self.ordinal, self.category_counts = ordinal.tolist(), encoding.category_counts
        indices = encoding.value_columns.ravel().searchsorted(columns[ordinal])
        self.value_indices = indices.tolist()

    @override
    def forward(
        self, codes: Tensor, hidden: Tensor, features: Tensor, gaussian: Batch
    ) -> Tensor:
        """``gaussian`` has the predictions, and the residual and marginal scales."""
        logits: Tensor = self.last(hidden)
        if self.ordinal:
            means, scales, stds = (t[..., self.value_indices, :] for t in gaussian)
            residuals = (self.value - means) / scales.clamp(min=0.1 * stds)
            log_ratios = ((self.value / stds) ** 2 - residuals**2).clamp(min=-20) / 2
            learned = (features[:, self.value_indices] * self.table).sum(dim=2)
            logits[:, self.ordinal] += log_ratios + learned
        parts = torch.split(logits, self.category_counts, dim=1)
        normalizer = sum(part.logsumexp(dim=1) for part in parts)
        return logits.gather(1, codes).sum(dim=1) - normalizer
