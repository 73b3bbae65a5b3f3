"""The plot of an information plane."""

from itertools import cycle
from typing import Self, cast

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import Collection
lazy from matplotlib.colors import SymLogNorm
lazy from matplotlib.ticker import SymmetricalLogLocator

from .._typing import UserInput
from ._display import PLAIN_TEXT, Display, find_fitted, format_names


class InformationPlaneDisplay(Display):
    """Each layer's path through I(X; T) and I(T; Y), colored by epoch.

    Parameters
    ----------
    mi_input, mi_target : array-like of shape (n_records, n_layers)
        I(X; T) and I(T; Y).
    epochs : array-like of shape (n_records,)
        When each record was made.
    layers : list of str, optional
        The layers' names.

    Attributes
    ----------
    scatters_ : list of matplotlib PathCollection
        The points of each layer.
    ax_, figure_
        The matplotlib axes and figure.

    Examples
    --------
    >>> from sklearn_mi.inspection import InformationPlaneDisplay
    >>> display = InformationPlaneDisplay([[5], [3]], [[1], [2]], [0, 10]).plot()
    >>> len(display.scatters_)
    1
    """

    def __init__(
        self,
        mi_input: UserInput,
        mi_target: UserInput,
        epochs: UserInput,
        *,
        layers: UserInput = None,
    ) -> None:
        self.mi_input = np.asarray(mi_input)
        self.mi_target = np.asarray(mi_target)
        self.epochs = np.asarray(epochs)
        self.layers = format_names(layers, self.mi_input.shape[1])

    @classmethod
    def from_estimator(
        cls, estimator: UserInput, *, ax: Axes | None = None, colorbar: bool = True
    ) -> Self:
        """Plot the records of an :class:`InformationPlane`.

        Parameters
        ----------
        estimator : InformationPlane or skorch net
            The callback, or a fitted net that has one.
        ax : matplotlib axes, optional
            By default, those of a new figure.
        colorbar : bool, default=True
            Whether to draw the scale of epochs.

        Returns
        -------
        InformationPlaneDisplay
            The plotted display.
        """
        plane = find_fitted(estimator, "mi_input_", "InformationPlane")
        records = plane.mi_input_, plane.mi_target_, plane.epochs_
        return cls(*records, layers=plane.layers_).plot(ax, colorbar=colorbar)

    def plot(self, ax: Axes | None = None, *, colorbar: bool = True) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        if not len(self.epochs):
            raise ValueError("The information plane has no records to plot.")
        ax = self._store_axes(ax)
        # The coordinates change most in the first epochs.
        norm = SymLogNorm(1, linscale=0.3, vmin=0, vmax=max(1, self.epochs.max()))
        self.scatters_ = []
        for x, y, marker in zip(self.mi_input.T, self.mi_target.T, cycle("os^DvP*X")):
            ax.plot(x, y, color="0.75", linewidth=0.8, zorder=1)
            points = ax.scatter(x, y, s=24, c=self.epochs, marker=marker, norm=norm)
            self.scatters_.append(points)
        legend = ax.legend(self.scatters_, list(self.layers), title="Layer")
        for text, handle in zip(legend.texts, legend.legend_handles, strict=True):
            text.set(**PLAIN_TEXT)
            cast("Collection", handle).set(array=None, color="0.3")
        ax.set(xlabel="I(X; T) (nats)", ylabel="I(T; Y) (nats)")
        if colorbar:
            ticks = SymmetricalLogLocator(base=10, linthresh=1, subs=[1, 3])
            bar = self.figure_.colorbar(points, ax=ax, ticks=ticks, format="%g")
            bar.set_label("Epoch")
        return self
