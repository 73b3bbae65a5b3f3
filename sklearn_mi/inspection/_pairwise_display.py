"""The heat map of the MI between all pairs of columns."""

from typing import Self

import numpy as np
from scipy.spatial.distance import pdist, squareform
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import PowerNorm
lazy from scipy.cluster.hierarchy import leaves_list, linkage

from .._data.frames import get_column_names, is_frame
from .._functions import pairwise_mutual_info
from .._typing import Array, UserInput
from .._validation import validate_keywords
from ._display import (
    MI_LABEL,
    Display,
    compute_axis_inches,
    estimate_label_inches,
    format_names,
    label_dense_ticks,
)

# The square root of a small MI is proportional to a correlation.
_COLOR_EXPONENT = 0.5
_MIN_OUTLIER = 0.5  # keeps a color scale from spanning only the noise of the estimates
# The distances between 500 columns. Optimal leaf ordering takes cubic time.
_MAX_OPTIMIZED_DISTANCES = 125_000


def _is_symmetric(matrix: Array) -> bool:
    is_square = len(matrix) == len(matrix.T)
    return is_square and np.allclose(matrix, matrix.T, equal_nan=True)


def _choose_color_limit(pairs: Array) -> float:
    """Return the largest value, or a lower limit if a few ``pairs`` are outliers.

    The candidates are the top two or the top 1%, but at most a fifth of the values.
    An outlier is over three times the largest of the others.
    """
    values = np.sort(pairs[np.isfinite(pairs)])
    candidate_count = min(max(2, len(values) // 100), len(values) // 5)
    others = values[: len(values) - candidate_count]
    limit = max(3 * others.max(initial=0), _MIN_OUTLIER)
    return float(min(values.max(initial=0), limit) or 1)


def _order_leaves(distances: Array) -> Array:
    """Return the leaf order of average linkage, for condensed ``distances``."""
    if not distances.size:
        return np.arange(1)
    is_small = distances.size <= _MAX_OPTIMIZED_DISTANCES
    tree = linkage(distances, "average", optimal_ordering=is_small)
    return np.asarray(leaves_list(tree))


class PairwiseMIDisplay(Display):
    """A heat map of the MI between all pairs of columns.

    Rows and columns are drawn in the order of a hierarchical clustering. The color
    follows the square root of the MI, and an arrow on the color bar shows that outliers
    exceed its range. A column's MI with itself is left blank, as is NaN.

    Parameters
    ----------
    matrix : array or data frame of shape (n_rows, n_columns)
        From :func:`~sklearn_mi.pairwise_mutual_info`.
    row_names, column_names : list of str, optional
        By default, the frame's labels.
    label : str, default="Mutual information (nats)"
        The title of the color bar.

    Attributes
    ----------
    image_ : matplotlib AxesImage
        The map.
    row_order_, column_order_ : ndarray of int
        The indices into ``matrix`` of the rows and the columns, as they are drawn.
    ax_, figure_
        The matplotlib axes and figure.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_mi.inspection import PairwiseMIDisplay
    >>> display = PairwiseMIDisplay.from_data(load_diabetes(as_frame=True).data)
    >>> display.matrix.shape
    (10, 10)
    """

    def __init__(
        self,
        matrix: UserInput,
        *,
        row_names: UserInput = None,
        column_names: UserInput = None,
        label: str = MI_LABEL,
    ) -> None:
        self.matrix = np.asarray(matrix, dtype=float)
        height, width = self.matrix.shape
        if column_names is None:
            column_names = get_column_names(matrix)
        if row_names is None and is_frame(matrix):
            # Only pandas labels the rows.
            default = column_names if _is_symmetric(self.matrix) else None
            row_names = getattr(matrix, "index", default)
        self.row_names = format_names(row_names, height)
        self.column_names = format_names(column_names, width)
        self.label = label

    @classmethod
    def from_data(
        cls,
        X: UserInput,
        Y: UserInput = None,
        *,
        units: str = "nats",
        cluster: bool = True,
        ax: Axes | None = None,
    ) -> Self:
        """Compute and plot :func:`~sklearn_mi.pairwise_mutual_info`.

        Parameters
        ----------
        X, Y : array or data frame
            Its arguments.
        units : {"nats", "bits", "correlation", "normalized"}, default="nats"
            The scale. For its other options, pass its result to the constructor.
        cluster : bool, default=True
            Whether to draw related columns next to each other, or in the given order.
            ``matrix`` and the names keep the given order in both cases.
        ax : matplotlib axes, optional
            By default, those of a new figure.

        Returns
        -------
        PairwiseMIDisplay
            The plotted display.
        """
        matrix = pairwise_mutual_info(X, Y, units=units)
        label = MI_LABEL.replace("nats", units)
        display = cls(matrix, row_names=get_column_names(X), label=label)
        return display.plot(ax, cluster=cluster)

    @validate_keywords(cluster=["boolean"])
    def plot(self, ax: Axes | None = None, *, cluster: bool = True) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display.

        ``cluster`` is as in :meth:`from_data`.
        """
        values, names = self.matrix.copy(), (self.row_names, self.column_names)
        is_self_comparison = _is_symmetric(values) and np.array_equal(*names)
        pairs = values
        if is_self_comparison:
            np.fill_diagonal(values, np.nan)
            pairs = values[np.tri(len(values), dtype=bool)]
        limit = _choose_color_limit(pairs)
        self.row_order_: Array = np.arange(len(values))
        self.column_order_: Array = np.arange(values.shape[1])
        if cluster:
            shades = np.nan_to_num(values).clip(0, limit) ** _COLOR_EXPONENT
            if is_self_comparison:
                distances = squareform(shades.max() - shades, checks=False)
                self.row_order_ = self.column_order_ = _order_leaves(distances)
            else:
                self.row_order_ = _order_leaves(pdist(shades))
                self.column_order_ = _order_leaves(pdist(shades.T))
        height, width = (max(3.5, compute_axis_inches(n)) for n in values.shape)
        y_inches, x_inches = (height, width) if ax is None else (None, None)
        width += estimate_label_inches(self.row_names) + 1.2 + width / 8  # color bar
        height += estimate_label_inches(self.column_names) + 0.4
        ax = self._store_axes(ax, (width, height))
        values = values[self.row_order_][:, self.column_order_]
        norm = PowerNorm(_COLOR_EXPONENT, 0, limit)
        self.image_ = ax.imshow(
            values, norm=norm, aspect="auto", interpolation="nearest"
        )
        extend = "max" if np.any(values > limit) else "neither"
        self.figure_.colorbar(self.image_, ax=ax, extend=extend, label=self.label)
        for axis, labels, inches, rotation in (
            (ax.yaxis, self.row_names[self.row_order_], y_inches, 0),
            (ax.xaxis, self.column_names[self.column_order_], x_inches, 90),
        ):
            positions = np.arange(len(labels))
            label_dense_ticks(axis, positions, labels, inches, rotation=rotation)
        return self
