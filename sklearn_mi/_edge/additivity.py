"""Choose pairs of axes whose MIs add up, and estimate their redundancy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from .._histogram.binning import BinnedFeature
from .._histogram.config import CONFIG as HISTOGRAM_CONFIG
from .._stats.contrastive import MAX_CHECK_ROWS, SIGNIFICANCE, estimate_overlap
from .._typing import Array
from .config import CONFIG
from .terms import Measurement

# Limits on the size of a table: bits of an ordered axis, and levels of a discrete one.
_MAX_BITS, _MAX_LEVELS = 4, 64
_SINKHORN_ITERATIONS = 3
_MAX_REJECTIONS = 6  # consecutive ones, after which weaker pairs are not worth the time


@dataclass(frozen=True)
class RatioTable:
    """A pair's density ratio on coarse cells, as 1 + left diag(correlations) right.

    That is Lancaster's expansion, in descending order of the canonical correlations.
    ``x_cells`` and ``y_cells`` are the cells of the rows that are checked.
    """

    left: Array
    correlations: Array
    right: Array
    x_marginal: Array
    y_marginal: Array
    x_cells: Array
    y_cells: Array

    def temper_correlations(self, strength: float) -> Array:
        """Scale the first by ``strength``, and raise all to the power that does so.

        This is the effect of diffusion, which removes the finest structure first.
        """
        power = 1 + np.log(strength) / np.log(self.correlations[0])
        return np.asarray(self.correlations**power)

    def compute_ratio(self, strength: float) -> Array:
        """Return the tempered table: positive, with means of 1 over either axis."""
        ratio: Array = 1 + self.left * self.temper_correlations(strength) @ self.right
        ratio = ratio.clip(min=1e-6)
        for _ in range(_SINKHORN_ITERATIONS):
            ratio /= (ratio @ self.y_marginal)[:, None]
            ratio /= self.x_marginal @ ratio
        return ratio


@dataclass(frozen=True)
class TableCritic:
    """The product of several pairs' tables: a ``TemperedCritic``."""

    tables: list[RatioTable]

    def compute_log_second_moment(self, strength: float) -> float:
        spectra = (table.temper_correlations(strength) for table in self.tables)
        return float(np.log1p([values @ values for values in spectra]).sum())

    def evaluate_pairs(self, strength: float) -> tuple[Array, float]:
        logs, indicators, gain = [], [], 0.0
        for table in self.tables:
            ratio = table.compute_ratio(strength)
            gain += table.x_marginal @ xlogy(ratio, ratio) @ table.y_marginal
            logs.append(np.log(ratio, dtype=np.float32)[table.x_cells])
            indicators.append(np.eye(ratio.shape[1], dtype=np.float32)[table.y_cells])
        return np.hstack(logs) @ np.hstack(indicators).T, gain


def select_additive_pairs(
    terms: Sequence[Measurement], gains: Array
) -> tuple[list[int], float]:
    """Return the indices of the terms to add up, and the nats by which they overlap.

    Each term has one axis of each variable, on shuffled rows. ``gains`` are their MIs,
    in descending order. Strata count as one more factor, so that axes which are
    dependent only within strata overlap too.
    """
    pairs = [(term.features[0][0], term.features[1][0]) for term in terms]
    weight, strata = terms[0].counter.weight, terms[0].counter.strata
    weight = np.ones(pairs[0][0].codes.shape[1]) if weight is None else weight
    tables, stratum_tables = [_tabulate_ratio(x, y, weight) for x, y in pairs], []
    if strata is not None:
        stratum = BinnedFeature(strata[None], 0, True)
        stratum_tables.append(_tabulate_ratio(stratum, stratum, weight))

    def compute_overlap(indices: list[int], z_score: float) -> float:
        critic = TableCritic(stratum_tables + [tables[k] for k in indices])
        total = gains[indices].sum()
        return estimate_overlap(critic, total, weight[:MAX_CHECK_ROWS], z_score)

    if not compute_overlap(selected := list(range(len(terms))), SIGNIFICANCE):
        return selected, 0.0
    selected, overlap = [0], 0.0
    for index in range(1, len(terms)):
        if index > selected[-1] + _MAX_REJECTIONS:
            break
        # Some overlap is now known to exist, so it need not be significant.
        extended = compute_overlap([*selected, index], z_score=1)
        if extended - overlap < CONFIG.max_overlap_fraction * gains[index]:
            selected, overlap = [*selected, index], max(extended, overlap)
    return selected, overlap


def _tabulate_ratio(x: BinnedFeature, y: BinnedFeature, weight: Array) -> RatioTable:
    """Return the correspondence analysis of a coarse table of two features."""
    cell_count = len(weight) / HISTOGRAM_CONFIG.rows_per_cell
    bits = int(np.clip(np.log2(cell_count) / 2, 1, _MAX_BITS))
    x_cells, y_cells = (_renumber_cells(f.coarsen_bins(bits).codes[0]) for f in (x, y))
    shape = x_cells.max() + 1, y_cells.max() + 1
    joint = np.bincount(x_cells * shape[1] + y_cells, weight, shape[0] * shape[1])
    joint = joint.reshape(shape) / weight.sum()
    x_marginal, y_marginal = joint.sum(axis=1), joint.sum(axis=0)
    scale = np.sqrt(np.outer(x_marginal, y_marginal))
    left, correlations, right = np.linalg.svd(joint / scale - scale, False)
    return RatioTable(
        left / np.sqrt(x_marginal)[:, None],
        correlations.clip(1e-9, 0.999),
        right / np.sqrt(y_marginal),
        x_marginal,
        y_marginal,
        x_cells[:MAX_CHECK_ROWS],
        y_cells[:MAX_CHECK_ROWS],
    )


def _renumber_cells(codes: Array) -> Array:
    """Number the occupied cells from 0, the largest first; the smallest share one."""
    ranks = np.argsort(-np.bincount(codes), kind="stable").argsort()
    return ranks.clip(max=_MAX_LEVELS - 1)[codes]
