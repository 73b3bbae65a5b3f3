"""Samples with a known mutual information.

Each ``make_*`` function returns ``X, Y, mi``. ``X`` is 2-D, ``Y`` is 1-D when it has
one column, and ``mi`` is in nats.
"""

from ._parametric import (
    make_gaussian,
    make_shifted_classes,
    make_sine,
    make_student,
    make_uniform_noise,
)
from ._spectra import make_power_spectra
from ._suites import (
    BEYOND_NORMAL_TASKS,
    ONE_COLUMN_LAWS,
    make_beyond_normal,
    make_one_column,
)

__all__ = [
    "BEYOND_NORMAL_TASKS",
    "ONE_COLUMN_LAWS",
    "make_beyond_normal",
    "make_gaussian",
    "make_one_column",
    "make_power_spectra",
    "make_shifted_classes",
    "make_sine",
    "make_student",
    "make_uniform_noise",
]
