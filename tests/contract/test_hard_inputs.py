"""Edge cases of small, realistic inputs, through every entry point."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

from sklearn_mi import (
    EDGE,
    KSG,
    GaussianCopula,
    SaturationWarning,
    conditional_mutual_info,
    independence_test,
    mutual_info,
    pairwise_mutual_info,
)
from sklearn_mi.datasets import make_gaussian
from sklearn_mi.feature_selection import (
    MISelector,
    mutual_info_classif,
    mutual_info_regression,
)

ROW_COUNT = 2000
rng = np.random.default_rng(0)
x, z, independent = rng.normal(size=(3, ROW_COUNT))
y = 0.8 * x + 0.6 * z
binary_label, uniform = rng.integers(2, size=ROW_COUNT), rng.random(ROW_COUNT)
incomplete_x = np.where(uniform < 0.1, np.nan, x)
DATES = pd.to_datetime((1e7 * x).round(), unit="s")


def score_column(x, y, **options):
    return mutual_info_regression(x, y, **options)[0]


def score_pair(x, y, **options):
    return np.asarray(pairwise_mutual_info(x, y, **options))[0, 0]


def condition_on_noise(x, y, **options):
    noise = np.random.default_rng(1).integers(2, size=ROW_COUNT)
    return conditional_mutual_info(x, y, np.resize(noise, len(y)), **options)


def compute_test_statistic(x, y, **options):
    return independence_test(x, y, n_permutations=1, **options).statistic


ENTRY_POINTS = {
    "default": mutual_info,
    "EDGE": partial(mutual_info, estimator=EDGE()),
    "KSG": partial(mutual_info, estimator=KSG()),
    "copula": partial(mutual_info, estimator=GaussianCopula()),
    "columns": score_column,
    "KSG columns": partial(score_column, n_neighbors=3),
    "pairwise": score_pair,
    "conditional": condition_on_noise,
    "test": compute_test_statistic,
}
parametrize_entry_points = pytest.mark.parametrize(
    "estimate_mi", ENTRY_POINTS.values(), ids=ENTRY_POINTS
)

CASES = {
    "tiled twice": (np.tile(x, 2), np.tile(z, 2), 0),
    "tiled four times": (np.tile(x, 4), np.tile(z, 4), 0),
    "tiled dependent rows": (np.tile(x, 3), np.tile(y, 3), 0.511),
    "tiled with labels": (np.tile(x, 4), np.tile(binary_label, 4), 0),
    "point mass": (np.where(uniform < 0.9, -999, x), independent > 2, 0),
    "outlier": (np.append(1e9, x[1:]), y, 0.511),
    "heavy tails": (np.exp(4 * x), y, 0.511),
    "units": (1000 * x, y, 0.511),
    "offset": (1.7e12 + 100 * x, y, 0.511),
    "huge integers": (2**60 + (100 * x).astype(int), y, 0.511),
    "dates": (DATES, y, 0.511),
    "ISO dates as text": (DATES.astype(str), y, 0.511),
    "records": (np.rec.fromarrays([x], names="x"), y, 0.511),
    "ID column": (pd.Series(np.arange(ROW_COUNT), dtype="category"), binary_label, 0),
    "strings": (np.array(["a", "b"])[binary_label], binary_label, 0.693),
    "missing": (incomplete_x, y, 0.460),
    "number and label": (x + 2 * binary_label, binary_label, 0.337),
    "label and number": (binary_label, x + 2 * binary_label, 0.337),
}


@parametrize_entry_points
@pytest.mark.parametrize("case", CASES)
def test_known_mi(estimate_mi, case):
    first, second, truth = CASES[case]
    assert estimate_mi(first, second) == pytest.approx(truth, abs=0.05)


@parametrize_entry_points
def test_constant_column(estimate_mi):
    assert estimate_mi(np.ones(5000), np.arange(5000) < 5) == 0


@parametrize_entry_points
def test_dropping_missing_values(estimate_mi):
    assert estimate_mi(incomplete_x, y, missing="drop") == pytest.approx(
        0.511, abs=0.05
    )


@parametrize_entry_points
def test_estimate_is_bounded_by_the_entropy(estimate_mi):
    entropy = -sum(
        p * np.log(p) for p in (binary_label.mean(), 1 - binary_label.mean())
    )
    assert 0.5 < estimate_mi(x + 50 * binary_label, binary_label) <= entropy + 1e-9


@parametrize_entry_points
def test_point_mass_carries_information(estimate_mi):
    # A point mass is outside the copula's model, so its value is a lower bound.
    lower_bound = 0.55 if estimate_mi is ENTRY_POINTS["copula"] else 0.643
    assert (
        lower_bound < estimate_mi(np.where(binary_label, 9.0, x), binary_label) < 0.694
    )


@parametrize_entry_points
@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (np.append(np.inf, x[1:]), y, "X has 1 infinite"),
        (x, np.array([np.inf, *y[1:]], dtype=object), "Y has 1 infinite"),
        (x, y[1:], "2000 rows, Y has 1999"),
        (x[:1], y[:1], "at least 2 rows|inconsistent"),
        (x.astype(str), y, "numbers or dates as text"),
        ([f"${1000 * v:,.2f}" for v in x], y, "as text"),
        ([f"{v:.2f} kg" for v in x], y, "as text"),
        (DATES.strftime("%d/%m/%Y"), y, "as text"),
        (DATES.strftime("%B %d, %Y"), y, "as text"),
        (x + 1j, y, "Complex"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_input_raises_a_specific_error(estimate_mi, first, second, message):
    with pytest.raises(ValueError, match=message):
        estimate_mi(first, second)


@pytest.mark.parametrize(
    "estimate_mi", [mutual_info, score_column, compute_test_statistic]
)
def test_missing_target_error_names_the_column(estimate_mi):
    with pytest.raises(
        ValueError, match=f"'price' has {np.sum(uniform < 0.1)} missing"
    ):
        estimate_mi(x, pd.Series(incomplete_x, name="price"))


@pytest.mark.parametrize(
    ("estimate_mi", "labels"),
    [
        (mutual_info_classif, np.arange(ROW_COUNT)),
        (mutual_info, np.arange(ROW_COUNT).astype(str)),
    ],
)
def test_unique_labels_raise(estimate_mi, labels):
    with pytest.raises(ValueError, match="unique"):
        estimate_mi(x[:, None], labels)


def test_sparse_noise_stays_sparse():
    # As a dense array, this would take 16 GB.
    X = sparse.random_array((100_000, 20_000), density=1e-4, rng=0)
    assert mutual_info_classif(X, np.resize(binary_label, 100_000)).max() < 1e-3


def test_default_ranking_is_deterministic():
    X, labels = load_digits(return_X_y=True)
    rankings = {
        tuple(mutual_info_classif(X, labels).argsort()[-10:]) for _ in range(10)
    }
    assert len(rankings) == 1


@pytest.mark.parametrize("estimator", [None, EDGE(), KSG()], ids=repr)
def test_high_mi_is_not_clipped(estimator):
    bits = np.random.default_rng(0).integers(2, size=(200_000, 12))
    assert mutual_info(bits, bits, estimator=estimator) == pytest.approx(
        8.318, abs=0.03
    )


@parametrize_entry_points
def test_saturated_estimate_warns(estimate_mi):
    with pytest.warns(SaturationWarning):
        assert 4 < estimate_mi(x, x + 1e-5 * z) < 11.6


@pytest.mark.parametrize("estimator", [EDGE(), KSG(), GaussianCopula()], ids=repr)
def test_wide_and_independent(estimator):
    X, Y = np.random.default_rng(0).random((2, ROW_COUNT, 20))
    assert mutual_info(X, Y, estimator=estimator) < 0.05


@pytest.mark.parametrize("estimator", [None, EDGE()], ids=repr)
def test_wide_and_dependent(estimator):
    X, Y, truth = make_gaussian(
        ROW_COUNT, n_features=16, correlation=0.5, random_state=0
    )
    value = mutual_info(X, Y, estimator=estimator, random_state=0)
    assert value == pytest.approx(truth, abs=0.15)


def test_mixed_conditioning():
    assert conditional_mutual_info(binary_label, binary_label, x) == pytest.approx(
        0.693, abs=0.05
    )


def test_interaction():
    X = np.random.default_rng(0).normal(size=(ROW_COUNT, 50))
    selector = MISelector().fit(X, (X[:, 7] > 0) ^ (X[:, 30] > 0))
    assert selector.get_support(indices=True).tolist() == [7, 30]
