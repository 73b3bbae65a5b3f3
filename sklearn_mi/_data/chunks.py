"""Rows that are never in memory at once: Dask collections and large memory maps."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import batched, pairwise

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing
lazy from dask.array.core import Array as DaskArray
lazy from dask.delayed import delayed

from .._typing import Array, UserInput
from .._validation import check_row_counts
from .frames import concatenate_frames, convert_to_2d, is_dask_collection

MIN_MEMMAP_ROWS = 1 << 20  # a smaller memory map is read like any array
_BLOCK_CELLS = 1 << 22
_SUBSAMPLE_ROWS = 1 << 16
_SUBSAMPLE_CELLS = 1 << 24
_FAN_IN = 4  # results that one task of the reduction tree merges


def is_chunked(X: UserInput, y: UserInput) -> bool:
    is_large_memmap = isinstance(X, np.memmap) and len(X) > MIN_MEMMAP_ROWS
    return is_large_memmap or is_dask_collection(X) or is_dask_collection(y)


class Chunks:
    """Matching blocks of rows of named variables, each in its own container type.

    The first two are X and Y. Those that are None are left out.
    """

    def __init__(self, **variables: UserInput) -> None:
        variables = {name: v for name, v in variables.items() if v is not None}
        self._names = list(variables)
        self._is_lazy = any(map(is_dask_collection, variables.values()))
        blocks, bounds, widths = zip(
            *map(_list_blocks, variables.values()), strict=True
        )
        check_row_counts({k: b[-1] for k, b in zip(variables, bounds, strict=True)})
        self.n_rows, width = bounds[0][-1], sum(widths[:2])
        self.subsample_size = min(
            self.n_rows, _SUBSAMPLE_ROWS, max(4096, _SUBSAMPLE_CELLS // width)
        )
        self._block_rows = max(1, _BLOCK_CELLS // width)
        starts = np.unique(np.concatenate(bounds)).tolist()
        parts = map(partial(_split_blocks, starts), blocks, bounds, strict=True)
        self._parts = list(zip(starts, *parts, strict=False))

    def map_reduce[Result](
        self,
        measure_block: Callable[..., Result | None],
        merge_results: Callable[[list[Result]], Result],
    ) -> Result:
        """Merge the results of ``measure_block(first_row, *blocks)``, except None."""
        merge = partial(_merge_present, merge_results)
        task = partial(_reduce_part, measure_block, merge, self._block_rows)
        if not self._is_lazy:
            return task(*self._parts[0])  # type: ignore[no-any-return]
        results = [delayed(task)(*part) for part in self._parts]
        while len(results) > 1:
            groups = batched(results, _FAN_IN, strict=False)
            results = [delayed(merge)(*group) for group in groups]
        return results[0].compute()  # type: ignore[no-any-return]

    def read_first_rows(self) -> tuple[UserInput, ...]:
        """Return X and y of consecutive rows, which show what a subsample skips."""
        _, X, y, *_ = self._parts[0]
        select = delayed(_select_rows) if self._is_lazy else _select_rows
        blocks = (select(block, slice(self.subsample_size)) for block in (X, y))
        return tuple(block.compute() if self._is_lazy else block for block in blocks)

    def get_subsample_indices(self) -> Array:
        return _draw_indices(self.n_rows, self.subsample_size)

    def draw_subsample(self) -> dict[str, UserInput]:
        """Return each variable on a stratified sample of the rows, for any chunking."""
        select = partial(_select_subsample, self.n_rows, self.subsample_size)
        X, *others = self.map_reduce(select, _concatenate_variables)
        return dict(zip(self._names, (convert_to_2d(X), *others), strict=True))


def _list_blocks(data: UserInput) -> tuple[list[UserInput], list[int], int]:
    """Return the blocks of whole rows, their boundaries, and the number of columns."""
    if not is_dask_collection(data):
        data = convert_to_2d(data)
        blocks, lengths = [data], [data.shape[0]]
    elif isinstance(data, DaskArray):
        if np.isnan(data.shape).any():
            data = copy(data).compute_chunk_sizes()  # type: ignore[no-untyped-call]
        data = data.rechunk({1: -1}) if data.ndim > 1 else data
        blocks, lengths = list(data.to_delayed().ravel()), data.chunks[0]
    else:
        blocks, lengths = data.to_delayed(), data.map_partitions(len).compute()
    return blocks, np.cumsum([0, *lengths]).tolist(), (*data.shape, 1)[1]


def _split_blocks(
    finer_bounds: list[int], blocks: list[UserInput], bounds: list[int]
) -> Iterator[UserInput]:
    """Yield the rows between ``finer_bounds``, which include all the ``bounds``."""
    select = delayed(_select_rows) if is_dask_collection(blocks[0]) else _select_rows
    for start, stop in pairwise(finer_bounds):
        index = bisect_right(bounds, start) - 1
        yield select(blocks[index], slice(start - bounds[index], stop - bounds[index]))


def _select_rows(block: UserInput, rows: Array | slice) -> UserInput:
    return _safe_indexing(block.tocsr() if sparse.issparse(block) else block, rows)


def _merge_present(
    merge_results: Callable[[list[UserInput]], UserInput], *results: UserInput
) -> UserInput:
    present = [result for result in results if result is not None]
    return merge_results(present) if present else None


def _reduce_part(
    measure_block: Callable[..., UserInput],
    merge: Callable[..., UserInput],
    block_rows: int,
    start: int,
    *variables: UserInput,
) -> UserInput:
    total = None
    for offset in range(0, variables[0].shape[0], block_rows):
        blocks = (
            _select_rows(v, slice(offset, offset + block_rows)) for v in variables
        )
        total = merge(total, measure_block(start + offset, *blocks))
    return total


def _draw_indices(row_count: int, size: int) -> Array:
    bounds = np.arange(size + 1) * row_count // size
    return np.random.default_rng(0).integers(bounds[:-1], bounds[1:])


def _select_subsample(
    row_count: int, size: int, start: int, *blocks: UserInput
) -> tuple[UserInput, ...]:
    rows = _draw_indices(row_count, size) - start
    rows = rows[(rows >= 0) & (rows < blocks[0].shape[0])]
    return tuple(_select_rows(block, rows) for block in blocks)


def _concatenate_variables(parts: list[tuple[UserInput, ...]]) -> tuple[UserInput, ...]:
    return tuple(map(_concatenate_blocks, zip(*parts, strict=True)))


def _concatenate_blocks(blocks: Sequence[UserInput]) -> UserInput:
    if sparse.issparse(blocks[0]):
        return sparse.vstack(blocks)
    if not isinstance(blocks[0], np.ndarray):
        return concatenate_frames(blocks)
    is_masked = any(isinstance(block, np.ma.MaskedArray) for block in blocks)
    return (np.ma if is_masked else np).concatenate(blocks)
