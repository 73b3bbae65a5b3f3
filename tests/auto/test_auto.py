"""AutoMI: its candidates, its selection rule and the scikit-learn contract."""

import pickle
import subprocess
import sys
from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import clone
from sklearn.callback import FitCallback
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from sklearn_mi import EDGE, AutoMI, EmbeddingMI, GaussianCopula, SaturationWarning
from sklearn_mi._auto import candidates
from sklearn_mi._auto.selection import compute_null_pvalue, select_estimate
from sklearn_mi._base import Estimate
from sklearn_mi.datasets import make_beyond_normal, make_gaussian, make_sine

ROW_COUNT = 2000
rng = np.random.default_rng(0)
x, z = rng.normal(size=(2, ROW_COUNT))
y, coin = 0.8 * x + 0.6 * z, rng.integers(2, size=ROW_COUNT)


def get_verdicts(model):
    return {name: row["verdict"] for name, row in model.estimates_.items()}


def select_best(estimates):
    return select_estimate(estimates, is_significant=lambda _: True)[0]


@pytest.mark.filterwarnings("ignore::UserWarning")  # ten rows saturate
@estimator_checks.parametrize_with_checks([AutoMI(max_time=0.1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    estimator_checks.check_dataframe_column_names_consistency(
        "AutoMI", AutoMI(max_time=0.1)
    )


def test_pairs_and_tables_need_no_torch():
    code = """
import sys, numpy as np
from sklearn_mi import AutoMI
rng = np.random.default_rng(0)
x, bits = rng.normal(size=(1000, 2)), rng.integers(2, size=(1000, 6))
for X, Y in [
    (x[:, :1], x.sum(1)),
    (np.c_[x[:, 0], np.ones(1000)], bits[:, 0]),
    (bits[:, :4], bits[:, 3:]),
    (bits[:, :3].astype(str), x[:, 0]),
]:
    AutoMI().fit(X, Y)
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"


def test_closed_form_is_chosen_on_a_gaussian_and_edge_on_a_curve():
    assert isinstance(AutoMI().fit(x[:, None], y).best_estimator_, GaussianCopula)
    X, curve, true_mi = make_sine(ROW_COUNT, noise=0.5, random_state=0)
    model = AutoMI().fit(X, curve)
    assert isinstance(model.best_estimator_, EDGE)
    assert (
        model.mi_ == model.estimates_["EDGE"]["mi"] == pytest.approx(true_mi, abs=0.05)
    )


@pytest.fixture(scope="module")
def spiral():
    X, Y, true_mi = make_beyond_normal(4000, task="sparse-5+spiral", random_state=0)
    frame = pd.DataFrame(X, columns=list("abcde"))
    return AutoMI().fit(frame[:3000], Y[:3000]), frame, Y, true_mi


def test_networks_find_what_counting_misses(spiral):
    model, _, _, true_mi = spiral
    assert isinstance(model.best_estimator_, EmbeddingMI)
    assert model.mi_ == pytest.approx(true_mi, abs=0.12)
    assert get_verdicts(model)["GaussianCopula"] == "lower than EmbeddingMI"
    assert "AutoregressiveMI" not in model.estimates_


def test_pickle_and_best_estimator_score_new_rows_alike(spiral):
    model, X, Y, true_mi = spiral
    held_out = model.score(X[3000:], Y[3000:])
    assert true_mi - 0.3 < held_out < true_mi + 0.05
    for scorer in (pickle.loads(pickle.dumps(model)), model.best_estimator_):
        assert scorer.score(X[3000:], Y[3000:]) == held_out
        assert scorer.score(X[:3000], Y[:3000]) == model.mi_
        with pytest.raises(ValueError, match="feature names"):
            scorer.score(X[list("edcba")], Y)


def test_correlations_too_weak_for_a_network_still_count():
    X, Y, true_mi = make_gaussian(300, n_features=10, correlation=0.4, random_state=1)
    model = AutoMI().fit(X, Y)
    assert model.estimates_["EmbeddingMI"]["mi"] < true_mi / 2
    assert model.mi_ == pytest.approx(true_mi, abs=0.15)


def test_shared_clusters_are_not_counted_as_correlation():
    X, Y = np.random.default_rng(0).normal(size=(2, 800, 6)) + 4 * coin[:800, None]
    model = AutoMI().fit(X, Y)
    assert GaussianCopula(rank=False).fit(X, Y).mi_ > 0.85  # the unchecked closed form
    assert model.estimates_["GaussianCopula"]["mi"] < np.log(2)
    assert model.mi_ == pytest.approx(np.log(2), abs=0.1)


def test_columns_that_matter_only_three_at_a_time():
    X = np.random.default_rng(0).normal(size=(3000, 7))
    label = X[:, 1] * X[:, 4] * X[:, 5] > 0
    assert AutoMI().fit(X, label).mi_ > 0.45


def test_mixed_frame_with_missing_values():
    frame = pd.DataFrame(
        {
            "signal": np.where(rng.random(ROW_COUNT) < 0.1, np.nan, x),
            "color": np.array(["red", "green"])[coin],
            "id": pd.Series(np.arange(ROW_COUNT), dtype="category"),
        }
    )
    assert AutoMI().fit(frame, y).mi_ == pytest.approx(0.460, abs=0.05)


@pytest.mark.parametrize(
    ("n_rows", "width", "repeat_count"), [(2000, 20, 1), (200, 50, 1), (300, 3, 4)]
)
def test_independent_data_gives_exactly_zero(n_rows, width, repeat_count):
    variables = np.random.default_rng(1).standard_cauchy((2, n_rows, width))
    model = AutoMI().fit(*np.tile(variables, (1, repeat_count, 1)))
    assert model.mi_ == model.confidence_interval()[0] == 0 < model.stderr_
    assert get_verdicts(model)["EmbeddingMI"] == "no evidence of dependence"


def test_false_positives_are_rare_and_weak_dependence_is_found():
    first, noise = np.random.default_rng(0).normal(size=(2, 100, 500))
    detection_rates = [
        np.mean([AutoMI().fit(a[:, None], rho * a + b).mi_ > 0 for a, b in pairs])
        for rho in (0, 0.22)
        for pairs in [zip(first, noise, strict=True)]
    ]
    assert detection_rates[0] <= 0.03 and detection_rates[1] >= 0.9


def test_weak_curve_is_not_rounded_to_zero():
    assert 0.005 < AutoMI().fit(x[:, None], z + 0.14 * x**2).mi_ < 0.04


def test_saturation_warns_once():
    with pytest.warns(SaturationWarning, match="AutoMI") as caught:
        model = AutoMI().fit(x[:, None], x + 1e-5 * z)
    assert len(caught) == 1
    assert model.best_estimator_.saturated_
    assert model.confidence_interval()[1] == np.inf


def test_constant_variable():
    model = AutoMI().fit(np.ones((ROW_COUNT, 3)), y)
    assert (
        model.mi_
        == model.best_estimator_.mi_
        == model.score(np.ones((ROW_COUNT, 3)), z)
        == 0
    )
    assert model.estimates_ == {}


def test_no_seed_is_seed_zero_and_other_seeds_differ():
    X, Y, _ = make_beyond_normal(300, task="student-2-1", random_state=0)
    unseeded, zero, other = (
        AutoMI(random_state=seed).fit(X, Y).estimates_["EmbeddingMI"]["mi"]
        for seed in (None, 0, 1)
    )
    assert unseeded == zero != other


class StopAfterTask(FitCallback):
    def __init__(self, task_name):
        self.task_name = task_name

    def on_fit_task_end(self, estimator, context):
        return context.task_name == self.task_name


def test_a_stop_request_skips_the_remaining_candidates():
    X, Y, true_mi = make_gaussian(500, n_features=3, random_state=0)
    model = AutoMI().set_callbacks(StopAfterTask("GaussianCopula")).fit(X, Y)
    assert list(model.estimates_) == ["EDGE", "GaussianCopula"]
    assert model.mi_ == pytest.approx(true_mi, abs=0.15)


def test_best_estimator_has_the_input_options_and_the_entropy_bound():
    X = np.where(z > 1, np.nan, coin)[:, None]
    model = AutoMI(missing="drop", discrete_features=True).fit(X[:1500], coin[:1500])
    best = model.best_estimator_
    assert best.score(X[1500:], coin[1500:]) == model.score(X[1500:], coin[1500:])
    assert clone(best).fit(X[:1500], coin[:1500]).mi_ == model.mi_
    assert best.confidence_interval()[1] == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("max_time", "networks"),
    [
        (0.01, []),
        (1.0, ["EmbeddingMI"]),
        (4.0, ["EmbeddingMI", "MixtureMI", "AutoregressiveMI"]),
    ],
)
def test_max_time_stops_the_networks(monkeypatch, max_time, networks):
    ticks = count()  # a clock that moves when it is read, so the test is not timed
    monkeypatch.setattr(candidates.time, "monotonic", lambda: next(ticks) / 12)
    X, Y, true_mi = make_gaussian(
        ROW_COUNT, n_features=3, correlation=0.9, random_state=0
    )
    model = AutoMI(max_time=max_time).fit(X, Y)
    assert next(ticks) / 12 < max_time + 0.7
    assert list(model.estimates_)[2:] == networks
    assert model.mi_ == pytest.approx(true_mi, abs=0.1)


@pytest.mark.parametrize("max_time", [0, -1, np.nan, "1s"])
def test_invalid_max_time(max_time):
    with pytest.raises((TypeError, ValueError), match="max_time"):
        AutoMI(max_time=max_time).fit(x[:, None], y)


def test_pipeline_in_a_grid_search():
    X = np.where(rng.random(ROW_COUNT) < 0.3, np.nan, x)[:, None]
    pipeline = make_pipeline(StandardScaler(), AutoMI())
    search = GridSearchCV(pipeline, {"automi__missing": ["category", "drop"]}, cv=3)
    scores = search.fit(X, y).cv_results_["mean_test_score"]
    assert scores == pytest.approx([0.7 * 0.511, 0.511], abs=0.06)
    assert search.score(X, y) == search.best_estimator_[-1].mi_


@pytest.mark.parametrize("n_rows", [200, 5000])
def test_null_pvalue_matches_the_test_of_a_correlation(n_rows):
    for score in (1.5, 2.5, 3.5):
        value = (score**2 - 1) / (2 * n_rows)
        stderr = np.sqrt(2 * value / n_rows + 0.5 / n_rows**2)
        pvalue = compute_null_pvalue(Estimate(value, stderr), n_rows)
        assert pvalue == pytest.approx(2 * stats.norm.sf(score), rel=1e-6)


@given(st.lists(st.tuples(st.floats(-1, 5), st.floats(0.001, 1)), min_size=1))
def test_no_estimate_is_both_higher_and_more_precise_than_the_chosen(pairs):
    estimates = {str(index): Estimate(*pair) for index, pair in enumerate(pairs)}
    chosen = estimates[select_best(estimates)]
    for value, stderr in pairs:
        assert value <= chosen.value + 1e-9 or stderr > chosen.stderr


def test_precise_estimate_is_preferred_to_a_slightly_higher_noisy_one():
    estimates = {"noisy": Estimate(1.1, 0.2), "precise": Estimate(1.0, 0.01)}
    assert select_best(estimates) == "precise"
    assert select_best(estimates | {"noisy": Estimate(1.7, 0.2)}) == "noisy"


def test_only_a_significant_higher_estimate_widens_the_error():
    estimates = {"noisy": Estimate(1.4, 0.5), "precise": Estimate(1.0, 0.3)}
    assert select_estimate(estimates, lambda _: True)[1].stderr == pytest.approx(0.5)
    assert select_estimate(estimates, "precise".__eq__)[1] == estimates["precise"]
    assert select_estimate(estimates, lambda _: False) == ("noisy", None)


@pytest.mark.parametrize(("underfitting", "expected_limit"), [(0.5, 4.0), (0.0, 0.7)])
def test_an_uncertain_higher_estimate_extends_only_a_rising_one(
    underfitting, expected_limit
):
    precise = Estimate(0.7, 0.03, underfitting=underfitting)
    estimates = {"uncertain": Estimate(2.7, 1.3), "precise": precise}
    name, selected = select_estimate(estimates, "precise".__eq__)
    assert (name, selected.value, selected.stderr) == ("precise", 0.7, 0.03)
    assert selected.value + selected.underfitting == pytest.approx(expected_limit)


@pytest.mark.parametrize(("noisy_mi", "expected"), [(1.28, "precise"), (1.6, "noisy")])
def test_a_noisy_estimate_must_be_clearly_higher(noisy_mi, expected):
    estimates = {"noisy": Estimate(noisy_mi, 0.24), "precise": Estimate(0.77, 0.035)}
    assert select_estimate(estimates, lambda name: True)[0] == expected
