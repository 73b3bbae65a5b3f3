"""Cross-fitting: choose a structure on some rows, and count it on the others.

I(f(X); g(Y)) <= I(X; Y) for any one fixed pair of maps. So a histogram only ever holds
rows that went through the same maps, and that played no part in choosing them. The
estimates of the splits are averaged, and their rows are never pooled.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._data.row_order import sort_rows_by_hash
from .._data.sample import Sample
from .._stats.entropy import is_sample_complete
from .._typing import Array
from .axes import AxisName
from .config import CONFIG
from .options import EdgeOptions
from .row_splits import Rows, split_rows
from .search import Structure, StructureSearch
from .terms import Measurement, Term, TermCounter, bin_term, make_term
from .variable import BinnedVariable


@dataclass(frozen=True)
class Split:
    """A sum of terms, less ``overlap`` nats, measured on the rows of ``variables``.

    ``training_rows`` are the indices in the sample of the rows that chose the terms.
    """

    terms: list[Term]
    measurements: list[Measurement]
    variables: Sequence[BinnedVariable]
    overlap: float
    training_rows: Array | None = None

    @property
    def value(self) -> float:
        return sum(term.value for term in self.measurements) - self.overlap


def fit_splits(
    sample: Sample, options: EdgeOptions, strata: Array | None = None
) -> list[Split]:
    """Return splits whose mean is the estimate. Their first variable may be Y.

    The candidates are histograms of all the columns, which involve no choice and so
    count every row, and the cross-fitted result of a structure search. The one with the
    highest lower confidence bound is kept.
    """
    histogram_options = options.make_histogram_options()
    counter = TermCounter(histogram_options, sample.weight_moments, strata)
    x = BinnedVariable(sample.x, sample.weight, options.rank)
    y = BinnedVariable(sample.y, sample.weight, options.rank)
    variables = [y, x] if _compute_sort_key(x, y) < _compute_sort_key(y, x) else [x, y]
    candidates = [
        [_measure_structure(Structure([term]), variables, counter)]
        for term in _list_whole_terms(variables)
    ]
    if len(x.columns + y.columns) > 2 and sample.n_rows >= CONFIG.min_search_rows:
        searched = _cross_fit(variables, counter, options)
        tables = (c[0].measurements[0] for c in candidates if strata is None)
        if not any(_exceeds_full_table(searched, table, sample) for table in tables):
            candidates.append(searched)
    if len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=_compute_lower_bound)


def _exceeds_full_table(
    splits: list[Split], table: Measurement, sample: Sample
) -> bool:
    """Return whether ``splits`` show more MI than a filled table of whole rows.

    No map of the rows has more MI than they have, so the excess is extrapolation.
    """
    excess = sum(split.value for split in splits) / len(splits) - table.value
    if not table.is_discrete or excess <= 2 * math.sqrt(table.variance):
        return False
    return is_sample_complete(np.unique(sample.row_hashes, return_counts=True)[1])


def _compute_lower_bound(splits: list[Split]) -> float:
    """Return the mean value, less one standard error and the singleton bias."""
    terms = [term for split in splits for term in split.measurements]
    bias = sum(term.estimate_singleton_bias() for term in terms)
    noise = math.sqrt(sum(term.variance for term in terms))
    return (sum(split.value for split in splits) - bias - noise) / len(splits)


def _compute_sort_key(first: BinnedVariable, second: BinnedVariable) -> tuple[int, ...]:
    """Return a key that orders the two variables, so that swapping changes nothing."""
    a, b = (v.get_codes(v.columns[0]).astype(np.int64) for v in (first, second))
    ordered_count = sum(not first.binnings[j].is_discrete for j in first.columns)
    return len(first.columns), ordered_count, int((a * a) @ b)


def _list_whole_terms(variables: list[BinnedVariable]) -> list[Term]:
    """Return terms of every column: axis by axis, or whole rows as categories."""
    by_column: list[Sequence[AxisName]] = [v.columns for v in variables]
    by_row: list[Sequence[AxisName]] = [
        ["row"] if len(v.columns) > 1 and v.has_repeated_rows() else v.columns
        for v in variables
    ]
    # Without a search, the first columns stand in for a wide variable.
    is_searched = variables[0].n_rows >= CONFIG.min_search_rows
    kept = slice(None if is_searched else CONFIG.max_axes // 2)
    terms = dict.fromkeys(make_term(x[kept], y[kept]) for x, y in (by_column, by_row))
    return [(x, y) for x, y in terms if len(x + y) <= CONFIG.max_axes]


def _measure_structure(
    structure: Structure, variables: Sequence[BinnedVariable], counter: TermCounter
) -> Split:
    terms = structure.terms
    measurements = [counter.measure_term(bin_term(term, variables)) for term in terms]
    return Split(terms, measurements, variables, structure.overlap)


def _cross_fit(
    variables: list[BinnedVariable], counter: TermCounter, options: EdgeOptions
) -> list[Split]:
    """Search each training part of the rows, and count its held-out part."""
    x, y = (
        [(v.get_codes(j), v.binnings[j].is_nominal) for j in v.columns]
        for v in variables
    )
    rng = np.random.default_rng(options.seed)
    parts = split_rows(sort_rows_by_hash(x, y, counter.weight), counter.weights, rng)

    def search_rows(rows: Rows) -> tuple[Structure, list[BinnedVariable]]:
        part_counter = counter.select_rows(*rows)
        training = [v.select_rows(rows[0], part_counter.weight) for v in variables]
        search = StructureSearch(training, part_counter, options.n_projections, rng)
        return search.find_structure(), training

    structures, fitted = zip(*(search_rows(rows) for rows, _ in parts), strict=True)
    if len(structures) == 2 and _have_same_columns(*structures):
        # Both halves go through the same fixed map, so they can share a histogram.
        overlap = (structures[0].overlap + structures[1].overlap) / 2
        structure = replace(structures[0], overlap=overlap)
        return [_measure_structure(structure, variables, counter)]
    splits = []
    for index, ((training_rows, _), (rows, weights)) in enumerate(parts):
        part_counter = counter.select_rows(rows, weights)
        pairs = zip(variables, fitted[index], strict=True)
        held_out = [v.select_rows(rows, part_counter.weight, t) for v, t in pairs]
        split = _measure_structure(structures[index], held_out, part_counter)
        splits.append(replace(split, training_rows=training_rows))
    return splits


def _have_same_columns(*structures: Structure) -> bool:
    """Return whether the structures split the same raw columns, and nothing else."""
    first, second = (
        {tuple(frozenset(dict(axes)) for axes in term) for term in structure.terms}
        for structure in structures
    )
    names = (name for term in first for axes in term for name in axes)
    return first == second and all(isinstance(name, int) for name in names)
