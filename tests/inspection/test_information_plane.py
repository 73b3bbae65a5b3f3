"""InformationPlane: its two coordinates, and its effect on training."""

import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import entr
from sklearn.base import clone
from sklearn.datasets import load_digits
from skorch import NeuralNetClassifier
from torch import nn

from sklearn_mi import GaussianCopula
from sklearn_mi.inspection import InformationPlane

X, y = load_digits(return_X_y=True)
order = np.random.default_rng(0).permutation(len(y))
X, y = (X[order] / 16).astype(np.float32), y[order]
FAST_OPTIONS = {"estimator": GaussianCopula(), "max_samples": 300}


def fit_net(layers, callbacks, rows=slice(None), **parameters):
    torch.manual_seed(0)
    return NeuralNetClassifier(
        nn.Sequential(*layers()),
        criterion=nn.CrossEntropyLoss,
        optimizer=torch.optim.Adam,
        iterator_train__shuffle=True,
        callbacks=callbacks,
        verbose=0,
        **parameters,
    ).fit(X[rows], y[rows])


def make_stateful_layers():
    image = nn.Unflatten(1, (1, 8, 8))
    features = nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True)
    return image, *features, nn.Flatten(), nn.Dropout(), nn.Linear(144, 10)


def measure_point(activations, labels=y, **parameters):
    plane = InformationPlane("0", activations, labels, **parameters)
    plane.record(nn.Sequential(nn.Identity()))
    return plane.mi_input_.item(), plane.mi_target_.item()


def test_last_layer_lies_between_fano_and_the_entropy():
    plane = InformationPlane(["3"], X[900:], y[900:], epochs=[0, 25])
    net = fit_net(
        lambda: (
            nn.Linear(64, 40),
            nn.Tanh(),
            nn.Linear(40, 20),
            nn.Tanh(),
            nn.Linear(20, 10),
        ),
        [plane],
        slice(900),
        max_epochs=25,
        train_split=None,
    )
    error = 1 - net.score(X[900:], y[900:])
    fano = np.log(10) - entr(error) - entr(1 - error) - error * np.log(9)
    assert max(plane.mi_target_[0, 0], 0.9 * fano) < plane.mi_target_[1, 0] < np.log(10)
    assert 2 < plane.mi_input_[1, 0] < plane.mi_input_[0, 0] < np.log(897) - 1
    plane.record(net.module_, X[900:], np.random.default_rng(0).permutation(y[900:]))
    assert plane.mi_target_[2, 0] < 0.05


def test_training_is_unchanged():
    plane = InformationPlane(["1", "3"], epochs=2, **FAST_OPTIONS)
    recorded, plain = (
        fit_net(make_stateful_layers, c, max_epochs=4) for c in ([plane], [])
    )
    for name, value in plain.module_.state_dict().items():
        assert torch.equal(recorded.module_.state_dict()[name], value)
    assert_array_equal(plane.epochs_, [0, 2, 4])
    assert plane.mi_input_.shape == plane.mi_target_.shape == (3, 2)

    recorded.set_params(max_epochs=2).partial_fit(X, y)
    # skorch 1.4 cannot read torch 2.16's tensors with its default weights_only=True.
    recorded.torch_load_kwargs = {"weights_only": False}
    restored = pickle.loads(pickle.dumps(recorded))
    assert restored.callbacks[0].epochs_[-1] == 6
    assert not hasattr(clone(recorded).callbacks[0], "epochs_")


def test_a_plain_loop_keeps_modes_hooks_inputs_and_random_state():
    model = nn.Sequential(nn.ReLU(inplace=True), *make_stateful_layers())
    model[3].eval()  # frozen batch norm
    inputs, state = torch.from_numpy(X - 0.5), torch.get_rng_state()
    plane = InformationPlane(["2"], **FAST_OPTIONS).record(
        model, inputs, torch.tensor(y)
    )
    assert [layer.training for layer in model] == [i != 3 for i in range(8)]
    assert not model[2]._forward_hooks
    assert torch.equal(torch.get_rng_state(), state)
    assert inputs.min() < 0
    plane.record(model, inputs, y, epoch=7)
    assert_array_equal(plane.epochs_, [0, 7])
    assert_array_equal(*plane.mi_input_)


