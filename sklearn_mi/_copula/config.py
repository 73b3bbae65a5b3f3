"""The statistical constants of GaussianCopula."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CopulaConfig:
    """``python -m benchmarks.ablation.copula`` measures the effect of each field."""

    # Labels are combined into groups only while a table of two such variables would
    # have this many rows per cell. Otherwise they become indicator columns.
    min_rows_per_cell: float = 4
    # A pattern of missing values needs this many rows for a covariance of its own.
    min_pattern_rows: int = 50
    # A saturated pattern with no more than this fraction of the rows is not flagged.
    max_ignored_fraction: float = 0.1
    # Normal scores resolve no residual variance below (rank_resolution / n) ** 2.
    # Without that floor, redundant columns count their rank errors as information.
    rank_resolution: float = 5
    # The most that the floor can be, or it would flatten every estimate on few rows.
    max_variance_floor: float = 0.01
    # The held-out bound is saturated within this many nats of ln(batch size).
    saturation_margin: float = 1.0
    # The least that one row adds to a score, so that an outlier cannot dominate it.
    min_log_ratio: float = -20.0


CONFIG = CopulaConfig()
