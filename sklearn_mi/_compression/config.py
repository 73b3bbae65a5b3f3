"""The statistical constants of the compression."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CompressionConfig:
    """``python -m benchmarks.ablation.wide`` measures the effect of each field."""

    # A variable with at most this many features is used whole.
    max_narrow_width: int = 64
    # The most factors that count as a variable's own structure, whatever they predict.
    max_factor_count: int = 32
    # A factor's variance exceeds the edge of the noise spectrum by this ratio, which
    # covers the Tracy-Widom fluctuation of that edge.
    noise_edge_ratio: float = 1.1
    # Unpenalized canonical correlation analysis needs this many rows for each axis.
    min_rows_per_axis: int = 6
    # With this many rows for each, a network also takes the axes that show nothing.
    rows_per_input: int = 100
    # The z-score that a canonical pair needs on the held-out rows of all folds. Folds
    # share training rows, which doubles its variance under independence.
    pair_z_score: float = 3.5
    # The weight of the Gaussian MI, beside InfoNCE's bound, in a subspace's score.
    gaussian_weight: float = 0.01
    # The fraction by which a ridge must beat a truncation. Its noise axes cost
    # little on held-out rows, yet would inflate the estimate from training rows.
    ridge_handicap: float = 0.02
    # Standard errors by which a calibration must improve the Gaussian critic.
    calibration_z_score: float = 2.0
    # The nats of score that justify another step of the search.
    min_gain: float = 0.001


CONFIG = CompressionConfig()
