"""Joint estimates on ordinary tables whose structure can be mistaken for dependence."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import entr, i0, i1, ndtr

from sklearn_mi import EDGE, KSG, AutoMI, FlowMI, GaussianCopula, mutual_info

# AutoMI without its networks, which the conformance suite covers.
ESTIMATORS = {
    "EDGE": EDGE,
    "copula": GaussianCopula,
    "auto": lambda: AutoMI(max_time=0.01),
}
each_estimator = pytest.mark.parametrize(
    "make_estimator", ESTIMATORS.values(), ids=ESTIMATORS
)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def draw_codes(rng, row_count, frequencies, agreement=0.8):
    """Return two codes, of which the second equals the first or is redrawn; and MI."""
    frequencies = frequencies / frequencies.sum()
    source, other = rng.choice(len(frequencies), (2, row_count), p=frequencies)
    joint = agreement * np.diag(frequencies)
    joint += (1 - agreement) * np.outer(frequencies, frequencies)
    mi = 2 * entr(frequencies).sum() - entr(joint).sum()
    return source, np.where(rng.random(row_count) < agreement, source, other), mi


def draw_latents(rng, row_count, rank, mi):
    correlation = np.sqrt(-np.expm1(-2 * mi / rank))
    first, noise = rng.normal(size=(2, row_count, rank))
    return first, correlation * first + np.sqrt(1 - correlation**2) * noise


def assert_close_to_truth(model, truth, tolerance):
    """EDGE must recover the MI. The copula is a lower bound outside its model."""
    assert model.mi_ <= 1.1 * truth + 2 * model.stderr_
    if not isinstance(model, GaussianCopula):
        assert model.mi_ == pytest.approx(truth, rel=tolerance)


INDEPENDENT = {
    "coins": lambda rng, shape: rng.integers(2, size=shape),
    "counts": lambda rng, shape: rng.poisson(2, shape),
    "rounded": lambda rng, shape: rng.normal(size=shape).round(),
    "zero-inflated": lambda rng, shape: rng.normal(-0.5, size=shape).clip(min=0),
    "one-hot": lambda rng, shape: np.eye(6)[rng.integers(6, size=shape[0])],
}


@each_estimator
@pytest.mark.parametrize("kind", INDEPENDENT)
@pytest.mark.parametrize("y_width", [1, 3])
def test_independent_tied_columns(make_estimator, kind, y_width, rng):
    X, Y = (INDEPENDENT[kind](rng, (2000, width)) for width in (2, y_width))
    model = make_estimator().fit(X, Y)
    assert model.mi_ < 0.02
    assert model.confidence_interval(0.999)[0] == 0


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(2, 8))
def test_independent_discrete_tables_give_about_zero(seed, level_count, width):
    X, Y = np.random.default_rng(seed).integers(level_count, size=(2, 600, width))
    assert EDGE().fit(X, Y[:, : width // 2]).mi_ < 0.1


def test_table_of_counts_is_split_by_observation(rng):
    cells = np.indices((3,) * 5).reshape(5, -1).T
    counts = rng.multinomial(10**6, np.full(len(cells), 1 / len(cells)))
    assert EDGE().fit(cells[:, :3], cells[:, 3:], sample_weight=counts).mi_ < 1e-3


@each_estimator
def test_shared_categories(make_estimator, rng):
    *codes, truth = draw_codes(rng, 3000, np.ones(10))
    X, Y = (np.c_[np.eye(10)[code], rng.normal(size=3000)] for code in codes)
    assert_close_to_truth(make_estimator().fit(X, Y), truth, 0.08)


@each_estimator
def test_shared_angle(make_estimator, rng):
    angle = rng.uniform(0, 2 * np.pi, 3000)
    variables = angle, angle + rng.vonmises(0, 8, 3000)
    X, Y = (
        np.c_[np.sin(a), np.cos(a), np.sin(2 * a), np.cos(2 * a)] for a in variables
    )
    assert_close_to_truth(
        make_estimator().fit(X, Y), 8 * i1(8) / i0(8) - np.log(i0(8)), 0.15
    )


@each_estimator
@pytest.mark.parametrize(("bit_count", "parity_count"), [(4, 11), (10, 8)])
def test_redundant_parities(make_estimator, bit_count, parity_count, rng):
    mixing = np.c_[np.eye(bit_count), rng.integers(2, size=(bit_count, parity_count))]
    bits = rng.integers(2, size=(5000, bit_count)) @ mixing % 2
    X, Y = (np.c_[bits, rng.normal(size=5000)] for _ in range(2))
    assert_close_to_truth(make_estimator().fit(X, Y), bit_count * np.log(2), 0.1)


@each_estimator
def test_derived_columns_at_high_mi(make_estimator, rng):
    X, Y = (np.c_[z, z**2, np.sin(2 * z)] for z in draw_latents(rng, 3000, 6, 9))
    assert_close_to_truth(make_estimator().fit(X, Y), 9, 0.2)


@each_estimator
def test_noisy_bits_among_noise_columns(make_estimator, rng):
    bits = rng.integers(2, size=(4000, 16))
    variables = bits, bits ^ (rng.random(bits.shape) < 0.1)
    X, Y = (np.c_[values, rng.normal(size=bits.shape)] for values in variables)
    truth = 16 * (np.log(2) - entr([0.1, 0.9]).sum())
    assert_close_to_truth(make_estimator().fit(X, Y), truth, 0.05)


@each_estimator
def test_images_of_two_latent_factors(make_estimator, rng):
    grid = np.indices((16, 16)).reshape(2, -1).T / 15
    X, Y = (
        np.exp(-np.sum((ndtr(z)[:, None] - grid) ** 2, axis=2) / 0.08)
        for z in draw_latents(rng, 2000, 2, 7)
    )
    assert_close_to_truth(make_estimator().fit(X, Y), 7, 0.25)


@pytest.mark.parametrize(("width", "target_count"), [(40, 2), (20, 8), (700, 1)])
def test_xor_is_found(width, target_count, rng):
    X, Y = rng.normal(size=(2000, width)), rng.normal(size=(2000, target_count))
    Y[:, -1] = X[:, -1] * X[:, width // 2] > 0
    assert EDGE().fit(X, Y).mi_ == pytest.approx(np.log(2), abs=0.1)


@pytest.mark.parametrize("frequencies", [np.ones(50), 1 / np.arange(1, 21)])
def test_jittered_one_hot_columns(frequencies, rng):
    *codes, truth = draw_codes(rng, 3000, frequencies)
    X, Y = (rng.normal(np.eye(len(frequencies))[code], 0.01) for code in codes)
    assert EDGE().fit(X, Y).mi_ == pytest.approx(truth, rel=0.08)


@pytest.mark.parametrize("make_estimator", [EDGE, KSG, AutoMI])
@pytest.mark.parametrize(
    "frequencies", [np.ones(50), 1 / np.arange(1, 501)], ids=["uniform", "Zipf"]
)
def test_intervals_of_sparse_tables_cover(make_estimator, frequencies, rng):
    covered_count = 0
    for _ in range(40):
        x, y, truth = draw_codes(rng, 3000, frequencies, agreement=0.5)
        model = make_estimator().fit(x.astype(str)[:, None], y.astype(str))
        low, high = model.confidence_interval()
        covered_count += low <= truth <= high
    assert covered_count >= 35


@pytest.mark.parametrize("estimator", [None, EDGE(), GaussianCopula()], ids=repr)
def test_few_rows_of_many_genes_stay_under_the_entropy(estimator, rng):
    """The class means span 7 dimensions, and the Bayes classifier often errs."""
    labels = np.arange(57) % 8
    signal = np.eye(8)[labels] * 2.5 + rng.normal(size=(57, 8))
    X = signal @ rng.normal(size=(8, 2000)) + 3 * rng.normal(size=(57, 2000))
    assert mutual_info(X, labels.astype(str), estimator=estimator) < 0.8 * np.log(8)


def test_very_wide_tables_need_no_matrix_of_all_pairs(rng):
    X, Y = rng.normal(size=(2, 100, 8000)).astype(np.float32)
    Y[:, 7000] = X[:, 5000] + 0.2 * Y[:, 7000]
    tracemalloc.start()
    value = EDGE().fit(X, Y).mi_
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value == pytest.approx(np.log(26) / 2, abs=0.5)
    assert peak_bytes < 8000**2 * 4


def test_constant_and_repeated_columns_change_nothing(rng):
    X, Y = draw_latents(rng, 1000, 3, 1.0)
    padded = np.c_[X, np.ones(1000), np.exp(X[:, 0])]
    assert EDGE().fit(padded, Y).mi_ == EDGE().fit(X, Y).mi_


def test_two_pairs_of_categories_are_not_counted_as_one_sparse_table(rng):
    first, second = (draw_codes(rng, 4000, np.ones(8), 0.7) for _ in range(2))
    X, Y = (np.c_[first[k], second[k]].astype(str) for k in (0, 1))
    assert EDGE().fit(X, Y).mi_ == pytest.approx(2 * first[2], abs=0.05)


def test_copula_score_handles_redundant_and_unseen_labels(rng):
    codes = rng.integers(30, size=1500)
    X, y = np.c_[codes, codes % 5].astype(str), (codes % 3).astype(str)
    model = GaussianCopula().fit(X[:1200], y[:1200])
    X[-3:, 0] = "new"
    assert 0.9 < model.score(X[1200:], y[1200:]) <= np.log(3)


def test_flow_does_not_count_a_redundant_column_twice(rng):
    X, Y = (np.c_[z, z**2] for z in draw_latents(rng, 900, 2, 2.0))
    model = FlowMI(max_epochs=4, random_state=0).fit(X, Y)
    assert model._excess > 0.3
    assert 1.0 < model.mi_ < 2.2


def test_composite_keys_give_the_mi_of_their_table(rng):
    x, probabilities = rng.integers(27, size=1600), np.array([0.7, 0.2, 0.1])
    y = (x + rng.choice(3, 1600, p=probabilities)) % 27
    digits = np.indices((3, 3, 3)).reshape(3, -1).T
    X, Y = (rng.permutation(digits)[codes].astype(str) for codes in (x, y))
    expected = np.log(27) - entr(probabilities).sum()
    assert EDGE().fit(X, Y).mi_ == pytest.approx(expected, abs=0.06)
