"""Four wide distributions with known MI, on which no setting was chosen.

They were fixed before the wide-data estimators were written. Each sampler takes a
generator and returns ``X, Y, mi``. The MI is that of the observed columns, noise
included, and is accurate to about 0.002 nats.
"""

from functools import cache

import numpy as np
from scipy import stats
from scipy.special import entr, softmax

INTEGRATION_DRAWS = 1_000_000


def _compute_table_mi(joint):
    """Return the MI of a table of joint probabilities."""
    return entr(joint.sum(0)).sum() + entr(joint.sum(1)).sum() - entr(joint).sum()


def _draw_correlated_pair(row_count, correlations, rng):
    first, noise = rng.normal(size=(2, row_count, len(correlations)))
    return first, correlations * first + np.sqrt(1 - correlations**2) * noise


def _record_sources(shared, sensor_count, rng):
    """Return the sensor readings, and Cov(E[shared | readings]).

    Twelve sources that only this array records have twice the amplitude of the
    shared ones. Each sensor has its own noise level and gain.
    """
    row_count, shared_count = shared.shape
    sources = np.hstack([shared, rng.normal(size=(row_count, 12))])
    amplitudes = np.r_[np.ones(shared_count), np.full(12, 2.0)]
    sensors = rng.uniform(size=(sensor_count, 2))
    grid = np.stack(np.divmod(rng.permutation(25)[: len(amplitudes)], 5), axis=1)
    offsets = sensors[:, None] - (grid + 0.5) / 5
    angles = rng.uniform(0, 2 * np.pi, len(amplitudes))
    moments = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    fields = (offsets * moments).sum(2) / ((offsets**2).sum(2) + 0.15**2) ** 1.5
    mixing = amplitudes * fields / fields.std(0)
    noise_scale = rng.uniform(0.7, 1.5, sensor_count)
    noise = noise_scale * rng.normal(size=(row_count, sensor_count))
    readings = (sources @ mixing.T + noise) * rng.lognormal(0, 0.3, sensor_count)
    whitened = mixing / noise_scale[:, None]
    identity = np.eye(len(amplitudes))
    explained = identity - np.linalg.inv(identity + whitened.T @ whitened)
    return readings, explained[:shared_count, :shared_count]


def draw_sensor_arrays(rng):
    """Draw the dipole fields of five pairs of correlated sources at two arrays."""
    correlations = np.array([0.95, 0.9, 0.8, 0.7, 0.5])
    first, second = _draw_correlated_pair(4000, correlations, rng)
    X, x_explained = _record_sources(first, 306, rng)
    Y, y_explained = _record_sources(second, 512, rng)
    product = (x_explained * correlations) @ (y_explained * correlations)
    return X, Y, -np.linalg.slogdet(np.eye(len(correlations)) - product)[1] / 2


MODULE_TOTAL, MODULE_LOG_SCALE = 80, 0.7


def _draw_module_counts(shared, column_count, rng):
    """Return Poisson counts in 8 modules, the first of which follow ``shared``.

    The rates in a module have fixed proportions, so its total count is a sufficient
    statistic for its activity. Half of the columns are in no module.
    """
    row_count, shared_count = shared.shape
    private = rng.normal(size=(row_count, 8 - shared_count))
    activity = np.hstack([shared, private, np.zeros((row_count, 8))])
    module = rng.permutation(column_count) % 16
    weights = rng.lognormal(size=column_count)
    rates = MODULE_TOTAL * weights / np.bincount(module, weights)[module]
    return rng.poisson(rates * np.exp(MODULE_LOG_SCALE * activity[:, module]))


@cache
def _compute_module_mi(correlation):
    """Return the MI between the total counts of two modules."""
    grid = np.arange(-5, 5.01, 0.01)
    conditional_scale = np.sqrt(1 - correlation**2)
    density = stats.norm.pdf(grid, correlation * grid[:, None], conditional_scale)
    density *= stats.norm.pdf(grid)[:, None]
    rates = MODULE_TOTAL * np.exp(MODULE_LOG_SCALE * grid[:, None])
    likelihood = stats.poisson.pmf(np.arange(3000), rates)
    return _compute_table_mi(likelihood.T @ (density / density.sum()) @ likelihood)


