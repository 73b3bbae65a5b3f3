"""The estimator contract, and the functions that fit any estimator through it."""

from .clones import clone_with_seed, fit_clone
from .estimate import Z_95, Estimate, SaturationWarning, warn_saturated
from .estimator import BaseMI, MITags, TableEstimator, check_estimator, choose_target
from .refit import ColumnScorer, RefitScorer
from .thinning import fit_thinned

__all__ = [
    "Z_95",
    "BaseMI",
    "ColumnScorer",
    "Estimate",
    "MITags",
    "RefitScorer",
    "SaturationWarning",
    "TableEstimator",
    "check_estimator",
    "choose_target",
    "clone_with_seed",
    "fit_clone",
    "fit_thinned",
    "warn_saturated",
]
