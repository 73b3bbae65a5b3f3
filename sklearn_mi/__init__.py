"""Mutual information estimators for scikit-learn."""

from ._auto.estimator import AutoMI
from ._base import SaturationWarning
from ._copula import GaussianCopula
from ._edge.estimator import EDGE
from ._functions import (
    conditional_mutual_info,
    entropy,
    independence_test,
    lagged_mutual_info,
    mutual_info,
    pairwise_mutual_info,
    transfer_entropy,
)
from ._ksg import KSG
from ._neural.autoregressive import AutoregressiveMI
from ._neural.combined import CombinedMI
from ._neural.embedding import EmbeddingMI
from ._neural.flow import FlowMI
from ._neural.variational import DV, MINE, NWJ, SMILE, InfoNCE
from ._subband import SubbandMI
from ._transformed import TransformedTargetMI

__all__ = [
    "DV",
    "EDGE",
    "KSG",
    "MINE",
    "NWJ",
    "SMILE",
    "AutoMI",
    "AutoregressiveMI",
    "CombinedMI",
    "EmbeddingMI",
    "FlowMI",
    "GaussianCopula",
    "InfoNCE",
    "SaturationWarning",
    "SubbandMI",
    "TransformedTargetMI",
    "conditional_mutual_info",
    "entropy",
    "independence_test",
    "lagged_mutual_info",
    "mutual_info",
    "pairwise_mutual_info",
    "transfer_entropy",
]
