"""Splits into training, validation and test rows, independent of the row order."""

from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from .._data.sample import Sample
from .._stats.hashing import hash_rows, mix_hash_bits
from .._stats.ranks import compute_quantiles
from .._typing import Array, UserInput
from .config import CONFIG

type Split = tuple[Array, Array]
# More rows would cost time, and add little precision.
_MAX_VALIDATION_ROWS = 5_000
_SUFFICIENT_TEST_ROWS = 4_000
_MAX_CROSS_FITTED_ROWS = 30_000
_STACKED_FOLD_COUNT = 4
_MAX_GAPS = 20  # a gap takes at most one row in this many


class Fold(NamedTuple):
    """Shuffled row indices. A row that stands for several duplicates is repeated."""

    train: Array
    validation: Array
    test: Array


def shuffle_rows(sample: Sample, rng: Generator) -> Array:
    """Return a random order that depends on ranks only, not on position or units."""
    ranks = [compute_quantiles(table.values) for table in (sample.x, sample.y)]
    order = mix_hash_bits(hash_rows(*ranks)).argsort()
    return order[rng.permutation(sample.n_rows)]


def repeat_duplicates(sample: Sample, rows: Array, rng: Generator) -> Array:
    """Repeat each of ``rows`` as often as it occurred in the caller's data."""
    if sample.weight is None:
        return rows
    return rng.permutation(rows.repeat(np.ceil(sample.weight[rows]).astype(np.intp)))


def make_folds(sample: Sample, cv: UserInput, rng: Generator) -> list[Fold]:
    """Split by ``cv``: None, a number of shuffled folds, a splitter or index pairs.

    None gives three folds, and fewer once they hold enough test rows. The validation
    rows are the last training rows of a split: in a time series, a block. The folds of
    dependent rows are contiguous blocks, or whole groups.
    """
    order = shuffle_rows(sample, rng)
    is_splitter = not isinstance(cv, Integral | None)
    if is_splitter:
        splits = _apply_splitter(sample, cv)
    elif sample.has_dependent_rows:
        splits = _split_dependent_rows(sample, cv, rng)
    else:
        splits = _split_order(order, cv)
    positions, folds = order.argsort(), []
    for rest, test in splits:
        count = max(1, int(CONFIG.validation_fraction * len(rest)))
        count = min(count, _MAX_VALIDATION_ROWS)
        parts = rest[:-count] if len(rest) > 1 else rest, rest[-count:], test
        shuffled = (rows[positions[rows].argsort()] for rows in parts)
        folds.append(Fold(*(repeat_duplicates(sample, rows, rng) for rows in shuffled)))
    return folds


def split_stacked_sample(
    sample: Sample, cv: UserInput, max_rows: int, rng: Generator
) -> tuple[Sample, Fold]:
    """Return the rows to use, shuffled, and the stacked folds that index them.

    ``max_rows`` does not apply to the splits of a splitter or of index pairs.
    """
    order = shuffle_rows(sample, rng)
    if not isinstance(cv, Integral | None):
        fold = stack_folds(make_folds(sample, cv, rng), rng)
        return sample.select_rows(order), Fold(*map(order.argsort().take, fold))
    sample = sample.select_rows(order[:max_rows])
    folds = make_folds(sample, cv or _STACKED_FOLD_COUNT, rng)
    is_large = cv is None and sample.n_rows > _MAX_CROSS_FITTED_ROWS
    return sample, stack_folds(folds[:1] if is_large else folds, rng)


def stack_folds(folds: list[Fold], rng: Generator) -> Fold:
    """Return row indices of shape (n_rows, n_folds).

    The validation rows train too, and test rows replace them. Shorter training sets are
    repeated, and longer test sets are truncated.
    """
    train = [rng.permutation(np.append(fold.train, fold.validation)) for fold in folds]
    train_count, test_count = max(map(len, train)), min(len(f.test) for f in folds)
    stacked = np.column_stack([np.resize(rows, train_count) for rows in train])
    test = np.column_stack([fold.test[:test_count] for fold in folds])
    return Fold(stacked, test[: _MAX_VALIDATION_ROWS // len(folds) + 1], test)


def _split_order(order: Array, fold_count: int | None) -> list[Split]:
    default_count = int(np.clip(len(order) / (2 * _SUFFICIENT_TEST_ROWS), 3, 10))
    part_count = max(2, min(fold_count or default_count, len(order) // 2))
    parts = np.array_split(order, part_count)
    fold_count = fold_count or -(-_SUFFICIENT_TEST_ROWS // len(parts[0]))
    return [
        (np.concatenate(parts[k + 1 :] + parts[:k]), parts[k])
        for k in range(min(fold_count, part_count))
    ]


def _split_dependent_rows(
    sample: Sample, fold_count: int | None, rng: Generator
) -> list[Split]:
    """Split in time or by group, without the training rows next to the test rows."""
    if (groups := sample.groups) is None or np.ptp(groups) == 0:
        gap = min(round(sample.design_effect), sample.n_rows // _MAX_GAPS)
        positions = sample.index.argsort(kind="stable")
        splits = _split_order(positions, fold_count)
        return [(rest[gap : len(rest) - gap], test) for rest, test in splits]
    labels = rng.permutation(np.unique(groups))
    ranks = np.empty(groups.max() + 1, dtype=np.intp)
    ranks[labels] = np.arange(len(labels))
    order = np.lexsort((sample.index, ranks[groups]))
    return [
        (order[np.isin(groups[order], rest)], order[np.isin(groups[order], test)])
        for rest, test in _split_order(labels, fold_count)
    ]


def _apply_splitter(sample: Sample, cv: UserInput) -> list[Split]:
    splitter = check_cv(cv)
    if hasattr(cv, "split") and not hasattr(cv, "test_fold"):
        target = sample.y.values[:, 0] if sample.y.n_columns == 1 else sample.y.values
        takes_groups = get_routing_for_object(cv).consumes("split", ["groups"])
        groups = [sample.groups] if takes_groups else []
        splits = list(splitter.split(sample.x.values, target, *groups))
    else:
        splits = [[_find_rows(sample, r) for r in pair] for pair in splitter.split()]
    if not splits or any(len(rows) < 2 for pair in splits for rows in pair):
        raise ValueError("Each split of cv needs at least 2 training and 2 test rows.")
    if any(np.intersect1d(*pair).size for pair in splits):
        raise ValueError("A split of cv has rows in both its training and test parts.")
    return splits


def _find_rows(sample: Sample, selection: UserInput) -> Array:
    """Convert indices or a mask of the caller's rows to indices of ``sample``."""
    rows = np.asarray(selection)
    indices = np.flatnonzero(rows) if rows.dtype == bool else rows
    return np.flatnonzero(np.isin(sample.index, indices))
