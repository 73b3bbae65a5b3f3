"""The interface between ``MISelector`` and its searches."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from .._typing import Array


class Selection(NamedTuple):
    """The result of a search. All indices refer to the searched columns.

    ``order`` lists the selected columns, covariates first. The other fields have an
    item for every searched column: its gain in nats, its p-value, and the selected
    columns that make it redundant. The last is empty for a selected column, and for
    one that is unrelated to the target.
    """

    order: list[int]
    gains: Array
    pvalues: Array
    redundant_with: list[tuple[int, ...]]


class Search(Protocol):
    """A search that runs step by step, so that its caller can stop it early."""

    def generate_steps(self) -> Iterator[int]:
        """Run the search, and yield the number of selected columns after each step."""

    def get_selection(self) -> Selection:
        """Return the result of the steps that have run."""
