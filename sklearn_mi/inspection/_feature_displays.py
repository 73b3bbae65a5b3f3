"""Plots of a fitted selector: its column scores, and its steps."""

from typing import Self

import numpy as np
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.utils.validation import check_is_fitted
lazy from matplotlib.axes import Axes

from .._typing import Array, UserInput
from .._validation import POSITIVE_INTEGER, validate_keywords
from ..feature_selection import FeaturewiseMI
from ._display import (
    MI_LABEL,
    Z_95,
    Display,
    compute_axis_inches,
    estimate_label_inches,
    find_fitted,
    format_names,
    iterate_estimators,
    label_dense_ticks,
    label_ticks,
)

# Pickles of version 1 name this module.
from ._pairwise_display import PairwiseMIDisplay as PairwiseMIDisplay

_DEFAULT_BEST_COUNT, _MAX_SELECTED_COUNT = 20, 100
_MAX_SLANTED_LABELS = 10


def _get_feature_names(fitted: UserInput, names: UserInput) -> Array:
    names = getattr(fitted, "feature_names_in_", None) if names is None else names
    return format_names(names, fitted.n_features_in_)


def _find_scores(estimator: UserInput) -> tuple[UserInput, UserInput, UserInput]:
    """Return column scores, their errors, and the estimator that names the columns."""
    for outer in iterate_estimators(estimator):
        inner = outer
        if isinstance(outer, SelectFromModel):
            inner = getattr(outer, "estimator_", None)
        elif isinstance(outer, RFE):
            raise ValueError(
                "RFE keeps the scores of its last columns only. Plot a FeaturewiseMI "
                "that is fitted on all of them."
            )
        if isinstance(inner, FeaturewiseMI):
            check_is_fitted(inner)
            return inner.feature_importances_, inner.stderr_, outer
    fitted = find_fitted(estimator, "scores_", "MISelector or FeaturewiseMI")
    return fitted.scores_, getattr(fitted, "stderr_", None), fitted


