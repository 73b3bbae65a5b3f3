"""A variable as one centered design matrix: values, indicators and cosine features."""

from typing import NamedTuple

import numpy as np

from .._data.sample import Sample
from .._state import fitted_state
from .._typing import Array
from .config import CONFIG
from .encoding import EncodedVariable, Encodings, VariableEncoding, compute_code_offsets
from .features import compute_cosine_features, compute_row_norms, select_cosine_features

MAX_INDICATORS = 2048
NORM_COUNT = 3
_INDICATOR_SCALE = 2  # the indicator of a fair coin then has variance 1
_NORM_RIDGE = 0.01  # the three norms of a single column are equal


class DesignMatrix(NamedTuple):
    spec: DesignSpec
    features: Array  # float32, (n_rows, n_features)
    norms: Array  # float32, (n_rows, 3), whitened
    has_density: Array  # as in EncodedVariable
    codes: Array  # (n_rows, n_codes), numbered in sequence over all the columns


@fitted_state
class DesignSpec:
    """How the output of ``encoding`` becomes a ``DesignMatrix``.

    The basic features are the values, then an indicator of each of the ``categories``.
    They are followed by cosines of ``cosine_indices`` among the values. ``means`` and
    ``stds`` cover all the features. ``category_sizes`` counts the rows of every
    category, with or without an indicator.
    """

    encoding: VariableEncoding
    categories: Array
    category_sizes: Array
    cosine_indices: Array
    cosine_frequencies: Array
    means: Array
    stds: Array
    norm_means: Array
    norm_whitener: Array

    @property
    def source_columns(self) -> Array:
        """The table column of each basic feature."""
        indicated = self.encoding.category_columns[self.categories]
        return np.append(self.encoding.value_columns, indicated)

    def build_matrix(self, variable: EncodedVariable) -> DesignMatrix:
        codes = variable.codes + compute_code_offsets(self.encoding.category_counts)
        basic = _append_indicators(variable.values, codes, self.categories)
        scores = variable.values[:, self.cosine_indices]
        cosines = compute_cosine_features(scores, self.cosine_frequencies)
        features = np.hstack([basic, cosines], dtype=np.float32)
        features -= self.means
        norms = compute_row_norms(features[:, : basic.shape[1]]) - self.norm_means
        whitened = np.asarray(norms @ self.norm_whitener, dtype=np.float32)
        return DesignMatrix(self, features, whitened, variable.has_density, codes)


def fit_design_matrices(sample: Sample, encodings: Encodings) -> list[DesignMatrix]:
    """Return the matrices of X and of Y. Each selects the other's cosine features."""
    tables = zip(encodings, (sample.x, sample.y), strict=True)
    variables = [encoding.encode_table(t, is_fitted=True) for encoding, t in tables]
    layouts = list(map(_fit_basic_features, variables, encodings, strict=True))
    matrices = []
    for k, (basic, means, categories, sizes) in enumerate(layouts):
        values, is_continuous = variables[k].values, encodings[k].is_continuous
        selected = select_cosine_features(
            values, is_continuous, layouts[1 - k][0], sample.design_effect
        )
        cosines = compute_cosine_features(values[:, selected[0]], selected[1])
        means = np.append(means, cosines.mean(axis=0)).astype(np.float32)
        stds = np.append(basic.std(axis=0, dtype=float), cosines.std(axis=0))
        norms = compute_row_norms(basic)
        ridge: Array = _NORM_RIDGE * np.eye(NORM_COUNT)
        covariance: Array = np.cov(norms.T, bias=True) + ridge
        whitening = norms.mean(axis=0), np.linalg.inv(np.linalg.cholesky(covariance)).T
        spec = DesignSpec(
            encodings[k], categories, sizes, *selected, means, stds, *whitening
        )
        matrices.append(spec.build_matrix(variables[k]))
    return matrices


def _fit_basic_features(
    variable: EncodedVariable, encoding: VariableEncoding
) -> tuple[Array, Array, Array, Array]:
    """Return the centered basic features, their means, the categories and all sizes."""
    codes = variable.codes + compute_code_offsets(encoding.category_counts)
    sizes = np.bincount(codes.ravel(), minlength=sum(encoding.category_counts))
    is_kept = (sizes > 0) & (sizes < len(codes))
    # The value of a count determines its category, so many such indicators are omitted.
    count_columns = encoding.value_columns[~encoding.is_continuous]
    is_implied = np.isin(encoding.category_columns, count_columns)
    if np.sum(is_kept & is_implied) > max(CONFIG.max_discrete_levels, len(codes) / 100):
        is_missing = [np.isinf(np.insert(atoms, 0, 0)) for atoms in encoding.atoms]
        is_kept &= ~is_implied | np.concatenate(is_missing)
    by_size = np.argsort(-sizes, kind="stable")
    categories = np.sort(by_size[is_kept[by_size]][:MAX_INDICATORS])
    features = _append_indicators(variable.values, codes, categories)
    means = features.mean(axis=0, dtype=float).astype(np.float32)
    return features - means, means, categories, sizes


def _append_indicators(values: Array, codes: Array, categories: Array) -> Array:
    """Return ``values``, and indicators of the sorted ``categories`` in ``codes``."""
    features = np.pad(values, [(0, 0), (0, len(categories))])
    rows, columns = np.nonzero(np.isin(codes, categories))
    indices = values.shape[1] + categories.ravel().searchsorted(codes[rows, columns])
    features[rows, indices] = _INDICATOR_SCALE
    return features
