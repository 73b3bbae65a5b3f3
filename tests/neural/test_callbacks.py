"""The neural estimators report each epoch to ``sklearn.callback`` callbacks."""

from collections import Counter

import pytest
from sklearn.callback import AutoPropagatedCallbackMixin, FitCallback

from sklearn_mi import SMILE, AutoregressiveMI, CombinedMI, EmbeddingMI, FlowMI
from sklearn_mi.datasets import make_gaussian

pytestmark = pytest.mark.usefixtures("shorten_epochs")
X, Y, TRUTH = make_gaussian(600, n_features=2, random_state=0)
SMALL = {"hidden_layer_sizes": (4,), "batch_size": 32, "cv": 2, "random_state": 0}
STACKED = {"hidden_size": 4, "cv": 2, "random_state": 0}


class TaskCounter(FitCallback):
    """Counts the hooks by estimator and task, and stops at the task ``stop_at``."""

    def __init__(self, stop_at=None):
        self.stop_at, self.begun, self.ended, self.lifecycle = (
            stop_at,
            Counter(),
            Counter(),
            [],
        )

    def setup(self, estimator, context):
        self.lifecycle.append("setup")

    def teardown(self, estimator, context):
        self.lifecycle.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.begun[context.estimator_name, context.task_name] += 1

    def on_fit_task_end(self, estimator, context):
        self.ended[context.estimator_name, context.task_name] += 1
        return context.task_name == self.stop_at


class PropagatedTaskCounter(TaskCounter, AutoPropagatedCallbackMixin):
    max_propagation_depth = None


def make_combined(max_epochs):
    smile, flow = SMILE(**SMALL), FlowMI(**SMALL)
    return CombinedMI(smile=smile, flow=flow, max_epochs=max_epochs)


@pytest.mark.parametrize(
    ("estimator", "epoch_count"),
    [
        (SMILE(max_epochs=2, **SMALL), 4),
        (EmbeddingMI(max_steps=50, **STACKED), 2),
        (EmbeddingMI(max_time=1e-6, **STACKED), 1),
    ],
)
def test_each_epoch_is_a_task(estimator, epoch_count):
    counter, name = TaskCounter(), type(estimator).__name__
    estimator.set_callbacks(counter).fit(X, Y)
    assert (
        counter.begun
        == counter.ended
        == {(name, "fit"): 1, (name, "epoch"): epoch_count}
    )
    assert counter.lifecycle == ["setup", "teardown"]


@pytest.mark.parametrize("estimator", [FlowMI(**SMALL), AutoregressiveMI(**STACKED)])
def test_stop_request_ends_training_with_a_valid_estimate(estimator):
    estimator.set_callbacks(TaskCounter(stop_at="epoch")).fit(X, Y)
    assert [len(losses) for losses in estimator.validation_losses_] == [1]
    low, high = estimator.confidence_interval()
    assert low < TRUTH < high < low + 0.6
    new_X, new_Y, _ = make_gaussian(1000, n_features=2, random_state=1)
    assert estimator.score(new_X, new_Y) == pytest.approx(TRUTH, abs=0.15)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_combined_propagates_callbacks_to_its_components(method):
    counter = PropagatedTaskCounter(stop_at="epoch")
    estimator = getattr(make_combined(100).set_callbacks(counter), method)(X, Y)
    assert counter.ended["SMILE", "epoch"] == counter.ended["FlowMI", "epoch"] == 1
    assert counter.begun == counter.ended
    assert counter.lifecycle == ["setup", "teardown"]
    assert estimator.mi_ == pytest.approx(TRUTH, abs=0.3)


def test_stop_request_between_components_limits_the_flow_to_one_epoch():
    estimator = make_combined(2).set_callbacks(TaskCounter(stop_at="smile")).fit(X, Y)
    assert [len(losses) for losses in estimator.flow_.validation_losses_] == [1, 1]


def test_each_partial_fit_is_reported():
    counter = TaskCounter()
    estimator = SMILE(**SMALL).set_callbacks(counter)
    estimator.partial_fit(X[:300], Y[:300]).partial_fit(X[300:], Y[300:])
    assert counter.ended == {("SMILE", "fit"): 2, ("SMILE", "epoch"): 2}
