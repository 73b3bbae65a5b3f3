"""Encode each target as classes or as a number."""

import numpy as np

from .._conditional.design import make_indicators
from .._data.row_groups import encode_levels
from .._data.sample import Sample
from .._typing import Array
from .._univariate import split_targets
from .config import CONFIG
from .features import ColumnFeatures
from .residuals import NumericTarget

_MAX_JOINT_CLASSES = 16  # of several targets, whose combination is a target too
_MAX_UNORDERED_LEVELS = 3  # so few cost little power as classes
_COMPARED_COLUMNS = 5
_FEATURE_COUNT = 2  # of each, which leaves out its unbounded value


def encode_targets(
    sample: Sample, columns: ColumnFeatures
) -> tuple[list[Array], list[NumericTarget]]:
    """Return the (K, n) indicators of each class target, and the numeric targets."""
    class_targets, numeric_targets = [], []
    for index, part in enumerate(split_targets(sample)):
        values = np.array(part.y.values[:, 0], dtype=float)
        codes, encoding = encode_levels(values), part.y.encodings[0]
        if index == sample.y.n_columns and codes.max() >= _MAX_JOINT_CLASSES:
            break
        target = None
        if not part.y.is_nominal[0] and codes.max() > 1:
            target = NumericTarget.from_values(values, sample.weight)
        elif (
            sample.policy.task == "auto"
            and encoding.is_numeric
            and codes.max() >= _MAX_UNORDERED_LEVELS
        ):
            numbers = np.array(encoding.categories, dtype=float)[values.astype(np.intp)]
            ordered = NumericTarget.from_values(numbers, sample.weight)
            target = ordered if _follows_order(ordered, codes, columns) else None
        if target is None:
            common = make_indicators(codes, CONFIG.max_classes - 1)
            class_targets.append(np.vstack([common, ~common.any(axis=0)]) * 1.0)
        else:
            numeric_targets.append(target)
    return class_targets, numeric_targets


def _follows_order(
    target: NumericTarget, codes: Array, columns: ColumnFeatures
) -> bool:
    """Return whether whole numbers are counts or ratings, and not codes of classes.

    They are if a trend explains most of the best columns' squared canonical
    correlations with the classes, or if no column has a significant one.
    """
    rows = columns.rows
    scores = target.encodings[0] - np.average(target.encodings[0], weights=rows.weight)
    trend = scores * rows.root / np.sqrt(scores**2 @ rows.weight)
    axes = np.vstack([trend, rows.build_effects(codes).toarray()], dtype=np.float32)
    products = columns.coarse[:, :_FEATURE_COUNT] @ axes.T * np.sqrt(rows.total)
    by_trend = np.sum(products[..., 0] ** 2, axis=1)
    by_class = np.linalg.matrix_norm(products[..., 1:], ord=2) ** 2
    # Davidson and Szarek's bound for the largest singular value of many null matrices.
    null_mean = np.sqrt(_FEATURE_COUNT) + np.sqrt(len(axes) - 2)
    null_limit = null_mean + np.sqrt(2 * np.log(len(columns)))
    best = np.argsort(-by_class)[:_COMPARED_COLUMNS]
    best = best[by_class[best] > null_limit**2]
    excess = np.sum(by_class[best] - null_mean**2)
    return bool(by_trend[best].sum() >= CONFIG.min_trend_fraction * excess)
