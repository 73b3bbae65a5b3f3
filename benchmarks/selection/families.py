"""Synthetic tables whose target has a known, unique Markov blanket.

A family takes a generator and returns (blanket columns, other columns, target). No
blanket column is a function of other columns, which makes the blanket unique.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

ROW_COUNT = 2000
COLUMN_COUNT = 50


def draw_normal(rng, *leading_shape):
    return rng.normal(size=(*leading_shape, ROW_COUNT))


def draw_proxy(rng, column, correlation=0.8):
    """Return a noisy copy, whose ``correlation`` is exact for a unit variance."""
    return correlation * column + np.sqrt(1 - correlation**2) * draw_normal(rng)


def draw_proxies(rng, columns, count, correlation=0.8):
    return [draw_proxy(rng, x, correlation) for x in columns for _ in range(count)]


def draw_classes(rng, logits):
    """Sample class indices from softmax ``logits`` of shape (classes, rows)."""
    return np.argmax(logits + rng.gumbel(size=np.shape(logits)), axis=0)


def convert_to_labels(codes):
    return np.char.add("level", codes.astype(str))


def make_linear(rng):
    x = draw_normal(rng, 8)
    return x, [], np.linspace(1, 0.3, 8) @ x + draw_normal(rng)


def make_equicorrelated(rng):
    """Three causes among 50 columns with pairwise correlations of 0.64."""
    x = draw_proxies(rng, [draw_normal(rng)], COLUMN_COUNT)
    return x[:3], x[3:], x[0] + x[1] + x[2] + draw_normal(rng)


def make_autoregressive(rng):
    """Five causes in a chain of columns whose neighbors have a correlation of 0.8."""
    x = [draw_normal(rng)]
    while len(x) < COLUMN_COUNT:
        x.append(draw_proxy(rng, x[-1]))
    indices = [5, 8, 20, 30, 45]
    causes = np.take(x, indices, axis=0)
    y = [1, -1, 0.8, 0.6, -0.5] @ causes + draw_normal(rng)
    return causes, np.delete(x, indices, axis=0), y


def make_redundant(rng):
    """Noisy copies, and noisy sums that predict better than any single cause."""
    x = draw_normal(rng, 4)
    sums = draw_proxies(rng, [x.sum(axis=0) / 2], 3, 0.85)
    y = x.sum(axis=0) + draw_normal(rng)
    return x, [*draw_proxies(rng, x, 5, 0.9), *sums], y


def make_nonlinear(rng):
    x = draw_normal(rng, 5)
    y = np.sin(2 * x[0]) + x[1] ** 2 / 2 + abs(x[2]) + np.tanh(2 * x[3]) + (x[4] > 0.5)
    return x, draw_proxies(rng, x, 3), y + 0.7 * draw_normal(rng)


def make_friedman(rng):
    """Friedman's first regression problem, with noisy copies of the causes."""
    x = rng.uniform(size=(5, ROW_COUNT))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return x, draw_proxies(rng, x * np.sqrt(12), 2), y + draw_normal(rng)


def make_interacting(rng):
    """A main effect, a product and an XOR. Four columns have no effect on the mean."""
    x = draw_normal(rng, 5)
    y = x[0] + x[1] * x[2] + np.sign(x[3] * x[4])
    return x, draw_proxies(rng, x, 1), y + 0.5 * draw_normal(rng)


def make_effect_modifiers(rng):
    """A binary target, and two columns that only change the slopes of two others."""
    x = draw_normal(rng, 4)
    logit = x[0] * (1.5 + 1.5 * np.sign(x[1])) + x[2] * (1.5 + x[3])
    return x, draw_proxies(rng, x, 2), rng.random(ROW_COUNT) < expit(logit)


