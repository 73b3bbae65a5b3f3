"""AutoregressiveMI and EmbeddingMI."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import ndtr
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from sklearn_mi import AutoregressiveMI, EmbeddingMI, SaturationWarning
from sklearn_mi._neural.networks.autoregressive import InvertibleMap
from sklearn_mi.datasets import make_gaussian, make_power_spectra, make_student

N = 2000
rng = np.random.default_rng(0)
x, z = rng.normal(size=(2, N, 1))
y, c, u = 0.8 * x + 0.6 * z, rng.integers(2, size=(N, 1)), rng.random((N, 1))
labels = np.array(["a", "b", "c"])[c + (u < 0.5) * c]
CLASSES = [AutoregressiveMI, EmbeddingMI]
each_class = pytest.mark.parametrize("cls", CLASSES)


def make_estimator(cls, max_steps=25, **options):
    return cls(max_steps=max_steps, hidden_size=16, cv=2, random_state=0, **options)


@pytest.mark.filterwarnings("ignore::UserWarning")  # ten rows saturate
@estimator_checks.parametrize_with_checks([make_estimator(cls, 1) for cls in CLASSES])
@pytest.mark.usefixtures("shorten_check")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_class
@pytest.mark.usefixtures("shorten_check")
def test_column_names_are_checked(cls):
    estimator_checks.check_dataframe_column_names_consistency(
        "MI", make_estimator(cls, 1)
    )


CASES = {
    "duplicates": (np.tile(x, (4, 1)), np.tile(z, (4, 1)), 0),
    "point mass": (np.where(u < 0.9, -999, x), z > 2, 0),
    "offset and tails": (1.7e12 + 100 * x, np.exp(4 * y), 0.511),
    "ID column": (pd.DataFrame(np.arange(N)).astype("category"), c, 0),
    "strings": (np.array(["a", "b"])[c], c, 0.693),
    "three labels": (labels, labels, 1.040),
    "missing": (np.where(u < 0.1, np.nan, x), y, 0.460),
    "number and label": (x + 2 * c, c, 0.337),
    "label and number": (c.astype(str), x + 2 * c, 0.337),
    "mixed target": (np.c_[x, c], pd.DataFrame({0: y[:, 0], 1: c[:, 0] > 0}), 1.204),
    "wide and independent": (*rng.random((2, N, 20)), 0),
}


@each_class
@pytest.mark.parametrize("case", CASES)
def test_known_answer(cls, case):
    X, Y, truth = CASES[case]
    assert make_estimator(cls, 50).fit(X, Y).mi_ == pytest.approx(truth, abs=0.05)


@each_class
def test_detects_dependence_without_correlation(cls):
    X, Y, truth = make_student(N, n_features=2, df=1, random_state=0)
    assert make_estimator(cls, 100).fit(X, Y).mi_ == pytest.approx(truth, abs=0.07)


def test_improves_on_the_gaussian_start_for_spectra():
    X, Y, truth = make_power_spectra(5000, n_bins=6, mi=6, random_state=0)
    model = make_estimator(AutoregressiveMI, 100).fit(X, Y)
    assert model.held_out_mi_ < model.mi_ == pytest.approx(truth, abs=0.15)
    assert len(model.validation_losses_) == 2  # both directions


def test_dependence_within_a_variable_is_not_counted_as_mi():
    angles = 1.5 * np.pi * (1 + 2 * ndtr(np.stack([x, y])))
    X, Y = angles * np.concatenate([np.cos(angles), np.sin(angles)], axis=2)
    assert 0.05 < make_estimator(AutoregressiveMI, 200).fit(X, Y).mi_ < 0.511 + 0.05


def test_invertible_map_preserves_volume():
    layer = InvertibleMap(1, np.array([True, True, False, True]), rng)
    layer.last.weight.data = torch.tensor(rng.normal(size=(1, 4, 32))).float()
    point = torch.tensor([[[0.3], [-1.0], [2.0], [0.5]]])
    jacobian = torch.autograd.functional.jacobian(layer, point).squeeze()
    assert jacobian.det() == pytest.approx(1, abs=1e-5)
    assert jacobian[0, 1] != 0
    assert jacobian[2].tolist() == jacobian[:, 2].tolist() == [0, 0, 1, 0]


@pytest.mark.usefixtures("shorten_check")
def test_densities_integrate_to_one():
    """A mask that let a column see itself would break this, and inflate the MI."""
    model = make_estimator(AutoregressiveMI, 1).fit(np.c_[x, u], np.c_[y, y * z + u])
    network = model._build_network(model._state.networks[0], rng)
    for weight in filter(lambda w: w.requires_grad, network.parameters()):
        weight.data += torch.tensor(rng.normal(0, 0.025, weight.shape)).float()
    axis = torch.arange(-9, 9, 0.1)
    grid = torch.cartesian_prod(axis, axis).T.expand(2, -1, -1)
    widths = network.axes.shape[2], 3, 2
    x_features, norms, mask = (torch.ones(2, k, grid.shape[2]) for k in widths)
    densities = network.compute_log_densities(
        x_features / 5, norms, grid, mask, mask[:, :0]
    ).exp()
    totals = densities.sum(dim=1).detach() * 0.01 / (2 * np.pi)  # it omits the constant
    assert totals.tolist() == pytest.approx([1] * 4, abs=0.001)


@each_class
def test_warns_of_saturation(cls):
    with pytest.warns(SaturationWarning):
        assert 3 < make_estimator(cls).fit(x, x + 1e-5 * z).mi_ < 11.6


@each_class
@pytest.mark.usefixtures("shorten_check")
def test_seeded_result_is_invariant_to_row_order_and_units(cls):
    X, Y, _ = make_gaussian(400, n_features=2, random_state=0)
    before = torch.get_rng_state()
    first = make_estimator(cls).fit(X, Y).mi_
    assert make_estimator(cls).fit(X, Y).mi_ == first
    assert make_estimator(cls).fit(np.exp(X[::-1]), 5 * Y[::-1]).mi_ == pytest.approx(
        first
    )
    assert make_estimator(cls).set_params(random_state=1).fit(X, Y).mi_ != first
    assert torch.equal(before, torch.get_rng_state())


@each_class
@pytest.mark.usefixtures("shorten_check")
def test_pickle_holds_arrays_and_not_the_rows(cls):
    X, Y, truth = make_gaussian(21_000, n_features=2, random_state=0)
    model = make_estimator(cls).fit(X[1000:], Y[1000:])
    saved = pickle.dumps(model)
    assert b"torch" not in saved and len(saved) < X.nbytes
    score = pickle.loads(saved).score(X[:1000], Y[:1000])
    assert score == model.score(X[:1000], Y[:1000]) == pytest.approx(truth, abs=0.1)


@each_class
@pytest.mark.usefixtures("shorten_check")
def test_grid_search_does_not_reward_overfitting(cls):
    X, Y = np.random.default_rng(0).normal(size=(2, 400, 3))
    pipeline = make_pipeline(StandardScaler(), make_estimator(cls))
    search = GridSearchCV(pipeline, {f"{cls.__name__.lower()}__penalty": [0, 1]}, cv=2)
    assert search.fit(X, Y).best_score_ < 0.03
    assert search.score(X, Y) < 0.03


@each_class
def test_custom_splitter_and_expired_deadline(cls):
    model = cls(cv=KFold(3), max_time=1e-6, random_state=0).fit(x, y)
    assert [len(losses) for losses in model.validation_losses_] == [1]  # of one step
    assert model.mi_ == pytest.approx(0.511, abs=0.05)


@pytest.mark.parametrize(
    "option",
    [{"hidden_size": 1}, {"max_steps": 0}, {"penalty": -1}, {"max_time": 0}, {"cv": 1}],
    ids=str,
)
def test_error_names_the_invalid_parameter(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        AutoregressiveMI(**option).fit(x, y)


@pytest.mark.parametrize(
    ("cls", "width", "limit"),
    [(AutoregressiveMI, 1001, "1,000"), (EmbeddingMI, 10_001, "20,000")],
)
def test_too_many_columns_are_rejected(cls, width, limit):
    with pytest.raises(ValueError, match=f"at most {limit} columns"):
        cls().fit(*rng.random((2, 12, width)))


def test_a_variate_that_is_constant_in_one_fold():
    X, Y, truth = make_gaussian(200, n_features=2, random_state=0)
    X, Y = (np.column_stack([Z[:, 0].clip(min=0), Z[:, 1].round()]) for Z in (X, Y))
    assert 0 < AutoregressiveMI(max_steps=25, random_state=0).fit(X, Y).mi_ < truth