def test_a_data_set_that_augments_at_random_trains_the_same():
    class Jittered(torch.utils.data.TensorDataset):
        def __getitem__(self, i):
            image, label = super().__getitem__(i)
            return image + random.random() + np.random.rand(), label  # noqa: NPY002

    def train_weights(callbacks):
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(0)
        net = NeuralNetClassifier(
            nn.Sequential(nn.Linear(64, 10)),
            criterion=nn.CrossEntropyLoss,
            max_epochs=2,
            train_split=None,
            callbacks=callbacks,
            verbose=0,
        )
        data = Jittered(torch.tensor(X[:200]), torch.tensor(y[:200]))
        return net.fit(data, None).module_[0].weight

    assert torch.equal(
        train_weights([InformationPlane(["0"], **FAST_OPTIONS)]), train_weights([])
    )


@pytest.mark.parametrize(
    "convert",
    [
        sparse.coo_matrix,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: pa.table(pd.DataFrame(X)),
        np.ndarray.tolist,
    ],
)
def test_the_container_of_the_input_changes_nothing(convert):
    assert measure_point(convert(X), **FAST_OPTIONS) == measure_point(X, **FAST_OPTIONS)


def test_input_information_is_the_entropy_of_well_separated_clusters():
    fractions = np.array([0.5, 0.25, 0.125, 0.125])
    clusters = np.arange(4).repeat((800 * fractions).astype(int))
    actual = measure_point(np.eye(4)[clusters], clusters % 2, bandwidth=0.1)
    assert_allclose(
        actual, [entr(fractions).sum(), entr([0.625, 0.375]).sum()], atol=0.01
    )


def test_an_in_place_activation_does_not_leak_backward():
    negative = -X[:300]
    model = nn.Sequential(nn.Identity(), nn.ReLU(inplace=True))
    plane = InformationPlane(["0", "1"], negative, y[:300], **FAST_OPTIONS).record(
        model
    )
    assert plane.mi_input_[0, 0] > 3
    assert plane.mi_input_[0, 1] == plane.mi_target_[0, 1] == 0  # every unit is dead


def test_a_layer_that_holds_only_the_class():
    assert_allclose(measure_point(np.eye(10)[y], bandwidth=0.2), np.log(10), atol=0.01)


def test_scale_matters_only_at_an_absolute_bandwidth():
    assert_allclose(
        measure_point(1000 * X + 5, **FAST_OPTIONS),
        measure_point(X, **FAST_OPTIONS),
        atol=0.02,
    )
    small, large = (
        measure_point(s * X, relative=False, **FAST_OPTIONS)[0] for s in (1, 10)
    )
    assert large > small + 2


def test_dead_units_and_a_very_wide_layer_change_little():
    wide = np.hstack([np.tile(X[:300], 30), np.zeros((300, 1000), dtype=np.float32)])
    expected = measure_point(X[:300], y[:300])
    assert_allclose(measure_point(wide, y[:300]), expected, atol=0.25)


def test_a_diverged_layer_gives_nan():
    assert np.isnan(measure_point(np.where(X > 0.9, np.inf, X))).all()


def test_keyword_inputs_and_tuple_outputs():
    class Reader(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.GRU(8, 4, batch_first=True)

        def forward(self, lines):
            return self.rnn(lines)

    inputs = {"lines": X.reshape(-1, 8, 8).astype(float)}
    plane = InformationPlane(["rnn"], inputs, y, **FAST_OPTIONS).record(Reader())
    assert plane.mi_target_.item() > 0.5


@pytest.mark.parametrize(
    ("plane", "message"),
    [
        (InformationPlane(["nope"], X, y), r"No layers named \['nope'\]"),
        (InformationPlane(["0"], X, y), "run once"),
        (InformationPlane(["0"], X, y[1:]), "1797 rows"),
        (InformationPlane(["0"]), "Pass X and y"),
        (InformationPlane([], X, y), "at least one"),
        (InformationPlane(["0"], X, y, bandwidth=0), "bandwidth"),
    ],
)
def test_invalid_input_is_named(plane, message):
    shared = nn.ReLU()
    with pytest.raises(ValueError, match=message):
        plane.record(nn.Sequential(shared, shared))
