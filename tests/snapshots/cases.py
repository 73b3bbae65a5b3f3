"""Seeded inputs, and the calls of every entry point whose results are recorded."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

import sklearn_mi as mi
from sklearn_mi import datasets, feature_selection, preprocessing

FIT_ROWS = 1200
SMALL_NETWORK = {"max_epochs": 2, "hidden_layer_sizes": (8,), "random_state": 0}
SHORT_TRAINING = {"max_steps": 50, "hidden_size": 8, "random_state": 0}


def make_inputs():
    """Return named (X, y) pairs of 1,500 rows."""
    rng, row_count = np.random.default_rng(0), 1500
    a, b, c, d, noise = rng.normal(size=(5, row_count))
    labels = rng.integers(5, size=row_count)
    table = pd.DataFrame(
        {
            "label": np.array(list("vwxyz"))[labels],
            "count": rng.poisson(np.exp(a / 2)),
            "rounded": b.round(1),
            "incomplete": np.where(c > 1, np.nan, c),
            "zero_inflated": np.where(d > 1.5, d, 0),
            "date": np.datetime64("2020-01-01") + (1e3 * noise).astype("m8[D]"),
        }
    )
    wide = rng.normal(size=(row_count, 12))
    mixed = wide[:, :4] @ rng.normal(size=(4, 4)) + rng.normal(size=(row_count, 4))
    resampled = rng.integers(600, size=row_count)
    return {
        "sine": (a[:, None], np.sin(3 * a) + 0.3 * noise),
        "independent": (np.c_[a, b], noise),
        "labels": (np.c_[labels, labels % 2], (labels + (a > 0)) % 5),
        "xor": (np.c_[a, b, c, d], (a > 0) ^ (b > 0)),
        "table": (table, labels / 2 + b + d + rng.normal(size=row_count)),
        "mixed": (wide, mixed),
        "resampled": (np.c_[a, b][resampled], (a + noise)[resampled]),
    }


INPUTS = make_inputs()
WEIGHTS = np.random.default_rng(1).lognormal(size=1500)


def observe_estimator(estimator, X, y, **fit_params):
    fit_params = {name: value[:FIT_ROWS] for name, value in fit_params.items()}
    model = clone(estimator).fit(X[:FIT_ROWS], y[:FIT_ROWS], **fit_params)
    return model.raw_mi_, model.stderr_, model.score(X[FIT_ROWS:], y[FIT_ROWS:])


def observe_stream(estimator, X, y):
    model = clone(estimator).partial_fit(X[:800], y[:800]).partial_fit(X[800:], y[800:])
    return model.raw_mi_, model.stderr_


def observe_selector(criterion, X, y):
    model = feature_selection.MISelector(criterion=criterion).fit(X, y)
    return *model.order_, *model.gains_


def list_calls(calls, input_names=tuple(INPUTS)):
    return {
        f"{name}-{input_name}": partial(call, *INPUTS[input_name])
        for name, call in calls.items()
        for input_name in input_names
    }


def list_fits(estimators, input_names=tuple(INPUTS)):
    calls = {name: partial(observe_estimator, e) for name, e in estimators.items()}
    return list_calls(calls, input_names)


def list_edge_cases():
    estimators = {
        "default": mi.EDGE(),
        "paper": mi.EDGE(method="paper", bandwidths=3),
        "hellinger": mi.EDGE(g="hellinger"),
    }
    weighted = partial(observe_estimator, mi.EDGE(), sample_weight=WEIGHTS)
    wrappers = {"subband": mi.SubbandMI(), "transformed": mi.TransformedTargetMI()}
    return (
        list_fits(estimators)
        | list_calls({"weighted": weighted})
        | list_fits(wrappers, ["mixed"])
    )


def list_closed_form_cases():
    return list_fits(
        {
            "KSG": mi.KSG(),
            "KSG-unranked": mi.KSG(rank=False),
            "GaussianCopula": mi.GaussianCopula(),
            "GaussianCopula-unranked": mi.GaussianCopula(rank=False),
        }
    )


def list_neural_cases():
    streaming = {
        name: getattr(mi, name)(**SMALL_NETWORK)
        for name in ("DV", "NWJ", "InfoNCE", "MINE", "SMILE", "FlowMI")
    }
    streaming["CombinedMI"] = mi.CombinedMI(
        smile=streaming["SMILE"], flow=streaming["FlowMI"]
    )
    stacked = {
        "EmbeddingMI": mi.EmbeddingMI(**SHORT_TRAINING),
        "AutoregressiveMI": mi.AutoregressiveMI(**SHORT_TRAINING),
    }
    streams = {f"{n}-stream": partial(observe_stream, e) for n, e in streaming.items()}
    return list_fits(streaming | stacked, ["table", "mixed"]) | list_calls(
        streams, ["mixed"]
    )


def list_column_cases():
    regression = feature_selection.mutual_info_regression
    calls = {
        "regression": regression,
        "neighbors": partial(regression, n_neighbors=3),
        "weighted": partial(regression, sample_weight=WEIGHTS),
        "drop": partial(regression, missing="drop"),
        "pvalues": feature_selection.MIScorer(pvalues=True),
        "featurewise": lambda X, y: feature_selection.FeaturewiseMI().fit(X, y).stderr_,
        "pairwise": lambda X, _: mi.pairwise_mutual_info(X),
    }
    X, y = INPUTS["xor"]
    return list_calls(calls) | {
        "sparse": partial(regression, sparse.csr_array(X * (X > 1.5)), X[:, 0]),
        "classif": partial(feature_selection.mutual_info_classif, X + y[:, None], y),
    }


def list_function_cases():
    calls = {
        "conditional": lambda X, y: mi.conditional_mutual_info(X, y, INPUTS["sine"][0]),
        "test": lambda X, y: tuple(
            mi.independence_test(X, y, n_permutations=49, random_state=0)
        ),
        **{c: partial(observe_selector, c) for c in ("cmim", "jmi", "mrmr", "ranking")},
    }
    counted = ["sine", "labels"]
    return (
        list_calls(calls)
        | list_calls({"mutual_info": mi.mutual_info}, counted)
        | list_fits({"AutoMI": mi.AutoMI()}, counted)
    )


def list_data_cases():
    def transform_spectra(name):
        X = datasets.make_power_spectra(4, n_bins=600, random_state=0)[0]
        return getattr(preprocessing, name)().fit_transform(X).ravel()[:4]

    def generate_dataset(name):
        X, y, truth = getattr(datasets, name)(n_samples=50, random_state=0)
        return X.ravel()[0], y.ravel()[0], truth

    return {
        name: partial(transform_spectra, name) for name in preprocessing.__all__
    } | {
        name: partial(generate_dataset, name)
        for name in datasets.__all__
        if name.startswith("make_")
    }


GROUPS = {
    "edge": list_edge_cases(),
    "closed_form": list_closed_form_cases(),
    "neural": list_neural_cases(),
    "columns": list_column_cases(),
    "functions": list_function_cases(),
    "data": list_data_cases(),
}
