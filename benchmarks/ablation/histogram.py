"""Ablate the constants of the counting library, on pairs of columns with known MI.

Run ``python -m benchmarks.ablation.histogram [FIELD ...]``. Every variant scores the
same samples. None of the distributions is among the 40 tasks.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy import stats
from scipy.special import entr, expit, softmax

from sklearn_mi import EDGE
from sklearn_mi._data.table import Table
from sklearn_mi._data.weights import WeightMoments
from sklearn_mi._histogram import config as histogram_config
from sklearn_mi._histogram.binning import FeaturePairs, SortedColumns, bin_columns
from sklearn_mi._histogram.contingency import compute_dependence_pvalue
from sklearn_mi._histogram.pairs import HistogramOptions, score_pairs
from sklearn_mi._stats import config as stats_config
from sklearn_mi._stats.contrastive import estimate_overlap

from ._runner import run_ablations

# (rows, repetitions)
SIZES = (300, 100), (2_000, 24), (10_000, 6)
GRID = (np.arange(2000) + 0.5) / 2000
SHIFTS = np.random.default_rng(0).random((4, 2, 2)) * 0.5
SHIFTS[0] = 0
HISTOGRAM_VARIANTS = {
    "significance": [0, 2, 4],
    "descent_significance": [0, 3],
    "prediction_error": [0],
    "gain_decay": [2, 4],
    "prediction_inflation": [1],
    "trend_threshold": [np.inf],
    "floor_level": [],  # the floors are not part of the estimates measured here
    "floor_range": [],
    "unresolved_gain": [np.inf],
    "slice_significance": [np.inf, 3],
    "rows_per_cell": [2, 32],
    "rows_per_segment": [1],
    "one_sided_excess": [np.inf, 0.1],
    "max_grid_sparsity": [0, np.inf],
    "max_smooth_ratio": [0, np.inf],
    "max_extrapolated_gain": [1, 10],
    "min_extrapolated_scales": [3],
    "min_plug_in_rows": [0, np.inf],
    "sparse_variance_excess": [0],
    "weighted_bias": [],  # no metric here has weights
}
STATS_VARIANTS = {
    "max_unseen_fraction": [],  # bounds the entropy, which no metric here depends on
    "significance": [0, 2],
    "log_rate_error": [0],
    "tempered_pairs": [1e-9],
    "winsorized_pairs": [1],
    "outlier_fraction": [],  # these two affect only the networks
    "z_score_margin": [],
}


def make_channel(compute_likelihood, level_count=None):
    """Return p(y | u) on a grid, with a row for each equally likely u in (0, 1).

    With a ``level_count``, y is nominal. Otherwise it has 1,000 ordered levels.
    """
    levels = np.arange(level_count) if level_count else np.linspace(-5, 5, 1000)
    likelihood = compute_likelihood(GRID[:, None], levels)
    likelihood = likelihood / likelihood.sum(axis=1, keepdims=True)
    return likelihood / len(GRID), False, bool(level_count)


def make_additive(compute_mean, scale, noise=stats.norm):
    return make_channel(lambda u, y: noise.pdf(y, compute_mean(u), scale))


def make_binary(compute_probability):
    return make_channel(lambda u, y: np.abs(1 - y - compute_probability(u)), 2)


def make_table(level_count, exponent, strength):
    """Return a table with Zipf margins and random log-normal interactions."""
    margin = np.arange(1.0, level_count + 1) ** -exponent
    interaction = np.random.default_rng(level_count).normal(size=2 * (level_count,))
    joint = np.outer(margin, margin) * np.exp(strength * interaction)
    return joint / joint.sum(), True, True


@cache
def list_distributions():
    """Map each name to (joint probabilities, is x nominal, is y nominal)."""
    probit, pdf = stats.norm.ppf, stats.norm.pdf
    return {
        "weak trend": make_additive(lambda u: 0.4 * u, 1),
        "moderate trend": make_additive(lambda u: 2 * u**2, 0.8, stats.logistic),
        "strong trend": make_additive(probit, 0.25),
        "sharp trend": make_additive(lambda u: 6 * u - 3, 0.04, stats.laplace),
        "weak fold": make_additive(lambda u: np.abs(2 * u - 1), 1),
        "sharp fold": make_additive(lambda u: 24 * u * (1 - u) - 3, 0.2),
        "chirp": make_additive(lambda u: np.cos(30 * u**2), 0.4),
        "fast wave": make_additive(lambda u: np.sin(150 * u), 0.5),
        "sawtooth": make_additive(lambda u: 5 * u % 1, 0.6, stats.uniform),
        "funnel": make_channel(lambda u, y: pdf(y, 0, 0.1 + 1.2 * u)),
        "branches": make_channel(lambda u, y: pdf(np.abs(y), 3 * u, 0.3)),
        "contaminated": make_channel(
            lambda u, y: 0.8 * pdf(y) + 0.2 * pdf(y, probit(u), 0.1)
        ),
        "weak class": make_binary(lambda u: expit(0.25 * probit(u))),
        "steep class": make_binary(lambda u: expit(30 * (u - 0.3))),
        "rare class": make_binary(lambda u: expit(1.5 * probit(u) - 4)),
        "striped class": make_binary(lambda u: expit(3 * np.sin(60 * u))),
        "12 classes": make_channel(
            lambda u, y: softmax(2 * np.cos(y + 7 * u), axis=1), 12
        ),
        "60 classes": make_channel(lambda u, y: pdf(y, 60 * u, 3), 60),
        "small table": make_table(6, 0.5, 0.2),
        "medium table": make_table(30, 0, 1),
        "skewed table": make_table(100, 1.2, 1),
        "sparse table": make_table(150, 0.5, 2.5),
        "null numbers": make_additive(np.zeros_like, 1),
        "null class": make_binary(lambda u: 0 * u + 0.1),
        "null medium table": make_table(30, 0, 0),
        "null skewed table": make_table(100, 1.2, 0),
        "null rare levels": make_table(10, 3, 0),
    }


@cache
def draw_sample(name, row_count, repeat_count, is_weighted=False):
    """Return x and y, with a column for each repetition; the weights; and the MI."""
    joint, *are_nominal = list_distributions()[name]
    rng = np.random.default_rng([row_count, len(name)])
    cells = rng.choice(joint.size, (row_count, repeat_count), p=joint.ravel())
    x, y = (
        Table.from_array(codes + rng.random(cells.shape) * (not is_nominal), is_nominal)
        for codes, is_nominal in zip(
            np.divmod(cells, joint.shape[1]), are_nominal, strict=True
        )
    )
    weight = rng.lognormal(size=row_count) if is_weighted else None
    mi = entr(joint.sum(0)).sum() + entr(joint.sum(1)).sum() - entr(joint).sum()
    return x, y, weight, mi


def get_moments(weight):
    return None if weight is None else WeightMoments(weight, weight**2)


def measure_rmse(name, size, is_weighted=False, g=None):
    x, y, weight, mi = draw_sample(name, *size, is_weighted)
    features = (
        bin_columns(t.values, t.is_nominal, weight).get_feature(np.arange(t.n_columns))
        for t in (x, y)
    )
    options = HistogramOptions(SHIFTS, g=g)
    values = score_pairs(
        FeaturePairs(*features), options, get_moments(weight)
    ).estimate.value
    if g is not None:
        joint = list_distributions()[name][0]
        product = np.outer(joint.sum(1), joint.sum(0)).clip(min=1e-300)
        mi = np.sum(product * g(joint / product))
    return np.sqrt(np.mean((values.clip(min=0) - mi) ** 2))


def compute_null_pvalues(name, row_count, repeat_count, is_weighted=False):
    """Return the p-value of each repetition of x against the first of y."""
    x, y, weight, _ = draw_sample(name, row_count, repeat_count, is_weighted)
    x_bins, y_bins = (
        SortedColumns(t, weight).coarse_bins for t in (x, y.select_columns([0]))
    )
    return compute_dependence_pvalue(
        x_bins.get_feature(np.arange(repeat_count)),
        y_bins.get_feature(0),
        get_moments(weight),
    )


def compute_hellinger_g(ratio):
    return (np.sqrt(ratio) - 1) ** 2


def measure_weighted_null(row_count=5000, repeat_count=40):
    """Return the mean MI of independent columns, with weights that depend on y."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(row_count, repeat_count + 1))
    weight = np.exp(1.5 * values[:, 0])
    bins = bin_columns(values, False, weight)
    x, y = bins.get_feature(np.arange(1, repeat_count + 1)), bins.get_feature(0)
    scores = score_pairs(
        FeaturePairs(x, y), HistogramOptions(SHIFTS), get_moments(weight)
    )
    return scores.estimate.value.clip(min=0).mean()


