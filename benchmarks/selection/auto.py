"""``MISelector()`` against the peers that also choose the number of columns."""

import numpy as np
from scipy.stats import sem

from sklearn_mi.feature_selection import MISelector

from .._tools import measure_cpu_time, print_header, print_row
from .evaluation import FOLDS, load_training_rows, score_columns
from .peers import SUBSET_PEERS, Selection, run_peer
from .tables import load_table


def run_default_selector(table_name, fold):
    X, y, _ = load_training_rows(table_name, fold)
    selector, cpu_seconds = measure_cpu_time(MISelector().fit, X, y)
    return Selection(selector.get_feature_names_out().tolist(), cpu_seconds)


def format_selections(table_name, selections):
    """Format one selection per fold as "score ± standard error (mean column count)"."""
    scores = [
        score_columns(table_name, fold, selection.columns)
        for fold, selection in enumerate(selections)
    ]
    column_count = np.mean([len(selection.columns) for selection in selections])
    return f"{np.mean(scores):.3f} ± {sem(scores):.3f} ({column_count:.1f})"


def measure_auto(table_names):
    """Print score ± standard error (columns), and the mean CPU seconds per fold."""
    method_names = [*SUBSET_PEERS, "MISelector"]
    print_header(
        "table",
        "all columns",
        *method_names,
        *(f"{name}, s" for name in method_names),
        "speedup over Boruta",
    )
    for table_name in table_names:
        columns = load_table(table_name)[0].columns
        full_score = np.mean(
            [score_columns(table_name, fold, columns) for fold in FOLDS]
        )
        selections = {
            name: [run_peer(name, table_name, fold) for fold in FOLDS]
            for name in SUBSET_PEERS
        }
        selections["MISelector"] = [
            run_default_selector(table_name, fold) for fold in FOLDS
        ]
        cpu_seconds = {
            name: np.mean([selection.cpu_seconds for selection in selections[name]])
            for name in method_names
        }
        print_row(
            table_name,
            f"{full_score:.3f} ({len(columns)})",
            *(format_selections(table_name, selections[name]) for name in method_names),
            *cpu_seconds.values(),
            f"{cpu_seconds['Boruta'] / cpu_seconds['MISelector']:.1f}x",
        )
