"""Pickles of release 0.1.0 (format version 1) for every kind of input and class.

Each file holds ``(object, expected)``, where ``expected`` maps the name of a public
attribute or method to its value at the time of pickling. The files were written by
running this module at commit 8817f34. Never replace one.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import sklearn_mi as mi
from sklearn_mi import feature_selection, inspection, preprocessing

PICKLE_DIRECTORY = Path(__file__).parents[1] / "pickles" / "v1"
SMALL_NETWORK = {"max_epochs": 1, "hidden_layer_sizes": (4,), "random_state": 0}
SHORT_TRAINING = {"max_steps": 40, "hidden_size": 8, "random_state": 0}
FITTED_ROW_COUNT = 600


def make_inputs(kind):
    """Return X and y of 800 rows. RandomState's stream is frozen by NumPy."""
    rng = np.random.RandomState(0)
    row_count = 80_000 if kind == "long" else 800
    latent, noise = rng.normal(size=(2, row_count, 4))
    if kind == "long":
        return latent[:, :2].round(1), latent[:, 0] + latent[:, 1] + noise[:, 0] > 0
    if kind == "numbers":
        return latent, latent[:, :3] @ rng.normal(size=(3, 3)) + noise[:, :3]
    if kind == "correlated":
        X = latent + 0.4 * latent[:, :1]
        return X, X + 0.5 * noise
    if kind == "spectra":
        return latent**2, None
    if kind == "signal":
        return latent.reshape(-1, 1), None
    city = np.digitize(latent[:, 0], [-1, 0, 1])
    X = pd.DataFrame(
        {
            "city": np.array(["Oslo", "Lima", "Pune", "Kobe"])[city],
            "day": np.datetime64("2020-01-01") + (100 * latent[:, 1]).astype("m8[D]"),
            "amount": np.where(noise[:, 0] > 1, np.nan, latent[:, 2]),
            "member": latent[:, 3] > 0,
            "serial": 2**60 + (1000 * noise[:, 1]).astype(np.int64),
        }
    )
    y = city + latent[:, 1] + 0.5 * noise[:, 2]
    if kind == "categories":
        X = X[["city", "member"]]
    if kind in ("labels", "categories"):
        y = np.array(["low", "medium", "high"])[np.digitize(y, [1, 2])]
    return X, y


def fit_rows(model, kind, **fit_params):
    X, y = make_inputs(kind)
    return model.fit(
        X[:FITTED_ROW_COUNT], None if y is None else y[:FITTED_ROW_COUNT], **fit_params
    )


def fit_batches(model, kind):
    X, y = make_inputs(kind)
    for start in range(0, FITTED_ROW_COUNT, 200):
        model.partial_fit(X[start : start + 200], y[start : start + 200])
    return model


def fit_dask(model, kind):
    import dask.array

    return model.fit(*(dask.array.from_array(a[:-200]) for a in make_inputs(kind)))


def record_plane(plane, kind):
    import torch

    X, y = make_inputs(kind)
    return plane.record(torch.nn.Sequential(torch.nn.Tanh()), X, y)


def bind_sample_weight(weights):
    return lambda model, kind: fit_rows(model, kind, sample_weight=weights)


def skip_fit(model, kind):
    return model


def make_neural_estimators():
    names = ("DV", "NWJ", "InfoNCE", "MINE", "SMILE", "FlowMI")
    combined = mi.CombinedMI(
        smile=mi.SMILE(**SMALL_NETWORK), flow=mi.FlowMI(**SMALL_NETWORK)
    )
    return {name: getattr(mi, name)(**SMALL_NETWORK) for name in names} | {
        "CombinedMI": combined
    }


