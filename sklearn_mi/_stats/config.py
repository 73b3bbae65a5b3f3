"""The statistical constants that several estimators share."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StatsConfig:
    """See ``benchmarks.ablation.data`` and ``benchmarks.ablation.histogram``."""

    # Numbers are a discrete variable if at most this fraction of the rows is unique.
    max_unseen_fraction: float = 0.1
    # Standard errors beyond which a check rejects its model: Z = 1 for a critic, or the
    # rates of independence for the singletons of a table.
    significance: float = 3.0
    # The standard error of a singleton's log rate, given one rate ratio for its table.
    # Without it, the intervals of sparse tables are too narrow.
    log_rate_error: float = 0.6
    # A critic is tempered until its pairs measure Z to within sqrt(2 / this).
    tempered_pairs: float = 1000
    # The largest ratios that the test of Z winsorizes. So many are needed to reach 4
    # standard errors, so fewer outliers cannot be significant.
    winsorized_pairs: int = 16
    # The weight of independence in a density ratio: an outlier costs at most its log.
    outlier_fraction: float = 1e-3
    # Added to the expected largest z-score under independence. Features are screened
    # on all rows, so a false positive would raise the held-out estimate.
    z_score_margin: float = 0.5


CONFIG = StatsConfig()
