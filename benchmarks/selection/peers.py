"""Other libraries' selectors, fitted on the training rows of a fold.

Each function takes (raw frame, target, is_classification) and returns column names: a
subset for ``SUBSET_PEERS``, and a ranking, best first, for ``RANKING_PEERS``.
"""

import math
import os
import shutil
import subprocess
from dataclasses import dataclass

import numpy as np
from boruta import BorutaPy
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_selection import RFE, RFECV
from sklearn.inspection import permutation_importance
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from .._tools import measure_cpu_time
from .cache import load_or_compute
from .evaluation import (
    compute_leaf_size,
    convert_text_to_categories,
    create_boosting_model,
    load_training_rows,
)

COLUMN_COUNTS = (5, 10, 20)

# Reads a CSV table whose last column is the target, and prints 1-based column indices.
# praznik discretizes numeric columns itself, into at most 10 bins of equal width.
JMI_SCRIPT = """
frame <- read.csv(file("stdin"), stringsAsFactors = TRUE)
count <- as.integer(commandArgs(TRUE)[1])
result <- praznik::JMI(frame[-ncol(frame)], frame[[ncol(frame)]], count, threads = 1)
cat(result$selection)
"""


@dataclass(frozen=True)
class Selection:
    columns: list[str]
    cpu_seconds: float


def encode_as_numbers(X):
    """Encode strings, impute medians and drop constants, as the forests require."""
    text_columns = X.select_dtypes(exclude="number").columns
    X = X.assign(**{name: X[name].factorize(sort=True)[0] for name in text_columns})
    return X.fillna(X.median()).astype(float).loc[:, X.nunique() > 1]


def sort_by_importance(columns, importances):
    return columns[np.argsort(-importances, kind="stable")].tolist()


def select_with_boruta(X, y, is_classification):
    """Return the confirmed columns, with the parameters of BorutaPy's example."""
    X = encode_as_numbers(X)
    if is_classification:
        forest = RandomForestClassifier(max_depth=5, class_weight="balanced")
        y = y.factorize(sort=True)[0]
    else:
        forest = RandomForestRegressor(max_depth=5)
    selector = BorutaPy(forest, n_estimators="auto", max_iter=100, random_state=0)
    return X.columns[selector.fit(X.to_numpy(), np.asarray(y)).support_].tolist()


def create_elimination_forest(is_classification):
    """Return 30 extremely randomized trees.

    Their importances favor high-cardinality columns less than a random forest's do.
    """
    if is_classification:
        return ExtraTreesClassifier(30, min_samples_leaf=2, random_state=0)
    return ExtraTreesRegressor(
        30, max_features=1 / 3, min_samples_leaf=2, random_state=0
    )


def select_with_rfecv(X, y, is_classification):
    """Return the best of about 15 nested subsets, by 3-fold cross-validation."""
    X = encode_as_numbers(X)
    splitter = StratifiedKFold if is_classification else KFold
    selector = RFECV(
        create_elimination_forest(is_classification),
        step=math.ceil(X.shape[1] / 15),
        cv=splitter(3, shuffle=True, random_state=0),
    )
    return X.columns[selector.fit(X.to_numpy(), y).support_].tolist()


def rank_with_rfe(X, y, is_classification):
    """Eliminate 10% of the columns per step until 25 remain, and then one per step."""
    X = encode_as_numbers(X)
    forest = create_elimination_forest(is_classification)
    if X.shape[1] > 25:
        coarse_selector = RFE(forest, n_features_to_select=25, step=0.1)
        X = X.loc[:, coarse_selector.fit(X.to_numpy(), y).support_]
    selector = RFE(forest, n_features_to_select=min(COLUMN_COUNTS))
    return sort_by_importance(X.columns, -selector.fit(X.to_numpy(), y).ranking_)


def rank_with_permutations(X, y, is_classification):
    """Rank by the increase in log loss or squared error on a held-out 25% of rows."""
    X = convert_text_to_categories(X)
    train, validation = train_test_split(
        np.arange(len(X)), stratify=y if is_classification else None, random_state=0
    )
    model = create_boosting_model(is_classification, len(train))
    model.fit(X.iloc[train], y.iloc[train])
    # One permutation of five copies is like n_repeats=5, with fewer calls to predict.
    validation = np.tile(validation, 5)
    result = permutation_importance(
        model,
        X.iloc[validation].reset_index(drop=True),
        y.iloc[validation],
        scoring="neg_log_loss" if is_classification else "r2",
        n_repeats=1,
        random_state=0,
    )
    return sort_by_importance(X.columns, result.importances_mean)


def rank_with_lightgbm(X, y, is_classification):
    """Rank by total split gain, with native categories and missing values."""
    model = (LGBMClassifier if is_classification else LGBMRegressor)(
        importance_type="gain",
        min_child_samples=compute_leaf_size(len(X)),
        n_jobs=1,
        random_state=0,
        verbose=-1,
    )
    model.fit(convert_text_to_categories(X), y)
    return sort_by_importance(X.columns, model.feature_importances_)


def rank_with_praznik(X, y, is_classification):
    """Rank with praznik's JMI in an R subprocess. Strings and labels become factors."""
    encoded = encode_as_numbers(X).copy()  # avoids a fragmentation warning in assign
    text_columns = X[encoded.columns].select_dtypes(exclude="number").columns
    frame = encoded.assign(
        **{name: "level" + encoded[name].astype(str) for name in text_columns},
        jmi_target="class" + y.astype(str) if is_classification else y,
    )
    count = min(max(COLUMN_COUNTS), encoded.shape[1])
    process = subprocess.run(
        ["Rscript", "-e", JMI_SCRIPT.strip().replace("\n", "; "), str(count)],
        input=frame.to_csv(index=False),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return [encoded.columns[int(index) - 1] for index in process.stdout.split()]


SUBSET_PEERS = {"Boruta": select_with_boruta, "RFECV": select_with_rfecv}
RANKING_PEERS = {
    "RFE": rank_with_rfe,
    "permutation": rank_with_permutations,
    "LightGBM": rank_with_lightgbm,
    "praznik JMI": rank_with_praznik,
}


def list_ranking_peers():
    """Return the names in ``RANKING_PEERS``, less praznik if R is not on PATH."""
    has_r = shutil.which("Rscript") is not None
    return [name for name in RANKING_PEERS if has_r or name != "praznik JMI"]


def get_subprocess_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def run_peer(peer_name, table_name, fold):
    """Return the peer's ``Selection`` on the fold's training rows, cached on disk."""

    def compute_selection():
        select_columns = (SUBSET_PEERS | RANKING_PEERS)[peer_name]
        training_rows = load_training_rows(table_name, fold)
        start = get_subprocess_cpu_seconds()
        columns, seconds = measure_cpu_time(select_columns, *training_rows)
        return columns, seconds + get_subprocess_cpu_seconds() - start

    key = repr(("peer", peer_name, table_name, int(fold)))
    return Selection(*load_or_compute(key, compute_selection))
