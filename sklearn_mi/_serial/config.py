"""The statistical constants of the allowance for dependent rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SerialConfig:
    """``python -m benchmarks.serial`` measures their joint effect."""

    # Fewer rows cannot show autocorrelation, and fewer effective rows little MI.
    min_rows: int = 20
    # Minus the log of the bound on a false detection at lag 1. At lag k it is k**2
    # times smaller. Under 500 rows it is n**-0.8, since short series show little.
    detection_exponent: float = 5.0
    # The screen that precedes that test has a bound this many times higher.
    screening_factor: float = 10.0
    # The quantile of the columns' design effects that stands for all of them.
    column_quantile: float = 0.9
    # The fewest batch means from which a long-run variance is estimated.
    min_batches: int = 8

    # A trend has at most this degree, or this many steps. A random walk or a sequence
    # of groups needs more.
    max_degree: int = 24
    max_steps: int = 7
    # The cost of a polynomial's term, in -2 ln likelihood. At 4 it passes for a noisy
    # random walk, and at ln n it misses weak trends.
    polynomial_penalty: float = 5.0
    # A polynomial is exact if it leaves less of the variance than this over its degree.
    # A random walk leaves 0.5 over the degree.
    exact_residual: float = 0.12
    # Second differences at lag 4 over those at lag 1: up to 1.5 for a function of the
    # sort key plus noise, 1.7 for AR(0.7), and 2 for a random walk.
    max_difference_ratio: float = 1.6
    # A random walk turns at half of its rows, and a smooth function at few.
    min_turn_rate: float = 0.45
    # The variance of min_rows batch means, in a series that drifts and is not a cycle.
    min_slow_variance: float = 0.1
    # Its autocorrelation at lag 1, since a few noisy rows may seem gradual by chance.
    min_persistence: float = 0.6
    # Runs that pass to the next cell of a table: 3 in 4 of an expanded 2 x 2 table, and
    # about 1 in 3 by chance.
    min_enumerated_fraction: float = 0.7
    # A column is a secondary sort key if it passes this many levels between restarts.
    min_block_levels: int = 8
    # With fewer than min_rows effective rows that do not drift, this correlation marks
    # a sorted table. Of 13 unrelated groups, 8% reach it.
    min_sorted_correlation: float = 0.5
    # A column is a factor if its levels recur in this many runs, on average.
    min_runs_per_level: int = 3
    # So many equal labels begin a segment, which wrong labels do not. A label with at
    # most this many segments explains a column that is white noise within each.
    min_segment_rows: int = 4
    max_label_segments: int = 64
    # The batch means of each sorted class, which show whether a series drifts in it.
    batches_per_run: int = 16
    # The cosines of a class that are compared. More would take noisy random walks for
    # short memory, and fewer would decide by chance in a table of 2 or 3 classes.
    slow_cosines: int = 6
    # A flat spectrum must beat that of a random walk by this much, in -2 ln likelihood.
    min_flat_deviance: float = 3.84
    # Below this p-value a series jumps between classes. It is low, since the steps of
    # ranks have heavier tails than the F test assumes.
    jump_level: float = 1e-3

    # The fraction of the level for the correlation of the ranks, among the four pairs
    # of features. A monotone dependence is the most common.
    monotone_fraction: float = 0.5
    # Changes are tested between means of 1, 8 and 64 rows, if there are min_rows means.
    change_scales: tuple[int, ...] = 1, 8, 64

    # At this multiple of the design effect, rows of AR(1) series have a product of
    # autocorrelations of 0.05, and rows of equal groups are in different groups.
    stride_factor: float = 1.5
    # An estimate is far above chance if 2 MI times the effective rows exceeds this.
    min_chi_square: float = 20.0
    # Below this p-value, the dependence of two series is taken as established.
    significance_level: float = 0.01
    # The fraction of an estimate that its surrogate may reach is this over the rows
    # that thinning would leave, within the limits. It divides them by about 3 at once.
    tolerance_rows: float = 15.0
    tolerance_limits: tuple[float, float] = 0.05, 1 / 3
    typical_stride: float = 3.3
    # A surrogate is cut where Y moves by this fraction of its ranks, which AR(0.99)
    # seldom does, and into at least this many segments.
    min_jump: float = 0.1
    min_segments: int = 32
    # The least autocorrelation of a season that could repeat rows in a subsample.
    min_season: float = 0.4
    # Adjacent subsamples are nearly equal, so more would add little precision.
    max_subsamples: int = 8
    # No estimator finds anything in fewer rows.
    min_subsample_rows: int = 8
    # A warning is issued if fewer effective rows put a correlation in doubt.
    min_silent_rows: int = 30


CONFIG = SerialConfig()
