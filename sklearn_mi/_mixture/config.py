"""The statistical constants of MixtureMI."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MixtureConfig:
    """``python -m benchmarks.ablation.wide`` measures the effect of each field."""

    # The rows' worth of the overall covariance in each component's. It keeps a small
    # component from collapsing; more would blur the thin directions that hold the MI.
    prior_rows: float = 1.0
    # EM stops when an iteration gains fewer nats a row than this, for each coordinate.
    tolerance: float = 2e-5
    # Ranks resolve no variance below (rank_resolution / n) ** 2, as in GaussianCopula.
    rank_resolution: float = 5
    # The variance that ties remove is restored this many times. Above e, a column that
    # both variables share counts for less than it would if its ties were broken.
    tie_factor: float = 3.0
    # Standard errors that make a misfit, or the gain from unmixing, significant.
    z_score: float = 3.0
    # Nearest neighbors see only part of a misfit, so one above these nats rejects the
    # model, where a smaller one is subtracted.
    max_misfit: float = 0.25
    # The part that they miss, over the part that they see, as for uniform factors.
    unseen_misfit_ratio: float = 1.0
    # Variates that are this many nats from one Gaussian lie near a manifold.
    max_gaussian_misfit: float = 1.0
    # Within this many nats of what ranks resolve, the estimate is saturated.
    ceiling_margin: float = 1.0
    # The least that one row adds to a score, so that an outlier cannot dominate it.
    min_log_ratio: float = -20.0


CONFIG = MixtureConfig()
