"""Conditional MI, the independence test, the pairwise matrix and units."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.signal import lfilter

from sklearn_mi import (
    KSG,
    conditional_mutual_info,
    independence_test,
    mutual_info,
    pairwise_mutual_info,
)

ROW_COUNT = 3000
a, b, c, d, e = np.random.default_rng(0).normal(size=(5, ROW_COUNT))
two_columns = np.column_stack([c, d])
group = np.array(list("pqr"))[np.digitize(c, [-0.5, 0.5])]
offset = 2.0 * (group == "q")

CONDITIONAL_CASES = {
    "common cause": (c + a, c + b, c, 0),
    "nonlinear cause": (c**2 + a, np.sin(2 * c) + b, c, 0),
    "heteroscedastic noise": (np.exp(c) * a, np.exp(c) * b, c, 0),
    "two causes": (c + d + a, c + d + b, two_columns, 0),
    "labels as cause": (offset + a, offset + b, group, 0),
    "direct effect": (c + a, c + a + b, c, np.log(2) / 2),
    "direct effect and two causes": (
        c + d + a,
        c - d + a + b,
        two_columns,
        np.log(2) / 2,
    ),
    "mixed condition": (
        a + offset,
        a + d + b,
        pd.DataFrame({"g": group, "d": d}),
        np.log(2) / 2,
    ),
    "collider": (a, b, a + b + c, np.log(4 / 3) / 2),
    "parity": (a > 0, (a > 0) ^ (b > 0), b, np.log(2)),
    "x is the condition": (c, c + b, c, 0),
}


@pytest.mark.parametrize("case", CONDITIONAL_CASES)
def test_conditional(case):
    *variables, truth = CONDITIONAL_CASES[case]
    assert conditional_mutual_info(*variables) == pytest.approx(truth, abs=0.05)


def test_units():
    nats = mutual_info(a, 0.6 * a - 0.8 * b)
    assert mutual_info(a, 0.6 * a - 0.8 * b, units="bits") == pytest.approx(
        nats / np.log(2)
    )
    assert mutual_info(a, -0.6 * a - 0.8 * b, units="correlation") == pytest.approx(
        0.6, abs=0.03
    )
    with pytest.raises(ValueError, match="units"):
        mutual_info(a, b, units="bans")


@pytest.mark.parametrize(
    "draw_sample",
    [
        lambda rng: rng.normal(size=(2, 100)),
        lambda rng: rng.poisson(2, (2, 100)),
        lambda rng: (rng.choice(list("abc"), 100), rng.normal(size=100)),
        lambda rng: np.tile(rng.normal(size=(2, 50)), 3),
    ],
    ids=["continuous", "tied", "mixed", "duplicates"],
)
def test_null_pvalues_are_uniform(draw_sample):
    pvalues = [
        independence_test(
            *draw_sample(np.random.default_rng(seed)),
            n_permutations=39,
            random_state=seed,
        ).pvalue
        for seed in range(100)
    ]
    assert np.mean(pvalues) == pytest.approx(0.52, abs=0.1)
    assert np.mean(np.less_equal(pvalues, 0.05)) <= 0.11


@pytest.mark.parametrize(
    ("x", "y", "options"),
    [
        (a, 0.1 * a + b, {}),
        (a, np.sin(12 * a) + b, {}),
        (two_columns, c * d + b, {}),
        (a[:200], a[:200] + b[:200], {"estimator": KSG()}),
    ],
    ids=["weak", "high frequency", "joint", "KSG"],
)
def test_power(x, y, options):
    _, pvalue = independence_test(x, y, n_permutations=49, random_state=0, **options)
    assert pvalue == 0.02


def test_time_series_need_blocks():
    def compute_rejection_rate(**options):
        pairs = lfilter(
            [1], [1, -0.9], np.random.default_rng(0).normal(size=(30, 2, 800))
        )
        tests = (
            independence_test(*pair, n_permutations=39, random_state=0, **options)
            for pair in pairs
        )
        return np.mean([test.pvalue <= 0.05 for test in tests])

    assert compute_rejection_rate(method="shuffle") > 0.3
    assert compute_rejection_rate() < 0.1
    assert compute_rejection_rate(block_size=80) < 0.2
    assert compute_rejection_rate(method="circular") < 0.2


def test_pvalue_does_not_depend_on_n_jobs():
    first, second = (
        independence_test(a, b, n_permutations=99, random_state=0, n_jobs=job_count)
        for job_count in (1, 2)
    )
    assert first == second


TABLE = np.column_stack([a, a + b, a - 2 * b, c])


@pytest.mark.parametrize("estimator", [None, KSG(n_neighbors=10)], ids=repr)
def test_pairwise_recovers_gaussian_correlations(estimator):
    matrix = pairwise_mutual_info(TABLE, estimator=estimator)
    is_off_diagonal = ~np.eye(4, dtype=bool)
    truth = -np.log1p(-(np.corrcoef(TABLE.T)[is_off_diagonal] ** 2)) / 2
    np.testing.assert_allclose(matrix[is_off_diagonal], truth, atol=0.03)
    np.testing.assert_array_equal(matrix, matrix.T)


def test_pairwise_does_not_depend_on_order_or_jobs():
    matrix = pairwise_mutual_info(TABLE)
    np.testing.assert_allclose(
        pairwise_mutual_info(TABLE[:, ::-1], n_jobs=2), matrix[::-1, ::-1]
    )


def test_pairwise_keeps_column_names():
    frame = pd.DataFrame({"group": group, "c": c, "a": a})
    matrix = pairwise_mutual_info(frame, units="bits")
    fractions = frame["group"].value_counts(normalize=True)
    entropy = -fractions @ np.log2(fractions)
    assert matrix.loc["group"].tolist() == pytest.approx(
        [entropy, entropy, 0], abs=0.02
    )
    submatrix = pairwise_mutual_info(frame, frame[["a"]])
    assert (submatrix.index.tolist(), submatrix.columns.tolist()) == (
        list(frame),
        ["a"],
    )
    assert pairwise_mutual_info(pl.from_pandas(frame)).columns == list(frame)


def test_too_many_pairs_raise():
    with pytest.raises(ValueError, match="limit of 400,000,000"):
        pairwise_mutual_info(sparse.csr_array((10, 200_000)))
