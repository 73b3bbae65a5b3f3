"""The calls that ``benchmarks.sweep`` times, with the equivalent calls of baselines."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import ennemi
import mrmr
import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from scipy import signal
from sklearn import feature_selection as sklearn_selection
from sklearn.base import clone
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import FunctionTransformer

import sklearn_mi as mi
from sklearn_mi import datasets, inspection, losses, preprocessing
from sklearn_mi import feature_selection as mi_selection

from .intervals import NEURAL_NAMES

N_PERMUTATIONS = 99
LAGS = range(1, 11)
GROUP_SIZE = 20


class EntryPoint(NamedTuple):
    """``select_arguments(X, y)`` gives the arguments of ``call`` and ``baselines``.

    A baseline's time is multiplied by ``baseline_call_count``.
    """

    call: Callable
    select_arguments: Callable
    baselines: dict = frozendict()
    baseline_call_count: int = 1


class Section(NamedTuple):
    """Entry points that are timed on inputs of the same sizes.

    ``repeats`` maps each row count to the number of timed calls of a baseline. The
    ``column_counts`` are timed on ``wide_row_count`` rows. ``tracemalloc`` does not see
    tensors, so a section that ``uses_torch`` reports no memory.
    """

    entry_points: dict
    repeats: dict = frozendict({100: 9, 10_000: 2, 100_000: 1})
    column_counts: tuple = 100, 1000
    wide_row_count: int = 2000
    uses_torch: bool = False


def select_table(X, y):
    return X, y


def select_pair(X, y):
    return X[:, :1], y


def select_halves(X, y):
    return X[:, : X.shape[1] // 2], X[:, X.shape[1] // 2 :]


def select_first_half(X, y):
    return select_halves(X, y)[:1]


def select_table_and_label(X, y):
    return X, y > 0


def select_triple(X, y):
    return X[:, 0], y, X[:, 4]


def select_powers(X, y):
    return X**2, y


def select_spectra(X, y):
    return select_halves(X**2, y)


def select_row_count(X, y):
    return (len(X),)


def select_scores(X, y):
    return (torch.tensor(X @ X.T / X.shape[1], dtype=torch.float32).requires_grad_(),)


def select_network(X, y):
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(X.shape[1], 64), torch.nn.ReLU())
    return module, X.astype(np.float32), (y > 0).astype(int)


def select_fitted(estimator, select_arguments, X, y):
    return (clone(estimator).fit(*select_arguments(X, y)),)


def select_held_out(estimator, select_arguments, X, y):
    """Return ``estimator`` fitted on these rows, and as many rows that are new."""
    arguments = select_arguments(X, y)
    return clone(estimator).fit(*arguments), *select_arguments(-X, -y)


def make_score_entry(estimator, select_arguments, method="score"):
    """Time ``method`` of a fitted estimator on new rows."""
    return EntryPoint(
        lambda fitted, *data: getattr(fitted, method)(*data),
        partial(select_held_out, estimator, select_arguments),
    )


def make_metadata_entry(entry, keyword):
    """Time ``entry`` with ``sample_weight`` or ``groups``, against itself without."""

    def select_arguments(X, y):
        arguments = entry.select_arguments(X, y)
        row_count = len(arguments[0])
        if keyword == "groups":
            return np.arange(row_count) // GROUP_SIZE, *arguments
        return np.random.default_rng(0).exponential(size=row_count), *arguments

    return EntryPoint(
        lambda metadata, *data: entry.call(*data, **{keyword: metadata}),
        select_arguments,
        {"without": lambda _, *data: entry.call(*data)},
    )


def make_transformer_entry(transformer, function):
    baseline = FunctionTransformer(function, validate=True)
    return EntryPoint(
        transformer.fit_transform,
        select_powers,
        {"FunctionTransformer": baseline.fit_transform},
    )


def make_dataset_entry(make_dataset, width_keyword):
    return EntryPoint(
        lambda row_count, width: make_dataset(row_count, **{width_keyword: width}),
        lambda X, y: X.shape,
    )


def make_display_entry(display, estimator, select_arguments):
    return EntryPoint(
        partial(draw_display, display.from_estimator),
        partial(select_fitted, estimator, select_arguments),
    )


def draw_display(build_display, *arguments, **options):
    figure = Figure()
    build_display(*arguments, **options, ax=figure.subplots())
    figure.draw_without_rendering()


def record_plane(module, X, y):
    return inspection.InformationPlane(["0", "1"]).record(module, X, y)


def backpropagate_loss(loss, scores):
    return torch.autograd.grad(loss(scores), scores)


def compute_cross_entropy(scores):
    return torch.nn.functional.cross_entropy(scores, torch.arange(len(scores)))


def score_with_ennemi(X, y, **options):
    return ennemi.estimate_mi(y, X, max_threads=1, **options)


def select_with_mrmr(X, y):
    frame, target = pd.DataFrame(X), pd.Series(y)
    return mrmr.mrmr_regression(frame, target, 4, n_jobs=1, show_progress=False)


COLUMN_BASELINES = {
    "scikit-learn": sklearn_selection.mutual_info_regression,
    "ennemi": score_with_ennemi,
}
SELECTOR_BASELINES = {"mrmr-selection": select_with_mrmr}
FUNCTIONS = {
    "mutual_info_regression": EntryPoint(
        mi_selection.mutual_info_regression, select_table, COLUMN_BASELINES
    ),
    "mutual_info_classif": EntryPoint(
        mi_selection.mutual_info_classif,
        select_table_and_label,
        {
            "scikit-learn": sklearn_selection.mutual_info_classif,
            "ennemi": partial(score_with_ennemi, discrete_y=True),
        },
    ),
    "FeaturewiseMI": EntryPoint(
        mi_selection.FeaturewiseMI().fit, select_table, COLUMN_BASELINES
    ),
    "MIScorer(pvalues=True)": EntryPoint(
        mi_selection.MIScorer(pvalues=True), select_table, COLUMN_BASELINES
    ),
    "MISelector(4)": EntryPoint(
        mi_selection.MISelector(4).fit, select_table, SELECTOR_BASELINES
    ),
    'MISelector(4, criterion="mrmr")': EntryPoint(
        mi_selection.MISelector(4, criterion="mrmr").fit,
        select_table,
        SELECTOR_BASELINES,
    ),
    "pairwise_mutual_info": EntryPoint(
        mi.pairwise_mutual_info,
        select_first_half,
        {"ennemi": partial(ennemi.pairwise_mi, max_threads=1)},
    ),
    "conditional_mutual_info": EntryPoint(
        mi.conditional_mutual_info,
        select_triple,
        {"ennemi": lambda x, y, z: score_with_ennemi(x, y, cond=z)},
    ),
    "independence_test": EntryPoint(
        partial(mi.independence_test, n_permutations=N_PERMUTATIONS),
        select_pair,
        COLUMN_BASELINES,
        N_PERMUTATIONS + 1,
    ),
    "lagged_mutual_info, 10 lags": EntryPoint(
        partial(mi.lagged_mutual_info, lags=LAGS),
        lambda X, y: (X[:, 0], y),
        {"ennemi": partial(score_with_ennemi, lag=LAGS)},
    ),
    "transfer_entropy": EntryPoint(
        mi.transfer_entropy,
        lambda X, y: (X[1:, 0], y[:-1]),
        {"ennemi": lambda x, y: score_with_ennemi(x, y, lag=1, cond=y, cond_lag=1)},
    ),
    "entropy": EntryPoint(
        mi.entropy, lambda X, y: (y,), {"ennemi": ennemi.estimate_entropy}
    ),
    "mutual_info, 1 + 1": EntryPoint(mi.mutual_info, select_pair, COLUMN_BASELINES),
    "mutual_info, two labels": EntryPoint(
        mi.mutual_info,
        lambda X, y: (X[:, 0] > 0, y > 0),
        {"scikit-learn": mutual_info_score},
    ),
    "EDGE, 1 + 1": EntryPoint(mi.EDGE().fit, select_pair, COLUMN_BASELINES),
    "KSG, 1 + 1": EntryPoint(mi.KSG().fit, select_pair, COLUMN_BASELINES),
    "GaussianCopula, 1 + 1": EntryPoint(
        mi.GaussianCopula().fit, select_pair, COLUMN_BASELINES
    ),
    "EDGE, two halves": EntryPoint(mi.EDGE().fit, select_halves),
    "KSG, 2 + 1": EntryPoint(mi.KSG().fit, lambda X, y: (X[:, :2], y)),
    "GaussianCopula, two halves": EntryPoint(mi.GaussianCopula().fit, select_halves),
    "SubbandMI, two halves": EntryPoint(mi.SubbandMI().fit, select_halves),
}
WITH_METADATA = {
    "mutual_info_regression": ["sample_weight", "groups"],
    "mutual_info_classif": ["sample_weight", "groups"],
    "MISelector(4)": ["sample_weight", "groups"],
    "pairwise_mutual_info": ["sample_weight", "groups"],
    "conditional_mutual_info": ["sample_weight", "groups"],
    "independence_test": ["groups"],
    "lagged_mutual_info, 10 lags": ["groups"],
    "transfer_entropy": ["groups"],
    "entropy": ["sample_weight"],
    "mutual_info, 1 + 1": ["sample_weight", "groups"],
    "EDGE, two halves": ["sample_weight", "groups"],
    "KSG, 1 + 1": ["groups"],
    "GaussianCopula, two halves": ["groups"],
}
METADATA = {
    f"{name}, {keyword}": make_metadata_entry(FUNCTIONS[name], keyword)
    for name, keywords in WITH_METADATA.items()
    for keyword in keywords
}
OPTIONS = {
    "MISelector()": EntryPoint(mi_selection.MISelector().fit, select_table),
    "MISelector(4, covariates=[0])": EntryPoint(
        mi_selection.MISelector(4, covariates=[0]).fit,
        select_table,
        {"without": FUNCTIONS["MISelector(4)"].call},
    ),
    "MIScorer(covariates=[0])": EntryPoint(
        mi_selection.MIScorer(covariates=[0]),
        select_table,
        {"without": mi_selection.MIScorer()},
    ),
    "independence_test, z": EntryPoint(
        lambda x, y, z: mi.independence_test(x, y, z=z),
        select_triple,
        {"conditional_mutual_info": mi.conditional_mutual_info},
    ),
    "TransformedTargetMI": EntryPoint(
        mi.TransformedTargetMI(transformer=preprocessing.LogTransformer()).fit,
        select_spectra,
        {"EDGE": mi.EDGE().fit},
    ),
    "EDGE.score, 1 + 1": make_score_entry(mi.EDGE(), select_pair),
    "EDGE.score, two halves": make_score_entry(mi.EDGE(), select_halves),
    "KSG.score, 1 + 1": make_score_entry(mi.KSG(), select_pair),
    "GaussianCopula.score": make_score_entry(mi.GaussianCopula(), select_halves),
    "SubbandMI.score": make_score_entry(mi.SubbandMI(), select_halves),
    "FeaturewiseMI.score": make_score_entry(mi_selection.FeaturewiseMI(), select_table),
    "MISelector.transform": EntryPoint(
        lambda fitted, X, y: fitted.transform(X),
        partial(select_held_out, mi_selection.MISelector(4), select_table),
    ),
}
UTILITIES = {
    "LogTransformer": make_transformer_entry(preprocessing.LogTransformer(), np.log),
    "ExponentTransformer": make_transformer_entry(
        preprocessing.ExponentTransformer(), np.square
    ),
    "DiagonalScaler": make_transformer_entry(
        preprocessing.DiagonalScaler(), lambda X: X * np.arange(X.shape[1])
    ),
    "CircularShift": make_transformer_entry(
        preprocessing.CircularShift(), partial(np.roll, shift=1, axis=1)
    ),
    "PowerSpectrum": make_transformer_entry(
        preprocessing.PowerSpectrum(),
        lambda X: signal.periodogram(X, window="hann", detrend=False)[1],
    ),
    "make_gaussian": make_dataset_entry(datasets.make_gaussian, "n_features"),
    "make_student": make_dataset_entry(datasets.make_student, "n_features"),
    "make_uniform_noise": make_dataset_entry(datasets.make_uniform_noise, "n_features"),
    "make_shifted_classes": make_dataset_entry(
        datasets.make_shifted_classes, "n_features"
    ),
    "make_power_spectra": make_dataset_entry(datasets.make_power_spectra, "n_bins"),
    "make_sine": EntryPoint(datasets.make_sine, select_row_count),
    "make_one_column, every distribution": EntryPoint(
        lambda n: [
            datasets.make_one_column(n, law=k) for k in datasets.ONE_COLUMN_LAWS
        ],
        select_row_count,
    ),
    "make_beyond_normal, every task": EntryPoint(
        lambda n: [
            datasets.make_beyond_normal(n, task=k) for k in datasets.BEYOND_NORMAL_TASKS
        ],
        select_row_count,
    ),
}
DISPLAYS = {
    "BandwidthDisplay": make_display_entry(
        inspection.BandwidthDisplay, mi.EDGE(), select_pair
    ),
    "FeatureScoreDisplay": make_display_entry(
        inspection.FeatureScoreDisplay, mi_selection.FeaturewiseMI(), select_table
    ),
    "SelectionPathDisplay": make_display_entry(
        inspection.SelectionPathDisplay, mi_selection.MISelector(4), select_table
    ),
    "TrainingTraceDisplay": make_display_entry(
        inspection.TrainingTraceDisplay, mi.DV(max_epochs=2), select_pair
    ),
    "PairwiseMIDisplay": EntryPoint(
        partial(draw_display, inspection.PairwiseMIDisplay.from_data), select_first_half
    ),
    "LaggedMIDisplay": EntryPoint(
        partial(draw_display, inspection.LaggedMIDisplay.from_data, lags=LAGS),
        FUNCTIONS["lagged_mutual_info, 10 lags"].select_arguments,
    ),
    "InformationPlane.record": EntryPoint(record_plane, select_network),
    "InformationPlaneDisplay": EntryPoint(
        partial(draw_display, inspection.InformationPlaneDisplay.from_estimator),
        lambda X, y: (record_plane(*select_network(X, y)),),
    ),
}
LOSSES = {
    name: EntryPoint(
        partial(backpropagate_loss, getattr(losses, name)()),
        select_scores,
        {"cross_entropy": partial(backpropagate_loss, compute_cross_entropy)},
    )
    for name in losses.__all__
}
NETWORKS = {
    name: EntryPoint(getattr(mi, name)(random_state=0).fit, select_halves)
    for name in ("AutoMI", *NEURAL_NAMES)
}
# The five variational bounds share their code for these methods.
FITTED_NETWORKS = {
    f"{type(estimator).__name__}.{method}": make_score_entry(
        estimator.set_params(random_state=0), select_halves, method
    )
    for estimator in (
        mi.SMILE(max_epochs=1),
        mi.FlowMI(max_epochs=1),
        mi.CombinedMI(max_epochs=1),
        mi.EmbeddingMI(max_steps=20),
        mi.AutoregressiveMI(max_steps=20),
    )
    for method in ("score", "partial_fit")
    if hasattr(estimator, method)
}
NETWORK_SIZES = {100: 1, 1000: 1, 10_000: 1}, (12, 120), 1000
SECTIONS = {
    "functions": Section(FUNCTIONS),
    "metadata": Section(METADATA, column_counts=(20, 200)),
    "options": Section(OPTIONS),
    "utilities": Section(UTILITIES),
    "displays": Section(DISPLAYS, {100: 1, 1000: 1, 10_000: 1}),
    "losses": Section(LOSSES, {32: 30, 256: 10, 2560: 2}, (), uses_torch=True),
    "networks": Section(NETWORKS, *NETWORK_SIZES, uses_torch=True),
    "fitted_networks": Section(FITTED_NETWORKS, *NETWORK_SIZES, uses_torch=True),
}
