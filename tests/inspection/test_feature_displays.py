"""The score plot marks the selection, and the path plot names its steps."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from sklearn_mi.inspection import FeatureScoreDisplay, SelectionPathDisplay

from .labels import assert_labels_are_legible, get_tick_labels, make_names


def get_legend_texts(display):
    return [text.get_text() for text in display.ax_.get_legend().texts]


def test_selected_columns_are_shown_whatever_their_scores():
    scores = np.append(np.linspace(1, 0.1, 78), [0, 0])
    display = FeatureScoreDisplay(scores, selected=np.isin(range(80), [0, 78, 79]))
    labels = get_tick_labels(display.plot(), "yaxis")
    assert labels == [f"x{j}" for j in [*range(20), 78, 79]]
    assert display.ax_.lines[0].get_xydata().tolist() == [[1, 0], [0, 20], [0, 21]]
    assert get_legend_texts(display) == ["selected (3)", "left out (19 of 77 shown)"]
    assert len(display.plot(max_features=5).bars_) == 5
    assert get_legend_texts(display)[0] == "selected (1 of 3 shown)"


def test_number_of_selected_columns_shown_is_limited():
    display = FeatureScoreDisplay(np.linspace(1, 0, 500), selected=np.ones(500)).plot()
    assert len(get_tick_labels(display, "yaxis")) == 100
    assert_labels_are_legible(display, "yaxis")


@pytest.mark.parametrize("selected", [[1, 0, 1], [1, 1, 1], [0, 0, 0]])
def test_selection_is_marked_without_color(selected):
    display = FeatureScoreDisplay([0.3, 0.2, 0], selected=selected).plot()
    labels = display.ax_.get_yticklabels()
    assert [label.get_fontweight() == "bold" for label in labels] == selected
    assert [bar.get_facecolor() != (1, 1, 1, 1) for bar in display.bars_] == selected
    assert get_legend_texts(display)[0] == f"selected ({sum(selected)})"


def test_scores_without_a_selection_have_no_legend():
    assert FeatureScoreDisplay([0.3, 0.2]).plot().ax_.get_legend() is None


@pytest.mark.parametrize(
    ("step_count", "min_font_size"), [(3, 10), (25, 10), (80, 7), (150, 5)]
)
def test_path_names_every_step(step_count, min_font_size):
    names = make_names(step_count)
    gains = 1 / np.arange(1, step_count + 1)
    display = SelectionPathDisplay(gains, feature_names=names).plot()
    assert get_tick_labels(display, "xaxis") == names
    assert_labels_are_legible(display, "xaxis", min_font_size)


def test_path_on_narrow_axes_omits_names():
    ax = Figure((4, 3)).subplots()
    display = SelectionPathDisplay(np.ones(80)).plot(ax)
    assert get_tick_labels(display, "xaxis")[:2] == ["x0", "x3"]


def test_empty_path_has_a_message():
    (text,) = SelectionPathDisplay([]).plot().ax_.texts
    assert text.get_text() == "No column was selected"
