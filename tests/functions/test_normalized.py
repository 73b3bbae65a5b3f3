"""units="normalized": a copy scores 1 and independent data about 0."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score

from sklearn_mi import (
    KSG,
    conditional_mutual_info,
    lagged_mutual_info,
    mutual_info,
    pairwise_mutual_info,
)

ROW_COUNT = 1500
OPTIONS = {"units": "normalized"}
KINDS = "binary", "imbalanced", "many levels", "zipf", "rounded", "point mass", "normal"


def draw_column(kind, seed):
    rng = np.random.default_rng(seed)
    normal, uniform = rng.normal(size=ROW_COUNT), rng.random(ROW_COUNT)
    return {
        "binary": 1 * (uniform < 0.5),
        "imbalanced": 1 * (uniform < 0.03),
        "many levels": rng.integers(300, size=ROW_COUNT),
        "zipf": rng.zipf(1.5, ROW_COUNT),
        "rounded": normal.round(1),
        "point mass": normal * (uniform < 0.1),
        "normal": normal,
    }[kind]


def score_pair(x, y):
    """Return the score of each unconditional function."""
    options = OPTIONS | {"duplicates": "keep"}
    return [
        mutual_info(x, y, **options),
        pairwise_mutual_info(x, y, **options)[0, 0],
        lagged_mutual_info(x, y, 0, **options)[0],
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_copies_score_1_and_independent_columns_0(kind):
    x, other = draw_column(kind, 0), draw_column(kind, 1)
    assert score_pair(x, x) == score_pair(x, -np.cbrt(x)) == [1, 1, 1]
    assert max(score_pair(x, other)) < 0.03
    z = draw_column("normal", 2)
    assert conditional_mutual_info(x, x, z, **OPTIONS) == 1
    assert conditional_mutual_info(x, other, z, **OPTIONS) < 0.05


@pytest.mark.parametrize("kind", KINDS[:5])
def test_arbitrary_recodings_score_1(kind):
    levels, codes = np.unique(x := draw_column(kind, 0), return_inverse=True)
    recoded = np.random.default_rng(1).permutation(len(levels))[codes]
    assert score_pair(x, recoded) == [1, 1, 1]
    assert score_pair(np.char.add("v", recoded.astype(str)), x) == [1, 1, 1]


@pytest.mark.parametrize("edges", [[0], [1.5], [-1, 0, 1]])
def test_a_column_that_determines_a_label_scores_about_1(edges):
    x = draw_column("normal", 0)
    label = np.digitize(x, edges)
    assert min(*score_pair(x, label), *score_pair(label, x)) > 0.95


def test_a_shared_point_mass_is_not_a_copy():
    x = draw_column("point mass", 0)
    assert 0.2 < max(score_pair(x, (x != 0) * draw_column("normal", 1))) < 0.7


def test_labels_match_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.integers(6, size=20_000)
    y = np.where(rng.random(len(x)) < 0.7, x % 3, rng.integers(3, size=len(x)))
    expected = normalized_mutual_info_score(x, y, average_method="min")
    assert_allclose(score_pair(x, y), expected, atol=0.002)


def test_conditional_scores_divide_by_the_conditional_entropy():
    a, b, z = np.random.default_rng(0).integers(2, size=(3, 4000))
    x, y = 4 * a + 2 * b + z, 4 * a + 2 * np.roll(b, 1) + z
    score = conditional_mutual_info(x, y, z, **OPTIONS)
    assert score == pytest.approx(0.5, abs=0.02)
    assert conditional_mutual_info(z, z, z, **OPTIONS) == 0


def test_matrix_agrees_with_single_pairs():
    x = draw_column("normal", 0)
    noisy = x + draw_column("normal", 1)
    X = np.c_[x, noisy, noisy.round(), x > 1, np.ones(ROW_COUNT)]
    expected = [[mutual_info(a, b, **OPTIONS) for b in X.T] for a in X.T]
    assert_allclose(pairwise_mutual_info(X, **OPTIONS), expected, atol=0.005)
    assert_allclose(np.diag(expected), [1, 1, 1, 1, 0])
    from_sparse = pairwise_mutual_info(sparse.csr_array(X), X[:, :2], **OPTIONS)
    assert_allclose(from_sparse, np.array(expected)[:, :2], atol=0.005)


def test_tables_missing_values_weights_and_other_estimators():
    x, labels = draw_column("normal", 0), draw_column("many levels", 1) % 5
    X = np.c_[x, draw_column("normal", 2)]
    assert mutual_info(X, X[:, ::-1], estimator=KSG(), **OPTIONS) == 1
    assert mutual_info(np.eye(5)[labels], labels, **OPTIONS) == 1
    frame = pd.DataFrame({"all": labels, "part": np.where(x > 0, labels, np.nan)})
    assert_allclose(
        pairwise_mutual_info(frame, missing="drop", **OPTIONS), 1, atol=0.01
    )
    weight = np.where(x > 1.5, 10.5, 1)
    assert mutual_info(x, x > 1.5, sample_weight=weight, **OPTIONS) > 0.95


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 3)), min_size=2))
def test_scores_are_bounded_and_symmetric(rows):
    x, y = np.transpose(rows)
    scores = score_pair(x, y)
    assert 0 <= min(scores) <= max(scores) <= 1
    assert score_pair(y, x) == pytest.approx(scores)
