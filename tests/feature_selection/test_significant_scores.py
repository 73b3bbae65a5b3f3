"""A significant column has a positive score."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr

from sklearn_mi import EDGE, pairwise_mutual_info
from sklearn_mi.feature_selection import FeaturewiseMI, MIScorer, mutual_info_regression

from ..serial.series import make_autoregressive

# Each maps a table of weak trends and its target to another kind of data.
TRANSFORMS = {
    "numbers": lambda X, y: (X, y),
    "rare_label": lambda X, y: (X, y > np.quantile(y, 0.9)),
    "classes": lambda X, y: (X, np.digitize(y, [-1, -0.3, 0.3, 1]).astype(str)),
    "contingency_table": lambda X, y: (np.digitize(X, [-1, 0, 1]), y > 0),
    "sparse": lambda X, y: (np.where(X > 1.5, X, 0), y),
    "not_monotone": lambda X, y: (X, np.abs(y)),
}


def make_weak_trends(rng, row_count, column_count=300):
    """Return X and y, whose correlations are 1 to 5 standard errors."""
    y = rng.normal(size=row_count)
    slopes = np.linspace(1, 5, column_count) / np.sqrt(row_count)
    return slopes * y[:, None] + rng.normal(size=(row_count, column_count)), y


@pytest.mark.parametrize("row_count", [40, 500])
@pytest.mark.parametrize("kind", TRANSFORMS)
def test_significant_columns_have_positive_scores(kind, row_count, rng):
    X, y = TRANSFORMS[kind](*make_weak_trends(rng, row_count))
    scores, pvalues = MIScorer(pvalues=True)(X, y)
    is_significant, plain_scores = pvalues < 0.05, MIScorer()(X, y)
    assert is_significant.any()
    assert np.all(scores[is_significant] > 0)
    np.testing.assert_array_equal(
        scores[~is_significant], plain_scores[~is_significant]
    )
    assert np.all((plain_scores <= scores) & (scores < plain_scores + 6 / row_count))


def test_significant_series_have_positive_scores(rng):
    series = make_autoregressive(rng, (2000, 41), 0.95)
    X, y = series[:, 1:] + np.linspace(0, 0.3, 40) * series[:, :1], series[:, 0]
    scores, pvalues = MIScorer(pvalues=True)(X, y)
    assert np.count_nonzero(pvalues < 0.05) > 10
    assert np.all(scores[pvalues < 0.05] > 0)


def test_scores_follow_the_evidence(rng):
    scores, pvalues = MIScorer(pvalues=True)(*make_weak_trends(rng, 100))
    assert spearmanr(scores[pvalues < 0.05], pvalues[pvalues < 0.05])[0] < -0.75


def test_significant_trends_have_positive_scores_without_pvalues(rng):
    X, y = make_weak_trends(rng, 200)
    pvalues = spearmanr(X, y).pvalue[-1, :-1]
    assert np.all(mutual_info_regression(X, y)[pvalues < 0.01] > 0)


@pytest.mark.parametrize("kind", TRANSFORMS)
def test_scores_of_noise_stay_near_zero(kind, rng):
    X, y = TRANSFORMS[kind](rng.normal(size=(200, 1000)), rng.normal(size=200))
    scores, _ = MIScorer(pvalues=True)(X, y)
    assert np.mean(scores > 0) < 0.1
    assert scores.mean() < 0.003


@pytest.mark.parametrize("kind", TRANSFORMS)
def test_entry_points_have_the_same_floor(kind, rng):
    X, y = TRANSFORMS[kind](*make_weak_trends(rng, 1000, 30))
    scores = MIScorer()(X, y)
    for other in (
        MIScorer()(sparse.csr_array(X), y),
        FeaturewiseMI().fit(X, y).feature_importances_,
        pairwise_mutual_info(X, y[:, None])[:, 0],
        [EDGE().fit(column[:, None], y).mi_ for column in X.T],
    ):
        np.testing.assert_allclose(other, scores, atol=1e-9)


def test_floor_does_not_inflate_a_trend_between_rare_values(rng):
    # Half the squared correlation is 0.08 here.
    x = np.where(rng.random(20_000) < 0.11, rng.random(20_000), 0)
    y = (x > 0) & (rng.random(20_000) < 0.2)
    scores, _ = MIScorer(pvalues=True)(x[:, None], y)
    assert scores[0] == pytest.approx(0.051, abs=0.005)
