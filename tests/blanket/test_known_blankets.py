"""The default selector, on tables whose Markov blanket is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter
from sklearn.datasets import make_classification

from sklearn_mi.feature_selection import MISelector

from . import tables
from .tables import ROW_COUNT, add_noise


def select_indices(X, y, *arguments, groups=None, **options):
    selector = MISelector(*arguments, **options).fit(X, y, groups=groups)
    return selector.get_support(indices=True).tolist()


@pytest.mark.parametrize("make_table", tables.TABLES)
def test_auto_selects_the_blanket(make_table, rng):
    X, y, blanket = make_table(rng)
    assert select_indices(X, y) == list(blanket)


@pytest.mark.parametrize(
    "make_table",
    [tables.make_equicorrelated, tables.make_derived, tables.make_interactions],
)
def test_a_count_of_its_size_selects_the_blanket(make_table, rng):
    X, y, blanket = make_table(rng)
    assert select_indices(X, y, len(blanket)) == list(blanket)


def test_one_of_each_set_of_near_duplicates_is_selected(rng):
    latent = rng.normal(size=(1000, 5))
    X = add_noise(rng, latent.repeat(6, axis=1), 0.01)
    y = add_noise(rng, latent @ [3, 1, 1, 1, 1], 0.5) > 0
    assert [j // 6 for j in select_indices(X, y)] == [0, 1, 2, 3, 4]


def test_exact_linear_combinations_are_not_added():
    X, y = make_classification(
        1500, 30, n_informative=4, n_redundant=6, n_classes=3, random_state=0
    )
    selected = select_indices(X, y)
    assert len(selected) == np.linalg.matrix_rank(X[:, selected]) == 4


def test_a_count_is_filled_with_duplicates_last(rng):
    X = rng.normal(size=(500, 4))
    selector = MISelector(5).fit(np.c_[X, np.exp(X[:, 0])], add_noise(rng, X[:, 0], 1))
    assert {selector.order_[0], selector.order_[-1]} == {0, 4}


def test_many_causes_are_selected_in_batches(rng):
    X = tables.draw_chain(rng, 160, 0.5, row_count=1500)
    selected = set(select_indices(X, add_noise(rng, X[:, ::2].sum(axis=1), 2)))
    assert selected >= set(range(0, 160, 2))
    assert len(selected) <= 84


def test_a_negligible_column_is_dropped_only_from_a_large_selection(rng):
    X = rng.normal(size=(6000, 20))
    for strong_count, is_kept in [(3, True), (19, False)]:
        y = add_noise(rng, X[:, :strong_count].sum(axis=1) + 0.07 * X[:, 19], 1)
        assert select_indices(X, y) == [*range(strong_count), *[19] * is_kept]


def test_genes_that_are_significant_only_together_give_a_selection(rng):
    X, y = rng.normal(size=(57, 2000)), rng.permutation(57) < 7
    X[:, :300] += 1.2 * y[:, None]
    selected = np.array(select_indices(X, y))
    assert len(selected) > 0
    assert np.mean(selected < 300) >= 0.75


def test_interactions_can_be_disabled(rng):
    X, y, _ = tables.make_interactions(rng)
    assert not {0, 15} & set(select_indices(X, y, interactions=False))


def test_autocorrelated_noise_is_not_added_beside_a_cause(rng):
    series = lfilter([1], [1, -0.95], rng.normal(size=(ROW_COUNT, 21)), axis=0)
    assert select_indices(series[:, :20], series[:, [0, 1, 20]].sum(axis=1)) == [0, 1]


def draw_rare_events(rng):
    X = sparse.random_array((ROW_COUNT, 200), density=0.005, rng=rng)
    return X, rng.random(ROW_COUNT) < 0.01, None


def draw_rare_amounts(rng):
    y = (rng.random(ROW_COUNT) < 0.02) * rng.exponential(size=ROW_COUNT)
    return rng.random((ROW_COUNT, 200)) < 0.005, y, None


def draw_skewed_genes(rng):
    return np.exp(tables.draw_chain(rng, 500, row_count=60)), rng.random(60) < 0.2, None


def draw_subjects(rng):
    groups = np.arange(40).repeat(15)
    X = add_noise(rng, rng.normal(size=(40, 20))[groups], 0.5)
    return X, (rng.random(40) < 0.5)[groups], groups


@pytest.mark.parametrize(
    "draw_noise",
    [draw_rare_events, draw_rare_amounts, draw_skewed_genes, draw_subjects],
)
@pytest.mark.filterwarnings("ignore:The rows are autocorrelated")
def test_nothing_is_selected_from_noise(draw_noise, rng):
    for _ in range(3):
        X, y, groups = draw_noise(rng)
        assert select_indices(X, y, groups=groups) == []


@pytest.mark.parametrize("class_count", [2, 3])
def test_clusters_in_the_order_of_their_generation_are_a_sorted_table(class_count):
    X, y = make_classification(
        3000,
        12,
        n_informative=4,
        n_redundant=0,
        n_classes=class_count,
        shuffle=False,
        random_state=0,
    )
    assert select_indices(X, y) == [0, 1, 2, 3]


def test_columns_are_added_beside_thousands_of_levels(rng):
    levels, X = rng.integers(2000, size=10_000), rng.normal(size=(10_000, 4))
    y = add_noise(rng, 2 * rng.normal(size=2000)[levels] + X[:, 0] + X[:, 1], 1)
    assert select_indices(
        pd.DataFrame(X).assign(level=levels.astype(str)).add_prefix("c"), y
    ) == [0, 1, 4]


@pytest.mark.filterwarnings("ignore:The rows are autocorrelated")
def test_a_seasonal_cause_is_found_by_its_changes(rng):
    """The seasons leave a few effective rows, and the second cause is rounded."""
    series = lfilter([0.05], [1, -0.98], rng.normal(size=(4000, 6)), axis=0)
    series[:, 0] += 2 * np.sin(np.linspace(0, 2 * np.pi, 4000))
    series[:, 1] = series[:, 1].round(2)
    assert select_indices(series, add_noise(rng, series[:, :2].sum(axis=1), 0.01)) == [
        0,
        1,
    ]


def test_contiguous_groups_rarely_give_a_selection():
    """Both variables change at the same rows, which Bartlett's formula understates."""
    tables = np.random.default_rng(3).normal(size=(12, 80, 9)).repeat(10, axis=1)
    assert not any(select_indices(table[:, 1:], table[:, 0]) for table in tables)


def test_no_pair_is_selected_from_autocorrelated_noise(rng):
    X, y = (
        lfilter([1], [1, -0.9], rng.normal(size=(3000, k)), axis=0) for k in (30, 1)
    )
    assert select_indices(X, y[:, 0]) == []


def test_a_flag_that_is_missing_when_unset_is_a_binary_column(rng):
    flags, X = rng.random((ROW_COUNT, 2)) < 0.4, rng.normal(size=(ROW_COUNT, 3))
    y = add_noise(rng, flags[:, 0] + X[:, 0] * (flags[:, 1] - 0.4), 1)
    fits = [
        MISelector().fit(np.c_[X, np.where(flags, 1, unset)], y)
        for unset in (0, np.nan)
    ]
    assert sorted(fits[1].order_) == [0, 3, 4]
    np.testing.assert_allclose(fits[1].gains_, fits[0].gains_, atol=1e-3)
