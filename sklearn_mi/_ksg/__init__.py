"""Nearest-neighbor estimates of mutual information."""

from .estimator import KSG

__all__ = ["KSG"]
