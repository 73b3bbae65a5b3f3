"""Small wide samples, each an injective map of a latent pair with a known MI."""

import numpy as np
from scipy.special import ndtr


def draw_latent_pair(rng, row_count, rank, mi):
    rho = np.sqrt(1 - np.exp(-2 * mi / rank))
    latent, noise = rng.normal(size=(2, row_count, rank))
    return latent, rho * latent + np.sqrt(1 - rho**2) * noise


def draw_blobs(rng, row_count, mi):
    """Return 9 x 9 images of a spot, whose position is the latent vector."""
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 9)] * 2), axis=-1).reshape(-1, 2)
    return [
        np.exp(-((ndtr(latent)[:, None] - grid) ** 2).sum(axis=-1) / 0.08)
        for latent in draw_latent_pair(rng, row_count, 2, mi)
    ]


def embed_in_noise(rng, latent, width):
    """Return columns whose projection is ``latent``. The rest is independent noise."""
    basis = np.linalg.qr(rng.normal(size=(width, latent.shape[1])))[0]
    noise = 0.3 * rng.normal(size=(len(latent), width))
    return noise + (2 * latent - noise @ basis) @ basis.T


def draw_factors(rng, row_count, rank, mi, width=100):
    pair = draw_latent_pair(rng, row_count, rank, mi)
    return [embed_in_noise(rng, latent, width) for latent in pair]
