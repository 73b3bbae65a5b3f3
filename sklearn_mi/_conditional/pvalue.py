"""A test of conditional independence, on products of residual features.

It extends the generalised covariance measure (Shah and Peters, 2020). The mean of a
product of two residuals is biased only by the product of the errors of their
regressions. Several features of each variable detect dependence in scale and shape, and
weights that are functions of Z detect dependence whose sign varies. The null
distribution comes from permutations within strata, and is exact if Z is discrete. In a
small sample, the nugget of the strongest covariance must be significant too.
"""

from collections.abc import Iterator

import numpy as np

from .._data.sample import Sample
from .._stats.ranks import split_into_blocks
from .._typing import Array
from .config import CONFIG
from .inflation import estimate_squared_bias, measure_inflation
from .model import ConditionalModel, fit_conditional_model
from .nugget import NuggetModel, is_nugget_needed
from .products import ResidualProducts
from .residual_features import Projector, project_features, stack_basis


def compute_conditional_pvalue(
    sample: Sample,
    n_permutations: int,
    rng: np.random.Generator,
    model: ConditionalModel | None = None,
) -> float:
    """Return the p-value of the independence of x and y given z.

    ``model`` is the result of ``fit_conditional_model(sample)``, if it is at hand. The
    permutations stop early once the p-value is clearly large (Besag and Clifford).
    """
    model = model or fit_conditional_model(sample)
    features = project_features(model)
    if not len(features.y.values):
        return 1.0
    products = ResidualProducts(features)
    projector, strata = features.projector, features.strata
    inflation = products.measure_shrinkage(projector.leverages)
    if model.design_effect > 1:
        inflation = np.maximum(inflation, measure_inflation(model, products, projector))
    if features.core_basis:
        coarser = Projector(stack_basis(features.core_basis, len(strata)), strata)
        inflation += estimate_squared_bias(features.unprojected, coarser, projector)
    observed = products.score_orders(np.arange(len(strata))[None], inflation)[0]
    extreme_count = total_count = 1
    for orders in _permute_within_strata(np.sort(strata), n_permutations, rng):
        null = products.score_orders(orders, np.ones_like(inflation))
        extreme_count += int(np.sum(null >= observed - 1e-4 * abs(observed)))
        total_count += len(null)
        if extreme_count >= CONFIG.max_extreme_count:
            break
    pvalue = extreme_count / total_count
    if pvalue <= CONFIG.max_checked_pvalue and is_nugget_needed(model):
        pvalue = max(pvalue, NuggetModel(model, features).compute_pvalue())
    model.dependence.warn_if_ambiguous(pvalue > CONFIG.significance_level)
    return pvalue


def _permute_within_strata(
    strata: Array, count: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield (k, n) blocks of ``count`` permutations that keep the sorted ``strata``."""
    index_bits = len(strata).bit_length()
    random_bits = 63 - index_bits - int(strata[-1]).bit_length()
    base = strata.astype(np.int64) << random_bits + index_bits | np.arange(len(strata))
    for block in split_into_blocks(max(len(strata), 512), count, 1 << 16):
        shape = block.stop - block.start, len(strata)
        keys = rng.integers(1 << random_bits, size=shape)
        keys <<= index_bits
        keys |= base
        keys.sort(axis=1)
        keys &= (1 << index_bits) - 1
        yield keys
