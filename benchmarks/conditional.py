"""Accuracy of conditional MI, and the level, power and time of the conditional test.

Usage: ``python -m benchmarks.conditional TABLE [REPETITIONS]``, where TABLE is
development, validation, held-out, small-development, small-held-out, small-power,
cosine, dependent, tasks or speed. The last needs causal-learn and tigramite.
"""

import sys
import warnings
from functools import partial

import numpy as np

from sklearn_mi import conditional_mutual_info, independence_test

from . import conditional_models as models
from ._tools import measure_cpu_time, print_header, print_row

SMALL_SIZES = 100, 300
SMALL_DEVELOPMENT = (
    models.DEVELOPMENT | models.VALIDATION | models.HELD_OUT | models.SMALL_DEVELOPMENT
)
DEPENDENT = {
    "AR(0.5)": partial(models.draw_serial, coefficient=0.5),
    "AR(0.9)": partial(models.draw_serial, coefficient=0.9),
    "AR(0.99)": partial(models.draw_serial, coefficient=0.99),
    "AR(0.95), 10 columns": partial(
        models.draw_serial, coefficient=0.95, column_count=10
    ),
    "seasonal": models.draw_seasonal,
    "100 groups": partial(models.draw_grouped, group_count=100),
    "20 groups": partial(models.draw_grouped, group_count=20),
    "100 undeclared groups": partial(
        models.draw_grouped, group_count=100, is_declared=False
    ),
}


def run_tests(draw, repetitions):
    """Return the estimates and the p-values of seeded draws of x, y, z and groups."""
    results = []
    for seed in range(repetitions):
        rng = np.random.default_rng([seed, 2027])
        x, y, z, *groups = draw(rng)
        options = {"n_permutations": 199, "groups": groups[0] if groups else None}
        results.append(tuple(independence_test(x, y, z=z, random_state=rng, **options)))
    return np.transpose(results)


def print_accuracy(distributions, row_count, repetitions):
    print_header(
        "distribution",
        "truth 0: mean",
        "maximum",
        "rejected at 5%",
        "truth 0.223: mean",
        "largest error",
        "rejected",
    )
    for name, draw in distributions.items():
        null, null_pvalues = run_tests(
            partial(draw, row_count=row_count, correlation=0), repetitions
        )
        values, pvalues = run_tests(
            partial(draw, row_count=row_count, correlation=0.6), 5
        )
        nats = null.mean(), null.max(), values.mean(), np.abs(values - 0.223).max()
        cells = [f"{value:.3f}" for value in nats]
        rates = [f"{np.mean(p <= 0.05):.0%}" for p in (null_pvalues, pvalues)]
        print_row(name, *cells[:2], rates[0], *cells[2:], rates[1])


def print_confounders(confounders, repetitions):
    draws = {k: partial(models.draw_confounded, v) for k, v in confounders.items()}
    print_accuracy(draws, 4000, repetitions)


def print_small_level(confounders, repetitions):
    """Print the rejection rate and the mean estimate where the truth is 0."""
    labels = "rejected at 5%", "mean"
    print_header("confounder", *(f"{n} rows: {k}" for n in SMALL_SIZES for k in labels))
    rows = {}
    for name, make_confounder in confounders.items():
        draws = (
            partial(models.draw_confounded, make_confounder, row_count=row_count)
            for row_count in SMALL_SIZES
        )
        results = (run_tests(draw, repetitions) for draw in draws)
        rows[name] = [(np.mean(p <= 0.05), values.mean()) for values, p in results]
    rows["all"] = np.mean(list(rows.values()), axis=0)
    for name, row in rows.items():
        print_row(name, *(c for r, mean in row for c in (f"{r:.0%}", f"{mean:.3f}")))


def print_small_power(repetitions):
    """Print the rejection rates at some correlations of the noises."""
    cases = (100, 0), (100, 0.3), (100, 0.6), (300, 0.2)
    print_header("confounder", *(f"{n} rows, {r}" for n, r in cases))
    for name, make_confounder in models.ORDINARY.items():
        draw = partial(models.draw_confounded, make_confounder)
        draws = (partial(draw, row_count=n, correlation=r) for n, r in cases)
        rates = (np.mean(run_tests(d, repetitions)[1] <= 0.05) for d in draws)
        print_row(name, *(f"{rate:.0%}" for rate in rates))


