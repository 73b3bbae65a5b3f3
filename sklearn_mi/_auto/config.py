"""The statistical constants of AutoMI."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AutoConfig:
    """``python -m benchmarks.ablation.auto`` measures the effect of each field."""

    # The significance level over all candidates, on data that counting handles.
    counting_level: float = 0.01
    # The same on other data, where a false positive is a large value.
    network_level: float = 0.001
    # Nats above which the contrastive bound underestimates, so a density is fitted.
    max_contrastive_mi: float = 2.0
    # The same for wide variables, whose few shared directions keep the bound tight.
    max_compressed_mi: float = 4.0
    # An estimate is noisy beside another if its standard error is this many times as
    # large, and above these nats. It then needs 3 standard errors to be chosen.
    precision_ratio: float = 4.0
    min_noisy_stderr: float = 0.1
    # KSG's neighbors: more than its default, since it is there for weak dependence.
    n_neighbors: int = 8
    # In place of EDGE, it has n**this neighbors: 4 for 100 rows, and 7 for 1,000.
    neighbor_exponent: float = 0.28
    # Above these nats it is refitted with its default, which resolves sharp edges.
    min_sharp_mi: float = 0.5
    # KSG must exceed another candidate by this many times 1 / sqrt(k n), the scale of
    # its counting noise, up to these nats. That noise would often beat the copula.
    neighbor_margin: float = 1.5
    max_neighbor_margin: float = 0.075
    # On a small pair, EDGE runs if a regression on slices of this many rows, less this
    # many standard errors, implies this many times the highest estimate.
    rows_per_slice: int = 4
    slice_z_score: float = 3.0
    min_slice_fraction: float = 1.1
    # It also runs if no estimate is significant, but quartiles are at this level.
    quartile_level: float = 0.02
    # The penalty of the second EmbeddingMI. The default drops columns that are
    # informative only jointly, as in a parity.
    retry_penalty: float = 0.05
    retry_learning_rate: float = 0.05


CONFIG = AutoConfig()
