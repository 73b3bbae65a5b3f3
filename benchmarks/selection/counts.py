"""Downstream scores when every method selects the same number of columns."""

import numpy as np
from scipy.stats import rankdata

from sklearn_mi.feature_selection import MISelector

from .._tools import print_header, print_row
from .evaluation import FOLDS, load_training_rows, score_columns
from .peers import COLUMN_COUNTS, list_ranking_peers, run_peer
from .tables import load_table

SELECTOR_PARAMETERS = {"default": {}, "cmim": {"criterion": "cmim"}}


def select_columns(method_name, table_name, fold, column_count):
    if method_name not in SELECTOR_PARAMETERS:
        return run_peer(method_name, table_name, fold).columns[:column_count]
    X, y, _ = load_training_rows(table_name, fold)
    selector = MISelector(column_count, **SELECTOR_PARAMETERS[method_name])
    return selector.fit(X, y).get_feature_names_out()


def compute_mean_score(method_name, table_name, column_count):
    scores = []
    for fold in FOLDS:
        columns = select_columns(method_name, table_name, fold, column_count)
        scores.append(score_columns(table_name, fold, columns))
    return np.mean(scores)


def print_mean_ranks(label, score_rows):
    """Rank each row's scores from 1, the highest. Ties get their average rank."""
    # Equal accuracies can differ by the rounding error of the mean over folds.
    ranks = rankdata(-np.round(score_rows, 10), axis=1)
    print_row(label, *(f"{rank:.2f}" for rank in ranks.mean(axis=0)))


def measure_counts(table_names):
    """Print the mean score at 5, 10 and 20 columns, and each method's mean rank."""
    method_names = [*SELECTOR_PARAMETERS, *list_ranking_peers()]
    print_header("table (columns)", *method_names)
    rows_by_count = {}
    for table_name in table_names:
        for count in COLUMN_COUNTS:
            if count >= load_table(table_name)[0].shape[1]:
                continue
            row = [compute_mean_score(name, table_name, count) for name in method_names]
            rows_by_count.setdefault(count, []).append(row)
            print_row(f"{table_name} ({count})", *(f"{score:.3f}" for score in row))
    for count, rows in rows_by_count.items():
        print_mean_ranks(f"mean rank ({count})", rows)
    print_mean_ranks("mean rank", np.vstack(list(rows_by_count.values())))
