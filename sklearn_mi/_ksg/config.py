"""The statistical constants of KSG."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KSGConfig:
    """``python -m benchmarks.ablation.ksg`` measures the effect of each field."""

    # The bias at the edges of a plane, per nat and per unit of sqrt(k / n). Without it,
    # intervals miss the MI of distributions that have sharp edges.
    boundary_bias: float = 0.45
    # An estimate above this fraction of KSG's ceiling is flagged as saturated.
    saturation_fraction: float = 0.85


CONFIG = KSGConfig()
