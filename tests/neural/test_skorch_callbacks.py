"""skorch's callbacks, in ``fit`` and across calls of ``partial_fit``."""

import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.metrics import r2_score
from skorch.callbacks import (
    BatchScoring,
    Callback,
    Checkpoint,
    EarlyStopping,
    EpochScoring,
    GradientNormClipping,
    LoadInitState,
    LRScheduler,
    PrintLog,
    TrainEndCheckpoint,
)
from skorch.history import History

from sklearn_mi import DV, NWJ, SMILE, CombinedMI, EmbeddingMI, FlowMI, SubbandMI
from sklearn_mi.datasets import make_gaussian

from .small_estimators import (
    CLASSES,
    STREAMING_CLASSES,
    list_components,
    make_small_estimator,
)

pytestmark = pytest.mark.usefixtures("shorten_epochs")
X, Y, TRUTH = make_gaussian(640, n_features=2, random_state=0)
CHUNKS = np.split(np.arange(640), 10)


def feed_chunks(estimator, chunks):
    for rows in chunks:
        estimator.partial_fit(X[rows], Y[rows])
    return estimator


def run_method(estimator, method):
    return (
        estimator.fit(X, Y) if method == "fit" else feed_chunks(estimator, CHUNKS[:3])
    )


class ScriptedScore(Callback):
    """Records the next of ``scores`` as "script", and keeps each epoch's weights."""

    def __init__(self, scores):
        self.scores, self.weights_ = scores, []

    def on_epoch_end(self, net, **kwargs):
        score = self.scores[len(net.history) - 1]
        net.history.record("script", score)
        net.history.record("script_best", score <= min(net.history[:, "script"]))
        self.weights_.append(flatten_weights(net.module_.state_dict()))


def flatten_weights(weights):
    return np.concatenate([np.asarray(array).ravel() for array in weights.values()])


def get_fitted_weights(estimator, run_index=0):
    return flatten_weights(estimator._state.networks[run_index].weights)


