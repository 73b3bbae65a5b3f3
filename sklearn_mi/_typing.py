"""Type aliases. ``Any`` stands only for a caller's objects and for NumPy dtypes."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

# Docstrings state shapes and dtypes. The explicit shape type also matters for speed:
# mypy tries every NumPy overload on a bare ``np.ndarray``.
type Array = np.ndarray[tuple[int, ...], np.dtype[Any]]
type Index = Array | slice | list[int]
# A container or other object from the caller, which has not been validated yet.
type UserInput = Any
type RandomSeed = int | np.random.RandomState | np.random.Generator | None
type ColumnSelection = str | bool | Sequence[int | str] | Array | None
type Covariates = str | int | Sequence[int | str] | Array | None
type MissingPolicy = Literal["category", "drop"]
type DuplicatePolicy = Literal["auto", "merge", "keep"]
type Task = Literal["auto", "classification", "regression"]
