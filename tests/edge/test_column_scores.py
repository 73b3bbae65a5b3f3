"""For one column against one column, EDGE gives the column score."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import entropy

from sklearn_mi import EDGE, pairwise_mutual_info
from sklearn_mi.feature_selection import mutual_info_regression

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_mi.SaturationWarning")

TRANSFORMS = {
    "continuous": lambda values: values,
    "rounded": lambda values: values.round(1),
    "binary": lambda values: (values > 0) * 1.0,
    "nominal": lambda values: np.digitize(values, [-1, 0, 1]).astype(str),
    "incomplete": lambda values: np.where(values > 1, np.nan, values),
    "point mass": lambda values: np.where(values > 1.5, values, 0),
    "rare class": lambda values: (values > 1.5) * 1.0,
}
WEIGHTS = {"unweighted": None, "weighted": np.random.default_rng(1).uniform(1, 3, 1500)}


def draw_columns(x_kind, y_kind, noise):
    signal, error = np.random.default_rng(0).normal(size=(2, 1500, 1))
    other = (signal + noise * error) / np.hypot(1, noise)
    return TRANSFORMS[x_kind](signal), TRANSFORMS[y_kind](other)


@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("y_kind", ["continuous", "rounded", "binary", "rare class"])
@pytest.mark.parametrize("x_kind", list(TRANSFORMS)[:-1])
def test_estimate_equals_the_column_score(x_kind, y_kind, noise, weights):
    x, y = draw_columns(x_kind, y_kind, noise)
    model = EDGE().fit(x, y, sample_weight=weights)
    (expected,) = mutual_info_regression(x, y[:, 0], sample_weight=weights)
    assert model.mi_ == pytest.approx(expected, abs=1e-9)
    assert model.weights_ @ model.base_estimates_ == pytest.approx(model.raw_mi_)


@pytest.mark.parametrize("x_kind", ["continuous", "rounded", "binary", "nominal"])
def test_target_with_a_point_mass_has_the_column_score(x_kind):
    x, y = draw_columns(x_kind, "point mass", 0.5)
    (expected,) = mutual_info_regression(x, y[:, 0])
    assert EDGE().fit(x, y).mi_ == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("y_kind", ["continuous", "binary", "point mass", "rare class"])
@pytest.mark.parametrize("x_kind", ["point mass", "rare class"])
def test_columns_of_mostly_one_value_are_symmetric(x_kind, y_kind):
    x, y = draw_columns(x_kind, y_kind, 0.5)
    value = EDGE().fit(x, y).mi_
    assert value == pytest.approx(EDGE().fit(y, x).mi_, abs=1e-9)
    assert value == pytest.approx(mutual_info_regression(x, y[:, 0])[0], abs=0.02)


@pytest.mark.parametrize("y_kind", ["continuous", "point mass"])
@pytest.mark.parametrize("levels", [(0, 1, 1), (1, 0, 0), (0, -1, 2)])
def test_rare_classes_score_the_same_at_every_entry_point(levels, y_kind, rng):
    """Each rare class is a range of 0.5% of the other column, which determines it."""
    y = rng.normal(size=(20_000, 1))
    x = np.take(levels, np.digitize(y, [1.6, 1.645, 1.695]) % 3).astype(float)
    y = TRANSFORMS[y_kind](y)
    expected = EDGE().fit(x, y).mi_
    truth = entropy(np.unique_counts(x).counts)
    assert expected == pytest.approx(truth, rel=0.1)
    values = [
        pairwise_mutual_info(x, y)[0, 0],
        pairwise_mutual_info(y, x)[0, 0],
        pairwise_mutual_info(np.hstack([x, y]))[0, 1],
        mutual_info_regression(x, y[:, 0])[0],
        mutual_info_regression(sparse.csr_array(x), y[:, 0])[0],
    ]
    np.testing.assert_allclose(values, expected, atol=1e-9)
