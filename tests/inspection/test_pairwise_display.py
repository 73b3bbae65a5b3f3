"""The order, the labels and the color scale of the heat map."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_mi.inspection import PairwiseMIDisplay

from .labels import assert_labels_are_legible, get_tick_labels, make_names


def make_blocks(rng, column_count):
    """Return a symmetric matrix with four interleaved groups, and each one's group."""
    groups = np.arange(column_count) % 4
    noise = 0.01 * rng.random((column_count, column_count))
    return 0.1 * np.equal.outer(groups, groups) + noise + noise.T, groups


@pytest.mark.parametrize("row_count", [24, 12])
@pytest.mark.parametrize("value", [0.01, np.nan, np.inf])
def test_groups_are_contiguous(row_count, value, rng):
    matrix, groups = make_blocks(rng, 24)
    matrix[0, 4] = matrix[4, 0] = value
    matrix = matrix[:row_count]
    display = PairwiseMIDisplay(matrix.copy()).plot()
    rows, columns = display.row_order_, display.column_order_
    for axis, order in ("yaxis", rows), ("xaxis", columns):
        assert np.count_nonzero(np.diff(groups[order])) == 3
        assert get_tick_labels(display, axis) == [f"x{j}" for j in order]
    image = display.image_.get_array()
    assert np.ma.allequal(image, matrix[np.ix_(rows, columns)])
    assert_array_equal(display.matrix, matrix)
    assert list(display.column_names) == [f"x{j}" for j in range(24)]
    assert_array_equal(display.plot(cluster=False).column_order_, range(24))


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (1, 5), (5, 1), (6, 6)])
@pytest.mark.parametrize("value", [0, 0.3, np.nan])
def test_constant_matrix(shape, value):
    display = PairwiseMIDisplay(np.full(shape, value)).plot()
    assert len(get_tick_labels(display, "xaxis")) == shape[1]
    assert display.image_.norm(0) == 0


@pytest.mark.parametrize(
    ("column_count", "name_length", "min_font_size"),
    [(12, 40, 10), (80, 3, 7), (80, 40, 7), (150, 14, 5)],
)
def test_every_column_is_labeled(column_count, name_length, min_font_size, rng):
    names = make_names(column_count, name_length)
    matrix, _ = make_blocks(rng, column_count)
    display = PairwiseMIDisplay(matrix, row_names=names, column_names=names).plot()
    for axis in "xaxis", "yaxis":
        assert sorted(get_tick_labels(display, axis)) == sorted(names)
        assert_labels_are_legible(display, axis, min_font_size)


@pytest.mark.parametrize("column_count", [8, 80])
def test_outliers_do_not_flatten_the_color_scale(column_count, rng):
    matrix, _ = make_blocks(rng, column_count)
    image = PairwiseMIDisplay(matrix).plot().image_
    assert image.colorbar.extend == "neither"
    matrix[[0, 1, 2, 3], [1, 0, 3, 2]] = 7
    image = PairwiseMIDisplay(matrix).plot().image_
    assert image.norm(0.1) > 0.4
    assert image.colorbar.extend == "max"


def test_only_pair_is_not_an_outlier():
    assert PairwiseMIDisplay([[5, 2], [2, 5]]).plot().image_.norm.vmax == 2


def test_cluster_must_be_boolean():
    with pytest.raises(ValueError, match="cluster"):
        PairwiseMIDisplay(np.eye(2)).plot(cluster="rows")
