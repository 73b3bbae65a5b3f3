"""Detection of an XOR pair, and false positives on independent data."""

import numpy as np

from sklearn_mi import independence_test
from sklearn_mi.feature_selection import MISelector

from .._tools import print_header, print_row


def measure_error_rates():
    print_header("check", "result")
    found_count = empty_count = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2000, 202))
        pair = rng.choice(202, 2, replace=False)
        y = (X[:, pair[0]] > 0) ^ (X[:, pair[1]] > 0)
        found_count += MISelector().fit(X, y).support_[pair].all()
        empty_count += (
            not MISelector()
            .fit(X, rng.normal(size=2000) if seed % 2 else rng.permutation(y))
            .support_.any()
        )
    print_row("XOR pair among 200 noise columns", f"found in {found_count} of 20")
    print_row('"auto" on 202 noise columns', f"nothing in {empty_count} of 20")
    nulls = {
        "continuous": lambda rng: (rng.normal(size=200), rng.standard_cauchy(200)),
        "tied": lambda rng: (rng.poisson(2, 200), rng.normal(size=200).round()),
        "mixed": lambda rng: (
            rng.choice(list("abc"), 200),
            rng.normal(size=200).clip(0),
        ),
    }
    for name, draw_sample in nulls.items():
        tests = (
            independence_test(
                *draw_sample(np.random.default_rng(seed)),
                n_permutations=199,
                random_state=seed,
            )
            for seed in range(1000)
        )
        rate = np.mean([test.pvalue <= 0.05 for test in tests])
        print_row(f"independence_test, 1,000 {name} nulls", f"rejects {rate:.1%}")
