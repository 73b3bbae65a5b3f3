"""One-call functions over the estimators."""

from .conditional import conditional_mutual_info
from .entropy import entropy
from .independence import independence_test
from .mutual import mutual_info
from .pairwise import pairwise_mutual_info
from .time_series import lagged_mutual_info, transfer_entropy

__all__ = [
    "conditional_mutual_info",
    "entropy",
    "independence_test",
    "lagged_mutual_info",
    "mutual_info",
    "pairwise_mutual_info",
    "transfer_entropy",
]
