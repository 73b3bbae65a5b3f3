"""Errors, intervals and times on wide data: python -m benchmarks.wide GROUP...

The groups are published, tuning, spectra, embeddings, held-out and speech.
"""

import argparse
import warnings

import numpy as np

import sklearn_mi

from .._tools import measure_cpu_time, print_header, print_row
from . import embeddings, families, held_out, speech

GROUPS = {
    "published": families.PUBLISHED,
    "tuning": families.TUNING,
    "spectra": families.SPECTRA,
    "embeddings": embeddings.PLANTED,
    "held-out": held_out.HELD_OUT,
}


def report_distribution(title, draw, estimator, seeds):
    """Print one row of the table. Return whether each interval held the MI."""
    truths, estimates, intervals, times, margins = [], [], [], [], []
    for seed in seeds:
        X, Y, truth = draw(np.random.default_rng(seed))
        model, seconds = measure_cpu_time(estimator.fit, X, Y)
        truths.append(truth)
        estimates.append(model.mi_)
        intervals.append(model.confidence_interval())
        times.append(seconds)
        if title in embeddings.PLANTED:
            margins.append(model.mi_ - embeddings.compute_logistic_bound(X, Y))
    low, high = np.transpose(intervals)
    is_covered = (low <= truths) & (truths <= high)
    print_row(
        title,
        np.mean(truths),
        " ".join(f"{error:+.1%}" for error in np.divide(estimates, truths) - 1),
        f"{low.mean():.2f} to {high.mean():.2f}",
        is_covered.sum(),
        np.mean(times),
        type(getattr(model, "best_estimator_", model)).__name__,
        min(margins, default=""),
    )
    return is_covered


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+", choices=[*GROUPS, "speech"])
    parser.add_argument("--estimator", default="AutoMI")
    parser.add_argument("--seeds", nargs="+", type=int, default=[10, 11, 12])
    options = parser.parse_args()
    warnings.simplefilter("ignore", sklearn_mi.SaturationWarning)
    estimator = getattr(sklearn_mi, options.estimator)(random_state=0)
    # The first network imports torch, which is not part of the time of a fit.
    sklearn_mi.EmbeddingMI(max_steps=1).fit(np.eye(20), np.arange(20.0))
    for group in options.groups:
        if group == "speech":
            speech.report_speech()
            continue
        columns = "MI", "errors", "mean interval", "covered", "seconds", "last choice"
        print_header(group, *columns, "least margin over logistic regression")
        is_covered = [
            report_distribution(title, draw, estimator, options.seeds)
            for title, draw in GROUPS[group].items()
        ]
        print(f"\nCovered: {np.sum(is_covered)} of {np.size(is_covered)}")


if __name__ == "__main__":
    main()
