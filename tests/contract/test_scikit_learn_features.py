"""Metadata routing, callbacks, parameter validation, warnings and interrupts."""

import inspect
import signal
import threading

import joblib
import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, clone
from sklearn.callback import FitCallback
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_mi as mi
from sklearn_mi import feature_selection
from sklearn_mi.feature_selection import FeaturewiseMI, MISelector

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 2))
# The first column explains the target in the weighted rows, and the second elsewhere.
IS_WEIGHTED = RNG.random(3000) < 0.5
Y = np.where(IS_WEIGHTED, *X.T) + 0.5 * RNG.normal(size=3000)
WEIGHTS = np.where(IS_WEIGHTED, 1.0, 0.001)
WEIGHTED_MI = np.log(5) / 2


@pytest.fixture
def enable_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.usefixtures("enable_routing")
def test_pipeline_routes_weights_without_a_request():
    pipeline = make_pipeline(StandardScaler(), mi.EDGE())
    assert pipeline.fit(X[:, :1], Y, sample_weight=WEIGHTS)[-1].mi_ == pytest.approx(
        WEIGHTED_MI, abs=0.07
    )
    pipeline = make_pipeline(MISelector(), Ridge()).fit(X, Y, sample_weight=WEIGHTS)
    assert pipeline[0].support_.tolist() == [True, False]


@pytest.mark.usefixtures("enable_routing")
@pytest.mark.parametrize(
    "estimator",
    [mi.EDGE(), FeaturewiseMI(), make_pipeline(StandardScaler(), mi.EDGE())],
    ids=repr,
)
def test_weighted_cross_validation(estimator):
    params = {"sample_weight": WEIGHTS}
    scores = cross_val_score(estimator, X[:, :1], Y, cv=KFold(3), params=params)
    assert scores.mean() == pytest.approx(WEIGHTED_MI, abs=0.1)
    assert cross_val_score(estimator, X[:, :1], Y, cv=KFold(3)).mean() < 0.3


@pytest.mark.usefixtures("enable_routing")
def test_weights_are_refused_by_an_estimator_that_takes_none():
    with pytest.raises(UnsetMetadataPassedError, match="sample_weight"):
        cross_val_score(mi.KSG(), X, Y, params={"sample_weight": WEIGHTS})


class TaskRecorder(FitCallback):
    """Records each hook, and requests a stop after ``task_limit`` subtasks."""

    def __init__(self, task_limit=np.inf):
        self.task_limit, self.events = task_limit, []

    def setup(self, estimator, context):
        self.events.append("setup")

    def on_fit_task_begin(self, estimator, context):
        self.events.append(f"begin {context.task_name}")

    def on_fit_task_end(self, estimator, context):
        self.events.append(f"end {context.task_name}")
        return context.task_id + 1 >= self.task_limit

    def teardown(self, estimator, context):
        self.events.append("teardown")


@pytest.mark.parametrize(
    ("estimator", "subtasks"),
    [
        (mi.KSG(), []),
        (FeaturewiseMI(), []),
        (mi.SubbandMI(), ["band", "band"]),
        (mi.TransformedTargetMI(), ["estimator"]),
        (MISelector(2), ["step", "step"]),
    ],
    ids=repr,
)
def test_callbacks_see_every_task(estimator, subtasks):
    recorder = TaskRecorder()
    clone(estimator).set_callbacks(recorder).fit(X[:300], X[:300] + Y[:300, None])
    nested = [f"{event} {name}" for name in subtasks for event in ("begin", "end")]
    assert recorder.events == ["setup", "begin fit", *nested, "end fit", "teardown"]


def test_a_callback_stops_the_selection():
    assert MISelector(2).set_callbacks(TaskRecorder(1)).fit(X, Y).support_.sum() == 1


PUBLIC = [
    getattr(module, name)
    for module in (mi, feature_selection)
    for name in module.__all__
]
CLASSES = [c for c in PUBLIC if inspect.isclass(c) and issubclass(c, BaseEstimator)]


@pytest.mark.parametrize("cls", CLASSES)
def test_every_parameter_of_an_estimator_is_validated(cls):
    for name in cls().get_params(deep=False):
        model = cls(**{name: object()})
        with pytest.raises(ValueError, match=f"'{name}' parameter of {cls.__name__}"):
            getattr(model, "fit", model)(X[:50], Y[:50])


@pytest.mark.parametrize("function", [f for f in PUBLIC if inspect.isfunction(f)])
def test_every_option_of_a_function_is_validated(function):
    parameters = inspect.signature(function).parameters.values()
    data = [Y[:50] for p in parameters if p.kind != p.KEYWORD_ONLY]
    for name in {p.name for p in parameters if p.kind == p.KEYWORD_ONLY} - {
        "sample_weight",
        "groups",
        "lag",
        "z",
    }:
        with pytest.raises(
            ValueError, match=f"'{name}' parameter of {function.__name__}"
        ):
            function(*data, **{name: object()})


@pytest.mark.parametrize(
    "call",
    [
        lambda x: mi.mutual_info(x, x),
        lambda x: make_pipeline(StandardScaler(), mi.KSG()).fit(x, x),
        lambda x: mi.SubbandMI().fit(x, x),
        lambda x: feature_selection.mutual_info_regression(x, x),
        lambda x: mi.pairwise_mutual_info(x, x),
    ],
)
def test_one_warning_points_at_the_caller(call):
    with pytest.warns(mi.SaturationWarning) as caught:
        call(X[:, :1])
    assert [warning.filename for warning in caught] == [__file__]


def test_an_interrupt_stops_the_worker_threads():
    fitted, released = [], threading.Event()

    class InterruptingKSG(mi.KSG):
        def _fit(self, sample):
            fitted.append(sample)
            if len(fitted) == 1:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            released.wait(10)
            return super()._fit(sample)

    threads = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        feature_selection.mutual_info_regression(
            RNG.normal(size=(50, 400)),
            Y[:50],
            estimator=InterruptingKSG(rank=False),
            n_jobs=2,
        )
    released.set()
    for thread in set(threading.enumerate()) - threads:
        thread.join(10)
    assert len(fitted) < 40


@pytest.mark.parametrize(
    "function", [mi.pairwise_mutual_info, feature_selection.mutual_info_regression]
)
def test_worker_processes_give_the_same_result(function):
    with joblib.parallel_config("loky"):
        actual = function(X.round(1), Y, n_jobs=2)
    np.testing.assert_array_equal(actual, function(X.round(1), Y))
