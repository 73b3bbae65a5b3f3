"""A subset of the conformance suite, which ``benchmarks.conformance`` runs in full."""

import pytest

import sklearn_mi
from sklearn_mi import feature_selection

from .checks import CHECKS, ROW_COUNTS, check_redundancy, list_cases
from .columns import compute_exact_mi
from .entry_points import ENTRY_POINTS

FAST_CASE_COUNT, SLOW_CASE_COUNT = 4, 1
# That check takes half a minute for each of these, so only the full suite runs it.
SLOW_REDUNDANCY = "AutoregressiveMI", "CombinedMI", "FlowMI"


def list_parameters():
    for seed, (name, entry) in enumerate(ENTRY_POINTS.items()):
        limit = SLOW_CASE_COUNT if entry.is_slow else FAST_CASE_COUNT
        row_counts = ROW_COUNTS[:1] if entry.is_slow else ROW_COUNTS
        for check in CHECKS:
            if check is check_redundancy and name in SLOW_REDUNDANCY:
                continue
            for case in list_cases(entry, check, limit, seed, row_counts):
                label = "-".join(map(str, [name, check.__name__, *case[:-1]]))
                yield pytest.param(entry, check, case, id=label)


@pytest.mark.parametrize(("entry", "check", "case"), list(list_parameters()))
def test_conformance(entry, check, case):
    value, low, high, _ = check(entry, case)
    assert low - entry.tolerance[0] <= value <= high + entry.tolerance[1]


def test_every_public_entry_point_is_listed():
    public = {*sklearn_mi.__all__, *feature_selection.__all__}
    # These two estimate other quantities, and are tested against their own truths.
    assert (
        public - {"SaturationWarning", "entropy", "transfer_entropy"}
        == ENTRY_POINTS.keys()
    )


def test_exact_mi_matches_closed_forms():
    # -ln(1 - r**2) / 2, and ln 2 - H(arccos(r) / pi) for the signs.
    gaussian, signs = (compute_exact_mi(k, k, 0.8) for k in ("continuous", "binary"))
    assert gaussian == pytest.approx(0.5108, abs=0.003)
    assert signs == pytest.approx(0.1862, abs=0.001)
