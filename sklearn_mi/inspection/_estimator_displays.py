"""Plots of the intermediate estimates of a fitted estimator."""

from typing import Self

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.lines import Line2D

from .._typing import UserInput
from ._display import MI_LABEL, Z_95, Display, draw_truth, find_fitted


class TrainingTraceDisplay(Display):
    """A neural estimator's value on each batch, its moving average, and the truth.

    Parameters
    ----------
    trace, smoothed : array-like of shape (n_steps,)
        The estimate on each batch, and its moving average.
    truth : float or array-like of shape (n_steps,), optional
        The true MI.
    name : str, default="estimate"
        The legend's entry.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The smoothed line.
    ax_, figure_
        The matplotlib axes and figure.

    Examples
    --------
    >>> from sklearn_mi.inspection import TrainingTraceDisplay
    >>> display = TrainingTraceDisplay([0, 2, 1], [0, 1, 1], truth=1).plot()
    >>> display.line_.get_ydata()
    array([0., 1., 1.])
    """

    def __init__(
        self,
        trace: UserInput,
        smoothed: UserInput,
        *,
        truth: UserInput = None,
        name: str = "estimate",
    ) -> None:
        self.trace = np.asarray(trace, dtype=float)
        self.smoothed = np.asarray(smoothed, dtype=float)
        self.truth = truth
        self.name = name

    @classmethod
    def from_estimator(
        cls, estimator: UserInput, *, truth: UserInput = None, ax: Axes | None = None
    ) -> Self:
        """Plot ``trace_`` and ``smoothed_trace_``.

        Parameters
        ----------
        estimator : estimator
            A fitted neural estimator, or a pipeline or search that holds one.
        truth : float or array-like of shape (n_steps,), optional
            The true MI.
        ax : matplotlib axes, optional
            By default, those of a new figure.

        Returns
        -------
        TrainingTraceDisplay
            The plotted display.
        """
        fitted = find_fitted(estimator, "trace_", "neural estimator")
        traces = fitted.trace_, fitted.smoothed_trace_
        return cls(*traces, truth=truth, name=type(fitted).__name__).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        ax = self._store_axes(ax)
        steps = np.arange(1, len(self.trace) + 1)
        (self.line_,) = ax.plot(steps, self.smoothed, label=self.name, zorder=3)
        draw_truth(ax, self.truth, steps)
        # Quantiles set the limits, so that an outlier does not compress the scale.
        finite = self.trace[np.isfinite(self.trace)]
        if len(finite):
            ax.update_datalim([(1, y) for y in np.quantile(finite, [0.02, 0.98])])
        ax.autoscale_view()
        color = self.line_.get_color()
        raw = Line2D(steps, self.trace, color=color, alpha=0.25, lw=0.6, zorder=1)
        ax.add_artist(raw)
        ax.set(xlabel="Training step", ylabel=MI_LABEL)
        lines = {line.get_label(): line for line in ax.get_legend_handles_labels()[0]}
        ax.legend(handles=list(lines.values()), loc="best" if len(steps) < 1e4 else 2)
        return self


class BandwidthDisplay(Display):
    """EDGE's base estimate at each bandwidth, beside their weighted sum.

    A curve that still rises at the finest bandwidth indicates an underestimate.

    Parameters
    ----------
    bandwidths, base_estimates : array-like of shape (n_bandwidths,)
        As fitted by :class:`~sklearn_mi.EDGE`.
    estimate : float
        The ensemble's estimate.
    stderr : float, default=0
        Its standard error, drawn as a 95% band.
    truth : float, optional
        The true MI.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The base estimates.
    ax_, figure_
        The matplotlib axes and figure.

    Examples
    --------
    >>> from sklearn_mi import EDGE
    >>> from sklearn_mi.datasets import make_sine
    >>> from sklearn_mi.inspection import BandwidthDisplay
    >>> X, y, truth = make_sine(random_state=0)
    >>> display = BandwidthDisplay.from_estimator(EDGE().fit(X, y), truth=truth)
    """

    def __init__(
        self,
        bandwidths: UserInput,
        base_estimates: UserInput,
        estimate: float,
        *,
        stderr: float = 0.0,
        truth: float | None = None,
    ) -> None:
        self.bandwidths = np.asarray(bandwidths)
        self.base_estimates = np.asarray(base_estimates)
        self.estimate = estimate
        self.stderr = stderr
        self.truth = truth

    @classmethod
    def from_estimator(
        cls, estimator: UserInput, *, truth: float | None = None, ax: Axes | None = None
    ) -> Self:
        """Plot ``base_estimates_`` against ``bandwidths_``.

        Parameters
        ----------
        estimator : estimator
            A fitted EDGE, or a pipeline or search that holds one.
        truth : float, optional
            The true MI.
        ax : matplotlib axes, optional
            By default, those of a new figure.

        Returns
        -------
        BandwidthDisplay
            The plotted display.
        """
        edge = find_fitted(estimator, "bandwidths_", "EDGE")
        curve = edge.bandwidths_, edge.base_estimates_
        return cls(*curve, edge.mi_, stderr=edge.stderr_, truth=truth).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        ax = self._store_axes(ax)
        order = self.bandwidths.argsort()
        curve = self.bandwidths[order], self.base_estimates[order]
        (self.line_,) = ax.plot(*curve, "o-", label="base estimates")
        margin = Z_95 * self.stderr
        ax.axhline(self.estimate, color="C1", linestyle="--", label="ensemble")
        low, high = self.estimate - margin, self.estimate + margin
        ax.axhspan(low, high, color="C1", alpha=0.2, linewidth=0)
        draw_truth(ax, self.truth)
        is_wide = self.bandwidths.max() > 10 * self.bandwidths.min()
        scale = "log" if is_wide else "linear"
        ax.set(xlabel="Bandwidth", ylabel=MI_LABEL, xscale=scale)
        ax.legend()
        return self
