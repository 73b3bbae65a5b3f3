"""Measure an algorithm with one field of its configuration changed at a time."""

import sys
import time
import warnings
from contextlib import contextmanager
from dataclasses import fields

from threadpoolctl import threadpool_limits

from .._tools import print_header, print_row


@contextmanager
def override_field(config, name, value):
    """Set one field of a frozen configuration, and restore it afterwards."""
    default = getattr(config, name)
    object.__setattr__(config, name, value)
    try:
        yield
    finally:
        object.__setattr__(config, name, default)


def run_ablations(config, variants, measure_metrics):
    """Print a Markdown row of ``measure_metrics()``, a dict, for each variant.

    ``variants`` maps every field of ``config`` to the values to try. Where a rule can
    be disabled, the first value does so. Command-line arguments select fields.
    """
    assert variants.keys() == {field.name for field in fields(config)}

    def measure_row():
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            return measure_metrics() | {"seconds": time.process_time() - start}

    baseline = measure_row()
    print_header("field", "default", "variant", *baseline)
    print_row("(defaults)", "", "", *baseline.values())
    for name, values in variants.items():
        for value in values if name in (sys.argv[1:] or variants) else ():
            with override_field(config, name, value):
                metrics = measure_row()
            print_row(name, getattr(config, name), value, *metrics.values())
