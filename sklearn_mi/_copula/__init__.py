"""The closed-form estimate of a Gaussian copula."""

from .estimator import GaussianCopula

__all__ = ["GaussianCopula"]
