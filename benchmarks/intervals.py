"""Coverage and width of the 95% intervals: python -m benchmarks.intervals

Each cell is the fraction of samples whose interval contains the MI, then the mean width
over the width needed: that of the narrowest fixed interval about the estimates that
contains it 95% of the time. --neural measures the networks, on harder distributions.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from scipy.special import entr

import sklearn_mi
from sklearn_mi import datasets

from ._families import HELD_OUT, TUNING
from ._tools import measure_cpu_time, print_header, print_row

GAUSSIAN = {
    "correlation 0.3": partial(datasets.make_gaussian, correlation=0.3),
    "correlation 0.75": partial(datasets.make_gaussian, correlation=0.75),
    "correlation 0.95": partial(datasets.make_gaussian, correlation=0.95),
    "Gaussian, 2 + 2": partial(datasets.make_gaussian, n_features=2, correlation=0.6),
    "4 columns, 4 classes": datasets.make_shifted_classes,
}


def make_labels(n_rows, *, frequencies, random_state=None):
    """Return a label, one that equals it half of the time, and their MI."""
    rng = np.random.default_rng(random_state)
    frequencies = frequencies / frequencies.sum()
    first, other = rng.choice(len(frequencies), (2, n_rows), p=frequencies).astype(str)
    joint = (np.diag(frequencies) + np.outer(frequencies, frequencies)) / 2
    mi = 2 * entr(frequencies).sum() - entr(joint).sum()
    return first[:, None], np.where(rng.random(n_rows) < 0.5, first, other), mi


DISTRIBUTIONS = GAUSSIAN | {
    "50 x 50 labels": partial(make_labels, frequencies=np.ones(50)),
    "500 Zipf labels": partial(make_labels, frequencies=1 / np.arange(1, 501)),
    "noisy sine": partial(datasets.make_sine, noise=0.5),
    "Student, 1 + 1": partial(datasets.make_student, n_features=1, df=2),
    "Student, 2 + 2": partial(datasets.make_student, n_features=2, df=2),
}
NAMES = ["EDGE", "KSG", "GaussianCopula", "AutoMI"]


def draw_family(name, n_rows, *, random_state=None):
    return (TUNING | HELD_OUT)[name](n_rows, np.random.default_rng(random_state))


NEURAL_DISTRIBUTIONS = {
    "Gaussian, 2 + 2": GAUSSIAN["Gaussian, 2 + 2"],
    "4 columns, 4 classes": datasets.make_shifted_classes,
    "Student, 2 + 2": DISTRIBUTIONS["Student, 2 + 2"],
    "spectra, 8 bins": partial(datasets.make_power_spectra, n_bins=8, mi=3),
    "spiral, 3 + 3": partial(datasets.make_beyond_normal, task="sparse-3+spiral"),
    "counts in both variables": partial(draw_family, "counts in both variables"),
    "random couplings": partial(draw_family, "random couplings"),
}
NEURAL_NAMES = ["DV", "NWJ", "InfoNCE", "MINE", "SMILE", "FlowMI", "CombinedMI"]
NEURAL_NAMES += ["EmbeddingMI", "AutoregressiveMI"]


def measure_intervals(name, make_sample, n_rows, sample_count):
    errors, widths, is_covered = [], [], []
    for seed in range(sample_count):
        X, Y, truth = make_sample(n_rows, random_state=seed)
        estimator = getattr(sklearn_mi, name)()
        if name in NEURAL_NAMES:
            estimator.set_params(random_state=seed)
        model, _ = measure_cpu_time(estimator.fit, X, Y)
        low, high = model.confidence_interval(0.95)
        errors.append(abs(model.mi_ - truth))
        widths.append(high - low)
        is_covered.append(low <= truth <= high)
    return np.mean(is_covered), np.mean(widths) / (2 * np.quantile(errors, 0.95))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--estimators", nargs="+")
    parser.add_argument("--neural", action="store_true")
    parser.add_argument("--rows", nargs="+", type=int, default=[500, 3000])
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--wide-samples", type=int, default=30)
    options = parser.parse_args()
    warnings.simplefilter("ignore", sklearn_mi.SaturationWarning)
    names = options.estimators or (NEURAL_NAMES if options.neural else NAMES)
    distributions = NEURAL_DISTRIBUTIONS if options.neural else DISTRIBUTIONS
    print_header("distribution", "rows", *names)
    for title, make_sample in distributions.items():
        is_wide = make_sample(10)[0].shape[1] > 1
        for n_rows in options.rows:
            cells = []
            for name in names:
                if name == "GaussianCopula" and title not in GAUSSIAN:
                    cells.append("outside its model")
                    continue
                is_slow = name == "AutoMI" and is_wide
                count = options.wide_samples if is_slow else options.samples
                cells.append(
                    "{:.0%}, {:.2f}x".format(
                        *measure_intervals(name, make_sample, n_rows, count)
                    )
                )
            print_row(title, n_rows, *cells)


if __name__ == "__main__":
    main()
