"""SubbandMI: the bands, the sum, and the same result on any backend."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from skorch.callbacks import Callback
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_mi import (
    DV,
    KSG,
    GaussianCopula,
    SaturationWarning,
    SubbandMI,
    TransformedTargetMI,
)
from sklearn_mi.datasets import make_gaussian, make_power_spectra
from sklearn_mi.preprocessing import ExponentTransformer

X, Y, TRUE_MI = make_gaussian(1000, n_features=6, random_state=0)
COLUMN_NAMES = list("abcdef")


def make_neural_subband_mi(**params):
    band_estimator = DV(
        hidden_layer_sizes=(8,), max_epochs=1, cv=2, batch_size=64, **params
    )
    return SubbandMI(band_estimator, 2, random_state=0)


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([SubbandMI(), SubbandMI(KSG(), bands=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_column_names():
    check_dataframe_column_names_consistency("SubbandMI", SubbandMI())


def test_wide_spectra():
    X, Y, truth = make_power_spectra(5000, n_bins=64, mi=38.4, random_state=0)
    assert SubbandMI().fit(X, Y).mi_ == pytest.approx(truth, rel=0.05)


def test_sums_the_unclipped_bands():
    X, Y = np.random.default_rng(0).normal(size=(2, 300, 12))
    estimator = SubbandMI(KSG(), 6).fit(X, Y)
    band_estimators = [
        KSG().fit(X[:, j : j + 2], Y[:, j : j + 2]) for j in range(0, 12, 2)
    ]
    values = [band.raw_mi_ for band in band_estimators]
    assert min(values) < 0 < max(values)
    assert estimator.band_mi_.tolist() == values
    assert estimator.raw_mi_ == pytest.approx(sum(values))
    assert estimator.stderr_**2 == pytest.approx(
        sum(band.stderr_**2 for band in band_estimators)
    )


def test_dependent_bands_are_counted_twice():
    estimator = SubbandMI(GaussianCopula()).fit(X[:, [0, 0]], Y[:, [0, 0]])
    assert estimator.mi_ == pytest.approx(
        2 * GaussianCopula().fit(X[:, :1], Y[:, 0]).mi_
    )


@pytest.mark.parametrize(
    "bands",
    [
        2,
        [slice(3), slice(3, None)],
        [range(3), [-3, -2, -1]],
        np.arange(6).reshape(2, 3),
        [np.arange(6) < 3, np.arange(6) >= 3],
        [COLUMN_NAMES[:3], COLUMN_NAMES[3:]],
    ],
)
def test_band_specifications(bands):
    estimator = SubbandMI(GaussianCopula(), bands)
    estimator.fit(pd.DataFrame(X, columns=COLUMN_NAMES), Y)
    np.testing.assert_equal(estimator.bands_, [[[0, 1, 2]] * 2, [[3, 4, 5]] * 2])
    low, high = estimator.confidence_interval(0.99)
    assert low < TRUE_MI < high


def test_variables_of_different_widths():
    estimator = SubbandMI(GaussianCopula(), 4).fit(X, Y[:, [0, 5]])
    np.testing.assert_equal(estimator.bands_, [[[0, 1, 2], [0]], [[3, 4, 5], [1]]])
    with pytest.raises(ValueError, match="X has 6 and Y has 2"):
        SubbandMI(bands=[[0], [1]]).fit(X, Y[:, :2])


@pytest.mark.parametrize(
    ("bands", "message"),
    [
        (0, "bands"),
        (2.5, "'bands' parameter"),
        ([], "empty"),
        ([0, 3, 6], "slice or a list"),
        ([[0, 1], [1, 2]], "column 1 is in two"),
        ([[6]], "does not fit"),
        ([["a"]], "does not fit"),
        ([slice(6, 9)], "no columns"),
    ],
)
def test_invalid_bands_raise(bands, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SubbandMI(bands=bands).fit(X, Y)


def test_categories_are_declared_for_the_whole_table():
    codes = np.random.default_rng(0).permutation(3)[np.digitize(X[:, :2], [-0.5, 0.5])]
    names = np.array(["a", "b", "c"])[codes]
    declared = SubbandMI(KSG(), discrete_features=True).fit(codes, Y[:, :2])
    assert declared.mi_ == pytest.approx(SubbandMI(KSG()).fit(names, Y[:, :2]).mi_)
    with pytest.raises(ValueError, match="discrete_features on SubbandMI"):
        SubbandMI(KSG(discrete_features=True)).fit(codes, Y[:, :2])


def test_labels_constants_missing_values_and_duplicates():
    coin = np.where(X[:, 2] > 0, "up", "down")
    incomplete = np.where(X[:, 3] > 1.28, np.nan, X[:, 0])
    x_frame = pd.DataFrame({"incomplete": incomplete, "constant": 0.0, "coin": coin})
    y_frame = pd.DataFrame({"y": Y[:, 0], "constant": 0.0, "coin": coin})
    estimator = SubbandMI(KSG()).fit(pd.concat([x_frame] * 3), pd.concat([y_frame] * 3))
    np.testing.assert_allclose(estimator.band_mi_, [0.372, 0, 0.693], atol=0.05)


def test_one_saturated_band_flags_the_sum():
    with pytest.warns(SaturationWarning):
        estimator = SubbandMI(KSG()).fit(X, np.column_stack([X[:, 0], Y[:, 1:]]))
    assert estimator.confidence_interval()[1] == np.inf


def test_grid_search_finds_bands_that_keep_the_dependence():
    pipeline = make_pipeline(StandardScaler(), SubbandMI(GaussianCopula()))
    swapped = Y[:, [1, 0, 3, 2, 5, 4]]
    search = GridSearchCV(pipeline, {"subbandmi__bands": [2, 3, 6]}).fit(X, swapped)
    assert search.best_params_ == {"subbandmi__bands": 3}
    assert search.best_score_ == pytest.approx(TRUE_MI, abs=0.15)
    restored = pickle.loads(pickle.dumps(search))
    assert restored.score(X, swapped) == search.best_estimator_[-1].mi_


def test_wraps_transformed_target_mi():
    cubed = TransformedTargetMI(KSG(), transformer=ExponentTransformer(3))
    assert SubbandMI(cubed).fit(X, Y).mi_ == SubbandMI(KSG()).fit(X, Y).mi_


def test_partial_fit():
    assert not hasattr(SubbandMI(KSG()), "partial_fit")
    estimator = make_neural_subband_mi(smoothing=0.9).partial_fit(X[:640], Y[:640])
    estimator.partial_fit(X[640:960], Y[640:960])
    assert [len(band.trace_) for band in estimator.estimators_] == [15, 15]
    assert estimator.mi_ == pytest.approx(TRUE_MI, abs=0.3)


class SingleThreadAssertion(Callback):
    """Fails the fit, wherever it runs, if a library would use several threads."""

    def on_train_begin(self, net, **kwargs):
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}


def test_threads_give_the_same_result_on_one_thread_each():
    estimator = make_neural_subband_mi(callbacks=[SingleThreadAssertion()])
    expected = estimator.fit(X, Y).band_mi_
    with threadpool_limits(2), joblib.parallel_config("threading"):
        estimator.set_params(n_jobs=2).fit(X, Y)
        assert {pool["num_threads"] for pool in threadpool_info()} == {2}
    np.testing.assert_array_equal(estimator.band_mi_, expected)


def test_dask_gives_the_same_result():
    estimators = [make_neural_subband_mi(), SubbandMI(random_state=0)]
    expected = [estimator.fit(X, Y).band_mi_ for estimator in estimators]
    settings = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", **settings) as cluster,
        Client(cluster) as client,
        joblib.parallel_config("dask"),
    ):
        actual = [
            estimator.set_params(n_jobs=-1).fit(X, Y).band_mi_
            for estimator in estimators
        ]
        (pools,) = client.run(threadpool_info).values()
    np.testing.assert_equal(actual, expected)
    assert any("torch" in pool["filepath"] for pool in pools)
    assert {pool["num_threads"] for pool in pools} == {1}