def list_cases():
    """Yield (file name, unfitted object, fitting function, kind of input)."""
    for kind in ("table", "labels"):
        estimators = make_neural_estimators() | {
            "EDGE": mi.EDGE(),
            "EDGE-paper": mi.EDGE(method="paper", bandwidths=3),
            "KSG": mi.KSG(),
            "GaussianCopula": mi.GaussianCopula(),
            "AutoMI": mi.AutoMI(),
            "AutoregressiveMI": mi.AutoregressiveMI(**SHORT_TRAINING),
            "EmbeddingMI": mi.EmbeddingMI(**SHORT_TRAINING),
            "SubbandMI": mi.SubbandMI(),
            "TransformedTargetMI": mi.TransformedTargetMI(),
            "FeaturewiseMI": feature_selection.FeaturewiseMI(),
            "MISelector": feature_selection.MISelector(),
        }
        for name, model in estimators.items():
            yield f"{name}-{kind}", model, fit_rows, kind
    for kind in ("numbers", "correlated", "categories"):
        yield f"EDGE-{kind}", mi.EDGE(), fit_rows, kind
        yield f"AutoMI-{kind}", mi.AutoMI(), fit_rows, kind
    yield "EDGE-hellinger", mi.EDGE(g="hellinger"), fit_rows, "numbers"
    yield "EDGE-dask", mi.EDGE(), fit_dask, "long"
    integers = np.arange(FITTED_ROW_COUNT) % 4
    for label, weights in (("integer", integers), ("fractional", 0.3 + integers)):
        for model in (
            mi.EDGE(),
            feature_selection.FeaturewiseMI(),
            feature_selection.MISelector(2),
        ):
            name = f"{type(model).__name__}-{label}-weights"
            yield name, model, bind_sample_weight(weights), "table"
    incremental_estimators = make_neural_estimators() | {
        "SubbandMI": mi.SubbandMI(mi.SMILE(**SMALL_NETWORK)),
        "TransformedTargetMI": mi.TransformedTargetMI(mi.SMILE(**SMALL_NETWORK)),
    }
    for name, model in incremental_estimators.items():
        yield f"{name}-partial_fit", model, fit_batches, "table"
    for name in preprocessing.__all__:
        kind = "signal" if name == "PowerSpectrum" else "spectra"
        yield name, getattr(preprocessing, name)(), fit_rows, kind
    yield "MIScorer", feature_selection.MIScorer(mi.KSG()), skip_fit, "labels"
    plane = inspection.InformationPlane(["0"])
    yield "InformationPlane", plane, record_plane, "numbers"
    matrix = np.arange(4.0).reshape(2, 2)
    for model in (
        inspection.BandwidthDisplay([0.1, 1], [0.5, 0], 0.6),
        inspection.FeatureScoreDisplay([0.2, 0.1], feature_names=["a", "b"]),
        inspection.InformationPlaneDisplay(matrix, matrix, [0, 1]),
        inspection.PairwiseMIDisplay(matrix),
        inspection.SelectionPathDisplay([0.2, 0.1]),
        inspection.TrainingTraceDisplay([0, 2, 1], [0, 1, 1]),
    ):
        yield type(model).__name__, model, skip_fit, "numbers"
    result = mi.independence_test(*make_inputs("numbers"), n_permutations=9)
    yield "IndependenceResult", result, skip_fit, "numbers"


def observe_results(model, kind):
    """Return the public numeric attributes, and the results of the public methods."""
    results = {
        name: value
        for name, value in vars(model).items()
        if not name.startswith("_") and isinstance(value, float | np.ndarray)
    }
    X, y = make_inputs(kind)
    if hasattr(model, "mi_"):
        results["score of new rows"] = model.score(X[-200:], y[-200:])
        results["score of fitted rows"] = model.score(X[:300], y[:300])
    if hasattr(model, "transform"):
        transformed = model.transform(X)
        results["transform"] = np.array(getattr(transformed, "columns", transformed))
    return results


CASES = {name: (fit, kind) for name, _, fit, kind in list_cases()}


def load_case(name):
    return pickle.loads((PICKLE_DIRECTORY / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", CASES)
def test_results_are_unchanged(name):
    model, expected = load_case(name)
    actual = observe_results(pickle.loads(pickle.dumps(model)), CASES[name][1])
    assert expected or name == "MIScorer"  # which holds only parameters
    for key, value in expected.items():
        if np.asarray(value).dtype.kind == "f":
            np.testing.assert_allclose(actual[key], value, atol=1e-3, err_msg=key)
        else:
            np.testing.assert_array_equal(actual[key], value, err_msg=key)


@pytest.mark.parametrize("name", CASES)
def test_stored_object_is_still_usable(name):
    (model, _), (fit, kind) = load_case(name), CASES[name]
    X, y = make_inputs(kind)
    if fit is fit_batches:
        previous_mi = model.mi_
        assert (
            model.partial_fit(X[FITTED_ROW_COUNT:], y[FITTED_ROW_COUNT:]).mi_
            != previous_mi
        )
    elif name == "MIScorer":
        assert model(X, y).argmax() in (0, 1)
    elif name.endswith("Display"):
        from matplotlib.figure import Figure

        assert model.plot(Figure().subplots()).ax_.has_data()
    elif name == "IndependenceResult":
        assert tuple(model) == (model.statistic, 0.1)
    else:
        assert clone(model).get_params().keys() == model.get_params().keys()


@pytest.mark.parametrize("name", [name for name in CASES if "MISelector" in name])
def test_selector_explains_what_it_stored(name):
    selector, expected = load_case(name)
    table = pd.DataFrame(selector.explanation_)
    assert (selector.criterion, selector.covariates) == ("cmim", None)
    np.testing.assert_array_equal(table["feature"], expected["feature_names_in_"])
    np.testing.assert_array_equal(table["selected"], expected["support_"])
    np.testing.assert_array_equal(table["score"], expected["scores_"])
    np.testing.assert_array_equal(table["gain"][expected["order_"]], expected["gains_"])
    assert table["gain"][~table["selected"]].isna().all()
    assert table["pvalue"].isna().all()
    assert not any(table["redundant_with"])


if __name__ == "__main__":
    PICKLE_DIRECTORY.mkdir(exist_ok=True)
    for name, model, fit, kind in list_cases():
        if not (path := PICKLE_DIRECTORY / f"{name}.pickle").exists():
            fitted = fit(model, kind)
            path.write_bytes(pickle.dumps((fitted, observe_results(fitted, kind))))
