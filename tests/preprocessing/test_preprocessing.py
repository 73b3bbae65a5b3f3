"""The transformers: invertibility, spectra and the scikit-learn contract."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sklearn_mi import KSG, GaussianCopula, TransformedTargetMI
from sklearn_mi._migrations import FORMAT_VERSION
from sklearn_mi.datasets import make_gaussian, make_power_spectra
from sklearn_mi.preprocessing import (
    CircularShift,
    DiagonalScaler,
    ExponentTransformer,
    LogTransformer,
    PowerSpectrum,
)

INVERTIBLE = [
    LogTransformer(),
    ExponentTransformer(),
    DiagonalScaler(),
    CircularShift(2),
]
each_invertible = pytest.mark.parametrize("transformer", INVERTIBLE, ids=repr)


@estimator_checks.parametrize_with_checks(
    [*INVERTIBLE, PowerSpectrum(), TransformedTargetMI(transformer=DiagonalScaler())]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("transformer", [*INVERTIBLE, PowerSpectrum()], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_names_and_output(transformer, check):
    check(type(transformer).__name__, transformer)


@each_invertible
@given(arrays(float, (6, 3), elements=st.just(0) | st.floats(1e-30, 1e30)))
def test_round_trip(transformer, X):
    X.flags.writeable = False
    fitted = clone(transformer).fit(X)
    assert_allclose(fitted.inverse_transform(fitted.transform(X)), X, rtol=1e-12)


@each_invertible
def test_missing_values_pass_through(transformer):
    result = clone(transformer).fit_transform([[np.nan, 1], [np.nan, 2], [3, 0]])
    assert np.isnan(result).sum() == 2


@each_invertible
def test_information_is_unchanged(transformer):
    X, Y, _ = make_power_spectra(500, n_bins=3, mi=1.0, random_state=0)
    wrapped = TransformedTargetMI(KSG(), transformer=transformer).fit(X, Y)
    assert wrapped.mi_ == pytest.approx(KSG().fit(X, Y).mi_)
    assert wrapped.score(X, Y=Y) == wrapped.score() == wrapped.mi_
    assert wrapped.confidence_interval() == wrapped.estimator_.confidence_interval()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_stays_finite_and_ordered_below_the_fitted_floor(dtype):
    log = LogTransformer().fit([[0.3], [7.0]])
    X = np.array([[0], [0.1], [0.3], [7]], dtype=dtype)
    result = log.transform(X)
    assert_allclose(result[2:], np.log(X[2:]), rtol=1e-6)
    assert np.isfinite(result).all()
    assert (np.diff(result.ravel()) > 0).all()
    assert_allclose(log.inverse_transform(result), X, rtol=1e-5)


@pytest.mark.parametrize("transformer", [*INVERTIBLE, PowerSpectrum()], ids=repr)
def test_pickled_state_has_a_format_version(transformer):
    assert transformer.__getstate__()["_format_version"] == FORMAT_VERSION


def test_gains_have_the_condition_number():
    gains = DiagonalScaler(condition_number=50).fit(np.ones((2, 7))).gains_
    assert np.linalg.cond(np.diag(gains)) == pytest.approx(50)
    assert_array_equal(DiagonalScaler([2, -1]).fit_transform([[1, 3]]), [[2, -3]])


def test_shifted_columns_keep_their_names():
    frame = pd.DataFrame({"a": [1.0], "b": [2.0], "c": [3.0]})
    shifted = CircularShift().set_output(transform="pandas").fit_transform(frame)
    pd.testing.assert_frame_equal(shifted, frame[["c", "a", "b"]])


@pytest.mark.parametrize(
    ("transformer", "X", "message"),
    [
        (LogTransformer(), [[np.nan, -1.0]], "Negative"),
        (LogTransformer(floor=0), [[1.0]], "floor"),
        (ExponentTransformer(0), [[1.0]], "exponent"),
        (ExponentTransformer(), np.float32([[1e30]]), "overflows float32"),
        (DiagonalScaler([1, 0]), [[1.0, 2.0]], "zero"),
        (DiagonalScaler([1]), [[1.0, 2.0]], "2 columns"),
        (DiagonalScaler(condition_number=0.5), [[1.0]], "condition_number"),
        (DiagonalScaler([1, np.nan]), [[1.0, 2.0]], "gains"),
        (CircularShift(0.5), [[1.0]], "shift"),
        (PowerSpectrum(n_fft=2), np.ones((1, 8)), "n_fft"),
        (PowerSpectrum(n_bands=6), np.ones((1, 8)), "n_bands"),
        (PowerSpectrum(window="oval"), np.ones((1, 8)), "window"),
    ],
)
def test_invalid_input_is_named(transformer, X, message):
    with pytest.raises(ValueError, match=message):
        transformer.fit_transform(X)


def test_spectrum_keeps_the_power_of_each_frame():
    frames = np.random.default_rng(0).normal(1, 2, size=(5, 64))
    spectrum = PowerSpectrum(window="boxcar", n_fft=128, sampling_rate=8000)
    power = spectrum.fit_transform(frames).sum(axis=1) * spectrum.frequencies_[1]
    assert_allclose(power, (frames**2).mean(axis=1))


def test_bands_average_their_bins_and_silence_stays_zero():
    frames = np.random.default_rng(0).normal(size=(4, 22))
    frames[0] = 0
    bins = PowerSpectrum().fit_transform(frames)
    bands = PowerSpectrum(n_bands=3).fit_transform(frames)
    assert_allclose(bands, bins.reshape(4, 3, 4).mean(axis=2))
    assert not bands[0].any()


def test_grid_search_reaches_the_target_transformer():
    X, Y, truth = make_gaussian(2000, n_features=3, random_state=0)
    pipeline = make_pipeline(
        DiagonalScaler(), TransformedTargetMI(GaussianCopula(), transformer=PCA())
    )
    name = "transformedtargetmi__transformer__n_components"
    search = GridSearchCV(pipeline, {name: [1, 3]}, cv=3).fit(X, Y)
    assert search.best_params_[name] == 3
    assert search.best_score_ == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize("wrap", [np.asarray, list, pd.Series])
def test_one_column_targets(wrap):
    X, y, _ = make_gaussian(300, random_state=0)
    wrapped = TransformedTargetMI(KSG(), transformer=ExponentTransformer(3))
    assert wrapped.fit(X, wrap(y)).mi_ == KSG().fit(X, y).mi_
