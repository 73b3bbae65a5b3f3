"""What dependent rows and imperfect regressions add to the test's errors."""

import numpy as np

from .._serial.autocorrelation import (
    compute_design_effects,
    compute_group_design_effects,
    is_autocorrelated,
    standardize_series,
)
from .._serial.dependence import find_group_starts, order_rows
from .._stats.ranks import split_into_blocks
from .._typing import Array
from .config import CONFIG
from .model import ConditionalModel, assign_blocks
from .products import ResidualProducts
from .residual_features import Features, Projector

_PROBE_COUNT = 16
_BLOCK_CELLS = 1 << 22


def measure_inflation(
    model: ConditionalModel,
    products: ResidualProducts,
    projector: Projector,
) -> Array:
    """Return the factor by which dependent rows multiply the variance of each sum.

    It is 1 if the residuals of either variable are white. Otherwise the projection may
    have used up much of their few effective rows, which they cannot show themselves.
    That fraction is measured on random probes that are as persistent as they are.
    """
    sample = model.sample
    time_order = order_rows(sample)
    rows = products.order.argsort()[time_order]
    x, y = (standardize_series(values[:, rows]) for values in (products.x, products.y))
    effects = np.ones((len(x), len(y)))
    is_serial = sample.design_effect > 1 or (
        sample.policy.block_size is None
        and all(is_autocorrelated(series, len(series)).any() for series in (x, y))
    )
    for block in split_into_blocks(y.size, len(x), _BLOCK_CELLS):
        if is_serial:
            effects[block] = compute_design_effects(x[None, block], y)[0].clip(min=1)
        if (starts := find_group_starts(sample, time_order)) is not None:
            grouped = compute_group_design_effects(x[None, block], y, starts)[0]
            effects[block] = effects[block].clip(min=grouped)
    # Dependent rows also correlate the sums, so none gets less than the leading one.
    effects = effects.clip(min=effects[0, 0])
    blocks = assign_blocks(sample, CONFIG.probe_block_factor * model.design_effect)
    probes = np.random.default_rng(0).normal(size=(_PROBE_COUNT, blocks.max() + 1))
    kept = np.mean(projector.project_rows(probes[:, blocks]) ** 2) / np.mean(probes**2)
    return np.asarray(1 + CONFIG.effect_margin * (effects - 1) / np.clip(kept, 0.01, 1))


def estimate_squared_bias(
    features: list[Features], coarser: Projector, finer: Projector
) -> float:
    """Return the squared bias of the leading sums, in units of their variance.

    If the regressions are right, the ``finer`` basis removes no more of the covariance
    than its share of the rows. If it removes more, they only approximate a confounder,
    and the change estimates what is left, as in step-size control for an integral.
    """
    leading = [
        f.values[f.degrees == 1][: CONFIG.max_weighted_features] for f in features
    ]
    row_count, correlations = leading[0].shape[1], []
    for projector in coarser, finer:
        x, y = (standardize_series(projector.project_rows(f)) for f in leading)
        correlations.append(x @ y.T / row_count)
    coarse_rows, fine_rows = (row_count - p.leverages.sum() for p in (coarser, finer))
    change = np.sqrt(np.mean((correlations[0] - correlations[1]) ** 2) * fine_rows)
    noise = np.sqrt(max(0, 1 - fine_rows / coarse_rows))
    excess = max(0, change - CONFIG.bias_significance * noise)
    return float((CONFIG.bias_ratio * excess) ** 2)
