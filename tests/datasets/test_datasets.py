"""The generators against their densities and reference values."""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.special import i0e, ndtr

from sklearn_mi import datasets
from sklearn_mi.datasets._spectra import find_power_correlation

GENERATORS = [getattr(datasets, n) for n in datasets.__all__ if n.startswith("make_")]
ROW_COUNT = 100_000


def make_task(name, n=ROW_COUNT):
    return datasets.make_beyond_normal(n, task=name, random_state=0)


def assert_mean(log_ratio, mi):
    assert log_ratio.mean() == pytest.approx(mi, abs=4 * stats.sem(log_ratio))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (datasets.make_shifted_classes, 0.13583),
        (partial(datasets.make_uniform_noise, width=1), 2.9179),
        (partial(datasets.make_uniform_noise, width=0.5), 4.2448),
        (partial(datasets.make_uniform_noise, width=0.2), 6.0601),
        (partial(datasets.make_gaussian, correlation=0.5, g="chi2"), 0.33333),
        (partial(datasets.make_gaussian, correlation=0.5, g="hellinger"), 0.07775),
        (partial(datasets.make_one_column, law="sine-0.1"), 1.6989),
        (partial(datasets.make_one_column, law="sine-0.5"), 0.5297),
        (partial(datasets.make_beyond_normal, task="normal-0.75+wiggly"), 0.413339),
        (partial(datasets.make_beyond_normal, task="sparse-25+spiral"), 1.021651),
    ],
)
def test_reference_values(make, expected):
    assert make(5)[2] == pytest.approx(expected, abs=6e-5)


@pytest.mark.parametrize(
    ("per_bin", "r"), [(0.2, 0.611594), (0.6, 0.862101), (1.0, 0.943398)]
)
def test_spectra_have_the_mi_of_their_density(per_bin, r):
    assert find_power_correlation(per_bin) == pytest.approx(r, abs=1e-6)
    X, Y, mi = datasets.make_power_spectra(
        ROW_COUNT, n_bins=2, mi=2 * per_bin, random_state=0
    )
    t = 2 * np.sqrt(r * X * Y) / (1 - r)
    log_ratio = np.log(i0e(t)) + t - r * (X + Y) / (1 - r) - np.log(1 - r)
    assert_mean(log_ratio.sum(axis=1), mi)


@pytest.mark.parametrize("per_bin", [0, 1e-9, 1e-6, 3, 5])
def test_spectra_at_the_ends_of_the_range(per_bin):
    r = find_power_correlation(per_bin)
    weak, strong = r**2 / 2, -np.log1p(-r) / 2
    assert per_bin == pytest.approx(weak if r < 0.5 else strong, rel=0.2)


@pytest.mark.parametrize(("d", "df"), [(1, 1), (3, 2), (5, 3)])
def test_student_has_the_mi_of_its_density(d, df):
    X, Y, mi = make_task(f"student-{d}-{df}")
    joint, marginal = (stats.multivariate_t(np.zeros(k), df=df) for k in (2 * d, d))
    Y = Y.reshape(X.shape)
    assert_mean(
        joint.logpdf(np.hstack([X, Y])) - marginal.logpdf(X) - marginal.logpdf(Y), mi
    )


@pytest.mark.parametrize("e", [0.1, 0.75])
def test_additive_has_the_mi_of_its_density(e):
    X, y, mi = make_task(f"additive-{e}")
    assert np.abs(y - X[:, 0]).max() == pytest.approx(e, abs=1e-3)
    assert_mean(-np.log(np.minimum(y + e, 1) - np.maximum(y - e, 0)), mi)


def test_edge_distributions_have_the_mi_of_their_densities():
    X, Y, mi = datasets.make_uniform_noise(ROW_COUNT, width=0.5, random_state=0)
    assert_mean(-np.log(ndtr(Y) - ndtr(Y - 0.5)).sum(axis=1), mi)
    X, Y, mi = datasets.make_shifted_classes(ROW_COUNT, random_state=0)
    mixture = stats.norm.pdf(Y[:, :1] - np.arange(1, 5) / 2).mean(axis=1)
    assert_mean(stats.norm.logpdf(Y[:, 0] - X[:, 0] / 2) - np.log(mixture), mi)


@pytest.mark.parametrize("name", ["normal-0.75", "dense-2", "dense-25", "sparse-5"])
def test_gaussian_tasks_have_the_mi_of_their_covariance(name):
    X, Y, mi = make_task(name)
    variables = (X, Y, np.column_stack([X, Y]))
    logdets = [np.linalg.slogdet(np.atleast_2d(np.cov(s.T)))[1] for s in variables]
    assert np.dot(logdets, [0.5, 0.5, -0.5]) == pytest.approx(mi, abs=0.015)


@pytest.mark.parametrize("step", ["cdf", "halfcube", "wiggly", "bimodal"])
def test_column_maps_keep_the_order(step):
    plain, mapped = (
        make_task("normal-0.75", 2000),
        make_task(f"normal-0.75+{step}", 2000),
    )
    for before, after in zip(plain[:2], mapped[:2], strict=True):
        assert not np.allclose(before, after)
        assert (np.diff(after.ravel()[before.ravel().argsort()]) > 0).all()


def test_bimodal_has_its_marginal():
    y = make_task("normal-0.75+bimodal", 5000)[1]
    assert stats.kstest(y, lambda t: (ndtr(t + 1) + ndtr(t - 3)) / 2).pvalue > 0.01


def test_spiral_and_swiss_roll_are_invertible():
    plain, rotated = make_task("sparse-3", 100)[1], make_task("sparse-3+spiral", 100)[1]
    plane = (rotated[:, 1] + 1j * rotated[:, 2]) * np.exp(
        -1j * (rotated**2).mean(axis=1)
    )
    assert np.allclose(np.column_stack([rotated[:, 0], plane.real, plane.imag]), plain)
    radius = np.hypot(*make_task("normal-0.75+cdf+swissroll", 100)[0].T)
    unrolled = (21 * radius / (1.5 * np.pi) - 1) / 2
    assert np.allclose(unrolled, make_task("normal-0.75+cdf", 100)[0][:, 0])


def test_every_name_gives_finite_rows():
    tasks = [make_task(name, 7) for name in set(datasets.BEYOND_NORMAL_TASKS)]
    pairs = [datasets.make_one_column(7, law=n) for n in set(datasets.ONE_COLUMN_LAWS)]
    assert (len(tasks), len(pairs)) == (40, 10)
    for X, Y, mi in tasks + pairs:
        assert X.ndim == 2 and len(X) == len(Y) == 7 and mi >= 0
        assert np.isfinite(np.column_stack([X, Y])).all()


@pytest.mark.parametrize("make", GENERATORS)
def test_seeds_and_row_counts(make):
    first, repeated, other = (make(20, random_state=seed)[1] for seed in (0, 0, 1))
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)
    with pytest.raises(ValueError, match="n_samples"):
        make(0)


@pytest.mark.parametrize(
    ("make", "invalid"),
    [
        (datasets.make_beyond_normal, {"task": "spiral"}),
        (datasets.make_gaussian, {"correlation": 1}),
        (datasets.make_gaussian, {"n_informative": 2}),
        (datasets.make_power_spectra, {"mi": -1}),
        (datasets.make_student, {"df": np.nan}),
    ],
)
def test_invalid_arguments_are_named(make, invalid):
    with pytest.raises(ValueError, match=next(iter(invalid))):
        make(10, **invalid)
