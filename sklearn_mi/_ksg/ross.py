"""The estimator of Ross (2014) for single columns against labels, on sorted ranks."""

import numpy as np

from .._stats.ranks import compute_sorted_quantiles, sort_rows, take_rows
from .._typing import Array
from .terms import BallCounts, compute_terms


def compute_ross_terms(columns: Array, labels: Array, k: int) -> Array:
    """Return the terms of (n_columns, n) ``columns`` against the (n,) codes ``labels``.

    Each column's terms are in no fixed order. Of two neighbors at one distance, the one
    toward the median counts as nearer, since ranks would otherwise tie all the time.
    """
    order, starts = sort_rows(columns)
    is_untied = starts.all(axis=1)
    if is_untied.any() and not is_untied.all():  # no column may affect another's terms
        terms = np.empty(columns.shape)
        for mask in (is_untied, ~is_untied):
            terms[mask] = compute_ross_terms(columns[mask], labels, k)
        return terms
    n, class_sizes = len(labels), np.bincount(labels)
    small_labels = labels.astype(np.min_scalar_type(len(class_sizes)))  # for radix sort
    by_class = small_labels.take(order).argsort(axis=1, kind="stable")
    in_class = class_sizes.repeat(class_sizes) - 1
    # Each class gets its own segment of one axis, long enough for any window.
    span = 8 * n
    dtype = np.int32 if span * (len(class_sizes) + 2) < 2**29 else np.int64
    class_offset = np.arange(len(class_sizes), dtype=dtype).repeat(class_sizes) * span

    if is_untied.all():
        rank: Array = by_class.astype(dtype)
        left, right = _find_windows(rank + class_offset, 2 * rank >= n, k, span)
        marginal = np.minimum(left, rank) + np.minimum(right, n - 1 - rank)
        return compute_terms((np.minimum(in_class, k - 1), marginal, in_class), n - 1)

    doubled_ranks = np.rint(2 * n * compute_sorted_quantiles(starts)).astype(dtype)
    rank = take_rows(doubled_ranks, by_class)
    left, right = _find_windows(rank + class_offset, rank > n, k, span)
    # With an offset for each column, one flat search serves all the columns.
    column_offset = np.arange(len(columns))[:, None] * span
    marginal_key = rank + column_offset
    count_below = np.append(0, np.bincount(marginal_key.ravel()).cumsum())
    joint_key = rank + class_offset + column_offset * len(class_sizes)

    def count_windows(rows: slice | Array, padding: int = 1) -> BallCounts:
        start, stop = -left[rows] - padding, right[rows] + padding + 1
        joint = joint_key.ravel().searchsorted(joint_key[rows] + stop)
        joint -= joint_key.ravel().searchsorted(joint_key[rows] + start)
        marginal = count_below.take(marginal_key[rows] + stop, mode="clip")
        marginal -= count_below.take(marginal_key[rows] + start, mode="clip")
        return joint - 1, marginal - 1, np.broadcast_to(in_class, rank.shape)[rows]

    return compute_terms(count_windows(slice(None), padding=0), n - 1, count_windows)


def _find_windows(
    positions: Array, is_upper: Array, k: int, span: int
) -> tuple[Array, Array]:
    """Return each point's extent to the left and right, short of its k-th neighbor.

    ``positions`` has shape (n_columns, n) and sorted rows. ``is_upper`` marks points
    above the median. Distances are doubled, so that their last bit can break ties.
    """
    n = positions.shape[1]
    k = min(k, n)
    padded = np.empty((len(positions), n + 2 * k), dtype=positions.dtype)
    center: Array = np.multiply(positions, 2, out=padded[:, k:-k])
    padded[:, :k], padded[:, -k:] = center[:, :1] - span, center[:, -1:] + span
    left_origin, right_origin = center - is_upper, center + ~is_upper
    radius: Array = np.full_like(positions, span // 2 + 2)
    for start in range(k + 1):  # each run of k + 1 points that contains the center
        leftward: Array = left_origin - padded[:, start : start + n]
        rightward: Array = padded[:, start + k : start + k + n] - right_origin
        np.maximum(leftward, rightward, out=leftward)
        np.minimum(radius, leftward, out=radius)
    radius -= 1
    left, right = (radius + is_upper) >> 1, (radius + ~is_upper) >> 1
    return np.maximum(left, 0), np.maximum(right, 0)
