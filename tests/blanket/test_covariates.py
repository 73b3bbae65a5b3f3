"""``covariates=`` on ``MIScorer`` and on the default selector."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.feature_selection import SelectFdr
from statsmodels.api import OLS, add_constant

from sklearn_mi import KSG
from sklearn_mi._blanket import covariates as covariates_module
from sklearn_mi.feature_selection import MIScorer, MISelector

from .tables import add_noise

ROW_COUNT = 800


def draw_curve(rng):
    z = rng.normal(size=(ROW_COUNT, 1))
    return z, np.sin(2 * z[:, 0]) + z[:, 0] ** 2 / 2


def draw_surface(rng):
    z = rng.normal(size=(ROW_COUNT, 3))
    return z, 2 * np.tanh(z[:, 0] * z[:, 1]) + np.sin(z.sum(axis=1))


def draw_batches(rng):
    z = rng.integers(80, size=(ROW_COUNT, 1))
    return z, 1.5 * rng.normal(size=80)[z[:, 0]]


@pytest.mark.parametrize("draw_confounder", [draw_curve, draw_surface, draw_batches])
@pytest.mark.parametrize("is_binary", [False, True])
def test_only_the_direct_cause_is_discovered(draw_confounder, is_binary, rng):
    z, effect = draw_confounder(rng)
    errors, count = rng.normal(size=(ROW_COUNT, 20)), z.shape[1]
    X, y = np.c_[z, errors + effect[:, None]], effect + errors[:, 0]
    y = rng.random(ROW_COUNT) < expit(y) if is_binary else add_noise(rng, y, 1)
    options = {
        "covariates": list(range(count)),
        "discrete_features": [0] if draw_confounder is draw_batches else "auto",
    }
    discoveries = SelectFdr(MIScorer(pvalues=True, **options), alpha=0.01).fit(X, y)
    assert discoveries.get_support(indices=True).tolist() == [count]
    assert MISelector(**options).fit(X, y).order_.tolist() == list(range(count + 1))


@pytest.mark.parametrize("criterion", ["cmim", "ranking"])
def test_other_criteria_select_no_proxy_of_a_covariate(criterion, rng):
    z, effect = draw_curve(rng)
    X = np.c_[z, add_noise(rng, np.tile(effect, (10, 1)).T, 1)]
    selector = MISelector(criterion=criterion, covariates=0)
    assert selector.fit(X, add_noise(rng, effect, 1)).order_.tolist() == [0]


def test_null_pvalues_are_uniform_or_larger(rng):
    z, effect = draw_curve(rng)
    X = np.c_[z, add_noise(rng, np.tile(effect, (2000, 1)).T, 1)]
    _, pvalues = MIScorer(pvalues=True, covariates=0)(X, add_noise(rng, effect, 1))
    assert 0.005 < np.mean(pvalues < 0.05) < 0.06
    assert np.mean(pvalues < 0.005) < 0.008


def test_a_linear_effect_has_the_true_mi_and_about_the_t_test_pvalue(rng):
    X = rng.normal(size=(5000, 3))
    X[:, 1:] += X[:, :1]
    y = add_noise(rng, X @ [1, 1, 0], 1)
    scores = MIScorer(covariates=0)(X, y)
    np.testing.assert_allclose(scores, [0, np.log(2) / 2, 0], atol=0.03)
    y = add_noise(rng, X @ [1, 0.1, 0], 1)
    _, pvalues = MIScorer(pvalues=True, covariates=0)(X, y)
    expected = OLS(y, add_constant(X[:, :2])).fit().pvalues[2]
    assert np.log(pvalues[1]) == pytest.approx(np.log(expected), rel=0.25)


def test_blocks_containers_and_names_agree(rng, monkeypatch):
    X = rng.poisson(0.5, size=(ROW_COUNT, 12)).astype(float)
    y = add_noise(rng, X[:, 0] + X[:, 5] + X[:, 11], 1)
    expected = MIScorer(covariates=5)(X, y)
    assert np.flatnonzero(expected > 0.05).tolist() == [0, 11]
    monkeypatch.setattr(covariates_module, "_BLOCK_CELLS", 4 * ROW_COUNT)
    frame = pd.DataFrame(X).add_prefix("c")
    for table, covariates in [(sparse.csr_array(X), [5]), (frame, "c5")]:
        scores = MIScorer(covariates=covariates)(table, y)
        np.testing.assert_allclose(scores, expected, atol=1e-6)


def test_missing_values_are_dropped_for_each_column(rng):
    X = rng.normal(size=(ROW_COUNT, 3))
    y = add_noise(rng, X.sum(axis=1), 1)
    X[::2, 2] = np.nan
    scores = MIScorer(covariates=0, missing="drop")(X, y)
    assert scores[1] == pytest.approx(MIScorer(covariates=0)(X[:, :2], y)[1])
    assert scores[2] == pytest.approx(MIScorer(covariates=0)(X[1::2], y[1::2])[2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": "site"}, "covariates names unknown columns"),
        ({"covariates": 7}, "covariates does not fit"),
        ({"covariates": 0, "estimator": KSG()}, "not both"),
    ],
)
def test_invalid_covariates_raise(options, message, rng):
    with pytest.raises(ValueError, match=message):
        MIScorer(**options)(rng.normal(size=(50, 3)), rng.normal(size=50))


def test_a_huge_sparse_matrix_is_refused(rng):
    X = sparse.eye_array(50_000, format="csr")
    with pytest.raises(
        ValueError, match="50,000 x 50,000 sparse matrix, over the limit"
    ):
        MIScorer(covariates=0)(X, rng.normal(size=50_000))
