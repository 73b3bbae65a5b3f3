"""Random tables whose number of independent rows is known."""

import numpy as np
import pandas as pd
from scipy.special import ndtr


def draw_levels(latent, level_count):
    return (ndtr(latent) * level_count).astype(int)


def draw_codes(latent, rng, level_count):
    """Return integer codes with gaps, in an arbitrary order."""
    return rng.choice(100_000, level_count, replace=False)[
        draw_levels(latent, level_count)
    ]


# Each maps a standard normal column and a generator to a column of that kind.
COLUMN_KINDS = {
    "continuous": lambda v, rng: v,
    "two decimals": lambda v, rng: v.round(2),
    "one decimal": lambda v, rng: v.round(1),
    "age": lambda v, rng: (45 + 12 * v).round(),
    "income": lambda v, rng: np.exp(10 + 0.7 * v).round(-2),
    "count": lambda v, rng: np.floor(np.exp(1 + v)),
    "log count": lambda v, rng: np.log1p(np.floor(np.exp(1.5 + v))),
    "power of a score": lambda v, rng: 1.3 ** (6 * v).round(),
    "rating": lambda v, rng: draw_levels(v, 5),
    "flag": lambda v, rng: v > 0.8,
    "zero-inflated": lambda v, rng: np.where(v > 0.7, v, 0),
    "few labels": lambda v, rng: draw_codes(v, rng, 6).astype(str),
    "many labels": lambda v, rng: pd.Categorical(draw_codes(v, rng, 120)),
    "Zipf labels": lambda v, rng: pd.Categorical(np.floor(ndtr(v) ** -1.5)),
    "dense codes": lambda v, rng: rng.permutation(80)[draw_levels(v, 80)],
    "sparse codes": lambda v, rng: draw_codes(v, rng, 60),
    "date": lambda v, rng: np.datetime64("2020") + draw_levels(v, 400).astype("m8[D]"),
}


def encode_one_hot(X, rng):
    """One-hot encode the labels. Half the time the indicators are centered."""
    encoded = pd.get_dummies(X, dtype=float)
    indicators = encoded.columns.difference(X.columns, sort=False)
    encoded[indicators] -= rng.integers(2) * encoded[indicators].mean()
    return encoded


def draw_table(rng, row_count):
    """Return X and y with one latent factor. A tenth of the tables hold an ID."""
    factor, loading = rng.normal(size=row_count), rng.choice([0, 0.5, 0.9, 0.99])
    kinds = rng.choice(list(COLUMN_KINDS), 1 + rng.choice([1, 1, 2, 3, 5, 9]))
    latents = loading * factor + np.sqrt(1 - loading**2) * rng.normal(
        size=(len(kinds), row_count)
    )
    y, *columns = (COLUMN_KINDS[k](v, rng) for k, v in zip(kinds, latents, strict=True))
    X = pd.DataFrame(dict(enumerate(columns)))
    if rng.random() < 0.1:
        X[len(columns)] = rng.permutation(row_count)
    elif rng.random() < 0.2:
        X = encode_one_hot(X, rng)
    return X, pd.Series(y)


def draw_resampled_index(rng, row_count):
    rows = np.arange(row_count)
    return [
        np.tile(rows, rng.integers(2, 6)),
        rows.repeat(1 + rng.poisson(rng.choice([1, 4, 12]), row_count)),
        rng.integers(row_count, size=row_count),
        np.r_[rows, rng.integers(row_count // 10, size=row_count)],
    ][rng.integers(4)]


def draw_lookup_table(rng):
    """Return independent draws of a key, each with attributes that it determines."""
    key_count = rng.choice([5, 12, 40, 150])
    frequencies = rng.dirichlet(np.full(key_count, rng.choice([1, 100])))
    keys = rng.choice(key_count, key_count * rng.choice([8, 30, 300]), p=frequencies)
    X, y = (
        part.iloc[keys].reset_index(drop=True) for part in draw_table(rng, key_count)
    )
    encodings = [
        {"key": pd.Categorical(keys)},
        {"key": keys},
        dict(enumerate(rng.normal(size=(4, key_count))[:, keys], start=20)),
        {"key": rng.choice(10**6, key_count, replace=False)[keys]},
        {"key": np.datetime64("2020") + keys.astype("m8[D]")},
        {"group": (keys // 4).astype(str), "member": (keys % 4).astype(str)},
        {f"is {k}": (keys == k) - 1 / key_count for k in range(key_count)},
    ]
    X = pd.concat([X.iloc[:, :2], pd.DataFrame(encodings[rng.integers(7)])], axis=1)
    return X, y


def draw_cases(count, seed=0):
    """Yield (treatment, X, y, number of independent rows)."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        X, y = draw_table(rng, rng.choice([60, 200, 700, 3000]))
        yield "independent", X, y, len(y)
        yield "independent", X.iloc[:, :1], X.iloc[:, -1], len(y)
        index = draw_resampled_index(rng, len(y))
        yield "resampled", X.iloc[index], y.iloc[index], len(set(index))
        if rng.random() < 0.5:
            X, y = draw_lookup_table(rng)
            yield "lookup", X, y, len(y)
        if rng.random() < 0.05:  # many prices, each of which many rows share
            X, y = rng.lognormal(size=(2, 300))[:, rng.integers(300, size=36_000)]
            yield "lookup", X, y, len(y)
        if rng.random() < 0.05:  # a rounded income, joined to many orders
            X, y = rng.lognormal(10, 1, 600).round(-2), rng.integers(3, size=600)
            index = np.arange(600).repeat(1 + rng.poisson(20, 600))
            yield "resampled", X[index], y[index], 600
