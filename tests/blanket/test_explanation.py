"""The gains, p-values and redundancies that the default selector reports."""

import numpy as np
import pandas as pd
import pytest

from sklearn_mi.feature_selection import MISelector

from .tables import ROW_COUNT, add_noise


def test_gains_follow_the_chain_rule_of_gaussians(rng):
    X, coefficients = rng.normal(size=(10_000, 8)), np.array([2, 1, 0.5])
    selector = MISelector().fit(X, add_noise(rng, X[:, :3] @ coefficients, 1))
    variances = 1 + np.append(np.cumsum(coefficients[::-1] ** 2)[::-1], 0)
    assert selector.order_.tolist() == [0, 1, 2]
    np.testing.assert_allclose(
        selector.gains_, -np.diff(np.log(variances)) / 2, atol=0.03
    )


def test_gains_of_a_determined_label_sum_to_its_entropy_at_most(rng):
    X = rng.normal(size=(ROW_COUNT, 8))
    gains = MISelector().fit(X, 2 * (X[:, 0] > 0) + (X[:, 1] > 0)).gains_
    np.testing.assert_allclose(gains, np.log(2), atol=0.05)
    assert gains.sum() <= np.log(4)


def test_a_pair_shares_its_gain(rng):
    X = rng.random((ROW_COUNT, 8)) < 0.5
    gains = MISelector().fit(X, X[:, 2] ^ X[:, 5]).gains_
    np.testing.assert_allclose(gains, np.log(2) / 2, atol=0.02)


def test_table_names_the_columns_that_make_another_redundant(rng):
    frame = pd.DataFrame(rng.normal(size=(ROW_COUNT, 4)), columns=[*"abc", "noise"])
    y = add_noise(rng, frame.a + frame.b + frame.c, 0.5)
    frame["proxy"] = add_noise(rng, frame.c, 0.5)
    frame["total"] = add_noise(rng, frame.a + frame.b, 0.5)
    frame["copy"] = 1000 * frame.a
    table = pd.DataFrame(MISelector().fit(frame, y).explanation_).set_index("feature")
    assert table.index[table.selected].tolist() == ["a", "b", "c"]
    assert table.redundant_with.map(sorted).to_dict() == {
        **{name: [] for name in [*"abc", "noise"]},
        "proxy": ["c"],
        "total": ["a", "b"],
        "copy": ["a"],
    }
    assert (table.pvalue[table.selected] < 1e-50).all()
    assert (table.pvalue[~table.selected] > 0.01).all()
    assert table.gain[~table.selected].max() < 0.005 < table.score["total"]


def test_a_column_past_the_count_keeps_its_gain(rng):
    X = rng.normal(size=(5000, 4))
    table = MISelector(1).fit(X, add_noise(rng, 2 * X[:, 0] + X[:, 1], 1)).explanation_
    assert table["selected"].tolist() == [True, False, False, False]
    assert table["gain"][1] == pytest.approx(np.log(2) / 2, abs=0.04)
    assert table["redundant_with"][1] == []