def measure_weak_detection(row_count=1000, repeat_count=300, correlation=0.1):
    """Return the fraction of weak trends that score above 0."""
    x, noise = np.random.default_rng(0).normal(size=(2, row_count, repeat_count))
    features = (
        bin_columns(values, False).get_feature(np.arange(repeat_count))
        for values in (x, correlation * x + noise)
    )
    return np.mean(
        score_pairs(FeaturePairs(*features), HistogramOptions(SHIFTS)).estimate.value
        > 0
    )


def measure_histogram_metrics():
    """Return geometric means of the RMSE, null values, and the level of the test."""
    null_names = [name for name in list_distributions() if name.startswith("null")]
    names = [name for name in list_distributions() if name not in null_names]
    metrics = {
        f"RMSE at {size[0]:,}": stats.gmean([measure_rmse(n, size) for n in names])
        for size in SIZES
    }
    hellinger = [measure_rmse(n, (1000, 8), g=compute_hellinger_g) for n in names]
    pvalues = [compute_null_pvalues(name, 300, 1000) for name in null_names]
    return metrics | {
        "Hellinger RMSE": stats.gmean(hellinger),
        "null RMSE": np.mean([measure_rmse(n, (300, 400)) for n in null_names]),
        "weighted null": measure_weighted_null(),
        "weak trends found": measure_weak_detection(),
        "largest P(p < 0.05)": np.mean(np.less(pvalues, 0.05), axis=1).max(),
    }


