"""Fixed folds, and the test score of gradient boosting on a subset of columns."""

from functools import cache, partial

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.model_selection import KFold, StratifiedKFold
from threadpoolctl import threadpool_limits

from .cache import load_or_compute
from .tables import load_table

FOLD_COUNT = 5
FOLDS = range(FOLD_COUNT)


@cache
def get_fold_indices(table_name, fold):
    """Return the training and test row indices of ``fold``."""
    X, y, is_classification = load_table(table_name)
    splitter = (StratifiedKFold if is_classification else KFold)(
        FOLD_COUNT, shuffle=True, random_state=0
    )
    return list(splitter.split(X, y))[fold]


def load_training_rows(table_name, fold):
    """Return (raw frame, target, is_classification) without the fold's test rows."""
    X, y, is_classification = load_table(table_name)
    train, _ = get_fold_indices(table_name, fold)
    return X.iloc[train], y.iloc[train], is_classification


def convert_text_to_categories(X):
    text_columns = X.select_dtypes(exclude="number").columns
    return X.astype(dict.fromkeys(text_columns, "category"))


def compute_leaf_size(row_count):
    """Return the minimum rows per leaf: the default of 20, or fewer on small tables."""
    return int(np.clip(row_count // 30, 3, 20))


def create_boosting_model(is_classification, row_count):
    model_class = (
        HistGradientBoostingClassifier
        if is_classification
        else HistGradientBoostingRegressor
    )
    return model_class(min_samples_leaf=compute_leaf_size(row_count), random_state=0)


def compute_test_score(table_name, fold, columns):
    X, y, is_classification = load_table(table_name)
    train, test = get_fold_indices(table_name, fold)
    X = convert_text_to_categories(X[columns])
    if columns:
        model = create_boosting_model(is_classification, len(train))
    else:
        model = DummyClassifier() if is_classification else DummyRegressor()
    with threadpool_limits(1):
        model.fit(X.iloc[train], y.iloc[train])
        return float(model.score(X.iloc[test], y.iloc[test]))


def score_columns(table_name, fold, columns):
    """Return the test accuracy or R^2 of the named ``columns``, cached on disk.

    The order of ``columns`` is ignored. An empty list scores a constant prediction.
    """
    all_columns = load_table(table_name)[0].columns
    indices = sorted({all_columns.get_loc(column) for column in columns})
    columns = all_columns[indices].tolist()
    return load_or_compute(
        repr(("score", table_name, int(fold), columns)),
        partial(compute_test_score, table_name, fold, columns),
    )
