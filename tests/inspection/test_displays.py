"""The displays: what they draw, and where they find it."""

import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from sklearn_mi import EDGE, KSG, SMILE, TransformedTargetMI, pairwise_mutual_info
from sklearn_mi.datasets import make_sine
from sklearn_mi.feature_selection import FeaturewiseMI, MISelector
from sklearn_mi.inspection import (
    BandwidthDisplay,
    FeatureScoreDisplay,
    InformationPlaneDisplay,
    PairwiseMIDisplay,
    SelectionPathDisplay,
    TrainingTraceDisplay,
)

from .labels import get_tick_labels

X, y = load_iris(return_X_y=True, as_frame=True)
X.columns = NAMES = [r"$\nonsense$", "_hidden", "US$ a_b $", "plain"]


def test_imports_are_lazy_and_a_missing_matplotlib_is_named():
    code = """
import sys
from sklearn_mi.inspection import SelectionPathDisplay
assert not {"matplotlib", "torch"} & set(sys.modules)
sys.modules["matplotlib"] = None
SelectionPathDisplay([1]).plot()
"""
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    )
    assert "needs matplotlib" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("cls", [MISelector, FeaturewiseMI])
def test_scores_are_sorted_with_their_names_and_errors(cls):
    fitted = cls().fit(X, y)
    scores = fitted.scores_ if cls is MISelector else fitted.feature_importances_
    best = np.argsort(-scores)
    display = FeatureScoreDisplay.from_estimator(fitted)
    assert_allclose([bar.get_width() for bar in display.bars_], scores[best])
    assert get_tick_labels(display, "yaxis") == [NAMES[j] for j in best]
    ends = np.array(display.bars_.errorbar.lines[2][0].get_segments())[..., 0]
    assert_allclose(np.ptp(ends, axis=1), 2 * 1.96 * fitted.stderr_[best])


def test_the_selector_is_found_inside_a_search():
    pipeline = make_pipeline(MISelector(), GaussianNB())
    grid = {"miselector__n_features_to_select": [4]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, y)
    selector = search.best_estimator_[0]
    display = SelectionPathDisplay.from_estimator(search)
    assert_allclose(display.line_.get_ydata(), selector.gains_)
    assert get_tick_labels(display, "xaxis") == [NAMES[j] for j in selector.order_]
    assert len(FeatureScoreDisplay.from_estimator(search, max_features=2).bars_) == 2


def test_scores_come_from_the_selector_and_not_from_a_forest():
    selector = SelectFromModel(FeaturewiseMI(), max_features=1)
    pipeline = make_pipeline(selector, RandomForestClassifier(2)).fit(X, y)
    display = FeatureScoreDisplay.from_estimator(pipeline)
    assert_allclose(display.scores, FeaturewiseMI().fit(X, y).feature_importances_)
    assert (
        get_tick_labels(display, "yaxis")[0] == selector.get_feature_names_out().item()
    )
    assert display.selected.sum() == 1
    with pytest.raises(ValueError, match="this RandomForestClassifier"):
        FeatureScoreDisplay.from_estimator(pipeline[-1])
    with pytest.raises(ValueError, match="RFE keeps"):
        FeatureScoreDisplay.from_estimator(RFE(FeaturewiseMI()).fit(X, y))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_heat_map_of_two_frames_without_an_index_names_both_axes(convert):
    rows, columns = convert(X[NAMES[:2]]), convert(X[NAMES[2:]])
    display = PairwiseMIDisplay.from_data(rows, columns, cluster=False)
    assert (
        get_tick_labels(display, "yaxis") + get_tick_labels(display, "xaxis") == NAMES
    )
    unnamed = PairwiseMIDisplay(pairwise_mutual_info(rows, columns))
    assert list(unnamed.row_names) == ["x0", "x1"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_every_frame_library_gives_the_same_plots(convert):
    frame, expected = convert(X), pairwise_mutual_info(X.to_numpy())
    matrix = pairwise_mutual_info(frame)
    for display in PairwiseMIDisplay.from_data(frame), PairwiseMIDisplay(matrix).plot():
        assert_allclose(display.matrix, expected)
        names = [NAMES[j] for j in display.row_order_]
        assert get_tick_labels(display, "xaxis") == names
        assert get_tick_labels(display, "yaxis") == names
    selector = MISelector(4).fit(frame, y)
    for cls in FeatureScoreDisplay, SelectionPathDisplay:
        assert set(cls.from_estimator(selector).feature_names) == set(NAMES)


def test_an_empty_selection_can_be_drawn():
    assert get_tick_labels(SelectionPathDisplay([]).plot(), "xaxis") == []


def test_heat_map_blanks_only_a_true_diagonal():
    display = PairwiseMIDisplay.from_data(X, cluster=False)
    values = display.image_.get_array()
    assert_array_equal(values.mask, np.eye(4))
    assert values[0, 1] == pairwise_mutual_info(X).iloc[0, 1]
    assert (
        get_tick_labels(display, "xaxis") == get_tick_labels(display, "yaxis") == NAMES
    )
    crossed = PairwiseMIDisplay.from_data(X[NAMES[:2]], X[NAMES[2:]])
    assert not np.ma.is_masked(crossed.image_.get_array())


def test_bandwidth_curve_on_given_axes():
    X, y, truth = make_sine(2000, random_state=0)
    wrapped, ax = TransformedTargetMI(EDGE()).fit(X, y), plt.gca()
    display = BandwidthDisplay.from_estimator(wrapped, truth=truth, ax=ax)
    assert display.ax_ is ax
    assert_allclose(display.line_.get_ydata(), wrapped.estimator_.base_estimates_)
    assert [line.get_ydata()[0] for line in ax.lines[1:]] == [wrapped.mi_, truth]


def test_trace_of_a_fitted_network():
    X, y, truth = make_sine(500, random_state=0)
    smile = SMILE(max_epochs=1, random_state=0).fit(X, y)
    display = TrainingTraceDisplay.from_estimator(smile, truth=truth)
    assert_allclose(display.line_.get_ydata(), smile.smoothed_trace_)


def test_an_outlier_does_not_set_the_scale():
    trace = np.append(np.linspace(0, 1, 200), -1e9)
    display = TrainingTraceDisplay(trace, np.full(201, 0.5), truth=np.ones(201)).plot()
    display.figure_.canvas.draw()
    assert_allclose(display.ax_.get_ylim(), (0, 1), atol=0.1)


def test_plane_has_a_path_for_each_layer():
    mi_input, mi_target = np.arange(12.0).reshape(2, 3, 2)
    display = InformationPlaneDisplay(mi_input, mi_target, [0, 1, 9], layers=NAMES[:2])
    display.plot().figure_.canvas.draw()
    assert_array_equal(display.scatters_[1].get_offsets(), [[1, 7], [3, 9], [5, 11]])
    assert [text.get_text() for text in display.ax_.get_legend().texts] == NAMES[:2]


@pytest.mark.parametrize(
    "cls",
    [
        BandwidthDisplay,
        FeatureScoreDisplay,
        InformationPlaneDisplay,
        SelectionPathDisplay,
        TrainingTraceDisplay,
    ],
)
def test_the_wrong_estimator_is_named(cls):
    with pytest.raises(ValueError, match=r"Expected a fitted .* this KSG"):
        cls.from_estimator(KSG().fit(X, y))
