"""Recall and precision of ``MISelector()`` on known Markov blankets."""

import numpy as np

from sklearn_mi.feature_selection import MISelector

from .._tools import measure_cpu_time, print_header, print_row
from .families import draw_table


def evaluate_selection(family_name, seed):
    """Return (blanket size, columns selected, recall, precision, CPU seconds).

    An empty selection has a precision of 0.
    """
    X, y, blanket = draw_table(family_name, seed)
    selector, cpu_seconds = measure_cpu_time(MISelector().fit, X, y)
    selected = set(selector.get_feature_names_out())
    true_positive_count = len(selected & blanket)
    recall = true_positive_count / len(blanket)
    precision = true_positive_count / max(len(selected), 1)
    return len(blanket), len(selected), recall, precision, cpu_seconds


def measure_blankets(family_names, seeds):
    """Print each family's mean recall and precision over the seeds."""
    print_header("family", "blanket", "selected", "recall", "precision", "time, s")
    rows = []
    for name in family_names:
        rows.append(np.mean([evaluate_selection(name, seed) for seed in seeds], axis=0))
        print_row(name, *rows[-1])
    print_row("mean", *np.mean(rows, axis=0))
