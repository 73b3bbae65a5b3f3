"""Estimators that a release has pickled must load, and give the same scores.

Running this module adds a file to ``tests/pickles`` for each class that lacks one.
Never replace a file: it represents what users have stored.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

import sklearn_mi as mi
from sklearn_mi import feature_selection, preprocessing

PICKLE_DIRECTORY = Path(__file__).parents[1] / "pickles"
SMALL_NETWORK = {"max_epochs": 1, "hidden_layer_sizes": (4,), "random_state": 0}
SHORT_TRAINING = {"max_steps": 40, "hidden_size": 8, "random_state": 0}
MODELS = {
    "EDGE": mi.EDGE(),
    "EDGE-paper": mi.EDGE(method="paper", bandwidths=3),
    "KSG": mi.KSG(),
    "GaussianCopula": mi.GaussianCopula(),
    "AutoMI": mi.AutoMI(max_time=0.01),
    "SubbandMI": mi.SubbandMI(mi.KSG()),
    "TransformedTargetMI": mi.TransformedTargetMI(
        transformer=preprocessing.LogTransformer()
    ),
    "CombinedMI": mi.CombinedMI(
        smile=mi.SMILE(**SMALL_NETWORK), flow=mi.FlowMI(**SMALL_NETWORK)
    ),
    **{
        name: getattr(mi, name)(**SMALL_NETWORK)
        for name in ("DV", "NWJ", "InfoNCE", "MINE", "SMILE", "FlowMI")
    },
    "AutoregressiveMI": mi.AutoregressiveMI(**SHORT_TRAINING),
    "EmbeddingMI": mi.EmbeddingMI(**SHORT_TRAINING),
    "FeaturewiseMI": feature_selection.FeaturewiseMI(),
    "MISelector": feature_selection.MISelector(2),
}


def compute_results(model, X, Y):
    if hasattr(model, "transform"):
        return model.transform(X)
    if hasattr(model, "feature_importances_"):
        return model.feature_importances_
    return model.score(), model.score(X, Y)


class PublicClassUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        loaded_class = super().find_class(module, name)
        public_classes = (
            getattr(package, name, None)
            for package in (mi, feature_selection, preprocessing)
        )
        assert (
            module.startswith(("numpy", "builtins")) or loaded_class in public_classes
        )
        return loaded_class


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", MODELS)
def test_pickled_estimator_gives_the_same_results(name):
    with (PICKLE_DIRECTORY / f"{name}.pickle").open("rb") as file:
        model, X, Y, expected = PublicClassUnpickler(file).load()
    np.testing.assert_allclose(compute_results(model, X, Y), expected, atol=1e-3)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 3))
    Y = np.exp(X[:, :2] + rng.normal(size=(240, 2)))
    X[:, 2] = np.where(X[:, 2] > 1, np.nan, X[:, 2].round())
    for name, model in MODELS.items():
        if not (path := PICKLE_DIRECTORY / f"{name}.pickle").exists():
            model.fit(X[:200], Y[:200])
            held_out = X[200:], Y[200:]
            path.write_bytes(
                pickle.dumps((model, *held_out, compute_results(model, *held_out)))
            )
