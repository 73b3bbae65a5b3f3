"""Column kinds as functions of a standard normal latent, and their exact MI."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import entr, ndtr, ndtri

CATEGORY_NAMES = np.array(["oak", "elm", "fir", "ash", "yew", "box"])


def bin_latent(latent, bin_count):
    return (ndtr(latent) * bin_count).astype(int).clip(max=bin_count - 1)


# Each encoder maps a latent of shape (n,) to an array of shape (n,) or (n, k).
ENCODERS = {
    "continuous": np.exp,
    "binary": lambda latent: bin_latent(latent, 2),
    "ordinal": lambda latent: bin_latent(latent, 5) + 1,
    "counts": lambda latent: stats.poisson.cdf(range(30), 2).searchsorted(ndtr(latent)),
    "strings": lambda latent: CATEGORY_NAMES[bin_latent(latent, 6)],
    "one-hot": lambda latent: np.eye(4)[bin_latent(latent, 4)],
    "rounded": lambda latent: latent.round(1),
    "zero-inflated": lambda latent: np.where(ndtr(latent) < 0.7, 0, np.exp(latent)),
    "censored": lambda latent: np.minimum(latent, ndtri(0.75)),
    "missing": lambda latent: np.where(ndtr(latent) < 0.2, np.nan, latent),
}
MIXED_KINDS = ("strings", "continuous", "binary", "zero-inflated", "counts")
KINDS = (*ENCODERS, "mixed")
TARGET_KINDS = tuple(kind for kind in KINDS if kind != "missing")
DISCRETE_KINDS = ("binary", "ordinal", "counts", "strings", "one-hot")


def expand_kind(kind, latent_count):
    """Return the name of an encoder for each latent."""
    cycle = MIXED_KINDS if kind == "mixed" else (kind,)
    return [cycle[index % len(cycle)] for index in range(latent_count)]


def make_frame(blocks):
    columns = [column for block in blocks for column in np.atleast_2d(block.T)]
    return pd.DataFrame({f"c{index}": column for index, column in enumerate(columns)})


def encode_latents(kind, latents):
    """Return a frame that encodes each row of ``latents``, of shape (k, n)."""
    names = expand_kind(kind, len(latents))
    pairs = zip(names, latents, strict=True)
    return make_frame([ENCODERS[name](latent) for name, latent in pairs])


def draw_latents(rng, latent_count, row_count, correlation):
    """Return two (latent_count, row_count) arrays, correlated row by row."""
    first, noise = rng.normal(size=(2, latent_count, row_count))
    return first, correlation * first + np.sqrt(1 - correlation**2) * noise


def label_rows(frame):
    return frame.groupby(list(frame), dropna=False).ngroup().to_numpy()


@cache
def compute_exact_mi(x_encoder, y_encoder, correlation):
    """Integrate the MI of two encoded latents on a grid, to about 0.002 nats."""
    grid = ndtri((np.arange(1200) + 0.5) / 1200)
    noise_scale = np.sqrt(1 - correlation**2)
    joint = stats.norm.pdf(grid, correlation * grid[:, None], noise_scale)
    joint /= stats.norm.pdf(grid)
    for encoder in (x_encoder, y_encoder):
        labels = label_rows(encode_latents(encoder, grid[None]))
        joint = pd.DataFrame(joint).groupby(labels).sum().to_numpy().T
    joint = joint / joint.sum()
    return entr(joint.sum(0)).sum() + entr(joint.sum(1)).sum() - entr(joint).sum()
