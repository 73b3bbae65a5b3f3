"""The result of a fit, and the warning that it may be far too low."""

from dataclasses import dataclass

from .._validation import warn_caller

Z_95 = 1.96  # the half-width of a 95% normal interval, in standard errors


class SaturationWarning(UserWarning):
    """The estimate is about the most that this many rows can show, or still rising."""


@dataclass(frozen=True)
class Estimate:
    """An unclipped estimate in nats. If ``is_saturated``, the MI may be far higher.

    ``underfitting`` is the nats that more rows or a better model would plausibly add.
    """

    value: float
    stderr: float
    is_saturated: bool = False
    underfitting: float = 0.0


def warn_saturated(value: float, subject: str) -> None:
    warn_caller(
        f"{value:.3g} nats is about the most that {subject} can show with this many "
        "rows; the true MI may be much higher.",
        SaturationWarning,
    )