def print_cosine(repetitions):
    print_header("effect", "rejected at 5%", "at 1%")
    for effect in (0, 0.5):
        draw = partial(models.draw_cosine, row_count=500, effect=effect)
        pvalues = run_tests(draw, repetitions)[1]
        print_row(effect, *(f"{np.mean(pvalues <= a):.1%}" for a in (0.05, 0.01)))


def print_tasks(repetitions):
    def draw_lags(rng, pair_count, is_reversed=False):
        series = models.draw_switching(rng, 10_000, pair_count)
        source, target = series[::-1] if is_reversed else series
        return source[:-1], target[1:], target[:-1]

    tasks = [
        ("linear, 20,000 x 100", 2.308, lambda rng: models.draw_linear(rng, 20_000)),
        ("linear, 4,000 x 500", 2.308, lambda rng: models.draw_linear(rng, 4000, 500)),
        ("switching, 1 pair", 0.415, lambda rng: draw_lags(rng, 1)),
        ("switching, 5 pairs", 2.076, lambda rng: draw_lags(rng, 5)),
        ("reversed, 1 pair", 0, lambda rng: draw_lags(rng, 1, True)),
        ("reversed, 5 pairs", 0, lambda rng: draw_lags(rng, 5, True)),
    ]
    print_header("task", "truth", "mean", "minimum", "maximum", "seconds")
    for name, truth, draw in tasks:
        samples = (draw(np.random.default_rng(seed)) for seed in range(repetitions))
        values, times = np.transpose(
            [measure_cpu_time(conditional_mutual_info, *data) for data in samples]
        )
        print_row(name, truth, values.mean(), values.min(), values.max(), times.mean())


def print_speed(repetitions):
    from causallearn.utils.cit import CIT
    from tigramite.independence_tests.cmiknn import CMIknn

    def run_causal_learn(method, x, y, z):
        return CIT(np.c_[x, y, z], method)(0, 1, list(range(2, 2 + z.shape[1])))

    def run_cmiknn(x, y, z):
        test = CMIknn(sig_samples=99, workers=1)
        return test.run_test_raw(x[:, None], y[:, None], z)[1]

    tests = {
        "independence_test": (lambda x, y, z: independence_test(x, y, z=z).pvalue, 1e5),
        "KCI": (partial(run_causal_learn, "kci"), 2000),
        "RCIT": (partial(run_causal_learn, "rcit"), 1e5),
        "CMIknn, 99 shuffles": (run_cmiknn, 500),
    }
    for test, _ in tests.values():  # imports and compilation are not timed
        test(*models.draw_cosine(np.random.default_rng(0), 100))
    print_header("rows", *tests)
    for row_count in (500, 2000, 10_000, 100_000):
        times = {name: [] for name, test in tests.items() if row_count <= test[1]}
        for seed in range(max(2, repetitions * 500 // row_count)):
            # Half of the samples are dependent, for which no permutation is skipped.
            rng = np.random.default_rng(seed)
            data = models.draw_cosine(rng, row_count, seed % 2 / 2)
            for name in times:
                times[name].append(measure_cpu_time(tests[name][0], *data)[1])
        print_row(row_count, *(np.mean(times[k]) if k in times else "" for k in tests))


TABLES = {
    "development": (partial(print_confounders, models.DEVELOPMENT), 100),
    "validation": (partial(print_confounders, models.VALIDATION), 100),
    "held-out": (partial(print_confounders, models.HELD_OUT), 100),
    "small-development": (partial(print_small_level, SMALL_DEVELOPMENT), 100),
    "small-held-out": (partial(print_small_level, models.SMALL_HELD_OUT), 100),
    "small-power": (print_small_power, 100),
    "cosine": (print_cosine, 500),
    "dependent": (partial(print_accuracy, DEPENDENT, 2000), 50),
    "tasks": (print_tasks, 5),
    "speed": (print_speed, 10),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    print_table, default_repetitions = TABLES[sys.argv[1]]
    print_table(int(sys.argv[2]) if len(sys.argv) > 2 else default_repetitions)
