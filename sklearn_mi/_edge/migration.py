"""Convert the fitted state of format version 1, which was nested dicts."""

from .._migrations import PickledState
from .axes import AxisBinning
from .kernel import EdgeState
from .paper import GridCoordinates, GridCounts, PaperEdgeState
from .projections import AxisProjection, DiscriminantProjection, LinearProjection
from .state import (
    BandwidthEnsemble,
    FittedSplit,
    NestedEdgeState,
    TermBinning,
    TermEnsemble,
)
from .variable import VariableBinning


def convert_version_1_state(attributes: PickledState) -> EdgeState:
    """Return the state of a fitted ``EDGE`` that has these attributes."""
    names = "bandwidths_", "base_estimates_", "weights_", "shifts_"
    ensemble = BandwidthEnsemble(*(attributes[name] for name in names))
    old = attributes["_state"]
    if "grids" in old:
        coordinates = [GridCoordinates(v["maps"], v["mix"]) for v in old["sides"]]
        grids = [GridCounts(g["buckets"], g["keys"], g["mass"]) for g in old["grids"]]
        return PaperEdgeState(ensemble, coordinates, grids)
    variables = [
        VariableBinning(
            {name: _convert_axis(axis) for name, axis in v["axes"].items()},
            {index: _convert_projection(p) for index, p in v["projections"].items()},
        )
        for v in old["sides"]
    ]
    splits = []
    for term in old["terms"]:
        # Version 1 also subtracted terms between two axes of one variable.
        pair = (0, 1) if term["within"] is None else (term["within"],) * 2
        binning = TermBinning(
            [(tuple(term["x"]), tuple(term["y"]))],
            [k ^ old["swapped"] for k in pair],
            [variables[k] for k in pair],
        )
        ensembles = [TermEnsemble(term["lead"], term["n_graphs"], term["weights"])]
        codes, weights = [old["sides"][k]["codes"] for k in pair], old["weights"] or []
        fields = binning, ensembles, codes, weights
        splits.append(FittedSplit(term["sign"], 0, *fields, limits_counts=False))
    return NestedEdgeState(ensemble, splits, old["shifts"], old["stop"])


def _convert_axis(old: PickledState) -> AxisBinning:
    kind = old["bits"], old["discrete"], old["categorical"], old["levels"]
    return AxisBinning(*kind, old["last"] if old["missing"] else None, old["edges"])


def _convert_projection(old: PickledState) -> AxisProjection:
    basis = [(j, kind.replace("wave", "cosine"), k) for j, kind, k in old["basis"]]
    affine = basis, None, old["centre"], 0.0, old["matrices"], old["offsets"]
    if old["kind"] == "classes":
        return DiscriminantProjection(*affine, old["rotation"])
    return LinearProjection(*affine, old["kept"])
