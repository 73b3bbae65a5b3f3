"""Draw the figure on the front page: python -m benchmarks.overview"""

import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn import feature_selection as sklearn_selection

from sklearn_mi import EDGE, KSG, SaturationWarning
from sklearn_mi import feature_selection as mi_selection
from sklearn_mi.datasets import BEYOND_NORMAL_TASKS, make_beyond_normal

from ._tools import measure_cpu_time

FIGURE_PATH = Path(__file__).parents[1] / "docs" / "_static" / "overview.png"
MI_COLOR, BASELINE_COLOR = "#1769aa", "#e08a1e"


def draw_times(ax):
    row_counts, rng = [300, 1000, 3000, 10_000, 30_000], np.random.default_rng(0)
    tables = [rng.normal(size=(n, 40)) for n in row_counts]
    targets = [X[:, :10].sum(axis=1) for X in tables]
    for name, module, color in (
        ("scikit-learn", sklearn_selection, BASELINE_COLOR),
        ("sklearn-mi", mi_selection, MI_COLOR),
    ):
        seconds = [
            measure_cpu_time(module.mutual_info_regression, X, y, repeat=2)[1]
            for X, y in zip(tables, targets, strict=True)
        ]
        ax.loglog(row_counts, seconds, "o-", color=color, label=name)
    ax.set(title="mutual_info_regression on 40 columns", xlabel="Rows")
    ax.set_ylabel("Seconds on one thread")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter("{x:g}")


def draw_estimates(ax):
    tasks = [
        make_beyond_normal(5000, task=t, random_state=0) for t in BEYOND_NORMAL_TASKS
    ]
    truths = [truth for _, _, truth in tasks]
    ax.axline((0, 0), slope=1, color="0.4", linewidth=0.8, zorder=0)
    for name, estimator, color, marker in [
        ("nearest neighbours (KSG)", KSG(), BASELINE_COLOR, "x"),
        ("EDGE", EDGE(), MI_COLOR, "o"),
    ]:
        values = [estimator.fit(X, Y).mi_ for X, Y, _ in tasks]
        ax.scatter(truths, values, s=26, c=color, marker=marker, alpha=0.75, label=name)
    ax.set(title="40 tasks, 1 to 50 columns each, 5,000 rows")
    ax.set(xlabel="True MI (nats)", ylabel="Estimate (nats)")


def main():
    warnings.simplefilter("ignore", SaturationWarning)
    figure, axes = plt.subplots(1, 2, figsize=(9.6, 3.7), layout="constrained")
    for draw, ax in zip((draw_times, draw_estimates), axes, strict=True):
        draw(ax)
        ax.legend(frameon=False)
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(FIGURE_PATH, dpi=110)
    print(f"Wrote {FIGURE_PATH}")


if __name__ == "__main__":
    main()
