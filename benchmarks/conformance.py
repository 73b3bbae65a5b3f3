"""The whole conformance suite: python -m benchmarks.conformance

Each cell is the number of cases outside their limits over the number run. The last
columns give the largest estimate on independent data, and the fraction of the 95%
intervals that contained the exact MI.
"""

import argparse
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from sklearn_mi import SaturationWarning
from tests.conformance.checks import CHECKS, ROW_COUNTS, check_independence, list_cases
from tests.conformance.entry_points import ENTRY_POINTS

from ._tools import print_header, print_row


def main():
    checks = {check.__name__.removeprefix("check_"): check for check in CHECKS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entry-points", nargs="+", default=list(ENTRY_POINTS))
    parser.add_argument("--checks", nargs="+", choices=checks, default=list(checks))
    parser.add_argument("--limit", type=int, help="cases for each check")
    parser.add_argument(
        "--slow-limit", type=int, help="cases for each check of a network"
    )
    parser.add_argument("--rows", nargs="+", type=int, default=ROW_COUNTS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", SaturationWarning)
    print_header("entry point", *options.checks, "largest null", "coverage")
    failures = []
    for name in options.entry_points:
        entry, cells, null_estimates, covered = ENTRY_POINTS[name], [], [], []
        limit = (entry.is_slow and options.slow_limit) or options.limit
        for check in map(checks.get, options.checks):
            cases = list_cases(entry, check, limit, options.seed, options.rows)
            with threadpool_limits(1):
                outcomes = {case: check(entry, case) for case in cases}
            failed = [item for item in outcomes.items() if not item[1].passed]
            failures += [(name, check.__name__, *item) for item in failed]
            cells.append(f"{len(failed)}/{len(cases)}" if cases else "")
            covered += [
                outcome.covered
                for outcome in outcomes.values()
                if outcome.covered is not None
            ]
            if check is check_independence:
                null_estimates = [outcome.value for outcome in outcomes.values()]
        coverage = f"{np.mean(covered):.0%}" if covered else ""
        print_row(name, *cells, max(null_estimates, default=""), coverage)
    print_header("entry point", "check", "case", "value", "low", "high")
    for name, check_name, case, outcome in failures:
        print_row(name, check_name, " ".join(map(str, case)), *map(float, outcome[:3]))


if __name__ == "__main__":
    main()
