"""Convert the fitted state of KSG from format version 1."""

from .._migrations import PickledState
from .coordinates import NeighborSpace, RankAxes, StandardizedAxes


def convert_spaces(state: PickledState) -> tuple[NeighborSpace, ...]:
    """Remove ``_axes`` and ``_points`` from ``state``, and return them as spaces."""
    axes = (
        RankAxes(**old)
        if "maps" in old
        else StandardizedAxes(old["centre"], old["spread"], old["scale"])
        for old in state.pop("_axes")
    )
    return tuple(map(NeighborSpace, axes, state.pop("_points"), strict=True))