class FeatureScoreDisplay(Display):
    """The MI of each column with the target, best first, with 95% error bars.

    Parameters
    ----------
    scores : array-like of shape (n_features,)
        Each column's MI.
    stderr : array-like of shape (n_features,), optional
        Their standard errors.
    feature_names : list of str, optional
        By default, x0, x1 and so on.
    selected : array-like of bool of shape (n_features,), optional
        Its columns get a filled bar, a filled marker and a bold name. The others are
        drawn hollow.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
        The bars, best first.
    ax_, figure_
        The matplotlib axes and figure.

    Examples
    --------
    >>> from sklearn_mi.inspection import FeatureScoreDisplay
    >>> display = FeatureScoreDisplay([0.1, 0.4], stderr=[0.01, 0.02]).plot()
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['x1', 'x0']
    """

    def __init__(
        self,
        scores: UserInput,
        *,
        stderr: UserInput = None,
        feature_names: UserInput = None,
        selected: UserInput = None,
    ) -> None:
        self.scores = np.asarray(scores, dtype=float)
        self.stderr = None if stderr is None else np.asarray(stderr)
        self.feature_names = format_names(feature_names, len(self.scores))
        self.selected = None if selected is None else np.asarray(selected, dtype=bool)

    @classmethod
    def from_estimator(
        cls,
        estimator: UserInput,
        *,
        feature_names: UserInput = None,
        max_features: int | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the scores of a fitted selector.

        Parameters
        ----------
        estimator : estimator
            A fitted ``MISelector``, ``FeaturewiseMI`` or ``SelectKBest``, or a
            pipeline, search or ``SelectFromModel`` that holds one.
        feature_names : list of str, optional
            By default, those seen in ``fit``.
        max_features : int, optional
            How many of the best columns to show. By default, the best 20, and up to
            100 selected columns whatever their scores.
        ax : matplotlib axes, optional
            By default, those of a new figure.

        Returns
        -------
        FeatureScoreDisplay
            The plotted display.
        """
        scores, stderr, fitted = _find_scores(estimator)
        return cls(
            scores,
            stderr=stderr,
            feature_names=_get_feature_names(fitted, feature_names),
            selected=fitted.get_support() if hasattr(fitted, "get_support") else None,
        ).plot(ax, max_features=max_features)

    @validate_keywords(max_features=[POSITIVE_INTEGER, None])
    def plot(self, ax: Axes | None = None, *, max_features: int | None = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display.

        ``max_features`` is as in :meth:`from_estimator`.
        """
        ranking = np.argsort(-self.scores, kind="stable")
        ranks = np.arange(len(ranking))[: max_features or _DEFAULT_BEST_COUNT]
        if max_features is None and self.selected is not None:
            selected_ranks = np.flatnonzero(self.selected[ranking])
            ranks = np.union1d(ranks, selected_ranks[:_MAX_SELECTED_COUNT])
        shown, rows = ranking[ranks], np.arange(len(ranks))
        ax = self._store_axes(ax, (6.4, min(1.7 + 0.22 * len(rows), 60)))
        margins = None if self.stderr is None else Z_95 * self.stderr[shown]
        self.bars_ = ax.barh(rows, self.scores[shown], xerr=margins, color="C0")
        # An empty band under the last bar keeps the legend from covering any.
        bottom = len(rows) + (-0.4 if self.selected is None else 0.8)
        ax.set(xlabel=MI_LABEL, ylim=(bottom, -0.6), xlim=(0, None))
        label_dense_ticks(ax.yaxis, rows, self.feature_names[shown])
        if self.selected is not None:
            self._mark_selection(shown, self.selected)
        for row in np.flatnonzero(ranks != rows)[:1]:  # ranks are skipped from here on
            ax.axhline(row - 0.5, color="0.5", linestyle=":", linewidth=1)
        return self

    def _mark_selection(self, shown: Array, selected: Array) -> None:
        """Fill the selected bars, and add markers and bold names for scores of 0."""
        ax, handles = self.ax_, []
        for row, label in zip(ax.get_yticks(), ax.get_yticklabels(), strict=True):
            label.set_fontweight("bold" if selected[shown[int(row)]] else "normal")
        for name, mask, face_color, edge_color in (
            ("selected", selected, "C0", "C0"),
            ("left out", ~selected, "white", "0.45"),
        ):
            rows, count = np.flatnonzero(mask[shown]), np.count_nonzero(mask)
            for row in rows:
                self.bars_[row].set(facecolor=face_color, edgecolor=edge_color)
            counts = count if len(rows) == count else f"{len(rows)} of {count} shown"
            handles += ax.plot(
                self.scores[shown[rows]],
                rows,
                "o",
                markerfacecolor=face_color,
                markeredgecolor="black",
                clip_on=False,
                in_layout=False,
                zorder=3,
                label=f"{name} ({counts})",
            )
        ax.legend(
            handles=handles,
            loc="lower right",
            ncols=2,
            fontsize="small",
            frameon=False,
            borderaxespad=0,
            columnspacing=0.5,
            handletextpad=0,
        )


class SelectionPathDisplay(Display):
    """The columns that a selector chose, in order, and the gain of each.

    Parameters
    ----------
    gains : array-like of shape (n_selected,)
        The criterion's value at each step.
    feature_names : list of str, optional
        The column taken at each step.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The gains.
    ax_, figure_
        The matplotlib axes and figure.

    Examples
    --------
    >>> from sklearn_mi.inspection import SelectionPathDisplay
    >>> display = SelectionPathDisplay([0.5, 0.2], feature_names=["a", "b"]).plot()
    """

    def __init__(self, gains: UserInput, *, feature_names: UserInput = None) -> None:
        self.gains = np.asarray(gains, dtype=float)
        self.feature_names = format_names(feature_names, len(self.gains))

    @classmethod
    def from_estimator(
        cls,
        estimator: UserInput,
        *,
        feature_names: UserInput = None,
        ax: Axes | None = None,
    ) -> Self:
        """Plot ``gains_`` along ``order_``.

        Parameters
        ----------
        estimator : estimator
            A fitted ``MISelector``, or a pipeline or search that holds one.
        feature_names : list of str, optional
            The names of all columns. By default, those seen in ``fit``.
        ax : matplotlib axes, optional
            By default, those of a new figure.

        Returns
        -------
        SelectionPathDisplay
            The plotted display.
        """
        fitted = find_fitted(estimator, "order_", "MISelector")
        names = _get_feature_names(fitted, feature_names)
        return cls(fitted.gains_, feature_names=names[fitted.order_]).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        steps, names = np.arange(1, len(self.gains) + 1), self.feature_names
        width = max(5.4, compute_axis_inches(len(steps)))
        inches = width if ax is None else None
        ax = self._store_axes(ax, (width + 1, 4 + estimate_label_inches(names)))
        (self.line_,) = ax.plot(steps, self.gains, "o-", markersize=5)
        ax.axhline(0, color="0.75", linewidth=0.8, zorder=1)
        ax.set(xlabel="Column, in order of selection", ylabel="Gain (nats)")
        ax.set_xlim(0.5, max(len(steps), 1) + 0.5)
        if len(steps) > _MAX_SLANTED_LABELS:
            label_dense_ticks(ax.xaxis, steps, names, inches, rotation=90)
            ax.grid(axis="x", color="0.92")
        else:
            style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
            label_ticks(ax.xaxis, steps, names, **style)
        if not len(steps):
            ax.set(ylim=(0, 1), yticks=[])
            ax.text(1, 0.5, "No column was selected", ha="center", va="center")
        return self
