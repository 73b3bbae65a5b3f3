"""Dask collections keep their names, categories, masks and sparsity."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sklearn_mi import EDGE, mutual_info
from sklearn_mi._data import chunks
from sklearn_mi.feature_selection import mutual_info_classif, mutual_info_regression

ROW_COUNT = 20_000
RNG = np.random.default_rng(0)
LATENT, NOISE = RNG.normal(size=(2, ROW_COUNT))
CODES = RNG.integers(40, size=ROW_COUNT)
TARGET = LATENT + RNG.normal(size=40)[CODES] + 0.5 * NOISE
FRAME = pd.DataFrame(
    {
        "number": np.where(NOISE > 1, np.nan, LATENT),
        "category": pd.Categorical(CODES),
        "text": np.char.add("level ", CODES.astype(str)),
        "code": CODES,
        "date": pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(LATENT, "D"),
    }
)


@pytest.fixture(autouse=True, params=[5000, ROW_COUNT], ids=["subsample", "whole"])
def limit_subsample(request, monkeypatch):
    monkeypatch.setattr(chunks, "_SUBSAMPLE_ROWS", request.param)


@pytest.mark.parametrize("missing", ["category", "drop"])
@pytest.mark.parametrize(
    "convert_target", [np.asarray, lambda y: dd.from_pandas(pd.Series(y), 3)]
)
def test_frames(convert_target, missing):
    options = {"discrete_features": ["code"], "missing": missing}
    actual = mutual_info_regression(
        dd.from_pandas(FRAME, 4), convert_target(TARGET), **options
    )
    assert actual == pytest.approx(
        mutual_info_regression(FRAME, TARGET, **options), abs=0.02
    )


def test_joint_estimate_keeps_names():
    frame = FRAME[["number", "category"]]
    model = EDGE().fit(dd.from_pandas(frame, 4), TARGET)
    assert model.feature_names_in_.tolist() == ["number", "category"]
    assert model.mi_ == pytest.approx(EDGE().fit(frame, TARGET).mi_, rel=0.15)
    with pytest.raises(ValueError, match="feature names should match"):
        model.score(dd.from_pandas(frame.iloc[:, ::-1], 4), TARGET)


def test_categories_may_differ_between_partitions():
    series = dd.from_pandas(pd.Series(np.sort(CODES)), 4).astype("category")
    labels = np.sort(CODES) % 2
    assert mutual_info(series, labels) == pytest.approx(np.log(2), abs=0.01)


def test_masked_blocks():
    masked = np.ma.array(LATENT, mask=NOISE > 0)
    actual = mutual_info_classif(da.from_array(masked, 3000), NOISE > 0)
    assert actual == pytest.approx(np.log(2), abs=0.02)


def test_sparse_blocks():
    X = sparse.csr_array(np.c_[LATENT * (LATENT > 1), CODES == 3])
    lazy = da.from_array(X.toarray(), (3000, 1)).map_blocks(sparse.csr_array)
    assert mutual_info_regression(lazy, TARGET) == pytest.approx(
        mutual_info_regression(X, TARGET), abs=0.02
    )


def test_unknown_chunk_sizes():
    x, y, noise = (da.from_array(values, 3000) for values in (LATENT, TARGET, NOISE))
    expected = mutual_info(LATENT[NOISE > -1], TARGET[NOISE > -1], estimator=EDGE())
    assert mutual_info(x[noise > -1], y[noise > -1]) == pytest.approx(
        expected, abs=0.02
    )


def test_missing_targets_are_dropped():
    y = np.where(NOISE > 1, np.nan, TARGET)
    actual = mutual_info(da.from_array(LATENT, 3000), y, missing="drop")
    assert actual == pytest.approx(
        mutual_info(LATENT, y, estimator=EDGE(missing="drop")), abs=0.02
    )
