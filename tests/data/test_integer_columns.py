"""Integers as codes, and as measurements that are declared discrete."""

import pickle

import numpy as np
import pytest
from scipy import sparse

from sklearn_mi import (
    EDGE,
    KSG,
    SubbandMI,
    independence_test,
    mutual_info,
    pairwise_mutual_info,
)
from sklearn_mi._data.sample import InputPolicy, prepare_sample
from sklearn_mi.feature_selection import MIScorer, MISelector

rng = np.random.default_rng(0)
CODES = rng.integers(200, size=2000)
LABELS = rng.integers(2, size=200)[CODES]
LATENT, NOISE = rng.normal(size=(2, 2000))
EFFECTS = rng.normal(size=200)[CODES] + 0.3 * NOISE  # MI of about 1.25


def score_pairwise(X, y, discrete_features):
    declared = [0] if discrete_features else []
    return pairwise_mutual_info(np.c_[X, y], discrete_features=declared)[0, 1]


MEASURES = {
    "default": mutual_info,
    "EDGE": lambda X, y, **options: EDGE(**options).fit(X, y).mi_,
    "KSG": lambda X, y, **options: KSG(**options).fit(X, y).mi_,
    "SubbandMI": lambda X, y, **options: SubbandMI(**options).fit(X, y).mi_,
    "columns": lambda X, y, **options: MIScorer(**options)(X, y)[0],
    "KSG columns": lambda X, y, **options: MIScorer(KSG(), **options)(X, y)[0],
    "sparse": lambda X, y, **options: MIScorer(**options)(sparse.csr_array(X), y)[0],
    "pairwise": score_pairwise,
    "test": lambda X, y, **options: (
        independence_test(X, y, n_permutations=1, **options).statistic
    ),
}
each_measure = pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)
each_declaration = pytest.mark.parametrize("declared", [False, True])


@each_measure
@each_declaration
@pytest.mark.parametrize(
    ("y", "low", "high"), [(LABELS, 0.55, 0.7), (EFFECTS, 0.9, 1.35)], ids=["c", "r"]
)
def test_codes_that_decide_the_target(measure, declared, y, low, high):
    assert (
        low < measure(CODES[:1000, None], y[:1000], discrete_features=declared) < high
    )


@each_measure
@pytest.mark.parametrize("row_count", [200, 2000])
@pytest.mark.parametrize(
    "x", [(2500 + 500 * LATENT).astype(int), LATENT], ids=["i", "f"]
)
def test_measurement_declared_discrete(measure, row_count, x):
    X, y = x[:row_count, None], (LATENT + 0.3 * NOISE)[:row_count]
    assert measure(X, y, discrete_features=True) == pytest.approx(1.25, abs=0.2)


@each_measure
@each_declaration
@pytest.mark.parametrize("x", [np.arange(2000), CODES], ids=["ID", "codes"])
def test_uninformative_integers(measure, declared, x):
    for y in (NOISE, NOISE > 0):
        assert measure(x[:, None], y, discrete_features=declared) < 0.03


@each_measure
def test_a_declared_row_number_does_not_reveal_a_sorted_target(measure):
    X = np.arange(2000)[:, None]
    assert measure(X, np.sort(LABELS), discrete_features=True) < 0.03


@pytest.mark.parametrize("measure", [mutual_info, pairwise_mutual_info])
def test_codes_as_the_target(measure):
    assert 0.9 < np.max(measure(EFFECTS[:1000], CODES[:1000])) < 1.35


@each_declaration
def test_selector_and_pvalues_find_codes_and_measurements(declared):
    noise = np.random.default_rng(1).integers(200, size=(2000, 30))
    X = np.c_[CODES, (500 * LATENT).astype(int), noise][:1000]
    y = (EFFECTS + LATENT)[:1000]
    selector = MISelector(discrete_features=declared).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 1]
    _, pvalues = MIScorer(pvalues=True, discrete_features=declared)(X, y)
    assert pvalues[:2].max() < 1e-10
    assert pvalues[2:].min() > 1e-3


@pytest.mark.parametrize("estimator", [EDGE, KSG, SubbandMI])
@pytest.mark.parametrize(
    ("x", "y", "declared"),
    [
        (7 * CODES + 3, EFFECTS, False),
        ((500 * LATENT).astype(int), LATENT + 0.3 * NOISE, True),
    ],
    ids=["codes", "measurement"],
)
def test_new_rows_are_read_like_the_fitted_rows(estimator, x, y, declared):
    model = estimator(discrete_features=declared).fit(x[:1500, None], y[:1500])
    model = pickle.loads(pickle.dumps(model))
    assert model.score(x[1500:, None], y[1500:]) == pytest.approx(1.15, abs=0.25)
    assert model.score(x[:1500, None], y[:1500]) == pytest.approx(model.mi_)


def test_a_price_stays_ordinal_beside_a_column_that_it_encodes():
    """Each price has its own grade, but its order explains far more of the size."""
    rng = np.random.default_rng(0)
    price = rng.integers(2000, size=8000)
    size = price / 2000 + 0.03 * rng.normal(size=8000)
    grade = 0.5 * rng.normal(size=2000)[price] + rng.normal(size=8000)
    assert prepare_sample(grade, price, InputPolicy()).y.is_nominal[0]
    assert not prepare_sample(np.c_[grade, size], price, InputPolicy()).y.is_nominal[0]
