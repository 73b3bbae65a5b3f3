"""Neighbor counts in the maximum norm, on points from ``coordinates``."""

import numpy as np
from scipy.spatial import cKDTree

from .._stats.hashing import hash_rows
from .._stats.levels import Levels
from .._typing import Array
from .all_pairs import MAX_ALL_PAIRS_ROWS, compute_all_pairs_terms
from .coordinates import CATEGORY_SPACING, MAX_DISTANCE
from .strips import MAX_STRIP_NEIGHBORS, search_strips
from .terms import BallCounts, compute_terms


def compute_pair_terms(x: Levels, y: Levels, k: int) -> Array:
    """Return the terms of the ranks of two columns, in any order."""
    a, b = x.doubled_ranks, y.doubled_ranks
    if k < len(a) <= MAX_ALL_PAIRS_ROWS:
        is_untied = x.is_untied and y.is_untied
        return compute_all_pairs_terms(a, b, k, _can_overshoot(k, is_untied))
    return compute_neighbor_terms(a[:, None].astype(float), b[:, None].astype(float), k)


def _can_overshoot(k: int, is_untied_plane: bool) -> bool:
    """Without tied values a step drops four rows at most, and seldom 3 neighbors."""
    return k < 3 or not is_untied_plane


def compute_neighbor_terms(
    x: Array, y: Array, k: int, queries: Array | None = None
) -> Array:
    """Return the terms of the rows of (n, p) ``x`` and (n, q) ``y``, in any order.

    Given (m, p + q) ``queries``, return their terms among those rows instead.
    """
    n, x_width, self_count = len(x), x.shape[1], int(queries is None)
    points = np.hstack([x, y])
    unique_points, sizes = _merge_equal_points(points)
    count = min(k + self_count, n)
    is_planar = points.shape[1] == 2 and k <= min(MAX_STRIP_NEIGHBORS, n - 1)
    if queries is None and is_planar and sizes is None and _are_ranks(points):
        centers, distances, is_uncertain = search_strips(points, k)
        if is_uncertain.any():
            tree, uncertain = _build_tree(centers), centers[is_uncertain]
            distances[is_uncertain] = _find_neighbors(tree, uncertain, count)[0]
    else:
        tree = _build_tree(unique_points)
        # Queries in the tree's own order stay in the cache.
        centers = unique_points[tree.indices] if queries is None else queries
        distances, indices = _find_neighbors(tree, centers, count)
    radius, neighbor_sizes = distances[:, -1], np.array(1)
    if sizes is not None:
        neighbor_sizes = np.append(sizes, n)[indices]
        is_enough = neighbor_sizes.cumsum(axis=1) >= count
        radius = np.where(is_enough, distances, np.inf).min(axis=1)

    def count_next_ball(rows: Array) -> BallCounts:
        is_finite = radius[rows] < MAX_DISTANCE
        finite_centers, radii = centers[rows][is_finite], radius[rows][is_finite]
        counts = np.full((3, len(is_finite)), n)
        counts[0, is_finite] = _count_in_balls(points, finite_centers, radii)
        counts[1, is_finite] = _count_in_balls(x, finite_centers[:, :x_width], radii)
        counts[2, is_finite] = _count_in_balls(y, finite_centers[:, x_width:], radii)
        return tuple(counts - self_count)

    open_radius = np.clip(radius - 1, 0, MAX_DISTANCE)
    is_inside = distances <= open_radius[:, None]
    joint = np.einsum("ij->i", is_inside * neighbor_sizes) - self_count
    in_x = _count_in_balls(x, centers[:, :x_width], open_radius) - self_count
    in_y = _count_in_balls(y, centers[:, x_width:], open_radius) - self_count
    can_overshoot = _can_overshoot(k, is_planar and _is_untied(x) and _is_untied(y))
    count_next = count_next_ball if can_overshoot else None
    terms = compute_terms((joint, in_x, in_y), n - self_count, count_next)
    if sizes is None or queries is not None:
        return terms
    return terms.repeat(sizes[tree.indices])


def _build_tree(points: Array) -> cKDTree:
    return cKDTree(points, 32, balanced_tree=False, compact_nodes=points.shape[1] > 2)


def _find_neighbors(tree: cKDTree, centers: Array, count: int) -> tuple[Array, Array]:
    """Return the distances and indices of ``count`` neighbors within each category."""
    ranks = range(1, count + 1)
    result = tree.query(centers, ranks, p=np.inf, distance_upper_bound=MAX_DISTANCE)
    return tuple(result)


def _are_ranks(points: Array) -> bool:
    return bool(points.min() >= 0 and points.max() <= 2 * len(points))


def _is_untied(points: Array) -> bool:
    """Return whether the first column has no two equal values."""
    return bool(np.diff(np.sort(points[:, 0])).all())


def _merge_equal_points(points: Array) -> tuple[Array, Array | None]:
    """Return the unique rows and their counts, or None if each count is 1.

    A k-d tree takes quadratic time on equal rows.
    """
    if _is_untied(points):
        return points, None
    _, index, _, sizes = np.unique_all(hash_rows(points))
    return (points, None) if len(index) == len(points) else (points[index], sizes)


def _count_in_balls(points: Array, centers: Array, radius: Array) -> Array:
    """Return the number of (n, d) ``points`` in each of m closed balls."""
    if points.shape[1] == 1:
        return _count_in_intervals(points[:, 0], centers[:, 0], radius)
    counts = np.zeros(len(centers), dtype=np.intp)
    is_pending: Array = np.ones(len(centers), dtype=bool)
    is_unbounded = radius >= MAX_DISTANCE
    if is_unbounded.all():  # only the categories matter
        points, centers = (np.rint(a / CATEGORY_SPACING) for a in (points, centers))
        radius = np.zeros(len(centers))
    elif is_unbounded.any():
        unbounded_balls = centers[is_unbounded], radius[is_unbounded]
        counts[is_unbounded] = _count_in_balls(points, *unbounded_balls)
        is_pending = ~is_unbounded
    unique_points, sizes = _merge_equal_points(points)
    if sizes is not None:
        distances, nearest = _build_tree(unique_points).query(centers, 2, p=np.inf)
        has_one_point = is_pending & (distances[:, 1] > radius)
        nearest_size = sizes[nearest[:, 0]] * (distances[:, 0] <= radius)
        counts[has_one_point] = nearest_size[has_one_point]
        is_pending &= ~has_one_point
    if is_pending.any():
        counts[is_pending] = cKDTree(points, leafsize=64).query_ball_point(
            centers[is_pending], radius[is_pending], p=np.inf, return_length=True
        )
    return counts


def _count_in_intervals(points: Array, centers: Array, radius: Array) -> Array:
    bounds: Array = np.stack([centers - radius, centers + radius + 1])
    if _are_ranks(points):
        count_below = np.append(0, np.bincount(points.astype(np.intp)).cumsum())
        low, high = count_below.take(bounds.astype(np.intp), mode="clip")
    else:
        low, high = np.sort(points, axis=None).searchsorted(bounds)
    return np.asarray(high - low)
