"""Entropy against closed forms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from sklearn_mi import SaturationWarning, entropy

NORMAL_ENTROPY = stats.norm.entropy()


@pytest.mark.parametrize("exponent", [0, 1], ids=["uniform", "zipf"])
def test_labels_have_little_bias_at_one_row_per_level(exponent, rng):
    probabilities = np.arange(1.0, 301) ** -exponent
    probabilities /= probabilities.sum()
    samples = rng.choice(300, (30, 300), p=probabilities)
    truth = stats.entropy(probabilities)
    assert np.mean([stats.entropy(np.bincount(s)) for s in samples]) < truth - 0.4
    assert np.mean([entropy(s) for s in samples]) == pytest.approx(truth, abs=0.06)


def test_labels_match_the_series_of_chao_wang_and_jost(rng):
    labels = rng.zipf(1.7, 200)
    counts, n = np.unique_counts(labels).counts, len(labels)
    f1, f2 = np.sum(counts == 1), np.sum(counts == 2)
    a, r = 2 * f2 / ((n - 1) * f1 + 2 * f2), np.arange(1, n)
    expected = sum(k / n * np.sum(1 / np.arange(k, n)) for k in counts)
    expected += f1 / n * (1 - a) ** (1 - n) * (-np.log(a) - np.sum((1 - a) ** r / r))
    assert entropy(labels) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("decimals", [1, 2, 12])
@pytest.mark.parametrize(
    "distribution",
    [stats.norm(3, 2), stats.uniform(0, 9), stats.expon(0, 3), stats.t(2)],
)
def test_differential_entropy_survives_rounding(distribution, decimals, rng):
    x = distribution.rvs(5000, random_state=rng).round(decimals)
    assert entropy(x) == pytest.approx(distribution.entropy(), abs=0.05)


@pytest.mark.parametrize(("width", "correlation"), [(2, 0.9), (4, 0.5)])
def test_correlated_gaussian_columns(width, correlation, rng):
    covariance = correlation + (1 - correlation) * np.eye(width)
    distribution = stats.multivariate_normal(cov=covariance)
    x = distribution.rvs(4000, random_state=rng)
    assert entropy(x) == pytest.approx(distribution.entropy(), abs=0.08)


def test_mixed_columns_follow_the_chain_rule(convert_frame, rng):
    coin = rng.integers(2, size=4000)
    frame = pd.DataFrame({"a": rng.normal(2 * coin), "b": np.array(["h", "t"])[coin]})
    expected = np.log(2) + NORMAL_ENTROPY
    assert entropy(convert_frame(frame)) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("atom", [0, -999, np.nan])
def test_point_mass_is_a_discrete_part(atom, rng):
    x = np.where(rng.random(4000) < 0.5, atom, rng.normal(size=4000))
    assert entropy(x) == pytest.approx(np.log(2) + NORMAL_ENTROPY / 2, abs=0.05)


def test_missing_values_are_a_level_or_are_dropped():
    labels = ["a", "b", None, None] * 500
    assert entropy(labels, units="bits") == pytest.approx(1.5, abs=0.002)
    assert entropy(labels, units="bits", missing="drop") == pytest.approx(1)
    with pytest.raises(ValueError, match="0 complete rows"):
        entropy([np.nan] * 3, missing="drop")


def test_one_hot_columns_have_the_entropy_of_their_label(rng):
    labels = rng.integers(6, size=500)
    assert entropy(sparse.csr_array(np.eye(6)[labels])) == pytest.approx(
        entropy(labels)
    )


def test_discrete_features_chooses_between_the_entropies(rng):
    whole = (1e5 * rng.normal(size=3000)).round()
    with pytest.warns(SaturationWarning, match="discrete_features=False"):
        entropy(whole)
    expected = NORMAL_ENTROPY + np.log(1e5)
    assert entropy(whole, discrete_features=False) == pytest.approx(expected, abs=0.05)
    tenths = rng.integers(50, size=3000) / 10
    assert entropy(tenths, discrete_features=True) == pytest.approx(
        np.log(50), abs=0.02
    )


def test_a_column_that_others_determine_is_flagged(rng):
    x = rng.normal(size=500)
    with pytest.warns(SaturationWarning, match="x column 1 is nearly a function"):
        entropy(np.c_[x, 2 * x])


def test_counts_equal_repeated_rows():
    counts, labels = [500, 30, 2, 1, 1], list("abcde")
    expected = entropy(np.repeat(labels, counts))
    assert entropy(labels, sample_weight=counts) == pytest.approx(expected)


def test_importance_weights_give_the_weighted_distribution(rng):
    x = rng.normal(0, 2, 4000)
    weight = stats.norm.pdf(x) / stats.norm.pdf(x, 0, 2)
    assert entropy(x, sample_weight=weight) == pytest.approx(NORMAL_ENTROPY, abs=0.05)
    labels = (rng.random(4000) < 0.1).astype(int)
    balanced = 1 / np.bincount(labels)[labels]
    assert entropy(labels, sample_weight=balanced) == pytest.approx(np.log(2))


def test_duplicated_measurements_are_merged(rng):
    x = rng.normal(size=500)
    assert entropy(np.tile(x, 4)) == pytest.approx(entropy(x))


@pytest.mark.parametrize("units", ["correlation", "normalized"])
def test_units_of_dependence_are_refused(units):
    with pytest.raises(ValueError, match="'units' parameter of entropy"):
        entropy([0, 1, 1], units=units)


@given(st.lists(st.integers(0, 9), min_size=2, max_size=40))
def test_labels_are_invariant_and_at_least_plug_in(labels):
    value = entropy(labels)
    assert value >= stats.entropy(np.bincount(labels)) - 1e-12
    assert entropy([f"v{-k}" for k in labels[::-1]]) == pytest.approx(value)


@given(st.floats(1e-6, 1e6), st.integers(0, 100))
def test_scaling_adds_its_logarithm(scale, seed):
    x = np.random.default_rng(seed).normal(size=100)
    assert entropy(scale * x) == pytest.approx(entropy(x) + np.log(scale), abs=1e-8)
