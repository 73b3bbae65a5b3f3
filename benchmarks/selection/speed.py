"""CPU time of MISelector and the pairwise matrix, against other MI libraries."""

import ennemi
import numpy as np
import pandas as pd
from feature_engine.selection import MRMR
from sklearn import datasets

from sklearn_mi import pairwise_mutual_info
from sklearn_mi.feature_selection import MISelector

from .._tools import measure_cpu_time, print_header, print_row


def measure_speed():
    print_header("task", "sklearn_mi, s", "baseline, s", "ratio")
    X, y = datasets.make_classification(2000, 500, n_informative=20, random_state=0)
    X = pd.DataFrame(X).add_prefix("x")
    _, baseline_seconds = measure_cpu_time(
        MRMR(method="MID", max_features=20, regression=False).fit, X, y
    )
    for criterion in ("blanket", "mrmr"):
        selector = MISelector(20, criterion=criterion)
        _, seconds = measure_cpu_time(selector.fit, X, y, repeat=3)
        print_row(
            f'20 of 500 columns by "{criterion}", feature-engine',
            seconds,
            baseline_seconds,
            f"{baseline_seconds / seconds:.0f}x",
        )

    rng = np.random.default_rng(0)
    # Ten groups of 20 columns, with a correlation of 0.5 inside each.
    X = rng.normal(size=(5000, 200)) + rng.normal(size=(5000, 10)).repeat(20, axis=1)
    _, seconds = measure_cpu_time(pairwise_mutual_info, X)
    _, baseline_seconds = measure_cpu_time(
        ennemi.pairwise_mi, X[:, ::10], max_threads=1
    )
    baseline_seconds *= (200 * 199) / (20 * 19)
    print_row(
        "200 x 200 matrix, ennemi (190 pairs, scaled)",
        seconds,
        baseline_seconds,
        f"{baseline_seconds / seconds:.0f}x",
    )
