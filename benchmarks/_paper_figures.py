"""Figures 1-4 of Shin and Kim (2024), from whichever runs have been made."""

from itertools import product

import numpy as np
from matplotlib.figure import Figure

from sklearn_mi.datasets._spectra import compute_bin_mi
from sklearn_mi.inspection import TrainingTraceDisplay

from ._paper import CASES, NAMES, TRANSFORMS, RunKey


def draw_figures(runs, output_directory):
    """Draw the runs of seed 0, from a dict of records by ``RunKey``."""
    wide = {f"40 bins, case {case}": {"bins": 40, "case": case} for case in CASES}
    figures = [
        draw_correlation_figure(),
        draw_raw_runs(runs),
        draw_grid(runs, {"20 bins": {}} | wide),
        draw_grid(runs, {name: {"transform": name} for name in TRANSFORMS}),
    ]
    output_directory.mkdir(parents=True, exist_ok=True)
    for number, figure in enumerate(figures, 1):
        if figure is not None:
            figure.savefig(output_directory / f"paper_figure_{number}.png", dpi=80)


def draw_correlation_figure():
    figure = Figure((5, 3.5), layout="constrained")
    ax, r = figure.subplots(), np.linspace(0, 0.99, 100)
    ax.plot(r, -np.log1p(-(r**2)) / 2, "--", label="Gaussian")
    ax.plot(r, [compute_bin_mi(value) for value in r], label="exponential")
    ax.set(xlabel="Correlation coefficient", ylabel="Mutual information (nats)")
    ax.legend()
    return figure


def draw_raw_runs(runs):
    """Draw the raw runs, three to a row."""
    panels = [(name, runs[RunKey(name)]) for name in NAMES if RunKey(name) in runs]
    return draw_panels(panels, 3) if panels else None


def draw_grid(runs, columns):
    """Draw a row for each estimator that has a run beyond the first column.

    ``columns`` maps each column's title to its fields of ``RunKey``.
    """

    def get_run(name, title):
        return runs.get(RunKey(name, **columns[title]))

    names = [n for n in NAMES if any(get_run(n, title) for title in list(columns)[1:])]
    titles = [title for title in columns if any(get_run(n, title) for n in names)]
    panels = [(f"{n}, {t}", get_run(n, t)) for n, t in product(names, titles)]
    return draw_panels(panels, len(titles)) if panels else None


def draw_panels(panels, n_columns):
    n_rows = -(-len(panels) // n_columns)
    figure = Figure((3.2 * n_columns, 2.5 * n_rows), layout="constrained")
    for index, (title, run) in enumerate(panels, 1):
        if run is None:
            continue
        ax, top = figure.add_subplot(n_rows, n_columns, index), max(run["truth"])
        TrainingTraceDisplay(run["trace"], run["smoothed"], truth=run["truth"]).plot(ax)
        ax.get_legend().remove()
        ax.set(ylim=(-top / 10, 1.25 * top), xlabel="", ylabel="")
        ax.set_title(title, fontsize="medium")
        ax.locator_params(axis="x", nbins=4)
    figure.supxlabel("Training step", fontsize="medium")
    figure.supylabel("Mutual information (nats)", fontsize="medium")
    return figure
