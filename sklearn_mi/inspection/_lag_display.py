"""The plot of mutual information against the lag."""

from typing import Self

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.lines import Line2D

from .._data.frames import convert_to_2d, get_column_names
from .._functions import lagged_mutual_info
from .._typing import MissingPolicy, UserInput
from .._validation import OPEN_UNIT_INTERVAL, POSITIVE_INTEGER, validate_keywords
from ._display import MI_LABEL, PLAIN_TEXT, Display, format_names, truncate_names


class LaggedMIDisplay(Display):
    """The MI of each column with the target, against the lag by which it leads.

    Parameters
    ----------
    lags : array-like of shape (n_lags,)
        The shifts in rows.
    scores : array or data frame of shape (n_lags, n_features) or (n_lags,)
        From :func:`~sklearn_mi.lagged_mutual_info` or
        :func:`~sklearn_mi.transfer_entropy`.
    pvalues : like ``scores``, optional
        Lags that are not significant get a hollow marker.
    feature_names : list of str, optional
        By default, the frame's labels.
    label : str, default="Mutual information (nats)"
        The title of the vertical axis.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        The curves, the highest peak first.
    markers_ : list of matplotlib PathCollection
        Their points.
    ax_, figure_
        The matplotlib axes and figure.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_mi.inspection import LaggedMIDisplay
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> display = LaggedMIDisplay.from_data(x, np.roll(x, 3) + noise, range(-5, 6))
    >>> display.lags[display.scores.argmax()].item()
    3
    """

    def __init__(
        self,
        lags: UserInput,
        scores: UserInput,
        *,
        pvalues: UserInput = None,
        feature_names: UserInput = None,
        label: str = MI_LABEL,
    ) -> None:
        self.lags, self.label = np.atleast_1d(lags), label
        self.scores = np.c_[np.asarray(scores, dtype=float)]
        self.pvalues = None if pvalues is None else np.c_[np.asarray(pvalues, float)]
        if len(self.scores) != len(self.lags):
            raise ValueError(
                f"Got {len(self.lags)} lags for {len(self.scores)} rows of scores."
            )
        if self.pvalues is not None and self.pvalues.shape != self.scores.shape:
            raise ValueError(
                f"pvalues has shape {self.pvalues.shape}, not {self.scores.shape}."
            )
        names = get_column_names(scores) if feature_names is None else feature_names
        self.feature_names = format_names(names, self.scores.shape[1])

    @classmethod
    def from_data(
        cls,
        x: UserInput,
        y: UserInput,
        lags: UserInput,
        *,
        units: str = "nats",
        missing: MissingPolicy = "category",
        groups: UserInput = None,
        block_size: int | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Compute and plot :func:`~sklearn_mi.lagged_mutual_info`, with its p-values.

        Parameters
        ----------
        x, y, lags, units, missing, groups, block_size
            Its arguments. For its other options, pass its results to the constructor.
        ax : matplotlib axes, optional
            By default, those of a new figure.

        Returns
        -------
        LaggedMIDisplay
            The plotted display.
        """
        scores, pvalues = lagged_mutual_info(
            convert_to_2d(x),
            y,
            lags,
            pvalues=True,
            units=units,
            missing=missing,
            groups=groups,
            block_size=block_size,
        )
        label = MI_LABEL.replace("nats", units)
        return cls(lags, scores, pvalues=pvalues, label=label).plot(ax)

    @validate_keywords(max_features=[POSITIVE_INTEGER], alpha=[OPEN_UNIT_INTERVAL])
    def plot(
        self, ax: Axes | None = None, *, max_features: int = 10, alpha: float = 0.05
    ) -> Self:
        """Draw the ``max_features`` highest curves, and return the display.

        The markers of p-values above ``alpha`` are hollow.
        """
        ax, order = self._store_axes(ax), self.lags.argsort()
        best = np.argsort(-self.scores.max(axis=0), kind="stable")[:max_features]
        lags, scores = self.lags[order], self.scores[order][:, best]
        is_hollow = np.zeros(scores.shape, dtype=bool)
        if self.pvalues is not None:
            is_hollow = self.pvalues[order][:, best] > alpha
        self.lines_, self.markers_ = ax.plot(lags, scores), []
        for line, values, mask in zip(self.lines_, scores.T, is_hollow.T, strict=True):
            color = line.get_color()
            faces = [ax.get_facecolor() if flag else color for flag in mask]
            self.markers_.append(
                ax.scatter(lags, values, 20, fc=faces, ec=color, zorder=3)
            )
        handles, labels = [*self.lines_], truncate_names(self.feature_names[best])
        if is_hollow.any():
            handles.append(Line2D([], [], c="0.4", ls="", marker="o", mfc="none"))
            labels.append(f"p > {alpha:g}")
        for text in ax.legend(handles, labels).get_texts():
            text.set(**PLAIN_TEXT)
        ax.axhline(0, color="0.75", linewidth=0.8, zorder=1)
        if lags[0] < 0 < lags[-1]:
            ax.axvline(0, color="0.75", linewidth=0.8, zorder=1)
        ax.locator_params(axis="x", integer=True)
        ax.set_xlabel("Lag (rows by which the column leads the target)")
        ax.set_ylabel(self.label)
        return self
