"""The statistical constants of the search for a Markov blanket."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BlanketConfig:
    """``python -m benchmarks.selection`` measures their joint effect."""

    # A column's level is divided among its tests, and these fractions sum to 1. A pair
    # is a number of leading features, of the column or of a product, and its fraction.
    coarse_fractions: tuple[tuple[int, float], ...] = (1, 0.4), (2, 0.1), (4, 0.2)
    product_fractions: tuple[tuple[int, float], ...] = (1, 0.1), (4, 0.06), (9, 0.04)
    fine_fraction: float = 0.1
    # Each is divided again for a numeric target: location, scale and two of shape.
    moment_fractions: tuple[float, ...] = 0.8, 0.15, 0.025, 0.025

    # The model.
    # Of more classes, the rarest are pooled.
    max_classes: int = 128
    # Whole numbers are ordered if a trend explains this much of what classes do.
    min_trend_fraction: float = 0.6
    # Cosines of the prediction of a number, which fit a link function.
    link_frequency_count: int = 6
    # Smaller fractions of a feature's variance are rounding errors: in the model, and
    # in the single-precision screen.
    min_variance: float = 1e-9
    min_screen_variance: float = 1e-4
    # The model has at most this many features per row, or in all.
    max_width_fraction: float = 0.5
    max_width: int = 1500
    # With this many rows per feature, a column enters with all its coarse features.
    rows_per_spare_feature: int = 20
    max_spare_width: int = 256

    # A test of the cosines of a column needs this many rows for each.
    rows_per_cosine: int = 8
    # With this many rows each, the covariates enter with their first band of cosines.
    rows_per_smooth_covariate: int = 80
    # Targets that a network regresses on several covariates.
    max_network_targets: int = 4

    # The model determines a column with less than the first fraction of its variance
    # left. With less than the second, functions of its prediction are removed too.
    min_free_variance: float = 1e-8
    max_linked_variance: float = 0.25

    # The forward phase.
    # The family-wise level of terms that bring no new column. They stop at this
    # fraction of the model's largest width.
    refinement_level: float = 0.05
    refinement_width_fraction: float = 0.25
    # They must also add this fraction of the information, which bounds their number.
    min_refinement_fraction: float = 0.002
    # A selection of this many columns is large. A step then adds up to this fraction
    # more, if they are less correlated than this.
    min_large_count: int = 48
    batch_fraction: float = 0.2
    max_batch_correlation: float = 0.3
    # The screens are approximate, so this many proposals are tested in a step if they
    # have this fraction of the best evidence, less this many nats.
    shortlist_size: int = 6
    shortlist_margin: tuple[float, float] = 0.8, 3.0
    # The costly screens run again when the number of terms has grown by this factor.
    rescreen_factor: float = 1.25
    # Columns and products that a candidate is multiplied with: in a large table, and
    # at most.
    parent_counts: tuple[int, int] = 8, 48
    # The family-wise level of the screen for pairs, whose hits are tested again.
    pair_screen_level: float = 0.1
    # The joint test has at most this many columns, or one for this many rows. A column
    # that enters by it must then pass at this level, given the others.
    max_group_size: int = 100
    rows_per_group_column: int = 5
    group_level: float = 0.05
    # Up to this many rows, a significant joint test lets columns enter at up to this
    # level, until the selection has grown by this factor.
    max_lenient_rows: int = 750
    max_lenient_level: float = 0.4
    max_lenient_growth: int = 4
    # Columns this correlated with another may matter only through their difference.
    min_collinearity: float = 0.8
    # The global test runs on up to this many rows, if this fraction of the columns is
    # free of dependence between rows.
    max_global_rows: int = 300
    min_exchangeable_fraction: float = 0.8
    # A column with this much evidence passes at any level, so no other test is run.
    decisive_evidence: float = 30
    # The false discovery rate of the columns that fill a requested count.
    filling_alpha: float = 0.5
    # A full count is final once this many further columns have displaced none. Each may
    # bring this many terms.
    swap_attempts: int = 3
    swap_refinements: int = 2

    # The backward phase.
    # Nats of evidence over its level, which no removal of a weak column takes away.
    stable_margin: float = 4
    # In a large selection, a column is not tested again if the others leave this
    # fraction of the variance that unrelated ones would.
    min_isolated_fraction: float = 0.8
    # A tree predicts a column from at most this many others, if one of them explains
    # this much of its features. It has this many leaves, or one for this many rows.
    tree_input_count: int = 4
    min_tree_similarity: float = 0.2
    leaf_count: int = 32
    rows_per_leaf: int = 50
    # Significant columns are dropped from a larger selection than this if each has less
    # than the first fraction of the information, and all of them less than the second.
    min_trimmed_count: int = 15
    negligible_fractions: tuple[float, float] = 0.005, 0.02

    # A dropped column is redundant if the selection explains the first fraction of its
    # covariance with the target. A selected column is named if it explains the second.
    redundant_fractions: tuple[float, float] = 0.5, 0.1


CONFIG = BlanketConfig()
