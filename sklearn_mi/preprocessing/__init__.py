"""Power spectra, and the invertible maps that leave their information unchanged."""

from ._invertible import (
    CircularShift,
    DiagonalScaler,
    ExponentTransformer,
    LogTransformer,
)
from ._spectrum import PowerSpectrum

__all__ = [
    "CircularShift",
    "DiagonalScaler",
    "ExponentTransformer",
    "LogTransformer",
    "PowerSpectrum",
]
