"""One small pair: which candidates run, and closed forms against the general code."""

import numpy as np
import pytest

from sklearn_mi import EDGE, AutoMI, GaussianCopula, mutual_info
from sklearn_mi._copula import components
from sklearn_mi._edge import kernel

rng = np.random.default_rng(0)
x, noise, new_x, new_noise = rng.normal(size=(4, 300))
uniform = rng.uniform(-1, 1, 300)
labels, offsets = rng.integers(5, size=(2, 300))
PAIRS = {
    "independent": (x, noise),
    "Gaussian": (x, x + noise),
    "ties": (x.round(1), (x + noise).round(1)),
    "near copy": (x, x + 1e-4 * noise),
    "point masses": (x.clip(min=0), (x + noise / 3).clip(min=0)),
    "oscillation": (uniform, np.sin(25 * uniform) + noise / 5),
    "numbers and classes": (x + labels, labels),
    "names and numbers": (labels.astype(str), noise),
}
TABLES = {
    "independent": (labels, offsets),
    "dependent": (labels, labels + offsets // 2),
    "copy": (labels.astype(str), labels),
    "rare labels": (
        np.char.add("id", (8 * x).astype(int).astype(str)),
        labels + (x > 0),
    ),
}


def summarize_fit(model, a, b):
    model.fit(a[:, None], b)
    held_out = model.score(a[::-1, None], np.roll(b, 3))
    return model.raw_mi_, model.stderr_, model.saturated_, held_out


@pytest.mark.parametrize("pair", PAIRS.values(), ids=PAIRS)
def test_copula_of_a_pair_matches_the_general_model(monkeypatch, pair):
    result = summarize_fit(GaussianCopula(), *pair)
    monkeypatch.setattr(components, "is_numeric_column", lambda _: False)
    monkeypatch.setattr(components, "is_class_pair", lambda *_: False)
    assert result == pytest.approx(summarize_fit(GaussianCopula(), *pair), abs=1e-9)


@pytest.mark.parametrize("pair", TABLES.values(), ids=TABLES)
def test_table_of_counts_matches_the_histogram(monkeypatch, pair):
    result = summarize_fit(EDGE(), *pair)
    monkeypatch.setattr(kernel, "is_plain_table", lambda *_: False)
    assert result == pytest.approx(summarize_fit(EDGE(), *pair), abs=1e-9)


@pytest.mark.parametrize("pair", [*PAIRS.values(), *TABLES.values()])
def test_function_equals_the_fitted_estimator(pair):
    a, b = pair
    assert mutual_info(a, b) == AutoMI().fit(a[:, None], b).mi_


def test_gaussian_pair_needs_no_edge_and_scores_new_rows():
    model = AutoMI().fit(x[:, None], x + noise)
    assert list(model.estimates_) == ["GaussianCopula", "KSG"]
    held_out = model.score(new_x[:, None], new_x + new_noise)
    assert [model.mi_, held_out] == pytest.approx([np.log(2) / 2] * 2, abs=0.1)


def test_fast_oscillation_goes_on_to_edge():
    model = AutoMI().fit(uniform[:, None], PAIRS["oscillation"][1])
    assert isinstance(model.best_estimator_, EDGE)
    assert model.mi_ > 2 * model.estimates_["KSG"]["mi"]


def test_sharp_dependence_gets_few_neighbors():
    model = AutoMI().fit(x[:, None], x * np.sign(uniform) + noise / 30)
    assert model.best_estimator_.n_neighbors == 3
