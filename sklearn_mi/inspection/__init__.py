"""Plots of fitted estimators, and the information plane of a network."""

from ._estimator_displays import BandwidthDisplay, TrainingTraceDisplay
from ._feature_displays import FeatureScoreDisplay, SelectionPathDisplay
from ._lag_display import LaggedMIDisplay
from ._pairwise_display import PairwiseMIDisplay
from ._plane_display import InformationPlaneDisplay

# Its base class is skorch's, which the plots do not need.
lazy from ._plane import InformationPlane

__all__ = [
    "BandwidthDisplay",
    "FeatureScoreDisplay",
    "InformationPlane",
    "InformationPlaneDisplay",
    "LaggedMIDisplay",
    "PairwiseMIDisplay",
    "SelectionPathDisplay",
    "TrainingTraceDisplay",
]
