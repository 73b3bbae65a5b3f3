"""The estimators and functions under test. Listing one here gives it every check."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

import sklearn_mi as mi
from sklearn_mi import feature_selection


@dataclass(frozen=True)
class Result:
    """An estimate in nats. Functions report neither an error nor an interval."""

    value: float
    stderr: float | None = None
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class EntryPoint:
    """``estimate_mi(X, Y, **weights)`` returns a Result."""

    estimate_mi: Callable
    takes_weights: bool = False
    # Trains networks, so it gets a sample of the cases.
    is_slow: bool = False
    # Estimates the MI of all the columns together, and not their largest or their sum.
    is_joint: bool = True
    # Converges to the MI of any distribution, and not only to a lower bound.
    is_consistent: bool = True
    # Adds up bands, so a column that is repeated in two bands counts twice.
    is_sum: bool = False
    # Nats that the quick subset allows below and above. The benchmark allows none.
    tolerance: tuple[float, float] = (0.0, 0.0)


def wrap_estimator(estimator, **traits):
    def estimate_mi(X, Y, **weights):
        model = clone(estimator).fit(X, Y, **weights)
        return Result(model.mi_, model.stderr_, model.confidence_interval())

    return EntryPoint(estimate_mi, **traits)


def wrap_function(function, **traits):
    def estimate_mi(X, Y, **weights):
        return Result(float(np.max(np.asarray(function(X, Y, **weights)))))

    return EntryPoint(estimate_mi, **traits)


def condition_on_coin(X, Y, **weights):
    """Condition on independent coin flips, which repeat when the table is tiled."""
    rows = pd.concat([X, Y], axis=1)
    is_tiled = rows.iloc[: len(X) // 3].equals(
        rows.iloc[-(len(X) // 3) :].reset_index(drop=True)
    )
    coins = np.random.default_rng(0).integers(
        2, size=len(X) // 3 if is_tiled else len(X)
    )
    return mi.conditional_mutual_info(X, Y, np.resize(coins, len(X)), **weights)


def score_classes(X, Y, **weights):
    """Only a target with few values can be classes."""
    if Y.nunique().max() > 20:
        return feature_selection.mutual_info_regression(X, Y, **weights)
    return feature_selection.mutual_info_classif(X, Y, **weights)


def wrap_fitted_attribute(estimator, attribute):
    return lambda X, Y, **weights: getattr(
        clone(estimator).fit(X, Y, **weights), attribute
    )


COLUMNWISE_TRAITS = {"is_joint": False, "takes_weights": True}
NEURAL_NAMES = ("EmbeddingMI", "AutoregressiveMI", "CombinedMI", "FlowMI")
VARIATIONAL_NAMES = ("SMILE", "InfoNCE", "MINE", "DV", "NWJ")


def make_network(name):
    """Flows train for minutes on redundant columns, whose density has no maximum."""
    options = {"max_epochs": 10} if name in ("FlowMI", "CombinedMI") else {}
    return getattr(mi, name)(random_state=0, **options)


ENTRY_POINTS = {
    "EDGE": wrap_estimator(mi.EDGE(), takes_weights=True),
    # The published KSG has a standard error of 0.03 on 500 independent rows, and
    # underestimates when irrelevant labels leave a row no neighbours.
    "KSG": wrap_estimator(mi.KSG(), tolerance=(0.1, 0.1)),
    "GaussianCopula": wrap_estimator(mi.GaussianCopula(), is_consistent=False),
    "AutoMI": wrap_estimator(mi.AutoMI(), is_slow=True),
    "SubbandMI": wrap_estimator(mi.SubbandMI(), is_joint=False, is_sum=True),
    "TransformedTargetMI": wrap_estimator(mi.TransformedTargetMI()),
    # Networks underfit 500 rows, a bias that their standard errors exclude.
    **{
        name: wrap_estimator(make_network(name), is_slow=True, tolerance=(0.1, 0))
        for name in NEURAL_NAMES + VARIATIONAL_NAMES
    },
    "mutual_info": wrap_function(mi.mutual_info, takes_weights=True, is_slow=True),
    "conditional_mutual_info": wrap_function(condition_on_coin, takes_weights=True),
    "independence_test": wrap_function(
        lambda X, Y: mi.independence_test(X, Y, n_permutations=1).statistic
    ),
    "lagged_mutual_info": wrap_function(
        lambda X, Y: mi.lagged_mutual_info(X, Y, 0), is_joint=False
    ),
    "pairwise_mutual_info": wrap_function(mi.pairwise_mutual_info, **COLUMNWISE_TRAITS),
    "mutual_info_classif": wrap_function(score_classes, **COLUMNWISE_TRAITS),
    "mutual_info_regression": wrap_function(
        feature_selection.mutual_info_regression, **COLUMNWISE_TRAITS
    ),
    "MIScorer": wrap_function(feature_selection.MIScorer(), is_joint=False),
    "FeaturewiseMI": wrap_function(
        wrap_fitted_attribute(
            feature_selection.FeaturewiseMI(), "feature_importances_"
        ),
        **COLUMNWISE_TRAITS,
    ),
    "MISelector": wrap_function(
        wrap_fitted_attribute(feature_selection.MISelector(1), "scores_"),
        **COLUMNWISE_TRAITS,
    ),
}
