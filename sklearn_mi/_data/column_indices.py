"""Resolve a parameter that refers to columns by name, by index or by mask."""

import numpy as np

from .._typing import UserInput
from .frames import Names


def resolve_column_indices(
    selection: UserInput, names: Names, column_count: int, parameter: str
) -> list[int]:
    """Return the distinct, non-negative indices of ``selection``, in its order.

    ``selection`` is None, a name, an index, a sequence of names or of indices, or a
    boolean mask. ``names`` are the table's. Error messages refer to ``parameter``.
    """
    if selection is None:
        return []
    items: list[UserInput] = [selection] if np.isscalar(selection) else list(selection)
    if all(isinstance(item, int | float | np.number | np.bool_) for item in items):
        try:
            indices = np.arange(column_count)[items].tolist()
        except IndexError as error:
            raise ValueError(
                f"{parameter} does not fit the {column_count} columns: {error}."
            ) from error
    elif unknown := [item for item in items if item not in (names or [])]:
        advice = "" if names else " X has no column names, so pass indices."
        raise ValueError(f"{parameter} names unknown columns: {unknown}.{advice}")
    else:
        indices = [
            j for item in items for j, name in enumerate(names or []) if name == item
        ]
    return list(dict.fromkeys(indices))
