"""The coordinates of the mixtures: few, continuous and near Gaussian."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from .._compression import fit_compression, is_wide
from .._data.sample import Sample
from .._data.table import Table
from .._neural.design import DesignSpec, fit_design_matrices
from .._neural.encoding import VariableEncoding, fit_variable_encoding
from .._neural.folds import Fold
from .._state import fitted_state
from .._stats.contrastive import compute_tie_variance
from .._typing import Array
from .config import CONFIG
from .sources import fit_unmixing


@fitted_state
class ScoreMap:
    """Normal scores of the columns, or of their product with ``unmixing``."""

    encoding: VariableEncoding
    unmixing: Array | None = None

    def map_table(self, table: Table) -> Array:
        """Return (1, n_rows, n_coordinates): they are the same for every fold."""
        return self.encoding.encode_table(_unmix_table(table, self.unmixing)).values[
            None
        ]


@fitted_state
class VariateMap:
    """Canonical variates. ``axes`` is (n_folds, n_pairs, n_features)."""

    design: DesignSpec
    axes: Array

    def map_table(self, table: Table) -> Array:
        """Return (n_folds, n_rows, n_pairs)."""
        variable = self.design.encoding.encode_table(table)
        return np.asarray(self.design.build_matrix(variable).features @ self.axes.mT)


type CoordinateMap = ScoreMap | VariateMap


def fit_coordinates(
    sample: Sample, fold: Fold
) -> tuple[Sequence[CoordinateMap], list[Array]]:
    """Return the maps of x and of y and their output, or nothing if none suit."""
    tables = sample.x, sample.y
    encodings = [fit_variable_encoding(table, "rank") for table in tables]
    if not all(map(_is_supported, encodings)):
        return [], []
    if not any(is_wide(encoding.column_count) for encoding in encodings):
        return _fit_score_maps(tables, encodings)
    matrices = fit_design_matrices(sample, encodings)
    features = [matrix.features for matrix in matrices]
    compression = fit_compression(features, fold.train, fold.test, sample.design_effect)
    if not compression.correlations.size:
        return [], []
    axes = [weights.astype(np.float32) for weights in compression.axes]
    maps = [VariateMap(m.spec, a) for m, a in zip(matrices, axes, strict=True)]
    return maps, [f @ a.mT for f, a in zip(features, axes, strict=True)]


def compute_ridge(points: Array) -> Array:
    """Return each coordinate's variance that its ranks and ties leave unresolved."""
    ties = [compute_tie_variance(np.unique_counts(c).counts) for c in points.T]
    floor = (CONFIG.rank_resolution / len(points)) ** 2
    return np.asarray(CONFIG.tie_factor * np.array(ties) + floor)


def _is_supported(encoding: VariableEncoding) -> bool:
    """Return whether the coordinates will have a density."""
    is_continuous = encoding.is_continuous.any() and not encoding.atoms
    return is_continuous or (
        is_wide(encoding.column_count) and encoding.value_count > 0
    )


def _fit_score_maps(
    tables: Sequence[Table], encodings: Sequence[VariableEncoding]
) -> tuple[Sequence[ScoreMap], list[Array]]:
    """Unmix a variable only if that raises the Gaussian MI significantly.

    Otherwise the result depends on the ranks of the columns alone.
    """
    options = list(map(_list_score_options, tables, encodings, strict=True))
    width = min(encoding.value_count for encoding in encodings)
    # The standard error of the MI of that many pairs, were they perfectly correlated.
    margin = CONFIG.z_score * np.sqrt(width / tables[0].n_rows)

    def score_options(pair: Sequence[tuple[ScoreMap, Array]]) -> float:
        (_, x), (_, y) = pair
        x_volume, y_volume, volume = map(_compute_log_volume, (x, y, np.hstack([x, y])))
        unmixed_count = sum(score_map.unmixing is not None for score_map, _ in pair)
        return x_volume + y_volume - volume - margin * unmixed_count

    best = max(product(*options), key=score_options)
    return [score_map for score_map, _ in best], [scores[None] for _, scores in best]


def _list_score_options(
    table: Table, encoding: VariableEncoding
) -> list[tuple[ScoreMap, Array]]:
    options = [
        (ScoreMap(encoding), encoding.encode_table(table, is_fitted=True).values)
    ]
    if encoding.value_count > 1:
        unmixing = np.zeros((table.n_columns, encoding.value_count))
        columns = encoding.value_columns
        unmixing[columns] = fit_unmixing(table.values[:, columns].astype(float))
        sources = _unmix_table(table, unmixing)
        encoding = fit_variable_encoding(sources, "rank")
        if _is_supported(encoding):
            scores = encoding.encode_table(sources, is_fitted=True).values
            options.append((ScoreMap(encoding, unmixing), scores))
    return options


def _unmix_table(table: Table, unmixing: Array | None) -> Table:
    if unmixing is None:
        return table
    return Table.from_array(np.nan_to_num(table.values) @ unmixing, False)


def _compute_log_volume(points: Array) -> float:
    covariance = np.cov(points.T) + np.diag(compute_ridge(points))
    return float(np.linalg.slogdet(covariance)[1] / 2)
