"""EDGE against known truths, and its paper method against a reference."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy.special import xlogy
from scipy.stats import rankdata
from sklearn.metrics import mutual_info_score

from sklearn_mi import EDGE
from sklearn_mi.datasets import (
    ONE_COLUMN_LAWS,
    make_beyond_normal,
    make_gaussian,
    make_one_column,
    make_power_spectra,
    make_shifted_classes,
    make_uniform_noise,
)

DIVERGENCES = {
    "shannon": lambda u: xlogy(u, u),
    "chi2": lambda u: (u - 1) ** 2,
    "hellinger": lambda u: (math.sqrt(u) - 1) ** 2,
}


def compute_reference_estimate(X, Y, bandwidth, shifts, g):
    """Return the paper's sum over all pairs of cells, empty ones included."""
    x, y = (
        [
            tuple(
                math.floor(u / bandwidth + b) for u, b in zip(row, shift, strict=True)
            )
            for row in values
        ]
        for values, shift in zip((X, Y), shifts, strict=True)
    )
    n, joint = len(x), Counter(zip(x, y, strict=True))
    return sum(
        n_i / n * m_j / n * g(n * joint[i, j] / (n_i * m_j))
        for i, n_i in Counter(x).items()
        for j, m_j in Counter(y).items()
    )


@pytest.mark.parametrize("g", DIVERGENCES)
@pytest.mark.parametrize("rank", [False, True])
@pytest.mark.filterwarnings("ignore::sklearn_mi.SaturationWarning")
def test_paper_base_estimates_match_the_reference(g, rank):
    X, Y, _ = make_gaussian(200, n_features=2, random_state=0)
    model = EDGE(method="paper", g=g, rank=rank, bandwidths=4, random_state=1).fit(X, Y)
    if rank:
        X, Y = ((rankdata(values, axis=0) - 0.5) / 200 for values in (X, Y))
    expected = [
        compute_reference_estimate(X, Y, bandwidth, shifts, DIVERGENCES[g])
        for bandwidth, *shifts in zip(model.bandwidths_, *model.shifts_, strict=True)
    ]
    np.testing.assert_allclose(model.base_estimates_, expected)
    assert model.raw_mi_ == pytest.approx(model.weights_ @ expected)


def test_paper_weights_have_least_norm_and_cancel_each_power():
    X, Y, _ = make_gaussian(3000, n_features=2, random_state=0)
    model = EDGE(method="paper", order=None).fit(X, Y)
    t = model.bandwidths_ * 3000 ** (1 / 8)
    np.testing.assert_allclose(t, np.linspace(0.5, 1.5, 10))
    powers = np.vander(t, 5, increasing=True).T
    # Lagrange's solution of min |w| subject to powers @ w = (1, 0, ..., 0).
    expected = powers.T @ np.linalg.solve(powers @ powers.T, np.eye(5)[0])
    np.testing.assert_allclose(model.weights_, expected, rtol=1e-5)


@pytest.mark.parametrize("distribution", ONE_COLUMN_LAWS)
def test_one_column_distributions(distribution):
    X, y, truth = make_one_column(10_000, law=distribution, random_state=1)
    assert EDGE().fit(X, y).mi_ == pytest.approx(truth, abs=0.015, rel=0.04)


@pytest.mark.parametrize(
    "make_data",
    [
        lambda: make_shifted_classes(random_state=0),
        lambda: make_uniform_noise(random_state=0),
        lambda: make_power_spectra(n_bins=10, mi=4.0, random_state=0),
        lambda: make_gaussian(n_features=25, n_informative=2, random_state=0),
    ],
    ids=["classes", "uniform noise", "spectra", "sparse"],
)
def test_many_columns(make_data):
    X, Y, truth = make_data()
    model = EDGE().fit(X[:8000], Y[:8000])
    assert model.mi_ == pytest.approx(truth, abs=0.02, rel=0.06)
    assert model.score(X[8000:], Y[8000:]) == pytest.approx(truth, abs=0.04, rel=0.1)


def test_mixing_the_columns_keeps_the_mi():
    X, Y, truth = make_gaussian(n_features=6, n_informative=3, random_state=0)
    first, second = np.random.default_rng(0).normal(size=(2, 6, 6))
    assert EDGE().fit(X @ first, Y @ second).mi_ == pytest.approx(truth, rel=0.1)


def test_mixtures_of_bits_are_not_counted_twice():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(5000, 24))
    truth = 24 * (np.log(2) + xlogy(0.1, 0.1) + xlogy(0.9, 0.9))
    value = EDGE().fit(X, X ^ (rng.random(X.shape) < 0.1)).mi_
    assert value == pytest.approx(truth, rel=0.03)


