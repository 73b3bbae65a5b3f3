"""Invariants that hold for any table, including tiny and degenerate ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from sklearn_mi import (
    EDGE,
    KSG,
    GaussianCopula,
    conditional_mutual_info,
    independence_test,
    mutual_info,
    pairwise_mutual_info,
)
from sklearn_mi.feature_selection import (
    MIScorer,
    MISelector,
    mutual_info_classif,
    mutual_info_regression,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*duplicates=:UserWarning")

COLUMN_KINDS = {
    "continuous": lambda v: v,
    "rounded": lambda v: (3 * v).round(),
    "binary": lambda v: (v > 0) * 1.0,
    "rare": lambda v: np.where(v > 2, v, 0),
    "clipped": lambda v: v.clip(min=0),
    "constant": np.ones_like,
}


@st.composite
def draw_variables(draw, widths=(1, 1, 2, 4)):
    """Return read-only X and Y that share one latent factor."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    row_count = draw(st.sampled_from([2, 3, 7, 45, 300, 700]))
    factor, noise = rng.normal(size=row_count), draw(st.sampled_from([0.0, 0.3, 3.0]))
    variables = []
    for _ in "xy":
        width = draw(st.sampled_from(widths))
        kinds = draw(
            st.lists(
                st.sampled_from(list(COLUMN_KINDS)), min_size=width, max_size=width
            )
        )
        variables.append(
            np.column_stack(
                [
                    COLUMN_KINDS[kind](factor + noise * rng.normal(size=row_count))
                    for kind in kinds
                ]
            )
        )
        variables[-1].flags.writeable = False
    return variables


def bind_estimator(estimator):
    return lambda X, Y: mutual_info(X, Y, estimator=estimator)


JOINT_ENTRY_POINTS = {
    "EDGE": bind_estimator(EDGE()),
    "KSG": bind_estimator(KSG()),
    "copula": bind_estimator(GaussianCopula()),
}
ENTRY_POINTS = JOINT_ENTRY_POINTS | {
    "columns": lambda X, Y: mutual_info_regression(X, Y[:, 0]),
    "KSG columns": lambda X, Y: mutual_info_regression(X, Y[:, 0], n_neighbors=3),
    "pairwise": pairwise_mutual_info,
}
parametrize_entry_points = pytest.mark.parametrize(
    "estimate_mi", ENTRY_POINTS.values(), ids=ENTRY_POINTS
)


@pytest.mark.parametrize(
    "estimate_mi", JOINT_ENTRY_POINTS.values(), ids=JOINT_ENTRY_POINTS
)
@given(draw_variables())
def test_symmetry(estimate_mi, variables):
    assert estimate_mi(*variables) == pytest.approx(
        estimate_mi(*variables[::-1]), abs=1e-6
    )


@parametrize_entry_points
@given(draw_variables())
def test_increasing_maps(estimate_mi, variables):
    X, Y = variables
    np.testing.assert_allclose(
        estimate_mi(np.exp(X), Y**3 + Y), estimate_mi(X, Y), atol=1e-6
    )


@parametrize_entry_points
@given(draw_variables())
def test_row_order(estimate_mi, variables):
    X, Y = variables
    permutation = np.random.default_rng(0).permutation(len(X))
    np.testing.assert_allclose(
        estimate_mi(X[permutation], Y[permutation]), estimate_mi(X, Y), atol=1e-6
    )


@pytest.mark.parametrize(
    "estimate_mi", [*JOINT_ENTRY_POINTS.values(), mutual_info_classif]
)
@given(draw_variables(), st.permutations("abcd"))
def test_class_names_and_the_entropy_bound(estimate_mi, variables, names):
    X, Y = variables
    codes = np.digitize(np.tile(Y[:, 0], 2)[: len(X)], [-1, 0.2, 0.7])
    if len(set(codes)) == len(codes):
        codes[0] = codes[1]
    value = estimate_mi(X, np.array(names)[codes])
    np.testing.assert_allclose(
        value, estimate_mi(X, np.array(list("abcd"))[codes]), atol=1e-6
    )
    assert np.all(value <= entropy(np.bincount(codes)) + 1e-9)


@given(draw_variables(widths=(1, 3, 12)), st.booleans())
def test_degenerate_tables_give_finite_values_and_are_not_modified(
    variables, has_missing
):
    X, Y = variables
    if has_missing:
        X = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)
    original_X = X.copy()
    model = EDGE().fit(X, Y)
    values = [
        model.mi_,
        model.stderr_,
        EDGE(g="hellinger").fit(X, Y).mi_,
        EDGE(method="paper").fit(X, Y).mi_,
        conditional_mutual_info(X[:, 0], Y, X[:, ::-1][:, :2]),
        *independence_test(X, Y, n_permutations=3),
        *np.ravel(MIScorer(pvalues=True)(X, Y[:, :2])),
        *MISelector().fit(X, Y[:, 0]).scores_,
        *pairwise_mutual_info(X, missing="drop").ravel(),
    ]
    assert np.isfinite(values).all()
    assert min(values) >= 0
    np.testing.assert_array_equal(X, original_X)
