"""Results must not change by accident. The other tests check that they are right.

After a deliberate change, ``python -m tests.snapshots.test_snapshots GROUP`` records
that group again. Explain the differences in the commit message.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from .cases import GROUPS

DIRECTORY = Path(__file__).parent
# Networks and mixtures use float32 products, whose rounding depends on the processor.
TOLERANCES = {"neural": 5e-3, "edge": 1e-4}


def run_case(group, name):
    return np.asarray(GROUPS[group][name](), dtype=float).ravel()


@pytest.mark.parametrize(
    ("group", "name"), [(group, name) for group in GROUPS for name in GROUPS[group]]
)
def test_result_is_unchanged(group, name):
    expected = json.loads((DIRECTORY / f"{group}.json").read_text())[name]
    np.testing.assert_allclose(
        run_case(group, name), expected, rtol=1e-6, atol=TOLERANCES.get(group, 1e-6)
    )


if __name__ == "__main__":
    for group in sys.argv[1:]:
        lines = (
            f'"{name}": {json.dumps(run_case(group, name).round(8).tolist())}'
            for name in GROUPS[group]
        )
        (DIRECTORY / f"{group}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
