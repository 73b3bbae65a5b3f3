"""The statistical constants of the selector's forward search."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchConfig:
    """The table sizes and the thresholds of ``ForwardSearch``."""

    # The mean count in the table of a candidate, a selected column and the target.
    rows_per_cell: int = 6
    # Of a weak candidate, and of a selected column against it. Finer tables would add
    # more noise than they find dependence.
    weak_bits: int = 2
    # The family-wise level of the screen for pairs, whose hits are tested again.
    screen_level: float = 0.1
    # A pair is a candidate if its MI is this many times the sum of its columns' MI.
    min_pair_ratio: float = 2
    # A column interacts with a selected one if it gains this many times its own MI.
    min_synergy_ratio: float = 3
    # A candidate is redundant if it retains less than the first fraction of its MI, or
    # less than the second and within 2 standard errors of 0.
    redundant_fractions: tuple[float, float] = 0.08, 0.25


CONFIG = SearchConfig()
