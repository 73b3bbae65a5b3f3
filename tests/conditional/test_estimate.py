"""Conditional mutual information on distributions with a known value."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import conditional_models as models
from sklearn_mi import SaturationWarning, conditional_mutual_info, mutual_info

GAUSSIAN_MI = 0.223  # of a correlation of 0.6


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def draw_linear_confounder(rng, row_count):
    z, (first, second) = (
        rng.normal(size=(row_count, 2)),
        rng.normal(size=(2, row_count)),
    )
    return z.sum(axis=1) + first, z.sum(axis=1) + 0.6 * first + 0.8 * second, z


@pytest.mark.parametrize("name", models.DEVELOPMENT)
def test_confounder_is_removed_and_dependence_is_kept(name, rng):
    null, dependent = (
        conditional_mutual_info(
            *models.draw_confounded(models.DEVELOPMENT[name], rng, 1500, correlation)
        )
        for correlation in (0, 0.6)
    )
    assert null < 0.03
    assert dependent == pytest.approx(GAUSSIAN_MI, abs=0.05)


def test_radial_confounder_is_removed(rng):
    x, y, z = models.draw_confounded(models.make_radial, rng, 2000)
    assert conditional_mutual_info(x, y, z) < 0.03


def test_sine_of_five_columns_is_removed(rng):
    z = rng.normal(size=(2000, 5))
    x, y = 2 * np.sin(2 * z.sum(axis=1) / np.sqrt(5)) + 0.5 * rng.normal(size=(2, 2000))
    assert conditional_mutual_info(x, y, z) < 0.03


@pytest.mark.parametrize("noise", [1e-3, 1e-5, 0])
def test_confounder_with_small_noise_is_removed(noise, rng):
    z = rng.normal(size=800)
    x, y = z + noise * rng.normal(size=(2, 800))
    assert conditional_mutual_info(x, y, z) < 0.03


ENCODINGS = {
    "binary": lambda values: values > 0,
    "rare event": lambda values: values > 2,
    "labels": lambda values: np.array(list("cab"))[np.digitize(values, [-0.5, 0.5])],
    "rounded to the noise": lambda values: (8 * values).round(),
    "point mass": lambda values: values.clip(min=0),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_confounder_of_tied_variables_is_removed(name, rng):
    z = rng.normal(size=(2000, 4))
    x, y = map(ENCODINGS[name], z.sum(axis=1) / 2 + 0.1 * rng.normal(size=(2, 2000)))
    assert conditional_mutual_info(x, y, z) < 0.03


def test_missing_values_of_x_carry_no_information(rng):
    x, y, z = draw_linear_confounder(rng, 3000)
    x[rng.random(3000) < 0.5] = np.nan
    assert conditional_mutual_info(x, y, z) == pytest.approx(GAUSSIAN_MI / 2, abs=0.04)
    dropped = conditional_mutual_info(x, y, z, missing="drop")
    assert dropped == pytest.approx(GAUSSIAN_MI, abs=0.05)


@pytest.mark.parametrize("level_count", [200, 1000])
def test_label_with_many_levels_is_removed(level_count, rng):
    labels, numbers = rng.integers(level_count, size=3000), rng.normal(size=3000)
    mean = 2 * rng.normal(size=level_count)[labels] + np.sin(2 * numbers)
    x, y = mean + 0.3 * rng.normal(size=(2, 3000))
    z = pd.DataFrame({"label": pd.Categorical(labels), "number": numbers})
    assert conditional_mutual_info(x, y, z) < 0.03


def test_high_mi_survives_many_conditioning_columns(rng):
    value = conditional_mutual_info(*models.draw_linear(rng, 2000, 100))
    assert value == pytest.approx(2.308, rel=0.07)


def test_500_conditioning_columns_are_accepted(rng):
    z = rng.normal(size=(300, 500))
    x, y = 2 * z[:, 321] + rng.normal(size=(2, 300))
    assert conditional_mutual_info(x, y, z) < 0.03


def test_too_many_conditioning_columns_raise(rng):
    x, y = rng.normal(size=(2, 50))
    with pytest.raises(ValueError, match="z has 1,001 columns, over the limit"):
        conditional_mutual_info(x, y, rng.normal(size=(50, 1001)))


def test_label_given_an_unrelated_number_keeps_its_entropy(rng):
    coin = rng.integers(2, size=2000)
    value = conditional_mutual_info(coin, coin, rng.normal(size=(2000, 3)))
    assert value == pytest.approx(np.log(2), abs=0.01)


def test_parity_is_found_among_noise_columns(rng):
    x, z = rng.random(2000) < 0.5, rng.normal(size=(2000, 20))
    value = conditional_mutual_info(x, x ^ (z[:, 7] > 0), z)
    assert value == pytest.approx(np.log(2), abs=0.05)


@pytest.mark.parametrize("pair_count", [1, 5])
def test_switching_transfer_entropy_has_one_direction(pair_count, rng):
    source, target = models.draw_switching(rng, 10_000, pair_count)
    forward = conditional_mutual_info(source[:-1], target[1:], target[:-1])
    assert forward == pytest.approx(0.415 * pair_count, rel=0.05)
    assert conditional_mutual_info(target[:-1], source[1:], source[:-1]) < 0.01


def test_weights_define_the_distribution(rng):
    x, y, z = draw_linear_confounder(rng, 4000)
    is_light = rng.random(4000) < 0.5
    y[is_light] = z[is_light].sum(axis=1) + rng.normal(size=is_light.sum())
    value = conditional_mutual_info(x, y, z, sample_weight=np.where(is_light, 1e-3, 1))
    assert value == pytest.approx(GAUSSIAN_MI, abs=0.05)


def test_unrelated_condition_changes_nothing(rng):
    x, noise, z = rng.normal(size=(3, 1000))
    y = np.sin(4 * x) + 0.1 * noise
    assert conditional_mutual_info(x, y, z) == pytest.approx(
        mutual_info(x, y), rel=0.05
    )


def test_copy_is_saturated(rng):
    z, noise = rng.normal(size=(2, 500))
    with pytest.warns(SaturationWarning):
        assert conditional_mutual_info(z + noise, z + noise, z) > 3