def test_wide_input_is_projected():
    rng = np.random.default_rng(0)
    latent, y, truth = make_gaussian(4000, random_state=0)
    X = latent * rng.normal(size=600) + 0.5 * rng.normal(size=(4000, 600))
    assert EDGE(n_projections=32).fit(X, y).mi_ == pytest.approx(truth, abs=0.05)


def test_ensemble_attributes_reproduce_the_estimate():
    model = EDGE().fit(*make_beyond_normal(random_state=0)[:2])
    assert model.weights_.sum() == pytest.approx(1)
    assert model.weights_ @ model.base_estimates_ == pytest.approx(model.raw_mi_)
    assert (np.diff(model.bandwidths_) >= 0).all()


@pytest.mark.parametrize("g", ["chi2", "hellinger"])
def test_other_divergences(g):
    X, Y, truth = make_gaussian(40_000, correlation=0.5, g=g, random_state=0)
    assert EDGE(g=g).fit(X, Y).mi_ == pytest.approx(truth, rel=0.1)
    assert EDGE(g=g).fit(X, Y[::-1]).mi_ < 0.003


@pytest.mark.parametrize(("g", "truth"), [("chi2", 3), ("hellinger", 1)])
def test_other_divergences_count_empty_cells(g, truth):
    labels = np.resize(list("abcd"), 4000)
    value = EDGE(g=g).fit(labels[:, None], labels).mi_
    assert value == pytest.approx(truth, abs=0.01)


def test_callable_g():
    X, Y, _ = make_gaussian(3000, random_state=0)
    model = EDGE(g=lambda u: u * np.log(u)).fit(X, Y)
    assert model.mi_ == pytest.approx(EDGE().fit(X, Y).mi_, abs=1e-3)


@pytest.mark.parametrize("max_count", [3, 40])
@pytest.mark.parametrize("decimals", [0, 10])
def test_integer_weights_equal_repeated_rows(max_count, decimals):
    X, Y, _ = make_gaussian(800, random_state=0)
    X, Y = X.round(decimals), Y.round(decimals)
    weights = np.random.default_rng(0).integers(max_count, size=800)
    repeated = EDGE(duplicates="keep").fit(X.repeat(weights, 0), Y.repeat(weights, 0))
    weighted = EDGE(duplicates="keep").fit(X, Y, sample_weight=weights)
    assert weighted.mi_ == pytest.approx(
        repeated.mi_, abs=1e-9 if max_count == 3 else 0.02
    )


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("shape", [(2, 3), (12, 12), (25, 4)])
def test_table_of_counts(shape, as_text):
    counts = np.random.default_rng(0).integers(100, size=shape) ** 2
    counts *= np.eye(*shape, dtype=int) if shape[0] == shape[1] else 1
    rows, columns = (a.astype(str) if as_text else a for a in counts.nonzero())
    model = EDGE().fit(rows[:, None], columns, sample_weight=counts[counts > 0])
    expected = mutual_info_score(None, None, contingency=counts)
    assert model.mi_ == pytest.approx(expected, abs=0.002)


def test_fractional_weights_change_the_distribution():
    X, Y = np.random.default_rng(0).normal(size=(2, 20_000, 1))
    # The density ratio of a correlation of 0.4 to independence.
    weights = np.exp((0.8 * X * Y - 0.16 * (X**2 + Y**2)) / (2 * 0.84)).ravel()
    value = EDGE().fit(X, Y, sample_weight=weights).mi_
    assert value == pytest.approx(-np.log(0.84) / 2, abs=0.02)


@pytest.mark.parametrize("scale", [1e-200, 0.3])
def test_weights_may_span_many_magnitudes(scale):
    X, Y, truth = make_gaussian(20_000, random_state=0)
    weights = scale * np.random.default_rng(0).random(20_000) ** 12
    value = EDGE().fit(X, Y, sample_weight=weights).mi_
    assert value == pytest.approx(truth, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "flat"}, "method"),
        ({"g": "kl"}, "'g' parameter"),
        ({"g": np.exp}, r"g\(1\) = 0"),
        ({"min_cell_size": 0}, "min_cell_size"),
        ({"bandwidths": [0.1, -1]}, "bandwidths"),
        ({"bandwidths": 0}, "bandwidths"),
        ({"rank": "no"}, "rank"),
        ({"missing": "mean"}, "missing"),
        ({"discrete_features": [3]}, "discrete_features"),
    ],
)
def test_invalid_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        EDGE(**options).fit(*make_gaussian(50, random_state=0)[:2])
