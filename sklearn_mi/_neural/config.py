"""The statistical constants of the neural estimators."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NeuralConfig:
    """``python -m benchmarks.ablation.neural`` measures the effect of each field.

    These affect fitting only. A constant that stored weights depend on is part of the
    pickle format, and is defined beside its network.
    """

    # A level needs this many rows for a category of its own, so IDs are not memorized.
    min_category_count: int = 4
    # A continuous column's value is a point mass if it has this fraction of the rows.
    min_atom_fraction: float = 0.02
    # Numbers with more levels keep a density, which shares strength between levels.
    max_discrete_levels: int = 32
    # Fewer rows leave no training, validation and test part, so the estimate is 0.
    min_row_count: int = 16
    # The fraction of a fold's training rows that is held out for early stopping.
    validation_fraction: float = 0.15

    # The factor on the learning rate after every second epoch without progress.
    plateau_factor: float = 0.3
    # A validation loss that rises by its own size plus this many nats has diverged.
    divergence_margin: float = 10.0
    # The fewest and most steps in an epoch, so that early stopping suits any row count.
    epoch_steps: tuple[int, int] = (20, 100)

    # Within this many nats of the log number of negatives, an estimate is saturated.
    ceiling_margin: float = 2.5
    # The same for the ceiling of ranks, ln n for each pair of columns.
    rank_margin: float = 1.5
    # Held-out scores are capped at this quantile of the true pairs' scores, so that one
    # negative cannot dominate the partition function.
    score_cap_quantile: float = 0.995
    # SMILE's automatic clip is at least this, because a tight clip overestimates.
    min_tau: float = 5.0
    # In fit, MINE's moving average is at most this many nats above a batch's value. One
    # large negative would otherwise suppress the gradient until training stops early.
    max_average_excess: float = 5.0
    # The multiples of the Gaussian critic among which validation chooses the start. The
    # middle one serves redundant columns, on which the full critic is overconfident.
    start_strengths: tuple[float, ...] = (0.0, 0.5, 1.0)

    # The ridge penalty of stacked networks is this over the row count, as for a fixed
    # Gaussian prior, and at least min_ridge.
    ridge_rows: float = 22
    min_ridge: float = 0.003
    # The penalties rise over these steps, so that relevant weights can grow first.
    warmup_steps: int = 20
    # The relative lasso penalty of a column that correlates with the other variable.
    correlated_penalty: float = 0.2
    # Two directions are averaged until one is better by this z-score. The better one
    # has all the weight at twice that.
    direction_z_score: float = 3.0


CONFIG = NeuralConfig()