def draw_expression_counts(rng):
    """Draw two assays of the same cells, with three pairs of correlated modules."""
    correlations = np.array([0.95, 0.9, 0.8])
    first, second = _draw_correlated_pair(3000, correlations, rng)
    X = _draw_module_counts(first, 2048, rng)
    Y = _draw_module_counts(second, 640, rng)
    return X, Y, sum(map(_compute_module_mi, correlations))


WAVE_VECTORS = np.array([(4, 0), (3, 2), (2, 3), (0, 4), (-2, 3), (-3, 2)])
GRATING_AMPLITUDE, CLUTTER_SCALE = 14.0, 4.0


def _draw_grating_coefficients(label, rng):
    """Return the cosine and sine coefficients of each orientation, without noise."""
    coefficients = CLUTTER_SCALE * rng.normal(size=(len(label), len(WAVE_VECTORS), 2))
    phase = rng.uniform(0, 2 * np.pi, len(label))
    direction = np.stack([np.cos(phase), np.sin(phase)], axis=1)
    coefficients[np.arange(len(label)), label] += GRATING_AMPLITUDE * direction
    return coefficients


@cache
def _compute_grating_mi():
    """Return the MI between the label and the coefficients, with unit pixel noise."""
    rng = np.random.default_rng(0)
    coefficients = _draw_grating_coefficients(np.zeros(INTEGRATION_DRAWS, int), rng)
    coefficients += rng.normal(size=coefficients.shape)
    scale = np.hypot(CLUTTER_SCALE, 1)
    radius = np.linalg.norm(coefficients, axis=2) / scale
    log_ratio = stats.rice.logpdf(radius, GRATING_AMPLITUDE / scale)
    posterior = softmax(log_ratio - stats.rayleigh.logpdf(radius), axis=1)
    return np.log(len(WAVE_VECTORS)) - entr(posterior).sum(1).mean()


def draw_textures(rng):
    """Draw 32 x 32 textures, labeled by the orientation of a random-phase grating.

    The gratings and the illumination are orthonormal Fourier components, so the
    grating coefficients are a sufficient statistic for the label.
    """
    row_count = 5000
    pixels = np.indices((32, 32)).reshape(2, -1)
    wave_vectors = np.vstack([WAVE_VECTORS, [(1, 0), (0, 1), (1, 1), (-1, 1)]])
    angles = 2 * np.pi * wave_vectors @ pixels / 32
    basis = np.stack([np.cos(angles), np.sin(angles)], axis=1) * np.sqrt(2) / 32
    label = rng.integers(len(WAVE_VECTORS), size=row_count)
    illumination = 10 * rng.normal(size=(row_count, 4, 2))
    coefficients = np.hstack([_draw_grating_coefficients(label, rng), illumination])
    images = np.tensordot(coefficients, basis) + rng.normal(size=(row_count, 1024))
    return 128 + 16 * images, label.astype(str), _compute_grating_mi()


TOPIC_COUNT = 16


def _embed_topics(topic, column_count, rng):
    """Return unit vectors around orthogonal topic centers, with anisotropic noise.

    Any two centers are at least 14 noise standard deviations apart, so the topic is
    a function of the vector, except with a probability under 1e-10.
    """
    rotation = stats.ortho_group.rvs(column_count, random_state=rng)
    noise_scale = np.ones(column_count)
    noise_scale[TOPIC_COUNT:] = 6 / np.arange(1, column_count - TOPIC_COUNT + 1) ** 0.4
    vectors = noise_scale * rng.normal(size=(len(topic), column_count))
    vectors[np.arange(len(topic)), topic] += 10
    vectors[:, -1] += 15
    return vectors @ rotation / np.linalg.norm(vectors, axis=1, keepdims=True)


def draw_topic_embeddings(rng):
    """Draw embeddings of queries and documents whose topics usually agree."""
    prior = 1 / np.arange(2, TOPIC_COUNT + 2)
    prior /= prior.sum()
    joint = 0.85 * np.diag(prior) + 0.15 * np.outer(prior, prior)
    cells = rng.choice(joint.size, size=1500, p=joint.ravel())
    x_topic, y_topic = np.divmod(cells, TOPIC_COUNT)
    X, Y = _embed_topics(x_topic, 384, rng), _embed_topics(y_topic, 768, rng)
    return X, Y, _compute_table_mi(joint)


HELD_OUT = {
    "sensor arrays": draw_sensor_arrays,
    "expression counts": draw_expression_counts,
    "textures against labels": draw_textures,
    "topic embeddings": draw_topic_embeddings,
}