def make_gaussian_network(rng):
    """Three parents, two children and two spouses, and their other relatives."""
    grandparents = draw_normal(rng, 3)
    parents = draw_proxies(rng, grandparents, 1, 0.7)
    y = 0.6 * np.sum(parents, axis=0) + draw_normal(rng)
    spouse_parents = draw_normal(rng, 2)
    spouses = draw_proxies(rng, spouse_parents, 1, 0.7)
    children = [0.7 * y + spouse + draw_normal(rng) for spouse in spouses]
    siblings_and_grandchildren = draw_proxies(rng, [*parents, *children], 2, 0.7)
    others = [*grandparents, *spouse_parents, *siblings_and_grandchildren]
    return [*parents, *children, *spouses], others, y


def make_categorical_network(rng):
    """Two parents, two children and two spouses. Every column has three labels."""

    def draw_child(*parents):
        votes = sum((np.eye(3)[x].T for x in parents), np.zeros((3, ROW_COUNT)))
        return draw_classes(rng, 2 * votes)

    grandparents = [draw_child() for _ in range(2)]
    parents = [draw_child(x) for x in grandparents]
    y = draw_child(*parents)
    spouses = [draw_child() for _ in range(2)]
    children = [draw_child(y, x) for x in spouses]
    blanket = [*parents, *children, *spouses]
    others = [*grandparents, *map(draw_child, blanket * 2)]
    others += [draw_child() for _ in range(COLUMN_COUNT - len(blanket) - len(others))]
    return (
        [convert_to_labels(x) for x in blanket],
        [convert_to_labels(x) for x in others],
        convert_to_labels(y),
    )


def make_mixed(rng):
    """Labels, counts, a boolean, a skewed column and informative missing values."""
    codes = rng.integers(12, size=ROW_COUNT)
    counts = rng.poisson(3, ROW_COUNT)
    flag = rng.random(ROW_COUNT) < 0.3
    log_amount, reading = draw_normal(rng, 2)
    is_missing = rng.random(ROW_COUNT) < 0.2
    y = (
        rng.permutation(np.linspace(-1.5, 1.5, 12))[codes]
        + 0.4 * counts
        + flag
        + 0.7 * log_amount
        + np.where(is_missing, 1, 0.6 * reading)
        + draw_normal(rng)
    )
    blanket = [
        convert_to_labels(codes),
        counts,
        flag,
        np.exp(log_amount),
        np.where(is_missing, np.nan, reading),
    ]
    others = [
        convert_to_labels(codes // 3),
        rng.binomial(counts, 0.6),
        flag ^ (rng.random(ROW_COUNT) < 0.15),
        np.exp(draw_proxy(rng, log_amount)),
        *(convert_to_labels(rng.integers(n, size=ROW_COUNT)) for n in (2, 5, 20, 100)),
    ]
    return blanket, others, y


def make_multiclass(rng):
    """Six classes. Each cause raises the logit of one class."""
    x = draw_normal(rng, 6)
    return x, draw_proxies(rng, x, 3), convert_to_labels(draw_classes(rng, 1.5 * x))


FAMILIES = {
    "linear": make_linear,
    "equicorrelated": make_equicorrelated,
    "autoregressive": make_autoregressive,
    "redundant": make_redundant,
    "nonlinear": make_nonlinear,
    "friedman": make_friedman,
    "interacting": make_interacting,
    "effect_modifiers": make_effect_modifiers,
    "gaussian_network": make_gaussian_network,
    "categorical_network": make_categorical_network,
    "mixed": make_mixed,
    "multiclass": make_multiclass,
}


def draw_table(family_name, seed):
    """Return (frame, target, blanket names), padded with noise, in shuffled order."""
    rng = np.random.default_rng(seed)
    blanket, others, y = FAMILIES[family_name](rng)
    noise = draw_normal(rng, COLUMN_COUNT - len(blanket) - len(others))
    groups = {"blanket": blanket, "other": others, "noise": noise}
    X = pd.DataFrame(
        {
            f"{prefix}_{index}": column
            for prefix, columns in groups.items()
            for index, column in enumerate(columns)
        }
    )
    return X.iloc[:, rng.permutation(COLUMN_COUNT)], y, set(X.columns[: len(blanket)])
