"""Tables with a known Markov blanket. Each returns (X, y, indices of the blanket)."""

import numpy as np
import pandas as pd

ROW_COUNT = 2000


def draw_chain(rng, column_count=30, correlation=0.8, row_count=ROW_COUNT):
    """Return normal columns, each correlated with the previous one."""
    X = rng.normal(size=(row_count, column_count))
    for j in range(1, column_count):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return X


def add_noise(rng, values, scale):
    return values + scale * rng.normal(size=np.shape(values))


def make_equicorrelated(rng):
    X = add_noise(rng, 2 * rng.normal(size=(3000, 1)).repeat(50, axis=1), 1)
    return X, add_noise(rng, X[:, :3].sum(axis=1), 2), [0, 1, 2]


def make_hidden_parts(rng):
    """A noisy total predicts best, and leaves none of its parts significant."""
    X = rng.normal(size=(ROW_COUNT, 20))
    total = X[:, :6].sum(axis=1)
    return np.c_[X, add_noise(rng, total, 0.3)], add_noise(rng, total, 1), range(6)


def make_derived(rng):
    X = rng.normal(size=(ROW_COUNT, 10))
    a, b, c, d = X.T[:4]
    derived = add_noise(rng, np.c_[a + b, a * b, c**2, np.abs(d), a + c - d], 0.3)
    y = a * b + a + np.sin(2 * c) + np.abs(d) + d / 2
    return np.c_[X, derived], add_noise(rng, y, 0.5), range(4)


def make_steps(rng):
    """A threshold and a floor help a smooth model, but add no information."""
    X = rng.normal(size=(ROW_COUNT, 10))
    steps = np.c_[X[:, 0] > 0.3, np.floor(X[:, 1])]
    y = X[:, 0] + X[:, 1] / 2 + steps @ [2, 1]
    return np.c_[X, steps], add_noise(rng, y, 0.5), [0, 1]


def make_rounded_copies(rng):
    X = rng.normal(size=(ROW_COUNT, 10))
    y = add_noise(rng, X[:, :3].sum(axis=1), 0.1)
    return np.c_[X[:, :3].round(1), X], y, [3, 4, 5]


def make_interactions(rng):
    """An XOR pair, a main effect, and a column that only changes its slope."""
    X = draw_chain(rng)
    y = np.sign(X[:, 0] * X[:, 15]) + X[:, 8] * (0.6 + X[:, 29])
    return X, add_noise(rng, y, 0.3), [0, 8, 15, 29]


def make_collinear_difference(rng):
    X = rng.normal(size=(ROW_COUNT, 20))
    y = add_noise(rng, X[:, 1] + X[:, 2], 0.5)
    X[:, 1] = X[:, 0] + 0.01 * X[:, 1]
    return X, y, [0, 1, 2]


def make_network(rng):
    """A parent, a child and a spouse, and a noisy copy of each."""
    X = rng.normal(size=(ROW_COUNT, 20))
    y = add_noise(rng, X[:, 0], 1)
    X[:, 1] = y + X[:, 2] + X[:, 1] / 2
    X[:, 3:6] += X[:, :3]
    return X, y, [0, 1, 2]


def make_heteroscedastic(rng):
    X = draw_chain(rng)
    return X, add_noise(rng, X[:, 3], np.exp(X[:, 20] / 2)), [3, 20]


def make_noise_free(rng):
    X = draw_chain(rng)
    return X, X[:, 0] * X[:, 10] + np.exp(X[:, 20]), [0, 10, 20]


def make_oscillating(rng):
    X = rng.random((ROW_COUNT, 20))
    X[:, 2] = add_noise(rng, X[:, 0], 0.02)
    return X, add_noise(rng, np.sin(40 * X[:, 0]) + X[:, 1], 0.5), [0, 1]


def make_counts(rng):
    """The target has few enough values for ``task="auto"`` to call them classes."""
    X = rng.poisson(np.exp(0.8 * draw_chain(rng, 15)))
    return X, rng.poisson(1 + X[:, [0, 5, 10]] @ [1, 2, 1]), [0, 5, 10]


def make_classes(rng):
    X = draw_chain(rng)
    logits = 2 * X[:, [0, 10, 20, 29]] + rng.gumbel(size=(ROW_COUNT, 4))
    return X, logits.argmax(axis=1), [0, 10, 20, 29]


def make_many_labels(rng):
    X = rng.normal(size=(1000, 30))
    return X, (add_noise(rng, X[:, :20], 0.3) > 0).astype(int), range(20)


def make_raw_frame(rng):
    """Labels with many levels, functions of them, an identifier and missing values."""
    area, kind = rng.integers(100, size=ROW_COUNT), rng.integers(3, size=ROW_COUNT)
    reading, is_missing = rng.normal(size=ROW_COUNT), rng.random(ROW_COUNT) < 0.2
    y = rng.normal(size=100)[area] + np.where(is_missing, 1, reading * (kind - 0.5))
    columns = {
        "area": area.astype(str),
        "kind": kind.astype(str),
        "reading": np.where(is_missing, np.nan, reading),
        "region": (area // 10).astype(str),
        "latitude": rng.normal(size=100)[area],
        "identifier": np.char.add("row ", np.arange(ROW_COUNT).astype(str)),
    }
    return pd.DataFrame(columns), add_noise(rng, y, 1), [0, 1, 2]


TABLES = [value for name, value in globals().items() if name.startswith("make_")]
