"""One variable, X or Y, binned along its columns and along projections of them."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Self

import numpy as np

from .._data.table import Table
from .._histogram.binning import BinnedFeature, bin_columns, bin_quantiles
from .._state import fitted_state
from .._stats.ranks import split_into_blocks
from .._typing import Array
from .axes import AxisBinning, AxisName
from .basis import Basis, evaluate_basis_function, list_basis_functions
from .projections import N_FOLDS, AxisProjection, hash_to_floats

_BLOCK_CELLS = 1 << 20  # large, since a block costs a Python step for each feature


@fitted_state
class VariableBinning:
    """All that is needed to bin new rows of one variable along some axes."""

    binnings: dict[AxisName, AxisBinning]
    projections: dict[int, AxisProjection]


class BinnedVariable:
    """Bins the rows of a table along any named axis, and caches the codes.

    Without ``fitted``, the bins are fitted to these rows. ``columns`` are the indices
    of the columns that vary, except those with an earlier one's ranks. ``fold_keys``
    select each row's map in a projection that has several.
    """

    def __init__(
        self,
        table: Table,
        weight: Array | None = None,
        rank: bool = True,
        fitted: VariableBinning | None = None,
    ):
        self.table, self.weight, self.rank = table, weight, rank
        self.binnings = fitted.binnings if fitted else {}
        self.projections = fitted.projections if fitted else {}
        self.fold_keys: Array = np.zeros(table.n_rows, dtype=np.int8)
        self._codes: dict[AxisName, Array] = {}
        self._outputs: dict[int, Array] = {}
        # A subset of the rows takes the codes of raw columns from its parent.
        self._parent: BinnedVariable | None = None
        self._rows: Array | slice = slice(None)
        for block in () if fitted else split_into_blocks(*table.values.shape):
            self._fit_bins(range(block.start, block.stop), table.values[:, block])
        self.columns = [] if fitted else self._find_distinct_columns()

    @property
    def n_rows(self) -> int:
        return len(self.fold_keys)

    def select_rows(
        self, rows: Array, weight: Array | None, training: Self | None = None
    ) -> Self:
        """Return a subset, with the final projections fitted on ``training``."""
        part = copy(self)
        part.weight, part._parent, part._rows = weight, self, rows
        part.binnings, part._codes, part._outputs = dict(self.binnings), {}, {}
        fitted = training.projections if training else {}
        part.projections = {index: p.keep_final_map() for index, p in fitted.items()}
        part.fold_keys = np.arange(len(rows)) % N_FOLDS
        return part

    def get_codes(self, name: AxisName) -> Array:
        """Return the (n_rows,) bin codes on an axis."""
        if name not in self._codes:
            if self._parent and not isinstance(name, tuple):
                self._codes[name] = self._parent.get_codes(name)[self._rows]
            elif binning := self.binnings.get(name):
                self._codes[name] = binning.bin_values(self._compute_values(name))
            else:
                self._fit_bins([name], self._compute_values(name)[:, None])
        return self._codes[name]

    def get_feature(self, name: AxisName, split_offset: int = 0) -> BinnedFeature:
        codes, binning = self.get_codes(name)[None], self.binnings[name]
        return BinnedFeature(codes, binning.bits, binning.is_discrete, split_offset)

    def _find_distinct_columns(self) -> list[int]:
        first_columns: dict[tuple[bool, bytes], int] = {}
        for j in range(self.table.n_columns):
            if self.binnings[j].n_unique > 1:
                key = self.binnings[j].is_nominal, self._codes[j].tobytes()
                first_columns.setdefault(key, j)
        return list(first_columns.values()) or [0]

    def has_repeated_rows(self) -> bool:
        """Return whether whole rows recur often enough to be counted as categories."""
        limit = self.n_rows / 2 if self.weight is None else self.n_rows
        if any(binning.n_unique > limit / 2 for binning in self.binnings.values()):
            return False
        self.get_codes("row")
        return self.binnings["row"].n_unique < limit

    def make_basis(self, columns: Iterable[int], is_nonlinear: bool = False) -> Basis:
        basis: Basis = []
        for j in columns:
            codes, binning = self.get_codes(j), self.binnings[j]
            basis += list_basis_functions(j, codes, binning, is_nonlinear)
        return basis

    def compute_features(self, basis: Basis, rows: slice = slice(None)) -> Array:
        """Return the (rows, len(basis)) values of basis functions."""
        features = np.empty((len(basis), len(self.fold_keys[rows])))
        for index, (j, kind, argument) in enumerate(basis):
            codes, binning = self.get_codes(j)[rows], self.binnings[j]
            features[index] = evaluate_basis_function(kind, argument, codes, binning)
        return features.T

    def add_projection(
        self, projection: AxisProjection, features: Array | None = None
    ) -> list[AxisName]:
        """Register a projection and return its axes. ``features`` are its inputs."""
        if features is None:
            features = self.compute_features(projection.basis)
        index = len(self.projections)
        self.projections[index] = projection
        outputs = self._outputs[index] = projection.map_features(
            features, self.fold_keys
        )
        return [(index, output) for output in range(outputs.shape[1])]

    def export_binning(self, names: set[AxisName]) -> VariableBinning:
        """Return the edges and the projections that bin new rows on these axes."""
        indices = {name[0] for name in names if isinstance(name, tuple)}
        projections = {index: self.projections[index] for index in indices}
        names = names | {j for p in projections.values() for j, _, _ in p.basis}
        return VariableBinning({n: self._fit_edges(n) for n in names}, projections)

    def export_codes(self, name: AxisName) -> Array:
        """Return codes such that new rows share the cells of equal fitted rows."""
        binning = self._fit_edges(name)
        if binning.is_interpolated and binning.n_unique < self.n_rows:
            return binning.bin_values(self._compute_values(name))
        return self.get_codes(name)

    def _fit_edges(self, name: AxisName) -> AxisBinning:
        if self._parent and not isinstance(name, tuple):
            return self._parent._fit_edges(name)
        codes, binning = self.get_codes(name), self.binnings[name]
        if binning.edges is None:
            self.binnings[name] = binning.fit_edges(self._compute_values(name), codes)
        return self.binnings[name]

    def _is_nominal(self, name: AxisName) -> bool:
        if isinstance(name, tuple):
            return name[1] < self.projections[name[0]].nominal_output_count
        return name == "row" or bool(self.table.is_nominal[name])

    def _fit_bins(self, names: Sequence[AxisName], values: Array) -> None:
        """Bin the (n_rows, len(names)) values of new axes."""
        is_nominal = [self._is_nominal(name) for name in names]
        binned = bin_columns(values, np.array(is_nominal), self.weight)
        for j, name in enumerate(names):
            codes, bits = binned.codes[j], int(binned.bits[j])
            is_discrete, n_unique = bool(binned.is_discrete[j]), int(binned.n_unique[j])
            if is_nominal[j]:
                bits = n_unique.bit_length()  # leaves a code for unseen categories
            elif not (self.rank or is_discrete or isinstance(name, tuple)):
                codes = bin_quantiles(_scale_to_unit_range(values[:, j]), bits)
            self._codes[name] = codes.astype(np.int32)
            missing_code = int(codes.max()) if np.isnan(values[:, j]).any() else None
            self.binnings[name] = AxisBinning(
                bits, is_discrete, is_nominal[j], n_unique, missing_code
            )

    def _compute_values(self, name: AxisName) -> Array:
        """Return the (n_rows,) values on an axis, before binning."""
        if name == "row":
            return hash_to_floats(self.table.values)
        if isinstance(name, int):
            return np.asarray(self.table.values[self._rows, name])
        index, output = name
        if index not in self._outputs:
            projection, parts = self.projections[index], []
            width = len(projection.basis)
            for rows in split_into_blocks(width, self.n_rows, _BLOCK_CELLS):
                features = self.compute_features(projection.basis, rows)
                parts.append(projection.map_features(features, self.fold_keys[rows]))
            self._outputs[index] = np.concatenate(parts)
        return self._outputs[index][:, output]


def _scale_to_unit_range(column: Array) -> Array:
    """Map a column linearly to [0, 1]. Any NaN gets the top quarter to itself."""
    low, high = np.nanmin(column), np.nanmax(column)
    top = 0.75 if np.isnan(column).any() else 1
    scaled: Array = (column - low) / (high - low) * top
    return np.nan_to_num(scaled, nan=1).clip(0, 1)
