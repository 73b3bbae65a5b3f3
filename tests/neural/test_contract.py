"""The neural estimators as scikit-learn estimators."""

import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
import torch
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from sklearn_mi import (
    DV,
    MINE,
    NWJ,
    SMILE,
    CombinedMI,
    FlowMI,
    InfoNCE,
    TransformedTargetMI,
)
from sklearn_mi._data.table import read_table
from sklearn_mi._neural.encoding import fit_variable_encoding
from sklearn_mi.datasets import make_gaussian, make_power_spectra
from sklearn_mi.preprocessing import (
    CircularShift,
    DiagonalScaler,
    ExponentTransformer,
    LogTransformer,
)

CLASSES = [DV, NWJ, InfoNCE, MINE, SMILE, FlowMI, CombinedMI]
each_class = pytest.mark.parametrize("cls", CLASSES)
X, Y, TRUTH = make_gaussian(1000, n_features=2, random_state=0)
ONE_SPLIT = ShuffleSplit(1, test_size=0.4, random_state=0)


def make_estimator(cls, **params):
    if cls is CombinedMI:
        params = {
            "smile": make_estimator(SMILE),
            "flow": make_estimator(FlowMI),
        } | params
    else:
        params = {"hidden_layer_sizes": (8,)} | params
    return cls(**{"max_epochs": 1, "cv": ONE_SPLIT, "random_state": 0} | params)


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([make_estimator(cls) for cls in CLASSES])
@pytest.mark.usefixtures("shorten_epochs")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_class
@pytest.mark.filterwarnings("ignore:partial_fit has seen")
@pytest.mark.usefixtures("shorten_epochs")
def test_column_names(cls):
    check_dataframe_column_names_consistency(cls.__name__, make_estimator(cls))


@each_class
@pytest.mark.usefixtures("shorten_epochs")
def test_pipeline_and_grid_search(cls):
    pipeline = make_pipeline(StandardScaler(), make_estimator(cls))
    grid = {f"{cls.__name__.lower()}__batch_size": [32, 64]}
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, Y)
    assert search.best_score_ == pytest.approx(TRUTH, abs=0.12)
    assert search.score(X, Y) == search.best_estimator_[-1].mi_


@each_class
@pytest.mark.usefixtures("shorten_epochs")
def test_pickle_holds_no_rows_and_no_tensors(cls):
    X, Y, _ = make_gaussian(20_000, n_features=2, random_state=0)
    cv = [(np.arange(500), np.arange(500, 1000))]
    estimator = make_estimator(cls, cv=cv).fit(X[200:], Y[200:])
    stored = pickle.dumps(estimator)
    assert len(stored) < (X.nbytes + Y.nbytes) / (1.5 if cls is CombinedMI else 3)
    assert b"torch" not in stored
    new_rows = X[:200], Y[:200]
    assert pickle.loads(stored).score(*new_rows) == estimator.score(*new_rows)


@each_class
@pytest.mark.usefixtures("shorten_check")
def test_interval_covers_the_true_mi(cls):
    estimator = make_estimator(cls, cv=2).fit(X, Y=Y)
    low, high = estimator.confidence_interval()
    assert low < TRUTH < high < low + 0.3
    assert estimator.score() == estimator.mi_
    assert len(estimator.trace_) == len(estimator.smoothed_trace_) == 20


def make_dropout_critic(n_x, n_y):
    class Critic(torch.nn.Bilinear):
        def forward(self, x, y):
            return super().forward(torch.dropout(x, 0.1, self.training), y)

    return Critic(n_x, n_y, 1)


def get_generator_states():
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    return pickle.dumps((*states, torch.get_rng_state().tolist()))


@pytest.mark.parametrize(
    "estimator",
    [
        make_estimator(CombinedMI),
        make_estimator(MINE, critic="joint"),
        make_estimator(DV, critic=make_dropout_critic),
    ],
)
@pytest.mark.usefixtures("shorten_epochs")
def test_seeded_fit_is_reproducible_and_preserves_global_state(estimator):
    def run_estimator(_):
        fitted = clone(estimator).fit(X[:300], Y[:300])
        score = fitted.score(X[300:400], Y[300:400])
        return fitted.raw_mi_, score, fitted.partial_fit(X[400:], Y[400:]).raw_mi_

    before, threads = get_generator_states(), torch.get_num_threads()
    expected = run_estimator(0)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run_estimator, range(2))) == [expected] * 2
    assert (get_generator_states(), torch.get_num_threads()) == (before, threads)


@pytest.mark.usefixtures("shorten_epochs")
def test_row_order_does_not_matter_and_input_is_unchanged():
    frozen = X[::-1].astype(np.float64)
    frozen.flags.writeable = False
    estimator = make_estimator(CombinedMI, cv=2)
    assert clone(estimator).fit(frozen, Y[::-1]).mi_ == estimator.fit(X, Y).mi_


@pytest.mark.parametrize(
    "transformer", [LogTransformer(), ExponentTransformer(2), DiagonalScaler()]
)
@pytest.mark.usefixtures("shorten_epochs")
def test_increasing_transforms_leave_the_networks_input_unchanged(transformer):
    def encode_target(Y):
        table = read_table(Y, "Y")
        return fit_variable_encoding(table, "rank").encode_table(table, is_fitted=True)

    X, Y, _ = make_power_spectra(20_000, random_state=0)
    transformed = transformer.fit_transform(Y)
    np.testing.assert_equal(encode_target(transformed), encode_target(Y))
    estimator = make_estimator(CombinedMI)
    wrapped = TransformedTargetMI(estimator, transformer=transformer)
    assert wrapped.fit(X[:300], Y[:300]).mi_ == estimator.fit(X[:300], Y[:300]).mi_


@pytest.mark.usefixtures("shorten_epochs")
def test_a_shift_of_the_bins_changes_little():
    shifted = TransformedTargetMI(make_estimator(FlowMI), transformer=CircularShift())
    assert shifted.fit(X, Y).mi_ == pytest.approx(
        make_estimator(FlowMI).fit(X, Y).mi_, abs=0.03
    )


def test_import_does_not_load_torch():
    code = "import sys, sklearn_mi; sklearn_mi.CombinedMI(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "sklearn_mi._neural.flow" in modules
    assert not {"torch", "skorch"} & set(modules)


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        (DV, "hidden_layer_sizes", 64),
        (DV, "hidden_layer_sizes", (0,)),
        (DV, "activation", "gelu"),
        (DV, "batch_size", 1),
        (DV, "learning_rate", np.nan),
        (DV, "critic", "bilinear"),
        (DV, "n_negatives", 0),
        (DV, "cv", 1),
        (DV, "device", "abacus"),
        (MINE, "ema_decay", 1),
        (SMILE, "tau", -1),
        (FlowMI, "n_couplings", 0),
        (CombinedMI, "alpha", 1),
        (CombinedMI, "t1", np.nan),
        (CombinedMI, "smile", DV()),
    ],
)
def test_error_names_the_invalid_parameter(cls, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        cls(**{name: value}).fit(X, Y)
