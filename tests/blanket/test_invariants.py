"""Invariants of the search, and its linear algebra against a direct solution."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2

from sklearn_mi._blanket.features import Term
from sklearn_mi._blanket.model import EncodedSample
from sklearn_mi._blanket.residuals import compute_evidence
from sklearn_mi._blanket.screen import Screen
from sklearn_mi._blanket.significance import evaluate_term
from sklearn_mi._data.sample import InputPolicy, prepare_sample
from sklearn_mi.feature_selection import MISelector

from .tables import add_noise, draw_chain

seeds = st.integers(0, 2**32 - 1)


@settings(max_examples=10)
@given(seeds, st.booleans(), st.sampled_from(["auto", 2, 6]))
def test_order_and_units_do_not_change_the_selection(seed, is_binary, count):
    rng = np.random.default_rng(seed)
    X = draw_chain(rng, 10, row_count=300)
    y = add_noise(rng, X[:, 0] + np.abs(X[:, 5]) + X[:, 9] / 2, 0.5)
    y = y > 1 if is_binary else y
    rows, columns = rng.permutation(300), rng.permutation(10)
    changed = (X * 10.0 ** rng.integers(-6, 7, size=10))[np.ix_(rows, columns)]
    expected = MISelector(count, block_size=1).fit(X, y)
    actual = MISelector(count, block_size=1).fit(changed, y[rows])
    assert columns[actual.order_].tolist() == expected.order_.tolist()
    np.testing.assert_allclose(actual.gains_, expected.gains_, atol=1e-4)


@settings(max_examples=40)
@given(seeds, st.integers(2, 40), st.integers(1, 6), st.integers(1, 5), st.data())
def test_a_count_is_met_on_degenerate_tables(seed, row_count, width, levels, data):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(row_count, width))
    y = X[:, 0] * data.draw(st.integers(0, 1)) + rng.integers(levels, size=row_count)
    count = data.draw(st.integers(1, width))
    selector = MISelector(count, duplicates="keep").fit(X, y)
    assert len(set(selector.order_)) == selector.support_.sum() == count
    assert np.all((selector.gains_ >= 0) & (selector.gains_ < np.inf))
    pvalues = selector.explanation_["pvalue"]
    assert np.all((pvalues >= 0) & (pvalues <= 1))


@settings(max_examples=10)
@given(seeds, st.permutations([0, 1, 2]))
def test_downdates_equal_weighted_least_squares(seed, removed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(200, 4)), rng.normal(size=200)
    X[:, 2] = X[:, 0] + X[:, 1]  # so that the features are linearly dependent
    weight = rng.uniform(0.5, 2, size=200)
    sample = prepare_sample(X, y, InputPolicy(), mode="columns", sample_weight=weight)
    data = EncodedSample(sample, np.ones(4))
    terms = [*(Term(j, width=4) for j in range(4)), Term(3, (0,), width=4)]
    model = data.fit_model(terms[:2]).add_terms(terms[2:])
    for column in removed[:2]:
        model = model.discard_column(column)
        design = np.vstack([np.ones(200), data.stack_features(model.terms)]).T
        design, target = design * data.rows.root[:, None], y * data.rows.root
        expected = target - design @ np.linalg.lstsq(design, target, rcond=1e-6)[0]
        actual = model.basis.compute_residuals(target[None])[0]
        np.testing.assert_allclose(actual, expected, atol=1e-3)


def encode_chain():
    rng = np.random.default_rng(0)
    X = draw_chain(rng, 8, row_count=300)
    y = add_noise(rng, X[:, 1] * X[:, 6] + X[:, 3], 0.5)
    sample = prepare_sample(X, y, InputPolicy(), mode="columns")
    return EncodedSample(sample, np.ones(8))


def assert_same_evidence(actual, expected):
    for name in "coarse_evidence", "fine_evidence", "product_evidence":
        np.testing.assert_allclose(
            getattr(actual, name), getattr(expected, name)[actual.columns], atol=0.02
        )


def test_a_screen_of_some_columns_matches_the_full_screen():
    model = encode_chain().fit_model([Term(6, width=4), Term(1, width=4)])
    expected = Screen(model, np.arange(8))
    assert_same_evidence(Screen(model, np.array([1, 3, 6])), expected)


def test_an_updated_screen_matches_a_new_screen():
    first = encode_chain().fit_model([Term(6, width=4)])
    second = first.add_terms([Term(3, width=4)])
    screen = Screen(first, np.arange(8))
    refitted = first.refit_terms(first.terms)
    for model in refitted, second, first:
        screen.set_model(model, is_extension=model is second)
        assert_same_evidence(screen, Screen(model, np.arange(8)))


def test_a_cached_result_is_not_reused_beside_nuisance_features():
    data, term = encode_chain(), Term(3)
    model = data.fit_model([Term(6, width=4)])
    assert evaluate_term(model, term).pvalue < 1e-6
    model = model.add_nuisance(data.columns.build_features(term))
    assert evaluate_term(model, term).pvalue == 1


def test_evidence_is_the_log_tail_past_underflow():
    statistics, degrees = np.array([0.5, 30, 1300]), np.array([1, 4, 9])
    expected = -chi2.logsf(statistics, degrees)
    np.testing.assert_allclose(compute_evidence(statistics, degrees), expected)
    # With 2 degrees of freedom, the tail is exp(-x / 2).
    np.testing.assert_allclose(compute_evidence(np.array([1e4]), 2), 5000)
