"""Linear maps from two wide variables to the few directions that they share.

No map can raise the MI. Whatever depends on the pairing of the rows is fitted on the
training rows of each fold, or has passed a family-wise test.
"""

from .basis import is_wide
from .cache import fit_compression, share_compressions
from .pairs import Calibration

__all__ = ["Calibration", "fit_compression", "is_wide", "share_compressions"]