@dataclass
class GaussianCritic:
    """The product of the density ratios of the column pairs (x[:, k], y[:, k])."""

    x: np.ndarray
    y: np.ndarray
    correlation: float

    def compute_mi(self, strength):
        return -self.x.shape[1] * np.log1p(-((strength * self.correlation) ** 2)) / 2

    def compute_log_second_moment(self, strength):
        return 2 * self.compute_mi(strength)

    def evaluate_pairs(self, strength):
        r, mi = strength * self.correlation, self.compute_mi(strength)
        norms = np.add.outer(np.vecdot(self.x, self.x), np.vecdot(self.y, self.y))
        return mi + (r * self.x @ self.y.T - r**2 * norms / 2) / (1 - r**2), mi


def measure_overlap(shared_fraction, row_count=256, width=8, correlation=0.9):
    """Return the overlap found in 20 samples, whose columns share a latent factor."""
    rng, overlaps = np.random.default_rng(0), []
    for _ in range(20):
        own, shared = (rng.normal(size=(2, row_count, k)) for k in (width, 1))
        x, noise = own * np.sqrt(1 - shared_fraction) + shared * shared_fraction**0.5
        y = correlation * x + np.sqrt(1 - correlation**2) * noise
        critic, z_score = (
            GaussianCritic(x, y, correlation),
            stats_config.CONFIG.significance,
        )
        overlaps.append(
            estimate_overlap(critic, critic.compute_mi(1), np.ones(row_count), z_score)
        )
    return np.array(overlaps)


def measure_stats_metrics():
    """Return the coverage of 95% intervals for tables, and the error rates of Z."""
    is_covered, widths = [], []
    for name, row_count in product(("medium", "skewed", "sparse"), (500, 2000, 8000)):
        x, y, _, mi = draw_sample(f"{name} table", row_count, 10)
        for x_codes, y_codes in zip(x.values.T, y.values.T, strict=True):
            model = EDGE(discrete_features=True).fit(
                x_codes[:, None], np.strings.add("level ", y_codes.astype(str))
            )
            low, high = model.confidence_interval()
            is_covered.append(low <= mi <= high)
            widths.append(high - low)
    return {
        "coverage": np.mean(is_covered),
        "width": stats.gmean(widths),
        "false overlap": np.mean(measure_overlap(0) > 0),
        "overlap found": np.mean(measure_overlap(0.2) > 0),
    }


if __name__ == "__main__":
    run_ablations(
        histogram_config.CONFIG, HISTOGRAM_VARIANTS, measure_histogram_metrics
    )
    run_ablations(stats_config.CONFIG, STATS_VARIANTS, measure_stats_metrics)
