"""What the plots share. matplotlib is optional, so it is imported on first use."""

from collections.abc import Iterator

import numpy as np
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes
lazy from matplotlib.axis import Axis

from .._typing import Array, UserInput

MI_LABEL = "Mutual information (nats)"
Z_95 = 1.96  # the half-width of a 95% normal interval, in standard errors
PLAIN_TEXT = {"parse_math": False, "usetex": False}
_MAX_LABEL_LENGTH = 40
_MIN_FONT_SIZE = 5  # in points
_LINE_SPACING = 1.25  # the distance between labels, as a multiple of the font size
_CHARACTER_INCHES = 0.08  # the mean width at the default font size


class Display:
    """Holds the numbers of a plot, and after ``plot`` its ``ax_`` and ``figure_``."""

    def _store_axes(
        self, ax: Axes | None, size: tuple[float, float] | None = None
    ) -> Axes:
        """Store and return ``ax``, or the axes of a new figure of ``size`` inches."""
        if ax is None:
            try:
                ax = pyplot.subplots(figsize=size, layout="constrained")[1]
            except ImportError as error:
                raise ImportError(
                    f"{type(self).__name__} needs matplotlib: pip install matplotlib."
                ) from error
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def iterate_estimators(estimator: UserInput) -> Iterator[UserInput]:
    """Yield ``estimator``, then its steps, callbacks and wrapped estimators, deeply."""
    yield estimator
    named = [*getattr(estimator, "steps", []), *getattr(estimator, "callbacks_", [])]
    wrapped = [getattr(estimator, n, None) for n in ("best_estimator_", "estimator_")]
    for part in [part for _, part in named] + wrapped:
        if part is not None:
            yield from iterate_estimators(part)


def find_fitted(estimator: UserInput, attribute: str, expected: str) -> UserInput:
    """Return the first of the nested estimators that has ``attribute``."""
    for part in iterate_estimators(estimator):
        if hasattr(part, attribute):
            return part
    raise ValueError(
        f"Expected a fitted {expected}, but this {type(estimator).__name__} has "
        f"no {attribute}."
    )


def format_names(names: UserInput, count: int) -> Array:
    """Return ``count`` names as strings: x0, x1, ... if ``names`` is None."""
    names = [f"x{j}" for j in range(count)] if names is None else list(map(str, names))
    if len(names) != count:
        raise ValueError(f"Got {len(names)} names for {count} columns.")
    return np.array(names, dtype=object)


def truncate_names(names: Array) -> list[str]:
    limit = _MAX_LABEL_LENGTH
    return [name if len(name) <= limit else name[: limit - 1] + "…" for name in names]


def label_ticks(axis: Axis, positions: Array, names: Array, **style: object) -> None:
    """Show ``names`` as plain text, in which a dollar sign starts no formula."""
    axis.set_ticks(positions, truncate_names(names), minor=False, **PLAIN_TEXT, **style)


def label_dense_ticks(
    axis: Axis,
    positions: Array,
    names: Array,
    inches: float | None = None,
    **style: object,
) -> None:
    """Label ticks 1 unit apart with text across the axis, in a font that fits.

    If the smallest legible font does not fit, only every k-th tick is labeled.
    ``inches`` is the length of the axis after layout, by default its present length.
    """
    ax, is_horizontal = axis.axes, axis is axis.axes.xaxis
    pixels = ax.bbox.width if is_horizontal else ax.bbox.height
    inches = inches or pixels / ax.figure.dpi
    points = 72 * inches / np.ptp(axis.get_view_interval())
    step = int(np.ceil(_MIN_FONT_SIZE * _LINE_SPACING / points))
    default_size = axis.get_major_ticks(1)[0].label1.get_fontsize()
    size = min(default_size, step * points / _LINE_SPACING)
    label_ticks(axis, positions[::step], names[::step], fontsize=size, **style)


def compute_axis_inches(label_count: int) -> float:
    """Return an axis length that fits the labels: 11 inches for 80, and at most 16."""
    return min(0.2 * label_count, 6 + label_count / 16, 16)


def estimate_label_inches(names: Array) -> float:
    """Return the approximate width of the longest label."""
    return _CHARACTER_INCHES * max(map(len, truncate_names(names)), default=0)


def draw_truth(ax: Axes, truth: UserInput, steps: UserInput = None) -> None:
    """Draw the true MI, if it is known: one value, or one for each of ``steps``."""
    if np.ndim(truth):
        ax.plot(steps, truth, color="black", linewidth=1, label="truth")
    elif truth is not None:
        ax.axhline(truth, color="black", linewidth=1, label="truth")
