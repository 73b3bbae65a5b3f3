"""The lag plot: its curves, its markers and its labels."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sklearn_mi import lagged_mutual_info
from sklearn_mi.inspection import LaggedMIDisplay


def get_legend_labels(display):
    display.figure_.canvas.draw()  # fails if a name is parsed as a formula
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


def test_curves_are_the_scores_and_names_stay_text(convert_frame):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    frame, y = pd.DataFrame({"_hidden": a, r"$\nonsense$": b}), np.roll(b, 1) + noise
    display = LaggedMIDisplay.from_data(convert_frame(frame), y, [1, -1, 0])
    expected = lagged_mutual_info(b, y, [-1, 0, 1])
    assert_array_equal(display.lines_[0].get_xydata().T, [[-1, 0, 1], expected])
    assert get_legend_labels(display) == [r"$\nonsense$", "_hidden", "p > 0.05"]
    is_hollow = (display.markers_[0].get_facecolors() == 1).all(axis=1)
    assert_array_equal(is_hollow, [True, True, False])


def test_a_series_keeps_its_name_and_units_label_the_axis():
    x = pd.Series(np.random.default_rng(0).normal(size=100), name="rain")
    display = LaggedMIDisplay.from_data(x, x, [1], units="bits", ax=plt.gca())
    assert get_legend_labels(display)[0] == "rain"
    assert display.ax_ is plt.gca()
    assert display.ax_.get_ylabel() == "Mutual information (bits)"


def test_max_features_keeps_the_highest_peaks():
    display = LaggedMIDisplay([0, 1], [[0.1, 0, 0.3], [0, 0.5, 0]]).plot(max_features=2)
    assert get_legend_labels(display) == ["x1", "x2"]


def test_shapes_are_checked():
    with pytest.raises(ValueError, match="2 lags for 3 rows"):
        LaggedMIDisplay([0, 1], [0.1, 0.2, 0.3])
    with pytest.raises(ValueError, match=r"pvalues has shape \(1, 1\)"):
        LaggedMIDisplay([0, 1], [0.1, 0.2], pvalues=[0.5])
