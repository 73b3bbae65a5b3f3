"""Score and select features by mutual information."""

from ._featurewise import FeaturewiseMI
from ._scores import MIScorer, mutual_info_classif, mutual_info_regression
from ._selector import MISelector

__all__ = [
    "FeaturewiseMI",
    "MIScorer",
    "MISelector",
    "mutual_info_classif",
    "mutual_info_regression",
]
