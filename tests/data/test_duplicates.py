"""Duplicates of one observation, and independent draws of an atom."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import datasets

from sklearn_mi import (
    EDGE,
    KSG,
    SubbandMI,
    TransformedTargetMI,
    conditional_mutual_info,
    independence_test,
    mutual_info,
    pairwise_mutual_info,
)
from sklearn_mi._data.row_groups import group_identical_rows
from sklearn_mi._data.sample import (
    InputPolicy,
    prepare_sample,
)
from sklearn_mi._data.table import read_table
from sklearn_mi.feature_selection import (
    FeaturewiseMI,
    MIScorer,
    MISelector,
    mutual_info_classif,
    mutual_info_regression,
)

ROW_COUNT, MINORITY_COUNT = 1000, 50


def merge_rows(X, y):
    return prepare_sample(X, y, InputPolicy(), mode="columns")


def make_noise_tables():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(ROW_COUNT, 20))
    return {
        "continuous": normal,
        "rounded": normal.round(1),
        "zero-inflated": normal * (rng.random(normal.shape) < 0.3),
        "binary": rng.integers(2, size=(ROW_COUNT, 24)),
        "ordinal": rng.integers(5, size=(ROW_COUNT, 10)),
        "with an ID": np.c_[np.arange(ROW_COUNT), normal[:, :8]],
        "sparse": sparse.random_array((ROW_COUNT, 100), density=0.08, rng=rng).tocsr(),
    }


def make_row_indices():
    rng, rows = np.random.default_rng(1), np.arange(ROW_COUNT)
    return {
        "tiled": np.tile(rows, 3),
        "joined": rows.repeat(rng.integers(1, 6, ROW_COUNT)),
        "bootstrap": rng.integers(ROW_COUNT, size=ROW_COUNT),
        "oversampled": np.r_[rows, rng.integers(MINORITY_COUNT, size=900)],
    }


NOISE_TABLES, ROW_INDICES = make_noise_tables(), make_row_indices()


@pytest.mark.filterwarnings("ignore:No features")
@pytest.mark.parametrize("index", ROW_INDICES.values(), ids=ROW_INDICES)
@pytest.mark.parametrize("kind", NOISE_TABLES)
def test_duplicates_select_no_noise(kind, index):
    labels = np.random.default_rng(2).permutation(ROW_COUNT) < MINORITY_COUNT
    # The minority comes first, and the ID says nothing about it.
    order = np.argsort(~labels, kind="stable")
    X, y = NOISE_TABLES[kind][order][index], labels[order][index]
    assert merge_rows(X, y).n_rows == pytest.approx(len(set(index)), abs=5)
    assert not MISelector().fit(X, y).support_.any()


def test_oversampling_keeps_a_real_feature_and_its_weight():
    index = ROW_INDICES["oversampled"]
    y = index < MINORITY_COUNT
    X = NOISE_TABLES["continuous"][index] + 2 * np.outer(y, np.arange(20) == 3)
    selector = MISelector().fit(X, y)
    assert selector.order_.tolist() == [3]
    assert selector.scores_[3] == pytest.approx(0.337, abs=0.1)


def test_a_repeated_discrete_table_gives_the_pvalues_of_the_original():
    X, y = np.random.default_rng(0).integers(6, size=(2, 400, 1))
    scorer = MIScorer(pvalues=True)
    np.testing.assert_allclose(
        scorer(np.tile(X, (4, 1)), np.tile(y, (4, 1))), scorer(X, y)
    )


def test_a_point_mass_among_duplicates_keeps_its_observations():
    x = np.random.default_rng(0).normal(size=ROW_COUNT).clip(min=0)
    index = ROW_INDICES["bootstrap"]
    assert mutual_info_classif(x[index, None], x[index] > 0) == pytest.approx(
        np.log(2), abs=0.02
    )


def make_atom_tables():
    rng = np.random.default_rng(0)
    codes, bits = rng.integers(200, size=5000), rng.integers(2, size=(5000, 12))
    prices, classes = rng.lognormal(size=200)[codes], rng.integers(50, size=200)[codes]
    blocks = np.hstack([np.eye(k)[rng.integers(k, size=5000)] for k in (3, 4, 6, 8)])
    latent = rng.normal(size=(5000, 1))
    ratings = np.digitize(latent + 0.3 * rng.normal(size=(5000, 8)), [-1, 0, 1])
    noisy = np.where(rng.random(5000) < 0.5, classes, rng.integers(50, size=5000))
    zipf = rng.zipf(1.3, 5000).clip(max=1000)
    return {
        "category and price": (pd.Categorical(codes), prices),
        "one-hot and price": (np.eye(200)[codes], prices),
        "dense codes": (codes[:1000], classes[:1000]),
        "noisy codes": (codes, noisy),
        "Zipf codes": (zipf, rng.integers(5, size=1001)[zipf]),
        "bits": (bits, bits),
        "one-hot blocks": (blocks, blocks),
        "encodings": (np.c_[codes, np.eye(200)[codes], codes % 7], classes),
        "correlated ratings": (ratings, latent > 0),
        "two thermometers": ((10 * latent).round(1), (18 * latent + 32).round(1)),
        "placeholder rows": (rng.normal(size=(5000, 6)) * bits[:, :1], bits[:, 0]),
    }


ATOM_TABLES = make_atom_tables()


@pytest.mark.parametrize("name", ATOM_TABLES)
def test_atoms_are_kept(name):
    X, y = ATOM_TABLES[name]
    assert merge_rows(X, y).n_rows == len(y)


MEASURES = {
    "EDGE": lambda x, y, **options: mutual_info(x, y, estimator=EDGE(), **options),
    "KSG": lambda x, y, **options: mutual_info(x, y, estimator=KSG(), **options),
    "columns": mutual_info_regression,
    "pairwise": pairwise_mutual_info,
    "test": lambda x, y, **options: (
        independence_test(x, y, n_permutations=1, **options).statistic
    ),
}
each_measure = pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)


@each_measure
def test_category_and_looked_up_price(measure):
    rng = np.random.default_rng(0)
    codes = rng.integers(200, size=20_000)
    value = measure(pd.Series(codes, dtype="category"), rng.lognormal(size=200)[codes])
    assert np.max(value) == pytest.approx(np.log(200), abs=0.1)


@each_measure
def test_date_and_weekday(measure):
    days = np.random.default_rng(0).integers(730, size=5000)
    dates = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    value = measure(dates, dates.dt.day_name())
    assert np.max(value) == pytest.approx(np.log(7), abs=0.15)


def test_one_repeated_row_among_many_integer_columns():
    rng = np.random.default_rng(0)
    X = rng.integers(100, size=(500, 1000))
    y = X[:, 0] > 50
    scores = mutual_info_classif(np.r_[X, X[:1]], np.r_[y, y[:1]])
    np.testing.assert_allclose(scores, mutual_info_classif(X, y), atol=0.03)


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "diabetes"])
def test_ordinary_data_is_kept_without_a_warning(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    for table in (X, *X.T):
        assert merge_rows(table, y).n_rows == len(y)


def wrap_estimator(estimator, attribute="mi_"):
    return lambda x, y, **options: getattr(
        estimator(**options).fit(x[:, None], y), attribute
    )


EVERY_MEASURE = MEASURES | {
    "conditional": lambda x, y, **options: conditional_mutual_info(
        x, y, np.zeros(len(x)), **options
    ),
    "MIScorer": lambda x, y, **options: MIScorer(**options)(x, y),
    "MISelector": wrap_estimator(MISelector, "scores_"),
    "FeaturewiseMI": wrap_estimator(FeaturewiseMI, "feature_importances_"),
    "SubbandMI": wrap_estimator(SubbandMI),
    "TransformedTargetMI": wrap_estimator(TransformedTargetMI),
}


@pytest.mark.parametrize("measure", EVERY_MEASURE.values(), ids=EVERY_MEASURE)
def test_the_parameter_settles_a_doubtful_table(measure):
    rng = np.random.default_rng(0)
    index = rng.integers(100, size=1000)
    prices, labels = rng.lognormal(size=100)[index], (rng.random(100) < 0.5)[index]
    with pytest.warns(UserWarning, match="duplicates='keep'"):
        assert np.max(measure(prices, labels)) < 0.1
    assert np.max(measure(prices, labels, duplicates="merge")) < 0.1
    assert np.max(measure(prices, labels, duplicates="keep")) > 0.55
    with pytest.raises(ValueError, match="'duplicates' parameter"):
        measure(prices, labels, duplicates="drop")


def test_a_function_defers_to_the_policy_of_its_estimator():
    x, y = np.tile(np.random.default_rng(0).normal(size=(2, 200)), 6)
    keep = EDGE(duplicates="keep")
    assert mutual_info_regression(x, y, estimator=keep) > 1
    assert mutual_info_regression(x, y, estimator=keep, duplicates="merge") < 0.05


@given(
    seed=st.integers(0, 1000),
    width=st.sampled_from([1, 3, 9, 50]),
    density=st.sampled_from([0.01, 0.2, 1]),
    container=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_groups_match_a_sort_of_whole_rows(seed, width, density, container):
    rng = np.random.default_rng(seed)
    rows = rng.integers(3, size=(60, width + 1)) * (
        rng.random((60, width + 1)) < density
    )
    groups = group_identical_rows(
        read_table(container(rows[:, 1:]), "X"), read_table(rows[:, 0], "Y")
    )
    groups = np.arange(60) if groups is None else groups
    expected = np.unique(rows, axis=0, return_inverse=True)[1]
    np.testing.assert_array_equal(
        groups[:, None] == groups, expected[:, None] == expected
    )


@given(seed=st.integers(0, 1000), kind=st.sampled_from(["zero-inflated", "binary"]))
def test_merging_ignores_row_order_and_container(seed, kind):
    rng = np.random.default_rng(seed)
    index = rng.integers(300, size=400)
    X, y = NOISE_TABLES[kind][index, :14], NOISE_TABLES["continuous"][index, 0] > 0
    order = rng.permutation(400)
    np.testing.assert_allclose(
        mutual_info_classif(sparse.csr_array(X[order]), y[order]),
        mutual_info_classif(X, y),
        atol=1e-6,
    )


@pytest.mark.parametrize("minority_count", [40, 2000])
def test_duplicates_are_found_in_a_long_table(minority_count):
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(40_000, 30)), np.arange(40_000) < minority_count
    index = np.r_[np.arange(40_000), rng.integers(minority_count, size=20_000)]
    assert merge_rows(X[index], y[index]).n_rows == pytest.approx(40_000, abs=5)


@pytest.mark.parametrize("level_count", [50, 200])
@pytest.mark.parametrize("accuracy", [0.9, 0.97])
def test_accurate_predictions_of_many_classes_are_not_duplicates(level_count, accuracy):
    rng = np.random.default_rng(0)
    for _ in range(5):
        true, wrong = rng.integers(level_count, size=(2, 500))
        predicted = np.where(rng.random(500) < accuracy, true, wrong)
        value = mutual_info(true.astype(str), predicted.astype(str))
        assert value > 0.7 * np.log(level_count)


def join_rows(rng, row_count, mean_repeats):
    return np.arange(row_count).repeat(1 + rng.poisson(mean_repeats, row_count))


@pytest.mark.filterwarnings("ignore:.*duplicates='keep'")
@pytest.mark.parametrize("mean_repeats", [4, 20, 40])
@pytest.mark.parametrize("decimals", [-2, 6])
def test_join_of_incomes_is_not_a_lookup_table(mean_repeats, decimals):
    rng = np.random.default_rng(0)
    income, y = rng.lognormal(10, 1, 600).round(decimals), rng.integers(3, size=600)
    index = join_rows(rng, 600, mean_repeats)
    assert mutual_info(income[index], y[index]) < 0.05


@pytest.mark.filterwarnings("ignore:.*duplicates='keep'")
def test_lookup_table_with_a_key_of_two_columns():
    rng = np.random.default_rng(0)
    key, attributes = rng.integers(30, size=600), rng.normal(size=(30, 4))
    X = np.c_[key % 5, key // 5].astype(str)
    assert mutual_info(X, attributes[key]) == pytest.approx(np.log(30), abs=0.05)


def test_category_codes_do_not_reveal_the_oversampled_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["a", "b"])
    X["zip"] = pd.Categorical(rng.integers(200, size=3000))
    y = np.arange(3000) < 90
    index = np.r_[np.arange(3000), rng.integers(90, size=2820)]
    assert mutual_info(X.iloc[index], y[index], estimator=EDGE()) < 0.05


@pytest.mark.parametrize("row_count", [300, 1000, 4000])
@pytest.mark.parametrize("noise", [0.0, 0.3, 0.75])
def test_rounded_column_with_a_dependent_label_is_not_merged(row_count, noise):
    x, error = np.random.default_rng(0).normal(size=(2, row_count))
    X, y = x.round(1)[:, None], x + noise * error > 0
    assert EDGE().fit(X, y).mi_ == EDGE(duplicates="keep").fit(X, y).mi_


@pytest.mark.parametrize("transform", [np.exp, np.cbrt, lambda v: v**3 + v])
@pytest.mark.parametrize("scale", [3, 9])
def test_monotone_map_of_integers_is_not_merged(transform, scale):
    integers = (scale * np.random.default_rng(0).normal(size=700)).round()
    assert merge_rows(transform(integers), integers > 2).n_rows == 700


@pytest.mark.parametrize("seed", range(20))
def test_a_few_wide_records_are_merged(seed):
    rng = np.random.default_rng(seed)
    index = np.arange(12).repeat(rng.integers(2, 5, 12))
    assert merge_rows(rng.random((12, 30))[index], index % 3).n_rows == 12


@pytest.mark.parametrize("row_count", [20, 30, 40])
def test_small_bootstrap_resample_of_independent_columns(row_count):
    rng, values = np.random.default_rng(0), []
    for _ in range(20):
        x, y = rng.normal(size=(2, row_count))
        rows = rng.integers(row_count, size=row_count)
        values.append(mutual_info(x[rows], y[rows]))
    assert np.count_nonzero(values) <= 1