@pytest.mark.parametrize(
    ("cls", "method"),
    [(cls, "fit") for cls in CLASSES]
    + [(cls, "partial_fit") for cls in STREAMING_CLASSES],
)
def test_default_callbacks_record_each_epoch(cls, method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    callbacks = [
        EpochScoring(None, lower_is_better=False),
        BatchScoring(None, name="batch_mi"),
        Checkpoint,
        ("stop", EarlyStopping()),
        LRScheduler(),
    ]
    stored = pickle.dumps(callbacks)
    estimator = run_method(make_small_estimator(cls, callbacks=callbacks), method)
    assert pickle.dumps(callbacks) == stored
    histories = [h for c in list_components(estimator) for h in c.history_]
    assert len(list(tmp_path.glob("*params.pt"))) == len(histories) > 0
    for history in histories:
        assert history[:, "epoch"] in ([1], [1, 2, 3])
        assert history[0, "event_cp"]
        assert history[0, "event_lr"] == 0.05
        losses = history[:, ("train_loss", "valid_loss")]
        assert np.isfinite(losses).all()
        assert history[0, "score"] == pytest.approx(TRUTH, abs=0.6)
        first_batch_mi = history[0, "batches", :, "batch_mi"][0]
        assert first_batch_mi == pytest.approx(TRUTH, abs=0.6)
    assert list_components(estimator)[0].callbacks_[0]["stop"].best_epoch_ > 0


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_observing_callbacks_do_not_change_the_result(method):
    scorers = [BatchScoring(None, on_train=True), EpochScoring(None, name="mi")]
    observed, plain = (
        run_method(make_small_estimator(SMILE, callbacks=callbacks), method)
        for callbacks in (scorers, None)
    )
    assert observed.raw_mi_ == plain.raw_mi_
    assert plain.history_ == plain.callbacks_ == []


def test_refit_and_clone_start_from_clean_callbacks():
    script = ScriptedScore([3, 2, 1])
    estimator = make_small_estimator(DV, callbacks=[script, LRScheduler()])
    expected = estimator.fit(X, Y).history_
    assert (
        estimator.fit(X, Y).history_ == clone(estimator).fit(X, Y).history_ == expected
    )
    assert [len(c["ScriptedScore"].weights_) for c in estimator.callbacks_] == [3, 3]
    assert script.weights_ == []


def test_each_run_has_its_own_checkpoint_files(tmp_path):
    checkpoint = Checkpoint(
        f_params=tmp_path / "best.pt",
        f_optimizer=None,
        f_criterion=None,
        f_history=str(tmp_path / "log.json"),
    )
    estimator = make_small_estimator(CombinedMI, callbacks=[checkpoint]).fit(X, Y)
    prefixes = "smile_", "smile_run1_", "flow_", "flow_run1_"
    expected = {
        prefix + name for prefix in prefixes for name in ("best.pt", "log.json")
    }
    assert {path.name for path in tmp_path.iterdir()} == expected
    stored = History.from_file(tmp_path / "flow_run1_log.json")
    assert stored[-1, "valid_loss"] == pytest.approx(
        min(estimator.flow_.validation_losses_[1])
    )


def test_each_band_has_its_own_checkpoint_files(tmp_path):
    estimator = make_small_estimator(DV, callbacks=[Checkpoint(dirname=tmp_path)])
    SubbandMI(estimator).partial_fit(X, Y)
    names = {path.name for path in tmp_path.glob("*params.pt")}
    assert names == {"band0_params.pt", "band1_params.pt"}


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("scores", [[2, 1, 3], [3, 2, 1]])
@pytest.mark.parametrize("uses_files", [True, False])
def test_load_best_keeps_the_monitored_best_epoch(method, scores, uses_files, tmp_path):
    loader = EarlyStopping("script", load_best=True, sink=str)
    if uses_files:
        loader = Checkpoint("script_best", dirname=tmp_path, load_best=True)
    callbacks = [ScriptedScore(scores), LRScheduler(), loader]
    estimator = run_method(make_small_estimator(DV, callbacks=callbacks), method)
    for index, named in enumerate(estimator.callbacks_):
        expected = named["ScriptedScore"].weights_[np.argmin(scores)]
        np.testing.assert_array_equal(get_fitted_weights(estimator, index), expected)
    assert estimator.history_[0][:, "script"] == scores


def test_load_best_does_not_discard_the_training_of_a_stream(tmp_path):
    loader = Checkpoint("script_best", dirname=tmp_path, load_best=True)
    loaded, plain = (
        feed_chunks(make_small_estimator(DV, callbacks=callbacks), CHUNKS[:4])
        for callbacks in ([ScriptedScore([1, 2, 3, 4]), loader], None)
    )
    np.testing.assert_array_equal(loaded.trace_, plain.trace_)


@pytest.mark.parametrize("cls", [SMILE, EmbeddingMI])
def test_pickled_net_has_the_final_weights_and_scores_new_rows(cls, tmp_path):
    callbacks = [
        EpochScoring(lambda net, X, y: 0.0),
        TrainEndCheckpoint(dirname=tmp_path, f_pickle="net.pickle"),
    ]
    estimator = make_small_estimator(cls, callbacks=callbacks).fit(X[:400], Y[:400])
    net = pickle.loads((tmp_path / "train_end_net.pickle").read_bytes())
    weights = flatten_weights(net.module_.state_dict())
    np.testing.assert_array_equal(weights, get_fitted_weights(estimator))
    assert net.history == estimator.history_[0]
    expected = estimator.score(X[400:], Y[400:])
    assert net.score(X[400:], Y[400:]) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("cls", [Checkpoint, TrainEndCheckpoint])
def test_load_init_state_resumes_each_fold(cls, tmp_path):
    checkpoint = cls(dirname=tmp_path)
    callbacks = [checkpoint, LoadInitState(checkpoint)]
    estimator = make_small_estimator(FlowMI, callbacks=callbacks, max_epochs=1)
    first_histories = estimator.fit(X, Y).history_
    histories = estimator.fit(X, Y).history_
    assert [len(history) for history in histories] == [2, 2]
    assert [history[0] for history in histories] == [h[0] for h in first_histories]


def test_callable_scorers_get_the_training_or_the_validation_rows():
    def count_rows(net, X, y):
        return len(net.predict(X))

    callbacks = [
        EpochScoring(count_rows, name="train_rows", on_train=True),
        EpochScoring(count_rows),
    ]
    history = make_small_estimator(DV, callbacks=callbacks).fit(X, Y).history_[0]
    assert (history[-1, "train_rows"], history[-1, "count_rows"]) == (272, 48)


@pytest.mark.parametrize("scoring", ["accuracy", r2_score])
def test_prediction_metrics_are_rejected(scoring):
    with pytest.raises(ValueError, match="does not predict y"):
        make_small_estimator(DV, callbacks=[EpochScoring(scoring)]).fit(X, Y)


@pytest.mark.parametrize("sign", [1, -1])
def test_relative_thresholds_hold_for_either_sign(sign):
    callbacks = [
        ScriptedScore([sign * 1.0] * 20),
        LRScheduler("ReduceLROnPlateau", monitor="script", patience=2, factor=0.5),
        EarlyStopping("script", patience=6),
    ]
    estimator = make_small_estimator(DV, callbacks=callbacks, max_epochs=20, patience=1)
    rates = estimator.fit(X, Y).history_[0][:, "event_lr"]
    assert rates == [0.003] * 4 + [0.0015] * 3


def test_built_in_plateau_schedule_yields_to_a_scheduler():
    callbacks = [LRScheduler("ExponentialLR", gamma=0.5)]
    estimator = make_small_estimator(DV, callbacks=callbacks, max_epochs=9, tol=10.0)
    rates = estimator.fit(X, Y).history_[0][:, "event_lr"]
    assert rates == pytest.approx(0.003 * 0.5 ** np.arange(4))


def test_rollback_lowers_a_scheduled_rate():
    callbacks = [LRScheduler(max_lr=100.0, min_lr=99.0)]
    estimator = make_small_estimator(NWJ, callbacks=callbacks, max_grad_norm=None)
    history = estimator.fit(X, Y).history_[0]
    assert np.isnan(history[0, "valid_loss"])
    assert np.isfinite(history[-1, "valid_loss"])
    assert estimator.mi_ == pytest.approx(TRUTH, abs=0.2)


@pytest.mark.parametrize(
    "scheduler",
    [
        LRScheduler(base_period=2),
        LRScheduler("StepLR", step_size=2),
        LRScheduler("CosineAnnealingLR", T_max=12, step_every="batch"),
        LRScheduler(
            torch.optim.lr_scheduler.OneCycleLR,
            max_lr=0.01,
            total_steps=12,
            step_every="batch",
        ),
    ],
)
def test_schedule_continues_across_calls_and_pickling(scheduler):
    estimator = feed_chunks(make_small_estimator(DV, callbacks=[scheduler]), CHUNKS[:3])
    stored = pickle.dumps(estimator)
    assert b"_rebuild_tensor" not in stored
    restored = feed_chunks(pickle.loads(stored), CHUNKS[3:6])
    assert restored.history_ == feed_chunks(estimator, CHUNKS[3:6]).history_
    (history,) = restored.history_
    if scheduler.step_every == "batch":
        rates = np.ravel(history[:, "batches", :, "event_lr"])
    else:
        rates = history[:, "event_lr"]
    # simulate() uses SGD, whose momentum OneCycleLR cycles without changing the rates.
    assert rates == pytest.approx(scheduler.simulate(len(rates), 0.003))


def test_one_cycle_holds_its_last_rate():
    policy = torch.optim.lr_scheduler.OneCycleLR
    scheduler = LRScheduler(policy, max_lr=0.01, total_steps=5)
    estimator = feed_chunks(make_small_estimator(DV, callbacks=[scheduler]), CHUNKS)
    expected = np.pad(scheduler.simulate(5, 0.003), (0, 5), mode="edge")
    assert estimator.history_[0][:, "event_lr"] == pytest.approx(expected)


def test_early_stopping_counts_across_calls_and_then_freezes_the_stream():
    callbacks = [
        ScriptedScore([2, 1, 3, 3, 3]),
        LRScheduler("ReduceLROnPlateau", monitor="script", patience=1),
        EarlyStopping("script", patience=3, load_best=True),
    ]
    estimator = feed_chunks(make_small_estimator(DV, callbacks=callbacks), CHUNKS[:3])
    estimator = feed_chunks(pickle.loads(pickle.dumps(estimator)), CHUNKS[3:5])
    with pytest.warns(UserWarning, match="EarlyStopping has stopped"):
        feed_chunks(estimator, CHUNKS[5:7])
    assert estimator.history_[0][:, "event_lr"] == pytest.approx([3e-3] * 4 + [3e-4])
    assert len(estimator.trace_) == 14
    best_weights = estimator.callbacks_[0]["ScriptedScore"].weights_[1]
    np.testing.assert_array_equal(get_fitted_weights(estimator), best_weights)
    feed_chunks(estimator.set_params(callbacks=[]), CHUNKS[7:8])
    assert (get_fitted_weights(estimator) != best_weights).any()


def test_call_with_new_and_seen_rows_is_one_epoch():
    estimator = make_small_estimator(DV, callbacks=[GradientNormClipping(1.0)])
    feed_chunks(estimator, [np.arange(64), np.arange(32, 128)])
    counts = estimator.history_[0][:, ("train_batch_count", "valid_batch_count")]
    assert counts == [(2, 2), (3, 2)]


def test_print_log_has_one_header_in_a_stream():
    lines = []
    estimator = make_small_estimator(DV, callbacks=[PrintLog(sink=lines.append)])
    feed_chunks(estimator, CHUNKS[:3])
    assert lines[0].split() == ["epoch", "train_loss", "valid_loss"]
    assert [line.split()[0] for line in lines[2:]] == ["1", "2", "3"]
