"""Group the rows by whatever of the condition still matters after the adjustment."""

import numpy as np

from .._data.sample import Sample
from .._data.table import Table
from .._edge.column_screen import stack_features
from .._histogram.binning import BinnedFeature, bin_columns, count_bits
from .._histogram.contingency import GTestResult, combine_codes, run_g_test
from .._stats.ranks import split_into_blocks
from .._typing import Array
from .config import CONFIG

_MAX_EXTRA_BITS = 8  # ends the refinement of strata that ties keep from multiplying


def find_strata(sample: Sample) -> Array | None:
    """Refine the strata along one column of Z at a time, while a G-test is significant.

    The tests are on the quartiles of the columns of X and of Y, and on their pairs.
    Return the (n,) stratum indices, or None for a single stratum.
    """
    assert sample.z is not None
    columns, targets = _bin_features(sample.z, sample.weight), _bin_targets(sample)
    level = CONFIG.significance_level / len(columns) / len(targets.codes)
    strata: Array = np.zeros(sample.n_rows, dtype=np.intp)
    if len(columns) > CONFIG.max_candidates:
        quartiles = [column.coarsen_bins(2).codes[0] for column in columns]
        scores = _compute_z_scores(_test_strata(targets, quartiles, sample))
        columns = [columns[k] for k in np.argsort(-scores)[: CONFIG.max_candidates]]
    depths: dict[int, int] = {}
    while True:
        steps, refinements = [], [strata]
        for k, column in enumerate(columns):
            for step in [1][: k not in depths] if column.is_discrete else [1, 2, 3]:
                depth = depths.get(k, 0) + step
                refined = _refine_strata(strata, column.coarsen_bins(depth))
                size = sample.n_rows / (refined.max() + 1)
                if column.is_discrete or size >= CONFIG.min_stratum_rows:
                    steps.append((k, depth))
                    refinements.append(refined)
        results = _test_strata(targets, refinements, sample)
        current = GTestResult(*(field[0] for field in results))
        gains = GTestResult(*(f[1:] for f in results)).subtract_nested_model(current)
        is_significant = gains.compute_pvalue().min(axis=1) < level
        if not is_significant.any():
            break
        best = int(np.argmax(_compute_z_scores(gains) * is_significant))
        depths, strata = depths | dict([steps[best]]), refinements[best + 1]
    # Dependence that the last step detected continues, more weakly, at finer depths.
    for extra_bits in range(1, _MAX_EXTRA_BITS + 1):
        finer = strata
        for k, depth in depths.items():
            finer = _refine_strata(finer, columns[k].coarsen_bins(depth + extra_bits))
        if finer.max() > CONFIG.stratum_count_scale * np.cbrt(sample.n_rows):
            break
        strata = finer
    return strata if depths else None


def _bin_features(table: Table, weight: Array | None) -> list[BinnedFeature]:
    binned = bin_columns(table.values, table.is_nominal, weight)
    return [binned.get_feature(j) for j in range(table.n_columns)]


def _bin_targets(sample: Sample) -> BinnedFeature:
    x, y = (
        [feature.coarsen_bins(2) for feature in _bin_features(table, sample.weight)]
        for table in (sample.x, sample.y)
    )
    paired = slice(CONFIG.max_paired_columns)
    pairs = [combine_codes(a, b) for a in x[paired] for b in y[paired]]
    return stack_features(x + y + pairs)


def _refine_strata(strata: Array, cells: BinnedFeature) -> Array:
    """Return (n,) consecutive indices of the pairs of a stratum and a cell."""
    keys = strata << cells.bits | cells.codes[0]
    if keys.max() > 8 * len(keys):
        return np.asarray(np.unique(keys, return_inverse=True)[1])
    return np.asarray((np.bincount(keys) > 0).cumsum()[keys] - 1)


def _test_strata(
    targets: BinnedFeature, partitions: list[Array], sample: Sample
) -> GTestResult:
    """Return the G-tests of shape (partitions, targets), for (n,) stratum indices."""
    results, target_count = [], len(targets.codes)
    for block in split_into_blocks(targets.codes.size, len(partitions)):
        codes = np.repeat(partitions[block], target_count, axis=0)
        strata = BinnedFeature(codes, int(count_bits(codes.max() + 1)), True)
        tiled = np.tile(targets.codes, (block.stop - block.start, 1))
        pairs = targets._replace(codes=tiled), strata
        results.append(run_g_test(*pairs, sample.weight_moments))
    return GTestResult(*np.hstack(results).reshape(3, -1, target_count))


def _compute_z_scores(results: GTestResult) -> Array:
    """Return the largest z-score of each partition."""
    scores = results.value / np.sqrt(results.variance).clip(min=1e-300)
    return np.asarray(scores.max(axis=1))
