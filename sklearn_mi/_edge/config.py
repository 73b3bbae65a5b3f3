"""The statistical constants of EDGE's structure search and standard error."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EdgeConfig:
    """``python -m benchmarks.ablation.edge`` measures the effect of each field."""

    # The most axes in one histogram: beyond this, cells are never split on all of them.
    max_axes: int = 6
    # A further axis or a projection must gain this many standard errors. Without the
    # margin the search takes longer, and is no more accurate.
    min_gain_z_score: float = 1.5
    # Rounds of splits that skip an added axis, which keeps the resolution of the first.
    added_axis_offset: int = 2
    # Fewer rows are not split for a search, and fewer training rows fit no projection.
    min_search_rows: int = 16
    # Cosines for each column in an additive model, for effects that are not monotone.
    cosines_per_column: int = 6
    # Fourier frequencies for each feature of a kernel model, for joint curvature.
    frequencies_per_feature: int = 10
    # Training rows for each Fourier frequency, against overfitting of a kernel model.
    rows_per_frequency: int = 40
    # A pair joins a sum if it raises the overlap, which is only approximate, by less
    # than this fraction of its MI.
    max_overlap_fraction: float = 1 / 3
    # Gains below this many times n**-0.75, the noise of sqrt(n) cells, go undetected.
    undetected_gain_scale: float = 2.0
    # Multiplies the error of a term with ordered axes, for the choice of its scales.
    error_inflation: float = 1.2
    # In chunked input, the largest fraction of rows in categories that are not sampled.
    # They share one cell, which loses up to ln n nats for each of them.
    max_unseen_fraction: float = 0.01
    # A class with fewer rows is cut short by the least cell size, so it raises the
    # upper end of the interval.
    min_resolved_class_rows: int = 6


CONFIG = EdgeConfig()
