"""The statistical constants of the counting library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HistogramConfig:
    """``python -m benchmarks.ablation.histogram`` measures the effect of each field."""

    # Standard errors by which a gain must exceed its prediction, or 0, to count as
    # real. It keeps the estimate of independent variables at 0.
    significance: float = 3.0
    # Standard errors of a gain above which the next finer scale is counted. A pattern
    # as fine as the cells, such as a checkerboard, barely shows one scale above.
    descent_significance: float = 1.5
    # The relative error of a gain that is predicted from the next coarser scale.
    prediction_error: float = 0.4
    # The factor by which gains fall per scale, with two ordered features. It is 4 for
    # a smooth density and 2 for one with discontinuities.
    gain_decay: float = 3.0
    # The relative excess of the one-sided rows over the gain, at a straight edge.
    one_sided_excess: float = 0.25
    # A measured gain is predicted this much higher than an extrapolated one, so that
    # shrinkage does not bias the estimate of a discontinuous density downward.
    prediction_inflation: float = 1.5
    # The chi-square (1 degree of freedom, p = 0.025) above which a linear trend lowers
    # the threshold for the first gain, and sets a floor. Weak trends would otherwise
    # tie at 0. The 5% level of the best of several tests requires at least this much.
    trend_threshold: float = 5.0
    # The p-value below which a score has a positive floor.
    floor_level: float = 0.05
    # The excess of a chi-square up to which a floor is about proportional to it.
    floor_range: float = 20.0
    # Nats gained at the finest scale, above which a pair gets shifted histograms.
    unresolved_gain: float = 0.1
    # The same as ``significance``, for the regression on thin slices. It is higher, as
    # a false positive costs about ten times the time of a normal pair.
    slice_significance: float = 4.0
    # The least mean count of the cells of a flat table, for chi-square approximations.
    rows_per_cell: int = 8
    # Effective rows between the quantiles that importance weights determine. It keeps
    # a heavy row from moving its neighbors, which would imitate dependence.
    rows_per_segment: int = 64
    # The largest mean of 1 / expected count at which a grid's gain is near chi-square.
    max_grid_sparsity: float = 0.4
    # A grid's last gain is extrapolated if it is at most this fraction of the previous
    # one, as for a smooth density, and this many standard errors of the estimate.
    max_smooth_ratio: float = 0.45
    max_extrapolated_gain: float = 2.5
    # The fewest scales for that. The first gains do not yet fall by a steady factor.
    min_extrapolated_scales: int = 4
    # The least count of a cell whose plug-in gain is used for a g other than Shannon's.
    min_plug_in_rows: int = 32
    # The coefficient of the 1 / count terms in the null variance of a table's MI.
    # Fitted to simulations; without it, p-values are too low for rare levels.
    sparse_variance_excess: float = 3.0
    # Unequal weights bias the gain of scale 0 by about these nats, times the fraction
    # of the rows that they cost. It is subtracted, and is as uncertain as it is large.
    weighted_bias: float = 0.02


CONFIG = HistogramConfig()
