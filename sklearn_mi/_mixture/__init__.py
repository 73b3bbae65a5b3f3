"""High MI from a checked mixture of Gaussians on learned coordinates."""

from .estimator import MixtureMI

__all__ = ["MixtureMI"]
