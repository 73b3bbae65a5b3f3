"""Basis functions of binned columns, which are the inputs of the projections."""

from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.special import ndtri

from .._histogram.binning import compute_bin_quantiles
from .._histogram.dyadic import MIN_CELL_SIZE
from .._typing import Array
from .axes import AxisBinning
from .config import CONFIG

# With q the quantile of a row's bin and k the argument: "trend" is the normal score of
# q, "square" its square, "cosine" cos(pi k q) and "tail" -ln(1 - q). "level" indicates
# the code k, "missing" indicates NaN, and "code" is the code itself.
type BasisKind = Literal[
    "trend", "square", "cosine", "tail", "level", "missing", "code"
]
# Each function is (column index, kind, argument).
type Basis = list[tuple[int, BasisKind, int]]

_MAX_INDICATORS = 64  # for one column: bounds the size of a design matrix


def list_basis_functions(
    column: int, codes: Array, binning: AxisBinning, is_nonlinear: bool
) -> Basis:
    """Return indicators of the common levels, or a trend and optionally curves."""
    if binning.is_nominal or (is_nonlinear and binning.is_discrete):
        counts = np.bincount(codes)
        levels = np.argsort(-counts, kind="stable")[:_MAX_INDICATORS].tolist()
        return [(column, "level", k) for k in levels if counts[k] >= MIN_CELL_SIZE]
    basis: Basis = [(column, "trend", 0)]
    if binning.missing_code is not None:
        basis.append((column, "missing", 0))
    if is_nonlinear:
        basis.append((column, "square", 0))
        basis += [(column, "cosine", k + 1) for k in range(CONFIG.cosines_per_column)]
    return basis


def evaluate_basis_function(
    kind: BasisKind, argument: int, codes: Array, binning: AxisBinning
) -> Array:
    """Return the function at (n,) codes. A function of the quantile is 0 for NaN."""
    if kind == "code":
        return codes
    if kind in ("level", "missing"):
        code = argument if kind == "level" else binning.missing_code
        return np.asarray(codes == code)
    if binning.is_discrete:
        values: Array = codes.astype(float)
    else:
        values = _tabulate_function(kind, argument, binning.bits).take(codes)
    if binning.missing_code is not None:
        values[codes == binning.missing_code] = 0
    return values


@lru_cache(maxsize=32)
def _tabulate_function(kind: BasisKind, argument: int, bits: int) -> Array:
    quantiles: Array = compute_bin_quantiles(bits)
    if kind == "cosine":
        return np.asarray(np.cos(np.pi * argument * quantiles))
    if kind == "tail":
        return np.asarray(-np.log1p(-quantiles))
    return np.asarray(ndtri(quantiles) ** (2 if kind == "square" else 1))
