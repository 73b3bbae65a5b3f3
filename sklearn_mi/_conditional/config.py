"""The statistical constants of the adjustment for a condition, and of its test."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ConditionalConfig:
    """``python -m benchmarks.conditional`` measures their joint effect."""

    # The family-wise level at which regressors are screened and strata are refined.
    significance_level: float = 0.01
    # Columns of Z. The time of a linear fit grows as their square.
    max_columns: int = 1000

    # The design.
    # Values this correlated with their normal scores need no second encoding. An
    # exponential variable is at the limit.
    normal_correlation: float = 0.9
    # Values are clipped this many 5-95% ranges from the median, which leaves a Cauchy
    # sample linear and bounds a sentinel.
    max_outlier_ranges: float = 200
    # For each resolution: the bins that screen a column, and its highest cosine.
    bin_counts: tuple[int, ...] = (3, 6, 14, 40, 120)
    # A nominal column with more levels is cheaper as fixed effects than as indicators.
    max_input_levels: int = 32
    # Indicators of any other nominal column. Its rarer levels are pooled.
    max_indicators: int = 256
    # Z is discrete if at most this fraction of the rows is in cells of fewer rows than
    # this. An exact test loses one row of each cell.
    max_sparse_fraction: float = 0.25
    min_level_rows: int = 4

    # The regression.
    fold_count: int = 5
    # The held-out loss is quadratic up to this many standard deviations.
    loss_scale: float = 3
    # The paired t-value of an accepted extension. For one term that is a z-score of 3.
    min_t_value: float = 1.5
    # The first band comes twice, since strong columns hide weak ones.
    resolution_schedule: tuple[int, ...] = (0, 1, 1, 2, 3, 4)
    # Regressors leave at least half of the degrees of freedom, and fit in a second.
    max_linear_fraction: float = 0.5
    max_width: int = 1500
    # The ridge of a logistic fit keeps it finite where the classes are separable.
    logistic_precision: float = 0.1
    logistic_steps: int = 12

    # The network. These limit its time.
    unit_counts: tuple[int, ...] = (4, 8, 16)
    deep_unit_counts: tuple[int, int] = (12, 8)
    max_deep_inputs: int = 16
    max_deep_steps: int = 40
    max_parameters: int = 450
    max_steps: int = 25
    steps_per_decay_update: int = 4
    pool_size: int = 96
    periodogram_rows: int = 2048
    wave_counts: tuple[int, ...] = (256, 64, 16, 8, 4)  # kept after each ascent step
    # It trains on this many rows, or on one in this many. One step then uses them all.
    min_training_rows: int = 8192
    training_stride: int = 4
    # Two layers have up to 316 parameters, and need three rows for each.
    min_deep_rows: int = 1000
    # The fraction of the rows up to which a second network's tangents are kept.
    max_spare_fraction: float = 0.25
    leaf_count: int = 16
    # Radians for each standard deviation. Slower waves show as curvature.
    wave_numbers: tuple[float, float] = (1.0, 4.5)
    # Training ends after two steps that each gain less chi-square than this.
    min_step_gain: float = 2.0
    # Prior precisions, for inputs and residuals of variance 1. The evidence then moves
    # those of the inputs, within the range.
    linear_precision: float = 0.01
    output_precision: float = 0.25
    input_precision: float = 4.0
    deep_precision: float = 0.3
    precision_range: tuple[float, float] = (0.01, 1e5)

    # The adjustment.
    # A point mass has this fraction of the rows, and this many times the rows of the
    # adjacent values.
    tie_fraction: float = 0.05
    atom_ratio: float = 3
    # A column is coarse with fewer levels than this, or more such common values.
    min_continuous_levels: int = 20
    max_common_values: int = 2
    # A mean that leaves less of a coarse column's variance would need too many strata.
    max_coarse_residual_variance: float = 0.1
    # EDGE resolves the lattice of residuals whose mean size is fewer levels than this.
    min_residual_levels: float = 5
    # Classes of a label that are predicted. Strata cannot follow more directions.
    max_predicted_classes: int = 6
    # The mean is refitted once with weights, if the log scale has this standard
    # deviation. Unweighted least squares then has a quarter of the efficiency.
    reweighting_rounds: int = 2
    min_reweighted_spread: float = 0.6
    # Added to absolute residuals, in medians, to shorten the tail of their logarithm.
    deviation_floor: float = 0.2
    # The fraction of extreme fitted scales that is clipped, as extrapolation.
    clipped_scale_fraction: float = 0.002
    # A level of fewer rows estimates its own scale to worse than 25%.
    min_moment_level_rows: int = 16
    # Smaller residuals, in standard deviations, are rounding errors: Z determines x.
    exact_fit_tolerance: float = 1e-7
    # A spacing of the entropy estimate spans one part in this many of the rows.
    spacing_count: int = 30

    # The screen for a linear model.
    # Its cosines cannot cover more columns. With more rows it would save little time,
    # and with fewer it has no power.
    max_screened_columns: int = 3
    min_screened_rows: int = 40
    max_screened_rows: int = periodogram_rows
    max_screen_width: int = 64
    # The family-wise probability that linear variables get the general adjustment.
    screen_level: float = 0.03
    # A smaller fraction of the variance may be rounding, which the general fit detects.
    min_linear_variance: float = 1e-8

    # The estimate.
    # Backfitting runs if the noise of the regressions may hide this many nats.
    max_fitting_loss: float = 0.02
    backfitting_rounds: int = 4
    # Fewer rows fill too few strata to follow a fitted strength of the dependence.
    min_varying_rows: int = 1000
    # The least mean size of the strata of an ordered Z: smaller ones resolve no MI.
    min_stratum_rows: int = 24
    # Significant strata are refined up to this many times n**(1/3), the optimal rate
    # for the bins of a histogram, against confounding within a stratum.
    stratum_count_scale: float = 1.5
    # Limits on the time of the search for strata: columns of x and of y, and of Z.
    max_paired_columns: int = 8
    max_candidates: int = 16

    # The test.
    # Degrees 1 to 4 are location, scale, skewness and kurtosis. Each further one costs
    # power, as does each further feature of a variable.
    max_degree: int = 5
    max_features: int = 32
    # Features of each variable that are weighted by functions of Z, and such functions.
    max_weighted_features: int = 3
    max_weight_count: int = 128
    # The p-values of the other statistics are multiplied by this, so that the plain
    # partial correlation, the most common alternative, has about half of the level.
    secondary_penalty: float = 4
    # Cosines of each prediction in the basis, for the shape of the distribution.
    summary_frequency_count: int = 8
    # Unselected columns get their first band if that takes about a tenth of the rows.
    rows_per_smooth_column: int = 80
    max_smooth_columns: int = 20
    # Smaller parts of a regressor, or of a feature, are single-precision rounding.
    min_basis_variance: float = 1e-4
    min_residual_norm: float = 1e-3
    # The correction for a row's leverage is at most tenfold.
    max_leverage: float = 0.9
    # Strata of this size cost 3% of the degrees of freedom.
    permutation_stratum_rows: int = 30
    max_permutation_strata: int = 256
    # Standard errors by which the spare regressors may change a correlation by chance.
    bias_significance: float = 2.0
    # The bias that is left, over the excess of that change. Fitted to ReLU confounders.
    bias_ratio: float = 2.0
    # So many permutations as extreme as the data give the p-value to within 10%.
    max_extreme_count: int = 100

    # The nugget.
    # Fewer rows leave too few contrasts for two variance components.
    min_nugget_rows: int = 20
    # A larger p-value is not checked, since the check can only raise it.
    max_checked_pvalue: float = 0.25
    # The length scale of a process, in median distances to the nearest row. Its range
    # is in standard deviations: beyond, a fit would have learned the process.
    spacings_per_length: float = 6
    length_range: tuple[float, float] = (0.02, 0.5)
    # An input with a smaller fraction of the largest relevance is left out.
    min_relevance: float = 0.03
    # With many inputs a process is nearly white, and would pass for any nugget. At
    # most this fraction of its variance may be white.
    max_white_fraction: float = 0.3
    # The time of the additive process is proportional to the inputs.
    max_additive_inputs: int = 32
    # Inputs are clipped at this many standard deviations.
    max_input: float = 4
    # The variance of a process over that of the nugget. The prior is uniform on these.
    signal_ratios: tuple[float, ...] = tuple(2.0**k for k in range(-3, 7))
    # The fraction of a process that is taken to be too rough for its model, and so to
    # pass for a nugget. It matters only where the process dominates the residuals.
    rough_fraction: float = 0.05
    # The Bayes factor from which a process is allowed for. White residuals reach a
    # factor b with a probability of at most 1 / b.
    min_evidence: float = 1.5
    # The same for the remainder of a nonlinear fit, of one variable and of both. The
    # fit is evidence itself, so the residuals must refute the process.
    min_remainder_evidence: tuple[float, float] = (0.3, 0.05)
    # The most MI that a confounder adds, over the Gaussian MI of its covariance.
    max_confounding_ratio: float = 2
    # A lower z-score of the score test spares the eigendecomposition.
    min_process_score: float = 1

    # Dependent rows.
    # A smaller design effect changes neither the folds nor the estimate.
    max_unblocked_effect: float = 1.25
    # A held-out block spans this many design effects, so few of its rows have a
    # correlated neighbor in the training rows. A probe's block spans this many.
    fold_block_factor: float = 8
    probe_block_factor: float = 3
    # Bartlett's formula gives 2/3 of the design effect of series that change at the
    # same rows. The margin also covers the error of the probes.
    effect_margin: float = 1.5


CONFIG = ConditionalConfig()
